// SPDX-License-Identifier: MIT
#include "umd/runtime/buffer.hpp"

#include "umd/common/error.hpp"
#include "umd/runtime/device.hpp"

namespace npu::umd {

Buffer::Buffer(std::shared_ptr<Device> device, std::uint64_t size, Access access, Sharing sharing)
    : device_(std::move(device)),
      access_(access),
      sharing_(sharing),
      allocation_(device_->allocator().allocate(size, access, sharing)) {}

Buffer::Buffer(std::shared_ptr<Device> device, int dma_buf_fd, Access access)
    : device_(std::move(device)),
      access_(access),
      sharing_(Sharing::Exclusive),
      allocation_(device_->allocator().import_dma_buf(dma_buf_fd, access)) {}

Buffer::~Buffer() {
    device_->allocator().free(allocation_);
}

UniqueFd Buffer::export_dma_buf() const {
    if (sharing_ == Sharing::Pooled) {
        fail(ErrorKind::InvalidArgument,
             "this buffer shares its pages with others; create it with NPU_BUFFER_EXPORTABLE");
    }
    return allocation_.memory->export_dma_buf();
}

}  // namespace npu::umd
