// SPDX-License-Identifier: MIT
// ELEMENTWISE. A chunk is read, computed and written in three passes. The AVX2 engines' reader and
// writer stand in for operands and results of the rarer kinds.
#include <algorithm>
#include <array>

#include "device/sim/engines/avx2/blocks.hpp"
#include "device/sim/engines/avx512/avx512.hpp"
#include "device/sim/engines/avx512/results.hpp"
#include "device/sim/engines/avx512/rounding.hpp"
#include "device/sim/engines/function_loops.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

using avx2::Chunk;
using avx2::ChunkBytes;
using avx2::ChunkLanes;
using avx2::kChunk;

template <typename T, unsigned Function>
struct Compiled {
    static void loop(const OperandArrays& operands, std::size_t groups, std::byte* results) {
        apply_to_arrays<T, Function>(operands, groups, results);
    }
};

// The values of `groups` groups of 8-bit elements.
template <ElementType Type, typename Scale, bool AsFloats>
void read_bytes(const npu_operand& operand, const std::byte* from, std::size_t groups, Lanes* to) {
    const __m512i zero_point = _mm512_set1_epi32(operand.zero_point);
    const Scale scale{FixedScales(operand.scale)};
    for (std::size_t i = 0; i < groups; ++i) {
        const __m128i bytes = avx2::load128(from + i * kLanes);
        const __m512i element =
            Type == NPU_TYPE_U8 ? _mm512_cvtepu8_epi32(bytes) : _mm512_cvtepi8_epi32(bytes);
        const __m512i value = scale(_mm512_sub_epi32(element, zero_point));
        store(&to[i], AsFloats ? as_bits(_mm512_cvtepi32_ps(value)) : value);
    }
}

using ByteReader = decltype(&read_bytes<NPU_TYPE_U8, Unscaled, false>);

template <ElementType Type>
ByteReader byte_reader(const npu_operand& operand, bool as_floats) {
    if (operand.rounding == NPU_ROUND_NONE) {
        return as_floats ? read_bytes<Type, Unscaled, true> : read_bytes<Type, Unscaled, false>;
    }
    return operand.rounding == NPU_ROUND_DOUBLE && !as_floats ? read_bytes<Type, RoundTwice, false>
                                                              : nullptr;
}

class Reader {
public:
    Reader(Sram sram, const npu_operand& operand, const Extents& extents, ElementType compute_type)
        : operand_(operand),
          narrow_(sram, operand, extents, compute_type == NPU_TYPE_F32),
          as_it_lies_(operand.type == compute_type && operand.zero_point == 0 &&
                      operand.rounding == NPU_ROUND_NONE) {
        if (is_8_bit_integer(operand.type) && range_of(operand.type).contains(operand.zero_point)) {
            const bool floats = compute_type == NPU_TYPE_F32;
            bytes_ = operand.type == NPU_TYPE_U8 ? byte_reader<NPU_TYPE_U8>(operand, floats)
                                                 : byte_reader<NPU_TYPE_I8>(operand, floats);
        }
    }

    bool is_constant() const { return narrow_.is_constant(); }

    // Gives the chunk's values, which may be in either buffer.
    const std::byte* read(Chunk chunk, ChunkBytes& buffer, ChunkLanes& values) const {
        if (chunk.count % kLanes != 0 || (!as_it_lies_ && bytes_ == nullptr)) {
            narrow_.read(chunk, values);
        } else if (const std::byte* elements = narrow_.block().read(chunk, buffer); as_it_lies_) {
            return elements;
        } else {
            bytes_(operand_, elements, chunk.groups(), values.data());
        }
        return reinterpret_cast<const std::byte*>(values.data());
    }

private:
    const npu_operand& operand_;
    avx2::OperandReader narrow_;
    bool as_it_lies_;
    ByteReader bytes_ = nullptr;
};

class Writer {
public:
    Writer(Sram sram, const npu_cmd_elementwise& command, const Extents& extents, bool of_floats)
        : narrow_(sram, command.output, extents, command.result, of_floats),
          wide_(command.result, of_floats),
          group_bytes_(kLanes * size_of(command.result.type)) {}

    void write(Chunk chunk, ChunkLanes& values) const {
        if (chunk.count % kLanes != 0 || !wide_.is_usual()) {
            return narrow_.write(chunk, values);
        }
        ChunkBytes buffer;
        std::byte* elements = narrow_.block().reserve(chunk, buffer);
        wide_.write(values.data(), chunk.groups(), {elements, group_bytes_, kLanes});
        narrow_.block().commit(chunk, elements);
    }

private:
    avx2::BlockWriter narrow_;
    ResultWriter wide_;
    std::size_t group_bytes_;
};

}  // namespace

bool run(const npu_cmd_elementwise& command, Sram sram, Workers& workers) {
    if (command.compute_type == NPU_TYPE_I64) {
        return false;
    }
    const FunctionLoop loop = FunctionLoops<Compiled>::find(command.function, command.compute_type);
    const unsigned used = arity(command.function, command.compute_type);
    const Extents extents = std::to_array(command.extent);
    const Reader readers[] = {{sram, command.operand[0], extents, command.compute_type},
                              {sram, command.operand[1], extents, command.compute_type},
                              {sram, command.operand[2], extents, command.compute_type}};
    const Writer writer(sram, command, extents, command.compute_type == NPU_TYPE_F32);

    workers.split(
        count_of(extents), avx2::kTaskElements, [&](std::uint32_t begin, std::uint32_t end) {
            std::array<ChunkBytes, 3> buffers;
            std::array<ChunkLanes, 3> values;
            ChunkLanes results;
            OperandArrays operands{};
            for (std::uint32_t next = begin; next < end; next += kChunk) {
                const Chunk chunk{next, std::min(end - next, kChunk)};
                for (unsigned i = 0; i < used; ++i) {
                    if (next == begin || !readers[i].is_constant()) {
                        operands[i] = readers[i].read(chunk, buffers[i], values[i]);
                    }
                }
                loop(operands, chunk.groups(), reinterpret_cast<std::byte*>(results.data()));
                writer.write(chunk, results);
            }
        });
    return true;
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
