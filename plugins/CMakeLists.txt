# SPDX-License-Identifier: MIT
# Each plug-in leaves itself out unless `./dev build --all` has fetched its framework's headers.

file(GLOB plugins CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(plugin IN LISTS plugins)
    cmake_path(GET plugin PARENT_PATH folder)
    add_subdirectory("${folder}")
endforeach()
