// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/codegen.hpp"
#include "umd/compiler/codegen/mac_operands.hpp"

namespace npu::umd {
namespace {

// A depthwise convolution has no sum over kDepth, and its kChannel counts the input's channels.
enum ConvAxis { kBatch, kY, kX, kChannel, kTapY, kTapX, kDepth };

void generate_convolution(Emitter& emitter, const Kernel& kernel, const kernel::Mac& mac,
                          const Window& window, bool depthwise) {
    const View& input = kernel.inputs[kInput];
    const View& weights = kernel.inputs[kWeights];
    const Shape& shape = kernel.output.shape;
    const std::int64_t multiplier = depthwise ? shape[3] / input.shape[3] : 1;
    std::vector<Axis> axes{
        {shape[0], 1},
        {shape[1], kMaxTilePositions},
        {shape[2], kMaxTilePositions},
        {.extent = shape[3] / multiplier, .granule = multiplier > 1 ? 1 : NPU_PANEL_CHANNELS},
        {window.y.size},
        {window.x.size},
        {depthwise ? 1 : input.shape[3]},
    };
    // A dilated window may reach more of the input than fits.
    const bool is_compact = !depthwise && window.y.dilation * window.x.dilation == 1;
    if (is_compact) {
        fix_cut_of_sum(emitter, weights, std::span(axes).subspan(kTapY));
    }
    const auto sliding = [](int axis, int tap_axis, const WindowAxis& along) {
        return Reach{axis, along.stride, tap_axis, along.dilation, -along.pad_before};
    };
    const std::vector<Reach> reach{{kBatch},
                                   sliding(kY, kTapY, window.y),
                                   sliding(kX, kTapX, window.x),
                                   {depthwise ? kChannel : kDepth}};
    const Reach channel{.axis = kChannel, .step = multiplier, .span = multiplier};

    Tiler tiler(emitter, axes);
    const auto to = tiler.write(kernel.output, {{kBatch}, {kY}, {kX}, channel}, Need::Rows);
    const auto from = tiler.read(input, reach, Need::Rows);
    MacOperands operands(emitter, tiler, kernel, mac, axes, channel, {kTapY, kTapX, kDepth});
    operands.follow(to, {{kBatch}, {kY}, {kX}, channel});
    if (depthwise) {
        operands.stage(weights, {{kTapY}, {kTapX}, channel}, Need::Dense, NPU_WEIGHTS_KN, 1);
    } else if (is_compact && streams_packed(emitter, weights)) {
        operands.stream(weights);
    } else if (is_constant(emitter, weights)) {
        operands.pack(weights);
    } else {
        operands.stage(weights, {channel, {kTapY}, {kTapX}, {kDepth}}, Need::Dense, NPU_WEIGHTS_NK,
                       0);
    }
    const auto emit = [&](const Tile& tile) {
        const auto fields = [&](int axis, const WindowAxis& along) {
            return window_fields(along, tile[axis].size, tile[reach[axis].tap_axis].size,
                                 reach[axis].first(tile), tiler.part(from, axis));
        };
        operands.emit(
            tile, depthwise ? NPU_OP_DEPTHWISE : NPU_OP_CONV,
            npu_cmd_conv{.input = tiler[from].feature_map(),
                         .output = operands.destination(tile, tiler[to]).feature_map(),
                         .window = device_window(fields(kY, window.y), fields(kX, window.x)),
                         .mac = operands.descriptor(tile)});
    };
    tiler.run(emit, {{kChannel, kBatch, kY, kX, kTapY, kTapX, kDepth},
                     {kBatch, kY, kX, kChannel, kTapY, kTapX, kDepth}});
}

}  // namespace

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Conv& conv) {
    generate_convolution(emitter, kernel, conv.mac, conv.window, false);
}

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Depthwise& depthwise) {
    generate_convolution(emitter, kernel, depthwise.mac, depthwise.window, true);
}

}  // namespace npu::umd
