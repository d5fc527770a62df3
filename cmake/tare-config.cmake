# find_package(tare) gives tare::tare and tare::tare_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/tare-targets.cmake)
