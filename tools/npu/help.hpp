// SPDX-License-Identifier: MIT
// What the command says about its own command line, in the user's terms and not the parser's.
#pragma once

#include <CLI/App.hpp>
#include <string>

namespace npu::cli {

// The page of --help. A command's footer holds its examples, one on each line.
std::string help_page(const CLI::App& command);

// Why `program` did not parse, and where to look.
std::string explain(const CLI::App& program, const CLI::ParseError& error);

}  // namespace npu::cli
