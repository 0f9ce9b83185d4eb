file(GLOB sources CONFIGURE_DEPENDS *.cpp families/*.cpp wrappers/*.cpp)
target_sources(updraft_core PRIVATE ${sources})
