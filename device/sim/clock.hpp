// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

namespace npu::sim {

// The device's real time, which is the host's less the pauses. For the device thread alone.
class Clock {
public:
    using HostClock = std::chrono::steady_clock;

    // Nanoseconds since the last restart.
    std::uint64_t now() const { return std::chrono::nanoseconds(host_now() - origin_).count(); }

    // Makes now() count on from `time`.
    void restart(std::uint64_t time = 0) { origin_ = host_now() - std::chrono::nanoseconds(time); }

    // While it is stopped, only restart() changes now().
    void set_stopped(bool is_stopped) {
        if (is_stopped != stopped_at_.has_value()) {
            const std::uint64_t time = now();
            stopped_at_ = is_stopped ? std::optional(HostClock::now()) : std::nullopt;
            restart(time);
        }
    }

    // When now() reaches `time`. Firmware picks that, so it is capped where nothing overflows.
    HostClock::time_point host_time(std::uint64_t time) const {
        return origin_ + std::chrono::nanoseconds(std::min(time, std::uint64_t{1} << 61));
    }

private:
    HostClock::time_point host_now() const { return stopped_at_ ? *stopped_at_ : HostClock::now(); }

    HostClock::time_point origin_ = HostClock::now();
    std::optional<HostClock::time_point> stopped_at_;
};

}  // namespace npu::sim
