// SPDX-License-Identifier: MIT
#include <hw/block_format.h>

#include "umd/compiler/codegen/codegen.hpp"

namespace npu::umd {

void generate(Emitter& emitter, const Kernel& kernel, const kernel::BlockMatMul& matmul) {
    const View& input = kernel.inputs[0];
    const int m = static_cast<int>(input.rank()) - 2;
    const int n = m + 1;
    const int k = m + 2;
    std::vector<Axis> axes = axes_of(concatenated(kernel.output.shape, {input.shape.back()}), 3);
    // Each tile of rows streams the weights again, so rows stay together where SRAM allows.
    axes[m].granule = emitter.staging().room() >= 256 << 10 ? 32 : 8;
    axes[n].granule = NPU_PANEL_CHANNELS;
    axes[k].granule = matmul.format.group;
    axes[k].most = NPU_MAX_STREAM_DEPTH;
    std::vector<Reach> input_reach = one_to_one(input.rank());
    input_reach.back().axis = k;

    Tiler tiler(emitter, axes);
    const auto to = tiler.write(kernel.output, one_to_one(input.rank()), Need::Rows);
    const auto from = tiler.read(input, input_reach, Need::Rows);
    const auto weights_in = [=](const TileSize& size) {
        return round_up(size[n], NPU_PANEL_CHANNELS) * size[k];
    };
    tiler.limit([=](const TileSize& size) { return size[m] * size[k]; }, NPU_MAX_STREAM_INPUTS);
    tiler.limit([=](const TileSize& size) { return size[m] * weights_in(size); }, NPU_MAX_MACS);
    // No format takes two bytes for a weight.
    tiler.limit(weights_in, NPU_MAX_DMA_BYTES / 2);

    const Placed weights = emitter.locate(kernel.inputs[1]);
    tiler.run([&](const Tile& tile) {
        std::int64_t offset =
            weights.offset + tile[n].begin / NPU_PANEL_CHANNELS * weights.strides[m] +
            static_cast<std::int64_t>(npu_panel_bytes(matmul.format, tile[k].begin));
        for (int d = 0; d < m; ++d) {
            offset += tile[d].begin * weights.strides[d];
        }
        const auto field = [](std::int64_t value) { return static_cast<__u32>(value); };
        emitter.emit(NPU_OP_BLOCK_MATMUL,
                     npu_cmd_block_matmul{.m = field(tile[m].size),
                                          .n = field(tile[n].size),
                                          .k = field(tile[k].size),
                                          .accumulate = tile[k].begin != 0,
                                          .input = tiler[from].sram_address(),
                                          .input_stride = field(tiler[from].strides[m]),
                                          .output = tiler[to].sram_address(),
                                          .output_stride = field(tiler[to].strides[m]),
                                          .weights = static_cast<__u64>(offset),
                                          .region = weights.region,
                                          .panel_stride = field(weights.strides[m]),
                                          .format = matmul.format});
    });
}

}  // namespace npu::umd
