// SPDX-License-Identifier: MIT
// What the partitions of one ONNX Runtime session share.
#pragma once

#include <set>
#include <string>

#include "plugins/kit/client.hpp"
#include "plugins/kit/settings.hpp"
#include "plugins/onnxruntime/ort.hpp"
#include "plugins/onnxruntime/ranges.hpp"

namespace npu::ort {

// The entry of a session's options which says that the kernels' schemas are among them.
inline constexpr const char* kHasSchemas = "npu.has_kernel_schemas";

struct Settings : kit::Settings {
    // Throws if one of the provider's options is unknown or malformed.
    explicit Settings(const OrtSessionOptions* options);

    std::string input_shape;  // for the programs of an EPContext model
    std::set<std::string> kernel_domains{"npu"};
    bool has_schemas = false;

    // ONNX Runtime's own options.
    bool forbids_cpu = false;
    bool write_context = false;
    bool embed_context = false;
    std::string context_path;
};

struct Session {
    explicit Session(const OrtSessionOptions* options);

    // Prints a line if the user asked for that.
    void report(const std::string& line) const;

    const Settings settings;
    kit::Client client{settings.device};
    Ranges ranges{settings.input_shape};
};

}  // namespace npu::ort
