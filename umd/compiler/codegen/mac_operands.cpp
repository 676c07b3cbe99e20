// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/mac_operands.hpp"

#include <cstring>
#include "umd/compiler/codegen/chain.hpp"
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

Emitter::Stored pack_whole(Emitter& emitter, const View& weights, std::uint8_t type) {
    const SharedBytes& data = emitter.plan().buffer(weights).data;
    const Integers layout =
        concatenated({type, weights.offset}, concatenated(weights.shape, weights.strides));
    const std::int64_t depth = element_count(weights.indexed(0, 0).shape);
    return emitter.store_whole(
        data, layout, packed_bytes(type, weights.shape[0], depth),
        [=](std::span<std::byte> packed) { pack_weights(weights, data.bytes, type, packed); });
}

// The device's codes are signed.
Emitter::Stored pack_whole_codes(Emitter& emitter, const View& bytes, std::int64_t bits) {
    const SharedBytes& data = emitter.plan().buffer(bytes).data;
    const std::byte flip{bytes.type == DataType::Int8 ? __u8{0}
                         : bits == 4                  ? __u8{0x88}
                                                      : __u8{0x80}};
    const Integers layout = concatenated({NPU_TYPE_NONE, static_cast<int>(flip), bytes.offset},
                                         concatenated(bytes.shape, bytes.strides));
    return emitter.store_whole(data, layout,
                               packed_bytes(NPU_TYPE_U8, bytes.shape[0], bytes.shape[1]),
                               [=](std::span<std::byte> packed) {
                                   pack_weights(bytes, data.bytes, NPU_TYPE_U8, packed);
                                   for (std::byte& each : packed) {
                                       each ^= flip;
                                   }
                               });
}

std::vector<Reach> reach_of_scales(const kernel::Mac& mac, const Reach& channel, int summed) {
    if (!mac.codes) {
        return {channel};
    }
    const auto blocks = [block = mac.codes->block](Range k) {
        return Range{k.begin / block, divide_up(k.size, block)};
    };
    return {{}, {.axis = summed, .lookup = blocks}, channel};
}

}  // namespace

// Small weights cost little to bring, and then stay for all the tiles of a large picture.
bool streams_packed(const Emitter& emitter, const View& weights) {
    const std::int64_t least = emitter.is_in_loop() ? 4 << 10 : 32 << 10;
    if (!is_constant(emitter, weights) || !is_float(weights.type) ||
        emitter.options().compress_weights) {
        return false;
    }
    const std::int64_t depth = element_count(weights.shape) / weights.shape[0];
    return element_count(weights.shape) * size_of(weights.type) >= least &&
           packed_bytes(device_type(weights.type), 1, depth) <= NPU_PANEL_BUFFER_BYTES / 2;
}

void fix_cut_of_sum(const Emitter& emitter, const View& weights, std::span<Axis> summed) {
    if (streams_packed(emitter, weights)) {
        for (Axis& axis : summed) {
            axis.granule = axis.extent;
        }
        return;
    }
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

void fix_cut_of_codes(const Emitter& emitter, const Kernel& kernel, Axis& summed) {
    const kernel::Codes& codes = *mac_of(kernel)->codes;
    const View& scales = kernel.inputs[kScales];
    const std::int64_t granule = codes.granule();
    const std::int64_t bytes =
        granule * codes.bits / 8 + granule / codes.block * scales.shape[0] * size_of(scales.type);
    const std::int64_t most =
        std::max<std::int64_t>(emitter.options().least_room / 2 / NPU_PANEL_CHANNELS / bytes, 1);
    const std::int64_t granules = divide_up(summed.extent, granule);
    summed.most = summed.granule =
        std::min(divide_up(granules, divide_up(granules, most)) * granule, summed.extent);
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
      scales_(tiler.read(kernel.inputs[kScales], reach_of_scales(mac, channel, summed_[0]),
                         Need::Dense)) {
    TileSize whole;
    for (const Axis& axis : axes) {
        whole.push_back(axis.extent);
    }
    depth_ = volume(whole, summed_);
    partial_ = tiler.reserve([this](const TileSize& size) {
        const std::int64_t outputs = element_count(size) / volume(size, summed_) * channel_.step;
        return volume(size, summed_) < depth_ ? outputs * size_of(mac_.accumulator) : 0;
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
        axes, [this](const TileSize& size) { return packed_size(size); },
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

void MacOperands::pack_codes(const View& bytes) {
    const std::int64_t bits = mac_.codes->bits;
    weights_type_ = bits == 4 ? NPU_TYPE_I4 : NPU_TYPE_I8;
    weights_ = tiler_.generate(
        {channel_.axis, summed_[0]}, [this](const TileSize& size) { return packed_size(size); },
        [=, this](const Tile& tile, std::int64_t size) {
            const Range k = tile[summed_[0]];
            Emitter::Stored panels = pack_whole_codes(
                emitter_, bytes.sliced(1, k.begin * bits / 8, divide_up(k.size * bits, 8)), bits);
            panels.offset += packed_bytes(weights_type_, tile[channel_.axis].begin, k.size);
            panels.size = size;
            return panels;
        });
    price();
}

void MacOperands::stream(const View& weights) {
    weights_type_ = device_type(weights.type);
    streamed_ = pack_whole(emitter_, weights, weights_type_);
    const auto bytes = [this](const TileSize& size) { return packed_size(size); };
    tiler_.stream(bytes);
    tiler_.limit(bytes, NPU_MAX_DMA_BYTES);
    tiler_.limit([this](const TileSize& size) { return element_count(size) / size[channel_.axis]; },
                 NPU_MAX_STREAM_INPUTS);
    price();
}

std::int64_t MacOperands::packed_size(const TileSize& size) const {
    return packed_bytes(weights_type_, size[channel_.axis], volume(size, summed_));
}

void MacOperands::stage(const View& weights, std::vector<Reach> reach, Need need,
                        npu_weight_layout layout, std::size_t strided) {
    weights_type_ = device_type(weights.type);
    layout_ = layout;
    strided_ = strided;
    weights_ = tiler_.read(weights, std::move(reach), need);
    price();
}

void MacOperands::follow(Tiler::Operand output, const std::vector<Reach>& reach) {
    if (!mac_.chain) {
        return;
    }
    chained_.push_back(output);
    for (View view : std::span(kernel_.inputs).subspan(kFirstChained)) {
        view = view.rank() < reach.size() ? view.with_axis(0) : view;
        chained_.push_back(tiler_.read(view, reach, Need::AnyStrides));
    }
    tiler_.limit(
        [this](const TileSize& size) {
            return element_count(size) / volume(size, summed_) * channel_.step;
        },
        NPU_MAX_VECTOR_WORK);
}

std::vector<Placed> MacOperands::chain_operands(const Tile& tile) const {
    std::vector<Placed> operands;
    if (mac_.chain && tiler_.ends(tile, summed_)) {
        std::ranges::transform(chained_, std::back_inserter(operands),
                               [&](Tiler::Operand each) { return tiler_[each]; });
        operands[0].type = static_cast<DataType>(mac_.result.type);
    }
    return operands;
}

template <typename Command>
void MacOperands::emit_product(const Tile& tile, npu_opcode opcode, Command command) const {
    const std::vector<Placed> operands = chain_operands(tile);
    if (operands.empty() && !streamed_) {
        return emitter_.emit(opcode, command);
    }
    npu_cmd_fused fused{.region = NPU_REGION_SRAM};
    if (mac_.chain && !operands.empty()) {
        fused.chain = chain_command(*mac_.chain, operands, operands[0]);
    }
    if (streamed_) {
        const Range channels = tile[channel_.axis];
        fused.region = streamed_->region;
        fused.weights = streamed_->offset + packed_bytes(weights_type_, channels.begin, depth_);
        emitter_.count_streamed(packed_bytes(weights_type_, channels.size, depth_));
    }
    command.header = {static_cast<__u16>(opcode), sizeof command};
    std::memcpy(&fused.product, &command, sizeof command);
    emitter_.need_command_set(3);
    emitter_.emit(NPU_OP_FUSED, fused);
}

void MacOperands::emit(const Tile& tile, npu_opcode opcode, const npu_cmd_conv& command) const {
    emit_product(tile, opcode, command);
}

void MacOperands::emit(const Tile& tile, const npu_cmd_matmul& command) const {
    emit_product(tile, NPU_OP_MATMUL, command);
}

void MacOperands::emit(const Tile& tile, const npu_cmd_stream_matmul& command) const {
    emitter_.emit(NPU_OP_STREAM_MATMUL, command);
    if (const std::vector<Placed> operands = chain_operands(tile);
        mac_.chain && !operands.empty()) {
        emit_chain(emitter_, *mac_.chain, operands, operands[0]);
    }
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
    if (streamed_) {
        return descriptor(tile, {.type = weights_type_, .layout = NPU_WEIGHTS_PACKED});
    }
    const std::int64_t stride = layout_ == NPU_WEIGHTS_PACKED ? 0 : weights().strides[strided_];
    return descriptor(tile, {weights().sram_address(), static_cast<__u32>(stride),
                             mac_.weights_zero_point, weights_type_, static_cast<__u8>(layout_),
                             static_cast<__u16>(mac_.codes ? mac_.codes->block : 0)});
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
        .weight_scale_type = scales_weights ? device_type(scales.type) : __u8{NPU_TYPE_NONE},
        .weight_offsets = mac_.codes && scales.shape[0] == 2,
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
        const std::int64_t steps = mac_.chain ? 1 + steps_of(*mac_.chain) : 0;
        const npu_cost lanes =
            npu_vector_cost(&emitter_.costs(), element_count(size) / k * channel_.step * steps);
        return static_cast<std::int64_t>(std::max(cost.cycles, lanes.cycles));
    };
    tiler_.price(cycles, summed_);
}

}  // namespace npu::umd
