file(GLOB sources CONFIGURE_DEPENDS *.cpp families/*.cpp)
target_sources(updraft_core PRIVATE ${sources})
