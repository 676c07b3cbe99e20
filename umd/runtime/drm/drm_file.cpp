// SPDX-License-Identifier: MIT
#include "umd/runtime/drm/drm_file.hpp"

#include <fcntl.h>
#include <uapi/drm/npu_accel.h>
#include <xf86drm.h>

#include <cerrno>
#include <memory>

#include "umd/common/error.hpp"
#include "umd/common/os.hpp"
#include "umd/runtime/drm/discovery.hpp"

namespace npu::umd {

DrmFile::DrmFile(const std::string& node) : fd_(::open(node.c_str(), O_RDWR | O_CLOEXEC)) {
    if (!fd_) {
        fail_to_open(node, errno);
    }
    const std::unique_ptr<drmVersion, decltype(&drmFreeVersion)> version(drmGetVersion(fd()),
                                                                         drmFreeVersion);
    if (!version || std::string_view(version->name) != "npu") {
        fail(ErrorKind::NoDevice, "{} is not a node of the npu driver; `npu doctor` lists those",
             node);
    }
}

int DrmFile::try_ioctl(unsigned long request, void* argument) const {
    return drmIoctl(fd(), request, argument) == 0 ? 0 : errno;
}

void DrmFile::ioctl(unsigned long request, void* argument, const char* action) const {
    if (const int error = try_ioctl(request, argument)) {
        fail_with_errno(error, action);
    }
}

std::uint32_t DrmFile::create_handle(std::uint64_t size) {
    drm_npu_bo_create create{.size = size};
    if (const int error = try_ioctl(DRM_IOCTL_NPU_BO_CREATE, &create)) {
        fail_with_errno(error, fmt::format("cannot allocate {} bytes", size));
    }
    const std::lock_guard lock(mutex_);
    ++handle_users_[create.handle];
    return create.handle;
}

std::uint32_t DrmFile::import_handle(int dma_buf_fd) {
    const std::lock_guard lock(mutex_);
    std::uint32_t handle = 0;
    if (drmPrimeFDToHandle(fd(), dma_buf_fd, &handle) != 0) {
        fail_with_errno(errno, "cannot import the descriptor as a dma-buf");
    }
    ++handle_users_[handle];
    return handle;
}

void DrmFile::close_handle(std::uint32_t handle) {
    const std::lock_guard lock(mutex_);
    if (--handle_users_[handle] == 0) {
        handle_users_.erase(handle);
        drmCloseBufferHandle(fd(), handle);
    }
}

}  // namespace npu::umd
