// SPDX-License-Identifier: MIT
#pragma once

#include <string>

#include "umd/graph/graph.hpp"

namespace npu::umd {

// Reads a file that a model names. A model is not trusted, so the file must be a regular one in the
// model's folder or below it, after links are followed. If the model is itself a link, as in
// Hugging Face's cache, the folder that it leads to counts too.
SharedBytes read_beside(const std::string& model_path, const std::string& name);

}  // namespace npu::umd
