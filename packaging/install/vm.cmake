# SPDX-License-Identifier: MIT
# npu-vm, with a QEMU and a guest kernel of its own in a folder that is laid out as build/ is.

set(home lib/npu-stack)
set(full_home "${CMAKE_INSTALL_PREFIX}/${home}")
set(built "${PROJECT_BINARY_DIR}")
set(staged "${CMAKE_CURRENT_BINARY_DIR}")

file(RELATIVE_PATH home_from_programs "${CMAKE_INSTALL_FULL_BINDIR}" "${full_home}")
configure_file(npu-vm.in npu-vm @ONLY)
install(PROGRAMS "${staged}/npu-vm" TYPE BIN COMPONENT vm)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/tools/vm" DESTINATION ${home}/python COMPONENT vm
    FILES_MATCHING PATTERN "*.py" REGEX "/(__pycache__|bundle.py|guest)$" EXCLUDE)
install(FILES "${manuals}/npu-vm.1" "${manuals}/npu-qemu.1" "${manuals}/npu-vfio-user.1"
    DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" COMPONENT vm)

install(PROGRAMS "${built}/bin/npu-qemu" DESTINATION ${home}/bin COMPONENT vm)
set_target_properties(npu-vfio-user PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS npu-vfio-user DESTINATION ${home}/bin COMPONENT vm)
install(DIRECTORY "${built}/share/qemu" DESTINATION ${home}/share COMPONENT vm)
install(TARGETS npu-vm-init DESTINATION ${home}/libexec COMPONENT vm)
install(FILES "${built}/firmware/npu.bin" "${built}/firmware/npu.elf"
    DESTINATION ${home}/firmware COMPONENT vm)
install(FILES "${built}/kernel/npu.ko" DESTINATION ${home}/kernel COMPONENT vm)
install(FILES "${NPU_SETUP_CACHE}/stock-kernel/vmlinux" DESTINATION ${home}/stock-kernel COMPONENT vm)
install(DIRECTORY "${built}/kernel/guest-modules/"
    DESTINATION ${home}/stock-kernel/modules COMPONENT vm)

function(npu_install_link name folder target)
    file(CREATE_LINK "${target}" "${staged}/${name}" SYMBOLIC)
    install(FILES "${staged}/${name}" DESTINATION "${folder}" COMPONENT vm)
endfunction()

npu_install_link(npu-qemu "${CMAKE_INSTALL_BINDIR}" "${home_from_programs}/bin/npu-qemu")
npu_install_link(npu-vfio-user "${CMAKE_INSTALL_BINDIR}" "${home_from_programs}/bin/npu-vfio-user")
npu_install_link(qemu-system-x86_64 ${home}/bin npu-qemu)
# QEMU looks for the simulator in ../lib.
file(RELATIVE_PATH simulator "${full_home}/lib" "${CMAKE_INSTALL_FULL_LIBDIR}/libnpu-sim.so.1")
npu_install_link(libnpu-sim.so.1 ${home}/lib "${simulator}")
