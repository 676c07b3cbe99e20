// SPDX-License-Identifier: MIT
// TensorFlow's own formats are not read, but told apart so that the error can say what to do.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace npu::umd {

// Throws Unsupported for a frozen graph, in binary or as text, and for a saved_model.pb.
void refuse_tensorflow(std::span<const std::byte> image);

// The same for a SavedModel's folder.
void refuse_tensorflow_folder(const std::string& path);

}  // namespace npu::umd
