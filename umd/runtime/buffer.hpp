// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <memory>

#include "umd/runtime/allocator.hpp"

namespace npu::umd {

class Device;

// Device memory. Each job in flight holds a reference to the buffers that it uses, which is what
// defers a free until the last of them has ended.
class Buffer : public std::enable_shared_from_this<Buffer> {
public:
    Buffer(std::shared_ptr<Device> device, std::uint64_t size, Access access, Sharing sharing);
    Buffer(std::shared_ptr<Device> device, int dma_buf_fd, Access access);
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer();

    const std::shared_ptr<Device>& device() const { return device_; }
    Access access() const { return access_; }
    DeviceAddress address() const { return allocation_.range.address; }
    std::uint64_t size() const { return allocation_.range.size; }
    std::byte* data() const { return allocation_.memory->data() + allocation_.offset; }

    UniqueFd export_dma_buf() const;

private:
    std::shared_ptr<Device> device_;
    Access access_;
    Sharing sharing_;
    Allocation allocation_;
};

// Part of a buffer, which the caller keeps alive. An empty one needs no buffer.
struct Region {
    Buffer* buffer = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    static Region whole(Buffer& buffer) { return {&buffer, 0, buffer.size()}; }

    DeviceAddress address() const {
        return size > 0 ? buffer->address() + offset : DeviceAddress{};
    }
};

}  // namespace npu::umd
