! FFTW's Fortran 2003 interface. It stops with a message at a wrong answer.
module fftw3
  use, intrinsic :: iso_c_binding
  implicit none
  include 'fftw3.f03'
end module

program modern
  use fftw3
  implicit none

  type(c_ptr) :: memory, there, back, cosines
  real(c_double), pointer :: x(:, :, :)
  complex(c_double_complex), pointer :: spectrum(:, :, :)
  real(c_double) :: original(9, 4, 3), ones(9, 4), sums(9, 4)

  memory = fftw_alloc_complex(int(5 * 4 * 3, c_size_t))
  call c_f_pointer(memory, x, [10, 4, 3])
  call c_f_pointer(memory, spectrum, [5, 4, 3])
  there = fftw_plan_dft_r2c_3d(3, 4, 9, x, spectrum, FFTW_MEASURE)
  back = fftw_plan_dft_c2r_3d(3, 4, 9, spectrum, x, FFTW_MEASURE)

  call random_number(original)
  x(:9, :, :) = original
  call fftw_execute_dft_r2c(there, x, spectrum)
  if (abs(spectrum(1, 1, 1) - sum(original)) > 1d-12) error stop 'r2c'
  call fftw_execute_dft_c2r(back, spectrum, x)
  if (maxval(abs(x(:9, :, :) / size(original) - original)) > 1d-13) error stop 'c2r'

  cosines = fftw_plan_r2r_2d(4, 9, ones, sums, FFTW_REDFT00, FFTW_REDFT10, FFTW_MEASURE)
  ones = 1
  call fftw_execute_r2r(cosines, ones, sums)
  if (abs(sums(1, 1) - 108) > 1d-12) error stop 'r2r'

  call fftw_destroy_plan(cosines)
  call fftw_destroy_plan(there)
  call fftw_destroy_plan(back)
  call fftw_free(memory)
end program
