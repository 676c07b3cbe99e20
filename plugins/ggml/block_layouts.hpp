// SPDX-License-Identifier: MIT
// Where the bits of one group of weights lie, for ggml and for the device. A layout is a list of
// where each field lies. One list serves to take a group apart and to put it together.
#pragma once

#include <hw/block_format.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "plugins/ggml/ggml.hpp"

namespace npu::ggml::layouts {

// One channel's group, with a byte for each code.
template <npu_block_format kFormat>
struct Group {
    std::uint8_t factors[2][2];  // the scale and the offset, as fp16
    std::uint8_t multipliers[2][kFormat.group / kFormat.block];
    std::uint8_t codes[kFormat.group];
};

// Joins `width` bits from `shift` in each of `kCount` packed bytes to those from `plain_shift` in
// plain ones. Bits go from packed bytes that are const, and otherwise to them.
template <unsigned kCount, typename Byte>
[[gnu::always_inline]] inline void field(Byte* packed, std::uint8_t* plain, unsigned width = 8,
                                         unsigned shift = 0, unsigned plain_shift = 0) {
    constexpr unsigned kStep = std::min(kCount, 8U);
    const std::uint64_t mask = 0x0101010101010101 * ((1U << width) - 1);
#pragma GCC unroll 4
    for (unsigned i = 0; i < kCount; i += kStep) {
        std::uint64_t packed_bits = 0;
        std::uint64_t plain_bits = 0;
        std::memcpy(&packed_bits, packed + i, kStep);
        std::memcpy(&plain_bits, plain + i, kStep);
        if constexpr (std::is_const_v<Byte>) {
            plain_bits |= ((packed_bits >> shift) & mask) << plain_shift;
            std::memcpy(plain + i, &plain_bits, kStep);
        } else {
            packed_bits |= ((plain_bits >> plain_shift) & mask) << shift;
            std::memcpy(packed + i, &packed_bits, kStep);
        }
    }
}

// Of 32 codes, the first 16 are the low halves of the bytes.
template <typename Byte>
void nibbles(Byte* packed, std::uint8_t* codes) {
    field<16>(packed, codes, 4, 0);
    field<16>(packed, codes + 16, 4, 4);
}

// Q4_0, Q4_1, Q5_0, Q5_1 and Q8_0.
template <npu_block_format kFormat, typename Byte>
void short_block(Byte* block, Group<kFormat>& group) {
    for (unsigned which = 0; which <= kFormat.offsets; ++which, block += 2) {
        field<2>(block, group.factors[which]);
    }
    if constexpr (kFormat.bits == 8) {
        return field<32>(block, group.codes);
    }
    if constexpr (kFormat.bits == 5) {
        for (unsigned i = 0; i < 32; ++i) {
            field<1>(block + i / 8, group.codes + i, 1, i % 8, 4);
        }
        block += 4;
    }
    nibbles(block, group.codes);
}

// Q4_K and Q5_K.
template <npu_block_format kFormat, typename Byte>
void block_with_minimums(Byte* block, Group<kFormat>& group) {
    for (unsigned which = 0; which < 2; ++which) {
        std::uint8_t* multipliers = group.multipliers[which];
        field<2>(block + 2 * which, group.factors[which]);
        field<4>(block + 4 + 4 * which, multipliers, 6);
        field<4>(block + 4 + 4 * which, multipliers + 4, 2, 6, 4);
        field<4>(block + 12, multipliers + 4, 4, 4 * which);
    }
    Byte* low = block + (kFormat.bits == 5 ? 48 : 16);
    for (unsigned slice = 0; slice < 8; ++slice) {
        field<32>(low + slice / 2 * 32, group.codes + 32 * slice, 4, slice % 2 * 4);
        if constexpr (kFormat.bits == 5) {
            field<32>(block + 16, group.codes + 32 * slice, 1, slice, 4);
        }
    }
}

// Q6_K.
template <npu_block_format kFormat, typename Byte>
void six_bit_block(Byte* block, Group<kFormat>& group) {
    for (unsigned slice = 0; slice < 8; ++slice) {
        std::uint8_t* codes = group.codes + 32 * slice;
        field<32>(block + slice / 4 * 64 + slice % 2 * 32, codes, 4, slice % 4 / 2 * 4);
        field<32>(block + 128 + slice / 4 * 32, codes, 2, slice % 4 * 2, 4);
    }
    field<16>(block + 192, group.multipliers[0]);
    field<2>(block + 208, group.factors[0]);
}

// Q2_K.
template <npu_block_format kFormat, typename Byte>
void two_bit_block(Byte* block, Group<kFormat>& group) {
    for (unsigned which = 0; which < 2; ++which) {
        field<16>(block, group.multipliers[which], 4, 4 * which);
        field<2>(block + 80 + 2 * which, group.factors[which]);
    }
    for (unsigned slice = 0; slice < 8; ++slice) {
        field<32>(block + 16 + slice / 4 * 32, group.codes + 32 * slice, 2, slice % 4 * 2);
    }
}

// Q3_K.
template <npu_block_format kFormat, typename Byte>
void three_bit_block(Byte* block, Group<kFormat>& group) {
    for (unsigned slice = 0; slice < 8; ++slice) {
        field<32>(block + 32 + slice / 4 * 32, group.codes + 32 * slice, 2, slice % 4 * 2);
        field<32>(block, group.codes + 32 * slice, 1, slice, 2);
    }
    for (unsigned quarter = 0; quarter < 4; ++quarter) {
        std::uint8_t* multipliers = group.multipliers[0] + 4 * quarter;
        field<4>(block + 96 + quarter % 2 * 4, multipliers, 4, quarter / 2 * 4);
        field<4>(block + 104, multipliers, 2, quarter * 2, 4);
    }
    field<2>(block + 108, group.factors[0]);
}

// IQ4_XS.
template <npu_block_format kFormat, typename Byte>
void long_non_linear_block(Byte* block, Group<kFormat>& group) {
    field<2>(block, group.factors[0]);
    for (unsigned slice = 0; slice < 8; ++slice) {
        field<1>(block + 4 + slice / 2, group.multipliers[0] + slice, 4, slice % 2 * 4);
        field<1>(block + 2 + slice / 4, group.multipliers[0] + slice, 2, slice % 4 * 2, 4);
        nibbles(block + 8 + 16 * slice, group.codes + 32 * slice);
    }
}

template <ggml_type kType, npu_block_format kFormat, typename Byte>
void ggml_layout(Byte* block, Group<kFormat>& group) {
    if constexpr (kType == GGML_TYPE_Q2_K) {
        two_bit_block<kFormat>(block, group);
    } else if constexpr (kType == GGML_TYPE_Q3_K) {
        three_bit_block<kFormat>(block, group);
    } else if constexpr (kType == GGML_TYPE_Q4_K || kType == GGML_TYPE_Q5_K) {
        block_with_minimums<kFormat>(block, group);
    } else if constexpr (kType == GGML_TYPE_Q6_K) {
        six_bit_block<kFormat>(block, group);
    } else if constexpr (kType == GGML_TYPE_IQ4_XS) {
        long_non_linear_block<kFormat>(block, group);
    } else if constexpr (kType == GGML_TYPE_IQ4_NL) {
        field<2>(block, group.factors[0]);
        nibbles(block + 2, group.codes);
    } else if constexpr (kType == GGML_TYPE_MXFP4) {
        field<1>(block, group.factors[0]);
        nibbles(block + 1, group.codes);
    } else {
        short_block<kFormat>(block, group);
    }
}

template <npu_block_format kFormat, typename Byte>
void device_layout(Byte* next, std::size_t channel, Group<kFormat>& group) {
    for (unsigned which = 0; which <= kFormat.offsets; ++which, next += NPU_SCALE_ROW_BYTES) {
        field<2>(next + 2 * channel, group.factors[which]);
    }
    for (unsigned k = 0; k < kFormat.group; k += NPU_SLICE) {
        for (unsigned at = k; kFormat.group != NPU_SLICE && at < k + NPU_SLICE;
             at += kFormat.block) {
            for (unsigned which = 0; which <= kFormat.offsets;
                 ++which, next += NPU_PANEL_CHANNELS) {
                field<1>(next + channel, &group.multipliers[which][at / kFormat.block]);
            }
        }
        const auto row = [&](unsigned r) {
            return next + r * NPU_CODE_ROW_BYTES + channel * NPU_LANE_BYTES;
        };
#pragma GCC unroll 8
        for (unsigned j = 0; j < 8; ++j) {
            std::uint8_t* codes = group.codes + k + 4 * j;
            kFormat.bits == 8 ? field<4>(row(j), codes) : field<4>(row(j % 4), codes, 4, j / 4 * 4);
            if constexpr (kFormat.bits == 5) {
                field<4>(row(4), codes, 1, j, 4);
            } else if constexpr (kFormat.bits == 6) {
                field<4>(row(4 + j / 4), codes, 2, j % 4 * 2, 4);
            }
        }
        next += kFormat.bits * NPU_CODE_ROW_BYTES;
    }
}

}  // namespace npu::ggml::layouts
