// SPDX-License-Identifier: MIT
// The firmware's scheduler, compiled for the host and given a clock of the test's own.
#include "firmware/scheduler.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace npu::fw {
namespace {

constexpr Time kSlice = 1000;
constexpr Time kPatience = Scheduler::kPatience * kSlice;
constexpr auto kLow = NPU_JOB_PRIORITY_LOW;
constexpr auto kNormal = NPU_JOB_PRIORITY_NORMAL;
constexpr auto kHigh = NPU_JOB_PRIORITY_HIGH;

class Scheduling : public testing::Test {
protected:
    struct Service {
        Time total = 0;
        Time longest_wait = 0;
        Time last_served = 0;
    };

    Scheduling() { scheduler.set_time_slice(kSlice); }

    // Queues that always have work, in commands and jobs of the given lengths.
    std::vector<Service> saturate(const std::vector<npu_job_priority>& priorities, Time command,
                                  Time job) {
        std::vector<Service> services(priorities.size());
        for (std::size_t queue = 0; queue < priorities.size(); ++queue) {
            scheduler.add(queue, priorities[queue], 0);
        }
        Time now = 0;
        while (now < 10'000 * kSlice) {
            const QueueId queue = scheduler.begin_turn(now);
            const Time start = now;
            do {
                now += command;
            } while (now - start < job && now < scheduler.turn_deadline());
            scheduler.end_turn(now);
            scheduler.add(queue, priorities[queue], now);

            Service& service = services[queue];
            service.total += now - start;
            service.longest_wait = std::max(service.longest_wait, start - service.last_served);
            service.last_served = now;
        }
        for (Service& service : services) {
            service.longest_wait = std::max(service.longest_wait, now - service.last_served);
        }
        return services;
    }

    Scheduler scheduler;
};

TEST_F(Scheduling, AQueueAloneIsNeverPreempted) {
    EXPECT_EQ(scheduler.begin_turn(0), kNoQueue);
    scheduler.add(5, kLow, 0);
    EXPECT_EQ(scheduler.begin_turn(0), 5);
    EXPECT_EQ(scheduler.turn_deadline(), kNever);
}

TEST_F(Scheduling, TheDeadlineDependsOnWhoWaits) {
    scheduler.add(1, kNormal, 100);
    scheduler.begin_turn(100);
    scheduler.add(2, kLow, 200);
    EXPECT_EQ(scheduler.turn_deadline(), 200 + kPatience);
    scheduler.add(3, kNormal, 300);
    EXPECT_EQ(scheduler.turn_deadline(), 100 + kSlice);
    scheduler.add(4, kHigh, 400);
    EXPECT_LE(scheduler.turn_deadline(), 400);
    scheduler.remove(4);
    EXPECT_EQ(scheduler.turn_deadline(), 100 + kSlice);
}

TEST_F(Scheduling, AllQueuesFitAndRemovalKeepsTheOrderOfTheRest) {
    scheduler.add(0, kNormal, 0);
    scheduler.begin_turn(0);
    scheduler.end_turn(0);
    for (QueueId queue = 0; queue < NPU_MAX_QUEUES; ++queue) {
        scheduler.add(queue, kNormal, 0);
    }
    scheduler.remove(64);
    for (QueueId queue = 0; queue < NPU_MAX_QUEUES; queue += queue == 63 ? 2 : 1) {
        ASSERT_EQ(scheduler.begin_turn(0), queue);
        scheduler.end_turn(0);
    }
    EXPECT_EQ(scheduler.begin_turn(0), kNoQueue);
}

TEST_F(Scheduling, AStarvedPriorityKeepsTheEnginesForOneSlice) {
    scheduler.add(1, kLow, 0);
    scheduler.add(2, kHigh, kPatience);
    EXPECT_EQ(scheduler.begin_turn(kPatience), 1);
    EXPECT_EQ(scheduler.turn_deadline(), kPatience + kSlice);
}

TEST_F(Scheduling, EqualQueuesGetEqualTime) {
    for (const Service& service : saturate({kNormal, kNormal, kNormal, kNormal}, 10, kNever)) {
        EXPECT_EQ(service.total, 2500 * kSlice);
        EXPECT_LE(service.longest_wait, 3 * kSlice);
    }
}

TEST_F(Scheduling, ALowerPriorityGetsOneSliceInNineWhetherItsJobsAreLongOrShort) {
    for (const Time job : {kNever, Time{50}}) {
        scheduler = {};
        scheduler.set_time_slice(kSlice);
        const auto services = saturate({kLow, kHigh}, 10, job);
        EXPECT_EQ(services[0].total, 10'000 / 9 * kSlice);
        EXPECT_EQ(services[0].longest_wait, kPatience);
        EXPECT_EQ(services[1].longest_wait, kSlice);
    }
}

TEST_F(Scheduling, NoPriorityStarvesEvenWhenCommandsOutlastThePatience) {
    const Time command = 2 * kPatience;
    for (const Service& service : saturate({kLow, kNormal, kHigh}, command, kNever)) {
        EXPECT_LE(service.longest_wait, 2 * command);
    }
}

}  // namespace
}  // namespace npu::fw
