// SPDX-License-Identifier: MIT
#include "umd/runtime/sim/driver.hpp"

#include <hw/registers.h>

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/common/log.hpp"

namespace npu::umd {
namespace {

// The watchdog counts ticks rather than time, so a process that was stopped loses no job. It
// counts none while the device has a debugger.
constexpr std::chrono::milliseconds kTick{50};
constexpr unsigned kTicksToAbort = 40;
constexpr unsigned kTicksToResetEngines = 50;
constexpr unsigned kTicksToReload = 70;

[[noreturn]] void fail_as_lost() {
    fail(ErrorKind::DeviceLost, "the in-process device is gone; open it again");
}

}  // namespace

SimDriver::SimDriver(Bus& bus, const std::string& config, std::span<const std::byte> firmware)
    : chip_(bus, config, firmware, [this] { interrupt(); }), firmware_(chip_.boot()) {
    const Lock lock(mutex_);
    health_ = Health::Running;
    service_ = std::thread([this] { serve(); });
}

SimDriver::~SimDriver() {
    {
        const Lock lock(mutex_);
        stopping_ = true;
        health_ = Health::Lost;
        wake_service();
    }
    service_.join();
}

template <typename Condition>
bool SimDriver::await(Lock& lock, JobId job, Deadline deadline, Condition condition) {
    Waiter self{job, waiters_};
    waiters_ = &self;
    bool met = true;
    if (deadline == kNever) {
        ended_.wait(lock, condition);
    } else {
        met = ended_.wait_until(lock, deadline, condition);
    }
    Waiter** link = &waiters_;
    while (*link != &self) {
        link = &(*link)->next;
    }
    *link = self.next;
    return met;
}

bool SimDriver::has_due_waiter() const {
    for (const Waiter* waiter = waiters_; waiter != nullptr; waiter = waiter->next) {
        if (queues_[waiter->job.queue].has_ended(waiter->job.number)) {
            return true;
        }
    }
    return false;
}

std::size_t SimDriver::open_queue(Priority priority) {
    const Lock lock(mutex_);
    if (health_ == Health::Lost) {
        fail_as_lost();
    }
    const auto ring = std::ranges::find(queues_, false, &JobRing::is_open);
    if (ring == queues_.end()) {
        fail(ErrorKind::OutOfMemory, "the limit of {} queues is reached; release one", kSimQueues);
    }
    ring->open(priority);
    return ring - queues_.begin();
}

void SimDriver::stop_queue(std::size_t queue) {
    Lock lock(mutex_);
    JobRing& ring = queues_[queue];
    ring.fail({Failure::Cause::Reset});
    if (ring.is_with_firmware()) {
        abort(queue);
    }
    await(lock, {}, kNever, [&] { return ring.is_idle() && !aborting_[queue]; });
    ended_.notify_all();
    feed();
}

void SimDriver::close_queue(std::size_t queue) {
    const Lock lock(mutex_);
    queues_[queue].close();
}

QueueState SimDriver::state(std::size_t queue) {
    const Lock lock(mutex_);
    return queues_[queue].state();
}

JobId SimDriver::submit(std::size_t queue, const JobRing::Job& job) {
    const Lock lock(mutex_);
    if (queues_[queue].state().failure) {
        return {};
    }
    const JobId id{queue, queues_[queue].add(job)};
    feed();
    return id;
}

bool SimDriver::wait(JobId job, Deadline deadline) {
    Lock lock(mutex_);
    return await(lock, job, deadline, [&] { return queues_[job.queue].has_ended(job.number); });
}

bool SimDriver::has_failed(JobId job) {
    const Lock lock(mutex_);
    return queues_[job.queue].has_failed(job.number);
}

UniqueFd SimDriver::watch(JobId job) {
    const Lock lock(mutex_);
    return queues_[job.queue].watch(job.number);
}

void SimDriver::invalidate() {
    Lock lock(mutex_);
    if (health_ == Health::Lost) {
        return;
    }
    // If the firmware is not running, the reset that is on its way does as well.
    const std::uint64_t number = ++invalidations_sent_;
    if (health_ == Health::Running) {
        npu_message request{.type = NPU_MSG_INVALIDATE};
        request.invalidate.space = kSimSpace;
        send(request);
    }
    await(lock, {}, kNever, [&] { return invalidations_done_ >= number; });
}

// NPU_REG_IRQ_STATUS is left set: the device interrupts for each event regardless.
void SimDriver::interrupt() {
    Lock lock(mutex_);
    // With no reply to show for it, the interrupt may mean that the core has halted.
    if (!take_replies()) {
        wake_service();
    }
    feed();
    if (has_due_waiter()) {
        lock.unlock();
        ended_.notify_all();
    }
}

bool SimDriver::take_replies() {
    bool took_any = false;
    npu_message reply{};
    while (health_ == Health::Running) {
        const npu_ring_result result = chip_.receive(reply);
        if (result == NPU_RING_EMPTY) {
            break;
        }
        if (result != NPU_RING_OK) {
            give_up("a reply is corrupt");
        } else if (unanswered_ == 0 || !take_reply(reply)) {
            give_up("a reply breaks the protocol");
        } else {
            // Any lesser sign of life would let a stream of invalidations hide a stuck job.
            if (--unanswered_ == 0) {
                stalled_ticks_ = 0;
            }
            took_any = true;
        }
    }
    return took_any;
}

bool SimDriver::take_reply(const npu_message& reply) {
    if (reply.queue >= kSimQueues) {
        return false;
    }
    if (reply.type == NPU_MSG_SUBMIT) {
        return queues_[reply.queue].take_reply(reply);
    }
    if (reply.status != NPU_REPLY_OK) {
        return false;
    }
    switch (reply.type) {
    case NPU_MSG_ABORT_QUEUE: aborting_[reply.queue] = false; return true;
    case NPU_MSG_INVALIDATE: ++invalidations_done_; return true;
    case NPU_MSG_RESET_ENGINES: return true;
    default: return false;
    }
}

void SimDriver::send(const npu_message& request) {
    if (!chip_.send(request)) {
        give_up("the ring of requests is corrupt");
        return;
    }
    ++unanswered_;
    chip_.ring_doorbell();
    if (service_is_parked_) {
        wake_service();
    }
}

// Returns true if it ended jobs, which those of other queues may be waiting for.
bool SimDriver::feed(std::size_t queue) {
    JobRing& ring = queues_[queue];
    while (const JobRing::Job* job = health_ == Health::Running ? ring.next() : nullptr) {
        bool doomed = job->has_failed_wait;
        for (std::size_t other = 0; other < kSimQueues; ++other) {
            if (!queues_[other].has_ended(job->after[other])) {
                return false;
            }
            doomed |= queues_[other].has_failed(job->after[other]);
        }
        if (doomed) {
            // The jobs ahead of it must first get their own outcomes.
            if (ring.is_with_firmware()) {
                return false;
            }
            ring.fail({Failure::Cause::Dependency});
            return true;
        }
        npu_message request = ring.take_request();
        request.queue = queue;
        send(request);
    }
    return false;
}

void SimDriver::feed() {
    for (std::size_t queue = 0; queue < kSimQueues;) {
        if (feed(queue)) {
            ended_.notify_all();
            queue = 0;
        } else {
            ++queue;
        }
    }
}

void SimDriver::abort(std::size_t queue) {
    if (health_ == Health::Running && !aborting_[queue]) {
        aborting_[queue] = true;
        send({.type = NPU_MSG_ABORT_QUEUE, .queue = static_cast<std::uint16_t>(queue)});
    }
}

void SimDriver::give_up(std::string_view reason) {
    debug("reloading the firmware: {}", reason);
    health_ = Health::Broken;
    wake_service();
}

void SimDriver::wake_service() {
    service_has_work_ = true;
    service_is_parked_ = false;
    service_wanted_.notify_one();
}

void SimDriver::serve() {
    Lock lock(mutex_);
    const auto has_work = [this] { return service_has_work_; };
    Deadline next_tick = std::chrono::steady_clock::now() + kTick;
    while (!stopping_) {
        service_wanted_.wait_until(lock, next_tick, has_work);
        const bool ticked = std::chrono::steady_clock::now() >= next_tick;
        // Parking only on a tick spares a loop of jobs from waking this thread each time.
        if (ticked && unanswered_ == 0) {
            service_is_parked_ = true;
            service_wanted_.wait(lock, has_work);
        }
        if (ticked) {
            next_tick = std::chrono::steady_clock::now() + kTick;
        }
        service_has_work_ = false;

        // Finds the replies whose interrupt was lost.
        bool ended_any = take_replies();
        if (health_ == Health::Running && chip_.read(NPU_REG_CORE_STATE) != NPU_CORE_RUNNING) {
            give_up(fmt::format("its core stopped at {:#x}", chip_.read(NPU_REG_TRAP_PC)));
        }
        if (health_ == Health::Running && ticked && unanswered_ > 0 && !chip_.is_debugged()) {
            check_progress();
        }
        if (health_ == Health::Broken) {
            reload(lock);
            ended_any = true;
        }
        feed();
        if (ended_any) {
            ended_.notify_all();
        }
    }
}

void SimDriver::check_progress() {
    const std::uint32_t progress = chip_.read(NPU_REG_PROGRESS);
    if (std::exchange(progress_, progress) != progress) {
        stalled_ticks_ = 0;
        return;
    }
    const std::uint32_t active = chip_.read(NPU_REG_ACTIVE_QUEUE);
    const std::size_t queue = active & NPU_ACTIVE_QUEUE_MASK;
    switch (++stalled_ticks_) {
    case 1: chip_.ping(); break;
    case kTicksToAbort:
        if (!chip_.answered_ping() || (active & NPU_ACTIVE_VALID) == 0 || queue >= kSimQueues) {
            give_up("it does not answer");
        } else {
            debug("aborting queue {}: its job makes no progress", queue);
            queues_[queue].fail({Failure::Cause::Hang});
            abort(queue);
        }
        break;
    case kTicksToResetEngines:
        debug("resetting the engines: the abort had no effect");
        send({.type = NPU_MSG_RESET_ENGINES});
        break;
    case kTicksToReload: give_up("the reset of the engines had no effect"); break;
    default: break;
    }
}

// Jobs that the firmware had fail. Those that it had not yet been given lose nothing.
void SimDriver::reload(Lock& lock) {
    health_ = Health::Resetting;
    lock.unlock();
    bool booted = true;
    try {
        chip_.boot();
    } catch (const Error& error) {
        debug("the device is lost: {}", error.what());
        booted = false;
    }
    lock.lock();

    health_ = booted ? Health::Running : Health::Lost;
    for (JobRing& ring : queues_) {
        if (!booted || ring.is_with_firmware()) {
            ring.abandon({booted ? Failure::Cause::Firmware : Failure::Cause::DeviceLost});
        }
    }
    aborting_.reset();
    unanswered_ = 0;
    stalled_ticks_ = 0;
    invalidations_done_ = invalidations_sent_;
}

}  // namespace npu::umd
