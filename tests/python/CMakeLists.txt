# Each test_*.py here runs in each environment of scripts/fetch-python. Tests marked `slow`, and
# all environments but the first, are left to scripts/check-all.
function(add_python_test name environment file marks)
  add_test(NAME "${name}"
    COMMAND "${PROJECT_BINARY_DIR}/outside/python/bin/python" -B -m pytest -q -p no:cacheprovider
      -m "${marks}" "${file}")
  # pytest exits with 5 if it selects no test, or the environment is missing.
  set_tests_properties("${name}" PROPERTIES SKIP_RETURN_CODE 5 TIMEOUT 1800 LABELS "python;${ARGN}"
    ENVIRONMENT "BUILD_FOLDER=${PROJECT_BINARY_DIR};PYTHON_ENVIRONMENT=${environment}")
endfunction()

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM part)
  string(REPLACE test_ "" part ${part})
  add_python_test("Python: ${part}" python "${file}" "not slow")
  add_python_test("Python: ${part}, slow" python "${file}" slow slow)
  foreach(environment python-oldest python-newest conda)
    add_python_test("Python: ${part}, in ${environment}" ${environment} "${file}" "" slow)
  endforeach()
endforeach()
