// SPDX-License-Identifier: MIT
#pragma once

#include <hw/mailbox.h>

#include "firmware/types.hpp"

namespace npu::fw {

struct Job {
    u32 id = 0;
    npu_msg_submit request = {};

    bool restarts_queue() const { return (request.flags & NPU_SUBMIT_RESTART_QUEUE) != 0; }
};

// The unanswered jobs of one of the host's queues, oldest first. Only the oldest can have begun.
class Queue {
public:
    bool empty() const { return count_ == 0; }
    bool full() const { return count_ == NPU_MAX_QUEUE_JOBS; }
    const Job& front() const { return jobs_[first_]; }

    void push(const Job& job) { jobs_[(first_ + count_++) % NPU_MAX_QUEUE_JOBS] = job; }

    void pop() {
        first_ = (first_ + 1) % NPU_MAX_QUEUE_JOBS;
        --count_;
        begun = false;
    }

    bool stopped = false;        // new jobs are cancelled; a stopped queue is empty
    bool begun = false;          // the front job has been on the engines
    npu_job_report report = {};  // of the front job's turns so far, if it has begun

private:
    Job jobs_[NPU_MAX_QUEUE_JOBS];
    u32 first_ = 0;
    u32 count_ = 0;
};

}  // namespace npu::fw
