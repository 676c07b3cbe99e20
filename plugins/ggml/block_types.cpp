// SPDX-License-Identifier: MIT
#include "plugins/ggml/block_types.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "plugins/ggml/block_layouts.hpp"

namespace npu::ggml {

// Both convert `rows` rows of `groups` groups to or from one panel, which starts as zeros.
struct BlockType {
    ggml_type type;
    npu_block_format format;
    // For each group, what the format cannot hold. These bytes follow the tensor's last panel.
    std::size_t spare_bytes;
    void (*to_device)(const std::uint8_t* from, std::uint8_t* to, std::uint8_t* spare,
                      std::size_t rows, std::size_t groups);
    decltype(to_device) from_device;
};

namespace {

using layouts::Group;

// MXFP4's exponent and signs. Its zeros have both signs, and few of its exponents fit fp16.
constexpr std::size_t kFloat4SpareBytes = 5;
constexpr std::array<std::int8_t, 16> kFloat4Values{0, 1,  2,  3,  4,  6,  8,  12,
                                                    0, -1, -2, -3, -4, -6, -8, -12};

// Between ggml's codes, and their values plus the device's zero. Equal values give the first code.
template <const std::array<std::int8_t, 16>& kValues, int kZero, bool kToDevice>
void look_up(std::span<std::uint8_t> codes) {
    static constexpr auto kTable = [] {
        std::array<std::uint8_t, 256> table{};
        for (int code = 15; code >= 0; --code) {
            const int stored = kValues[code] + kZero;
            table[kToDevice ? code : stored] = kToDevice ? stored : code;
        }
        return table;
    }();
    for (std::uint8_t& code : codes) {
        code = kTable[code];
    }
}

template <bool kToDevice>
void shift(std::span<std::uint8_t> numbers, int amount) {
    for (std::uint8_t& number : numbers) {
        number += kToDevice ? amount : -amount;
    }
}

template <npu_block_format kFormat, bool kToDevice>
void recode_float4(Group<kFormat>& group, std::uint8_t* spare) {
    const auto signs = [&](auto* bytes) {
        for (unsigned bit = 0; bit < 8; ++bit) {
            layouts::field<4>(bytes, group.codes + 4 * bit, 1, bit, 3);
        }
    };
    if constexpr (kToDevice) {
        std::fill_n(spare, kFloat4SpareBytes, 0);
        spare[0] = group.factors[0][0];
        signs(spare + 1);
        const ggml_fp16_t scale = GGML_FP32_TO_FP16(std::ldexp(1.0F, spare[0] - 128));
        std::memcpy(group.factors[0], &scale, sizeof scale);
    }
    look_up<kFloat4Values, 16, kToDevice>(group.codes);
    if constexpr (!kToDevice) {
        group.factors[0][0] = spare[0];
        signs(static_cast<const std::uint8_t*>(spare + 1));
    }
}

// Between what ggml means by each field and what the device does.
template <ggml_type kType, npu_block_format kFormat, bool kToDevice>
void recode(Group<kFormat>& group, std::uint8_t* spare) {
    if constexpr (kType == GGML_TYPE_Q8_0 || kType == GGML_TYPE_Q3_K) {
        shift<kToDevice>(group.codes, kType == GGML_TYPE_Q8_0 ? 128 : 4);
    } else if constexpr (kType == GGML_TYPE_IQ4_NL || kType == GGML_TYPE_IQ4_XS) {
        look_up<kNonLinearValues, 128, kToDevice>(group.codes);
    } else if constexpr (kType == GGML_TYPE_MXFP4) {
        recode_float4<kFormat, kToDevice>(group, spare);
    }
    if constexpr (kType == GGML_TYPE_Q3_K || kType == GGML_TYPE_IQ4_XS) {
        shift<kToDevice>(group.multipliers[0], -32);
    } else if constexpr (kFormat.group == NPU_LONG_GROUP && kFormat.offsets != 0) {
        group.factors[1][1] ^= 0x80;  // ggml subtracts these offsets
    }
}

template <ggml_type kType, npu_block_format kFormat, std::size_t kSpareBytes, bool kToDevice>
void convert(const std::uint8_t* from, std::uint8_t* to, std::uint8_t* spare, std::size_t rows,
             std::size_t groups) {
    const std::size_t block_bytes = ggml_type_size(kType);
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t g = 0; g < groups; ++g, spare += kSpareBytes) {
            const std::size_t in_rows = (row * groups + g) * block_bytes;
            const std::size_t in_panel = g * npu_group_bytes(kFormat);
            Group<kFormat> group{};
            if constexpr (kToDevice) {
                layouts::ggml_layout<kType, kFormat>(from + in_rows, group);
                recode<kType, kFormat, true>(group, spare);
                layouts::device_layout<kFormat>(to + in_panel, row, group);
            } else {
                layouts::device_layout<kFormat>(from + in_panel, row, group);
                recode<kType, kFormat, false>(group, spare);
                layouts::ggml_layout<kType, kFormat>(to + in_rows, group);
            }
        }
    }
}

template <ggml_type kType, __u8 kBits, __u8 kOffsets, __u16 kBlock, __u16 kGroup,
          std::size_t kSpareBytes = 0>
constexpr BlockType block_type() {
    constexpr npu_block_format kFormat{kBits, kOffsets, kBlock, kGroup, 0};
    return {kType, kFormat, kSpareBytes, convert<kType, kFormat, kSpareBytes, true>,
            convert<kType, kFormat, kSpareBytes, false>};
}

constexpr BlockType kBlockTypes[] = {
    block_type<GGML_TYPE_Q4_0, 4, 0, 32, 32>(),
    block_type<GGML_TYPE_Q4_1, 4, 1, 32, 32>(),
    block_type<GGML_TYPE_Q5_0, 5, 0, 32, 32>(),
    block_type<GGML_TYPE_Q5_1, 5, 1, 32, 32>(),
    block_type<GGML_TYPE_Q8_0, 8, 0, 32, 32>(),
    block_type<GGML_TYPE_Q2_K, 4, 1, 16, 256>(),
    block_type<GGML_TYPE_Q3_K, 4, 0, 16, 256>(),
    block_type<GGML_TYPE_Q4_K, 4, 1, 32, 256>(),
    block_type<GGML_TYPE_Q5_K, 5, 1, 32, 256>(),
    block_type<GGML_TYPE_Q6_K, 6, 0, 16, 256>(),
    block_type<GGML_TYPE_IQ4_NL, 8, 0, 32, 32>(),
    block_type<GGML_TYPE_IQ4_XS, 8, 0, 32, 256>(),
    block_type<GGML_TYPE_MXFP4, 5, 0, 32, 32, kFloat4SpareBytes>(),
};

// A panel, and its rows in ggml's layout.
struct Band {
    void store(const std::uint8_t* from) const {
        std::ranges::fill(panel, 0);
        type.to_device(from, panel.data(), spare, rows, groups);
    }
    std::vector<std::uint8_t> load() const {
        std::vector<std::uint8_t> bytes(size);
        type.from_device(panel.data(), bytes.data(), spare, rows, groups);
        return bytes;
    }

    const BlockType& type;
    std::span<std::uint8_t> panel;
    std::uint8_t* spare;
    std::size_t rows;
    std::size_t groups;
    std::size_t size;  // of the rows
};

}  // namespace

std::optional<Panels> Panels::of(const ggml_tensor& tensor) {
    const auto* type = std::ranges::find(kBlockTypes, tensor.type, &BlockType::type);
    if (type == std::end(kBlockTypes) || tensor.view_src != nullptr) {
        return {};
    }
    return Panels(tensor, *type);
}

Panels::Panels(const ggml_tensor& tensor, const BlockType& type)
    : tensor_(tensor),
      type_(type),
      matrices_(tensor.ne[3] * tensor.ne[2]),
      height_(tensor.ne[1]),
      groups_(tensor.ne[0] / type.format.group) {
    if (!ggml_is_contiguous(&tensor)) {
        matrices_ = groups_ = 1;
        height_ = static_cast<std::int64_t>(ggml_nbytes(&tensor) / ggml_type_size(tensor.type));
    }
}

npu_block_format Panels::format() const {
    return type_.format;
}

std::int64_t Panels::per_matrix() const {
    return (height_ + NPU_PANEL_CHANNELS - 1) / NPU_PANEL_CHANNELS;
}

std::int64_t Panels::panel_bytes() const {
    return groups_ * npu_group_bytes(type_.format);
}

std::size_t Panels::bytes() const {
    return matrices_ * (per_matrix() * panel_bytes() + height_ * groups_ * type_.spare_bytes);
}

// Calls visit(band, where in it, bytes done so far, bytes in it) for each that the range touches.
template <typename Visit>
void Panels::for_each_panel(std::size_t offset, std::size_t size, Visit visit) const {
    const std::size_t row_bytes = groups_ * ggml_type_size(tensor_.type);
    const std::size_t height = height_;
    auto* const base = static_cast<std::uint8_t*>(tensor_.data);
    std::uint8_t* const spare = base + matrices_ * per_matrix() * panel_bytes();
    for (std::size_t done = 0; done < size;) {
        const std::size_t row = (offset + done) / row_bytes;
        const std::size_t panel = row % height / NPU_PANEL_CHANNELS;
        const std::size_t rows =
            std::min<std::size_t>(NPU_PANEL_CHANNELS, height - panel * NPU_PANEL_CHANNELS);
        const std::size_t first_row = row - row % height % NPU_PANEL_CHANNELS;
        const Band band{
            type_,
            std::span(base + (row / height * per_matrix() + panel) * panel_bytes(), panel_bytes()),
            spare + first_row * groups_ * type_.spare_bytes,
            rows,
            static_cast<std::size_t>(groups_),
            rows * row_bytes};
        const std::size_t within = offset + done - first_row * row_bytes;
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
