// SPDX-License-Identifier: MIT
// What the partitions of one ONNX Runtime session share.
#pragma once

#include <string>

#include "plugins/kit/client.hpp"
#include "plugins/kit/settings.hpp"
#include "plugins/onnxruntime/ort.hpp"
#include "plugins/onnxruntime/ranges.hpp"

namespace npu::ort {

struct Settings : kit::Settings {
    // Throws if one of the provider's options is unknown or malformed.
    explicit Settings(const OrtSessionOptions* options);

    std::string input_shape;  // for the programs of an EPContext model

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
