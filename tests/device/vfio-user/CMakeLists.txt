# SPDX-License-Identifier: MIT

npu_fuzz_test(vfio-user-fuzz SOURCES session_fuzz.cpp LIBRARIES npu-vfio-user-objects
    OPTIONS -max_len=1024 -len_control=0 -close_fd_mask=2)
target_compile_definitions(vfio-user-fuzz PRIVATE
    "NPU_FIRMWARE=\"${PROJECT_BINARY_DIR}/firmware/npu.bin\"")
add_dependencies(vfio-user-fuzz npu-firmware)

npu_pytest(vfio-user FILES test_server.py)
npu_pytest(vfio-user-qemu FILES test_own_vm.py ARGS -k "not libvirt" LABEL all NEEDS stock-qemu)
npu_pytest(vfio-user-libvirt FILES test_own_vm.py ARGS -k libvirt LABEL long NEEDS stock-qemu)
