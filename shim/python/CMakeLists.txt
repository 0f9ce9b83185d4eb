# Private entry points for the package in python/. Their names start with updraft_python_.
target_sources(updraft PRIVATE package.cpp rebind.cpp)
target_sources(updraft PRIVATE fft.cpp)
