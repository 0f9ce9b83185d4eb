target_sources(updraft_arguments PRIVATE arguments.cpp signature.cpp)
target_sources(updraft PRIVATE level3.cpp names.S route.cpp substitutes.cpp)
