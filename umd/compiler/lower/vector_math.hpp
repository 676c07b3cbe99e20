// SPDX-License-Identifier: MIT
// Arithmetic on whole views, each step a kernel for the vector engine.
#pragma once

#include <cstdint>
#include <functional>
#include <variant>
#include <vector>

#include "umd/compiler/lower/lowering.hpp"
#include "umd/compiler/lower/requantize.hpp"

namespace npu::umd {

// An operand: a number, or a view whose elements lose a zero point and are scaled.
struct Term {
    Term(View elements, std::int32_t less = 0, const Scaling& by = {})
        : view(std::move(elements)), zero_point(less), scaling(by) {}
    Term(std::int64_t value) : number(value) {}
    Term(int value) : number(std::int64_t{value}) {}
    Term(float value) : number(value) {}

    View view;
    std::int32_t zero_point = 0;
    Scaling scaling;
    std::variant<std::int64_t, float> number;
};

using Terms = std::vector<Term>;

// The node's input with its zero point taken off.
Term centred(Lowering& l, std::size_t index = 0, const Scaling& scaling = {});

// The narrowest compute type that holds every value of a type.
DataType compute_type_for(DataType type);

// Terms broadcast against each other, and against the destination.
class VectorMath {
public:
    VectorMath(Lowering& lowering, DataType compute_type) : l_(lowering), type_(compute_type) {}

    void into(const View& destination, npu_function function, const Terms& terms,
              const npu_result& result) const;
    // Into the node's output, by result_for().
    void finish(npu_function function, const Terms& terms, const Scaling& scaling = {}) const;
    // Into a new temporary; by default, of the compute type.
    View operator()(npu_function function, const Terms& terms, const npu_result& result) const;
    View operator()(npu_function function, const Terms& terms) const {
        return (*this)(function, terms, plain_result(type_));
    }

    // Keeps the reduced axes, with an extent of 1. The source is not scaled. A long float sum is
    // taken in parts, so that its error does not grow with its length.
    View reduce(npu_reduction reduction, const Term& source, const std::vector<bool>& axes) const;
    View reduce_rows(npu_reduction reduction, const Term& source) const;

    View is_nan(const View& source) const;
    // Applies `fold`, which finds greatest or least elements, so that NaNs count as the node's
    // attribute `nan` says. The engines themselves keep a NaN only if it comes first.
    View minding_nans(bool greatest, const View& source,
                      const std::function<View(const View&, bool greatest)>& fold) const;

private:
    View partial_sums(const View& source, const std::vector<bool>& axes) const;

    Lowering& l_;
    DataType type_;
};

// A function of the stored values of an 8- or 16-bit type, worked out at compile time for them all.
class Table {
public:
    // Results saturate to the output type.
    Table(Lowering& lowering, DataType input, DataType output,
          const std::function<std::int64_t(std::int32_t)>& function);

    void into(const View& destination, const View& source) const;
    View operator()(const View& source) const;

private:
    Lowering& l_;
    std::int32_t first_;
    View entries_;
};

}  // namespace npu::umd
