// SPDX-License-Identifier: MIT
#pragma once

#include <string_view>
#include <vector>

#include "umd/import/import.hpp"
#include "umd/import/tflite/model.hpp"

namespace npu::umd::tflite {

// Maps the operators that the outputs depend on. As in LiteRT, shapes follow from the inputs'
// shapes, whatever the file says of the other tensors.
Graph translate(Model model, const ImportOptions& options);

// The operators that have a mapping, sorted.
std::vector<std::string_view> mapped_operators();

}  // namespace npu::umd::tflite
