// SPDX-License-Identifier: MIT
// Lists and mappings in JSON or YAML, as tables.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tools/npu/io/table.hpp"

namespace npu::cli {

bool is_yaml_name(const std::string& path);

// yaml-cpp takes any Unicode encoding, but not the CR that alone ends a line in YAML too.
std::string for_yaml_parser(std::string_view file);

// A list has a row for each item, and a mapping one for each key and its value. Either may stand
// under a key such as `names`. Nothing if the file is neither JSON nor YAML.
std::optional<Table> parse_document(const std::string& path, std::string_view file);

}  // namespace npu::cli
