// SPDX-License-Identifier: MIT
#include "umd/program/disassemble.hpp"

#include <fmt/core.h>
#include <hw/commands.h>

#include <bit>
#include <cstring>
#include <optional>

#include "spec/functions.hpp"
#include "umd/program/mnemonics.hpp"

namespace npu::umd {
namespace {

template <typename Field>
std::string list(const Field (&values)[NPU_DIMS], char separator) {
    return fmt::format("{1}{0}{2}{0}{3}{0}{4}", separator, values[0], values[1], values[2],
                       values[3]);
}

std::string optional_address(std::string_view name, __u32 address) {
    return address == NPU_SRAM_NONE ? "" : fmt::format(" {}=@{:#x}", name, address);
}

std::string zero_point(__s32 value) {
    return value == 0 ? "" : fmt::format(" zero={}", value);
}

std::string scaling(__u8 rounding, const npu_scale& scale) {
    if (rounding == NPU_ROUND_NONE) {
        return "";
    }
    if (rounding == NPU_ROUND_FP64) {
        return fmt::format(" fp64({})", std::bit_cast<double>(scale));
    }
    return fmt::format(" {}(<<{} *{} >>{})", rounding_name(rounding), scale.fixed.left_shift,
                       scale.fixed.multiplier, scale.fixed.right_shift);
}

std::string number(__s64 bits, __u8 type) {
    const bool real = type == NPU_TYPE_F16 || type == NPU_TYPE_BF16 || type == NPU_TYPE_F32;
    return real ? fmt::format("{}", std::bit_cast<float>(static_cast<__u32>(bits)))
                : fmt::format("{}", bits);
}

std::string text(const npu_result& r) {
    const bool unbounded = r.min == INT64_MIN && r.max == INT64_MAX;
    return fmt::format(
        "{}{}{}{}", type_name(r.type), scaling(r.rounding, r.scale), zero_point(r.zero_point),
        unbounded ? "" : fmt::format(" in {}..{}", number(r.min, r.type), number(r.max, r.type)));
}

std::string place(__u32 region, __u64 offset) {
    return fmt::format("{}{:#x}", region == NPU_REGION_SRAM ? "@" : fmt::format("r{}+", region),
                       offset);
}

std::string text(const npu_dma_operand& o) {
    return fmt::format("{}/{}", place(o.region, o.offset), list(o.stride, ','));
}

std::string text(const npu_block& block) {
    return fmt::format("@{:#x}/{}", block.address, list(block.stride, ','));
}

std::string text(const npu_feature_map& m) {
    return fmt::format("{}x{}x{}@{:#x}/{},{}", m.height, m.width, m.channels, m.address,
                       m.row_stride, m.pixel_stride);
}

std::string text(const npu_matrix& m) {
    return fmt::format("@{:#x}/{},{}", m.address, m.batch_stride, m.row_stride);
}

std::string text(const npu_window& w) {
    return fmt::format("window={}x{} stride={}x{} dilation={}x{} pad={},{}", w.height, w.width,
                       w.stride_y, w.stride_x, w.dilation_y, w.dilation_x, w.pad_top, w.pad_left);
}

std::string text(const npu_operand& o, __u8 compute_type) {
    if (o.block.address == NPU_SRAM_NONE) {
        return number(o.immediate, compute_type);
    }
    return fmt::format("{} {}{}{}", text(o.block), type_name(o.type), zero_point(o.zero_point),
                       scaling(o.rounding, o.scale));
}

// What follows a MAC command's input, up to its output.
std::string text(const npu_mac& m) {
    const std::string weight_scales =
        m.weight_scale_type == NPU_TYPE_NONE
            ? ""
            : fmt::format(" times {}@{:#x} block={}{}", type_name(m.weight_scale_type),
                          m.weight_scales, m.weights.block,
                          m.weight_offsets ? " with offsets" : "");
    return fmt::format("{}{}, weights @{:#x}/{} {} {}{}{}, sum {}{}{}{}", type_name(m.input_type),
                       zero_point(m.input_zero_point), m.weights.address, m.weights.stride,
                       layout_name(m.weights.layout), type_name(m.weights.type),
                       zero_point(m.weights.zero_point), weight_scales,
                       type_name(m.accumulator_type), optional_address("partial", m.partial),
                       optional_address("bias", m.bias), optional_address("scales", m.scales));
}

std::string text(const npu_cmd_header&) {
    return "";
}

std::string text(const npu_cmd_branch& c) {
    const bool always = c.value == NPU_SRAM_NONE && c.limit > 0;
    return fmt::format(
        "to {:08x}{}", c.target,
        always ? "" : fmt::format(" if @{:#x} {} < {}", c.value, type_name(c.type), c.limit));
}

std::string text(const npu_cmd_copy& c) {
    return fmt::format("{} runs of {}: {} -> {}", list(c.extent, 'x'), c.run, text(c.source),
                       text(c.destination));
}

std::string text(const npu_cmd_fill& c) {
    return fmt::format("{} runs of {}: {:#018x} -> {}", list(c.extent, 'x'), c.run, c.pattern,
                       text(c.destination));
}

std::string text(const npu_cmd_indexed& c) {
    return fmt::format("{} runs of {}: table {} of {} rows/{}, indices {} {}, data {}{}",
                       list(c.extent, 'x'), c.run, text(c.table), c.rows, c.row_stride,
                       text(c.indices), type_name(c.index_type), text(c.data),
                       c.add_type == NPU_TYPE_NONE ? "" : " adding " + type_name(c.add_type));
}

std::string text(const npu_cmd_decompress& c) {
    return fmt::format("{} bytes at {} -> {} at @{:#x}", c.source_size, place(c.region, c.offset),
                       c.size, c.destination);
}

std::string text(const npu_cmd_conv& c) {
    return fmt::format("{}: {} {} -> {} {}", text(c.window), text(c.input), text(c.mac),
                       text(c.output), text(c.mac.result));
}

std::string text(const npu_cmd_matmul& c) {
    return fmt::format("{} of m={} n={} k={} weights_batch={}: {} {} -> {} {}", c.batches, c.m, c.n,
                       c.k, c.weights_batch_stride, text(c.input), text(c.mac), text(c.output),
                       text(c.mac.result));
}

std::string text(const npu_cmd_stream_matmul& c) {
    return fmt::format("m={} n={} k={} from {}: @{:#x}/{} {} -> @{:#x}/{} {}", c.m, c.n, c.k,
                       place(c.region, c.weights), c.input, c.input_stride, text(c.mac), c.output,
                       c.output_stride, text(c.mac.result));
}

std::string text(const npu_cmd_block_matmul& c) {
    return fmt::format(
        "m={} n={} k={}: @{:#x}/{}, weights {}/{} u{} in blocks of {}/{}{} -> @{:#x}/{}{}", c.m,
        c.n, c.k, c.input, c.input_stride, place(c.region, c.weights), c.panel_stride,
        c.format.bits, c.format.block, c.format.group, c.format.offsets ? " with offsets" : "",
        c.output, c.output_stride, c.accumulate ? " accumulated" : "");
}

std::string text(const npu_cmd_elementwise& c) {
    std::string operands;
    for (const npu_operand& operand : c.operand) {
        if (operand.type != NPU_TYPE_NONE || operand.block.address == NPU_SRAM_NONE) {
            operands += (operands.empty() ? "" : ", ") + text(operand, c.compute_type);
        }
    }
    return fmt::format("{}.{} {}: {} -> {} {}", function_name(c.function),
                       type_name(c.compute_type), list(c.extent, 'x'), operands, text(c.output),
                       text(c.result));
}

// Its counts and numbers may be any.
std::string text(const npu_cmd_chain& c) {
    const auto name = [&](unsigned value) {
        if (value < NPU_CHAIN_OPERANDS || value >= NPU_CHAIN_FIRST_RESULT) {
            return value < NPU_CHAIN_OPERANDS ? fmt::format("x{}", value)
                                              : fmt::format("t{}", value - NPU_CHAIN_FIRST_RESULT);
        }
        return number(static_cast<__s32>(c.constant[value - NPU_CHAIN_OPERANDS]), c.compute_type);
    };
    std::string parts;
    for (unsigned i = 0; i < NPU_CHAIN_OPERANDS; ++i) {
        if (c.operand[i].type != NPU_TYPE_NONE) {
            parts += fmt::format("{}={}, ", name(i), text(c.operand[i], c.compute_type));
        }
    }
    for (unsigned i = 0; i < std::min<unsigned>(c.steps, NPU_CHAIN_STEPS); ++i) {
        const npu_chain_step& step = c.step[i];
        parts += fmt::format("{}t{}={}(", i == 0 ? "" : ", ", i, function_name(step.function));
        for (unsigned j = 0; j < spec::arity(step.function, c.compute_type); ++j) {
            parts += (j == 0 ? "" : " ") + name(step.value[j]);
        }
        parts += ')';
    }
    return fmt::format("{} {}: {}{} -> {} {}", type_name(c.compute_type), list(c.extent, 'x'),
                       parts, c.sums != 0 ? " summed" : "", text(c.output), text(c.result));
}

std::string text(const npu_cmd_fused& c) {
    const __u16 opcode = c.product.conv.header.opcode;
    const std::string product =
        opcode == NPU_OP_MATMUL
            ? "MATMUL " + text(c.product.matmul)
            : (opcode == NPU_OP_CONV ? "CONV " : "DEPTHWISE ") + text(c.product.conv);
    return fmt::format(
        "{}{}{}", c.region == NPU_REGION_SRAM ? "" : "from " + place(c.region, c.weights) + ": ",
        product, c.chain.steps == 0 ? "" : "; CHAIN " + text(c.chain));
}

std::string text(const npu_cmd_lookup& c) {
    return fmt::format("{}: {} {}, table @{:#x} of {} from {} -> {} {}", list(c.extent, 'x'),
                       text(c.input), type_name(c.input_type), c.table, c.entries, c.first,
                       text(c.output), type_name(c.output_type));
}

std::string text(const npu_cmd_pool& c) {
    return fmt::format("{} {}: {} {} -> {} {}", pool_name(c.kind), text(c.window), text(c.input),
                       type_name(c.input_type), text(c.output), text(c.result));
}

std::string text(const npu_cmd_reduce& c) {
    return fmt::format("{}.{} {} axes={:#x}{}: {} -> {} {}", reduction_name(c.reduction),
                       type_name(c.compute_type), list(c.extent, 'x'), c.axes,
                       c.resume ? " resumed" : "", text(c.input, c.compute_type), text(c.output),
                       text(c.result));
}

std::string text(const npu_cmd_resize& c) {
    return fmt::format("{}.{}: {}, rows @{:#x} from {}, columns @{:#x} from {} -> {}",
                       resize_name(c.mode), type_name(c.type), text(c.input), c.rows, c.row_origin,
                       c.columns, c.column_origin, text(c.output));
}

std::string text(const npu_cmd_launch& c) {
    std::string operands;
    for (const npu_kernel_operand& operand : c.operand) {
        if (operand.use != NPU_USE_NONE) {
            operands +=
                fmt::format(", {} @{:#x}+{}", use_name(operand.use), operand.address, operand.size);
            operands += operand.step != 0 ? fmt::format("/{}", operand.step) : "";
        }
    }
    return fmt::format("{:#x} from {}: {} items by {} on up to {} cores{}", c.entry,
                       place(c.region, c.offset), c.items, c.granule, c.cores, operands);
}

template <typename Command>
std::string line(std::string_view mnemonic, std::span<const std::byte> bytes) {
    Command command{};
    if (bytes.size() != sizeof command) {
        return fmt::format("{:<12}of {} bytes in place of {}", mnemonic, bytes.size(),
                           sizeof command);
    }
    std::memcpy(&command, bytes.data(), sizeof command);
    const std::string operands = text(command);
    return operands.empty() ? std::string(mnemonic) : fmt::format("{:<12}{}", mnemonic, operands);
}

std::string line_for(__u16 opcode, std::span<const std::byte> bytes) {
    switch (opcode) {
    case NPU_OP_NOP: return line<npu_cmd_header>("NOP", bytes);
    case NPU_OP_BRANCH: return line<npu_cmd_branch>("BRANCH", bytes);
    case NPU_OP_COPY: return line<npu_cmd_copy>("COPY", bytes);
    case NPU_OP_FILL: return line<npu_cmd_fill>("FILL", bytes);
    case NPU_OP_GATHER: return line<npu_cmd_indexed>("GATHER", bytes);
    case NPU_OP_SCATTER: return line<npu_cmd_indexed>("SCATTER", bytes);
    case NPU_OP_DECOMPRESS: return line<npu_cmd_decompress>("DECOMPRESS", bytes);
    case NPU_OP_CONV: return line<npu_cmd_conv>("CONV", bytes);
    case NPU_OP_DEPTHWISE: return line<npu_cmd_conv>("DEPTHWISE", bytes);
    case NPU_OP_MATMUL: return line<npu_cmd_matmul>("MATMUL", bytes);
    case NPU_OP_STREAM_MATMUL: return line<npu_cmd_stream_matmul>("STREAM_MATMUL ", bytes);
    case NPU_OP_BLOCK_MATMUL: return line<npu_cmd_block_matmul>("BLOCK_MATMUL ", bytes);
    case NPU_OP_ELEMENTWISE: return line<npu_cmd_elementwise>("ELEMENTWISE", bytes);
    case NPU_OP_CHAIN: return line<npu_cmd_chain>("CHAIN", bytes);
    case NPU_OP_FUSED: return line<npu_cmd_fused>("FUSED", bytes);
    case NPU_OP_LOOKUP: return line<npu_cmd_lookup>("LOOKUP", bytes);
    case NPU_OP_POOL: return line<npu_cmd_pool>("POOL", bytes);
    case NPU_OP_REDUCE: return line<npu_cmd_reduce>("REDUCE", bytes);
    case NPU_OP_RESIZE: return line<npu_cmd_resize>("RESIZE", bytes);
    case NPU_OP_LAUNCH: return line<npu_cmd_launch>("LAUNCH", bytes);
    default: return fmt::format("unknown opcode {:#x}, of {} bytes", opcode, bytes.size());
    }
}

}  // namespace

std::string disassemble(std::span<const std::byte> stream, std::span<const Layer> layers) {
    std::string listing;
    std::optional<__u32> tag;
    for (std::size_t offset = 0; offset < stream.size();) {
        const auto rest = stream.subspan(offset);
        npu_cmd_header header{};
        std::memcpy(&header, rest.data(), std::min(rest.size(), sizeof header));
        if (header.length < sizeof header || header.length > rest.size()) {
            return listing +
                   fmt::format("{:08x}  no command: it claims {} bytes, and {} are left\n", offset,
                               header.length, rest.size());
        }
        if (header.tag != tag && header.tag < layers.size()) {
            const Layer& layer = layers[header.tag];
            listing += fmt::format("; layer {}: {}, {}\n", header.tag, layer.kind, layer.name);
        }
        tag = header.tag;
        listing +=
            fmt::format("{:08x}  {}\n", offset, line_for(header.opcode, rest.first(header.length)));
        offset += header.length;
    }
    return listing;
}

}  // namespace npu::umd
