// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "umd/common/unique_fd.hpp"

namespace npu::umd {

// An open accel node of the npu driver, and the GEM handles that belong to it.
class DrmFile {
public:
    explicit DrmFile(const std::string& node);

    int fd() const { return fd_.get(); }

    // Returns 0 or an errno value.
    int try_ioctl(unsigned long request, void* argument) const;
    // Throws an error that starts with `action`.
    void ioctl(unsigned long request, void* argument, const char* action) const;

    std::uint32_t create_handle(std::uint64_t size);
    std::uint32_t import_handle(int dma_buf_fd);
    void close_handle(std::uint32_t handle);

private:
    UniqueFd fd_;
    // The kernel gives a buffer one handle however often it is imported, and does not count.
    std::mutex mutex_;
    std::map<std::uint32_t, unsigned> handle_users_;
};

}  // namespace npu::umd
