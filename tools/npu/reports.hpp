// SPDX-License-Identifier: MIT
// What the commands find out, and its form as one line of JSON.
#pragma once

#include <string>
#include <vector>

#include "tools/npu/classes.hpp"
#include "tools/npu/usage.hpp"

namespace npu::cli {

struct SampleReport {
    std::string name;                               // empty unless it came from a folder
    std::string error;                              // empty if it ran
    std::vector<std::vector<RankedClass>> classes;  // for each output
};

struct RunReport {
    std::string device;
    npu_counters counters;
    std::vector<Tensor> outputs;
    std::vector<SampleReport> samples;
};

struct BenchReport {
    std::string device;
    npu_counters counters;  // the first run's included
    std::size_t runs;
    double median_ms;
    double min_ms;
    double p99_ms;
    double first_ms;
};

std::string to_json(const RunReport& report);
std::string to_json(const BenchReport& report);
std::string to_json(const npu_device_info& info);
std::string to_json(const std::vector<DeviceUsage>& devices);

}  // namespace npu::cli
