// SPDX-License-Identifier: MIT
#include <algorithm>
#include <bit>

#include "umd/compiler/codegen/chain.hpp"
#include "umd/compiler/codegen/codegen.hpp"

namespace npu::umd {
namespace {

Tiler block_tiler(Emitter& emitter, std::vector<Axis> axes) {
    Tiler tiler(emitter, std::move(axes));
    tiler.limit(element_count, NPU_MAX_VECTOR_WORK);
    return tiler;
}

void emit_start(Emitter& emitter, Placed folds, float value) {
    for (std::size_t d = 0; d < folds.rank(); ++d) {
        folds.shape[d] = folds.strides[d] == 0 ? 1 : folds.shape[d];
    }
    npu_cmd_elementwise command{
        .operand = {{.block = {NPU_SRAM_NONE}, .immediate = std::bit_cast<std::uint32_t>(value)}},
        .output = folds.block(),
        .function = NPU_FN_MOVE,
        .compute_type = NPU_TYPE_F32,
        .result = plain_result(DataType::Float32)};
    folds.write_extent(command.extent);
    emitter.emit(NPU_OP_ELEMENTWISE, command);
}

}  // namespace

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Elementwise& elementwise) {
    View output =
        elementwise.sums ? kernel.output.broadcast(kernel.inputs[0].shape) : kernel.output;
    std::vector<View> inputs = kernel.inputs;
    std::vector<View*> views{&output};
    for (View& input : inputs) {
        views.push_back(&input);
    }
    coalesce(views, NPU_DIMS);

    std::vector<Axis> axes = axes_of(output.shape, NPU_DIMS);
    axes.back().granule = elementwise.sums ? axes.back().extent : 1;
    Tiler tiler = block_tiler(emitter, axes);
    const auto to = tiler.write(output, one_to_one(output.rank()), Need::AnyStrides);
    tiler.price(vector_price(emitter, steps_of(elementwise)));
    std::vector<Tiler::Operand> from;
    from.reserve(inputs.size());
    for (const View& input : inputs) {
        from.push_back(tiler.read(input, one_to_one(output.rank()), Need::AnyStrides));
    }
    std::vector<Placed> operands(from.size());
    tiler.run([&](const Tile&) {
        std::ranges::transform(from, operands.begin(),
                               [&](Tiler::Operand each) { return tiler[each]; });
        emit_chain(emitter, elementwise, operands, tiler[to]);
    });
}

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Lookup& lookup) {
    View output = kernel.output;
    View input = kernel.inputs[0];
    coalesce({&output, &input}, NPU_DIMS);

    Tiler tiler = block_tiler(emitter, axes_of(output.shape, NPU_DIMS));
    const auto to = tiler.write(output, one_to_one(output.rank()), Need::AnyStrides);
    const auto from = tiler.read(input, one_to_one(output.rank()), Need::AnyStrides);
    const auto table = tiler.read(kernel.inputs[1], {Reach{}}, Need::Dense);
    tiler.price(vector_price(emitter, 1));
    tiler.run([&](const Tile&) {
        npu_cmd_lookup command{.input = tiler[from].block(),
                               .output = tiler[to].block(),
                               .table = tiler[table].sram_address(),
                               .entries = static_cast<__u32>(kernel.inputs[1].shape[0]),
                               .first = lookup.first,
                               .input_type = device_type(input.type),
                               .output_type = device_type(output.type)};
        tiler[to].write_extent(command.extent);
        emitter.emit(NPU_OP_LOOKUP, command);
    });
}

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Reduce& reduce) {
    View input = kernel.inputs[0];
    View output = kernel.output.broadcast(input.shape);
    coalesce({&input, &output}, NPU_DIMS);

    // A partial result stays in the output's slot, so the reduced axes are the innermost loops.
    LoopOrder order;
    std::vector<int> reduced;
    for (int d = 0; d < static_cast<int>(input.rank()); ++d) {
        (output.strides[d] == 0 && output.shape[d] > 1 ? reduced : order).push_back(d);
    }
    std::vector<Axis> axes = axes_of(input.shape, NPU_DIMS);
    if (reduce.reduction == NPU_REDUCE_ARG_MIN || reduce.reduction == NPU_REDUCE_ARG_MAX) {
        // An index cannot be resumed, so its one axis goes among the command's, and stays whole.
        const auto outside = static_cast<int>(input.rank()) - NPU_DIMS;
        if (!reduced.empty() && reduced[0] < outside) {
            input = input.swapped(reduced[0], outside);
            output = output.swapped(reduced[0], outside);
            std::ranges::replace(order, outside, reduced[0]);
            reduced[0] = outside;
            axes = axes_of(input.shape, NPU_DIMS);
        }
        for (const int axis : reduced) {
            axes[axis].granule = axes[axis].extent;
        }
    }
    order.insert(order.end(), reduced.begin(), reduced.end());
    __u8 mask = 0;
    for (const int axis : reduced) {
        const int inner = axis + NPU_DIMS - static_cast<int>(input.rank());
        mask |= inner >= 0 ? 1U << inner : 0U;
    }

    Tiler tiler = block_tiler(emitter, axes);
    const auto to = tiler.write(output, one_to_one(input.rank()), Need::AnyStrides);
    const auto from = tiler.read(input, one_to_one(input.rank()), Need::AnyStrides);
    tiler.price(vector_price(emitter, 1), reduced);
    const auto emit = [&](const Tile& tile) {
        if (reduce.start && Tiler::starts(tile, reduced)) {
            emit_start(emitter, tiler[to], *reduce.start);
        }
        npu_cmd_reduce command{.input = {.block = tiler[from].block(),
                                         .zero_point = reduce.zero_point,
                                         .type = device_type(input.type)},
                               .output = tiler[to].block(),
                               .reduction = static_cast<__u8>(reduce.reduction),
                               .compute_type = device_type(reduce.compute_type),
                               .axes = mask,
                               .resume = reduce.start || !Tiler::starts(tile, reduced),
                               .result = plain_result(output.type)};
        tiler[from].write_extent(command.extent);
        emitter.emit(NPU_OP_REDUCE, command);
    };
    tiler.run(emit, {order});
}

}  // namespace npu::umd
