// SPDX-License-Identifier: MIT
#pragma once

#include <npu_sim.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "device/sim/stream/job.hpp"

namespace npu::sim {

// An address in the host's memory, as the device sends it over the bus.
using BusAddress = std::uint64_t;

// The host's callbacks. Only the device thread calls them.
class HostBus {
public:
    explicit HostBus(const npu_sim_host& host) : host_(host) {}

    void thread_start() const { call_if_set(host_.thread_start); }
    void thread_exit() const { call_if_set(host_.thread_exit); }

    bool read(BusAddress address, void* data, std::size_t size) const {
        return reachable(address, size) && host_.read(host_.opaque, address, data, size);
    }

    bool write(BusAddress address, const void* data, std::size_t size) const {
        return reachable(address, size) && host_.write(host_.opaque, address, data, size);
    }

    // A prefix of the range; its data() is null if there is no RAM at `address`.
    std::span<std::byte> map(BusAddress address, std::size_t size, Access access) const {
        void* pointer = host_.map(host_.opaque, address, &size, access == Access::Write);
        return {static_cast<std::byte*>(pointer), pointer != nullptr ? size : 0};
    }

    void unmap(std::span<std::byte> mapping, Access access) const {
        host_.unmap(host_.opaque, mapping.data(), mapping.size(), access == Access::Write);
    }

    void interrupt() const { host_.interrupt(host_.opaque); }

    void log(const std::string& line) const { call_if_set(host_.log, line.c_str()); }

private:
    // Spares the host from ranges that wrap around.
    static bool reachable(BusAddress address, std::size_t size) {
        return address + size >= address;
    }

    template <typename Callback, typename... Args>
    void call_if_set(Callback callback, Args... args) const {
        if (callback != nullptr) {
            callback(host_.opaque, args...);
        }
    }

    npu_sim_host host_;
};

}  // namespace npu::sim
