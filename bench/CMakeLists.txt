add_executable(workload fft_workload.cpp lapack_workload.cpp level3_workload.cpp workload.cpp)
add_executable(memory_bound memory_bound.cpp)
add_executable(one_product one_product.cpp)
foreach(program workload memory_bound one_product)
  target_link_libraries(${program} PRIVATE cpu_libraries updraft_core)
endforeach()
target_link_libraries(workload PRIVATE updraft_arguments)

add_executable(small_calls small_calls.cpp)
target_link_libraries(small_calls PRIVATE "${fftw3_LIBRARY}" cpu_headers updraft_core)

add_executable(predict predict.cpp simulation.cpp)
add_executable(staging staging.cpp)
add_executable(replay replay.cpp)
target_link_libraries(replay PRIVATE updraft_arguments updraft_dispatch)
foreach(program predict staging)
  target_link_libraries(${program} PRIVATE updraft_arguments updraft_multi_gpu)
endforeach()

# It looks its routines up by name, so the linker would otherwise drop OpenBLAS.
target_link_options(workload PRIVATE LINKER:--no-as-needed)

if(CUDAToolkit_FOUND)
  add_executable(ceilings ceilings.cpp)
  target_link_libraries(ceilings PRIVATE updraft_core CUDA::cudart_static CUDA::cublas CUDA::cufft)
  # For bench/run, which preloads NVBLAS and cuFFTW from here.
  file(GENERATE OUTPUT cuda_folder.txt CONTENT "$<TARGET_FILE_DIR:CUDA::cublas>")
endif()
