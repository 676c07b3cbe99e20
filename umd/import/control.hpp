// SPDX-License-Identifier: MIT
// What the frameworks' branches and loops have in common.
#pragma once

#include "umd/graph/control.hpp"
#include "umd/import/mapping.hpp"

namespace npu::umd {

// One bool, with no axes.
Value condition_of(const Value& x);
// Whether the condition is known to have this value.
bool is_always(const Value& condition, bool value);

using Side = std::function<Values()>;
// Only one side is mapped if the condition is known. Otherwise a side that the shapes do not fit
// fails the runs that take it, as it does in the framework.
Values choose_side(Tensors& tensors, const Value& condition, const Side& if_true,
                   const Side& if_false);

// A loop stays a loop on the device, unless its shapes change from pass to pass. Then `unrolled`
// may map each pass, if it can tell how many there are, and otherwise gives nothing.
Values roll_or_unroll(Tensors& tensors, const std::function<Values()>& rolled,
                      const std::function<std::optional<Values>()>& unrolled);
inline constexpr std::int64_t kMostUnrolled = 1024;

}  // namespace npu::umd
