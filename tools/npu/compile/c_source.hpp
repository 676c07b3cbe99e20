// SPDX-License-Identifier: MIT
// A program as source code that compiles as C and as C++.
#pragma once

#include <npu/npu.hpp>
#include <string>
#include <string_view>

namespace npu::cli {

// Such as mobilenet_v1_program for mobilenet-v1.tflite.
std::string default_symbol(const std::string& model_path);

// Throws unless both languages allow a variable of this name.
void check_symbol(std::string_view symbol);

// Defines the array `symbol`, which holds the bytes of the .npu file, and `symbol`_size.
std::string to_c_source(const Program& program, const std::string& symbol);

}  // namespace npu::cli
