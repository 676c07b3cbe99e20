// SPDX-License-Identifier: MIT
#include "tools/npu/compile/settings.hpp"

#include <algorithm>
#include <cstdlib>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {

Device open_target(const std::vector<std::string>& settings) {
    // The device itself refuses a key that it does not have.
    constexpr std::array kOfTheEmulator = {"simd", "trace", "fault", "firmware", "check", "gdb"};
    std::string spec = "sim";
    for (const std::string& setting : settings) {
        const std::string key = setting.substr(0, setting.find('='));
        if (std::ranges::count(kOfTheEmulator, key) > 0 || setting.find(',') != std::string::npos) {
            fail<UsageError>(
                "a target cannot have '{}': give sram, macs, cores, clock, bandwidth or threads",
                setting);
        }
        spec += (spec == "sim" ? ':' : ',') + setting;
    }
    ::unsetenv("NPU_SIM");
    return Device(spec);
}

void protect_sources(const ModelArguments& model, const std::string& path) {
    constexpr std::string_view kKernels = "kernels=";
    const auto names_it = [&](const std::string& option) {
        return option.starts_with(kKernels) && is_same_file(option.substr(kKernels.size()), path);
    };
    const bool is_model = is_same_file(model.path, path);
    if (is_model || std::ranges::any_of(model.options, names_it)) {
        fail<UsageError>("{} would replace the {}; choose another name", path,
                         is_model ? "model" : "kernels");
    }
}

void check_emit(std::string_view format) {
    if (format != "npu" && format != "c") {
        fail<UsageError>("cannot emit '{}': give npu or c", format);
    }
}

void check_report(std::string_view name) {
    if (name != "memory" && name != "weights" && name != "none") {
        fail<UsageError>("there is no report '{}': give memory, weights or none", name);
    }
}

}  // namespace npu::cli
