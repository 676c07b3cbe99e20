// SPDX-License-Identifier: MIT
#include "umd/graph/operators/blocks.hpp"

#include "umd/compiler/lower/blockwise.hpp"
#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

View with_rows(Lowering& l, const View& view) {
    return view.has_rows() ? view : l.dense(view);
}

void lower_block_matmul(Lowering& l) {
    const VectorMath f(l, DataType::Float32);
    const bool narrow = l.output().type != DataType::Float32;
    const View output = narrow ? l.temporary(DataType::Float32, l.output().shape) : l.out();
    const auto batched = [&](const View& matrices) {
        return matrices.broadcast(
            concatenated(dimensions(output.shape, 0, output.rank() - 2),
                         dimensions(matrices.shape, matrices.rank() - 2, matrices.rank())));
    };
    const View input = l.input().type == DataType::Float32 ? l.in() : f(NPU_FN_MOVE, {l.in()});
    l.add(kernel::BlockMatMul{block_format_of(l.attributes())},
          {batched(input), batched(with_rows(l, l.in(1)))}, output);
    if (narrow) {
        f.finish(NPU_FN_MOVE, {output});
    }
}

// Fetches the chosen channels' part of the rows of their panels.
class ChannelReader {
public:
    ChannelReader(Lowering& l, npu_block_format format)
        : l_(l), format_(format), panels_(l.dense(l.in(0))), i64_(l, DataType::Int64) {
        // An index out of range stays so, and cannot overflow.
        npu_result bounded = plain_result(DataType::Int64);
        bounded.min = -1;
        bounded.max = panels_.shape[0] * NPU_PANEL_CHANNELS;
        const View index =
            i64_(NPU_FN_MOVE, {l.reshaped(l.in(1), {element_count(l.input(1).shape)})}, bounded);
        panel_ = i64_(NPU_FN_FLOOR_DIV, {index, NPU_PANEL_CHANNELS});
        channel_ = i64_(NPU_FN_FLOOR_MOD, {index, NPU_PANEL_CHANNELS});
    }

    // [indices, groups, 1, 1]: the groups' scales (0) or offsets (1).
    View group_factors(std::int64_t which) {
        return gather(DataType::Float16, which * NPU_SCALE_ROW_BYTES, {1, 1}, {0, 0}, 2);
    }

    // [indices, groups, blocks, 1]: their multipliers.
    View multipliers(std::int64_t which) {
        const View found =
            gather(DataType::Int8, npu_group_head_bytes(format_) + which * NPU_PANEL_CHANNELS,
                   {format_.group / NPU_SLICE, NPU_SLICE / format_.block},
                   {npu_slice_bytes(format_), npu_multiplier_bytes(format_)}, 1);
        return l_.reshaped(found,
                           {found.shape[0], found.shape[1], format_.group / format_.block, 1});
    }

    // [indices, groups, slices, rows, lane bytes]
    View code_rows() {
        return gather(DataType::UInt8,
                      npu_group_head_bytes(format_) + npu_slice_head_bytes(format_),
                      {format_.group / NPU_SLICE, format_.bits, NPU_LANE_BYTES},
                      {npu_slice_bytes(format_), NPU_CODE_ROW_BYTES, 1}, NPU_LANE_BYTES);
    }

private:
    // The shape and strides are those within a group. A row has `width` bytes for each channel.
    View gather(DataType type, std::int64_t offset, const Shape& shape, const Strides& strides,
                std::int64_t width) {
        const std::int64_t group_bytes = npu_group_bytes(format_);
        const std::int64_t per_panel = panels_.shape[1] / width;
        const View table{panels_.buffer, type, panels_.offset + offset,
                         concatenated({panel_.shape[0], panels_.shape[1] / group_bytes}, shape),
                         concatenated({0, group_bytes}, strides)};
        View index = i64_(NPU_FN_ADD, {i64_(NPU_FN_MUL, {panel_, per_panel}), channel_});
        while (index.rank() < table.rank()) {
            index = index.with_axis(index.rank(), table.shape[index.rank()]);
        }
        View found = l_.temporary(type, table.shape);
        const std::int64_t rows = (panels_.shape[0] - 1) * per_panel + NPU_PANEL_CHANNELS;
        l_.add(kernel::Indexed{false, rows, width}, {table, index}, found);
        return found;
    }

    Lowering& l_;
    npu_block_format format_;
    View panels_;
    VectorMath i64_;
    View panel_;
    View channel_;
};

// From [..., rows, 4] to the codes in order, as [..., 2, 4, 4].
View unpack_codes(Lowering& l, const View& rows, unsigned bits) {
    constexpr std::size_t kRow = 3;
    const VectorMath i32(l, DataType::Int32);
    const auto field = [&](const View& source, const Integers& shifts, int mask) {
        const View by = l.reshaped(l.integers(DataType::Int32, shifts), {2, 4, 1});
        return i32(NPU_FN_AND, {i32(NPU_FN_SHIFT_RIGHT, {source, by}), mask});
    };
    View low = field(rows.sliced(kRow, 0, 4).with_axis(kRow), {0, 0, 0, 0, 4, 4, 4, 4}, 15);
    if (bits == 4) {
        return low;
    }
    const View extra = rows.sliced(kRow, 4, bits - 4).with_axis(kRow + 1);
    const View high = bits == 5 ? field(extra, {0, 1, 2, 3, 4, 5, 6, 7}, 1)
                                : field(extra, {0, 2, 4, 6, 0, 2, 4, 6}, 3);
    return i32(NPU_FN_OR, {low, i32(NPU_FN_SHIFT_LEFT, {high, 4})});
}

void lower_block_gather(Lowering& l) {
    const npu_block_format format = block_format_of(l.attributes());
    const VectorMath f(l, DataType::Float32);
    ChannelReader reader(l, format);
    const auto factors = [&](std::int64_t which) {
        const View shared = reader.group_factors(which);
        return format.group == format.block ? shared
                                            : f(NPU_FN_MUL, {shared, reader.multipliers(which)});
    };
    const View rows = reader.code_rows();
    const View codes =
        l.reshaped(format.bits == 8 ? rows : unpack_codes(l, rows, format.bits),
                   {rows.shape[0], rows.shape[1], format.group / format.block, format.block});
    View weights = f(NPU_FN_MUL, {{codes, npu_code_zero(format)}, factors(0)});
    if (format.offsets != 0) {
        weights = f(NPU_FN_ADD, {weights, factors(1)});
    }
    f.finish(NPU_FN_MOVE, {l.reshaped(weights, l.output().shape)});
}

}  // namespace

Lowerers block_lowerers() {
    return {{"block_gather", lower_block_gather},
            {"block_matmul", lower_block_matmul},
            {"blockwise_linear", lower_blockwise_linear},
            {"dequantize_blocks", lower_dequantize_blocks}};
}

}  // namespace npu::umd
