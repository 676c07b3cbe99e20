# SPDX-License-Identifier: MIT
# The project as others get it: installed, packaged, or built from a recipe.

npu_pytest(action FILES test_action.py)
npu_pytest(qemu-patches FILES test_qemu_patches.py)

if(NOT NPU_SANITIZE)
    npu_pytest(installation FILES test_installation.py LABEL guest)
    npu_pytest(action-command FILES test_action_command.py LABEL guest)
    npu_pytest(installation-parts FILES test_parts.py LABEL all NEEDS lib/libnpu-litert.so)
    npu_pytest(debian-packages FILES test_debian.py LABEL long TIMEOUT 3600)
    npu_pytest(wheels FILES test_wheels.py ARGS -s LABEL long TIMEOUT 3600)
    npu_pytest(dkms FILES test_dkms.py LABEL long TIMEOUT 3600)
endif()
