// SPDX-License-Identifier: MIT
// ELEMENTWISE. The loop for each function is the scalar definition, which the compiler vectorises.
#include <algorithm>
#include <array>
#include <utility>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/blocks.hpp"
#include "device/sim/engines/functions.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

using Operands = std::array<ChunkLanes, 3>;
// Leaves the results in the first operand's place.
using Kernel = void (*)(Operands& operands, std::size_t groups);

template <typename T>
constexpr ElementType kComputeType = std::is_integral_v<T> ? NPU_TYPE_I32 : NPU_TYPE_F32;

template <typename T, unsigned Function>
void apply_to_lanes(Operands& operands, std::size_t groups) {
    constexpr unsigned kArity = arity(Function, kComputeType<T>);
    for (std::size_t i = 0; i < groups * kLanes; ++i) {
        const T a = lane<T>(operands[0].data(), i);
        const T b = kArity > 1 ? lane<T>(operands[1].data(), i) : 0;
        const T c = kArity > 2 ? lane<T>(operands[2].data(), i) : 0;
        set_lane(operands[0].data(), i, apply(Function, a, b, c));
    }
}

template <typename T, unsigned Function>
constexpr Kernel kernel_of() {
    if constexpr (arity(Function, kComputeType<T>) != 0) {
        return apply_to_lanes<T, Function>;
    } else {
        return nullptr;
    }
}

template <typename T, unsigned... Functions>
constexpr std::array<Kernel, kFunctionLimit> kernels_of(
    std::integer_sequence<unsigned, Functions...>) {
    return {kernel_of<T, Functions>()...};
}

template <typename T>
constexpr auto kKernels = kernels_of<T>(std::make_integer_sequence<unsigned, kFunctionLimit>{});

}  // namespace

bool run(const npu_cmd_elementwise& command, Sram sram, Workers& workers) {
    if (command.compute_type == NPU_TYPE_I64) {
        return false;
    }
    const bool floats = command.compute_type == NPU_TYPE_F32;
    const Kernel kernel = (floats ? kKernels<float> : kKernels<std::int32_t>)[command.function];
    const unsigned used = arity(command.function, command.compute_type);
    const Extents extents = std::to_array(command.extent);
    const OperandReader readers[] = {{sram, command.operand[0], extents, floats},
                                     {sram, command.operand[1], extents, floats},
                                     {sram, command.operand[2], extents, floats}};
    const BlockWriter writer(sram, command.output, extents, command.result, floats);

    workers.split(count_of(extents), kTaskElements, [&](std::uint32_t begin, std::uint32_t end) {
        Operands operands;
        for (; begin < end; begin += kChunk) {
            const Chunk chunk{begin, std::min(end - begin, kChunk)};
            for (unsigned i = 0; i < used; ++i) {
                readers[i].read(chunk, operands[i]);
            }
            kernel(operands, chunk.groups());
            writer.write(chunk, operands[0]);
        }
    });
    return true;
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
