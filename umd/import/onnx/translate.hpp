// SPDX-License-Identifier: MIT
#pragma once

#include "umd/import/import.hpp"
#include "umd/import/onnx/model.hpp"

namespace npu::umd::onnx {

Graph translate(const Model& model, const ImportOptions& options);

}  // namespace npu::umd::onnx
