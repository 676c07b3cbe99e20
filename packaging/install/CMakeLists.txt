# SPDX-License-Identifier: MIT
# What `cmake --install` puts where. Each component is one package of a distribution.

include(GNUInstallDirs)
set(manuals "${PROJECT_SOURCE_DIR}/packaging/man")

# A prefix can be moved as a whole. Distributions set CMAKE_SKIP_INSTALL_RPATH.
function(npu_find_library_from target folder)
    file(RELATIVE_PATH way "${folder}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${way}")
endfunction()

if(library IN_LIST NPU_PARTS)
    include(library.cmake)
endif()

if(firmware IN_LIST NPU_PARTS)
    install(FILES "${PROJECT_BINARY_DIR}/firmware/npu.bin"
        DESTINATION lib/firmware/npu COMPONENT firmware)
    # The symbols, for the address of a trap.
    install(FILES "${PROJECT_BINARY_DIR}/firmware/npu.elf"
        DESTINATION lib/firmware/npu COMPONENT firmware)
endif()

if(TARGET npu)
    npu_find_library_from(npu "${CMAKE_INSTALL_FULL_BINDIR}")
    install(TARGETS npu COMPONENT tools)
    install(FILES "${manuals}/npu.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" COMPONENT tools)
endif()

# The other plug-ins link their frameworks, and so fit only the copies that they were built for.
foreach(plugin IN ITEMS litert onnxruntime)
    if(TARGET npu-${plugin})
        npu_find_library_from(npu-${plugin} "${CMAKE_INSTALL_FULL_LIBDIR}/npu-stack")
        install(TARGETS npu-${plugin}
            DESTINATION "${CMAKE_INSTALL_LIBDIR}/npu-stack" COMPONENT ${plugin})
    endif()
endforeach()

if(driver IN_LIST NPU_PARTS)
    set(sources "src/npu-${PROJECT_VERSION}")
    configure_file(dkms.conf.in dkms.conf @ONLY)
    install(FILES "${PROJECT_SOURCE_DIR}/Kbuild" "${CMAKE_CURRENT_BINARY_DIR}/dkms.conf"
        DESTINATION "${sources}" COMPONENT driver)
    install(DIRECTORY "${PROJECT_SOURCE_DIR}/kernel" DESTINATION "${sources}" COMPONENT driver
        FILES_MATCHING REGEX "/(npu_[a-z_]+\\.[ch]|Kconfig|Makefile|.*\\.yaml)$")
    install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/hw" "${PROJECT_SOURCE_DIR}/include/uapi"
        DESTINATION "${sources}/include" COMPONENT driver)
    install(FILES 60-npu.rules DESTINATION lib/udev/rules.d COMPONENT driver)
endif()

if(TARGET npu-qemu AND TARGET npu-module)
    include(vm.cmake)
endif()
