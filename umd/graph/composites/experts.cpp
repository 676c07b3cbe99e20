// SPDX-License-Identifier: MIT
// The product of a mixture of experts, in which the data choose a matrix for each row.
//
// No command takes an address from data but a gather. So a loop gathers a chosen matrix, in pieces
// that SRAM holds, and multiplies a tile of the rows that chose it. The program's size thus depends
// on neither the number of experts nor that of the rows.
#include "umd/graph/composites/experts.hpp"

#include <hw/commands.h>

#include <bit>

#include "umd/graph/control.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

constexpr std::int64_t kPieceBytes = 512 << 10;
constexpr std::int64_t kMostTileRows = 64;
// Gathering a matrix takes about as long as multiplying so many rows by it.
constexpr std::int64_t kRowsPerGather = 16;

Value times(const Value& x, std::int64_t factor) {
    return factor == 1 ? x : x * x.whole(factor);
}

Value over(const Value& x, std::int64_t divisor) {
    return divisor == 1 ? x : apply("floor_div", {x, x.whole(divisor)});
}

void for_each(Builder& builder, std::int64_t count, const std::function<void(const Value&)>& body) {
    if (count == 1) {
        return body(reshaped(builder.integers({0}), {}));
    }
    repeat(builder, count, {}, [&](const Value& index, const Values&) {
        body(index);
        return Pass();
    });
}

// A pair is a token and one of its choices. A line is a row of float weights, or a panel of blocks.
class Products {
public:
    explicit Products(const Call& c)
        : c_(c),
          weights_(c.in(1)),
          lines_(weights_.shape()[1]),
          line_channels_(c.attributes().has("bits") ? NPU_PANEL_CHANNELS : 1),
          pairs_per_row_(c.in(2).shape()[1] / c.in().shape()[1]) {
        const std::int64_t line_bytes = weights_.shape()[2] * size_of(weights_.type());
        pieces_ = divide_up(lines_, std::max<std::int64_t>(kPieceBytes / line_bytes, 1));
        piece_lines_ = divide_up(lines_, pieces_);
        const Shape shape{c.in(2).count() * pieces_, piece_lines_ * line_channels_};
        results_ = c.builder.add_tensor(
            {{c.builder.name(), TensorRole::Variable, DataType::Float32, shape}});
        c.builder.store(broadcast(results_.scalar(0), shape), results_);
    }

    // The pairs are a list, in which one may come twice.
    void multiply(const Value& expert, const Value& pairs) const {
        const Value rows = over(pairs, pairs_per_row_);
        const Shape& given = c_.in().shape();
        const Value x = gathered(reshaped(c_.in(), {given[0] * given[1], given[2]}), 0, rows);
        for_each(c_.builder, pieces_, [&](const Value& piece) {
            const Value product = by_piece(x, expert, piece);
            c_.builder.update("scatter", {results_, times(pairs, pieces_) + piece, product});
        });
    }

    Value result() const {
        const std::int64_t room = lines_ * line_channels_;
        const std::int64_t channels = c_.attributes().integer("channels", room);
        expect(channels <= room && channels > room - line_channels_,
               "its weights do not have {} channels", channels);
        const Shape shape = concatenated(c_.in(2).shape(), {pieces_ * results_.shape()[1]});
        return sliced(reshaped(snapshot(results_), shape), 2, 0, channels);
    }

private:
    Value by_piece(const Value& x, const Value& expert, const Value& piece) const {
        const Value within =
            c_.builder.integers(sequence(piece_lines_)) + times(piece, piece_lines_);
        const Value lines =
            apply("minimum", {within, within.whole(lines_ - 1)}) + times(expert, lines_);
        // Reshaped only here, since a view of a state that outlasted a write would be a copy.
        const Value table = reshaped(weights_, {weights_.shape()[0] * lines_, weights_.shape()[2]});
        const Value matrix = gathered(table, 0, lines);
        if (line_channels_ == 1) {
            return apply("fully_connected", {x, matrix}, {}, DataType::Float32);
        }
        Attributes format = c_.attributes();
        format.set("channels", piece_lines_ * line_channels_);
        return apply("block_matmul", {x, matrix}, format);
    }

    const Call& c_;
    Value weights_;
    std::int64_t lines_;
    std::int64_t line_channels_;
    std::int64_t pairs_per_row_;
    std::int64_t pieces_;
    std::int64_t piece_lines_;
    Value results_;
};

void pair_by_pair(const Products& products, const Value& choices) {
    for_each(choices.builder(), choices.count(), [&](const Value& pair) {
        const Value expert = cast(gathered(choices, 0, pair), DataType::Int64);
        choices.builder().add("if", {apply("not_equal", {expert, expert.whole(-1)})});
        products.multiply(expert, reshaped(pair, {1}));
        choices.builder().add("end", {});
    });
}

// The pairs are sorted by their expert. Each expert's last tile is filled up with its last pair.
void tile_by_tile(const Products& products, const Value& choices, std::int64_t experts) {
    Builder& builder = choices.builder();
    const std::int64_t pairs = choices.count();
    // This balances the gathers against the half of a tile that each expert wastes.
    const auto best = static_cast<std::uint64_t>(std::sqrt(2 * kRowsPerGather * pairs / experts));
    const std::int64_t rows =
        std::min({static_cast<std::int64_t>(std::bit_floor(best)), kMostTileRows, pairs});
    const std::int64_t most_tiles = pairs / rows + experts;

    const Value order = builder.add("top_k", {choices}, {{"k", pairs}, {"smallest", 1}})[1];
    const Value bins = cast(choices, DataType::Int64) + order.whole(1);  // the first is for -1
    const Value counts =
        apply("scatter_nd", {broadcast(order.whole(1), {pairs}), reshaped(bins, {pairs, 1})},
              {{"shape", Integers{experts + 1}}});
    const Value pairs_so_far = apply("cumulative_sum", {counts}, {{"axis", 0}});
    const Value tiles = over(sliced(counts, 0, 1, experts) + order.whole(rows - 1), rows);
    const Value tiles_so_far = apply("cumulative_sum", {tiles}, {{"axis", 0}});
    const Value last = sliced(pairs_so_far, 0, 1, experts) - order.whole(1);
    const Value origins = sliced(pairs_so_far, 0, 0, experts) - times(tiles_so_far - tiles, rows);

    repeat(builder, most_tiles, {}, [&](const Value& tile, const Values&) {
        const Value done = cast(apply("less_equal", {tiles_so_far, tile}), DataType::Int64);
        const Value expert = reshaped(reduced("sum", done, {0}), {});
        leave_unless(apply("less", {expert, expert.whole(experts)}));
        const Value first = gathered(origins, 0, expert) + times(tile, rows);
        const Value places =
            apply("minimum", {builder.integers(sequence(rows)) + first, gathered(last, 0, expert)});
        products.multiply(expert, gathered(order, 0, places));
        return Pass();
    });
}

Values routed_matmul(const Call& c, const Encoding& result) {
    const Shape x = c.in().shape();
    const Shape weights = c.in(1).shape();
    const Shape choices = c.in(2).shape();
    expect(x.size() == 3 && weights.size() == 3 && choices.size() == 2 && x[0] == choices[0] &&
               (x[1] == 1 || x[1] == choices[1]),
           "its input {}, weights {} and choices {} do not belong together", to_string(x),
           to_string(weights), to_string(choices));
    refuse_if(c.in().count() == 0 || c.in(1).count() == 0 || c.in(2).count() == 0,
              "an empty input");
    refuse_if(!is_real(c.in().tensor()), "an input that is not float");
    refuse_if(!has_type(c.in(2).tensor(), {DataType::Int32, DataType::Int64}),
              "choices that are neither int32 nor int64");

    const Products products(c);
    const Value list = reshaped(c.in(2), {c.in(2).count()});
    if (list.count() <= weights[0]) {
        pair_by_pair(products, list);
    } else {
        tile_by_tile(products, list, weights[0]);
    }
    return {cast(products.result(), result.type)};
}

}  // namespace

Operators composite_experts() {
    return {composite(
        "routed_matmul",
        "Of (x [T, 1 or U, K], weights [E, N, K], choices [T, U]): each row times the matrix that "
        "it chose, or zeros for a choice of -1. Only those matrices are read. With `bits`, the "
        "weights are block-quantized [E, panels, bytes].",
        {3, 3},
        {omissible("bits", Integer), omissible("block", Integer), omissible("group", Integer),
         omissible("offsets", Integer), omissible("channels", Integer)},
        routed_matmul)};
}

}  // namespace npu::umd
