// SPDX-License-Identifier: MIT
#pragma once

#include <uapi/drm/npu_accel.h>

#include <vector>

#include "umd/runtime/backend.hpp"
#include "umd/runtime/drm/drm_file.hpp"

namespace npu::umd {

class DrmQueue final : public HardwareQueue {
public:
    DrmQueue(DrmFile& file, Priority priority, const DeviceLimits& limits);
    ~DrmQueue() override;

    bool submit(const Submission& submission, Sync& done) override;
    QueueState state() override;

private:
    DrmFile& file_;
    std::uint32_t handle_ = 0;
    std::vector<drm_npu_sync> waits_;  // kept, so that a submission allocates nothing
    WorkCounters succeeded_;           // the last that the kernel said
};

// `cause` is an enum drm_npu_cause.
Failure::Cause from_drm_cause(std::uint32_t cause);

}  // namespace npu::umd
