// SPDX-License-Identifier: MIT
#include "umd/runtime/queue.hpp"

#include <hw/commands.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <limits>

#include "umd/common/log.hpp"
#include "umd/program/kernel_report.hpp"
#include "umd/runtime/device.hpp"

namespace npu::umd {
namespace {

constexpr std::size_t kSmallestTable = 8;

// A new hardware queue can fail before its first job only if the device is being reset.
constexpr int kSubmitAttempts = 3;

}  // namespace

Queue::Queue(std::shared_ptr<Device> device, Priority priority)
    : device_(std::move(device)),
      priority_(priority),
      hardware_(device_->backend().create_queue(priority)) {
    waits_.reserve(device_->backend().limits().max_waits);
    device_->attach(*this);
}

Queue::~Queue() {
    try {
        finish();
    } catch (const Error& error) {
        debug("a queue was released before its failure was reported: {}", error.what());
    }
    device_->detach(*this);
}

FencePtr Queue::submit(const Work& work) {
    check(work);
    Lock lock(mutex_);
    if (free_.empty() && !in_flight_.empty()) {
        poll();
    }
    while (in_flight_.size() >= device_->backend().limits().max_queued_jobs) {
        // For half of them, so that a full queue does not cost a sleep for each job.
        wait_for(lock, *std::next(in_flight_.begin(), std::ssize(in_flight_) / 2), kNever);
    }

    Job& job = take_job(work);
    auto* table = reinterpret_cast<npu_region*>(job.region_table->data());
    for (const Region& region : work.regions) {
        const bool is_report = job.has_report && &region == &work.regions[*work.report_region];
        const Region place = is_report ? Region::whole(*job.report) : region;
        *table++ = {raw(place.address()), place.size};
    }
    send(job, work);

    // Nothing can fail from here on: take_job() has made the room.
    const auto keep = [&job](const Region& region) {
        if (region.buffer != nullptr) {
            job.buffers.push_back(region.buffer->shared_from_this());
        }
    };
    keep(work.stream);
    std::ranges::for_each(work.regions, keep);
    job.number = ++submitted_;
    job.nodes = work.nodes;
    job.holders = 1;
    job.owner = shared_from_this();
    in_flight_.splice(in_flight_.end(), free_, job.position);
    return FencePtr(&job);
}

void Queue::finish() {
    Lock lock(mutex_);
    if (!in_flight_.empty()) {
        wait_for(lock, in_flight_.back(), kNever);
    }
    report_failure();
}

void Queue::cancel() {
    const Lock lock(mutex_);
    if (!in_flight_.empty()) {
        poll();
    }
    if (!in_flight_.empty()) {
        fail_jobs({Failure::Cause::Cancelled});
    }
}

std::shared_ptr<Buffer> Queue::scratch(std::uint64_t size) {
    const Lock lock(mutex_);
    if (!scratch_ || scratch_->size() < size) {
        scratch_.reset();
        scratch_ = std::make_shared<Buffer>(device_, size, Access::ReadWrite, Sharing::Pooled);
    }
    return scratch_;
}

void Queue::retire_jobs() {
    const Lock lock(mutex_);
    if (!in_flight_.empty()) {
        poll();
    }
}

WorkCounters Queue::counters() {
    retire_jobs();
    const Lock lock(mutex_);
    WorkCounters total = of_past_hardware_;
    return total += of_hardware_;
}

void Queue::check(const Work& work) const {
    const auto at_most = [](std::uint64_t count, std::uint64_t limit, const char* what) {
        if (count > limit) {
            fail(ErrorKind::InvalidArgument, "the job has {} {}, and the limit is {}", count, what,
                 limit);
        }
    };
    const DeviceLimits& limits = device_->backend().limits();
    at_most(work.regions.size(), limits.max_regions, "regions");
    at_most(work.waits.size(), limits.max_waits, "fences to wait for");
    at_most(work.sram_bytes, device_->info().sram_bytes, "bytes of SRAM");
    at_most(work.stream.size, std::numeric_limits<std::uint32_t>::max(), "bytes of commands");

    const auto foreign = [this](const Region& region) {
        return region.buffer != nullptr && region.buffer->device() != device_;
    };
    if (foreign(work.stream) || std::ranges::any_of(work.regions, foreign)) {
        fail(ErrorKind::InvalidArgument,
             "a buffer belongs to another device handle than the queue; export and import it");
    }
    for (const Fence* fence : work.waits) {
        if (&fence->device() != device_.get()) {
            fail(ErrorKind::InvalidArgument,
                 "a fence belongs to another device handle than the queue; export and import it");
        }
    }
}

// The job stays in the free list until it has been sent.
Queue::Job& Queue::take_job(const Work& work) {
    if (free_.empty()) {
        auto done = device_->backend().create_sync();
        Job& created = free_.emplace_front();
        created.queue = this;
        created.position = free_.begin();
        created.done = std::move(done);
    }
    Job& job = free_.front();
    const std::size_t entries = std::bit_ceil(std::max(work.regions.size(), kSmallestTable));
    if (!job.region_table || job.region_table->size() < entries * sizeof(npu_region)) {
        job.buffers.reserve(entries + 1);
        job.region_table = std::make_unique<Buffer>(device_, entries * sizeof(npu_region),
                                                    Access::ReadOnly, Sharing::Pooled);
    }
    job.has_report = work.report_region.has_value();
    if (job.has_report) {
        if (!job.report) {
            job.report =
                std::make_unique<Buffer>(device_, kReportBytes, Access::ReadWrite, Sharing::Pooled);
        }
        std::memset(job.report->data(), 0, sizeof(npu_kernel_report));
    }
    job.failure.reset();
    return job;
}

void Queue::send(Job& job, const Work& work) {
    waits_.clear();
    for (Fence* fence : work.waits) {
        waits_.push_back(&fence->sync());
    }
    const std::uint64_t default_budget = device_->backend().limits().default_cycle_budget;
    const Submission submission{
        .stream = {work.stream.address(), work.stream.size},
        .regions = job.region_table->address(),
        .region_count = static_cast<std::uint32_t>(work.regions.size()),
        .sram_bytes = work.sram_bytes,
        .cycle_budget = work.cycle_budget != 0 ? work.cycle_budget : default_budget,
        .waits = waits_};
    for (int attempt = 0; attempt < kSubmitAttempts; ++attempt) {
        report_failure();
        if (!hardware_) {
            hardware_ = device_->backend().create_queue(priority_);
            debug("replaced the failed queue");
        }
        if (hardware_->submit(submission, *job.done)) {
            debug("submitted job {}: {} bytes of commands, {} regions", submitted_ + 1,
                  work.stream.size, work.regions.size());
            return;
        }
        poll();
    }
    fail(ErrorKind::JobFailed, "the job was not submitted: the device keeps being reset");
}

bool Queue::wait_for(Lock& lock, Job& job, Deadline deadline) {
    if (job.number == 0) {
        return true;
    }
    // Holding the job keeps its Sync from being given to another while the lock is dropped.
    struct Hold {
        Lock& lock;
        Job& job;
        ~Hold() {
            lock.lock();
            job.queue->let_go(job);
        }
    };
    bool signalled = false;
    {
        ++job.holders;
        lock.unlock();
        const Hold hold{lock, job};
        signalled = job.done->wait(deadline);
    }
    if (signalled && job.number != 0) {
        poll();
    }
    // A job that has ended without being counted has not succeeded, whatever the queue says.
    if (signalled && job.number != 0) {
        fail_jobs({Failure::Cause::Reset});
    }
    return signalled;
}

void Queue::poll() {
    const QueueState state = hardware_->state();
    of_hardware_ = state.succeeded;
    while (!in_flight_.empty() && in_flight_.front().number <= state.succeeded.jobs) {
        debug("job {} succeeded", in_flight_.front().number);
        end(in_flight_.front());
    }
    if (state.failure) {
        fail_jobs(*state.failure);
    }
}

void Queue::fail_jobs(const Failure& failure) {
    // First, so that the device is done with the jobs' buffers.
    hardware_.reset();
    submitted_ = 0;
    of_past_hardware_ += std::exchange(of_hardware_, {});
    if (in_flight_.empty()) {
        return;
    }
    unreported_ = std::make_shared<Error>(
        failure.cause == Failure::Cause::DeviceLost ? ErrorKind::DeviceLost : ErrorKind::JobFailed,
        explain(in_flight_.front(), failure));
    debug("{}", unreported_->what());
    for (bool first = true; !in_flight_.empty(); first = false) {
        Job& job = in_flight_.front();
        job.failure = unreported_;
        job.cancelled = !first;
        end(job);
    }
}

std::string Queue::explain(const Job& job, const Failure& failure) {
    const auto nodes = job.nodes ? *job.nodes : std::span<const NodeLabel>();
    if (!job.has_report) {
        return describe(failure, nodes);
    }
    Buffer& stream = *job.buffers.front();
    return describe(failure, nodes, {stream.data(), stream.size()},
                    {job.report->data(), kReportBytes});
}

void Queue::end(Job& job) {
    if (job.has_report) {
        // The kernels' author asked for this.
        std::fputs(printed_text({job.report->data(), kReportBytes}).c_str(), stderr);
    }
    job.number = 0;
    job.buffers.clear();
    job.nodes.reset();
    // At the back, since a submission that is under way has prepared the front.
    Jobs& list = job.holders > 0 ? ended_ : free_;
    list.splice(list.end(), in_flight_, job.position);
}

void Queue::let_go(Job& job) {
    if (--job.holders == 0 && job.number == 0) {
        free_.splice(free_.begin(), ended_, job.position);
    }
}

void Queue::report_failure() {
    if (const auto failure = std::exchange(unreported_, nullptr)) {
        fail(failure->kind(), "earlier on this queue, {}", failure->what());
    }
}

bool Queue::Job::wait(Deadline deadline) {
    Lock lock(queue->mutex_);
    if (!queue->wait_for(lock, *this, deadline)) {
        return false;
    }
    if (!failure) {
        return true;
    }
    if (queue->unreported_ == failure) {
        queue->unreported_.reset();
    }
    fail(failure->kind(), "{}{}", cancelled ? "cancelled, because earlier on this queue " : "",
         failure->what());
}

void Queue::Job::release() {
    // Outlives the lock, since it may be the last reference to the queue and so to this job.
    std::shared_ptr<Queue> last;
    const Lock lock(queue->mutex_);
    last = std::move(owner);
    queue->let_go(*this);
}

}  // namespace npu::umd
