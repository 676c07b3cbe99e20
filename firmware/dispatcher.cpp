// SPDX-License-Identifier: MIT
#include "firmware/dispatcher.hpp"

#include "firmware/hardware.hpp"
#include "firmware/runtime/header.hpp"
#include "firmware/runtime/log.hpp"

namespace npu::fw {
namespace {

// Long enough that saving and restoring the default SRAM is a small part of a turn.
constexpr u32 kDefaultTimeSliceUs = 5000;

u32 status_of(u32 job_state) {
    switch (job_state) {
    case NPU_JOB_DONE: return NPU_REPLY_OK;
    case NPU_JOB_FAULTED: return NPU_REPLY_FAULT;
    case NPU_JOB_ABORTED: return NPU_REPLY_ABORTED;
    default: return NPU_REPLY_HARDWARE_STATE | job_state;
    }
}

}  // namespace

void Dispatcher::handle_doorbell() {
    Mailbox::answer_heartbeat();
    for (npu_message request; mailbox_.receive(request);) {
        handle_request(request);
    }
}

void Dispatcher::handle_request(const npu_message& request) {
    if (!is_valid(request)) {
        log("refused request ", request.id, " of type ", request.type, " for queue ",
            request.queue);
        mailbox_.send(reply_to(request, NPU_REPLY_INVALID));
        return;
    }
    switch (request.type) {
    case NPU_MSG_HELLO: hello(request); break;
    case NPU_MSG_SUBMIT: submit(request); break;
    case NPU_MSG_ABORT_QUEUE: abort_queue(request); break;
    case NPU_MSG_INVALIDATE: invalidate(request); break;
    case NPU_MSG_RESET_ENGINES: reset_engines(request); break;
    }
}

bool Dispatcher::is_valid(const npu_message& request) const {
    const bool queue_usable =
        request.queue < NPU_MAX_QUEUES && !(abort_.owed && &queues_[request.queue] == running_);
    const npu_msg_submit& job = request.submit;

    switch (request.type) {
    case NPU_MSG_HELLO: return true;
    case NPU_MSG_SUBMIT:
        return agreed_ && queue_usable && !queues_[request.queue].full() && job.space != 0 &&
               job.priority < NPU_JOB_PRIORITY_COUNT &&
               (job.flags & ~NPU_SUBMIT_RESTART_QUEUE) == 0 && job.job.reserved == 0;
    case NPU_MSG_ABORT_QUEUE: return agreed_ && queue_usable;
    case NPU_MSG_INVALIDATE: return agreed_;
    case NPU_MSG_RESET_ENGINES: return agreed_ && !reset_.owed;
    default: return false;
    }
}

void Dispatcher::hello(const npu_message& request) {
    const npu_msg_hello& host = request.hello;
    const u32 slice_us = host.time_slice_us != 0 ? host.time_slice_us : kDefaultTimeSliceUs;
    agreed_ = host.major == kImageHeader.protocol_major;
    features_ = host.features & NPU_FW_FEATURES;
    scheduler_.set_time_slice(Time{slice_us} * 1000);
    log(agreed_ ? "agreed with" : "refused", " a host of protocol ", host.major, ".", host.minor);

    npu_message reply = reply_to(request, agreed_ ? NPU_REPLY_OK : NPU_REPLY_INCOMPATIBLE);
    reply.hello = {kImageHeader.protocol_major, kImageHeader.protocol_minor, features_, slice_us};
    mailbox_.send(reply);
}

void Dispatcher::submit(const npu_message& request) {
    Queue& queue = queues_[request.queue];
    const Job job = {request.id, request.submit};
    if (queue.stopped && !job.restarts_queue()) {
        mailbox_.send(reply_to(request, NPU_REPLY_CANCELLED));
        return;
    }
    const bool was_empty = queue.empty();
    queue.stopped = false;
    queue.push(job);
    if (was_empty) {
        offer(queue);
    }
}

void Dispatcher::abort_queue(const npu_message& request) {
    if (&queues_[request.queue] == running_) {
        abort_ = {true, reply_to(request, NPU_REPLY_OK)};
        hardware::control_job(NPU_JOB_ABORT);
    } else {
        scheduler_.remove(request.queue);
        end_all_jobs(queues_[request.queue]);
        mailbox_.send(reply_to(request, NPU_REPLY_OK));
    }
}

void Dispatcher::invalidate(const npu_message& request) {
    // Any other space's entries left the TLB when the engines last changed hands.
    if (request.invalidate.space == space_) {
        hardware::maintain(NPU_MAINTAIN_FLUSH_TLB);
    }
    mailbox_.send(reply_to(request, NPU_REPLY_OK));
}

void Dispatcher::reset_engines(const npu_message& request) {
    log("resetting the engines");
    hardware::control_job(NPU_JOB_RESET);
    reset_ = {true, reply_to(request, NPU_REPLY_OK)};
    if (running_ == nullptr) {
        send_if_owed(reset_);
    }
}

void Dispatcher::handle_job_stopped() {
    Queue& queue = *running_;
    running_ = nullptr;
    scheduler_.end_turn(hardware::now());
    queue.report = hardware::job_report();

    // A job may end by itself just as it is told to stop, so the state counts, not what was asked.
    const u32 state = hardware::job_state();
    if (state != NPU_JOB_PREEMPTED) {
        finish_front_job(queue, status_of(state));
        if (state != NPU_JOB_DONE) {
            cancel_after_failure(queue);
        }
    }
    if (abort_.owed) {
        end_all_jobs(queue);
    }
    send_if_owed(abort_);
    send_if_owed(reset_);
    offer(queue);
}

Time Dispatcher::schedule() {
    const Time now = hardware::now();
    if (running_ == nullptr) {
        const QueueId next = scheduler_.begin_turn(now);
        if (next == kNoQueue) {
            return kNever;
        }
        run_front_job(queues_[next]);
    }

    const bool preemptible = (features_ & NPU_FW_FEATURE_PREEMPTION) != 0 &&
                             running_->front().request.job.save_area != 0;
    const Time deadline = preemptible ? scheduler_.turn_deadline() : kNever;
    if (deadline > now) {
        return deadline;
    }
    hardware::control_job(NPU_JOB_PREEMPT);
    return kNever;
}

void Dispatcher::send_if_owed(DeferredReply& reply) {
    if (reply.owed) {
        reply.owed = false;
        mailbox_.send(reply.message);
    }
}

// Lets the queue's front job, if it has one, wait for a turn.
void Dispatcher::offer(Queue& queue) {
    if (!queue.empty()) {
        const auto priority = static_cast<npu_job_priority>(queue.front().request.priority);
        scheduler_.add(id_of(queue), priority, hardware::now());
    }
}

void Dispatcher::run_front_job(Queue& queue) {
    const Job& job = queue.front();
    if (job.request.space != space_) {
        space_ = job.request.space;
        hardware::maintain(NPU_MAINTAIN_FLUSH_TLB | NPU_MAINTAIN_CLEAR_SRAM);
    }
    hardware::load_job(id_of(queue), job.id, job.request.job);
    hardware::control_job(queue.begun ? NPU_JOB_RESUME : NPU_JOB_START);
    queue.begun = true;
    running_ = &queue;
}

void Dispatcher::finish_front_job(Queue& queue, u32 status) {
    npu_message reply = {NPU_MSG_SUBMIT, id_of(queue), queue.front().id, status};
    if (queue.begun) {
        reply.report = queue.report;
    }
    queue.pop();

    if (status == NPU_REPLY_FAULT) {
        log("queue ", reply.queue, " job ", reply.id, ": fault ", reply.report.fault, ", address ",
            Hex{reply.report.fault_address}, ", stream offset ", reply.report.stream_offset);
    } else if (status != NPU_REPLY_OK && status != NPU_REPLY_CANCELLED) {
        log("queue ", reply.queue, " job ", reply.id, ": ended early, status ", Hex{status});
    }
    mailbox_.send(reply);
}

void Dispatcher::cancel_after_failure(Queue& queue) {
    while (!queue.empty() && !queue.front().restarts_queue()) {
        finish_front_job(queue, NPU_REPLY_CANCELLED);
    }
    queue.stopped = queue.empty();
}

void Dispatcher::end_all_jobs(Queue& queue) {
    while (!queue.empty()) {
        finish_front_job(queue, queue.begun ? NPU_REPLY_ABORTED : NPU_REPLY_CANCELLED);
    }
    queue.stopped = true;
}

}  // namespace npu::fw
