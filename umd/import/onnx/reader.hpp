// SPDX-License-Identifier: MIT
#pragma once

#include "umd/import/import.hpp"

namespace npu::umd::onnx {

// The format has no signature, so this goes by the way in which writers begin a model.
bool is_model(std::span<const std::byte> file);

// Throws InvalidModel if the encoding is damaged. Raw tensors keep pointing into `image`, and
// external ones are read through the options when they are needed.
Source read_model(const SharedBytes& image, const ImportOptions& options);

// For a source that comes from elsewhere.
const Dialect& dialect();
// The kind of a source's operator.
std::string full_type(std::string_view domain, std::string_view type);

// For a value of TensorProto.DataType, if the device has such a type.
std::optional<DataType> known_type(std::int64_t code);

}  // namespace npu::umd::onnx
