// SPDX-License-Identifier: MIT
#pragma once

#include <span>

#include "umd/graph/graph.hpp"

namespace npu::umd {

// All the elements of a constant that is stored in TFLite's sparse format. <npu/source.h> describes
// `format`.
SharedBytes densify(const Tensor& sparse, std::span<const std::int32_t> format);

}  // namespace npu::umd
