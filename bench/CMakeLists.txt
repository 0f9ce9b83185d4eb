add_executable(workload workload.cpp)
add_executable(small_calls small_calls.cpp)
foreach(program workload small_calls)
  target_link_libraries(${program} PRIVATE cpu_libraries updraft_core)
endforeach()

if(CUDAToolkit_FOUND)
  add_executable(ceilings ceilings.cpp)
  target_link_libraries(ceilings PRIVATE updraft_core CUDA::cudart_static CUDA::cublas CUDA::cufft)
  # For bench/run, which preloads NVBLAS and cuFFTW from here.
  file(GENERATE OUTPUT cuda_folder.txt CONTENT "$<TARGET_FILE_DIR:CUDA::cublas>")
endif()
