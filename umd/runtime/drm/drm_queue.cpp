// SPDX-License-Identifier: MIT
#include "umd/runtime/drm/drm_queue.hpp"

#include <cerrno>

#include "umd/common/error.hpp"
#include "umd/common/os.hpp"
#include "umd/runtime/drm/drm_sync.hpp"

namespace npu::umd {
namespace {

drm_npu_priority to_drm(Priority priority) {
    switch (priority) {
    case Priority::Low: return DRM_NPU_PRIORITY_LOW;
    case Priority::High: return DRM_NPU_PRIORITY_HIGH;
    default: return DRM_NPU_PRIORITY_NORMAL;
    }
}

drm_npu_sync to_drm(const Sync& sync) {
    return {.handle = static_cast<const DrmSync&>(sync).handle()};
}

}  // namespace

Failure::Cause from_drm_cause(std::uint32_t cause) {
    switch (cause) {
    case DRM_NPU_CAUSE_FAULT: return Failure::Cause::Fault;
    case DRM_NPU_CAUSE_BUDGET: return Failure::Cause::Budget;
    case DRM_NPU_CAUSE_HANG: return Failure::Cause::Hang;
    case DRM_NPU_CAUSE_BUS_ERROR: return Failure::Cause::BusError;
    case DRM_NPU_CAUSE_FIRMWARE: return Failure::Cause::Firmware;
    case DRM_NPU_CAUSE_DEVICE_LOST: return Failure::Cause::DeviceLost;
    case DRM_NPU_CAUSE_DEPENDENCY: return Failure::Cause::Dependency;
    case DRM_NPU_CAUSE_TIMEOUT: return Failure::Cause::Timeout;
    default: return Failure::Cause::Reset;
    }
}

DrmQueue::DrmQueue(DrmFile& file, Priority priority, const DeviceLimits& limits) : file_(file) {
    waits_.reserve(limits.max_waits);
    drm_npu_queue_create create{.priority = to_drm(priority)};
    switch (const int error = file.try_ioctl(DRM_IOCTL_NPU_QUEUE_CREATE, &create)) {
    case 0: break;
    case EACCES:
        fail(ErrorKind::PermissionDenied,
             "a high-priority queue needs CAP_SYS_NICE; use normal priority or grant it");
    case ENOSPC:
    case EBUSY:
        fail(ErrorKind::OutOfMemory, "the driver's limit of queues for {} is reached; release one",
             error == ENOSPC ? "one client" : "the device");
    default: fail_with_errno(error, "cannot create a queue");
    }
    handle_ = create.queue;
}

DrmQueue::~DrmQueue() {
    drm_npu_queue_destroy destroy{.queue = handle_};
    file_.try_ioctl(DRM_IOCTL_NPU_QUEUE_DESTROY, &destroy);
}

bool DrmQueue::submit(const Submission& submission, Sync& done) {
    waits_.clear();
    for (const Sync* wait : submission.waits) {
        waits_.push_back(to_drm(*wait));
    }
    const drm_npu_sync signal = to_drm(done);
    drm_npu_submit request{.queue = handle_,
                           .flags = waits_.empty() ? 0U : DRM_NPU_SUBMIT_INHERIT_ERRORS,
                           .stream_address = raw(submission.stream.address),
                           .regions_address = raw(submission.regions),
                           .stream_size = static_cast<std::uint32_t>(submission.stream.size),
                           .region_count = submission.region_count,
                           .sram_size = submission.sram_bytes,
                           .sync_stride = sizeof(drm_npu_sync),
                           .cycle_budget = submission.cycle_budget,
                           .waits = reinterpret_cast<std::uintptr_t>(waits_.data()),
                           .signals = reinterpret_cast<std::uintptr_t>(&signal),
                           .wait_count = static_cast<std::uint32_t>(waits_.size()),
                           .signal_count = 1};
    const int error = file_.try_ioctl(DRM_IOCTL_NPU_SUBMIT, &request);
    if (error == EINVAL && request.flags != 0) {
        fail_with_errno(error, "cannot submit a job with fences, which needs driver 1.1 or later");
    }
    if (error != 0 && error != ECANCELED) {
        fail_with_errno(error, "cannot submit the job");
    }
    return error == 0;
}

QueueState DrmQueue::state() {
    drm_npu_queue_get_state state{.queue = handle_};
    // With a good handle, this fails only once the device is gone.
    if (file_.try_ioctl(DRM_IOCTL_NPU_QUEUE_GET_STATE, &state) != 0) {
        return {succeeded_, Failure{Failure::Cause::DeviceLost}};
    }
    succeeded_ = {state.completed, state.cycles, state.macs, state.bytes_read, state.bytes_written};
    if (state.status == DRM_NPU_QUEUE_OK) {
        return {succeeded_};
    }
    return {succeeded_, Failure{from_drm_cause(state.cause), state.fault_code, state.fault_address,
                                state.fault_offset, state.fault_tag}};
}

}  // namespace npu::umd
