// SPDX-License-Identifier: MIT
#include "umd/runtime/sim/job_ring.hpp"

#include <fcntl.h>
#include <hw/commands.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "umd/common/os.hpp"

namespace npu::umd {
namespace {

npu_job_priority to_firmware(Priority priority) {
    switch (priority) {
    case Priority::Low: return NPU_JOB_PRIORITY_LOW;
    case Priority::High: return NPU_JOB_PRIORITY_HIGH;
    default: return NPU_JOB_PRIORITY_NORMAL;
    }
}

Failure from_report(const npu_job_report& report) {
    const auto cause = report.fault == NPU_FAULT_BUS      ? Failure::Cause::BusError
                       : report.fault == NPU_FAULT_BUDGET ? Failure::Cause::Budget
                                                          : Failure::Cause::Fault;
    return {cause, report.fault, report.fault_address, report.stream_offset, report.tag};
}

}  // namespace

void JobRing::open(Priority priority) {
    jobs_.resize(kSimQueuedJobs);
    if (const std::uint64_t last_good = opened_after_ + state_.succeeded.jobs; last_good < ended_) {
        past_failures_[ended_] = last_good;
    }
    opened_after_ = ended_;
    open_ = true;
    restart_ = true;
    priority_ = priority;
    state_ = {};
}

bool JobRing::has_failed(std::uint64_t number) const {
    if (number > opened_after_) {
        return has_ended(number) && number > opened_after_ + state_.succeeded.jobs;
    }
    const auto opening = past_failures_.lower_bound(number);
    return opening != past_failures_.end() && number > opening->second;
}

std::uint64_t JobRing::add(const Job& job) {
    jobs_[submitted_ % kSimQueuedJobs] = job;
    return ++submitted_;
}

const JobRing::Job* JobRing::next() const {
    const bool ready = has_backlog() && !state_.failure && sent_ - ended_ < NPU_MAX_QUEUE_JOBS;
    return ready ? &jobs_[sent_ % kSimQueuedJobs] : nullptr;
}

npu_message JobRing::take_request() {
    npu_message request{.type = NPU_MSG_SUBMIT};
    request.submit = {.space = kSimSpace,
                      .priority = to_firmware(priority_),
                      .flags = std::exchange(restart_, false) ? NPU_SUBMIT_RESTART_QUEUE : 0,
                      .job = next()->descriptor};
    request.id = static_cast<std::uint32_t>(++sent_);
    return request;
}

bool JobRing::take_reply(const npu_message& reply) {
    if (!is_with_firmware() || reply.id != static_cast<std::uint32_t>(ended_ + 1)) {
        return false;
    }
    const npu_job_report& report = reply.report;
    switch (reply.status) {
    case NPU_REPLY_OK:
        if (!state_.failure) {
            state_.succeeded +=
                {1, report.cycles, report.macs, report.bytes_read, report.bytes_written};
        }
        break;
    case NPU_REPLY_FAULT: fail(from_report(report)); break;
    case NPU_REPLY_ABORTED:
    case NPU_REPLY_CANCELLED: fail({Failure::Cause::Reset}); break;
    default: return false;
    }
    ++ended_;
    settle();
    return true;
}

void JobRing::fail(const Failure& failure) {
    if (!state_.failure) {
        state_.failure = failure;
    }
    settle();
}

void JobRing::abandon(const Failure& failure) {
    ended_ = sent_;
    fail(failure);
}

UniqueFd JobRing::watch(std::uint64_t number) {
    UniqueFd ours(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    UniqueFd theirs(ours ? ::fcntl(ours.get(), F_DUPFD_CLOEXEC, 0) : -1);
    if (!theirs) {
        fail_with_errno(errno, "cannot export the fence");
    }
    watchers_.emplace_back(number, std::move(ours));
    settle();
    return theirs;
}

void JobRing::settle() {
    if (state_.failure && !is_with_firmware()) {
        ended_ = sent_ = submitted_;
    }
    std::erase_if(watchers_, [this](const auto& watcher) {
        if (has_ended(watcher.first)) {
            ::eventfd_write(watcher.second.get(), 1);
        }
        return has_ended(watcher.first);
    });
}

}  // namespace npu::umd
