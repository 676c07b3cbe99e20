// SPDX-License-Identifier: MIT
// The threads' registers, by the numbers that describe_registers() gives them. gdb needs all
// threads to have the same ones, so a register that a core lacks is there, but unavailable.
#pragma once

#include <span>
#include <string>

#include "device/sim/debug/gdb/target.hpp"

namespace npu::sim::gdb {

// x0 to x31 and the pc, which come first and have 4 bytes each.
inline constexpr unsigned kGeneralRegisters = 33;

// target.xml.
std::string describe_registers();

// In hex, or as many x's if it is unavailable. Both throw Refused.
std::string read_register(const Target& target, Thread thread, unsigned number);
void write_register(const Target& target, Thread thread, unsigned number,
                    std::span<const std::byte> value);

}  // namespace npu::sim::gdb
