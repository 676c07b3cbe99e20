# SPDX-License-Identifier: MIT
# Models that a plug-in describes, through the public interface.

npu_host_test(source-test SOURCES source_test.cpp LIBRARIES npu::umd)
