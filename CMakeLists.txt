cmake_minimum_required(VERSION 3.23)
project(Updraft VERSION 0.1.0 LANGUAGES CXX ASM
  DESCRIPTION "Runs a program's large BLAS, LAPACK and FFTW calls on GPUs")

option(UPDRAFT_CUDA "Build the CUDA module if a toolkit is found" ON)
option(UPDRAFT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(UPDRAFT_PROGRAMS "Build the example and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(UPDRAFT_WERROR "Treat warnings as errors" OFF)
set(UPDRAFT_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(GNUInstallDirs)
include(cmake/Guest.cmake)

# Inside a project that names no build type.
add_compile_options("$<$<AND:$<CONFIG:>,$<COMPILE_LANGUAGE:CXX,CUDA>>:-O3>")
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-ffunction-sections;-fdata-sections>")
if(UPDRAFT_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()
if(UPDRAFT_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${UPDRAFT_SANITIZE};-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=${UPDRAFT_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
# Only its headers: its package would add a shared library to every preloaded program.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

# One library for each folder, and one more for the shim's reading of arguments.
add_library(updraft_core STATIC
  core/ample_stack.cpp core/fft.cpp core/forks_deferred.cpp core/host_program.cpp core/lapack.cpp
  core/matrix_ops.cpp core/messages.cpp core/op.cpp core/process_cores.cpp core/view.cpp)
target_include_directories(updraft_core PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(updraft_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_library(updraft_cpu_fallback STATIC
  cpu_fallback/blas_library.cpp cpu_fallback/blas_name.cpp cpu_fallback/blas_search.cpp
  cpu_fallback/by_gemm.cpp cpu_fallback/fftw_search.cpp cpu_fallback/fftw_threads.cpp
  cpu_fallback/loaded_object.cpp cpu_fallback/scopes.cpp cpu_fallback/search.cpp)
target_link_libraries(updraft_cpu_fallback PUBLIC updraft_core)

add_library(updraft_multi_gpu STATIC
  multi_gpu/backoff.cpp multi_gpu/chunk_list.cpp multi_gpu/crew.cpp multi_gpu/crossing.cpp
  multi_gpu/device_grid.cpp multi_gpu/diagonal_check.cpp multi_gpu/engine.cpp
  multi_gpu/factor_feed.cpp multi_gpu/fft_task.cpp multi_gpu/fleet.cpp multi_gpu/flight.cpp
  multi_gpu/gpu.cpp multi_gpu/host_copy.cpp multi_gpu/host_memory.cpp multi_gpu/passes.cpp
  multi_gpu/peers.cpp multi_gpu/pinned_buffer.cpp multi_gpu/pipeline.cpp
  multi_gpu/product_writer.cpp multi_gpu/rank.cpp multi_gpu/residence.cpp multi_gpu/schedule.cpp
  multi_gpu/seats.cpp multi_gpu/share_uploads.cpp multi_gpu/split_fft.cpp multi_gpu/split_lapack.cpp
  multi_gpu/split_product.cpp multi_gpu/split_triangular.cpp multi_gpu/team.cpp
  multi_gpu/tiling.cpp)
target_link_libraries(updraft_multi_gpu PUBLIC updraft_core)

add_library(updraft_dispatch STATIC
  dispatch/backend_loader.cpp dispatch/blas_model.cpp dispatch/calibration.cpp
  dispatch/call_record.cpp dispatch/call_size.cpp dispatch/config_file.cpp dispatch/cost_model.cpp
  dispatch/destination.cpp dispatch/dispatch.cpp dispatch/fftw_model.cpp dispatch/hardware.cpp
  dispatch/lapack_effort.cpp
  dispatch/launcher.cpp dispatch/nvblas_config.cpp dispatch/nvtx.cpp dispatch/observer.cpp
  dispatch/offloader.cpp dispatch/options.cpp dispatch/plan_table.cpp dispatch/profile.cpp
  dispatch/report.cpp dispatch/router.cpp dispatch/settings.cpp dispatch/small_file.cpp
  dispatch/tally.cpp dispatch/thresholds.cpp dispatch/toml_file.cpp dispatch/units.cpp
  dispatch/words.cpp)
target_link_libraries(updraft_dispatch
  PUBLIC updraft_multi_gpu fmt::fmt-header-only
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(updraft_dispatch SYSTEM PRIVATE "${TOML_INCLUDE_DIR}")
target_compile_definitions(updraft_dispatch PRIVATE TOML_HEADER_ONLY=0 TOML_MAX_NESTED_VALUES=4)
file(RELATIVE_PATH library_from_command "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_source_files_properties(dispatch/backend_loader.cpp
  PROPERTIES COMPILE_DEFINITIONS UPDRAFT_LIBRARY_FROM_COMMAND="${library_from_command}")

add_library(updraft_arguments STATIC
  shim/blas_arguments.cpp shim/blas_signature.cpp shim/fft_arguments.cpp shim/fftw_planner.cpp
  shim/lapack_arguments.cpp shim/lapack_signature.cpp shim/ordinary.cpp)
target_link_libraries(updraft_arguments PUBLIC updraft_core)

add_library(updraft SHARED
  shim/api.cpp shim/blas.cpp shim/blas_names.S shim/blas_substitutes.cpp shim/fftw.cpp
  shim/fftw_execute.cpp shim/fftw_names.S shim/fftw_strings.cpp shim/fftw_substitutes.cpp
  shim/lapack.cpp shim/level3.cpp shim/optional_names.cpp shim/plan_owners.cpp)
add_library(Updraft::updraft ALIAS updraft)
target_sources(updraft PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/updraft.h)
set_target_properties(updraft PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_compile_definitions(updraft PRIVATE UPDRAFT_VERSION="${PROJECT_VERSION}")
# Otherwise the linker drops the program's own BLAS, whose integers may be wider than the default's.
target_link_options(updraft INTERFACE "LINKER:--no-as-needed")
target_link_libraries(updraft PRIVATE updraft_arguments updraft_dispatch updraft_cpu_fallback)
# For shim/optional_names.cpp, which counts our symbols and must run before any probe of them.
target_link_options(updraft PRIVATE "LINKER:--hash-style=both" "LINKER:-z,initfirst")
updraft_link_as_guest(updraft library.map)

add_executable(updraft_command
  cli/calibrate.cpp cli/config.cpp cli/context.cpp cli/cpu_libraries.cpp cli/crossovers.cpp
  cli/explain.cpp cli/info.cpp cli/main.cpp cli/measure.cpp cli/progress.cpp cli/question.cpp
  cli/run.cpp)
set_target_properties(updraft_command PROPERTIES OUTPUT_NAME updraft)
target_link_libraries(updraft_command
  PRIVATE updraft_arguments updraft_dispatch updraft_cpu_fallback CLI11::CLI11)
target_compile_definitions(updraft_command PRIVATE UPDRAFT_VERSION="${PROJECT_VERSION}")

if(UPDRAFT_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND)
  message(STATUS "Updraft: building the GPU module with CUDA ${CUDAToolkit_VERSION}")
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "CUDA compiler")
  set(CMAKE_CUDA_ARCHITECTURES all-major CACHE STRING "GPUs to compile kernels for")
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake knows this from 3.25.2 on.
  add_library(updraft_cuda MODULE
    gpu_backend/blas.cpp gpu_backend/blend_kernel.cu gpu_backend/check_kernel.cu
    gpu_backend/cuda_backend.cpp gpu_backend/cuda_device.cpp gpu_backend/cuda_status.cpp
    gpu_backend/device_block.cpp gpu_backend/fft_plans.cpp gpu_backend/gather_kernel.cu
    gpu_backend/hermitian_kernel.cu gpu_backend/identity_kernel.cu gpu_backend/solver.cpp
    gpu_backend/triangular_kernel.cu gpu_backend/twiddle_kernel.cu)
  target_link_libraries(updraft_cuda
    PRIVATE updraft_core CUDA::cudart_static CUDA::cublas CUDA::cufft)
  updraft_link_as_guest(updraft_cuda module.map)
  # A project that builds only its own program needs the module too.
  if(NOT PROJECT_IS_TOP_LEVEL)
    add_dependencies(updraft updraft_cuda)
  endif()
  # For NVTX, which is only headers.
  target_include_directories(updraft_dispatch SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
elseif(UPDRAFT_CUDA)
  message(NOTICE "Updraft: no CUDA toolkit (12 or later) was found, so only the CPU side is built "
    "and no call will run on a GPU. Install the toolkit, or name its folder in CUDAToolkit_ROOT.")
else()
  message(STATUS "Updraft: UPDRAFT_CUDA is off, so only the CPU side is built")
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()

if(UPDRAFT_TESTS OR UPDRAFT_PROGRAMS)
  include(cmake/CpuLibraries.cmake)
endif()
if(UPDRAFT_PROGRAMS)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(UPDRAFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
