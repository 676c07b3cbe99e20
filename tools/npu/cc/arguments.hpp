// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace npu::cli {

struct CcArguments {
    std::vector<std::string> sources;  // spelt so that clang takes none for a flag
    std::vector<std::string> flags;    // for clang
    std::string output;                // empty only if it was not given and nothing is linked
    bool links = true;                 // there is no flag such as -S
};

// Also checks that each source is a file, and that the output is none of them.
CcArguments parse_cc_arguments(const std::vector<std::string>& words);

}  // namespace npu::cli
