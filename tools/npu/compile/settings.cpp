// SPDX-License-Identifier: MIT
#include "tools/npu/compile/settings.hpp"

#include <algorithm>
#include <cstdlib>

#include "tools/npu/error.hpp"

namespace npu::cli {

Device open_target(const std::vector<std::string>& settings) {
    constexpr std::array kKeys = {"sram", "macs", "clock", "bandwidth", "threads"};
    std::string spec = "sim";
    for (const std::string& setting : settings) {
        const std::string key = setting.substr(0, setting.find('='));
        if (std::ranges::count(kKeys, key) == 0 || setting.find(',') != std::string::npos) {
            fail<UsageError>(
                "bad target setting '{}': the keys are sram, macs, clock, bandwidth and threads",
                setting);
        }
        spec += (spec == "sim" ? ':' : ',') + setting;
    }
    ::unsetenv("NPU_SIM");
    return Device(spec);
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
