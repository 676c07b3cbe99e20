// SPDX-License-Identifier: MIT
#include "tests/device/engines/random_operands.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace npu::test {

using sim::is_float;
using sim::range_of;
using sim::size_of;

RandomOperands::RandomOperands(std::uint64_t seed, std::span<std::byte> sram)
    : random_(seed), sram_(sram) {
    clear();
}

void RandomOperands::clear() {
    bottom_ = 0;
    top_ = sram_.size();
    until_topmost_ = between(0, 4);
    extreme_ = chance(25);
}

std::int64_t RandomOperands::between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
}

std::uint32_t RandomOperands::size(std::uint32_t most) {
    return between(1, between(1, most));
}

std::uint32_t RandomOperands::pick(std::initializer_list<std::uint32_t> choices) {
    return choices.begin()[random_() % choices.size()];
}

ElementType RandomOperands::integer_type() {
    return chance(50) ? pick({NPU_TYPE_U8, NPU_TYPE_I8}) : between(NPU_TYPE_BOOL, NPU_TYPE_I64);
}

ElementType RandomOperands::float_type() {
    return pick({NPU_TYPE_F16, NPU_TYPE_BF16, NPU_TYPE_F32, NPU_TYPE_F32});
}

std::int32_t RandomOperands::zero_point(ElementType type) {
    const auto [min, max] = range_of(type);
    return size_of(type) > 1 && chance(80) ? 0
                                           : between(std::max<std::int64_t>(min, INT32_MIN),
                                                     std::min<std::int64_t>(max, INT32_MAX));
}

std::uint8_t RandomOperands::rounding() {
    return chance(40) ? std::int64_t{NPU_ROUND_DOUBLE} : between(NPU_ROUND_NONE, NPU_ROUND_FP64);
}

npu_scale RandomOperands::scale(std::uint8_t rounding, int bits) {
    npu_scale scale{};
    // A power of two makes ties common.
    const std::int32_t multiplier = chance(30) ? 1 << 30 : between(1 << 30, INT32_MAX);
    const int shift = std::clamp<int>(bits - 8 + between(-2, 1), 0, 31);
    if (rounding == NPU_ROUND_FP64) {
        scale.real = std::bit_cast<std::uint64_t>(
            std::ldexp(multiplier, extreme_ ? between(-70, 10) : -31 - shift));
    } else if (rounding != NPU_ROUND_NONE && extreme_) {
        scale.fixed.multiplier = pick({0, 1, INT32_MAX, static_cast<std::uint32_t>(multiplier)});
        scale.fixed.left_shift = chance(50) ? 0 : between(0, 31);
        scale.fixed.right_shift = between(0, 31);
    } else if (rounding != NPU_ROUND_NONE) {
        scale.fixed.multiplier = multiplier;
        scale.fixed.right_shift = shift;
    }
    return scale;
}

npu_result RandomOperands::result(bool of_floats, int bits) {
    npu_result result{};
    result.type = chance(of_floats ? 75 : 10) ? float_type() : integer_type();
    result.rounding = of_floats ? std::uint8_t{NPU_ROUND_NONE} : rounding();
    result.scale = scale(result.rounding, bits);
    if (is_float(result.type)) {
        const bool clamped = chance(30);
        result.min = std::bit_cast<std::uint32_t>(clamped ? 0.0F : -INFINITY);
        result.max = std::bit_cast<std::uint32_t>(clamped ? 6.0F : INFINITY);
        return result;
    }
    result.zero_point = zero_point(result.type);
    result.min = chance(40) ? result.zero_point : range_of(result.type).min;
    result.max = range_of(result.type).max;
    if (chance(15)) {
        result.min = static_cast<std::int64_t>(random_()) >> between(0, 63);
        result.max = static_cast<std::int64_t>(random_()) >> between(0, 63);
        result.zero_point = static_cast<std::int32_t>(random_()) >> between(0, 31);
        if (result.min > result.max) {
            std::swap(result.min, result.max);
        }
    }
    return result;
}

npu_window RandomOperands::window() {
    if (chance(25)) {
        return {1, 1, 1, 1, 1, 1, 0, 0};
    }
    const auto field = [&](int percent, std::uint32_t usual, std::uint32_t low,
                           std::uint32_t high) {
        return static_cast<std::uint16_t>(chance(percent) ? usual : between(low, high));
    };
    return {field(60, 3, 1, 7), field(60, 3, 1, 7), field(50, 1, 1, 3), field(50, 1, 1, 3),
            field(75, 1, 1, 4), field(75, 1, 1, 4), field(40, 1, 0, 4), field(40, 1, 0, 4)};
}

float RandomOperands::any_float() {
    if (extreme_ && chance(5)) {
        return std::bit_cast<float>(pick({0, 0x80000000, 0x7f800000, 0xff800000, 0xffc00001,
                                          0x7f800001, 1, static_cast<std::uint32_t>(random_())}));
    }
    return chance(20) ? static_cast<float>(between(-8, 8)) / 2
                      : std::ldexp(static_cast<float>(between(-(1 << 24), 1 << 24)), -22);
}

void RandomOperands::fill(std::span<std::byte> bytes, ElementType type) {
    const std::size_t size = std::max(size_of(type), 1U);
    const std::int64_t narrowing = size > 2 && !extreme_ ? between(48, 60) : 0;
    for (std::size_t at = 0; at + size <= bytes.size(); at += size) {
        std::int64_t bits = static_cast<std::int64_t>(random_()) >> narrowing;
        if (is_float(type) && !(extreme_ && chance(1))) {
            sim::write_float(&bytes[at], type, any_float());
            continue;
        }
        if (extreme_ && chance(50)) {
            bits = chance(50)   ? between(-1, 1)
                   : chance(50) ? range_of(type).min
                                : range_of(type).max;
        }
        std::memcpy(&bytes[at], &bits, size);
    }
}

std::uint32_t RandomOperands::array(std::uint64_t bytes, ElementType type) {
    const std::uint64_t alignment = std::max(size_of(type), 1U);
    std::uint64_t address = npu_divide_up(bottom_, alignment) * alignment;
    if (address + bytes > top_) {
        throw SramFull{};
    }
    if (until_topmost_-- == 0) {
        address = top_ -= bytes;
    } else {
        bottom_ = address + bytes;
    }
    fill(sram_.subspan(address, bytes), type);
    return address;
}

npu_feature_map RandomOperands::map(std::uint32_t height, std::uint32_t width,
                                    std::uint32_t channels, ElementType type) {
    const std::uint32_t pixel = (channels + (chance(70) ? 0 : size(20))) * size_of(type);
    const std::uint32_t row = width * pixel + (chance(70) ? 0 : size(20)) * size_of(type);
    const std::uint32_t bytes = (height - 1) * row + (width - 1) * pixel + channels * size_of(type);
    return {array(bytes, type), height, width, channels, row, pixel};
}

npu_block RandomOperands::block(const sim::Extents& extents, ElementType type, bool may_broadcast) {
    std::array order = {3, 2, 1, 0};
    const bool dense = chance(50);
    if (!dense) {
        std::swap(order[between(0, 3)], order[between(0, 3)]);
    }
    npu_block block{};
    std::int32_t bytes = size_of(type);
    std::int32_t start = 0;
    for (const int d : order) {
        if (!dense && may_broadcast && chance(30)) {
            continue;
        }
        const std::int32_t stride = bytes + (dense || chance(80) ? 0 : size(3) * size_of(type));
        const bool reversed = !dense && chance(15);
        block.stride[d] = reversed ? -stride : stride;
        start += reversed ? stride * (extents[d] - 1) : 0;
        bytes += stride * (extents[d] - 1);
    }
    block.address = array(bytes, type) + start;
    return block;
}

}  // namespace npu::test
