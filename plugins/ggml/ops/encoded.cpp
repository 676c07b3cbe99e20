// SPDX-License-Identifier: MIT
// Panels are read and written by *slot*. Each group of a panel counts as a panel of its own, whose
// 16 channels are slots. So a slot holds one of ggml's blocks, and any view is a list of slots.
#include "plugins/ggml/ops/encoded.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>

namespace npu::ggml {
namespace {

constexpr double kChannels = NPU_PANEL_CHANNELS;

Layout stored(const ggml_tensor& tensor) {
    return is_float8(tensor) ? Layout::of(tensor, NPU_DTYPE_UINT8) : Layout::of(tensor);
}

const std::vector<Attribute>& rows_of_each_matrix() {
    static const std::vector<Attribute> attributes{{"axis", std::int64_t{2}},
                                                   {"batch_dims", std::int64_t{2}}};
    return attributes;
}

std::int64_t groups_in(const Panels& panels) {
    return panels.matrices() * panels.per_matrix() * panels.groups();
}

Value times(Builder& b, const Value& x, std::int64_t factor) {
    return b.by("mul", x, static_cast<double>(factor));
}

Value over(Builder& b, const Value& x, std::int64_t divisor) {
    return b.by("floor_div", x, static_cast<double>(divisor));
}

// As int32. One that is out of range could otherwise reach another matrix.
Value checked_rows(Builder& b, const Value& indices, std::int64_t count) {
    const Value narrow = b.cast(indices, NPU_DTYPE_INT32);
    const Value within =
        b.by("minimum", b.by("maximum", narrow, 0), static_cast<double>(count - 1));
    return b.move("require", {within, b.compare("equal", b.cast(within, indices.type), indices)},
                  {{"message", std::string("an index of a row is out of range")}});
}

// [ne3, ne2, rows, blocks of a row], of the first rows or of those that are indexed.
Value slots_of(Builder& b, const ggml_tensor& tensor, std::int64_t rows,
               const Value* indices = nullptr) {
    const Panels panels = panels_of(tensor);
    require(groups_in(panels) * NPU_PANEL_CHANNELS <= INT32_MAX, "it has too many blocks");
    const std::size_t size = ggml_type_size(tensor.type);
    Shape shape = shape_of(tensor);
    Shape strides;
    for (int d = GGML_MAX_DIMS; d-- > 0;) {
        require(tensor.nb[d] % size == 0 && tensor.view_offs % size == 0 && tensor.nb[0] == size &&
                    tensor.ne[0] % panels.format().group == 0,
                "it has a view that cuts quantized blocks");
        strides.push_back(static_cast<std::int64_t>(tensor.nb[d] / size));
    }
    shape[3] /= panels.format().group;
    shape[2] = indices != nullptr ? 1 : rows;
    const auto first = static_cast<std::int64_t>(tensor.view_offs / size);

    // The caches of a model's layers mostly have the same slots.
    const std::string key =
        fmt::format("slots {} {} {} {} {} {} {} {}", fmt::join(shape, ","), fmt::join(strides, ","),
                    first, rows, panels.matrices(), panels.height(), panels.groups(),
                    indices != nullptr ? indices->id : NPU_NO_TENSOR);
    return b.shared(key, [&] {
        Value block = b.ramp(shape, strides, first);
        if (indices != nullptr) {
            const Shape& given = indices->shape;
            const Value picked =
                b.reshape(checked_rows(b, *indices, rows), {given[0], given[1], given[2], 1});
            block = b.move("add", {times(b, picked, strides[2]), block});
        }
        Value row = over(b, block, panels.groups());
        const Value group = b.move("sub", {block, times(b, row, panels.groups())});
        const std::int64_t padding = panels.per_matrix() * NPU_PANEL_CHANNELS - panels.height();
        if (padding != 0 && panels.matrices() > 1) {
            row = b.move("add", {row, times(b, over(b, row, panels.height()), padding)});
        }
        const Value in_panels =
            b.move("add", {times(b, b.by("floor_div", row, kChannels), panels.groups()), group});
        return Values{
            b.move("add", {b.by("mul", in_panels, kChannels), b.by("floor_mod", row, kChannels)})};
    })[0];
}

Value read_slots(Builder& b, const ggml_tensor& tensor, const Value& slots) {
    const Panels panels = panels_of(tensor);
    const Value bytes =
        read_panels(b, tensor, {groups_in(panels), npu_group_bytes(panels.format())});
    return b.reshape(b.compute("block_gather", {bytes, slots}, attributes_of(panels.format())),
                     {slots.shape[0], slots.shape[1], slots.shape[2], tensor.ne[0]});
}

// Attention's view of a cache takes the first rows of whole matrices, and cuts them into heads.
// Its blocks then lie at even strides, which is much faster to read than a list of slots.
std::optional<Value> read_by_strides(Builder& b, const ggml_tensor& tensor, std::int64_t rows) {
    const Panels panels = panels_of(tensor);
    const npu_block_format format = panels.format();
    const std::size_t block_bytes = ggml_type_size(tensor.type);
    const std::size_t row_bytes = panels.groups() * block_bytes;
    const std::size_t matrix_bytes = panels.height() * row_bytes;
    const std::size_t in_row = tensor.view_offs % matrix_bytes;
    const std::size_t head_bytes = tensor.ne[2] > 1 ? tensor.nb[2] : 0;
    const std::size_t stream_bytes = tensor.ne[3] > 1 ? tensor.nb[3] : 0;
    if (format.group != NPU_SLICE || tensor.nb[0] != block_bytes || tensor.nb[1] != row_bytes ||
        rows > panels.height() || tensor.ne[0] % format.group != 0 || in_row % block_bytes != 0 ||
        head_bytes % block_bytes != 0 || stream_bytes % matrix_bytes != 0 ||
        in_row + (tensor.ne[2] - 1) * head_bytes + ggml_row_size(tensor.type, tensor.ne[0]) >
            row_bytes) {
        return {};
    }
    const auto on_device = [&](std::size_t bytes) {
        return static_cast<std::int64_t>(
            bytes / matrix_bytes * panels.per_matrix() * panels.panel_bytes() +
            bytes % matrix_bytes / block_bytes * npu_group_bytes(format));
    };
    const std::int64_t used = (rows + NPU_PANEL_CHANNELS - 1) / NPU_PANEL_CHANNELS;
    const Shape blocks{tensor.ne[3], tensor.ne[2], used, NPU_PANEL_CHANNELS,
                       tensor.ne[0] / format.group};
    const auto field = [&](npu_dtype type, std::int64_t size, std::int64_t offset,
                           std::int64_t width) {
        return Layout{&tensor,
                      type,
                      on_device(tensor.view_offs) + offset,
                      blocks,
                      {on_device(stream_bytes) / size, on_device(head_bytes) / size,
                       panels.panel_bytes() / size, width, on_device(block_bytes) / size}};
    };
    Blocks parts;
    for (int which = 0; which <= format.offsets; ++which) {
        const Layout factors = field(NPU_DTYPE_FLOAT16, 2, which * NPU_SCALE_ROW_BYTES, 1);
        parts.factors.push_back(b.reshape(b.read(factors), {count_of(blocks), 1}));
    }
    Layout codes = field(NPU_DTYPE_UINT8, 1, npu_group_head_bytes(format), NPU_LANE_BYTES);
    codes.shape.insert(codes.shape.end(), {format.bits, NPU_LANE_BYTES});
    codes.strides.insert(codes.strides.end(), {NPU_CODE_ROW_BYTES, 1});
    parts.codes = b.reshape(b.read(codes), {count_of(blocks), format.bits, NPU_LANE_BYTES});
    const Shape padded{tensor.ne[3], tensor.ne[2], used * NPU_PANEL_CHANNELS, tensor.ne[0]};
    return b.slice(b.reshape(dequantize(b, parts, format), padded), 2, 0, rows);
}

void write_slots(Builder& b, const ggml_tensor& tensor, const Value& slots, const Value& x) {
    const Panels panels = panels_of(tensor);
    const npu_block_format format = panels.format();
    const std::int64_t count = count_of(slots.shape);
    const Blocks blocks = quantize(
        b, b.reshape(b.cast(x, NPU_DTYPE_FLOAT32), {count, format.group}), tensor.type, format);

    // The panels are taken as a list of a channel's parts of rows, which have `width` bytes.
    const std::int64_t group_bytes = npu_group_bytes(format);
    const auto places = [&](std::int64_t width, std::int64_t first_byte, std::int64_t rows) {
        const std::string key =
            fmt::format("places {} {} {} {} {}", slots.id, group_bytes, width, first_byte, rows);
        return b.shared(key, [&] {
            const Value list = b.reshape(slots, {count, 1});
            const Value group = times(b, b.by("floor_div", list, kChannels), group_bytes / width);
            return Values{
                b.move("add", {b.move("add", {group, b.by("floor_mod", list, kChannels)}),
                               b.ramp({rows}, {NPU_PANEL_CHANNELS}, first_byte / width)})};
        })[0];
    };
    const std::int64_t bytes = groups_in(panels) * group_bytes;
    const Value factors = b.read({&tensor, NPU_DTYPE_FLOAT16, 0, {bytes / 2}, {1}});
    b.update("scatter",
             {factors, places(2, 0, std::ssize(blocks.factors)), b.join(blocks.factors, 1)}, {});
    const Value lanes = read_panels(b, tensor, {bytes / NPU_LANE_BYTES, NPU_LANE_BYTES});
    b.update(
        "scatter",
        {lanes, places(NPU_LANE_BYTES, npu_group_head_bytes(format), format.bits), blocks.codes},
        {});
}

Value encoded(Builder& b, const ggml_tensor& tensor, const Value& x) {
    return is_float8(tensor) ? to_float8(b, b.cast(x, NPU_DTYPE_FLOAT32))
                             : b.cast(x, type_of(tensor));
}

}  // namespace

bool is_float8([[maybe_unused]] const ggml_tensor& tensor) {
#ifdef NPU_HAS_GGML_TYPE_F8_E4M3
    return tensor.type == GGML_TYPE_F8_E4M3;
#else
    return false;
#endif
}

Panels panels_of(const ggml_tensor& tensor) {
    if (const std::optional<Panels> panels = Panels::of(root_of(tensor));
        panels && root_of(tensor).type == tensor.type) {
        return *panels;
    }
    throw Unsupported(fmt::format("it has {} weights", ggml_type_name(tensor.type)));
}

Value read_panels(Builder& b, const ggml_tensor& tensor, const Shape& shape) {
    return b.read({&tensor, NPU_DTYPE_UINT8, 0, shape, dense_strides(shape)});
}

std::vector<Attribute> attributes_of(npu_block_format format) {
    return {{"bits", std::int64_t{format.bits}},
            {"block", std::int64_t{format.block}},
            {"group", std::int64_t{format.group}},
            {"offsets", std::int64_t{format.offsets}}};
}

Layout numbers_of(Builder& b, const ggml_tensor& tensor) {
    return numbers_of(b, tensor, tensor.ne[1]);
}

Layout numbers_of(Builder& b, const ggml_tensor& tensor, std::int64_t rows) {
    if (ggml_is_quantized(tensor.type)) {
        const std::optional<Value> strided = read_by_strides(b, tensor, rows);
        return Layout::over(strided ? *strided : read_slots(b, tensor, slots_of(b, tensor, rows)));
    }
    const Layout place = stored(tensor).sliced(2, 0, rows);
    return is_float8(tensor) ? Layout::over(from_float8(b, b.read(place))) : place;
}

Value pick_rows(Builder& b, const ggml_tensor& tensor, const Value& indices) {
    if (ggml_is_quantized(tensor.type)) {
        return read_slots(b, tensor, slots_of(b, tensor, tensor.ne[1], &indices));
    }
    const Shape each_row{std::max(tensor.ne[3], indices.shape[0]),
                         std::max(tensor.ne[2], indices.shape[1]), indices.shape[2]};
    const Value spread = b.broadcast(indices, each_row);
    const Value table =
        b.broadcast(b.read(stored(tensor)), {each_row[0], each_row[1], tensor.ne[1], tensor.ne[0]});
    const Value rows = b.move("gather", {table, spread}, rows_of_each_matrix());
    return is_float8(tensor) ? from_float8(b, rows) : rows;
}

void finish_numbers(Builder& b, const ggml_tensor& node, const Value& value) {
    if (ggml_is_quantized(node.type)) {
        return write_slots(b, node, slots_of(b, node, node.ne[1]), value);
    }
    b.finish(encoded(b, node, value), stored(node));
}

void put_rows(Builder& b, const ggml_tensor& node, const Value& indices, const Value& rows) {
    if (ggml_is_quantized(node.type)) {
        return write_slots(b, node, slots_of(b, node, node.ne[1], &indices), rows);
    }
    b.update("scatter", {b.read(stored(node)), indices, encoded(b, node, rows)},
             rows_of_each_matrix());
}

}  // namespace npu::ggml
