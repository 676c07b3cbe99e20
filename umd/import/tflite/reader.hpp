// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <span>

#include "umd/import/tflite/model.hpp"

namespace npu::umd::tflite {

bool is_model(std::span<const std::byte> image);

// Verifies the file and reads its first subgraph. Throws InvalidModel if the file is damaged.
Model read_model(const SharedBytes& image);

}  // namespace npu::umd::tflite
