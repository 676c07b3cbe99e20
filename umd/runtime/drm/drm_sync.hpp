// SPDX-License-Identifier: MIT
#pragma once

#include "umd/runtime/backend.hpp"
#include "umd/runtime/drm/drm_file.hpp"

namespace npu::umd {

// A binary syncobj. Unlike a point of a timeline, it keeps its fence's error for whoever reads the
// status of an exported sync_file.
class DrmSync final : public Sync {
public:
    explicit DrmSync(DrmFile& file);
    ~DrmSync() override;

    std::uint32_t handle() const { return handle_; }

    void import_sync_file(int fd);
    void import_syncobj(int fd, std::uint64_t point);

    bool wait(Deadline deadline) override;
    UniqueFd export_fd() override;
    void export_to_syncobj(int syncobj_fd, std::uint64_t point) override;

private:
    // Another handle to the syncobj behind a descriptor.
    DrmSync(DrmFile& file, int syncobj_fd);

    DrmFile& file_;
    std::uint32_t handle_ = 0;
};

}  // namespace npu::umd
