// SPDX-License-Identifier: MIT
#include <algorithm>

#include "umd/compiler/codegen/codegen.hpp"

namespace npu::umd {
namespace {

// The positions of a view that has been split into runs.
Placed positions(const Placed& runs) {
    return {runs.indexed(runs.rank() - 1, 0), runs.region};
}

// Runs are cut only at multiples of the widest element, and of a fill's pattern.
Tiler run_tiler(Emitter& emitter, const Shape& shape) {
    std::vector<Axis> axes = axes_of(shape, NPU_DIMS + 1);
    axes.back().granule = sizeof(std::uint64_t);
    Tiler tiler(emitter, axes);
    tiler.limit(element_count, NPU_MAX_DMA_BYTES);
    return tiler;
}

bool is_resident(const Emitter& emitter, const View& view) {
    return emitter.plan().buffer(view).region == NPU_REGION_SRAM;
}

}  // namespace

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Copy&) {
    View source = kernel.inputs[0];
    View destination = kernel.output;
    split_into_runs({&source, &destination});
    // Memory is read and written in the order in which it lies; elements are shuffled in SRAM.
    const bool shuffles = source.shape.back() < 16;
    const bool through_sram = !is_resident(emitter, source) && !is_resident(emitter, destination);
    Tiler tiler = run_tiler(emitter, source.shape);
    const auto from = tiler.read(source, one_to_one(source.rank()),
                                 shuffles || through_sram ? Need::AnyStrides : Need::Nothing);
    const auto to = tiler.write(destination, one_to_one(source.rank()),
                                shuffles ? Need::AnyStrides : Need::Nothing);
    tiler.run([&](const Tile&) { emitter.copy(tiler[from], tiler[to]); });
}

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Fill& fill) {
    View destination = kernel.output;
    split_into_runs({&destination});
    Tiler tiler = run_tiler(emitter, destination.shape);
    const auto to = tiler.write(destination, one_to_one(destination.rank()), Need::Nothing);
    tiler.run([&](const Tile& tile) {
        npu_cmd_fill command{.run = static_cast<__u32>(tile.back().size),
                             .pattern = fill.pattern,
                             .destination = positions(tiler[to]).dma_operand()};
        positions(tiler[to]).write_extent(command.extent);
        emitter.emit(NPU_OP_FILL, command);
    });
}

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Indexed& indexed) {
    View table = indexed.scatter ? kernel.output : kernel.inputs[0];
    View data = indexed.scatter ? kernel.inputs[0] : kernel.output;
    View indices = kernel.inputs[1];
    split_into_runs({&table, &data}, &indices);
    const std::vector<Reach> reach = one_to_one(data.rank());
    Tiler tiler = run_tiler(emitter, data.shape);
    const auto rows = tiler.read(table, reach, Need::Nothing);
    const auto index = tiler.read(indices, reach, Need::AnyStrides);
    const auto dense = indexed.scatter ? tiler.read(data, reach, Need::Rows)
                                       : tiler.write(data, reach, Need::Rows);
    tiler.run([&](const Tile& tile) {
        npu_cmd_indexed command{
            .run = static_cast<__u32>(tile.back().size),
            .rows = static_cast<__u32>(indexed.rows),
            .row_stride = static_cast<__u64>(indexed.row_stride),
            .table = positions(tiler[rows]).dma_operand(),
            .data = positions(tiler[dense]).dma_operand(),
            .indices = positions(tiler[index]).dma_operand(),
            .index_type = device_type(indices.type),
            .add_type = indexed.adds ? device_type(kernel.output.type) : __u8{NPU_TYPE_NONE},
        };
        positions(tiler[dense]).write_extent(command.extent);
        emitter.emit(indexed.scatter ? NPU_OP_SCATTER : NPU_OP_GATHER, command);
    });
}

}  // namespace npu::umd
