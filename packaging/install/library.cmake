# SPDX-License-Identifier: MIT
# The library, and what builds against it.

include(CMakePackageConfigHelpers)

# <npu/npu.h> needs no flag. <hw/commands.h> and <drm/npu_accel.h> are found in the same folder.
set(headers "${CMAKE_INSTALL_INCLUDEDIR}/npu")
set(source "${PROJECT_SOURCE_DIR}/include")
install(DIRECTORY "${source}/npu/" "${source}/uapi/drm" DESTINATION "${headers}" COMPONENT headers)
install(FILES "${source}/hw/block_format.h" "${source}/hw/commands.h" "${source}/hw/kernel_core.h"
              "${source}/hw/pci_ids.h" "${source}/hw/types.h"
    DESTINATION "${headers}/hw" COMPONENT headers)
install(FILES "${manuals}/libnpu-umd.3"
    DESTINATION "${CMAKE_INSTALL_MANDIR}/man3" COMPONENT headers)

set_target_properties(npu-umd PROPERTIES EXPORT_NAME umd)
npu_find_library_from(npu-umd "${CMAKE_INSTALL_FULL_LIBDIR}")
install(TARGETS npu-umd EXPORT npu-stack
    LIBRARY COMPONENT library NAMELINK_COMPONENT headers
    INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" "${headers}")
# Only the library and our QEMU use it, so it has no header and no name to link by.
set_target_properties(npu-sim PROPERTIES EXPORT_NAME private-sim)
install(TARGETS npu-sim EXPORT npu-stack LIBRARY COMPONENT library NAMELINK_SKIP)

# The SDK has its own copy of our headers, since /usr/include is no use to the kernel cores.
foreach(name IN LISTS NPU_SDK_FILES ITEMS sdk/kernels.cmake)
    cmake_path(GET name PARENT_PATH folder)
    install(FILES "${PROJECT_SOURCE_DIR}/${name}"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/npu-stack/${folder}" COMPONENT headers)
endforeach()

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/npu-stack")
file(RELATIVE_PATH sdk_from_package
    "${CMAKE_INSTALL_FULL_LIBDIR}/cmake/npu-stack" "${CMAKE_INSTALL_FULL_DATADIR}/npu-stack/sdk")
configure_file(npu-stack-config.cmake.in npu-stack-config.cmake @ONLY)
install(EXPORT npu-stack NAMESPACE npu:: FILE npu-stack-targets.cmake
    DESTINATION "${package}" COMPONENT headers)
write_basic_package_version_file(npu-stack-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/npu-stack-config.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/npu-stack-config-version.cmake"
    DESTINATION "${package}" COMPONENT headers)

# Under /usr, pkg-config must see the system's own folders to leave them out of its flags.
if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
    set(prefix /usr)
else()
    file(RELATIVE_PATH up "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
    string(REGEX REPLACE "/$" "" prefix "\${pcfiledir}/${up}")
endif()
file(RELATIVE_PATH libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(npu-umd.pc.in npu-umd.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/npu-umd.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT headers)
