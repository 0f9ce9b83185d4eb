find_package(Catch2 REQUIRED)
include(Catch)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_subdirectory(host_devices)
add_subdirectory(support)

foreach(file stored/config-1.toml stored/profile-1.toml stored/profile-1-lapack.toml)
  configure_file(${file} ${file} COPYONLY)
endforeach()

if(UPDRAFT_SANITIZE)
  set(timeout 900)
else()
  set(timeout 300)
endif()
# The largest schedules are written by one thread, and would take TSan many minutes.
if(UPDRAFT_SANITIZE STREQUAL thread)
  set(selection "~[huge]~[.]")  # Excluding a tag alone would bring in the hidden tests.
endif()

# One program for every file named *_test.cpp in the folders, so that none can be forgotten.
function(updraft_add_tests name)
  list(TRANSFORM ARGN APPEND /*_test.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_main)
  add_dependencies(${name} updraft_host_devices)
  updraft_use_precompiled_headers(test_headers ${name})
  catch_discover_tests(${name} TEST_SPEC ${selection} TEST_LIST ${name}_on_host
    PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${timeout})
  # Processes take turns on a GPU, so LAPACK's testers would time out beside each other.
  catch_discover_tests(${name} TEST_SPEC "[device]" TEST_PREFIX "GPU: "
    PROPERTIES LABELS gpu RESOURCE_LOCK gpu ENVIRONMENT UPDRAFT_TEST_CUDA=1 SKIP_RETURN_CODE 77
      TIMEOUT 1200)
  set_property(DIRECTORY
    APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_SOURCE_DIR}/slow.cmake")
endfunction()

updraft_add_tests(unit_tests unit)
target_link_libraries(unit_tests PRIVATE host_devices kept_problem updraft_cpu_fallback)
if(UPDRAFT_SANITIZE STREQUAL thread)
  target_sources(unit_tests PRIVATE support/visible_timed_lock.cpp)
endif()
updraft_use_precompiled_headers(updraft_standard_headers host_devices test_cases)

# The rest preload the library into other programs, which the sanitizers' runtimes forbid.
if(UPDRAFT_SANITIZE)
  return()
endif()

add_subdirectory(programs)
updraft_use_precompiled_headers(updraft_standard_headers scenarios)
foreach(page docs/reports.md docs/settings.md)
  configure_file(../${page} ${page} COPYONLY)
endforeach()

updraft_add_tests(library_tests conformance preload)
target_compile_definitions(library_tests PRIVATE OPENBLAS_LIBRARY="${openblas_LIBRARY}"
  FFTW_HEADER="${FFTW_INCLUDE_DIR}/fftw3.h" FFTW_LIBRARY="${fftw3_LIBRARY}")

add_subdirectory(package)
add_subdirectory(python)
