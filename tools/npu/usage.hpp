// SPDX-License-Identifier: MIT
// Who uses the NPUs, from sysfs and DRM's fdinfo. Looking does not open or wake a device.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace npu::cli {

struct Load {
    double percent = 0;  // of the interval, spent on the engines
    double jobs_per_second = 0;
    std::uint64_t jobs = 0;  // in all
    std::uint64_t memory_bytes = 0;
};

struct ProcessUsage {
    int pid = 0;
    std::string user;
    std::string command;
    Load load;
};

struct DeviceUsage {
    std::string node;
    std::string bus_id;
    std::string power;
    std::uint64_t failed_jobs = 0;
    std::uint64_t cancelled_jobs = 0;
    std::uint64_t queue_aborts = 0;
    std::uint64_t engine_resets = 0;
    std::uint64_t firmware_reloads = 0;
    Load load;
    std::vector<ProcessUsage> processes;  // those that the caller may look into, busiest first
};

struct UsageReport {
    std::string time;  // local, in the form 2025-01-31T09:30:00.250+01:00
    std::vector<DeviceUsage> devices;
};

class UsageMonitor {
public:
    // Rates are over the time since the previous call, and zero on the first.
    UsageReport sample();

private:
    struct Totals {
        std::uint64_t busy_ns = 0;
        std::uint64_t jobs = 0;
    };
    // A device's bus id, and a client's id or nothing for the whole device.
    using Key = std::pair<std::string, std::string>;

    void add(Load& load, const Key& key, Totals totals, std::uint64_t memory_bytes);
    void add_processes(std::vector<DeviceUsage>& devices);

    std::map<Key, Totals> previous_;
    std::map<Key, Totals> current_;
    std::chrono::steady_clock::time_point sampled_at_;
    double seconds_ = 0;
};

}  // namespace npu::cli
