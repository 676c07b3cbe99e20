// SPDX-License-Identifier: MIT
#include "firmware/scheduler.hpp"

namespace npu::fw {

void Scheduler::add(QueueId queue, npu_job_priority priority, Time now) {
    Level& level = levels_[priority];
    if (level.count == 0) {
        level.waiting_since = now;
    }
    level.at(level.count++) = queue;
}

void Scheduler::remove(QueueId queue) {
    for (Level& level : levels_) {
        u32 kept = 0;
        for (u32 position = 0; position < level.count; ++position) {
            if (level.at(position) != queue) {
                level.at(kept++) = level.at(position);
            }
        }
        level.count = kept;
    }
}

Scheduler::Level* Scheduler::choose_level(Time now) {
    if (now < favoured_until_ && current_->count > 0) {
        return current_;
    }

    Level* highest = nullptr;
    Level* oldest = nullptr;
    for (Level& level : levels_) {
        if (level.count > 0) {
            highest = &level;
            if (oldest == nullptr || level.waiting_since <= oldest->waiting_since) {
                oldest = &level;
            }
        }
    }
    // The longest wait wins, not the lowest priority: with commands that outlast the patience, the
    // two lower priorities would otherwise hand the engines to each other for ever.
    const bool starved = oldest != nullptr && now >= starves_at(*oldest);
    favoured_until_ = starved ? now + slice_ : 0;
    return starved ? oldest : highest;
}

QueueId Scheduler::begin_turn(Time now) {
    current_ = choose_level(now);
    if (current_ == nullptr) {
        return kNoQueue;
    }
    slice_end_ = now + slice_;
    const QueueId queue = current_->at(0);
    ++current_->first;
    --current_->count;
    return queue;
}

Time Scheduler::turn_deadline() const {
    Time deadline = kNever;
    for (const Level& level : levels_) {
        if (level.count > 0) {
            const Time due = &level > current_    ? 0
                             : &level == current_ ? slice_end_
                                                  : starves_at(level);
            deadline = due < deadline ? due : deadline;
        }
    }
    return deadline < favoured_until_ ? favoured_until_ : deadline;
}

void Scheduler::end_turn(Time now) {
    current_->waiting_since = now;
}

}  // namespace npu::fw
