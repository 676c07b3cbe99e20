// SPDX-License-Identifier: MIT
#include <algorithm>
#include <numeric>

#include "umd/compiler/codegen/codegen.hpp"
#include "umd/compiler/codegen/mac_operands.hpp"

namespace npu::umd {
namespace {

// With more rows, a weight is used often enough to pay for its stop in SRAM.
constexpr std::int64_t kMostStreamedRows = 8;
static_assert(kMostStreamedRows * NPU_MAX_STREAM_DEPTH <= NPU_MAX_STREAM_INPUTS);

npu_matrix matrix_of(const Placed& placed) {
    return {placed.sram_address(), static_cast<__u32>(placed.strides[placed.rank() - 2]),
            static_cast<__u32>(placed.strides[placed.rank() - 3])};
}

// One matrix, if every batch has the same.
View without_repeats(View weights) {
    while (weights.rank() > 2 && (weights.shape[0] == 1 || weights.strides[0] == 0)) {
        weights = weights.indexed(0, 0);
    }
    return weights;
}

bool is_worth_streaming(Emitter& emitter, const Kernel& kernel, const View& weights) {
    return kernel.output.rank() == 2 && kernel.output.shape[0] <= kMostStreamedRows &&
           !is_constant(emitter, weights) && is_float(weights.type) && weights.has_rows() &&
           weights.strides[0] <= UINT32_MAX && !emitter.locate(weights).in_sram();
}

void generate_streamed(Emitter& emitter, const Kernel& kernel, const kernel::Mac& mac,
                       const View& matrix) {
    enum { kM, kN, kK };
    const Placed weights = emitter.locate(matrix);
    const std::int64_t depth = std::min<std::int64_t>(weights.shape[1], NPU_MAX_STREAM_DEPTH);
    const std::int64_t panels =
        NPU_MAX_DMA_BYTES / (NPU_PANEL_CHANNELS * depth * size_of(weights.type));
    const std::vector<Axis> axes{
        {kernel.output.shape[0]},
        {weights.shape[0], panels * NPU_PANEL_CHANNELS, NPU_PANEL_CHANNELS},
        {weights.shape[1], depth}};

    Tiler tiler(emitter, axes);
    const auto to = tiler.write(kernel.output, {{kM}, {kN}}, Need::Rows);
    const auto from = tiler.read(kernel.inputs[kInput], {{kM}, {kK}}, Need::Rows);
    MacOperands operands(emitter, tiler, kernel, mac, axes, {kN}, {kK});
    operands.follow(to, {{kM}, {kN}});
    const auto field = [](std::int64_t value) { return static_cast<__u32>(value); };
    const npu_weights rows{.stride = field(weights.strides[0]),
                           .type = device_type(weights.type),
                           .layout = NPU_WEIGHTS_NK};
    tiler.run([&](const Tile& tile) {
        const Placed output = operands.destination(tile, tiler[to]);
        const std::int64_t offset = weights.offset + tile[kN].begin * weights.strides[0] +
                                    tile[kK].begin * weights.strides[1];
        operands.emit(tile, npu_cmd_stream_matmul{.m = field(tile[kM].size),
                                                  .n = field(tile[kN].size),
                                                  .k = field(tile[kK].size),
                                                  .region = weights.region,
                                                  .weights = static_cast<__u64>(offset),
                                                  .input = tiler[from].sram_address(),
                                                  .input_stride = field(tiler[from].strides[0]),
                                                  .output = output.sram_address(),
                                                  .output_stride = field(output.strides[0]),
                                                  .mac = operands.descriptor(tile, rows)});
    });
}

}  // namespace

void generate(Emitter& emitter, const Kernel& kernel, const kernel::MatMul& matmul) {
    const View shared = without_repeats(kernel.inputs[kWeights]);
    if (is_worth_streaming(emitter, kernel, shared)) {
        return generate_streamed(emitter, kernel, matmul.mac, shared);
    }

    // One batch dimension at least, since the command has one.
    const View input = kernel.inputs[kInput].with_axis(0);
    const View weights = kernel.inputs[kWeights].with_axis(0);
    const View output = kernel.output.with_axis(0);
    const int m = static_cast<int>(output.rank()) - 2;
    const int n = m + 1;
    const int k = m + 2;
    std::vector<Axis> axes = axes_of(concatenated(output.shape, {input.shape.back()}), 4);
    axes[n].granule = NPU_PANEL_CHANNELS;
    if (matmul.mac.codes) {
        fix_cut_of_codes(emitter, kernel, axes[k]);
    } else if (shared.rank() == 2) {
        fix_cut_of_sum(emitter, shared, std::span(axes).subspan(k));
    }
    const auto reach = [&](int row, int column) {
        std::vector<Reach> result = one_to_one(m);
        result.insert(result.end(), {{row}, {column}});
        return result;
    };

    Tiler tiler(emitter, axes);
    const auto to = tiler.write(output, reach(m, n), Need::Rows);
    const auto from = tiler.read(input, reach(m, k), Need::Rows);
    MacOperands operands(emitter, tiler, kernel, matmul.mac, axes, {n}, {k});
    operands.follow(to, reach(m, n));
    const bool packed = shared.rank() == 2 && is_constant(emitter, weights);
    if (matmul.mac.codes) {
        operands.pack_codes(shared);
    } else if (packed) {
        streams_packed(emitter, shared) ? operands.stream(shared) : operands.pack(shared);
    } else if (const View columns = weights.swapped(m, n);
               !weights.has_rows() && columns.has_rows()) {
        operands.stage(columns, reach(k, n), Need::Rows, NPU_WEIGHTS_KN, m);
    } else {
        operands.stage(weights, reach(n, k), Need::Rows, NPU_WEIGHTS_NK, m);
    }
    const auto emit = [&](const Tile& tile) {
        const auto size = [&](int axis) { return static_cast<__u32>(tile[axis].size); };
        operands.emit(tile, npu_cmd_matmul{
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
