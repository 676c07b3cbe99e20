// SPDX-License-Identifier: MIT
#include "tests/device/engines/random_commands.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/spec.hpp"
#include "tests/device/engines/random_operands.hpp"

namespace npu::test {
namespace {

using sim::Extents;
using sim::is_float;
using sim::size_of;

// The scalar engines take about a hundredth of a second for this much.
constexpr std::uint64_t kMostWork = 1 << 20;

void limit_work(std::uint64_t work) {
    if (work > kMostWork) {
        throw SramFull{};
    }
}

Extents extents(RandomOperands& r, __u32 (&field)[NPU_DIMS]) {
    Extents extents;
    for (std::uint32_t& extent : extents) {
        extent = r.chance(35) ? 1 : r.size(r.pick({4, 4, 20, 70, 1500}));
    }
    limit_work(npu_positions(extents.data()) * 16);
    std::ranges::copy(extents, field);
    return extents;
}

npu_dma_operand dma_operand(RandomOperands& r, const Extents& extents, std::uint32_t run,
                            bool in_memory, std::uint64_t extra = 0) {
    npu_dma_operand operand{.region = in_memory ? 0 : NPU_REGION_SRAM};
    std::uint64_t bytes = run;
    for (int d = NPU_DIMS - 1; d >= 0; --d) {
        operand.stride[d] = bytes + (r.chance(70) ? 0 : r.size(9));
        bytes += operand.stride[d] * (extents[d] - 1);
    }
    if (bytes + extra > kDataBytes) {
        throw SramFull{};
    }
    operand.offset =
        in_memory ? r.between(0, kDataBytes - bytes - extra) : r.array(bytes + extra, NPU_TYPE_U8);
    return operand;
}

Bytes copy(RandomOperands& r) {
    npu_cmd_copy c{.header = header<npu_cmd_copy>(NPU_OP_COPY), .run = r.size(r.pick({4, 300}))};
    const Extents shape = extents(r, c.extent);
    const std::int64_t in_memory = r.between(0, 2);
    c.source = dma_operand(r, shape, c.run, in_memory == 1);
    c.destination = dma_operand(r, shape, c.run, in_memory == 2);
    return stream_of(c);
}

Bytes fill(RandomOperands& r) {
    npu_cmd_fill c{.header = header<npu_cmd_fill>(NPU_OP_FILL), .run = r.size(3000)};
    c.pattern = r.between(0, INT64_MAX - 1);
    const Extents shape = extents(r, c.extent);
    c.destination = dma_operand(r, shape, c.run, r.chance(50));
    return stream_of(c);
}

Bytes indexed(RandomOperands& r, npu_opcode opcode) {
    npu_cmd_indexed c{.header = header<npu_cmd_indexed>(opcode), .run = 8 * r.size(8)};
    const Extents shape = extents(r, c.extent);
    c.rows = r.size(50);
    c.row_stride = c.run;
    c.table = dma_operand(r, shape, c.run, r.chance(50), (c.rows - 1) * c.row_stride);
    c.data = dma_operand(r, shape, c.run, false);
    c.index_type = NPU_TYPE_I32;
    c.indices = {.region = NPU_REGION_SRAM, .stride = {0, 0, 0, 4}};
    c.indices.offset = r.array(shape[3] * 4, NPU_TYPE_I32);
    for (std::uint32_t i = 0; i < shape[3]; ++i) {
        r.put<std::int32_t>(c.indices.offset, i, r.between(0, c.rows - 1));
    }
    if (opcode == NPU_OP_SCATTER && r.chance(50)) {
        c.add_type = r.chance(50) ? r.integer_type() : r.float_type();
    }
    return stream_of(c);
}

Bytes decompress(RandomOperands& r) {
    npu_cmd_decompress c{.header = header<npu_cmd_decompress>(NPU_OP_DECOMPRESS),
                         .region = NPU_REGION_SRAM};
    c.source_size = NPU_CODE_LANES * sizeof(npu_code_table) + r.size(4000);
    c.offset = r.array(c.source_size, NPU_TYPE_U8);
    c.size = r.size(40000);
    c.destination = r.array(c.size, NPU_TYPE_U8);
    return stream_of(c);
}

npu_mac mac_types(RandomOperands& r, std::uint64_t depth) {
    npu_mac mac{};
    const bool floats = r.chance(35);
    mac.input_type = floats ? r.float_type() : r.pick({NPU_TYPE_U8, NPU_TYPE_I8, NPU_TYPE_I16});
    mac.weights.type =
        floats && r.chance(60)
            ? r.float_type()
            : r.pick({NPU_TYPE_U8, NPU_TYPE_I8, NPU_TYPE_I8, NPU_TYPE_I4, NPU_TYPE_I16});
    mac.accumulator_type = floats ? NPU_TYPE_F32 : r.chance(80) ? NPU_TYPE_I32 : NPU_TYPE_I64;
    if (r.chance(40)) {  // what most models have
        mac.input_type = floats ? std::uint32_t{NPU_TYPE_F32} : r.pick({NPU_TYPE_U8, NPU_TYPE_I8});
        mac.weights.type = mac.input_type;
        mac.accumulator_type = floats ? NPU_TYPE_F32 : NPU_TYPE_I32;
    }
    mac.input_zero_point = r.zero_point(mac.input_type);
    mac.weights.zero_point = r.chance(30) ? 0 : r.zero_point(mac.weights.type);
    mac.result = r.result(floats, npu_type_bits(mac.input_type) + npu_type_bits(mac.weights.type) +
                                      static_cast<int>(std::bit_width(depth)) / 2);
    if (floats && !is_float(mac.weights.type) && r.chance(80)) {
        mac.weight_scale_type = r.float_type();
        mac.weight_offsets = r.chance(40);
        mac.weights.block = r.pick({0, 0, 1, 7, 32});
    }
    return mac;
}

// Returns the size of one batch's weights.
std::uint32_t add_weights(RandomOperands& r, sim::Convolution& conv, std::uint32_t batches) {
    npu_weights& w = conv.mac.weights;
    const std::uint64_t n = conv.output.channels;
    w.layout = conv.depthwise ? std::int64_t{NPU_WEIGHTS_KN} : r.between(0, NPU_WEIGHTS_PACKED);
    std::uint64_t bytes = npu_divide_up(n, NPU_PANEL_CHANNELS) * conv.panel_bytes();
    if (w.layout != NPU_WEIGHTS_PACKED) {
        const bool by_channel = w.layout == NPU_WEIGHTS_NK;
        bytes = npu_divide_up((by_channel ? conv.depth() : n) * npu_type_bits(w.type), 8);
        w.stride = bytes + (r.chance(70) ? 0 : 4 * r.size(5));
        bytes += ((by_channel ? n : conv.depth()) - 1) * w.stride;
    }
    w.address = r.array(bytes * batches, w.type);
    return bytes;
}

void add_tables(RandomOperands& r, sim::Convolution& conv) {
    npu_mac& mac = conv.mac;
    npu_feature_map& output = conv.output;
    const ElementType sums = mac.accumulator_type;
    const std::uint32_t row = output.channels * size_of(sums);
    mac.bias = r.chance(75) ? r.array(row, sums) : NPU_SRAM_NONE;
    mac.partial = r.chance(20) ? r.array(output.height * output.width * row, sums) : NPU_SRAM_NONE;
    if (mac.partial != NPU_SRAM_NONE && size_of(mac.result.type) == size_of(sums) && r.chance(70)) {
        output = {mac.partial,     output.height,      output.width,
                  output.channels, output.width * row, row};
    }
    mac.scales = NPU_SRAM_NONE;
    if (mac.result.rounding != NPU_ROUND_NONE && r.chance(50)) {
        mac.scales = r.array(output.channels * sizeof(npu_scale), NPU_TYPE_I64);
        const std::uint32_t sensible = r.chance(85) ? output.channels : 0;
        for (std::uint32_t n = 0; n < sensible; ++n) {
            r.put(mac.scales, n, r.scale(mac.result.rounding, 18));
        }
    }
    if (const ElementType type = mac.weight_scale_type; type != NPU_TYPE_NONE) {
        mac.weight_scales =
            r.array(conv.weight_scale_count() * (1 + mac.weight_offsets) * size_of(type), type);
    }
}

std::uint32_t channels(RandomOperands& r) {
    return r.chance(30) ? 8 * r.size(12) : r.size(r.pick({4, 40, 200}));
}

// An output's height or width: mostly the one that a framework would give.
std::uint32_t windows_along(RandomOperands& r, std::uint32_t size, std::uint32_t stride) {
    return r.chance(70) ? npu_divide_up(size, stride) : r.size(size + 3);
}

Bytes conv(RandomOperands& r, npu_opcode opcode) {
    npu_cmd_conv c{.header = header<npu_cmd_conv>(opcode), .window = r.window()};
    c.input = {
        .height = r.size(24), .width = r.size(r.pick({24, 24, 200})), .channels = channels(r)};
    c.output = {.height = windows_along(r, c.input.height, c.window.stride_y),
                .width = windows_along(r, c.input.width, c.window.stride_x),
                .channels = opcode == NPU_OP_CONV ? channels(r)
                                                  : c.input.channels * r.pick({1, 1, 1, 2, 3, 8})};
    sim::Convolution conv(c);
    limit_work(npu_map_elements(&c.output) * conv.depth());
    conv.mac = mac_types(r, conv.depth());
    c.input = r.map(c.input.height, c.input.width, c.input.channels, conv.mac.input_type);
    conv.output = r.map(c.output.height, c.output.width, c.output.channels, conv.mac.result.type);
    add_weights(r, conv, 1);
    add_tables(r, conv);
    c.output = conv.output;
    c.mac = conv.mac;
    return stream_of(c);
}

Bytes matmul(RandomOperands& r) {
    npu_cmd_matmul c{.header = header<npu_cmd_matmul>(NPU_OP_MATMUL),
                     .batches = r.size(4),
                     .m = r.size(r.pick({2, 20, 300})),
                     .n = channels(r),
                     .k = r.chance(10) ? 256 * r.size(24) : r.size(r.pick({40, 700}))};
    limit_work(std::uint64_t{c.batches} * c.m * c.n * c.k);
    sim::Convolution conv(c);
    conv.mac = mac_types(r, c.k);
    const npu_feature_map input = r.map(c.batches, c.m, c.k, conv.mac.input_type);
    conv.output = r.map(c.batches, c.m, c.n, conv.mac.result.type);
    const bool batched = r.chance(50);
    const std::uint32_t bytes = add_weights(r, conv, batched ? c.batches : 1);
    add_tables(r, conv);
    c.input = {input.address, input.pixel_stride, r.chance(90) ? input.row_stride : 0};
    c.output = {conv.output.address, conv.output.pixel_stride, conv.output.row_stride};
    c.weights_batch_stride = batched ? bytes : 0;
    c.mac = conv.mac;
    return stream_of(c);
}

ElementType compute_type(RandomOperands& r) {
    return r.pick({NPU_TYPE_I32, NPU_TYPE_I32, NPU_TYPE_F32, NPU_TYPE_F32, NPU_TYPE_I64});
}

npu_operand operand(RandomOperands& r, const Extents& shape, ElementType compute) {
    npu_operand o{.type = is_float(compute) && r.chance(75) ? r.float_type() : r.integer_type()};
    o.block = r.block(shape, o.type, true);
    if (!is_float(o.type) && r.chance(60)) {
        o.zero_point = r.chance(90) ? r.zero_point(o.type) : r.between(INT32_MIN, INT32_MAX);
        o.rounding = r.rounding();
        o.scale = r.scale(o.rounding, 9);
    }
    return o;
}

Bytes elementwise(RandomOperands& r) {
    npu_cmd_elementwise c{.header = header<npu_cmd_elementwise>(NPU_OP_ELEMENTWISE)};
    const Extents shape = extents(r, c.extent);
    c.compute_type = compute_type(r);
    do {
        c.function = r.between(0, sim::kFunctionLimit - 1);
    } while (sim::arity(c.function, c.compute_type) == 0);
    c.result = r.result(is_float(c.compute_type), 10);
    c.output = r.block(shape, c.result.type, false);
    for (npu_operand& o : std::span(c.operand, sim::arity(c.function, c.compute_type))) {
        if (r.chance(20)) {
            o.block.address = NPU_SRAM_NONE;
            o.immediate = is_float(c.compute_type) ? std::bit_cast<std::int32_t>(r.any_float())
                                                   : r.between(-3, 40);
            continue;
        }
        o = operand(r, shape, c.compute_type);
        if (size_of(o.type) == size_of(c.result.type) && r.chance(20)) {
            o.block = c.output;
        }
    }
    return stream_of(c);
}

// The chain has its extents, its result and its output.
void add_steps(RandomOperands& r, npu_cmd_chain& c) {
    const bool floats = is_float(c.compute_type);
    const std::int64_t operands = r.between(1, NPU_CHAIN_OPERANDS);
    for (npu_operand& o : std::span(c.operand, operands)) {
        o = operand(r, std::to_array(c.extent), c.compute_type);
        if (size_of(o.type) == size_of(c.result.type) && c.sums == 0 && r.chance(30)) {
            o.block = c.output;
        }
    }
    for (__u32& constant : c.constant) {
        constant = floats ? std::bit_cast<std::int32_t>(r.any_float()) : r.between(-3, 40);
    }
    c.steps = r.size(NPU_CHAIN_STEPS);
    for (int i = 0; i < c.steps; ++i) {
        npu_chain_step& step = c.step[i];
        do {
            step.function =
                r.between(0, r.chance(80) ? std::uint32_t{NPU_FN_MUL} : sim::kFunctionLimit - 1);
        } while (sim::arity(step.function, c.compute_type) == 0);
        for (__u8& value : std::span(step.value, sim::arity(step.function, c.compute_type))) {
            value = i > 0 && r.chance(60) ? NPU_CHAIN_FIRST_RESULT + i - r.size(i)
                    : r.chance(70)        ? r.between(0, operands - 1)
                                   : r.between(NPU_CHAIN_OPERANDS, NPU_CHAIN_FIRST_RESULT - 1);
        }
    }
}

npu_cmd_chain chain_of_any_type(RandomOperands& r) {
    npu_cmd_chain c{.header = header<npu_cmd_chain>(NPU_OP_CHAIN)};
    c.compute_type = r.pick({NPU_TYPE_I32, NPU_TYPE_F32, NPU_TYPE_F32});
    c.result = r.result(is_float(c.compute_type), 10);
    return c;
}

Bytes chain(RandomOperands& r) {
    npu_cmd_chain c = chain_of_any_type(r);
    Extents stored = extents(r, c.extent);
    c.sums = is_float(c.compute_type) && r.chance(40);
    stored.back() = c.sums != 0 ? 1 : stored.back();
    c.output = r.block(stored, c.result.type, false);
    c.output.stride[NPU_DIMS - 1] *= c.sums == 0;
    add_steps(r, c);
    return stream_of(c);
}

Bytes fused(RandomOperands& r) {
    npu_cmd_fused c{.header = header<npu_cmd_fused>(NPU_OP_FUSED), .region = NPU_REGION_SRAM};
    const Bytes product =
        r.chance(35) ? matmul(r) : conv(r, r.chance(50) ? NPU_OP_CONV : NPU_OP_DEPTHWISE);
    std::memcpy(&c.product, product.data(), product.size());
    const sim::Convolution conv(c);
    const npu_feature_map& map = conv.output;
    limit_work(npu_map_elements(&map) * 16);
    do {
        c.chain = chain_of_any_type(r);
    } while (size_of(c.chain.result.type) != size_of(conv.mac.result.type));
    std::ranges::copy(Extents{1, map.height, map.width, map.channels}, c.chain.extent);
    const auto stride = [](std::uint32_t bytes) { return static_cast<std::int32_t>(bytes); };
    c.chain.output = {map.address,
                      {0, stride(map.row_stride), stride(map.pixel_stride),
                       stride(size_of(conv.mac.result.type))}};
    add_steps(r, c.chain);
    return stream_of(c);
}

Bytes lookup(RandomOperands& r) {
    npu_cmd_lookup c{.header = header<npu_cmd_lookup>(NPU_OP_LOOKUP)};
    const Extents shape = extents(r, c.extent);
    c.input_type =
        r.chance(60) ? r.pick({NPU_TYPE_U8, NPU_TYPE_I8}) : r.between(NPU_TYPE_BOOL, NPU_TYPE_I32);
    c.output_type = r.chance(80) ? r.integer_type() : r.float_type();
    c.entries = r.chance(50) ? 256 : r.size(600);
    c.first = r.chance(50) ? 0 : r.between(-300, 100);
    c.table = r.array(c.entries * size_of(c.output_type), c.output_type);
    c.output = r.block(shape, c.output_type, false);
    const bool in_place = size_of(c.input_type) == size_of(c.output_type) && r.chance(20);
    c.input = in_place ? c.output : r.block(shape, c.input_type, true);
    return stream_of(c);
}

Bytes pool(RandomOperands& r) {
    npu_cmd_pool c{.header = header<npu_cmd_pool>(NPU_OP_POOL), .window = r.window()};
    c.kind = r.pick({NPU_POOL_MAX, NPU_POOL_AVERAGE});
    c.input_type = r.chance(35) ? r.float_type() : r.pick({NPU_TYPE_U8, NPU_TYPE_I8, NPU_TYPE_I16});
    c.result = r.result(is_float(c.input_type), 8);
    const npu_feature_map in{.height = r.size(20), .width = r.size(100), .channels = channels(r)};
    const npu_feature_map out{.height = windows_along(r, in.height, c.window.stride_y),
                              .width = windows_along(r, in.width, c.window.stride_x)};
    limit_work(std::uint64_t{out.height} * out.width * in.channels * c.window.height *
               c.window.width);
    c.input = r.map(in.height, in.width, in.channels, c.input_type);
    c.output = r.map(out.height, out.width, in.channels, c.result.type);
    return stream_of(c);
}

Bytes reduce(RandomOperands& r) {
    npu_cmd_reduce c{.header = header<npu_cmd_reduce>(NPU_OP_REDUCE)};
    const Extents shape = extents(r, c.extent);
    c.compute_type = compute_type(r);
    c.reduction = r.between(NPU_REDUCE_SUM, NPU_REDUCE_ARG_MAX);
    c.axes = r.between(0, 15);
    const bool by_index = sim::finds_index(c.reduction);
    c.result = r.result(is_float(c.compute_type) && !by_index, 10);
    c.resume = !by_index && c.result.type == c.compute_type && r.chance(70);
    c.input = operand(r, shape, c.compute_type);
    const sim::ReducedAxes axes(c);
    c.output = r.block(axes.kept, c.result.type, false);
    for (int d = 0; d < NPU_DIMS; ++d) {
        c.output.stride[d] *= axes.folded[d] == 1;
    }
    return stream_of(c);
}

std::uint32_t resize_taps(RandomOperands& r, std::uint32_t count, std::uint32_t size,
                          std::uint8_t mode) {
    const std::uint32_t table = r.array(count * sizeof(npu_resize_tap), NPU_TYPE_I32);
    const std::uint32_t sensible = r.chance(90) ? count : 0;
    for (std::uint32_t i = 0; i < sensible; ++i) {
        const auto index = static_cast<std::uint32_t>(r.between(0, size));
        const auto part = static_cast<std::int32_t>(r.between(-512, 1024));
        npu_resize_tap tap{{index, index + 1}, {1024 - part, part}};
        for (std::int32_t& weight : std::span(tap.weight, mode == NPU_RESIZE_FLOAT ? 2 : 0)) {
            weight = std::bit_cast<std::int32_t>(static_cast<float>(weight) / 1023);
        }
        r.put(table, i, tap);
    }
    return table;
}

Bytes resize(RandomOperands& r) {
    npu_cmd_resize c{.header = header<npu_cmd_resize>(NPU_OP_RESIZE)};
    c.mode = r.between(NPU_RESIZE_NEAREST, NPU_RESIZE_FLOAT);
    c.type = c.mode != NPU_RESIZE_FIXED && r.chance(50) ? r.float_type() : r.integer_type();
    const std::uint32_t sizes[] = {r.size(12), r.size(12), r.size(24), r.size(150), channels(r)};
    limit_work(std::uint64_t{sizes[2]} * sizes[3] * sizes[4] * 8);
    c.input = r.map(sizes[0], sizes[1], sizes[4], c.type);
    c.output = r.map(sizes[2], sizes[3], sizes[4], c.type);
    c.rows = resize_taps(r, c.output.height, c.input.height, c.mode);
    c.columns = resize_taps(r, c.output.width, c.input.width, c.mode);
    c.row_origin = r.between(-1, 2);
    c.column_origin = r.between(-1, 2);
    return stream_of(c);
}

Bytes stream_matmul(RandomOperands& r) {
    npu_cmd_stream_matmul c{.header = header<npu_cmd_stream_matmul>(NPU_OP_STREAM_MATMUL),
                            .m = r.size(r.pick({2, 11})),
                            .n = channels(r),
                            .k = r.chance(10) ? 256 * r.size(12) : r.size(r.pick({40, 700})),
                            .region = NPU_REGION_SRAM};
    limit_work(std::uint64_t{c.m} * c.n * c.k);
    sim::Convolution conv(c);
    do {
        conv.mac = mac_types(r, c.k);
    } while (!is_float(conv.mac.weights.type));
    const npu_feature_map input = r.map(1, c.m, c.k, conv.mac.input_type);
    conv.output = r.map(1, c.m, c.n, conv.mac.result.type);
    npu_weights& w = conv.mac.weights;
    w.stride = c.k * size_of(w.type) + (r.chance(70) ? 0 : 4 * r.size(5));
    c.weights = r.array((c.n - 1) * w.stride + c.k * size_of(w.type), w.type);
    add_tables(r, conv);
    c.input = input.address;
    c.input_stride = input.pixel_stride;
    c.output = conv.output.address;
    c.output_stride = conv.output.pixel_stride;
    c.mac = conv.mac;
    return stream_of(c);
}

Bytes block_matmul(RandomOperands& r) {
    const std::vector<npu_block_format> formats = block_formats();
    npu_cmd_block_matmul c{.header = header<npu_cmd_block_matmul>(NPU_OP_BLOCK_MATMUL),
                           .m = r.size(20),
                           .n = r.size(150),
                           .accumulate = r.chance(30),
                           .region = NPU_REGION_SRAM,
                           .format = formats[r.between(0, std::ssize(formats) - 1)]};
    c.k = c.format.group * r.size(512 / c.format.group);
    limit_work(std::uint64_t{c.m} * c.n * c.k);
    const npu_feature_map input = r.map(1, c.m, c.k, NPU_TYPE_F32);
    const npu_feature_map output = r.map(1, c.m, c.n, NPU_TYPE_F32);
    c.input = input.address;
    c.input_stride = input.pixel_stride;
    c.output = output.address;
    c.output_stride = output.pixel_stride;
    const std::uint32_t bytes = npu_panel_bytes(c.format, c.k);
    const std::uint32_t panels = npu_divide_up(c.n, NPU_PANEL_CHANNELS);
    c.panel_stride = bytes + r.pick({0, 0, 2, 64});
    c.weights = r.array((panels - 1) * c.panel_stride + bytes, r.pick({NPU_TYPE_F16, NPU_TYPE_U8}));
    return stream_of(c);
}

Bytes attempt(RandomOperands& r, npu_opcode opcode) {
    switch (opcode) {
    case NPU_OP_COPY: return copy(r);
    case NPU_OP_FILL: return fill(r);
    case NPU_OP_GATHER:
    case NPU_OP_SCATTER: return indexed(r, opcode);
    case NPU_OP_DECOMPRESS: return decompress(r);
    case NPU_OP_CONV:
    case NPU_OP_DEPTHWISE: return conv(r, opcode);
    case NPU_OP_MATMUL: return matmul(r);
    case NPU_OP_STREAM_MATMUL: return stream_matmul(r);
    case NPU_OP_BLOCK_MATMUL: return block_matmul(r);
    case NPU_OP_ELEMENTWISE: return elementwise(r);
    case NPU_OP_CHAIN: return chain(r);
    case NPU_OP_FUSED: return fused(r);
    case NPU_OP_LOOKUP: return lookup(r);
    case NPU_OP_POOL: return pool(r);
    case NPU_OP_REDUCE: return reduce(r);
    case NPU_OP_RESIZE: return resize(r);
    default: return stream_of(header<npu_cmd_header>(NPU_OP_NOP));
    }
}

}  // namespace

std::vector<npu_block_format> block_formats() {
    std::vector<npu_block_format> formats;
    for (const __u8 bits : {4, 5, 6, 8}) {
        for (const __u8 offsets : {0, 1}) {
            formats.insert(
                formats.end(),
                {{bits, offsets, 32, 32}, {bits, offsets, 32, 256}, {bits, offsets, 16, 256}});
        }
    }
    return formats;
}

Bytes random_command(npu_opcode opcode, std::uint64_t seed, std::span<std::byte> sram) {
    RandomOperands operands(seed, sram);
    while (true) {
        try {
            return attempt(operands, opcode);
        } catch (const SramFull&) {
            operands.clear();
        }
    }
}

}  // namespace npu::test
