find_package(Catch2 REQUIRED)
include(Catch)

add_library(host_devices STATIC
  host_devices/fft_kernels.cpp host_devices/host_allocator.cpp host_devices/host_backend.cpp
  host_devices/kernels.cpp host_devices/solver_kernels.cpp)
target_link_libraries(host_devices PUBLIC updraft_core PRIVATE cpu_headers)

add_library(updraft_host_devices MODULE host_devices/module.cpp)
target_link_libraries(updraft_host_devices PRIVATE host_devices)
updraft_link_as_guest(updraft_host_devices module.map)

add_library(test_cases STATIC
  support/allocator.cpp support/blas_case.cpp support/cases.cpp support/fft_case.cpp)
target_link_libraries(test_cases PUBLIC updraft_arguments)

add_library(test_main STATIC support/backend_under_test.cpp support/main.cpp)
target_link_libraries(test_main PUBLIC test_cases Catch2::Catch2)
target_compile_options(test_main PUBLIC -O1)  # Catch2's macros are slow to optimise.

function(updraft_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_main)
  add_dependencies(${name} updraft_host_devices)
  catch_discover_tests(${name} PROPERTIES TIMEOUT 300)
  # Processes take turns on a GPU, so LAPACK's testers would time out beside each other.
  catch_discover_tests(${name} TEST_SPEC "[device]" TEST_PREFIX "GPU: "
    PROPERTIES LABELS gpu RESOURCE_LOCK gpu ENVIRONMENT UPDRAFT_TEST_CUDA=1 SKIP_RETURN_CODE 77
      TIMEOUT 300)
endfunction()

# The splitter, the executor and the devices: all that runs under the sanitizers.
updraft_add_tests(engine_tests
  core/view_test.cpp gpu_backend/contract_test.cpp multi_gpu/crew_test.cpp multi_gpu/engine_test.cpp
  multi_gpu/fleet_test.cpp multi_gpu/host_copy_test.cpp multi_gpu/host_memory_test.cpp
  multi_gpu/lapack_test.cpp multi_gpu/passes_test.cpp multi_gpu/recovery_test.cpp
  multi_gpu/residence_test.cpp multi_gpu/split_test.cpp multi_gpu/team_test.cpp
  multi_gpu/tiling_test.cpp multi_gpu/transform_test.cpp support/lapack_case.cpp
  support/schedules.cpp)
target_link_libraries(engine_tests PRIVATE host_devices updraft_cpu_fallback updraft_multi_gpu)

# The rest preload the library into other programs, which the sanitizers' runtimes forbid.
if(UPDRAFT_SANITIZE)
  return()
endif()

add_library(scenarios OBJECT
  programs/blas_caller.cpp programs/endurance_scenarios.cpp programs/fft_scenarios.cpp
  programs/fftw_caller.cpp programs/gemm_scenarios.cpp programs/level3_scenarios.cpp
  programs/plan_scenarios.cpp programs/process_scenarios.cpp programs/scenario.cpp)
target_link_libraries(scenarios PUBLIC test_cases cpu_libraries)

add_executable(linked programs/linked.cpp)
target_link_libraries(linked PRIVATE scenarios)

add_library(scenario_plugin MODULE programs/plugin.cpp)
target_link_libraries(scenario_plugin PRIVATE scenarios)
add_executable(plugin_host programs/plugin_host.cpp)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})

add_executable(relinked programs/linked.cpp programs/minimal.cpp)
target_compile_definitions(relinked PRIVATE BLAS_INTEGER=std::int32_t)
target_link_libraries(relinked PRIVATE updraft updraft_core cpu_headers)

add_executable(api_user programs/api_scenarios.cpp programs/linked.cpp)
target_link_libraries(api_user PRIVATE updraft scenarios)

find_library(OPENBLAS64_LIBRARY libopenblas64.so.0 REQUIRED)
add_library(wide_integers OBJECT programs/minimal.cpp)
target_compile_definitions(wide_integers PRIVATE BLAS_INTEGER=std::int64_t)
target_link_libraries(wide_integers
  PUBLIC "${OPENBLAS64_LIBRARY}" "${fftw3_LIBRARY}" cpu_headers updraft_core)
add_executable(wide_program programs/linked.cpp)
add_library(wide_plugin MODULE $<TARGET_OBJECTS:wide_integers>)
target_link_libraries(wide_program PRIVATE wide_integers)
target_link_libraries(wide_plugin PRIVATE "${OPENBLAS64_LIBRARY}" "${fftw3_LIBRARY}")

add_library(wide_lapack_plugin SHARED programs/lapack_user.cpp)
target_compile_definitions(wide_lapack_plugin PRIVATE BLAS_INTEGER=std::int64_t)
target_link_libraries(wide_lapack_plugin PRIVATE "${OPENBLAS64_LIBRARY}")
add_executable(wide_lapack_program programs/linked.cpp)
target_link_libraries(wide_lapack_program PRIVATE wide_lapack_plugin updraft_core)

# Plug-ins that come by their BLAS in different ways.
function(add_vector_plugin name bits)
  add_library(${name} SHARED programs/vector_user.cpp)
  target_compile_definitions(${name} PRIVATE BLAS_INTEGER=std::int${bits}_t)
  target_compile_options(${name} PRIVATE -O2 -fno-optimize-sibling-calls)
  target_link_options(${name} PRIVATE LINKER:--no-as-needed)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()
add_vector_plugin(narrow_relinked 32 updraft)
add_vector_plugin(wide_relinked 64 updraft "${OPENBLAS64_LIBRARY}")
target_link_options(wide_relinked PRIVATE LINKER:-z,nodelete)
add_vector_plugin(wide_jumping 64 "${OPENBLAS64_LIBRARY}")
target_compile_options(wide_jumping PRIVATE -O3 -foptimize-sibling-calls)
add_vector_plugin(wide_unlinked 64)
add_library(wide_root MODULE programs/empty.cpp)
target_link_options(wide_root PRIVATE LINKER:--no-as-needed)
target_link_libraries(wide_root PRIVATE wide_unlinked "${OPENBLAS64_LIBRARY}")

find_library(LAPACK_LIBRARY liblapack.so.3 REQUIRED)
find_library(LAPACKE_LIBRARY liblapacke.so.3 REQUIRED)
function(add_lapack_program name library)
  add_executable(${name} programs/lapack_user.cpp programs/linked.cpp)
  target_compile_definitions(${name} PRIVATE BLAS_INTEGER=std::int32_t ${ARGN})
  target_link_libraries(${name} PRIVATE "${library}" updraft_core)
endfunction()
add_lapack_program(lapack_program "${LAPACK_LIBRARY}")
add_lapack_program(lapack_relinked updraft)
add_lapack_program(lapacke_program "${LAPACKE_LIBRARY}" THROUGH_LAPACKE)

add_library(prober SHARED programs/prober.cpp)
target_link_libraries(prober PRIVATE "${openblas_LIBRARY}")
add_executable(probing_program programs/linked.cpp)
target_link_libraries(probing_program PRIVATE prober updraft_core)

add_executable(probing_without_lapack programs/linked.cpp programs/prober.cpp)
find_library(BLAS_LIBRARY libblas.so.3 REQUIRED)
target_link_libraries(probing_without_lapack PRIVATE "${BLAS_LIBRARY}" updraft_core)

add_library(only_gemm MODULE programs/only_gemm.cpp)
add_library(only_gesv MODULE programs/only_gesv.cpp)
target_link_options(only_gesv PRIVATE LINKER:--no-as-needed)
target_link_libraries(only_gesv PRIVATE "${openblas_LIBRARY}")

find_library(fftw3l_LIBRARY fftw3l REQUIRED)
find_library(fftw3l_threads_LIBRARY fftw3l_threads REQUIRED)

# A program that is linked to FFTW, and again to Updraft alone.
function(add_fftw_program name source)
  add_library(${name}_code OBJECT ${source})
  target_include_directories(${name}_code PRIVATE "${FFTW_INCLUDE_DIR}")
  add_executable(${name} $<TARGET_OBJECTS:${name}_code>)
  target_link_libraries(${name} PRIVATE cpu_libraries "${fftw3l_threads_LIBRARY}" "${fftw3l_LIBRARY}")
  add_executable(${name}_relinked $<TARGET_OBJECTS:${name}_code>)
  target_link_libraries(${name}_relinked PRIVATE updraft)
endfunction()
add_fftw_program(whole_fftw programs/whole_fftw.cpp)
add_fftw_program(forker programs/forker.cpp)

add_executable(fftw_prober programs/fftw_prober.cpp programs/linked.cpp)
add_library(fftw_prober_library SHARED programs/fftw_prober.cpp)
add_executable(fftw_prober_by_library programs/linked.cpp)
target_link_libraries(fftw_prober PRIVATE "${fftw3_LIBRARY}" cpu_headers updraft_core)
target_link_libraries(fftw_prober_library PRIVATE "${fftw3_LIBRARY}" cpu_headers)
target_link_libraries(fftw_prober_by_library PRIVATE fftw_prober_library updraft_core)

# Libraries that come by their FFTW in different ways. The archive gives each only the part it uses.
find_library(FFTW_ARCHIVE libfftw3.a REQUIRED)
function(add_fftw_user name)
  add_library(${name} SHARED programs/fftw_user.cpp)
  target_link_options(${name} PRIVATE LINKER:--no-as-needed)
  target_link_libraries(${name} PRIVATE cpu_headers ${ARGN})
endfunction()
add_fftw_user(threaded_user "${fftw3_threads_LIBRARY}" "${fftw3_LIBRARY}")
add_fftw_user(static_user "${FFTW_ARCHIVE}")
add_fftw_user(relinked_user updraft)
add_library(part_of_fftw MODULE programs/minimal.cpp)
target_compile_definitions(part_of_fftw PRIVATE BLAS_INTEGER=std::int32_t)
target_link_libraries(part_of_fftw PRIVATE cpu_headers "${openblas_LIBRARY}" "${FFTW_ARCHIVE}")
add_executable(partly_static programs/linked.cpp)
target_link_options(partly_static PRIVATE LINKER:--undefined=fftw_destroy_plan,--undefined=fftw_plan_dft_1d)
target_link_libraries(partly_static PRIVATE "${FFTW_ARCHIVE}" threaded_user updraft_core)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
find_library(fftw3_mpi_LIBRARY fftw3_mpi)
if(MPI_FOUND AND fftw3_mpi_LIBRARY)
  add_executable(distributed_fft programs/distributed_fft.cpp)
  target_link_libraries(distributed_fft
    PRIVATE "${fftw3_mpi_LIBRARY}" "${fftw3_LIBRARY}" cpu_headers MPI::MPI_CXX)
endif()

find_library(scalapack_LIBRARY NAMES scalapack-openmpi scalapack)
if(MPI_FOUND AND scalapack_LIBRARY)
  add_executable(distributed_product programs/distributed_product.cpp)
  target_link_libraries(distributed_product PRIVATE "${scalapack_LIBRARY}" MPI::MPI_CXX)
endif()

# Everything else still builds on a machine without Fortran.
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(whole_blas programs/whole_blas.f90)
  target_compile_options(whole_blas PRIVATE -Wall -Werror)
  target_link_libraries(whole_blas PRIVATE updraft)
  add_fftw_program(fftw_77 programs/fftw_77.f)
  add_fftw_program(fftw_2003 programs/fftw_2003.f90)
  foreach(code fftw_77_code fftw_2003_code)
    # CMake drops a system folder from the search, but Fortran's include line needs it.
    target_compile_options(${code} PRIVATE -Wall -Werror "-I${FFTW_INCLUDE_DIR}")
  endforeach()
endif()

file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/as_libblas")
file(CREATE_LINK ../../libupdraft.so "${CMAKE_CURRENT_BINARY_DIR}/as_libblas/libblas.so.3" SYMBOLIC)
foreach(file octave/transforms.m python/lapack.py python/numpy_and_scipy.py python/ones.py
    python/two_fftws.py stored/config-1.toml stored/profile-1.toml)
  configure_file(${file} ${file} COPYONLY)
endforeach()
foreach(page docs/reports.md docs/settings.md examples/updraft.jl)
  configure_file(../${page} ${page} COPYONLY)
endforeach()

if(CUDAToolkit_FOUND)
  add_library(nvtx_listener MODULE programs/nvtx_listener.cpp)
  target_include_directories(nvtx_listener SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

updraft_add_tests(library_tests
  cli/command_test.cpp core/forks_deferred_test.cpp cpu_fallback/finding_test.cpp
  dispatch/calibration_test.cpp dispatch/config_file_test.cpp dispatch/configured_test.cpp
  dispatch/observer_test.cpp dispatch/plan_table_test.cpp dispatch/process_test.cpp
  dispatch/ranks_test.cpp dispatch/router_test.cpp dispatch/settings_test.cpp shim/api_test.cpp
  shim/fftw_test.cpp shim/lapack_test.cpp shim/level3_test.cpp shim/netlib_test.cpp
  shim/python_test.cpp shim/routes_test.cpp shim/several_gpus_test.cpp shim/whole_blas_test.cpp
  support/preloaded.cpp)
target_compile_definitions(library_tests
  PRIVATE NM="${CMAKE_NM}" FFTW_HEADER="${FFTW_INCLUDE_DIR}/fftw3.h"
    FFTW_LIBRARY="${fftw3_LIBRARY}" OPENBLAS_LIBRARY="${openblas_LIBRARY}")
target_link_libraries(library_tests PRIVATE updraft_dispatch nlohmann_json::nlohmann_json)
if(EXISTS "${PROJECT_BINARY_DIR}/outside/conda")
  add_test(NAME "conda-forge's Python works under the preload" COMMAND library_tests "[conda]")
endif()

foreach(part examples install manual relink)
  add_test(NAME "An installed copy: ${part}"
    COMMAND "${PROJECT_BINARY_DIR}/outside/python/bin/python" -B -m pytest -q -p no:cacheprovider
      "${CMAKE_CURRENT_SOURCE_DIR}/package/test_${part}.py")
  # Installing writes a manifest into the build.
  set_tests_properties("An installed copy: ${part}"
    PROPERTIES ENVIRONMENT "BUILD_FOLDER=${PROJECT_BINARY_DIR}" RESOURCE_LOCK install TIMEOUT 900)
endforeach()

set(blas_names "(scipy_)?(cblas_)?i?[sdcz][a-z0-9]+(_sub|_batch|_batch_strided)?(_|_?64_?)?|RowMajorStrg|CBLAS_CallFromC")
set(standard_names "${blas_names}|fftw[fl]?_[a-z0-9_]+|[dsl]fftw_[a-z0-9_]+_")
set(own_names "updraft_(count_cpu_calls|[gs]et_mode|read_counters|version)")
add_test(NAME "The library exports only its own names"
  COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DLIBRARY=$<TARGET_FILE:updraft>"
    "-DALLOWED=${standard_names}|${own_names}" -P "${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake")
