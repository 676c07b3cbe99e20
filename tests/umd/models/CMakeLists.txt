# SPDX-License-Identifier: MIT
# Published models, through the whole library.

npu_pytest(models-public FILES test_public_models.py)
npu_pytest(models-guest FILES test_guest.py LABEL guest)
npu_pytest(models-guest.vfio FILES test_guest.py LABEL long NEEDS stock-qemu
    ENVIRONMENT "NPU_TEST_MACHINE=--qemu stock")
foreach(variant IN LISTS NPU_ARM64_VARIANTS)
    string(REGEX MATCH "-([0-9]+K)-(.*)" parts ${variant})
    npu_pytest(models-guest.${variant} FILES test_guest.py LABEL long NEEDS arm64 TIMEOUT 3600
        ENVIRONMENT "NPU_TEST_MACHINE=--arch arm64 --pages ${CMAKE_MATCH_1}"
                    NPU_TEST_BUS=${CMAKE_MATCH_2})
endforeach()
