// SPDX-License-Identifier: MIT
#pragma once

#include <hw/mailbox.h>

#include "firmware/types.hpp"

namespace npu::fw {

// Decides which queue gets the engines, and when it must give them up. It knows neither jobs nor
// hardware, and is told the time.
//
// The highest priority goes first, and takes the engines from a lower one at once. Queues of equal
// priority take turns of one job or one time slice. A priority that has been passed over for
// kPatience slices is favoured above all others for one slice, so that none starves.
class Scheduler {
public:
    static constexpr u32 kPatience = 8;

    void set_time_slice(Time slice) { slice_ = slice; }

    // `queue`, which is neither waiting nor having its turn, has a job to run.
    void add(QueueId queue, npu_job_priority priority, Time now);

    // Withdraws a queue, if it is waiting.
    void remove(QueueId queue);

    // Takes the queue that is due off the waiting lists, or returns kNoQueue.
    QueueId begin_turn(Time now);

    // When the present turn should end, given who waits now: a time, perhaps past, or kNever.
    Time turn_deadline() const;

    void end_turn(Time now);

private:
    // The queues that wait at one priority, in the order of their turns.
    struct Level {
        QueueId queues[NPU_MAX_QUEUES] = {};
        u32 first = 0;
        u32 count = 0;
        Time waiting_since = 0;

        QueueId& at(u32 position) { return queues[(first + position) % NPU_MAX_QUEUES]; }
    };

    Level* choose_level(Time now);
    Time starves_at(const Level& level) const { return level.waiting_since + kPatience * slice_; }

    Level levels_[NPU_JOB_PRIORITY_COUNT];
    Time slice_ = 0;
    Level* current_ = nullptr;  // of the present or the last turn
    Time slice_end_ = 0;
    Time favoured_until_ = 0;  // applies to current_
};

}  // namespace npu::fw
