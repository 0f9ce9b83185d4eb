! Convolves N signals of length N, 4096 unless given, in two ways that must agree: by dgemm with a
! circulant matrix, and through FFTW.
!
!   gfortran -O2 -I/usr/include convolution.f90 -o convolution -lopenblas -lfftw3
!   updraft run ./convolution

module fftw
  use, intrinsic :: iso_c_binding
  implicit none
  include 'fftw3.f03'
end module

program convolution
  use fftw
  implicit none
  real(c_double), allocatable :: circulant(:, :), signals(:, :), by_product(:, :)
  complex(c_double_complex), allocatable :: spectra(:, :)
  type(c_ptr) :: forward, backward
  character(16) :: argument
  real(c_double) :: error
  integer :: n, half, column

  n = 4096
  call get_command_argument(1, argument)
  if (argument /= '') read (argument, *) n
  if (n < 1) error stop 'N must be positive'
  half = n / 2 + 1
  allocate (circulant(n, n), signals(n, n), by_product(n, n), spectra(half, n))
  forward = fftw_plan_many_dft_r2c(1, [n], n, signals, [n], 1, n, spectra, [half], 1, half, &
                                   FFTW_ESTIMATE)
  backward = fftw_plan_many_dft_c2r(1, [n], n, spectra, [half], 1, half, signals, [n], 1, n, &
                                    FFTW_ESTIMATE)

  ! The first signal is also the filter.
  call random_number(signals)
  do column = 1, n
    circulant(:, column) = cshift(signals(:, 1), 1 - column)
  end do
  call dgemm('N', 'N', n, n, n, 1d0, circulant, n, signals, n, 0d0, by_product, n)

  call fftw_execute_dft_r2c(forward, signals, spectra)
  do column = n, 1, -1
    spectra(:, column) = spectra(:, column) * spectra(:, 1) / n
  end do
  call fftw_execute_dft_c2r(backward, spectra, signals)
  call fftw_destroy_plan(forward)
  call fftw_destroy_plan(backward)

  error = norm2(signals - by_product) / norm2(by_product)
  print '(a, es8.1)', 'relative difference:', error
  if (.not. error < 1d-12) error stop
end program
