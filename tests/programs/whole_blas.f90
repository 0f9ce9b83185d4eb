! Levels 1 to 3 from gfortran, linked to Updraft alone. It stops with a message at a wrong answer.
program whole_blas
  use, intrinsic :: iso_c_binding, only: c_double, c_double_complex, c_int
  implicit none

  interface
    subroutine cblas_zdotu_sub(n, x, incx, y, incy, dot) bind(c)
      import
      integer(c_int), value :: n, incx, incy
      complex(c_double_complex) :: x(*), y(*), dot
    end subroutine
    subroutine cblas_zdotc_sub(n, x, incx, y, incy, dot) bind(c)
      import
      integer(c_int), value :: n, incx, incy
      complex(c_double_complex) :: x(*), y(*), dot
    end subroutine
    real(c_double) function cblas_ddot(n, x, incx, y, incy) bind(c)
      import
      integer(c_int), value :: n, incx, incy
      real(c_double) :: x(*), y(*)
    end function
    real(c_double) function cblas_dcabs1(z) bind(c)
      import
      complex(c_double_complex) :: z
    end function
  end interface
  complex, external :: cdotu, cdotc
  complex(8), external :: zdotu, zdotc
  integer, external :: idamax

  complex(8), parameter :: dotu = (-39, 214), dotc = (217, -18)
  complex(8) :: x(3) = [(1, 2), (3, 4), (5, 6)], y(3) = [(7, 8), (9, 10), (11, 12)], z
  real(8) :: a(2, 2) = reshape([1, 2, 3, 4], [2, 2]), c(2, 2), v(2), r
  integer :: found(2) = -1

  if (zdotu(3, x, 1, y, 1) /= dotu .or. zdotc(3, x, 1, y, 1) /= dotc) error stop 'zdot'
  if (cdotu(3, cmplx(x), 1, cmplx(y), 1) /= dotu) error stop 'cdotu'
  if (cdotc(3, cmplx(x), 1, cmplx(y), 1) /= dotc) error stop 'cdotc'
  call cblas_zdotu_sub(3, x, 1, y, 1, z)
  if (z /= dotu) error stop 'cblas_zdotu_sub'
  call cblas_zdotc_sub(3, x, 1, y, 1, z)
  if (z /= dotc) error stop 'cblas_zdotc_sub'
  call zdotusub(3, x, 1, y, 1, z)
  if (z /= dotu) error stop 'zdotusub'

  if (idamax(4, a, 1) /= 4) error stop 'idamax'
  call idamaxsub(4, a, 1, found)
  if (any(found /= [4, -1])) error stop 'idamaxsub'
  call dasumsub(4, a, 1, r)
  if (r /= 10) error stop 'dasumsub'
  call ddotsub(4, a, 1, a, 1, r)
  if (r /= 30 .or. cblas_ddot(4, a, 1, a, 1) /= 30) error stop 'ddot'
  if (cblas_dcabs1(dotc) /= 235) error stop 'cblas_dcabs1'

  call dgemv('T', 2, 2, 1d0, a, 2, [1d0, 1d0], 1, 0d0, v, 1)
  if (any(v /= [3, 7])) error stop 'dgemv'
  call dgemm('N', 'N', 2, 2, 2, 1d0, a, 2, a, 2, 0d0, c, 2)
  if (any(c /= reshape([7, 10, 15, 22], [2, 2]))) error stop 'dgemm'
end program
