// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx2/blocks.hpp"

#include <algorithm>

#include "device/sim/engines/requantize.hpp"
#include "device/sim/engines/strided_copy.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

constexpr int kInner = NPU_DIMS - 1;

// Whether subtracting the zero point in 32 bits gives what it would in 64.
bool centres_in_32_bits(const npu_operand& operand) {
    const IntegerRange range = range_of(operand.type);
    return operand.type != NPU_TYPE_I64 && range.min - operand.zero_point >= INT32_MIN &&
           range.max - operand.zero_point <= INT32_MAX;
}

}  // namespace

Block::Block(Sram sram, const npu_block& block, const Extents& extents, ElementType type)
    : sram_(sram), block_{block.address, {}}, extents_{1, 1, 1, 1}, size_(size_of(type)) {
    int kept = NPU_DIMS;
    for (int d = kInner; d >= 0; --d) {
        if (extents[d] == 1) {
            continue;
        }
        if (kept < NPU_DIMS &&
            block.stride[d] == std::int64_t{block_.stride[kept]} * extents_[kept]) {
            extents_[kept] *= extents[d];
        } else {
            extents_[--kept] = extents[d];
            block_.stride[kept] = block.stride[d];
        }
    }
}

// Calls visit(first, done, count) for each part of the chunk that lies along the inner dimension.
template <typename Visit>
void Block::for_each_run(Chunk chunk, Visit visit) const {
    Position position = position_at(extents_, chunk.begin);
    for (std::uint32_t done = 0; done < chunk.count;) {
        const std::uint32_t count =
            std::min(chunk.count - done, extents_[kInner] - position[kInner]);
        visit(sram_.at(block_, position), done, count);
        done += count;
        position[kInner] += count - 1;
        advance(position, extents_);
    }
}

// Null unless the chunk's elements lie side by side.
std::byte* Block::contiguous(Chunk chunk) const {
    const Position position = position_at(extents_, chunk.begin);
    const bool adjacent = chunk.count == 1 || block_.stride[kInner] == std::int64_t{size_};
    return adjacent && chunk.count <= extents_[kInner] - position[kInner]
               ? sram_.at(block_, position)
               : nullptr;
}

const std::byte* Block::read(Chunk chunk, ChunkBytes& buffer) const {
    if (const std::byte* elements = contiguous(chunk)) {
        return elements;
    }
    for_each_run(chunk, [&](const std::byte* first, std::uint32_t done, std::uint32_t count) {
        StridedCopy{buffer.data() + done * size_, first, size_, count, size_, block_.stride[kInner]}
            .perform();
    });
    return buffer.data();
}

std::byte* Block::reserve(Chunk chunk, ChunkBytes& buffer) const {
    std::byte* elements = contiguous(chunk);
    return elements != nullptr ? elements : buffer.data();
}

void Block::commit(Chunk chunk, const std::byte* elements) const {
    if (contiguous(chunk) == nullptr) {
        for_each_run(chunk, [&](std::byte* first, std::uint32_t done, std::uint32_t count) {
            StridedCopy{first, elements + done * size_, size_, count, block_.stride[kInner], size_}
                .perform();
        });
    }
}

OperandReader::OperandReader(Sram sram, const npu_operand& operand, const Extents& extents,
                             bool as_floats)
    : operand_(operand),
      as_floats_(as_floats),
      in_vectors_(with_lane_type(operand.type, [](auto) {}) && centres_in_32_bits(operand)),
      block_(sram, operand.block, extents, operand.type),
      scales_(same_for_all_lanes(operand.scale)) {}

void OperandReader::read(Chunk chunk, ChunkLanes& values) const {
    const std::span<Lanes> used(values.data(), chunk.groups());
    if (operand_.type == NPU_TYPE_NONE) {
        const __m256i immediate = _mm256_set1_epi32(immediate_of<std::int32_t>(operand_));
        for (Lanes& lanes : used) {
            lanes = {{immediate, immediate}};
        }
        return;
    }

    ChunkBytes buffer;
    const std::byte* elements = block_.read(chunk, buffer);
    if (!in_vectors_) {
        used.back() = {};
        for (std::uint32_t i = 0; i < chunk.count; ++i) {
            const std::byte* element = elements + i * size_of(operand_.type);
            as_floats_ ? set_lane(used.data(), i, read_operand<float>(element, operand_))
                       : set_lane(used.data(), i, read_operand<std::int32_t>(element, operand_));
        }
        return;
    }

    with_lane_type(operand_.type, [&]<ElementType Type>(TypeTag<Type>) {
        const __m256i zero_point = _mm256_set1_epi32(operand_.zero_point);
        const std::byte* next = elements;
        const std::byte* const end = elements + chunk.count * kSize<Type>;
        for (Lanes& lanes : used) {
            const Lanes loaded = load16<Type>(next, end);
            lanes.half[0] = _mm256_sub_epi32(loaded.half[0], zero_point);
            lanes.half[1] = _mm256_sub_epi32(loaded.half[1], zero_point);
            next += kLanes * kSize<Type>;
        }
    });
    rescale(used, operand_.rounding, reinterpret_cast<const std::byte*>(scales_.data()));
    if (as_floats_ && !is_float(operand_.type)) {
        convert_to_floats(used);
    }
}

void BlockWriter::write(Chunk chunk, ChunkLanes& values) const {
    ChunkBytes buffer;
    std::byte* elements = block_.reserve(chunk, buffer);
    writer_.write_dense(values.data(), chunk.count, elements);
    block_.commit(chunk, elements);
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
