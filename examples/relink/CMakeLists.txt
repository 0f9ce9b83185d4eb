# Links three of the examples to an installed Updraft, in place of OpenBLAS and FFTW.
#
#   cmake -S relink -B build -DCMAKE_PREFIX_PATH=/where/it/is/installed
#   cmake --build build

cmake_minimum_required(VERSION 3.18)
project(Relinked C CXX Fortran)

find_package(Updraft 0.1 REQUIRED)
find_path(FFTW_INCLUDE_DIR fftw3.f03 REQUIRED)

add_executable(regions ../regions.c)
add_executable(multiply_and_transform ../multiply_and_transform.cpp)
target_compile_features(multiply_and_transform PRIVATE cxx_std_20)
add_executable(convolution ../convolution.f90)
# CMake drops a system folder from the search, but Fortran's include line needs it.
target_compile_options(convolution PRIVATE "-I${FFTW_INCLUDE_DIR}")

foreach(program regions multiply_and_transform convolution)
  target_link_libraries(${program} PRIVATE Updraft::updraft)
endforeach()
