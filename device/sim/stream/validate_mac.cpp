// SPDX-License-Identifier: MIT
#include <algorithm>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/stream/validate.hpp"

namespace npu::sim {
namespace {

void require_weight_scales(const npu_mac& mac) {
    if (mac.weight_scale_type == NPU_TYPE_NONE) {
        require(mac.weight_offsets == 0 && mac.weight_scales == 0 && mac.weights.block == 0);
    } else {
        require(is_float(mac.weight_scale_type) && mac.weight_offsets <= 1 &&
                is_float(mac.input_type) && !is_float(mac.weights.type));
    }
}

void require_types(const npu_mac& mac) {
    if (is_float(mac.input_type)) {
        require(mac.accumulator_type == NPU_TYPE_F32);
    } else {
        require_one_of(mac.input_type, {NPU_TYPE_U8, NPU_TYPE_I8, NPU_TYPE_I16});
        require_one_of(mac.accumulator_type, {NPU_TYPE_I32, NPU_TYPE_I64});
    }
    if (!is_float(mac.input_type) || !is_float(mac.weights.type)) {
        require_one_of(mac.weights.type, {NPU_TYPE_U8, NPU_TYPE_I8, NPU_TYPE_I4, NPU_TYPE_I16});
    }
    require(range_of(mac.input_type).contains(mac.input_zero_point));
    require(range_of(mac.weights.type).contains(mac.weights.zero_point));
}

Layout weights_layout(const Convolution& conv) {
    const npu_weights& weights = conv.mac.weights;
    const std::uint64_t bits = npu_type_bits(weights.type);
    const std::uint32_t n = conv.output.channels;
    const auto k = static_cast<std::uint32_t>(conv.depth());

    Layout layout{weights.address, 0, std::max(size_of(weights.type), 1U)};
    layout.dimensions[0] = {conv.output.height, conv.weights_row_stride};
    if (weights.layout == NPU_WEIGHTS_PACKED) {
        require(weights.stride == 0);
        layout.run = npu_divide_up(n, NPU_PANEL_CHANNELS) * conv.panel_bytes();
    } else {
        const bool by_channel = weights.layout == NPU_WEIGHTS_NK;
        layout.run = npu_divide_up((by_channel ? k : n) * bits, 8);
        layout.dimensions[1] = {by_channel ? n : k, weights.stride};
    }
    return layout;
}

// The partial sums, as the feature map that they would be.
Layout partial_layout(const Convolution& conv) {
    const npu_feature_map& output = conv.output;
    Layout layout =
        Layout::array(conv.mac.partial, output.channels, size_of(conv.mac.accumulator_type));
    layout.dimensions = {{{output.height, layout.run * output.width}, {output.width, layout.run}}};
    return layout;
}

// All but the weights' place.
void validate_product(const Convolution& conv, OperandChecker& operands) {
    const npu_mac& mac = conv.mac;
    const std::uint32_t channels = conv.output.channels;
    require_types(mac);
    require_weight_scales(mac);
    require_one_of(mac.weights.layout, {NPU_WEIGHTS_NK, NPU_WEIGHTS_KN, NPU_WEIGHTS_PACKED});
    require_result(mac.result, is_float(mac.accumulator_type));
    require(mac.scales == NPU_SRAM_NONE || mac.result.rounding != NPU_ROUND_NONE);
    require_window(conv.window);
    if (conv.depthwise) {
        require(mac.weights.layout == NPU_WEIGHTS_KN);
        require(conv.input.channels != 0 && channels % conv.input.channels == 0);
    }
    require_work({conv.output.height, conv.output.width, channels, conv.depth()}, NPU_MAX_MACS);

    const Layout output = Layout::of(conv.output, mac.result.type);
    operands.destination(output);
    operands.source(Layout::of(conv.input, mac.input_type));
    if (mac.partial != NPU_SRAM_NONE) {
        const Layout partial = partial_layout(conv);
        operands.source(partial, partial.coincides_with(output));
    }
    if (mac.bias != NPU_SRAM_NONE) {
        operands.source(Layout::array(mac.bias, channels, size_of(mac.accumulator_type)));
    }
    if (mac.scales != NPU_SRAM_NONE) {
        operands.source(Layout::array(mac.scales, channels, sizeof(npu_scale)));
    }
    if (mac.weight_scale_type != NPU_TYPE_NONE) {
        operands.source(Layout::array(mac.weight_scales,
                                      conv.weight_scale_count() * (1 + mac.weight_offsets),
                                      size_of(mac.weight_scale_type)));
    }
}

void validate(const Convolution& conv, OperandChecker& operands) {
    validate_product(conv, operands);
    operands.source(weights_layout(conv));
}

void require_streamable(std::uint32_t m, std::uint32_t k, std::uint32_t runs, std::uint64_t run) {
    require_work({k}, NPU_MAX_STREAM_DEPTH);
    require_work({m, k}, NPU_MAX_STREAM_INPUTS);
    require_work({runs, run}, NPU_MAX_DMA_BYTES);
}

// The product is valid.
Layout streamed_panels(const Convolution& conv, const npu_cmd_fused& command) {
    const npu_weights& weights = conv.mac.weights;
    require(is_float(weights.type) && weights.layout == NPU_WEIGHTS_PACKED &&
            weights.address == 0 && conv.weights_row_stride == 0);
    require_work({conv.panel_bytes()}, NPU_PANEL_BUFFER_BYTES / 2);
    Layout panels = weights_layout(conv);
    require_streamable(conv.output.height * conv.output.width, conv.depth(), 1, panels.run);
    panels.address = command.weights;
    panels.region = command.region;
    return panels;
}

void validate_chain(const Convolution& conv, OperandChecker& operands) {
    const npu_cmd_chain& chain = *conv.chain;
    require(chain.header.opcode == NPU_OP_CHAIN && chain.header.length == sizeof chain &&
            chain.sums == 0);
    const npu_feature_map& map = conv.output;
    Layout results = Layout::array(map.address, 1, size_of(conv.mac.result.type));
    results.dimensions = {{{1, 0},
                           {map.height, map.row_stride},
                           {map.width, map.pixel_stride},
                           {map.channels, results.run}}};
    require(results.coincides_with(Layout::of(chain.output, chain.extent, chain.result.type)));
    sim::validate(chain, operands);
}

}  // namespace

void validate(const npu_cmd_conv& command, OperandChecker& operands) {
    validate(Convolution(command), operands);
}

void validate(const npu_cmd_matmul& command, OperandChecker& operands) {
    require_zero(command.reserved);
    validate(Convolution(command), operands);
}

void validate(const npu_cmd_fused& command, OperandChecker& operands) {
    require_zero(command.reserved);
    const npu_cmd_header& header = command.product.conv.header;
    if (header.opcode == NPU_OP_MATMUL) {
        require(header.length == sizeof(npu_cmd_matmul) && command.product.matmul.reserved == 0);
        for (const std::byte spare :
             std::as_bytes(std::span(&command.product, 1)).subspan(sizeof(npu_cmd_matmul))) {
            require_zero(spare);
        }
    } else {
        require_one_of(header.opcode, {NPU_OP_CONV, NPU_OP_DEPTHWISE});
        require(header.length == sizeof(npu_cmd_conv));
    }
    const Convolution conv(command);
    if (command.region == NPU_REGION_SRAM) {
        require_zero(command.weights);
        validate(conv, operands);
    } else {
        validate_product(conv, operands);
        operands.source(streamed_panels(conv, command));
    }
    conv.chain != nullptr ? validate_chain(conv, operands) : require_zero(command.chain);
}

void validate(const npu_cmd_stream_matmul& command, OperandChecker& operands) {
    const npu_weights& weights = command.mac.weights;
    require(is_float(weights.type) && weights.layout == NPU_WEIGHTS_NK && weights.address == 0);
    const Convolution conv(command);
    Layout rows = weights_layout(conv);
    require_streamable(command.m, command.k, command.n, rows.run);
    validate_product(conv, operands);
    rows.address = command.weights;
    rows.region = command.region;
    operands.source(rows);
}

void validate(const npu_cmd_block_matmul& command, OperandChecker& operands) {
    require(npu_block_format_is_valid(command.format) && command.k % command.format.group == 0 &&
            command.accumulate <= 1);
    const auto panels = static_cast<std::uint32_t>(npu_divide_up(command.n, NPU_PANEL_CHANNELS));
    const std::uint64_t panel_bytes = npu_panel_bytes(command.format, command.k);
    require_work({command.m, panels, NPU_PANEL_CHANNELS, command.k}, NPU_MAX_MACS);
    require_streamable(command.m, command.k, panels, panel_bytes);

    const auto rows = [&](std::uint32_t address, std::uint32_t length, std::uint32_t stride) {
        Layout layout = Layout::array(address, length, sizeof(float));
        layout.dimensions[0] = {command.m, stride};
        return layout;
    };
    operands.destination(rows(command.output, command.n, command.output_stride));
    operands.source(rows(command.input, command.k, command.input_stride));
    operands.source({.address = command.weights,
                     .run = panel_bytes,
                     .alignment = 1,
                     .dimensions = {{{panels, command.panel_stride}}},
                     .region = command.region});
}

}  // namespace npu::sim
