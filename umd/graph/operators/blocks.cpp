// SPDX-License-Identifier: MIT
// Operators on block-quantized weights, which come as bytes in the device's own layout.
#include "umd/graph/operators/blocks.hpp"

#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

// How many weights each channel of these panels has.
std::int64_t depth_of(const Shape& panels, npu_block_format format) {
    const std::int64_t group_bytes = npu_group_bytes(format);
    if (panels.size() < 2 || element_count(panels) == 0 || panels.back() % group_bytes != 0) {
        fail(ErrorKind::InvalidArgument,
             "weights of shape {} are not panels made of groups of {} bytes", to_string(panels),
             group_bytes);
    }
    return panels.back() / group_bytes * format.group;
}

std::vector<Shape> infer_block_matmul(const NodeView& view) {
    const Shape& input = view.input(0).shape;
    const Shape& panels = view.input(1).shape;
    const std::int64_t depth = depth_of(panels, block_format_of(view.attributes()));
    if (input.size() < 2 || input.back() != depth) {
        fail(ErrorKind::InvalidArgument, "the input has the shape {} in place of [..., M, {}]",
             to_string(input), depth);
    }
    const std::int64_t room = panels[panels.size() - 2] * NPU_PANEL_CHANNELS;
    const std::int64_t channels = view.attributes().integer("channels", room);
    if (channels > room || channels <= room - NPU_PANEL_CHANNELS) {
        fail(ErrorKind::InvalidArgument, "{} panels do not hold {} channels",
             room / NPU_PANEL_CHANNELS, channels);
    }
    const Shape batch = broadcast_shapes(dimensions(input, 0, input.size() - 2),
                                         dimensions(panels, 0, panels.size() - 2));
    return {concatenated(batch, {input[input.size() - 2], channels})};
}

std::vector<Shape> infer_block_gather(const NodeView& view) {
    require_rank(view.input(0), 2, "the weights");
    return {concatenated(view.input(1).shape,
                         {depth_of(view.input(0).shape, block_format_of(view.attributes()))})};
}

bool is_bytes(const Tensor& tensor) {
    return tensor.type == DataType::UInt8 && is_plain_integer(tensor);
}

constexpr Constraint kProductTypes{
    "The weights are uint8 without quantization, and the input and the output are float.",
    [](const NodeView& view) {
        return is_real(view.input(0)) && is_bytes(view.input(1)) && is_real(view.output());
    }};

constexpr Constraint kGatherTypes{
    "The weights are uint8 without quantization, the indices are int32 or int64, and the output is "
    "float.",
    [](const NodeView& view) {
        return is_bytes(view.input(0)) && is_real(view.output()) &&
               has_type(view.input(1), {DataType::Int32, DataType::Int64});
    }};

}  // namespace

npu_block_format block_format_of(const Attributes& attributes) {
    const std::int64_t bits = attributes.integer("bits");
    const std::int64_t block = attributes.integer("block");
    const std::int64_t group = attributes.integer("group", block);
    const std::int64_t offsets = attributes.integer("offsets");
    const npu_block_format format{static_cast<__u8>(bits), static_cast<__u8>(offsets),
                                  static_cast<__u16>(block), static_cast<__u16>(group)};
    if (format.bits != bits || format.offsets != offsets || format.block != block ||
        format.group != group || !npu_block_format_is_valid(format)) {
        fail(ErrorKind::InvalidArgument,
             "there is no block format with bits={}, block={}, group={} and offsets={}: bits is 4, "
             "5, 6 or 8, block and group are 32 and 32, 32 and 256 or 16 and 256, and offsets is 0 "
             "or 1",
             bits, block, group, offsets);
    }
    return format;
}

Operators block_operators() {
    const Specs format{{"bits", Integer},
                       {"block", Integer, NPU_SLICE},
                       omissible("group", Integer),
                       {"offsets", Integer, 0}};
    Specs with_channels = format;
    with_channels.push_back(omissible("channels", Integer));
    Operators all{
        {"block_gather",
         "Of (block-quantized weights [panels, bytes], indices): those channels' real weights.",
         {2, 2},
         format,
         kGivesFloat | kChecksIndices,
         infer_block_gather,
         {kGatherTypes}},
        {"block_matmul",
         "Of (input [..., M, K], block-quantized weights [..., panels, bytes]); the batches "
         "broadcast. Each 32 inputs are quantized to 8 bits.",
         {2, 2},
         with_channels,
         kGivesFloat,
         infer_block_matmul,
         {kProductTypes}},
    };
    std::ranges::move(blockwise_operators(), std::back_inserter(all));
    return all;
}

}  // namespace npu::umd
