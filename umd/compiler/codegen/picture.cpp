// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cstring>

#include "umd/compiler/codegen/codegen.hpp"

namespace npu::umd {
namespace {

enum PictureAxis { kBatch, kY, kX, kChannel };

std::vector<Axis> picture_axes(const Shape& shape) {
    return {
        {shape[0], 1}, {shape[1], kMaxTilePositions}, {shape[2], kMaxTilePositions}, {shape[3]}};
}

Reach pooled(int axis, const WindowAxis& window) {
    return {.axis = axis, .step = window.stride, .origin = -window.pad_before, .span = window.size};
}

Reach resized(int axis, const Plan& plan, const View& taps) {
    const auto tap = [bytes = plan.buffer(taps).data.bytes.subspan(taps.offset),
                      stride = taps.strides[0]](std::int64_t position) {
        npu_resize_tap entry{};
        std::memcpy(&entry, &bytes[position * stride], sizeof entry);
        return entry;
    };
    return {.axis = axis, .lookup = [tap](Range range) {
                const std::int64_t begin = tap(range.begin).index[0];
                return Range{begin, tap(range.end() - 1).index[1] + 1 - begin};
            }};
}

}  // namespace

WindowFields window_fields(const WindowAxis& axis, std::int64_t positions, std::int64_t taps,
                           std::int64_t first, const Range& part) {
    const auto field = [](std::int64_t value) { return static_cast<__u16>(value); };
    if (first > part.begin) {
        // Every tap lies past the input's end. A field cannot say so, but can put them all before
        // it.
        return {field(taps), 1, 1, field(positions + taps)};
    }
    return {field(taps), field(axis.stride), field(axis.dilation), field(part.begin - first)};
}

npu_window device_window(const WindowFields& y, const WindowFields& x) {
    return {y.size, x.size, y.stride, x.stride, y.dilation, x.dilation, y.pad, x.pad};
}

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Pool& pool) {
    const Window& window = pool.window;
    const std::vector<Reach> reach{
        {kBatch}, pooled(kY, window.y), pooled(kX, window.x), {kChannel}};
    Tiler tiler(emitter, picture_axes(kernel.output.shape));
    const auto to = tiler.write(kernel.output, one_to_one(4), Need::Rows);
    const auto from = tiler.read(kernel.inputs[0], reach, Need::Rows);
    tiler.limit([&](const TileSize& size) { return element_count(size); },
                NPU_MAX_VECTOR_WORK / (window.y.size * window.x.size));
    tiler.price(vector_price(emitter, window.y.size * window.x.size));
    tiler.run([&](const Tile& tile) {
        const auto fields = [&](int axis, const WindowAxis& along) {
            return window_fields(along, tile[axis].size, along.size, reach[axis].first(tile),
                                 tiler.part(from, axis));
        };
        emitter.emit(NPU_OP_POOL, npu_cmd_pool{.input = tiler[from].feature_map(),
                                               .output = tiler[to].feature_map(),
                                               .window = device_window(fields(kY, window.y),
                                                                       fields(kX, window.x)),
                                               .result = pool.result,
                                               .input_type = device_type(kernel.inputs[0].type),
                                               .kind = static_cast<__u8>(pool.kind)});
    });
}

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Resize& resize) {
    const auto reach = [&](int axis) { return resized(axis, emitter.plan(), kernel.inputs[axis]); };
    Tiler tiler(emitter, picture_axes(kernel.output.shape));
    const auto to = tiler.write(kernel.output, one_to_one(4), Need::Rows);
    const auto from =
        tiler.read(kernel.inputs[0], {{kBatch}, reach(kY), reach(kX), {kChannel}}, Need::Rows);
    const auto rows = tiler.read(kernel.inputs[1], {{kY}, {}}, Need::Dense);
    const auto columns = tiler.read(kernel.inputs[2], {{kX}, {}}, Need::Dense);
    tiler.limit(element_count, NPU_MAX_VECTOR_WORK);
    tiler.price(vector_price(emitter, npu_resize_steps(resize.mode)));
    tiler.run([&](const Tile&) {
        emitter.emit(NPU_OP_RESIZE,
                     npu_cmd_resize{.input = tiler[from].feature_map(),
                                    .output = tiler[to].feature_map(),
                                    .rows = tiler[rows].sram_address(),
                                    .columns = tiler[columns].sram_address(),
                                    .row_origin = static_cast<__s32>(tiler.part(from, kY).begin),
                                    .column_origin = static_cast<__s32>(tiler.part(from, kX).begin),
                                    .type = device_type(kernel.output.type),
                                    .mode = static_cast<__u8>(resize.mode)});
    });
}

}  // namespace npu::umd
