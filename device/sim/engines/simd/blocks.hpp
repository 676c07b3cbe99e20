// SPDX-License-Identifier: MIT
// Strided blocks, read and written a chunk of consecutive row-major positions at a time.
#pragma once

#include <hw/commands.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/simd/elements.hpp"
#include "device/sim/engines/simd/lanes.hpp"
#include "device/sim/engines/simd/results.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

inline constexpr std::uint32_t kChunk = 1024;
// Elements that repay a task's overhead.
inline constexpr std::uint32_t kTaskElements = 8 * kChunk;

// Both have room for a vector that is written past the last element.
using ChunkLanes = std::array<Lanes, kChunk / kLanes + 1>;
struct alignas(Lanes) ChunkBytes
    : std::array<std::byte, kChunk * sizeof(std::int64_t) + kVectorBytes> {};

struct Chunk {
    std::uint32_t begin;
    std::uint32_t count;  // at most kChunk

    std::size_t groups() const { return npu_divide_up(count, kLanes); }
};

class Block {
public:
    Block(Sram sram, const npu_block& block, const Extents& extents, ElementType type);

    bool is_one_element() const {
        return extents_[NPU_DIMS - 2] == 1 && block_.stride[NPU_DIMS - 1] == 0;
    }

    // A chunk's elements side by side: where they lie, or else gathered in `buffer`.
    const std::byte* read(Chunk chunk, ChunkBytes& buffer) const;
    // Null unless they lie side by side.
    std::byte* contiguous(Chunk chunk) const;
    void copy(Chunk chunk, std::byte* to) const;

    // Where to put a chunk's elements side by side, before calling commit.
    std::byte* reserve(Chunk chunk, ChunkBytes& buffer) const;
    void commit(Chunk chunk, const std::byte* elements) const;

private:
    template <typename Visit>
    void for_each_run(Chunk chunk, Visit visit) const;
    void gather(Chunk chunk, std::byte* to) const;

    Sram sram_;
    npu_block block_;  // with as few dimensions as will do
    Extents extents_;
    std::uint32_t size_;
};

// REDUCE's input with its dimensions reordered: first those in which `outer` is not 1, then the
// rest.
struct Reordered {
    Reordered(const npu_cmd_reduce& command, const Extents& outer) : operand(command.input) {
        int next = 0;
        for (const bool first : {true, false}) {
            for (int d = 0; d < NPU_DIMS; ++d) {
                if ((outer[d] != 1) == first) {
                    extents[next] = command.extent[d];
                    operand.block.stride[next++] = command.input.block.stride[d];
                }
            }
        }
    }

    npu_operand operand;
    Extents extents;
};

// An operand's values in the compute type, which is I32 or F32.
class OperandReader {
public:
    OperandReader(Sram sram, const npu_operand& operand, const Extents& extents, bool as_floats);

    // Whether every position has the same value.
    bool is_constant() const { return block_.is_one_element(); }

    bool needs_no_conversion() const { return as_it_lies_; }
    // Whether it is int32, such as a product's sums, that needs nothing else.
    bool only_becomes_float() const {
        return as_floats_ && operand_.type == NPU_TYPE_I32 && operand_.zero_point == 0 &&
               operand_.rounding == NPU_ROUND_NONE;
    }
    void read(Chunk chunk, ChunkLanes& values) const;
    // The same where they lie, if they need no conversion and fill their last group.
    const std::byte* find(Chunk chunk, ChunkLanes& values) const;

private:
    const npu_operand& operand_;
    bool as_floats_;
    bool as_it_lies_;
    bool in_vectors_;
    Block block_;
    LaneScales scales_;
};

class BlockWriter {
public:
    BlockWriter(Sram sram, const npu_block& block, const Extents& extents, const npu_result& result,
                bool of_floats)
        : block_(sram, block, extents, result.type), writer_(result, of_floats) {}

    // Spoils the values.
    void write(Chunk chunk, ChunkLanes& values) const;

private:
    Block block_;
    ResultWriter writer_;
};

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
