// SPDX-License-Identifier: MIT
// The signs of floats, including that of a zero.
#pragma once

#include "umd/graph/value.hpp"

namespace npu::umd {

// Also true of -0, whose sign shows in its reciprocal. False of every NaN.
inline Value has_sign_bit(const Value& x) {
    return apply("less", {x + 1 / x, x.scalar(0)});
}

inline Value with_sign_of(const Value& magnitude, const Value& x) {
    return select(has_sign_bit(x), apply("neg", {magnitude}), magnitude);
}

}  // namespace npu::umd
