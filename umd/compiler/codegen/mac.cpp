// SPDX-License-Identifier: MIT
#include <algorithm>
#include <numeric>

#include "umd/compiler/codegen/codegen.hpp"
#include "umd/compiler/codegen/pack_weights.hpp"

namespace npu::umd {
namespace {

enum MacInput { kInput, kWeights, kBias, kScales };

std::int64_t volume(const TileSize& size, std::span<const int> axes) {
    Shape extents;
    for (const int axis : axes) {
        extents.push_back(size[axis]);
    }
    return element_count(extents);
}

// The operands that all MAC commands have. When the sum over k is cut into several tiles, all but
// the last leave raw accumulators in SRAM for the next one.
class MacOperands {
public:
    // `channel` is how the output's channels follow the axes; `summed` are the axes of k.
    MacOperands(Emitter& emitter, Tiler& tiler, const Kernel& kernel, const kernel::Mac& mac,
                const std::vector<Axis>& axes, const Reach& channel, std::vector<int> summed)
        : emitter_(emitter),
          tiler_(tiler),
          kernel_(kernel),
          mac_(mac),
          channel_(channel),
          summed_(std::move(summed)),
          bias_(tiler.read(kernel.inputs[kBias], {channel}, Need::Dense)),
          scales_(tiler.read(kernel.inputs[kScales], {channel}, Need::Dense)) {
        TileSize whole;
        for (const Axis& axis : axes) {
            whole.push_back(axis.extent);
        }
        const std::int64_t depth = volume(whole, summed_);
        partial_ = tiler.reserve([this, depth](const TileSize& size) {
            const std::int64_t outputs =
                element_count(size) / volume(size, summed_) * channel_.step;
            return volume(size, summed_) < depth ? outputs * size_of(mac_.accumulator) : 0;
        });
        tiler.limit(element_count, NPU_MAX_MACS / channel.step);
        tiler.price([this](const TileSize& size) { return cycles(size); }, summed_);
    }

    // The weights' dimensions are the output channel, then those of k.
    void pack(const View& weights) {
        const auto data = emitter_.plan().buffer(weights).data.bytes;
        const std::uint8_t type = packed_type(weights.type, data, mac_.weights_zero_point);
        std::vector<int> axes{channel_.axis};
        axes.insert(axes.end(), summed_.begin(), summed_.end());
        weights_type_ = type;
        layout_ = NPU_WEIGHTS_PACKED;
        weights_ = tiler_.generate(
            axes,
            [this, type](const TileSize& size) {
                return packed_bytes(type, size[channel_.axis], volume(size, summed_));
            },
            [=](const Tile& tile, std::span<std::byte> packed) {
                View part = weights;
                for (std::size_t d = 0; d < axes.size(); ++d) {
                    part = part.sliced(d, tile[axes[d]].begin, tile[axes[d]].size);
                }
                pack_weights(part, data, type, packed);
            });
    }

    // `strided` is the dimension whose stride the descriptor takes.
    void stage(const View& weights, std::vector<Reach> reach, Need need, npu_weight_layout layout,
               std::size_t strided) {
        weights_type_ = device_type(weights.type);
        layout_ = layout;
        strided_ = strided;
        weights_ = tiler_.read(weights, std::move(reach), need);
    }

    const Placed& weights() const { return tiler_[weights_]; }

    // Where this tile's results go.
    Placed destination(const Tile& tile, const Placed& output) const {
        if (tiler_.ends(tile, summed_)) {
            return output;
        }
        Placed accumulators{View::dense(0, mac_.accumulator, output.shape)};
        accumulators.offset = tiler_[partial_].offset;
        return accumulators;
    }

    npu_mac descriptor(const Tile& tile) const {
        const bool last = tiler_.ends(tile, summed_);
        const Placed& scales = tiler_[scales_];
        const bool scales_weights = scales.present() && is_float(mac_.accumulator);
        const std::int64_t stride = layout_ == NPU_WEIGHTS_PACKED ? 0 : weights().strides[strided_];
        return {
            .weights = {weights().sram_address(), static_cast<__u32>(stride),
                        mac_.weights_zero_point, weights_type_, static_cast<__u8>(layout_)},
            .result = last ? mac_.result : plain_result(mac_.accumulator),
            .partial =
                Tiler::starts(tile, summed_) ? NPU_SRAM_NONE : tiler_[partial_].sram_address(),
            .bias = last ? tiler_[bias_].sram_address() : NPU_SRAM_NONE,
            .scales = last && !scales_weights ? scales.sram_address() : NPU_SRAM_NONE,
            .input_zero_point = mac_.input_zero_point,
            .input_type = device_type(kernel_.inputs[kInput].type),
            .accumulator_type = device_type(mac_.accumulator),
            .weight_scale_type = scales_weights ? __u8{NPU_TYPE_F32} : __u8{NPU_TYPE_NONE},
            .weight_scales = scales_weights ? scales.sram_address() : 0,
        };
    }

private:
    std::int64_t cycles(const TileSize& size) const {
        const npu_mac types{.weights = {.type = weights_type_},
                            .input_type = device_type(kernel_.inputs[kInput].type)};
        const std::int64_t n = size[channel_.axis];
        const std::int64_t k = volume(size, summed_);
        const npu_cost cost = npu_mac_cost(&emitter_.costs(), &types, element_count(size) / n / k,
                                           n * channel_.step, k);
        return static_cast<std::int64_t>(cost.cycles);
    }

    Emitter& emitter_;
    Tiler& tiler_;
    const Kernel& kernel_;
    const kernel::Mac& mac_;
    Reach channel_;
    std::vector<int> summed_;
    Tiler::Operand bias_;
    Tiler::Operand scales_;
    Tiler::Operand partial_ = 0;
    Tiler::Operand weights_ = 0;
    std::uint8_t weights_type_ = NPU_TYPE_NONE;
    npu_weight_layout layout_ = NPU_WEIGHTS_PACKED;
    std::size_t strided_ = 0;
};

bool is_constant(const Emitter& emitter, const View& view) {
    return emitter.plan().buffer(view).kind == Buffer::Kind::Constant;
}

// A depthwise convolution has no sum over kDepth, and its kChannel counts the input's channels.
enum ConvAxis { kBatch, kY, kX, kChannel, kTapY, kTapX, kDepth };

void generate_convolution(Emitter& emitter, const Kernel& kernel, const kernel::Mac& mac,
                          const Window& window, bool depthwise) {
    const View& input = kernel.inputs[kInput];
    const View& weights = kernel.inputs[kWeights];
    const Shape& shape = kernel.output.shape;
    const std::int64_t multiplier = depthwise ? shape[3] / input.shape[3] : 1;
    const std::vector<Axis> axes{
        {shape[0], 1},
        {shape[1], kMaxTilePositions},
        {shape[2], kMaxTilePositions},
        {.extent = shape[3] / multiplier, .granule = multiplier > 1 ? 1 : NPU_PANEL_CHANNELS},
        {window.y.size},
        {window.x.size},
        {depthwise ? 1 : input.shape[3]},
    };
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
    if (depthwise) {
        operands.stage(weights, {{kTapY}, {kTapX}, channel}, Need::Dense, NPU_WEIGHTS_KN, 1);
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
        emitter.emit(
            depthwise ? NPU_OP_DEPTHWISE : NPU_OP_CONV,
            npu_cmd_conv{.input = tiler[from].feature_map(),
                         .output = operands.destination(tile, tiler[to]).feature_map(),
                         .window = device_window(fields(kY, window.y), fields(kX, window.x)),
                         .mac = operands.descriptor(tile)});
    };
    tiler.run(emit, {{kChannel, kBatch, kY, kX, kTapY, kTapX, kDepth},
                     {kBatch, kY, kX, kChannel, kTapY, kTapX, kDepth}});
}

npu_matrix matrix_of(const Placed& placed) {
    return {placed.sram_address(), static_cast<__u32>(placed.strides[placed.rank() - 2]),
            static_cast<__u32>(placed.strides[placed.rank() - 3])};
}

}  // namespace

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Conv& conv) {
    generate_convolution(emitter, kernel, conv.mac, conv.window, false);
}

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Depthwise& depthwise) {
    generate_convolution(emitter, kernel, depthwise.mac, depthwise.window, true);
}

void generate(Emitter& emitter, const Kernel& kernel, const kernel::MatMul& matmul) {
    // One batch dimension at least, since the command has one.
    const View input = kernel.inputs[kInput].with_axis(0);
    const View weights = kernel.inputs[kWeights].with_axis(0);
    const View output = kernel.output.with_axis(0);
    const int m = static_cast<int>(output.rank()) - 2;
    const int n = m + 1;
    const int k = m + 2;
    std::vector<Axis> axes = axes_of(concatenated(output.shape, {input.shape.back()}), 4);
    axes[n].granule = NPU_PANEL_CHANNELS;
    const auto reach = [&](int row, int column) {
        std::vector<Reach> result = one_to_one(m);
        result.insert(result.end(), {{row}, {column}});
        return result;
    };

    Tiler tiler(emitter, axes);
    const auto to = tiler.write(output, reach(m, n), Need::Rows);
    const auto from = tiler.read(input, reach(m, k), Need::Rows);
    MacOperands operands(emitter, tiler, kernel, matmul.mac, axes, {n}, {k});
    View shared = weights;
    while (shared.rank() > 2 && (shared.shape[0] == 1 || shared.strides[0] == 0)) {
        shared = shared.indexed(0, 0);
    }
    const bool packed = shared.rank() == 2 && is_constant(emitter, weights);
    if (packed) {
        operands.pack(shared);
    } else if (const View columns = weights.swapped(m, n);
               !weights.has_rows() && columns.has_rows()) {
        operands.stage(columns, reach(k, n), Need::Rows, NPU_WEIGHTS_KN, m);
    } else {
        operands.stage(weights, reach(n, k), Need::Rows, NPU_WEIGHTS_NK, m);
    }
    const auto emit = [&](const Tile& tile) {
        const auto size = [&](int axis) { return static_cast<__u32>(tile[axis].size); };
        emitter.emit(NPU_OP_MATMUL, npu_cmd_matmul{
                                        .batches = size(m - 1),
                                        .m = size(m),
                                        .n = size(n),
                                        .k = size(k),
                                        .input = matrix_of(tiler[from]),
                                        .output = matrix_of(operands.destination(tile, tiler[to])),
                                        .weights_batch_stride =
                                            packed ? 0 : matrix_of(operands.weights()).batch_stride,
                                        .mac = operands.descriptor(tile),
                                    });
    };
    LoopOrder rows_outside(axes.size());
    std::iota(rows_outside.begin(), rows_outside.end(), 0);
    LoopOrder channels_outside = rows_outside;
    std::rotate(channels_outside.begin(), channels_outside.begin() + n,
                channels_outside.begin() + k);
    tiler.run(emit, {channels_outside, rows_outside});
}

}  // namespace npu::umd
