// SPDX-License-Identifier: MIT
// Indices and lengths that are data. One that is out of range fails the run.
#pragma once

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

// The second input as indices into the first, with negative ones counted from the end: along the
// attribute `axis`, or as tuples for the axes from `first_axis` on.
Value indices_along_axis(const Mapping& m);
Value index_tuples(const Mapping& m, std::size_t first_axis = 0);

// Of sequences that have at most this many steps.
Value checked_lengths(const Value& lengths, std::int64_t steps);

}  // namespace npu::umd::onnx
