// SPDX-License-Identifier: MIT
#pragma once

#include <npu/npu.hpp>
#include <string>
#include <string_view>

namespace npu::litert {

// The delegate's options. docs/guides/litert.md describes them.
struct Settings {
    // Throws for an unknown key or a malformed value.
    void set(const std::string& key, const std::string& value);

    std::string device;
    bool strict = npu::strict();
    bool verbose = false;
    Options compiler;
};

}  // namespace npu::litert
