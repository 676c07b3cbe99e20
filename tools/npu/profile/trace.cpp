// SPDX-License-Identifier: MIT
// The engines' timeline in the Trace Event Format, which Perfetto opens.
#include <fmt/core.h>

#include <cmath>

#include "tools/npu/profile/charts.hpp"
#include "tools/npu/reports.hpp"

namespace npu::cli {

std::string to_trace(const ProfileReport& report) {
    const Profile& profile = report.profile;
    std::string text =
        fmt::format(R"({{"displayTimeUnit":"ns","traceEvents":[)"
                    "\n"
                    R"({{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})",
                    json_string("NPU, modelled: " + describe(profile.device)));
    for (const auto& [engine, name] : lanes_of(profile)) {
        text += fmt::format(
            ",\n"
            R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"{}"}}}})",
            static_cast<unsigned>(engine), name);
    }
    // Perfetto keeps whole nanoseconds, and neighbours must not overlap once they are rounded.
    const auto nanoseconds = [&](std::uint64_t cycles) {
        return std::round(1e9 * profile.seconds(cycles));
    };
    for (std::size_t node = 0; node < profile.layers.size(); ++node) {
        const NodeProfile& layer = profile.layers[node];
        const std::string names = fmt::format(
            R"("name":{},"cat":{})", json_string(layer.name.empty() ? layer.kind : layer.name),
            json_string(layer.kind));
        for (const npu_busy_span& span : layer.spans) {
            const double start = nanoseconds(span.start);
            text += fmt::format(
                ",\n"
                R"({{"ph":"X","pid":1,"tid":{},{},"ts":{:.3f},"dur":{:.3f},)"
                R"("args":{{"node":{},"start_cycle":{},"cycles":{}}}}})",
                static_cast<unsigned>(span.engine), names, start / 1e3,
                (nanoseconds(span.finish) - start) / 1e3, node, span.start,
                span.finish - span.start);
        }
    }
    return text + "\n]}\n";
}

}  // namespace npu::cli
