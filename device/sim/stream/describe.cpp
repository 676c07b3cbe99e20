// SPDX-License-Identifier: MIT
#include <fmt/core.h>

#include "device/sim/stream/command.hpp"

namespace npu::sim {
namespace {

std::string shape(const __u32 (&extent)[NPU_DIMS]) {
    return fmt::format("{}x{}x{}x{}", extent[0], extent[1], extent[2], extent[3]);
}

std::string place(const npu_dma_operand& operand) {
    return operand.region == NPU_REGION_SRAM
               ? fmt::format("{:#x}", operand.offset)
               : fmt::format("r{}+{:#x}", operand.region, operand.offset);
}

std::string maps(const npu_feature_map& in, const npu_feature_map& out) {
    return fmt::format("{}x{}x{} at {:#x} -> {}x{}x{} at {:#x}", in.height, in.width, in.channels,
                       in.address, out.height, out.width, out.channels, out.address);
}

std::string taps(const npu_window& window) {
    return fmt::format("{}x{}/{}x{}", window.height, window.width, window.stride_y,
                       window.stride_x);
}

std::string text(const Nop&) {
    return "NOP";
}

std::string text(const npu_cmd_branch& c) {
    return fmt::format("BRANCH to {:#06x} if {} < {}", c.target,
                       c.value == NPU_SRAM_NONE ? "0" : fmt::format("[{:#x}]", c.value), c.limit);
}

std::string text(const npu_cmd_copy& c) {
    return fmt::format("COPY {} runs of {}, {} -> {}", shape(c.extent), c.run, place(c.source),
                       place(c.destination));
}

std::string text(const npu_cmd_fill& c) {
    return fmt::format("FILL {} runs of {} -> {}", shape(c.extent), c.run, place(c.destination));
}

std::string text(const npu_cmd_indexed& c) {
    return fmt::format("{} {} runs of {}, {} rows at {}, data at {}",
                       c.header.opcode == NPU_OP_GATHER ? "GATHER" : "SCATTER", shape(c.extent),
                       c.run, c.rows, place(c.table), place(c.data));
}

std::string text(const npu_cmd_decompress& c) {
    return fmt::format("DECOMPRESS {} bytes at {} -> {} at {:#x}", c.source_size,
                       place({.region = c.region, .offset = c.offset}), c.size, c.destination);
}

std::string text(const npu_cmd_conv& c) {
    return fmt::format("{} {}, {}", c.header.opcode == NPU_OP_CONV ? "CONV" : "DEPTHWISE",
                       taps(c.window), maps(c.input, c.output));
}

std::string text(const npu_cmd_matmul& c) {
    return fmt::format("MATMUL {} of m={} n={} k={}, {:#x} -> {:#x}", c.batches, c.m, c.n, c.k,
                       c.input.address, c.output.address);
}

std::string text(const npu_cmd_stream_matmul& c) {
    return fmt::format("STREAM_MATMUL m={} n={} k={}, weights at {}, {:#x} -> {:#x}", c.m, c.n, c.k,
                       place({.region = c.region, .offset = c.weights}), c.input, c.output);
}

std::string text(const npu_cmd_block_matmul& c) {
    return fmt::format("BLOCK_MATMUL m={} n={} k={}, {} bits at {}, {:#x} -> {:#x}", c.m, c.n, c.k,
                       c.format.bits, place({.region = c.region, .offset = c.weights}), c.input,
                       c.output);
}

std::string text(const npu_cmd_elementwise& c) {
    return fmt::format("ELEMENTWISE function {}, {} -> {:#x}", c.function, shape(c.extent),
                       c.output.address);
}

std::string text(const npu_cmd_chain& c) {
    return fmt::format("CHAIN of {} steps{}, {} -> {:#x}", c.steps, c.sums != 0 ? ", summed" : "",
                       shape(c.extent), c.output.address);
}

std::string text(const npu_cmd_fused& c) {
    const bool is_matmul = c.product.conv.header.opcode == NPU_OP_MATMUL;
    return fmt::format("FUSED {}{}{}", is_matmul ? text(c.product.matmul) : text(c.product.conv),
                       c.region == NPU_REGION_SRAM
                           ? ""
                           : ", weights at " + place({.region = c.region, .offset = c.weights}),
                       c.chain.steps == 0 ? "" : "; " + text(c.chain));
}

std::string text(const npu_cmd_lookup& c) {
    return fmt::format("LOOKUP {} entries, {} at {:#x} -> {:#x}", c.entries, shape(c.extent),
                       c.input.address, c.output.address);
}

std::string text(const npu_cmd_pool& c) {
    return fmt::format("POOL {} {}, {}", c.kind == NPU_POOL_MAX ? "max" : "average", taps(c.window),
                       maps(c.input, c.output));
}

std::string text(const npu_cmd_reduce& c) {
    return fmt::format("REDUCE kind {}, axes {:#x}, {} at {:#x} -> {:#x}", c.reduction, c.axes,
                       shape(c.extent), c.input.block.address, c.output.address);
}

std::string text(const npu_cmd_resize& c) {
    return fmt::format("RESIZE mode {}, {}", c.mode, maps(c.input, c.output));
}

std::string text(const npu_cmd_launch& c) {
    return fmt::format("LAUNCH {:#x} on {} items", c.entry, c.items);
}

}  // namespace

std::string describe(const Command& command) {
    return std::visit([](const auto& c) { return text(c); }, command);
}

}  // namespace npu::sim
