// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace npu::umd {

// Throws InvalidModel, with what the file is, for those that often stand in a model's place: a Git
// LFS pointer, an archive, a web page, or the checkpoint of a framework. TensorFlow's own
// formats are Unsupported.
void refuse_foreign(std::span<const std::byte> image);

// The same for the folder of a TensorFlow SavedModel.
void refuse_tensorflow_folder(const std::string& path);

}  // namespace npu::umd
