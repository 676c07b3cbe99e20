// SPDX-License-Identifier: MIT
#pragma once

#include "firmware/mailbox.hpp"
#include "firmware/queue.hpp"
#include "firmware/scheduler.hpp"

namespace npu::fw {

// Carries out the host's requests: holds jobs, puts them on the job unit in the scheduler's order,
// and answers each request exactly once.
class Dispatcher {
public:
    // For NPU_EVENT_DOORBELL.
    void handle_doorbell();

    // For NPU_EVENT_JOB_STOPPED.
    void handle_job_stopped();

    // Tells the host of the replies so far.
    void flush_replies() { mailbox_.flush(); }

    // Starts or preempts a job if one is due. Returns when to call it again if nothing happens.
    Time schedule();

private:
    // A reply that waits for the running job to leave the engines.
    struct DeferredReply {
        bool owed = false;
        npu_message message = {};
    };

    void handle_request(const npu_message& request);
    bool is_valid(const npu_message& request) const;
    void hello(const npu_message& request);
    void submit(const npu_message& request);
    void abort_queue(const npu_message& request);
    void invalidate(const npu_message& request);
    void reset_engines(const npu_message& request);

    QueueId id_of(const Queue& queue) const { return static_cast<QueueId>(&queue - queues_); }
    void send_if_owed(DeferredReply& reply);
    void offer(Queue& queue);
    void run_front_job(Queue& queue);
    void finish_front_job(Queue& queue, u32 status);
    void cancel_after_failure(Queue& queue);
    void end_all_jobs(Queue& queue);

    // All start as zero, which keeps them out of the image.
    Mailbox mailbox_;
    Queue queues_[NPU_MAX_QUEUES];
    Scheduler scheduler_;
    bool agreed_ = false;  // on the protocol
    u32 features_ = 0;
    u64 space_ = 0;  // whose data SRAM and the TLB hold

    Queue* running_ = nullptr;  // whose front job the job unit has
    DeferredReply abort_;
    DeferredReply reset_;
};

}  // namespace npu::fw
