! Solves a system with dgesv, then estimates its condition with dtpcon, which Updraft lacks.
program condition
  implicit none
  double precision :: a(2, 2) = reshape([0, 2, 4, 0], [2, 2]), b(2) = [4, 6]
  integer :: pivots(2) = -1, info = -1

  call dgesv(2, 1, a, 2, pivots, b, 2, info)
  if (info /= 0 .or. any(pivots /= 2) .or. any(b /= [3, 1])) error stop 'the solution is wrong'
#ifndef ONLY_SOLVE
  block
    double precision :: reciprocal, work(8)
    call dtpcon('1', 'U', 'N', 2, [a(1, 1), a(:, 2)], reciprocal, work, pivots, info)
    if (info /= 0 .or. abs(reciprocal - 0.5) > 1d-12) error stop 'the condition is wrong'
  end block
#endif
end program
