// SPDX-License-Identifier: MIT
// A client of the driver that adds nothing to the ioctls but ownership. Whatever a test does not
// expect to fail throws std::system_error.
#pragma once

#include <uapi/drm/npu_accel.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace npu::test {

// The CPU's, which buffers are made of. The device's own may be smaller.
inline const uint64_t kPage = sysconf(_SC_PAGESIZE);
inline constexpr uint64_t kMiB = 1 << 20;

// Returns `result`, or throws errno if it is negative.
int checked(long result, const char* what);

// Returns errno, or 0.
int try_ioctl(int fd, unsigned long request, void* args);

class Fd {
public:
    explicit Fd(int fd = -1) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Fd& operator=(Fd&& other) noexcept;
    ~Fd();

    int get() const { return fd_; }

private:
    int fd_;
};

// A shared, writable mapping of a file.
class CpuMapping {
public:
    CpuMapping(int fd, uint64_t size, uint64_t offset = 0);
    std::span<uint8_t> bytes() const { return {data_.get(), data_.get_deleter().size}; }

private:
    struct Unmap {
        size_t size;
        void operator()(uint8_t* data) const;
    };
    std::unique_ptr<uint8_t, Unmap> data_;
};

// A buffer that both the CPU and the device have mapped. It lasts as long as its client.
struct Buffer {
    uint32_t handle;
    uint64_t address;
    std::span<uint8_t> bytes;
};

// A submitted job.
struct Ticket {
    uint32_t queue;
    uint32_t syncobj;
    uint64_t seqno;
};

class Client {
public:
    // Opens the first NPU.
    Client();
    explicit Client(const std::filesystem::path& node);

    int fd() const { return fd_.get(); }

    template <typename Args>
    int try_call(unsigned long request, Args args) const {
        return try_ioctl(fd(), request, &args);
    }

    template <typename Args>
    Args call(unsigned long request, Args args) const {
        checked(-try_ioctl(fd(), request, &args), "ioctl");
        return args;
    }

    drm_npu_device_info device() const;
    drm_npu_limits limits() const;

    uint32_t create_bo(uint64_t size) const;
    void close_bo(uint32_t handle) const;
    uint64_t mmap_offset(uint32_t handle) const;
    Fd export_bo(uint32_t handle) const;
    uint32_t import_bo(const Fd& dma_buf) const;

    // Picks fresh addresses that have an unmapped page on either side.
    uint64_t reserve(uint64_t size);
    // Maps a whole buffer at such addresses.
    uint64_t map(uint32_t handle, uint64_t size, uint32_t flags = 0);
    int try_map(uint32_t handle, uint64_t address, uint64_t size, uint64_t offset = 0) const;
    int try_unmap(uint64_t address, uint64_t size) const;
    Buffer allocate(uint64_t size, uint32_t flags = 0);

    uint32_t create_queue(drm_npu_priority priority = DRM_NPU_PRIORITY_NORMAL) const;
    void destroy_queue(uint32_t queue) const;
    drm_npu_queue_get_state state(uint32_t queue) const;

    uint32_t create_syncobj() const;
    Fd export_fence(uint32_t syncobj) const;
    uint32_t import_fence(const Fd& sync_file) const;
    bool is_signalled(uint32_t syncobj) const;
    void wait(uint32_t syncobj, uint64_t point = 0) const;

    // Fills in the queue and the syncs of `job`, and its seqno if the call succeeds.
    int try_submit(uint32_t queue, drm_npu_submit& job, const std::vector<drm_npu_sync>& waits,
                   const std::vector<drm_npu_sync>& signals) const;
    Ticket submit(uint32_t queue, drm_npu_submit job,
                  const std::vector<drm_npu_sync>& waits = {}) const;
    // Waits for a job, and returns whether it succeeded.
    bool finish(const Ticket& ticket) const;
    bool run(uint32_t queue, const drm_npu_submit& job) const;

private:
    Fd fd_;
    uint64_t next_address_ = 16 * kMiB;
    std::vector<CpuMapping> mappings_;
};

// Of a sync_file: 0 while it is pending, 1 after a success, or a negated errno.
int fence_status(const Fd& sync_file);
// Polls a sync_file until it signals, and returns its status.
int await_fence(const Fd& sync_file);

}  // namespace npu::test
