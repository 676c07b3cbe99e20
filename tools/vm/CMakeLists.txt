# SPDX-License-Identifier: MIT

# The system's Python comes first, since a version manager's shim is slow and may change.
find_program(NPU_PYTHON python3 HINTS /usr/bin REQUIRED)
configure_file(npu-vm.in "${PROJECT_BINARY_DIR}/bin/npu-vm" @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
add_custom_target(npu-vm ALL)
add_dependencies(npu-vm npu-vm-init npu-firmware npu-vfio-user)

# The module and QEMU are built from what ./dev has fetched, and are left out without it.
set(python "${CMAKE_COMMAND}" -E env "PYTHONPATH=${PROJECT_SOURCE_DIR}/tools" "${NPU_PYTHON}")
set(step ${python} -m dev.targets "${NPU_SETUP_CACHE}")
file(GLOB fetched CONFIGURE_DEPENDS
    "${NPU_SETUP_CACHE}/store/stock-kernel-*/vmlinux" "${NPU_SETUP_CACHE}/store/qemu-*/roms")

if(EXISTS "${NPU_SETUP_CACHE}/stock-kernel")
    file(REAL_PATH "${NPU_SETUP_CACHE}/stock-kernel/headers" headers)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/Kbuild"
        "${PROJECT_SOURCE_DIR}/kernel/*" "${PROJECT_SOURCE_DIR}/include/hw/*"
        "${PROJECT_SOURCE_DIR}/include/uapi/*")
    set(module "${PROJECT_BINARY_DIR}/kernel/npu.ko")
    add_custom_command(OUTPUT "${module}"
        COMMAND ${step} module "${module}" "${headers}" $<$<BOOL:${NPU_WERROR}>:KCFLAGS=-Werror>
        COMMAND "${CMAKE_COMMAND}" -E touch "${module}"
        DEPENDS ${sources} VERBATIM COMMAND_EXPAND_LISTS)
    set(guest_modules "${PROJECT_BINARY_DIR}/kernel/guest-modules")
    add_custom_command(OUTPUT "${guest_modules}/modules.order"
        COMMAND ${python} -m vm.bundle "${NPU_SETUP_CACHE}/stock-kernel" "${module}" "${guest_modules}"
        DEPENDS "${module}" bundle.py kernel.py VERBATIM)
    add_custom_target(npu-module DEPENDS "${module}" "${guest_modules}/modules.order")
    add_dependencies(npu-vm npu-module)
else()
    message(STATUS "Not building npu.ko: ./dev build has not fetched the stock kernel")
endif()

if(EXISTS "${NPU_SETUP_CACHE}/qemu")
    file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/device/qemu/*"
        "${PROJECT_SOURCE_DIR}/device/qemu/patches/*"
        "${PROJECT_SOURCE_DIR}/device/sim/include/*" "${PROJECT_SOURCE_DIR}/include/hw/*"
        "${PROJECT_SOURCE_DIR}/tools/dev/patches.py" "${PROJECT_SOURCE_DIR}/tools/dev/qemu*.py")
    set(qemu "${PROJECT_BINARY_DIR}/bin/npu-qemu")
    # So that another version of QEMU is built as well.
    file(REAL_PATH "${NPU_SETUP_CACHE}/qemu/built-using" version)
    add_custom_command(OUTPUT "${qemu}"
        COMMAND ${step} qemu "${PROJECT_BINARY_DIR}"
        COMMAND "${CMAKE_COMMAND}" -E touch "${qemu}"
        DEPENDS ${sources} "${version}" USES_TERMINAL VERBATIM)
    add_custom_target(npu-qemu DEPENDS "${qemu}")
    add_dependencies(npu-qemu npu-sim)
    add_dependencies(npu-vm npu-qemu)
else()
    message(STATUS "Not building QEMU: ./dev build has not fetched its source")
endif()
