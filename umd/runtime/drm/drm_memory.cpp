// SPDX-License-Identifier: MIT
#include "umd/runtime/drm/drm_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <uapi/drm/npu_accel.h>
#include <xf86drm.h>

#include <cerrno>

#include "umd/common/error.hpp"

namespace npu::umd {

DrmMemory::DrmMemory(DrmFile& file, std::uint32_t handle, bool imported, DeviceRange where,
                     Access access)
    : file_(file), handle_(handle), imported_(imported), range_(where) {
    drm_npu_vm_bind bind{.op = DRM_NPU_VM_OP_MAP,
                         .flags = access == Access::ReadOnly ? DRM_NPU_VM_BIND_READ_ONLY : 0,
                         .handle = handle,
                         .address = raw(where.address),
                         .size = where.size};
    if (const int error = file.try_ioctl(DRM_IOCTL_NPU_VM_BIND, &bind)) {
        file.close_handle(handle);
        if (error == ENOSPC) {
            fail(ErrorKind::OutOfMemory,
                 "the driver's limit of mappings is reached; use fewer exportable or imported "
                 "buffers");
        }
        fail_with_errno(error, fmt::format("cannot map {} bytes for the device", where.size));
    }
}

DrmMemory::~DrmMemory() {
    drm_npu_vm_bind bind{
        .op = DRM_NPU_VM_OP_UNMAP, .address = raw(range_.address), .size = range_.size};
    file_.try_ioctl(DRM_IOCTL_NPU_VM_BIND, &bind);
    file_.close_handle(handle_);
}

std::byte* DrmMemory::data() {
    const std::lock_guard lock(mutex_);
    if (mapping_.data() == nullptr) {
        mapping_ = imported_ ? map_imported() : map_own();
    }
    return mapping_.data();
}

UniqueFd DrmMemory::export_dma_buf() {
    int fd = -1;
    if (drmPrimeHandleToFD(file_.fd(), handle_, DRM_CLOEXEC | DRM_RDWR, &fd) != 0) {
        fail_with_errno(errno, "cannot export the buffer");
    }
    return UniqueFd(fd);
}

Mapping DrmMemory::map_own() {
    drm_npu_bo_mmap_offset request{.handle = handle_};
    file_.ioctl(DRM_IOCTL_NPU_BO_MMAP_OFFSET, &request, "cannot map the buffer");
    return {range_.size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.fd(), request.offset};
}

// Exporting gives back the original dma-buf, so no descriptor has to be kept open for this.
Mapping DrmMemory::map_imported() {
    const UniqueFd dma_buf = export_dma_buf();
    const bool writable = (::fcntl(dma_buf.get(), F_GETFL) & O_ACCMODE) == O_RDWR;
    return {range_.size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, dma_buf.get(), 0};
}

}  // namespace npu::umd
