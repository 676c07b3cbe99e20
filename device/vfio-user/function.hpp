// SPDX-License-Identifier: MIT
#pragma once

#include <npu_sim.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "device/vfio-user/config_space.hpp"
#include "device/vfio-user/guest_memory.hpp"
#include "device/vfio-user/system.hpp"

namespace npu::vfio_user {

// The PCI function around libnpu-sim. The VMM turns its one interrupt into a message.
class Function {
public:
    // Throws std::runtime_error if `settings` are no configuration.
    explicit Function(const std::string& settings);

    // Of a region of <linux/vfio.h>; zero for one that the function lacks.
    static std::uint64_t size_of(std::uint32_t region);
    // The range lies in the region, and the `data` of a read start as zeros.
    void read(std::uint32_t region, std::uint64_t offset, std::span<char> data);
    void write(std::uint32_t region, std::uint64_t offset, std::span<const char> data);
    void reset();

    void map(const DmaMap& map, const Fd* file) { memory_.add(map, file); }
    // On return the device has left that memory, and with no `range` all memory.
    void unmap(const DmaUnmap* range);
    bool has_unshared_memory() const { return memory_.is_unshared(); }

    // An eventfd, or none.
    void set_interrupt(Fd event);
    void interrupt();

    // For any thread. Returns why the faults were not armed, or nothing.
    std::string inject(const std::string& faults);

private:
    npu_sim_host callbacks();
    void follow_config_space();

    ConfigSpace config_;
    GuestMemory memory_;
    bool enabled_ = true;
    std::mutex event_mutex_;
    Fd event_;
    // Last, so that its threads end first.
    std::unique_ptr<npu_sim, void (*)(npu_sim*)> sim_;
};

}  // namespace npu::vfio_user
