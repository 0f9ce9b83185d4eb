# CTest reads this once it has listed a program's tests.
foreach(test IN LISTS unit_tests_on_host library_tests_on_host)
  if(test MATCHES "^LAPACK's testers|^(NumPy|pyFFTW)'s own tests|^A product of 8192 streams")
    # These are left to scripts/check-all.
    set_tests_properties("${test}" PROPERTIES LABELS slow TIMEOUT 1200)
  elseif(test MATCHES "^After any failure|512 GB|product of 8192|^The netlib testers of level 3|^updraft calibrate shows|^A copy from a peer that never|^Every routine is exact")
    # These start first, so that no core waits for them at the end.
    set_tests_properties("${test}" PROPERTIES COST 100)
  endif()
endforeach()
