// SPDX-License-Identifier: MIT
// BLOCK_MATMUL: the part of the MAC engine that takes its weights as a stream of panels.
#pragma once

#include <hw/block_format.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/isa.hpp"
#include "device/sim/engines/weight_feed.hpp"
#include "device/sim/engines/workers.hpp"
#include "device/sim/stream/job.hpp"

namespace npu::sim {

// NPU_SLICE inputs as 8-bit integers, with what each block of them adds to every channel's sum.
struct InputSlice {
    std::array<std::int8_t, NPU_SLICE> codes;
    float scale;
    std::array<std::int32_t, 2> start;  // -npu_code_zero() times the sum of the codes
    std::array<float, 2> total;         // the scale times that sum
};

// One panel of weights times all the rows of the input.
struct PanelProduct {
    // The slices of this many rows alternate, so that a kernel reads them as one sequence.
    static constexpr std::uint32_t kBand = 8;

    static std::size_t first_slice(std::uint32_t row, std::uint32_t k) {
        return std::size_t{row / kBand} * kBand * (k / NPU_SLICE) + row % kBand;
    }
    // Those that follow are kBand apart.
    const InputSlice* slices_of(std::uint32_t row) const {
        return input + first_slice(row, command.k);
    }
    std::byte* output_of(std::uint32_t row) const {
        return output + std::size_t{row} * command.output_stride;
    }

    const npu_cmd_block_matmul& command;
    const InputSlice* input;
    const std::byte* weights;
    std::byte* output;
    std::uint32_t channels;  // that are not padding
};

// The specification of the two steps.
namespace scalar {
void quantize(const std::byte* values, npu_block_format format, InputSlice& slice);
void multiply_panel(const PanelProduct& product);
}  // namespace scalar

struct BlockSteps {
    decltype(&scalar::quantize) quantize = scalar::quantize;
    void (*multiply)(const PanelProduct&) = scalar::multiply_panel;
};

class BlockEngine {
public:
    BlockEngine(Sram sram, Workers& workers, WeightFeed& feed, BlockSteps steps)
        : sram_(sram), workers_(workers), feed_(feed), steps_(steps) {}

    // The command is valid, and `region` is the address of the region that its weights name.
    void run(const npu_cmd_block_matmul& command, JobMemory& memory, DeviceAddress region);

private:
    void quantize_input(const npu_cmd_block_matmul& command);

    Sram sram_;
    Workers& workers_;
    WeightFeed& feed_;
    BlockSteps steps_;
    std::vector<InputSlice> input_;  // the buffer of NPU_INPUT_BUFFER_BYTES
};

}  // namespace npu::sim
