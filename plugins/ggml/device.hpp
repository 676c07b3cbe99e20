// SPDX-License-Identifier: MIT
// The NPU that ggml lists as NPU0: what it can run, and how much memory it has.
#pragma once

#include <cstddef>
#include <npu/npu.hpp>
#include <string>

#include "plugins/ggml/ggml.hpp"
#include "plugins/kit/cache.hpp"
#include "plugins/kit/report.hpp"

namespace npu::ggml {

inline constexpr const char* kDeviceName = "NPU0";

class Accelerator {
public:
    // Opens the device that NPU_DEVICE names, or throws.
    Accelerator();

    static Accelerator& of(ggml_backend_dev_t device) {
        return *static_cast<Accelerator*>(device->context);
    }

    const Device& device() const { return device_; }
    const std::string& description() const { return description_; }

    // The NPU shares the machine's memory. Both are in bytes.
    std::size_t total_memory() const { return total_memory_; }
    std::size_t free_memory() const;

    // Says why not in the log, once for each reason. In strict mode nothing is refused, so that
    // what the device cannot run fails, and is not left to the CPU.
    bool supports(const ggml_tensor& op);

private:
    Device device_;
    std::string description_;
    std::size_t total_memory_;
    bool strict_;

    kit::Cache<bool> verdicts_{1 << 14};  // by signature
    kit::Fallbacks fallbacks_;
};

}  // namespace npu::ggml
