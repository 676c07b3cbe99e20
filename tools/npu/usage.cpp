// SPDX-License-Identifier: MIT
#include "tools/npu/usage.hpp"

#include <fmt/chrono.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <npu/npu.hpp>

namespace npu::cli {
namespace {

namespace fs = std::filesystem;

// Processes and devices can go at any moment, so whatever cannot be read counts as empty.
std::string first_line(const fs::path& path) {
    std::string line;
    std::getline(std::ifstream(path), line);
    return line;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
    std::vector<fs::path> entries;
    std::error_code error;
    for (fs::directory_iterator at(folder, error); !error && at != end(at); at.increment(error)) {
        entries.push_back(at->path());
    }
    return entries;
}

std::uint64_t number(const std::string& text) {
    const int shift = text.ends_with("KiB") ? 10 : text.ends_with("MiB") ? 20 : 0;
    return std::strtoull(text.c_str(), nullptr, 10) << shift;
}

std::map<std::string, std::string> read_fdinfo(const fs::path& path) {
    std::map<std::string, std::string> fields;
    std::ifstream file(path);
    for (std::string key, value;
         std::getline(file, key, ':') && std::getline(file >> std::ws, value);) {
        fields[key] = value;
    }
    return fields;
}

ProcessUsage describe_process(const fs::path& folder, int pid) {
    struct stat status {};
    ::stat(folder.c_str(), &status);
    const passwd* user = ::getpwuid(status.st_uid);
    return {pid, user != nullptr ? user->pw_name : std::to_string(status.st_uid),
            first_line(folder / "comm")};
}

std::string local_time() {
    const auto now = std::chrono::system_clock::now();
    const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
    std::tm parts{};
    ::localtime_r(&seconds, &parts);
    const long offset = std::abs(parts.tm_gmtoff) / 60;
    return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}{}{:02}:{:02}", parts,
                       now.time_since_epoch() / std::chrono::milliseconds(1) % 1000,
                       parts.tm_gmtoff < 0 ? '-' : '+', offset / 60, offset % 60);
}

}  // namespace

UsageReport UsageMonitor::sample() {
    const auto now = std::chrono::steady_clock::now();
    previous_ = std::exchange(current_, {});
    seconds_ = std::chrono::duration<double>(now - std::exchange(sampled_at_, now)).count();

    std::vector<DeviceUsage> devices;
    for (const DeviceEntry& entry : list_devices()) {
        if (entry.node.empty()) {
            continue;
        }
        const auto read = [&](const char* name) {
            return first_line(entry.sysfs_path + '/' + name);
        };
        DeviceUsage device{.node = entry.node,
                           .bus_id = entry.bus_id,
                           .power = read("power/runtime_status"),
                           .failed_jobs = number(read("jobs_failed")),
                           .cancelled_jobs = number(read("jobs_cancelled")),
                           .queue_aborts = number(read("queue_aborts")),
                           .engine_resets = number(read("engine_resets")),
                           .firmware_reloads = number(read("firmware_reloads"))};
        add(device.load, {entry.bus_id, ""},
            {number(read("busy_time_us")) * 1000, number(read("jobs_completed"))},
            number(read("memory_bytes")));
        devices.push_back(std::move(device));
    }
    add_processes(devices);
    for (DeviceUsage& device : devices) {
        std::ranges::stable_sort(device.processes, std::greater(),
                                 [](const ProcessUsage& process) { return process.load.percent; });
    }
    return {local_time(), std::move(devices)};
}

void UsageMonitor::add(Load& load, const Key& key, Totals totals, std::uint64_t memory_bytes) {
    current_[key] = totals;
    load.jobs += totals.jobs;
    load.memory_bytes += memory_bytes;
    if (previous_.empty()) {
        return;
    }
    // A newcomer did all its work in this interval, and so did a device that was bound again.
    Totals before = previous_[key];
    if (before.busy_ns > totals.busy_ns || before.jobs > totals.jobs) {
        before = {};
    }
    const double busy_seconds = static_cast<double>(totals.busy_ns - before.busy_ns) / 1e9;
    // Some of a job's time is counted only when it ends, so an interval can get more than its
    // share.
    load.percent = std::min(100.0, load.percent + 100 * busy_seconds / seconds_);
    load.jobs_per_second += static_cast<double>(totals.jobs - before.jobs) / seconds_;
}

void UsageMonitor::add_processes(std::vector<DeviceUsage>& devices) {
    for (const fs::path& process : entries_of("/proc")) {
        const auto pid = static_cast<int>(number(process.filename()));
        if (pid == 0) {
            continue;
        }
        for (const fs::path& fd : entries_of(process / "fd")) {
            std::error_code ignored;
            const std::string node = fs::read_symlink(fd, ignored);
            const auto device = std::ranges::find(devices, node, &DeviceUsage::node);
            if (device == devices.end()) {
                continue;
            }
            auto fields = read_fdinfo(process / "fdinfo" / fd.filename());
            const Key key{device->bus_id, fields["drm-client-id"]};
            // A client counts once, however many descriptors and processes share it.
            if (fields["drm-driver"] != "npu" || current_.contains(key)) {
                continue;
            }
            if (device->processes.empty() || device->processes.back().pid != pid) {
                device->processes.push_back(describe_process(process, pid));
            }
            add(device->processes.back().load, key,
                {number(fields["drm-engine-npu"]), number(fields["npu-jobs"])},
                number(fields["drm-total-memory"]));
        }
    }
}

}  // namespace npu::cli
