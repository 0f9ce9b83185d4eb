# Links a shared object that is loaded into other people's programs. It carries its own hidden C++
# runtime, because preloading the system's would break a program that ships a newer one, and it is
# never unloaded, because its threads and exit handlers outlive any dlclose.
function(updraft_link_as_guest target exports)
  set(script "${PROJECT_SOURCE_DIR}/cmake/${exports}")
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${script}" "LINKER:-z,nodelete" "LINKER:--gc-sections")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
  # The sanitizers' runtimes need the shared C++ runtime.
  if(NOT UPDRAFT_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc "LINKER:-z,defs")
  endif()
endfunction()
