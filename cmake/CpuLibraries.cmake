# OpenBLAS and FFTW, for the ordinary programs among the examples, benchmarks and tests. The library
# itself links neither: it finds them at run time.
find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas REQUIRED)
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)

add_library(cpu_headers INTERFACE)
target_include_directories(cpu_headers SYSTEM INTERFACE "${CBLAS_INCLUDE_DIR}" "${FFTW_INCLUDE_DIR}")

add_library(cpu_libraries INTERFACE)
target_link_libraries(cpu_libraries INTERFACE cpu_headers)
foreach(name openblas fftw3_threads fftw3f_threads fftw3 fftw3f)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  target_link_libraries(cpu_libraries INTERFACE "${${name}_LIBRARY}")
endforeach()
