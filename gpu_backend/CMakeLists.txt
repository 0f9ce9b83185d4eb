file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
add_library(updraft_cuda MODULE ${sources})
target_link_libraries(updraft_cuda PRIVATE updraft_core CUDA::cudart_static CUDA::cublas CUDA::cufft)
updraft_link_as_guest(updraft_cuda module.map)
# A project that builds only its own program needs the module too.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(updraft updraft_cuda)
endif()
