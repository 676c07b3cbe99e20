// SPDX-License-Identifier: MIT
#include <algorithm>
#include <array>
#include <optional>

#include "tools/npu/error.hpp"
#include "tools/npu/inputs.hpp"
#include "tools/npu/reports.hpp"
#include "tools/npu/session.hpp"

namespace npu::cli {

int bench(const BenchArguments& arguments) {
    const Device device(arguments.model.device);
    std::optional<Session> session;
    double first = milliseconds_of([&] { session.emplace(device, arguments.model); });

    // No run has the same input as the one before it.
    const std::array inputs = {random_inputs(session->inputs(), 0),
                               random_inputs(session->inputs(), 1)};
    first += milliseconds_of([&] { session->run(inputs[1]); });
    std::vector<double> times(arguments.runs);
    for (std::size_t i = 0; i < times.size(); ++i) {
        times[i] = milliseconds_of([&] { session->run(inputs[i % inputs.size()]); });
    }

    std::ranges::sort(times);
    const std::size_t runs = times.size();
    const BenchReport report{.device = device.info().name,
                             .counters = device.counters(),
                             .runs = runs,
                             .median_ms = (times[(runs - 1) / 2] + times[runs / 2]) / 2,
                             .min_ms = times.front(),
                             .p99_ms = times[(99 * runs + 99) / 100 - 1],
                             .first_ms = first};
    if (arguments.json) {
        fmt::print("{}\n", to_json(report));
        return 0;
    }
    fmt::print("{} runs on {}\n", report.runs, report.device);
    fmt::print("  median  {:9.3f} ms\n  minimum {:9.3f} ms\n  99%     {:9.3f} ms\n",
               report.median_ms, report.min_ms, report.p99_ms);
    fmt::print("  first   {:9.3f} ms, from opening the model\n", report.first_ms);
    return 0;
}

}  // namespace npu::cli
