// SPDX-License-Identifier: MIT
// What the partitions of one ONNX Runtime session share.
#pragma once

#include <string>

#include "plugins/kit/client.hpp"
#include "plugins/kit/settings.hpp"
#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {

struct Settings : kit::Settings {
    // Throws if one of the provider's options is unknown or malformed.
    explicit Settings(const OrtSessionOptions* options);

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
};

}  // namespace npu::ort
