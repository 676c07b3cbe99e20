// SPDX-License-Identifier: MIT
// What the partitions of one ONNX Runtime session share.
#pragma once

#include <chrono>
#include <mutex>
#include <npu/npu.hpp>
#include <string>

#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {

struct Settings {
    // Throws if one of the provider's options is unknown or malformed.
    explicit Settings(const OrtSessionOptions* options);

    std::string device;
    bool strict = false;
    bool verbose = false;
    Options compiler;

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
    const Device device;
    const Queue queue;
    // Held for a whole run. A failed job cancels those behind it, so runs do not share the queue.
    std::mutex running;
};

// Such as "1.25 ms".
std::string time_since(std::chrono::steady_clock::time_point start);

}  // namespace npu::ort
