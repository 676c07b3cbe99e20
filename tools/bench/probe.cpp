// SPDX-License-Identifier: MIT
// Measures what `npu bench` does not, on the device that NPU_DEVICE names, and prints it as JSON.
#include <fmt/core.h>
#include <hw/commands.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <npu/npu.hpp>
#include <string>
#include <thread>
#include <vector>

#include "tools/bench/host_limits.hpp"

namespace npu::bench {
namespace {

constexpr const char* kUsage =
    R"(usage: npu-bench-probe empty RUNS | idle | limit
  empty  the time from the submission of a job of one NOP to its completion
  idle   the share of a core that this process uses in the second after a job
  limit  a core's multiply-adds a second, and the nanoseconds that a store takes to another core
)";

struct EmptyJob {
    EmptyJob() { stream.map<npu_cmd_header>()[0] = {NPU_OP_NOP, sizeof(npu_cmd_header)}; }
    Fence operator()() const { return queue.submit(stream, 0, {}); }

    Device device;
    Queue queue{device};
    Buffer stream{device, sizeof(npu_cmd_header)};
};

// The first job is not timed.
void measure_empty(int runs) {
    const EmptyJob job;
    job().wait();
    std::vector<double> times(std::max(runs, 1));
    for (double& time : times) {
        const auto start = std::chrono::steady_clock::now();
        job().wait();
        time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                   .count();
    }
    std::ranges::sort(times);
    fmt::print("{{\"median_ms\": {}}}\n", times[times.size() / 2]);
}

void measure_idle() {
    const EmptyJob job;
    job().wait();
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(std::chrono::seconds(1));
    fmt::print("{{\"share\": {}}}\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

int probe(const std::vector<std::string>& words) {
    if (words.size() == 2 && words[0] == "empty") {
        measure_empty(std::stoi(words[1]));
    } else if (words.size() == 1 && words[0] == "idle") {
        measure_idle();
    } else if (words.size() == 1 && words[0] == "limit") {
        const MultiplyAddLimit limit = measure_multiply_add_limit();
        fmt::print(
            "{{\"instructions\": \"{}\", \"integers\": {}, \"floats\": {}, \"distance\": {}}}\n",
            limit.instructions, limit.integers_per_second, limit.floats_per_second,
            measure_core_distance());
    } else {
        std::fputs(kUsage, stderr);
        return 2;
    }
    return 0;
}

}  // namespace
}  // namespace npu::bench

int main(int argc, char** argv) {
    try {
        return npu::bench::probe({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        fmt::print(stderr, "npu-bench-probe: {}\n", error.what());
        return 1;
    }
}
