# Private entry points for the package in python/. Their names start with updraft_python_.
target_sources(updraft PRIVATE fft.cpp gram.cpp linalg.cpp package.cpp rebind.cpp wrapped_call.cpp)
