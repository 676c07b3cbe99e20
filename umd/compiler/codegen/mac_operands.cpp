// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/mac_operands.hpp"

#include "umd/compiler/codegen/pack_weights.hpp"

namespace npu::umd {
namespace {

std::int64_t volume(const TileSize& size, std::span<const int> axes) {
    Shape extents;
    for (const int axis : axes) {
        extents.push_back(size[axis]);
    }
    return element_count(extents);
}

}  // namespace

Emitter::Stored pack_whole(Emitter& emitter, const View& weights, std::uint8_t type) {
    const SharedBytes& data = emitter.plan().buffer(weights).data;
    const Integers layout =
        concatenated({type, weights.offset}, concatenated(weights.shape, weights.strides));
    const std::int64_t depth = element_count(weights.indexed(0, 0).shape);
    return emitter.store_whole(
        data, layout, packed_bytes(type, weights.shape[0], depth),
        [=](std::span<std::byte> packed) { pack_weights(weights, data.bytes, type, packed); });
}

void fix_cut_of_sum(const Emitter& emitter, const View& weights, std::span<Axis> summed) {
    if (!emitter.options().share_weights || !is_constant(emitter, weights)) {
        return;
    }
    std::int64_t room =
        emitter.options().least_room / 2 / NPU_PANEL_CHANNELS / size_of(weights.type);
    for (const Axis& axis : summed.first(summed.size() - 1)) {
        room /= axis.extent;
    }
    for (Axis& axis : room > 0 ? summed : std::span<Axis>()) {
        const std::int64_t parts = &axis == &summed.back() ? divide_up(axis.extent, room) : 1;
        axis.most = axis.granule = divide_up(axis.extent, parts);
    }
}

MacOperands::MacOperands(Emitter& emitter, Tiler& tiler, const Kernel& kernel,
                         const kernel::Mac& mac, const std::vector<Axis>& axes,
                         const Reach& channel, std::vector<int> summed)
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
        const std::int64_t outputs = element_count(size) / volume(size, summed_) * channel_.step;
        return volume(size, summed_) < depth ? outputs * size_of(mac_.accumulator) : 0;
    });
    tiler.limit(element_count, NPU_MAX_MACS / channel.step);
}

void MacOperands::pack(const View& weights) {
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
        [=, this](const Tile& tile, std::int64_t bytes) {
            View part = weights;
            for (std::size_t d = 1; d < axes.size(); ++d) {
                part = part.sliced(d, tile[axes[d]].begin, tile[axes[d]].size);
            }
            const Range channels = tile[axes[0]];
            if (!emitter_.options().share_weights) {
                return emitter_.store_weights(bytes, [&](std::span<std::byte> packed) {
                    pack_weights(part.sliced(0, channels.begin, channels.size), data, type, packed);
                });
            }
            Emitter::Stored panels = pack_whole(emitter_, part, type);
            panels.offset +=
                packed_bytes(type, channels.begin, element_count(part.indexed(0, 0).shape));
            panels.size = bytes;
            return panels;
        });
    price();
}

void MacOperands::stage(const View& weights, std::vector<Reach> reach, Need need,
                        npu_weight_layout layout, std::size_t strided) {
    weights_type_ = device_type(weights.type);
    layout_ = layout;
    strided_ = strided;
    weights_ = tiler_.read(weights, std::move(reach), need);
    price();
}

Placed MacOperands::destination(const Tile& tile, const Placed& output) const {
    if (tiler_.ends(tile, summed_)) {
        return output;
    }
    Placed accumulators{View::dense(0, mac_.accumulator, output.shape)};
    accumulators.offset = tiler_[partial_].offset;
    return accumulators;
}

npu_mac MacOperands::descriptor(const Tile& tile) const {
    const std::int64_t stride = layout_ == NPU_WEIGHTS_PACKED ? 0 : weights().strides[strided_];
    return descriptor(tile, {weights().sram_address(), static_cast<__u32>(stride),
                             mac_.weights_zero_point, weights_type_, static_cast<__u8>(layout_)});
}

npu_mac MacOperands::descriptor(const Tile& tile, const npu_weights& weights) const {
    const bool last = tiler_.ends(tile, summed_);
    const Placed& scales = tiler_[scales_];
    const bool scales_weights = scales.present() && is_float(mac_.accumulator);
    return {
        .weights = weights,
        .result = last ? mac_.result : plain_result(mac_.accumulator),
        .partial = Tiler::starts(tile, summed_) ? NPU_SRAM_NONE : tiler_[partial_].sram_address(),
        .bias = last ? tiler_[bias_].sram_address() : NPU_SRAM_NONE,
        .scales = last && !scales_weights ? scales.sram_address() : NPU_SRAM_NONE,
        .input_zero_point = mac_.input_zero_point,
        .input_type = device_type(kernel_.inputs[kInput].type),
        .accumulator_type = device_type(mac_.accumulator),
        .weight_scale_type = scales_weights ? __u8{NPU_TYPE_F32} : __u8{NPU_TYPE_NONE},
        .weight_scales = scales_weights ? scales.sram_address() : 0,
    };
}

// Lets the tiler overlap the weights' loads with the products.
void MacOperands::price() {
    const npu_mac types{.weights = {.type = weights_type_},
                        .input_type = device_type(kernel_.inputs[kInput].type)};
    const auto cycles = [this, types](const TileSize& size) {
        const std::int64_t n = size[channel_.axis];
        const std::int64_t k = volume(size, summed_);
        const npu_cost cost = npu_mac_cost(&emitter_.costs(), &types, element_count(size) / n / k,
                                           n * channel_.step, k);
        return static_cast<std::int64_t>(cost.cycles);
    };
    tiler_.price(cycles, summed_);
}

}  // namespace npu::umd
