// SPDX-License-Identifier: MIT
// A layout is a list of where each field of a group lies. One list serves to take a group apart
// and to put it together.
#include "plugins/ggml/block_types.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <vector>

namespace npu::ggml {

// Both convert `rows` rows of `groups` groups to or from one panel, which starts as zeros.
struct BlockType {
    ggml_type type;
    npu_block_format format;
    void (*to_device)(const std::uint8_t* from, std::uint8_t* to, std::size_t rows,
                      std::size_t groups);
    decltype(to_device) from_device;
};

namespace {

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
    field<16>(block, group.codes, 4, 0);
    field<16>(block, group.codes + 16, 4, 4);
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
    Byte* nibbles = block + (kFormat.bits == 5 ? 48 : 16);
    for (unsigned slice = 0; slice < 8; ++slice) {
        field<32>(nibbles + slice / 2 * 32, group.codes + 32 * slice, 4, slice % 2 * 4);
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

template <npu_block_format kFormat, typename Byte>
void ggml_layout(Byte* block, Group<kFormat>& group) {
    if constexpr (kFormat.group == NPU_SLICE) {
        short_block<kFormat>(block, group);
    } else if constexpr (kFormat.offsets != 0) {
        block_with_minimums<kFormat>(block, group);
    } else {
        six_bit_block<kFormat>(block, group);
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

// ggml's 8-bit codes are signed, and its long groups subtract their offsets.
template <npu_block_format kFormat>
void flip_signs(Group<kFormat>& group) {
    if constexpr (kFormat.bits == 8) {
        for (std::uint8_t& code : group.codes) {
            code ^= 0x80;
        }
    } else if constexpr (kFormat.group == NPU_LONG_GROUP && kFormat.offsets != 0) {
        group.factors[1][1] ^= 0x80;
    }
}

template <ggml_type kType, npu_block_format kFormat, bool kToDevice>
void convert(const std::uint8_t* from, std::uint8_t* to, std::size_t rows, std::size_t groups) {
    const std::size_t block_bytes = ggml_type_size(kType);
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t g = 0; g < groups; ++g) {
            const std::size_t in_rows = (row * groups + g) * block_bytes;
            const std::size_t in_panel = g * npu_group_bytes(kFormat);
            Group<kFormat> group{};
            if constexpr (kToDevice) {
                ggml_layout<kFormat>(from + in_rows, group);
                flip_signs<kFormat>(group);
                device_layout<kFormat>(to + in_panel, row, group);
            } else {
                device_layout<kFormat>(from + in_panel, row, group);
                flip_signs<kFormat>(group);
                ggml_layout<kFormat>(to + in_rows, group);
            }
        }
    }
}

template <ggml_type kType, __u8 kBits, __u8 kOffsets, __u16 kBlock, __u16 kGroup>
constexpr BlockType block_type() {
    constexpr npu_block_format kFormat{kBits, kOffsets, kBlock, kGroup, 0};
    return {kType, kFormat, convert<kType, kFormat, true>, convert<kType, kFormat, false>};
}

constexpr BlockType kBlockTypes[] = {
    block_type<GGML_TYPE_Q4_0, 4, 0, 32, 32>(),  block_type<GGML_TYPE_Q4_1, 4, 1, 32, 32>(),
    block_type<GGML_TYPE_Q5_0, 5, 0, 32, 32>(),  block_type<GGML_TYPE_Q5_1, 5, 1, 32, 32>(),
    block_type<GGML_TYPE_Q8_0, 8, 0, 32, 32>(),  block_type<GGML_TYPE_Q4_K, 4, 1, 32, 256>(),
    block_type<GGML_TYPE_Q5_K, 5, 1, 32, 256>(), block_type<GGML_TYPE_Q6_K, 6, 0, 16, 256>(),
};

// A panel, and its rows in ggml's layout.
struct Band {
    void store(const std::uint8_t* from) const {
        std::ranges::fill(panel, 0);
        type.to_device(from, panel.data(), rows, groups);
    }
    std::vector<std::uint8_t> load() const {
        std::vector<std::uint8_t> bytes(size);
        type.from_device(panel.data(), bytes.data(), rows, groups);
        return bytes;
    }

    const BlockType& type;
    std::span<std::uint8_t> panel;
    std::size_t rows;
    std::size_t groups;
    std::size_t size;  // of the rows
};

}  // namespace

std::optional<Panels> Panels::of(const ggml_tensor& tensor) {
    const auto* type = std::ranges::find(kBlockTypes, tensor.type, &BlockType::type);
    if (type == std::end(kBlockTypes) || tensor.view_src != nullptr ||
        !ggml_is_contiguous(&tensor)) {
        return {};
    }
    return Panels(tensor, *type);
}

npu_block_format Panels::format() const {
    return type_.format;
}

std::int64_t Panels::per_matrix() const {
    return (tensor_.ne[1] + NPU_PANEL_CHANNELS - 1) / NPU_PANEL_CHANNELS;
}

std::int64_t Panels::panel_bytes() const {
    return static_cast<std::int64_t>(npu_panel_bytes(type_.format, tensor_.ne[0]));
}

std::size_t Panels::bytes() const {
    return tensor_.ne[3] * tensor_.ne[2] * per_matrix() * panel_bytes();
}

// Calls visit(band, where in it, bytes done so far, bytes in it) for each that the range touches.
template <typename Visit>
void Panels::for_each_panel(std::size_t offset, std::size_t size, Visit visit) const {
    const std::size_t row_bytes = ggml_row_size(tensor_.type, tensor_.ne[0]);
    const std::size_t height = tensor_.ne[1];
    for (std::size_t done = 0; done < size;) {
        const std::size_t row = (offset + done) / row_bytes;
        const std::size_t panel = row % height / NPU_PANEL_CHANNELS;
        const std::size_t rows =
            std::min<std::size_t>(NPU_PANEL_CHANNELS, height - panel * NPU_PANEL_CHANNELS);
        auto* data = static_cast<std::uint8_t*>(tensor_.data) +
                     (row / height * per_matrix() + panel) * panel_bytes();
        const Band band{type_, std::span(data, panel_bytes()), rows,
                        static_cast<std::size_t>(tensor_.ne[0] / type_.format.group),
                        rows * row_bytes};
        const std::size_t within =
            offset + done - (row - row % height % NPU_PANEL_CHANNELS) * row_bytes;
        const std::size_t count = std::min(size - done, band.size - within);
        visit(band, within, done, count);
        done += count;
    }
}

void Panels::write(std::size_t offset, std::span<const std::uint8_t> data) const {
    for_each_panel(offset, data.size(),
                   [&](const Band& band, std::size_t within, std::size_t done, std::size_t count) {
                       if (count == band.size) {
                           return band.store(&data[done]);
                       }
                       std::vector<std::uint8_t> rows = band.load();
                       std::memcpy(&rows[within], &data[done], count);
                       band.store(rows.data());
                   });
}

void Panels::read(std::size_t offset, std::span<std::uint8_t> data) const {
    for_each_panel(offset, data.size(),
                   [&](const Band& band, std::size_t within, std::size_t done, std::size_t count) {
                       std::memcpy(&data[done], &band.load()[within], count);
                   });
}

}  // namespace npu::ggml
