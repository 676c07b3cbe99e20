// SPDX-License-Identifier: MIT
// ggml's headers, private ones included, and small helpers over them.
#pragma once

#include <fmt/core.h>
#include <ggml-backend-impl.h>
#include <ggml-impl.h>
// From build_backend.py. It defines NPU_HAS_ and the name of each operator and type in this ggml.
#include <ggml-npu-revision.h>

#include <string>
#include <utility>

namespace npu::ggml {

// Writes a line to the application's log.
template <typename... Arguments>
void log(ggml_log_level level, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    const std::string text = fmt::format(format, std::forward<Arguments>(arguments)...);
    ggml_log_internal(level, "ggml-npu: %s\n", text.c_str());
}

// The tensor that owns the memory. A view starts `view_offs` bytes into it.
inline const ggml_tensor& root_of(const ggml_tensor& tensor) {
    return tensor.view_src != nullptr ? *tensor.view_src : tensor;
}

}  // namespace npu::ggml
