# find_package(tare) gives tare::tare and tare::tare_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
# Found through the link from /lib to /usr/lib, the targets would look for /include.
get_filename_component(_tare_targets "${CMAKE_CURRENT_LIST_DIR}/tare-targets.cmake" REALPATH)
include("${_tare_targets}")
unset(_tare_targets)
