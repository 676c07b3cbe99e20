// SPDX-License-Identifier: MIT
// Seeded random parts of valid commands, laid out in an image of SRAM and filled with data.
#pragma once

#include <hw/commands.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <span>

#include "device/sim/engines/geometry.hpp"

namespace npu::test {

using sim::ElementType;

// Thrown when the operands outgrow the image.
struct SramFull {};

class RandomOperands {
public:
    RandomOperands(std::uint64_t seed, std::span<std::byte> sram);

    // Forgets the operands so far.
    void clear();

    std::int64_t between(std::int64_t low, std::int64_t high);
    // From 1 to `most`, and more often small.
    std::uint32_t size(std::uint32_t most);
    bool chance(int percent) { return between(1, 100) <= percent; }
    std::uint32_t pick(std::initializer_list<std::uint32_t> choices);

    ElementType integer_type();
    ElementType float_type();
    std::int32_t zero_point(ElementType type);
    // Mostly one that brings a value of `bits` bits down to about eight.
    npu_scale scale(std::uint8_t rounding, int bits);
    std::uint8_t rounding();
    npu_result result(bool of_floats, int bits);
    npu_window window();

    // These return operands that overlap no other. One of them ends where SRAM does.
    std::uint32_t array(std::uint64_t bytes, ElementType type);
    npu_feature_map map(std::uint32_t height, std::uint32_t width, std::uint32_t channels,
                        ElementType type);
    npu_block block(const sim::Extents& extents, ElementType type, bool may_broadcast);

    template <typename T>
    void put(std::uint32_t array, std::size_t index, const T& value) {
        sim::write(&sram_[array + index * sizeof value], value);
    }

    float any_float();

private:
    void fill(std::span<std::byte> bytes, ElementType type);

    std::mt19937_64 random_;  // its distributions are not used, since they differ between libraries
    std::span<std::byte> sram_;
    std::uint64_t bottom_ = 0;
    std::uint64_t top_ = 0;
    std::int64_t until_topmost_ = 0;
    bool extreme_ = false;  // the data has infinities, NaNs and the types' limits
};

}  // namespace npu::test
