// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/io/truth.hpp"

namespace npu::cli {

struct RunnerArguments {
    std::string model;
    std::string method = "forward";
    std::vector<std::string> datasets;  // one for each input
    PixelScale pixel_scale;
    bool keep_state = false;
    std::string output;
    std::string truth;
    Order order = Order::Unknown;
    std::string device;  // for npu_device_open(), with the firmware and the configuration
};

// Nothing if the help was asked for, and has been printed. Throws UsageError.
std::optional<RunnerArguments> parse_arguments(int count, char** words);

}  // namespace npu::cli
