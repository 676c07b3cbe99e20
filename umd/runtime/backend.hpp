// SPDX-License-Identifier: MIT
// The seam between the runtime and a device: drm/ goes through the kernel, sim/ stays in process.
// Every object here is thread-safe, and must be destroyed before the Backend that made it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "umd/common/unique_fd.hpp"

namespace npu::umd {

enum class DeviceAddress : std::uint64_t {};

constexpr std::uint64_t raw(DeviceAddress address) {
    return static_cast<std::uint64_t>(address);
}

constexpr DeviceAddress operator+(DeviceAddress address, std::uint64_t bytes) {
    return DeviceAddress{raw(address) + bytes};
}

struct DeviceRange {
    DeviceAddress address{};
    std::uint64_t size = 0;
};

using Deadline = std::chrono::steady_clock::time_point;
inline constexpr Deadline kNever = Deadline::max();

enum class Access { ReadWrite, ReadOnly };
enum class Priority { Low, Normal, High };

struct DeviceInfo {
    std::string name;
    std::string firmware_version;
    bool shares_with_kernel = false;  // has dma-buf, sync_file and syncobj
    std::uint32_t command_set = 0;
    std::uint64_t features = 0;
    std::uint32_t sram_bytes = 0;
    std::uint32_t macs_per_cycle = 0;
    std::uint32_t cores = 0;
    std::uint64_t clock_hz = 0;
    std::uint64_t bandwidth = 0;  // bytes per second
};

struct DeviceLimits {
    DeviceRange addresses;
    std::uint64_t page_size = 0;
    std::uint64_t max_buffer_bytes = 0;
    std::uint32_t max_queued_jobs = 0;
    std::uint32_t max_waits = 0;
    std::uint32_t max_regions = 0;
    std::uint64_t default_cycle_budget = 0;
    std::uint64_t max_cycle_budget = 0;
};

// Whole pages, mapped for the device while the object lives.
class Memory {
public:
    virtual ~Memory() = default;
    virtual std::byte* data() = 0;
    virtual UniqueFd export_dma_buf() = 0;
};

// Signals the end of one piece of work. Submitting a job with it makes it stand for that job.
class Sync {
public:
    virtual ~Sync() = default;
    // Returns false if the deadline came first.
    virtual bool wait(Deadline deadline) = 0;
    virtual UniqueFd export_fd() = 0;
    virtual void export_to_syncobj(int syncobj_fd, std::uint64_t point) = 0;
};

struct Submission {
    DeviceRange stream;
    DeviceAddress regions{};
    std::uint32_t region_count = 0;
    std::uint32_t sram_bytes = 0;
    std::uint64_t cycle_budget = 0;
    std::span<Sync* const> waits;  // if one of them fails, so does the job, without running
};

struct WorkCounters {
    std::uint64_t jobs = 0;
    std::uint64_t cycles = 0;
    std::uint64_t macs = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;

    WorkCounters& operator+=(const WorkCounters& other) {
        jobs += other.jobs;
        cycles += other.cycles;
        macs += other.macs;
        bytes_read += other.bytes_read;
        bytes_written += other.bytes_written;
        return *this;
    }
};

struct Failure {
    enum class Cause {
        Fault,
        Budget,
        Hang,
        BusError,
        Firmware,
        Reset,
        DeviceLost,
        Dependency,
        Cancelled,
        Timeout
    };

    Cause cause = Cause::Fault;
    std::uint32_t fault_code = 0;  // an enum npu_fault, or 0
    std::uint64_t address = 0;
    std::uint32_t stream_offset = 0;
    std::uint32_t tag = 0;  // of the command at that offset
};

struct QueueState {
    WorkCounters succeeded;  // jobs end in order, and none succeeds after a failure
    std::optional<Failure> failure;
};

// Its first failure ends it. Destroying it cancels its jobs, whose Syncs signal once the Syncs that
// they wait for have.
class HardwareQueue {
public:
    virtual ~HardwareQueue() = default;
    // Returns false, having done nothing, if the queue has failed. Allocates no memory.
    virtual bool submit(const Submission& submission, Sync& done) = 0;
    // Accounts for every job whose Sync has signalled.
    virtual QueueState state() = 0;
};

class Backend {
public:
    virtual ~Backend() = default;

    virtual const DeviceInfo& info() const = 0;
    virtual const DeviceLimits& limits() const = 0;

    virtual std::unique_ptr<Memory> create_memory(DeviceRange where, Access access) = 0;
    virtual std::unique_ptr<Memory> import_dma_buf(int fd, DeviceRange where, Access access) = 0;

    virtual std::unique_ptr<Sync> create_sync() = 0;
    virtual std::unique_ptr<Sync> import_sync_file(int fd) = 0;
    virtual std::unique_ptr<Sync> import_syncobj(int fd, std::uint64_t point) = 0;

    virtual std::unique_ptr<HardwareQueue> create_queue(Priority priority) = 0;
};

}  // namespace npu::umd
