// SPDX-License-Identifier: MIT
// What the 32-bit and the compressed RISC-V instruction formats share.
#pragma once

#include <cstdint>

// For a function that switches on an operation, of which a caller with a constant keeps one case.
// Sanitizers would instrument all of each copy first.
#ifdef NPU_SANITIZED
#define NPU_SPECIALISED inline
#else
#define NPU_SPECIALISED [[gnu::always_inline]] inline
#endif

namespace npu::sim::riscv {

using Word = std::uint32_t;

enum Opcode : std::uint32_t {
    kLoad = 0x03,
    kLoadFp = 0x07,
    kMiscMem = 0x0f,
    kOpImm = 0x13,
    kAuipc = 0x17,
    kStore = 0x23,
    kStoreFp = 0x27,
    kOp = 0x33,
    kLui = 0x37,
    kMadd = 0x43,
    kMsub = 0x47,
    kNmsub = 0x4b,
    kNmadd = 0x4f,
    kOpFp = 0x53,
    kOpV = 0x57,
    kBranch = 0x63,
    kJalr = 0x67,
    kJal = 0x6f,
    kSystem = 0x73,
};

constexpr std::uint32_t kIllegal = 0;
constexpr std::uint32_t kEcall = 0x00000073;
constexpr std::uint32_t kEbreak = 0x00100073;
constexpr std::uint32_t kWfi = 0x10500073;
constexpr std::uint32_t kMret = 0x30200073;

// Bits `high` down to `low` of a word, moved so that the lowest is bit `to`.
constexpr std::uint32_t bits(std::uint32_t word, unsigned high, unsigned low, unsigned to = 0) {
    return ((word >> low) & ((2U << (high - low)) - 1)) << to;
}

constexpr std::uint32_t sign_extend(std::uint32_t value, unsigned width) {
    return static_cast<std::int32_t>(value << (32 - width)) >> (32 - width);
}

constexpr std::uint32_t i_immediate(std::uint32_t word) {
    return sign_extend(bits(word, 31, 20), 12);
}

constexpr std::uint32_t s_immediate(std::uint32_t word) {
    return sign_extend(bits(word, 31, 25, 5) | bits(word, 11, 7), 12);
}

// The 32-bit instruction that a compressed one stands for, or kIllegal.
std::uint32_t expand(std::uint16_t compressed);

}  // namespace npu::sim::riscv
