// SPDX-License-Identifier: MIT
// ELEMENTWISE. A chunk is read, computed and written in three passes.
#include <algorithm>
#include <array>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/blocks.hpp"
#include "device/sim/engines/function_loops.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

template <typename T, unsigned Function>
struct Compiled {
    static void loop(const OperandArrays& operands, std::size_t groups, std::byte* results) {
        apply_to_arrays<T, Function>(operands, groups, results);
    }
};

}  // namespace

bool run(const npu_cmd_elementwise& command, Sram sram, Workers& workers) {
    if (command.compute_type == NPU_TYPE_I64) {
        return run_wide(command, sram, workers);
    }
    const bool floats = command.compute_type == NPU_TYPE_F32;
    const FunctionLoop loop = FunctionLoops<Compiled>::find(command.function, command.compute_type);
    const unsigned used = arity(command.function, command.compute_type);
    const Extents extents = std::to_array(command.extent);
    const OperandReader readers[] = {{sram, command.operand[0], extents, floats},
                                     {sram, command.operand[1], extents, floats},
                                     {sram, command.operand[2], extents, floats}};
    const BlockWriter writer(sram, command.output, extents, command.result, floats);

    workers.split(count_of(extents), kTaskElements, [&](std::uint32_t begin, std::uint32_t end) {
        std::array<ChunkLanes, 3> values;
        ChunkLanes results;
        OperandArrays operands{};
        for (std::uint32_t next = begin; next < end; next += kChunk) {
            const Chunk chunk{next, std::min(end - next, kChunk)};
            for (unsigned i = 0; i < used; ++i) {
                if (next == begin || !readers[i].is_constant()) {
                    readers[i].read(chunk, values[i]);
                    operands[i] = reinterpret_cast<const std::byte*>(values[i].data());
                }
            }
            loop(operands, chunk.groups(), reinterpret_cast<std::byte*>(results.data()));
            writer.write(chunk, results);
        }
    });
    return true;
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
