// SPDX-License-Identifier: MIT
#pragma once

#include "umd/graph/noise.hpp"
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

// Fresh fp32 numbers for each run, which follow from the attribute `seed` if that is a float.
Value draws(const Mapping& m, Distribution distribution, const Shape& shape);

}  // namespace npu::umd::onnx
