// SPDX-License-Identifier: MIT
// The log ring, which the host shows in debugfs, in core dumps and with trace=firmware.
#pragma once

#include "firmware/types.hpp"

namespace npu::fw {

// Makes log() print a number in hexadecimal.
struct Hex {
    u64 value;
};

namespace log_detail {
void append(const char* text);
void append(u32 number);
void append(Hex number);
void end_line();
}  // namespace log_detail

// Writes its arguments, one after another, as a line. Each byte is a DMA access, so this is for
// events that are rare.
template <typename... Parts>
void log(Parts... parts) {
    (log_detail::append(parts), ...);
    log_detail::end_line();
}

}  // namespace npu::fw
