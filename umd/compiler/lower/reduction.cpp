// SPDX-License-Identifier: MIT
#include <algorithm>
#include <bit>
#include <numeric>

#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

std::int64_t folded_count(const Lowering& l) {
    return element_count(l.input().shape) / element_count(l.output().shape);
}

View fold(Lowering& l, const VectorMath& math, npu_reduction reduction, const Term& source) {
    const auto axes = resolve_axes(l.attributes().integers("axes"), l.input().shape.size());
    return l.reshaped(math.reduce(reduction, source, axes), l.output().shape);
}

template <npu_reduction kReduction>
void fold_stored(Lowering& l) {
    const VectorMath math(l, compute_type_for(l.input().type));
    const View result = fold(l, math, kReduction, l.in());
    math.into(l.out(), NPU_FN_MOVE, {result}, plain_result(l.output().type));
}

// A NaN replaces nothing, so a fold that starts from a number passes over them all.
View find_number(Lowering& l, bool greatest) {
    const View found =
        l.temporary(DataType::Float32, with_ones(l.input().shape, l.attributes().integers("axes")));
    l.add(kernel::Reduce{greatest ? NPU_REDUCE_MAX : NPU_REDUCE_MIN, DataType::Float32, 0,
                         greatest ? -HUGE_VALF : HUGE_VALF},
          {l.in()}, found);
    return l.reshaped(found, l.output().shape);
}

template <bool kGreatest>
void find_value(Lowering& l) {
    const VectorMath math(l, compute_type_for(l.input().type));
    if (is_float(l.input().type) && l.attributes().text("nan") == "ignore") {
        return math.into(l.out(), NPU_FN_MOVE, {find_number(l, kGreatest)},
                         plain_result(l.output().type));
    }
    const View result = math.minding_nans(kGreatest, l.in(), [&](const View& x, bool greatest) {
        return fold(l, math, greatest ? NPU_REDUCE_MAX : NPU_REDUCE_MIN, x);
    });
    math.into(l.out(), NPU_FN_MOVE, {result}, plain_result(l.output().type));
}

// A mean's division is merged into the multiplier, which is first scaled up to keep its precision.
void quantized_sum(Lowering& l, std::int64_t divisor) {
    Multiplier multiplier = Multiplier::of(real_scale(l.input()) / real_scale(l.output()));
    const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor))) - 1;
    const int shift = std::min(bits, 31 + multiplier.exponent);
    multiplier.fraction =
        static_cast<std::int32_t>((std::int64_t{multiplier.fraction} << shift) / divisor);
    multiplier.exponent -= shift;
    const VectorMath i32(l, DataType::Int32);
    i32.finish(NPU_FN_MOVE, {fold(l, i32, NPU_REDUCE_SUM, centred(l))},
               Scaling::twice_rounded(multiplier));
}

void lower_sum(Lowering& l) {
    l.input().quantization.present() ? quantized_sum(l, 1) : fold_stored<NPU_REDUCE_SUM>(l);
}

void lower_mean(Lowering& l) {
    if (l.input().quantization.present()) {
        return quantized_sum(l, folded_count(l));
    }
    const VectorMath math(l, is_float(l.input().type) ? DataType::Float32 : DataType::Int64);
    math.finish(NPU_FN_DIV, {fold(l, math, NPU_REDUCE_SUM, l.in()), folded_count(l)});
}

// `output` has no `axis`.
void index_into(Lowering& l, const View& output, bool greatest, const View& input,
                std::size_t axis) {
    const std::int64_t count = input.shape[axis];
    const DataType compute_type = compute_type_for(input.type);
    if (count * size_of(input.type) <= kernel::kMaxIndexedBytes) {
        const npu_reduction by_index = greatest ? NPU_REDUCE_ARG_MAX : NPU_REDUCE_ARG_MIN;
        return l.add(kernel::Reduce{by_index, compute_type, 0}, {input}, output.with_axis(axis));
    }
    // Too long for one command: find the value, then the lowest position that has it. None has it
    // if it is a NaN, which then came first.
    const VectorMath math(l, compute_type);
    const VectorMath i32(l, DataType::Int32);
    const auto axes = resolve_axes({static_cast<std::int64_t>(axis)}, input.rank());
    const View best = math.reduce(greatest ? NPU_REDUCE_MAX : NPU_REDUCE_MIN, input, axes);
    const View found = math(NPU_FN_EQUAL, {input, best}, flag_result());
    Integers positions(count);
    std::iota(positions.begin(), positions.end(), 0);
    Shape along(input.rank(), 1);
    along[axis] = count;
    const View candidates = i32(
        NPU_FN_SELECT, {found, l.reshaped(l.integers(DataType::Int32, positions), along), count});
    const View lowest = i32.reduce(NPU_REDUCE_MIN, candidates, axes).indexed(axis, 0);
    i32.into(output, NPU_FN_FLOOR_MOD, {lowest, count}, plain_result(output.type));
}

template <bool kGreatest>
void find_index(Lowering& l) {
    const std::size_t axis = l.attributes().integer("axis");
    if (!is_float(l.input().type) || l.attributes().text("nan") == "first") {
        return index_into(l, l.out(), kGreatest, l.in(), axis);
    }
    // The first element that is the best value, be that a NaN.
    const VectorMath f(l, DataType::Float32);
    const auto axes = resolve_axes({static_cast<std::int64_t>(axis)}, l.in().rank());
    const View best = f.minding_nans(kGreatest, l.in(), [&](const View& x, bool greatest) {
        return f.reduce(greatest ? NPU_REDUCE_MAX : NPU_REDUCE_MIN, x, axes);
    });
    const npu_result flag = saturating(DataType::UInt8);
    View found = f(NPU_FN_EQUAL, {l.in(), best}, flag);
    if (l.attributes().text("nan") == "propagate") {
        found = VectorMath(l, DataType::Int32)(NPU_FN_OR, {found, f.is_nan(l.in())}, flag);
    }
    index_into(l, l.out(), true, found, axis);
}

void lower_l2_normalize(Lowering& l) {
    const VectorMath f(l, DataType::Float32);
    const View squares = f.reduce_rows(NPU_REDUCE_SUM, f(NPU_FN_MUL, {l.in(), l.in()}));
    f.finish(NPU_FN_DIV, {l.in(), f(NPU_FN_MAX, {1e-6F, f(NPU_FN_SQRT, {squares})})});
}

View mean_from_axis(const Lowering& l, const VectorMath& f, const View& values) {
    const std::size_t first = l.attributes().integer("axis");
    std::vector<bool> axes(first, false);
    axes.resize(values.rank(), true);
    const std::int64_t count = element_count(dimensions(values.shape, first, values.rank()));
    return f(NPU_FN_DIV, {f.reduce(NPU_REDUCE_SUM, values, axes), count});
}

// Divides by the root mean square, then applies the node's scale and bias, if it has them. `values`
// is called for each use, since a few steps of a chain cost less than storing their result.
void normalize(Lowering& l, const VectorMath& f, const std::function<View()>& values) {
    const auto epsilon = static_cast<float>(l.attributes().real("epsilon"));
    const View x = values();
    const View square = mean_from_axis(l, f, f(NPU_FN_MUL, {x, x}));
    const View factor = f(NPU_FN_DIV, {1, f(NPU_FN_SQRT, {f(NPU_FN_ADD, {square, epsilon})})});
    Terms last{values(), factor};
    if (l.has_input(1)) {
        last = {f(NPU_FN_MUL, last), l.in(1)};
    }
    if (l.has_input(2)) {
        return f.finish(NPU_FN_ADD, {f(NPU_FN_MUL, last), l.in(2)});
    }
    f.finish(NPU_FN_MUL, last);
}

// A mean's rounding error follows its size, and would swamp a row that varies little. So each row
// is first measured from its first element.
void lower_layer_norm(Lowering& l) {
    const VectorMath f(l, DataType::Float32);
    View first = l.in();
    for (std::size_t d = l.attributes().integer("axis"); d < first.rank(); ++d) {
        first = first.sliced(d, 0, 1);
    }
    const auto shifted = [&] { return f(NPU_FN_SUB, {l.in(), first}); };
    const View mean = mean_from_axis(l, f, shifted());
    normalize(l, f, [&] { return f(NPU_FN_SUB, {shifted(), mean}); });
}

void lower_rms_norm(Lowering& l) {
    normalize(l, VectorMath(l, DataType::Float32), [&] { return l.in(); });
}

}  // namespace

Lowerers reduction_lowerers() {
    return {
        {"sum", lower_sum},
        {"mean", lower_mean},
        {"product", fold_stored<NPU_REDUCE_PRODUCT>},
        {"reduce_max", find_value<true>},
        {"reduce_min", find_value<false>},
        {"arg_max", find_index<true>},
        {"arg_min", find_index<false>},
        {"l2_normalize", lower_l2_normalize},
        {"layer_norm", lower_layer_norm},
        {"rms_norm", lower_rms_norm},
    };
}

}  // namespace npu::umd
