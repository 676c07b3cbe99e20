// SPDX-License-Identifier: MIT
#include <algorithm>
#include <array>
#include <map>

#include "tools/npu/compile/settings.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/profile/report.hpp"

namespace npu::cli {
namespace {

constexpr std::array<std::string_view, 5> kKeys{"macs", "sram", "cores", "clock", "bandwidth"};
constexpr std::size_t kMostCombinations = 1000;

}  // namespace

std::vector<std::vector<std::string>> parse_sweep(const std::vector<std::string>& words) {
    std::vector<std::string> keys;
    std::map<std::string, std::vector<std::string>> settings;
    std::string key;
    for (const std::string& word : words) {
        const std::size_t equals = word.find('=');
        key = equals != std::string::npos ? word.substr(0, equals) : key;
        if (std::ranges::count(kKeys, key) == 0) {
            if (!key.empty()) {
                open_target({word});
            }
            fail<UsageError>(
                "cannot sweep '{}': give values for macs, sram, cores, clock or bandwidth, as in "
                "macs=512,2048,sram=256K,2M",
                word);
        }
        if (!settings.contains(key)) {
            keys.push_back(key);
        }
        settings[key].push_back(equals != std::string::npos ? word
                                                            : fmt::format("{}={}", key, word));
    }
    std::vector<std::vector<std::string>> combinations(keys.empty() ? 0 : 1);
    for (const std::string& name : keys) {
        if (combinations.size() * settings[name].size() > kMostCombinations) {
            fail<UsageError>("--sweep has more than {} combinations; give fewer values",
                             kMostCombinations);
        }
        for (const std::vector<std::string>& earlier : std::exchange(combinations, {})) {
            for (const std::string& setting : settings[name]) {
                combinations.emplace_back(earlier).push_back(setting);
            }
        }
    }
    return combinations;
}

std::vector<SweepPoint> sweep(const std::vector<std::vector<std::string>>& combinations,
                              const npu_device_info& base, const ProfileArguments& arguments) {
    std::vector<SweepPoint> points;
    for (const std::vector<std::string>& changes : combinations) {
        std::vector<std::string> settings{
            fmt::format("macs={}", base.macs_per_cycle),
            fmt::format("sram={}", base.sram_bytes),
            fmt::format("cores={}", std::max(base.kernel_cores, 1U)),
            fmt::format("clock={}", base.clock_hz),
            fmt::format("bandwidth={}", base.bandwidth_bytes_per_second),
            "threads=1"};
        SweepPoint& point = points.emplace_back();
        for (const std::string& change : changes) {
            settings.push_back(change);
            point.settings += point.settings.empty() ? "" : ",";
            point.settings += change;
        }
        const Device device = open_target(settings);
        try {
            point.profile.emplace(device, arguments).layers = {};
        } catch (const Error& error) {
            // A saved program may need more SRAM than one of the devices has.
            if (error.status() != NPU_ERROR_UNSUPPORTED) {
                throw;
            }
            point.error = error.what();
        }
    }
    return points;
}

}  // namespace npu::cli
