# SPDX-License-Identifier: MIT

npu_host_test(plugin-kit SOURCES kit_test.cpp LIBRARIES npu::umd)
