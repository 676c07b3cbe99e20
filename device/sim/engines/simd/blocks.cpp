// SPDX-License-Identifier: MIT
#include "device/sim/engines/simd/blocks.hpp"

#include <algorithm>

#include "device/sim/engines/spec.hpp"
#include "device/sim/engines/strided_copy.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr int kInner = NPU_DIMS - 1;

// Whether subtracting the zero point in 32 bits gives what it would in 64.
bool centres_in_32_bits(const npu_operand& operand) {
    const IntegerRange range = range_of(operand.type);
    return operand.type != NPU_TYPE_I64 && range.min - operand.zero_point >= INT32_MIN &&
           range.max - operand.zero_point <= INT32_MAX;
}

// Runs are mostly too short to repay a call.
HWY_INLINE void copy_run(const std::byte* from, std::size_t size, std::byte* to) {
    if (size < kVectorBytes) {
        return store_prefix(to, load_prefix(kOf<std::uint8_t>, from, size), size);
    }
    for (std::size_t done = 0; done + kVectorBytes < size; done += kVectorBytes) {
        store(to + done, load(from + done));
        asm volatile("");
    }
    store(to + size - kVectorBytes, load(from + size - kVectorBytes));
}

template <typename Body>
bool with_lane_type_or_bool(ElementType type, Body body) {
    if (type != NPU_TYPE_BOOL) {
        return with_lane_type(type, body);
    }
    body(TypeTag<NPU_TYPE_BOOL>{});
    return true;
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
[[gnu::always_inline]] inline void Block::for_each_run(Chunk chunk, Visit visit) const {
    const std::uint32_t length = extents_[kInner];
    const std::ptrdiff_t row_stride = block_.stride[kInner - 1];
    Position position = position_at(extents_, chunk.begin);
    std::uint32_t done = 0;
    if (position[kInner] != 0) {
        done = std::min(chunk.count, length - position[kInner]);
        visit(sram_.at(block_, position), 0, done);
        position[kInner] = length - 1;
        advance(position, extents_);
    }
    while (done < chunk.count) {
        std::byte* const first = sram_.at(block_, position);
        const std::uint32_t rows = extents_[kInner - 1] - position[kInner - 1];
        for (std::uint32_t row = 0; row < rows && done < chunk.count; ++row, done += length) {
            visit(first + row * row_stride, done, std::min(chunk.count - done, length));
        }
        position[kInner - 1] += rows - 1;
        position[kInner] = length - 1;
        advance(position, extents_);
    }
}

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
    copy(chunk, buffer.data());
    return buffer.data();
}

void Block::copy(Chunk chunk, std::byte* to) const {
    // A short row that is broadcast, such as one of colours, is gathered once and then doubled.
    const bool repeats = extents_[kInner - 2] == 1 && block_.stride[kInner - 1] == 0 &&
                         extents_[kInner] < 4 * kLanes;
    const std::uint32_t once = repeats ? std::min(chunk.count, extents_[kInner]) : chunk.count;
    gather({chunk.begin, once}, to);
    for (std::size_t done = once; done < chunk.count; done *= 2) {
        std::memcpy(to + done * size_, to, std::min(done, chunk.count - done) * size_);
    }
}

void Block::gather(Chunk chunk, std::byte* to) const {
    const std::size_t size = size_;
    const std::ptrdiff_t stride = block_.stride[kInner];
    if (stride == size_) {
        return for_each_run(chunk,
                            [&](const std::byte* first, std::size_t done, std::size_t count) {
                                copy_run(first, count * size, to + done * size);
                            });
    }
    if (stride != 0) {
        return for_each_run(
            chunk, [&](const std::byte* first, std::size_t done, std::uint32_t count) {
                StridedCopy{to + done * size, first, size_, count, size_, stride}.perform();
            });
    }
    for_each_run(chunk, [&](const std::byte* first, std::size_t done, std::size_t count) {
        fill(to + done * size, count * size,
             size == 1   ? all(sim::read<std::uint8_t>(first))
             : size == 2 ? as<std::uint8_t>(all(sim::read<std::int16_t>(first)))
             : size == 4 ? as<std::uint8_t>(all(sim::read<std::int32_t>(first)))
                         : as<std::uint8_t>(all(sim::read<std::int64_t>(first))));
    });
}

std::byte* Block::reserve(Chunk chunk, ChunkBytes& buffer) const {
    std::byte* elements = contiguous(chunk);
    return elements != nullptr ? elements : buffer.data();
}

void Block::commit(Chunk chunk, const std::byte* elements) const {
    if (contiguous(chunk) != nullptr) {
        return;
    }
    if (const std::size_t size = size_; block_.stride[kInner] == std::int64_t{size_}) {
        for_each_run(chunk, [&](std::byte* first, std::size_t done, std::size_t count) {
            copy_run(elements + done * size, count * size, first);
        });
    } else {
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
      as_it_lies_(operand.type == (as_floats ? NPU_TYPE_F32 : NPU_TYPE_I32) &&
                  operand.zero_point == 0 && operand.rounding == NPU_ROUND_NONE),
      in_vectors_(with_lane_type_or_bool(operand.type, [](auto) {}) && centres_in_32_bits(operand)),
      block_(sram, operand.block, extents, operand.type),
      scales_(same_for_all_lanes(operand.scale)) {}

void OperandReader::read(Chunk chunk, ChunkLanes& values) const {
    const std::span<Lanes> used(values.data(), chunk.groups());
    if (as_it_lies_) {
        used.back() = spread(0);
        return block_.copy(chunk, reinterpret_cast<std::byte*>(values.data()));
    }
    ChunkBytes buffer;
    const std::byte* elements = block_.read(chunk, buffer);
    if (!in_vectors_) {
        used.back() = spread(0);
        for (std::uint32_t i = 0; i < chunk.count; ++i) {
            const std::byte* element = elements + i * size_of(operand_.type);
            as_floats_ ? set_lane(used.data(), i, read_operand<float>(element, operand_))
                       : set_lane(used.data(), i, read_operand<std::int32_t>(element, operand_));
        }
        return;
    }

    with_lane_type_or_bool(operand_.type, [&]<ElementType Type>(TypeTag<Type>) {
        const Ints zero_point = all(operand_.zero_point);
        const std::byte* next = elements;
        const std::byte* const end = elements + chunk.count * kSize<Type>;
        for (Lanes& lanes : used) {
            const Lanes loaded = load16<Type>(next, end);
            for (std::size_t p = 0; p < kParts; ++p) {
                lanes.part[p] = hn::Sub(loaded.part[p], zero_point);
            }
            next += kLanes * kSize<Type>;
        }
    });
    rescale(used, operand_.rounding, reinterpret_cast<const std::byte*>(scales_.data()));
    if (as_floats_ && !is_float(operand_.type)) {
        convert_to_floats(used);
    }
}

const std::byte* OperandReader::find(Chunk chunk, ChunkLanes& values) const {
    if (as_it_lies_ && chunk.count % kLanes == 0) {
        if (const std::byte* elements = block_.contiguous(chunk)) {
            return elements;
        }
    }
    read(chunk, values);
    return reinterpret_cast<const std::byte*>(values.data());
}

void BlockWriter::write(Chunk chunk, ChunkLanes& values) const {
    ChunkBytes buffer;
    std::byte* elements = block_.reserve(chunk, buffer);
    writer_.write_dense(values.data(), chunk.count, elements);
    block_.commit(chunk, elements);
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
