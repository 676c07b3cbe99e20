// SPDX-License-Identifier: MIT
#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"

using namespace npu::umd;

namespace {

Access access_of(std::uint32_t flags) {
    constexpr std::uint32_t kKnown =
        NPU_BUFFER_EXPORTABLE | NPU_BUFFER_DEVICE_READ_ONLY | NPU_BUFFER_FINDABLE;
    if (const auto unknown = flags & ~kKnown) {
        fail(ErrorKind::InvalidArgument, "unknown buffer flags {:#x}", unknown);
    }
    return (flags & NPU_BUFFER_DEVICE_READ_ONLY) != 0 ? Access::ReadOnly : Access::ReadWrite;
}

npu_buffer* handle_of(std::shared_ptr<Buffer> buffer, std::uint32_t flags) {
    if ((flags & NPU_BUFFER_FINDABLE) != 0) {
        buffer->device()->findable().get(buffer->data(), [&] { return buffer; });
    }
    return new npu_buffer{std::move(buffer)};
}

}  // namespace

npu_status npu_buffer_create(npu_device* device, uint64_t size, uint32_t flags,
                             npu_buffer** buffer) {
    return guarded([&] {
        const auto& owner = own(device);
        required(buffer, "buffer");
        const auto sharing =
            (flags & NPU_BUFFER_EXPORTABLE) != 0 ? Sharing::Exclusive : Sharing::Pooled;
        owner->retire_jobs();
        *buffer =
            handle_of(std::make_shared<Buffer>(owner, size, access_of(flags), sharing), flags);
    });
}

npu_status npu_buffer_import(npu_device* device, int dma_buf_fd, uint32_t flags,
                             npu_buffer** buffer) {
    return guarded([&] {
        const auto& owner = own(device);
        required(buffer, "buffer");
        *buffer = handle_of(std::make_shared<Buffer>(owner, dma_buf_fd, access_of(flags)), flags);
    });
}

npu_status npu_device_find_buffer(npu_device* device, const void* data, uint64_t size,
                                  npu_binding* binding) {
    return guarded([&] {
        required(binding, "binding");
        const auto* start = static_cast<const std::byte*>(data);
        std::shared_ptr<Buffer> buffer = own(device)->findable().at_or_below(start);
        const std::uint64_t offset = buffer ? start - buffer->data() : 0;
        const bool holds_it = buffer && offset <= buffer->size() && size <= buffer->size() - offset;
        *binding =
            holds_it ? npu_binding{new npu_buffer{std::move(buffer)}, offset} : npu_binding{};
    });
}

void npu_buffer_release(npu_buffer* buffer) {
    if (buffer == nullptr || buffer->buffer->device()->is_inherited()) {
        return;
    }
    // The jobs that still hold it may have ended, with nobody waiting for them.
    if (buffer->buffer.use_count() > 1) {
        guarded([&] { buffer->buffer->device()->retire_jobs(); });
    }
    delete buffer;
}

uint64_t npu_buffer_size(const npu_buffer* buffer) {
    return buffer != nullptr ? buffer->buffer->size() : 0;
}

npu_status npu_buffer_map(npu_buffer* buffer, void** data) {
    return guarded([&] { *required(data, "data") = own(buffer).data(); });
}

npu_status npu_buffer_export(npu_buffer* buffer, int* dma_buf_fd) {
    return guarded([&] {
        required(dma_buf_fd, "dma_buf_fd");
        *dma_buf_fd = own(buffer).export_dma_buf().release();
    });
}
