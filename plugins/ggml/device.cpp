// SPDX-License-Identifier: MIT
#include "plugins/ggml/device.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string_view>

#include "plugins/ggml/split.hpp"
#include "plugins/ggml/translate.hpp"

namespace npu::ggml {
namespace {

std::string_view setting(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

// Buffers cannot be swapped or read back from a file, so taking more than this would get the
// process killed where it should get an error.
std::size_t available_bytes() {
    std::ifstream file("/proc/meminfo");
    std::size_t kibibytes = 0;
    for (std::string word; file >> word;) {
        if (word == "MemAvailable:" && file >> kibibytes) {
            return kibibytes << 10;
        }
    }
    return SIZE_MAX;
}

std::size_t memory_limit() {
    const std::string_view text = setting("GGML_NPU_MEMORY");
    if (text.empty()) {
        return available_bytes();
    }
    std::uint32_t mebibytes = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), mebibytes);
    if (error != std::errc() || end != text.end()) {
        throw std::runtime_error(
            fmt::format("GGML_NPU_MEMORY is '{}', which is not a number of MiB", text));
    }
    return std::min(std::size_t{mebibytes} << 20, available_bytes());
}

}  // namespace

Accelerator::Accelerator()
    : description_(fmt::format("npu-stack on {}", device_.info().name)),
      total_memory_(memory_limit()),
      strict_(npu::strict()) {}

std::size_t Accelerator::free_memory() const {
    const std::size_t used = std::min<std::size_t>(device_.counters().memory_used, total_memory_);
    return std::min(total_memory_ - used, available_bytes());
}

bool Accelerator::supports(const ggml_tensor& op) {
    if (strict_ || ggml_op_is_empty(op.op)) {
        return true;
    }
    const Split alone(op);
    return *verdicts_.get(alone.signature(), [&] {
        const std::string reason = why_unsupported(alone);
        if (!reason.empty() && fallbacks_.add(ggml_op_desc(&op), reason)) {
            log(GGML_LOG_LEVEL_WARN, "{} is left to another backend: {}", ggml_op_desc(&op),
                reason);
        }
        return reason.empty();
    });
}

}  // namespace npu::ggml
