// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/vector_math.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace npu::umd {
namespace {

// Each addition can lose 2^-24 of the sum, and four rounds of this many cover the largest tensor.
constexpr std::int64_t kMostSummed = 256;

std::int64_t count_along(const Shape& shape, const std::vector<bool>& axes) {
    std::int64_t count = 1;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        count *= axes[d] ? shape[d] : 1;
    }
    return count;
}

// The source with the axes as its last dimension, if the lanes can share each sum.
std::optional<View> as_rows(const View& source, const std::vector<bool>& axes) {
    const std::int64_t count = count_along(source.shape, axes);
    std::size_t kept = source.rank();
    while (kept > 0 && (axes[kept - 1] || source.shape[kept - 1] == 1)) {
        --kept;
    }
    if (count < NPU_SUM_LANES || count > NPU_SUM_LANES * kMostSummed ||
        count != element_count(dimensions(source.shape, kept, source.rank()))) {
        return {};
    }
    const std::optional<View> rows =
        source.reshaped(concatenated(dimensions(source.shape, 0, kept), {count}));
    return rows && rows->has_rows() ? rows : std::nullopt;
}

std::int64_t immediate_bits(const Term& term, DataType compute_type) {
    if (compute_type != DataType::Float32) {
        return std::get<std::int64_t>(term.number);
    }
    return std::bit_cast<std::uint32_t>(
        std::visit([](auto value) { return static_cast<float>(value); }, term.number));
}

}  // namespace

Term centred(Lowering& l, std::size_t index, const Scaling& scaling) {
    return {l.in(index), l.input(index).quantization.zero_point(), scaling};
}

DataType compute_type_for(DataType type) {
    if (is_float(type)) {
        return DataType::Float32;
    }
    return type == DataType::Int64 || type == DataType::UInt32 ? DataType::Int64 : DataType::Int32;
}

void VectorMath::into(const View& destination, npu_function function, const Terms& terms,
                      const npu_result& result) const {
    kernel::Elementwise operation{
        .compute_type = type_, .steps = {{static_cast<__u8>(function)}}, .result = result};
    std::vector<View> inputs;
    __u8* value = operation.steps[0].value;
    for (const Term& term : terms) {
        if (term.view.present()) {
            *value++ = inputs.size();
            inputs.push_back(term.view.broadcast(destination.shape));
            operation.operands.push_back({.zero_point = term.zero_point,
                                          .scale = term.scaling.scale,
                                          .rounding = static_cast<__u8>(term.scaling.rounding)});
        } else {
            *value++ = NPU_CHAIN_OPERANDS + operation.constants.size();
            operation.constants.push_back(immediate_bits(term, type_));
        }
    }
    l_.add(std::move(operation), std::move(inputs), destination);
}

void VectorMath::finish(npu_function function, const Terms& terms, const Scaling& scaling) const {
    into(l_.out(), function, terms, result_for(l_.output(), l_.attributes(), scaling));
}

View VectorMath::operator()(npu_function function, const Terms& terms,
                            const npu_result& result) const {
    Shape shape;
    for (const Term& term : terms) {
        shape = broadcast_shapes(shape, term.view.shape);
    }
    View destination = l_.temporary(static_cast<DataType>(result.type), shape);
    into(destination, function, terms, result);
    return destination;
}

// Sums the innermost of the axes that are short enough together, and runs along the next one.
View VectorMath::partial_sums(const View& source, const std::vector<bool>& axes) const {
    Shape shape = source.shape;
    std::size_t cut = shape.size() - 1;
    std::int64_t room = kMostSummed;
    for (; !axes[cut] || shape[cut] <= room; --cut) {
        room /= axes[cut] ? std::exchange(shape[cut], 1) : 1;
    }
    const std::int64_t extent = shape[cut];
    const std::int64_t run = divide_up(extent, divide_up(extent, room));
    const std::int64_t runs = extent / run;
    shape[cut] = divide_up(extent, run);
    View sums = l_.temporary(type_, shape);

    const kernel::Reduce sum{NPU_REDUCE_SUM, type_, 0};
    View whole_runs = source.sliced(cut, 0, runs, run).with_axis(cut + 1, run);
    whole_runs.strides[cut + 1] = source.strides[cut];
    l_.add(sum, {whole_runs}, sums.sliced(cut, 0, runs).with_axis(cut + 1));
    if (runs < shape[cut]) {
        l_.add(sum, {source.sliced(cut, runs * run, extent % run)}, sums.sliced(cut, runs, 1));
    }
    return sums;
}

View VectorMath::reduce(npu_reduction reduction, const Term& source,
                        const std::vector<bool>& axes) const {
    const bool sums_floats = reduction == NPU_REDUCE_SUM && type_ == DataType::Float32;
    const std::optional<View> rows = sums_floats ? as_rows(source.view, axes) : std::nullopt;
    if (sums_floats && !rows && count_along(source.view.shape, axes) > kMostSummed) {
        return reduce(reduction, partial_sums(source.view, axes), axes);
    }
    Shape shape = source.view.shape;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        shape[d] = axes[d] ? 1 : shape[d];
    }
    View destination = l_.temporary(type_, shape);
    if (rows) {
        const Shape sums = concatenated(dimensions(rows->shape, 0, rows->rank() - 1), {1});
        l_.add(kernel::Elementwise{type_,
                                   {{.zero_point = source.zero_point}},
                                   {},
                                   {{NPU_FN_MOVE}},
                                   plain_result(type_),
                                   true},
               {*rows}, *destination.reshaped(sums));
    } else {
        l_.add(kernel::Reduce{reduction, type_, source.zero_point}, {source.view}, destination);
    }
    return destination;
}

View VectorMath::reduce_rows(npu_reduction reduction, const Term& source) const {
    return reduce(reduction, source, resolve_axes({-1}, source.view.rank()));
}

View VectorMath::is_nan(const View& source) const {
    return (*this)(NPU_FN_NOT_EQUAL, {source, source}, saturating(DataType::UInt8));
}

View VectorMath::minding_nans(bool greatest, const View& source,
                              const std::function<View(const View&, bool)>& fold) const {
    const std::string mode = is_float(source.type) ? l_.attributes().text("nan") : "first";
    if (mode == "ignore") {
        const float loser = greatest ? -HUGE_VALF : HUGE_VALF;
        return fold((*this)(greatest ? NPU_FN_MAX : NPU_FN_MIN, {source, loser}), greatest);
    }
    const View found = fold(source, greatest);
    return mode == "first" ? found
                           : (*this)(NPU_FN_SELECT, {fold(is_nan(source), true), NAN, found});
}

Table::Table(Lowering& lowering, DataType input, DataType output,
             const std::function<std::int64_t(std::int32_t)>& function)
    : l_(lowering), first_(static_cast<std::int32_t>(range_of(input).min)) {
    const IntegerRange range = range_of(output);
    Integers values(range_of(input).max - first_ + 1);
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] =
            std::clamp(function(first_ + static_cast<std::int32_t>(i)), range.min, range.max);
    }
    entries_ = l_.integers(output, values);
}

void Table::into(const View& destination, const View& source) const {
    if (size_of(source.type) == 1) {
        l_.add(kernel::Lookup{first_}, {source, entries_}, destination);
        return;
    }
    // 65,536 entries need not fit in SRAM, so the DMA engine picks from them in memory.
    const View indices = VectorMath(l_, DataType::Int32)(NPU_FN_MOVE, {{source, first_}});
    l_.add(kernel::Indexed{false, entries_.shape[0], entries_.strides[0]},
           {entries_.indexed(0, 0).broadcast(destination.shape), indices}, destination);
}

View Table::operator()(const View& source) const {
    View destination = l_.temporary(entries_.type, source.shape);
    into(destination, source);
    return destination;
}

}  // namespace npu::umd
