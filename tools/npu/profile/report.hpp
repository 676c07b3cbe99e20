// SPDX-License-Identifier: MIT
// What `npu profile` finds out, and the forms that it takes.
#pragma once

#include <npu/npu.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

// A program on one configuration of the device, by the cycle model.
struct Profile {
    Profile(const Device& target, const ProfileArguments& arguments);

    npu_device_info device;  // with null pointers
    std::vector<NodeProfile> layers;
    npu_node_profile total{};  // sums, and the peak of SRAM

    double seconds(std::uint64_t cycles) const;
    double bytes_per_cycle() const;
    // The share of the multipliers' cycles that did work.
    double mac_use(const npu_node_profile& figures) const;
    double share(std::uint64_t cycles) const;
    // The few layers that take the most cycles, the first of them the most.
    std::vector<std::size_t> hottest() const;
};

// One, or one for each partition of an ExecuTorch program.
std::vector<Program> programs_of(const Device& target, const ProfileArguments& arguments);

// From the files, or without any the random ones of `npu run`.
std::vector<Bytes> profile_inputs(const std::vector<Tensor>& tensors,
                                  const ProfileArguments& arguments);

// One combination of a sweep's settings.
struct SweepPoint {
    std::string settings;
    std::optional<Profile> profile;  // without its layers
    std::string error;               // why there is none
};

struct ProfileReport {
    std::string model;
    std::string device;
    Profile profile;
    std::vector<SweepPoint> sweep;
    std::optional<double> host_ms;  // the median of real runs
};

inline std::uint64_t traffic_of(const npu_node_profile& figures) {
    return figures.bytes_read + figures.bytes_written;
}
// "memory", "mac", "vector", "cores" or "none".
std::string_view bound_name(npu_engine engine);
// Such as "2048 MACs a cycle, 1000 MHz, 16 GB/s, 2048 KiB of SRAM".
std::string describe(const npu_device_info& device);

// sweep.cpp. Each word is KEY=VALUE, or another value for the key before it. Gives the settings of
// every combination.
std::vector<std::vector<std::string>> parse_sweep(const std::vector<std::string>& words);
std::vector<SweepPoint> sweep(const std::vector<std::vector<std::string>>& combinations,
                              const npu_device_info& base, const ProfileArguments& arguments);

// tables.cpp. The first row is the heading, and the first `figures` columns are aligned right.
struct Table {
    std::size_t figures;
    std::vector<std::vector<std::string>> rows;
};
Table layer_table(const Profile& profile);
// The hottest lines of the kernels.
Table line_table(const Profile& profile);
Table sweep_table(const ProfileReport& report);
std::string to_text(const Table& table);
std::vector<std::string> summary(const ProfileReport& report);

std::string to_json(const ProfileReport& report);
std::string to_trace(const ProfileReport& report);
std::string to_html(const ProfileReport& report);

}  // namespace npu::cli
