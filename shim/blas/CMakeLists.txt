target_sources(updraft_arguments PRIVATE arguments.cpp signature.cpp)
target_sources(updraft PRIVATE illegal_argument.cpp level3.cpp names.S route.cpp substitutes.cpp)
