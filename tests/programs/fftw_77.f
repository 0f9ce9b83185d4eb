!     FFTW's legacy interface. It stops with a message at a wrong answer.
      program legacy
      implicit none
      include 'fftw3.f'
      integer*8 plan
      integer i, j, ok
      double precision x(10, 6), y(8, 6), pi
      double complex h(5, 6)
      complex c(7, 3, 2), d(7, 3, 2)
      equivalence (x, h)

      call dfftw_init_threads(ok)
      if (ok .eq. 0) error stop 'threads'
      call dfftw_plan_with_nthreads(2)
      call dfftw_planner_nthreads(ok)
      if (ok .ne. 2) error stop 'number of threads'

      pi = acos(-1d0)
      do j = 1, 6
        do i = 1, 8
          x(i, j) = cos(2 * pi * (3 * (i - 1) / 8d0 + (j - 1) / 6d0))
        end do
      end do
      call dfftw_plan_dft_r2c_2d(plan, 8, 6, x, h, FFTW_ESTIMATE)
      call dfftw_execute_dft_r2c(plan, x, h)
      call dfftw_destroy_plan(plan)
      if (abs(h(4, 2) - 24) .gt. 1d-12) error stop 'r2c'
      if (sum(abs(h)) .gt. 24 + 1d-11) error stop 'r2c elsewhere'

      call dfftw_plan_dft_c2r_2d(plan, 8, 6, h, y, FFTW_ESTIMATE)
      call dfftw_execute_dft_c2r(plan, h, y)
      call dfftw_destroy_plan(plan)
      if (abs(y(5, 1) + 48) .gt. 1d-12) error stop 'c2r'

      y = 1
      call dfftw_plan_r2r_2d(plan, 8, 6, y, y, FFTW_REDFT10, FFTW_DHT,
     &                       FFTW_ESTIMATE)
      call dfftw_execute_r2r(plan, y, y)
      call dfftw_destroy_plan(plan)
      if (abs(y(1, 1) - 96) .gt. 1d-12) error stop 'r2r'

      y = 1
      call dfftw_plan_r2r_2d(plan, 8, 6, y, y, FFTW_REDFT10,
     &                       FFTW_REDFT00, FFTW_ESTIMATE)
      call dfftw_execute_r2r(plan, y, y)
      call dfftw_destroy_plan(plan)
      if (abs(y(1, 1) - 160) .gt. 1d-12) error stop 'cosines'

      call sfftw_plan_dft_3d(plan, 7, 3, 2, c, d, FFTW_BACKWARD,
     &                       FFTW_MEASURE)
      c = 0
      c(1, 2, 1) = 1
      call sfftw_execute_dft(plan, c, d)
      call sfftw_destroy_plan(plan)
      if (abs(d(7, 2, 2) - (-0.5, 0.8660254)) .gt. 1e-6) error stop 'c'
      call dfftw_cleanup_threads()
      end
