// SPDX-License-Identifier: MIT
// What the commands find out, and its form as one line of JSON.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/npu/classes.hpp"
#include "tools/npu/results/detections.hpp"
#include "tools/npu/results/mask.hpp"
#include "tools/npu/usage.hpp"

namespace npu::cli {

struct SampleReport {
    std::string name;   // empty if it is the only one
    std::string error;  // empty if it ran
    std::vector<Tensor> outputs;
    std::vector<std::vector<RankedClass>> classes;     // for each output
    std::optional<std::vector<Detection>> detections;  // from a detector
    std::vector<Segment> segments;                     // of a mask
    std::optional<std::size_t> truth;                  // the right class
    std::set<std::size_t> fed_back;                    // outputs that only go to the next step
};

struct Accuracy {
    std::size_t correct = 0;
    std::size_t total = 0;  // with the samples that could not run

    double share() const { return static_cast<double>(correct) / static_cast<double>(total); }
};

struct RunReport {
    std::string device;
    std::string signature;  // if the model has several
    npu_counters counters;
    std::vector<SampleReport> samples;
    std::optional<Accuracy> accuracy;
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

// With its quotes.
std::string json_string(const std::string& text);

std::string to_json(const RunReport& report);
std::string to_json(const BenchReport& report);
std::string to_json(const npu_device_info& info);
std::string to_json(const UsageReport& report);

}  // namespace npu::cli
