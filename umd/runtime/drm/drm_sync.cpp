// SPDX-License-Identifier: MIT
#include "umd/runtime/drm/drm_sync.hpp"

#include <xf86drm.h>

#include <cerrno>

#include "umd/common/error.hpp"
#include "umd/common/os.hpp"

namespace npu::umd {

DrmSync::DrmSync(DrmFile& file) : file_(file) {
    if (drmSyncobjCreate(file.fd(), 0, &handle_) != 0) {
        fail_with_errno(errno, "cannot create a fence");
    }
}

DrmSync::DrmSync(DrmFile& file, int syncobj_fd) : file_(file) {
    if (drmSyncobjFDToHandle(file.fd(), syncobj_fd, &handle_) != 0) {
        fail_with_errno(errno, "cannot use the descriptor as a syncobj");
    }
}

DrmSync::~DrmSync() {
    drmSyncobjDestroy(file_.fd(), handle_);
}

void DrmSync::import_sync_file(int fd) {
    if (drmSyncobjImportSyncFile(file_.fd(), handle_, fd) != 0) {
        fail_with_errno(errno, "cannot import the descriptor as a sync_file");
    }
}

void DrmSync::import_syncobj(int fd, std::uint64_t point) {
    const DrmSync source(file_, fd);
    if (drmSyncobjTransfer(file_.fd(), handle_, 0, source.handle_, point, 0) != 0) {
        if (errno == EINVAL) {
            fail(ErrorKind::InvalidArgument,
                 "nothing has been submitted yet that signals point {} of the syncobj", point);
        }
        fail_with_errno(errno, "cannot import from the syncobj");
    }
}

bool DrmSync::wait(Deadline deadline) {
    // steady_clock is CLOCK_MONOTONIC, as the kernel expects.
    const std::chrono::nanoseconds until = deadline.time_since_epoch();
    if (drmSyncobjWait(file_.fd(), &handle_, 1, until.count(), 0, nullptr) == 0) {
        return true;
    }
    if (errno != ETIME && errno != ENODEV) {
        fail_with_errno(errno, "cannot wait for the fence");
    }
    // By the time the device is gone, all its fences have signalled.
    return errno == ENODEV;
}

UniqueFd DrmSync::export_fd() {
    int fd = -1;
    if (drmSyncobjExportSyncFile(file_.fd(), handle_, &fd) != 0) {
        fail_with_errno(errno, "cannot export the fence");
    }
    return UniqueFd(fd);
}

void DrmSync::export_to_syncobj(int syncobj_fd, std::uint64_t point) {
    const DrmSync target(file_, syncobj_fd);
    if (drmSyncobjTransfer(file_.fd(), target.handle_, point, handle_, 0, 0) != 0) {
        fail_with_errno(errno, "cannot export to the syncobj");
    }
}

}  // namespace npu::umd
