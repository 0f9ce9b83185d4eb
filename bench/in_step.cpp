// Usage: mpiexec in_step CASE...   Every rank makes each call of each level-3 case at the same
// moment. It prints a line for a case, with the seconds of the slowest rank.

#include <mpi.h>

#include "bench/level3_workload.hpp"

int main(int argc, char** argv) {
  using namespace updraft::bench;
  MPI_Init(&argc, &argv);
  setenv("EVERY_CALL", "1", 1);  // A rank that made fewer calls would leave the others waiting.
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 1; i < argc; ++i) {
    const Measurement own = time_level3(Case(argv[i]), true, [] { MPI_Barrier(MPI_COMM_WORLD); });
    double slowest = 0;
    MPI_Reduce(&own.seconds, &slowest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) std::printf("%g\n", slowest);
  }
  MPI_Finalize();
}
