// SPDX-License-Identifier: MIT
#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"

using namespace npu::umd;

namespace {

Deadline deadline_after(std::uint64_t nanoseconds) {
    constexpr std::uint64_t kOverACentury = std::uint64_t{1} << 62;
    return nanoseconds >= kOverACentury
               ? kNever
               : std::chrono::steady_clock::now() + std::chrono::nanoseconds(nanoseconds);
}

}  // namespace

npu_status npu_fence_wait(npu_fence* fence, uint64_t timeout_ns) {
    bool ended = true;
    const npu_status status = guarded([&] { ended = own(fence).wait(deadline_after(timeout_ns)); });
    return ended ? status : report(NPU_ERROR_TIMEOUT, "the fence has not signalled yet");
}

void npu_fence_release(npu_fence* fence) {
    if (fence != nullptr && !from_handle(fence)->device().is_inherited()) {
        from_handle(fence)->release();
    }
}

npu_status npu_fence_export(npu_fence* fence, int* fd) {
    return guarded([&] {
        required(fd, "fd");
        *fd = own(fence).sync().export_fd().release();
    });
}

npu_status npu_fence_import(npu_device* device, int sync_file_fd, npu_fence** fence) {
    return guarded([&] {
        const auto& owner = own(device);
        required(fence, "fence");
        *fence = to_handle(adopt_sync(owner, owner->backend().import_sync_file(sync_file_fd)));
    });
}

npu_status npu_fence_export_to_syncobj(npu_fence* fence, int syncobj_fd, uint64_t point) {
    return guarded([&] { own(fence).sync().export_to_syncobj(syncobj_fd, point); });
}

npu_status npu_fence_import_from_syncobj(npu_device* device, int syncobj_fd, uint64_t point,
                                         npu_fence** fence) {
    return guarded([&] {
        const auto& owner = own(device);
        required(fence, "fence");
        *fence = to_handle(adopt_sync(owner, owner->backend().import_syncobj(syncobj_fd, point)));
    });
}
