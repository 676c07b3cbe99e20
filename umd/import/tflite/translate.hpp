// SPDX-License-Identifier: MIT
#pragma once

#include "umd/import/import.hpp"
#include "umd/import/tflite/model.hpp"

namespace npu::umd::tflite {

// Maps the operators that the outputs depend on. As in LiteRT, shapes follow from the inputs'
// shapes, whatever the file says of the other tensors.
Graph translate(Model model, const ImportOptions& options);

}  // namespace npu::umd::tflite
