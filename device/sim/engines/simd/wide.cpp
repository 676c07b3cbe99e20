// SPDX-License-Identifier: MIT
// ELEMENTWISE and REDUCE in 64 bits. They compute one value at a time, as the scalar engines do,
// but find their elements a chunk at a time.
#include <algorithm>
#include <array>

#include "device/sim/engines/simd/blocks.hpp"
#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/spec.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

using WideChunk = std::array<std::int64_t, kChunk>;

class WideReader {
public:
    WideReader(Sram sram, const npu_operand& operand, const Extents& extents)
        : operand_(operand), block_(sram, operand.block, extents, operand.type) {}

    void read(Chunk chunk, WideChunk& values) const {
        const npu_operand operand = operand_;
        if (operand.type == NPU_TYPE_NONE) {
            std::fill_n(values.begin(), chunk.count, operand.immediate);
            return;
        }
        ChunkBytes buffer;
        const std::byte* elements = block_.read(chunk, buffer);
        const bool plain = operand.zero_point == 0 && operand.rounding == NPU_ROUND_NONE;
        if (plain && operand.type == NPU_TYPE_I64) {
            std::memcpy(values.data(), elements, chunk.count * sizeof(std::int64_t));
        } else if (plain && operand.type == NPU_TYPE_I32) {
            for (std::size_t i = 0; i < chunk.count; ++i) {
                values[i] = sim::read<std::int32_t>(elements + i * sizeof(std::int32_t));
            }
        } else {
            for (std::size_t i = 0; i < chunk.count; ++i) {
                values[i] =
                    read_operand<std::int64_t>(elements + i * size_of(operand.type), operand);
            }
        }
    }

private:
    const npu_operand& operand_;
    Block block_;
};

// Writes value(i) for each element of a chunk.
template <typename Value>
void write_chunk(const Block& block, Chunk chunk, npu_result result, Value value) {
    ChunkBytes buffer;
    std::byte* elements = block.reserve(chunk, buffer);
    const std::size_t size = size_of(result.type);
    const bool plain = result.rounding == NPU_ROUND_NONE && !is_float(result.type);
    for (std::size_t i = 0; i < chunk.count; ++i) {
        const std::int64_t x = value(i);
        plain ? write_clamped_integer(elements + i * size, result, x)
              : write_result(elements + i * size, result, x);
    }
    block.commit(chunk, elements);
}

}  // namespace

bool run_wide(const npu_cmd_elementwise& command, Sram sram, Workers& workers) {
    const Extents extents = std::to_array(command.extent);
    const WideReader readers[] = {{sram, command.operand[0], extents},
                                  {sram, command.operand[1], extents},
                                  {sram, command.operand[2], extents}};
    const Block output(sram, command.output, extents, command.result.type);
    workers.split(count_of(extents), 4 * kChunk, [&](std::uint32_t begin, std::uint32_t end) {
        const unsigned function = command.function;
        for (std::array<WideChunk, 3> values; begin < end; begin += kChunk) {
            const Chunk chunk{begin, std::min(end - begin, kChunk)};
            for (std::size_t i = 0; i < values.size(); ++i) {
                readers[i].read(chunk, values[i]);
            }
            write_chunk(output, chunk, command.result, [&](std::size_t i) {
                return apply(function, values[0][i], values[1][i], values[2][i]);
            });
        }
    });
    return true;
}

bool run_wide(const npu_cmd_reduce& command, Sram sram, Workers& workers) {
    const ReducedAxes axes(command);
    const std::uint32_t length = count_of(axes.folded);
    if (length < kLanes || command.resume != 0 || finds_index(command.reduction)) {
        return false;
    }
    const Reordered input(command, axes.kept);
    const WideReader reader(sram, input.operand, input.extents);
    const Block output(sram, command.output, axes.kept, command.result.type);
    const auto fold_of = [&](std::uint32_t index) {
        const unsigned reduction = command.reduction;
        WideChunk values;
        std::int64_t so_far = 0;
        for (std::uint32_t done = 0; done < length; done += kChunk) {
            const std::uint32_t count = std::min(length - done, kChunk);
            reader.read({index * length + done, count}, values);
            so_far = done == 0 ? fold_start(reduction, values[0]) : so_far;
            for (std::size_t i = 0; i < count; ++i) {
                so_far = fold(reduction, so_far, values[i]);
            }
        }
        return so_far;
    };
    // A task is at most one chunk of outputs.
    static_assert(kTaskElements / kLanes <= kChunk);
    workers.split(count_of(axes.kept), kTaskElements / length,
                  [&](std::uint32_t begin, std::uint32_t end) {
                      write_chunk(output, {begin, end - begin}, command.result,
                                  [&](std::size_t i) { return fold_of(begin + i); });
                  });
    return true;
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
