// SPDX-License-Identifier: MIT
#include "firmware/runtime/header.hpp"

// A build may claim another major, to see how a host refuses it.
#ifndef NPU_FW_PROTOCOL_MAJOR
#define NPU_FW_PROTOCOL_MAJOR NPU_PROTOCOL_MAJOR
#endif

// From layout.ld and start.S. The sizes are the symbols' addresses.
extern "C" const char image_size[], memory_size[], _start[];

namespace npu::fw {

[[gnu::section(".header")]] const npu_firmware_header kImageHeader = {
    .magic = NPU_FIRMWARE_MAGIC,
    .protocol_major = NPU_FW_PROTOCOL_MAJOR,
    .protocol_minor = NPU_PROTOCOL_MINOR,
    .image_size = reinterpret_cast<__u32>(image_size),
    .memory_size = reinterpret_cast<__u32>(memory_size),
    .entry = reinterpret_cast<__u32>(_start),
    .reserved = {},
    .version = NPU_FW_VERSION,
};

}  // namespace npu::fw
