// SPDX-License-Identifier: MIT
// Names for the values of the command set's enumerations. An unknown value is shown as "?N".
#pragma once

#include <string>

namespace npu::umd {

std::string type_name(unsigned type);
std::string rounding_name(unsigned rounding);
std::string layout_name(unsigned layout);
std::string function_name(unsigned function);
std::string pool_name(unsigned kind);
std::string reduction_name(unsigned reduction);
std::string resize_name(unsigned mode);
std::string use_name(unsigned use);

}  // namespace npu::umd
