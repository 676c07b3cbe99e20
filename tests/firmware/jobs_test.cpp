// SPDX-License-Identifier: MIT
#include "tests/support/device/fixture.hpp"

namespace npu::test {
namespace {

constexpr std::uint16_t kBadOpcode = 0x7777;

class Jobs : public BootedDevice {
protected:
    npu_message good(std::uint16_t queue) { return client.job(queue, Stream().nop()); }
    npu_message bad(std::uint16_t queue) {
        return client.job(queue, Stream().raw_opcode(kBadOpcode));
    }

    // The firmware sees all these requests before any job runs. Returns the first's id.
    std::uint32_t send_together(std::initializer_list<npu_message> requests) {
        machine.pause();
        std::uint32_t last = 0;
        for (const npu_message& request : requests) {
            last = driver.send(request);
        }
        machine.resume();
        return last + 1 - requests.size();
    }
};

TEST_F(Jobs, AnEmptyJobSucceedsAndCountsNothing) {
    const npu_message reply = driver.call(client.job(0, Stream()));
    EXPECT_EQ(reply.status, NPU_REPLY_OK);
    EXPECT_EQ(reply.report.cycles, 0);
}

TEST_F(Jobs, AReplyCarriesTheCounters) {
    const Buffer buffer = client.buffer(4096);
    const Stream stream =
        Stream().load(buffer.address, 0, 2048).multiply(32).store(2048, buffer.address, 4096);
    const npu_job_report report = driver.call(client.job(0, stream)).report;
    EXPECT_EQ(report.macs, 32 * 32 * 32);
    EXPECT_EQ(report.bytes_read, 2048);
    EXPECT_EQ(report.bytes_written, 4096);
    // At 16 bytes a cycle.
    EXPECT_GE(report.cycles, (2048 + 4096) / 16);
    EXPECT_GT(report.engine_ns, 0);
}

TEST_F(Jobs, AFaultNamesItsCommandAndTheNextJobWorks) {
    const npu_message reply =
        driver.call(client.job(3, Stream().nop().nop().raw_opcode(kBadOpcode)));
    EXPECT_EQ(reply.status, NPU_REPLY_FAULT);
    EXPECT_EQ(reply.report.fault, NPU_FAULT_OPCODE);
    EXPECT_EQ(reply.report.stream_offset, 2 * sizeof(npu_cmd_header));
    EXPECT_EQ(reply.report.tag, 3);
    expect_working();
}

TEST_F(Jobs, SramBeyondWhatTheJobDeclaredOrTheDeviceHasFaults) {
    const npu_message reply =
        driver.call(client.job(0, Stream().fill_sram(Client::kJobSram - 1, 2, 0)));
    EXPECT_EQ(reply.report.fault, NPU_FAULT_SRAM);

    npu_message greedy = good(0);
    greedy.submit.job.sram_size = kAllSram + 1;
    expect_fault(greedy, NPU_FAULT_SRAM, kAllSram);
}

TEST_F(Jobs, AJobMayUseItsWholeBudgetAndNotACycleMore) {
    npu_message job = client.job(0, Stream().multiply(64).multiply(64));
    const std::uint64_t cycles = driver.call(job).report.cycles;
    job.submit.job.cycle_budget = cycles;
    EXPECT_EQ(driver.call(job).status, NPU_REPLY_OK);
    job.submit.job.cycle_budget = cycles - 1;
    expect_fault(job, NPU_FAULT_BUDGET, cycles);
}

TEST_F(Jobs, AFailureCancelsTheQueuesLaterJobsUntilItIsRestarted) {
    const std::uint32_t first = send_together({good(1), bad(1), good(1), good(1)});
    expect_reply(first, NPU_REPLY_OK);
    expect_reply(first + 1, NPU_REPLY_FAULT);
    expect_reply(first + 2, NPU_REPLY_CANCELLED);
    expect_reply(first + 3, NPU_REPLY_CANCELLED);

    EXPECT_EQ(driver.call(good(1)).status, NPU_REPLY_CANCELLED);
    EXPECT_EQ(driver.call(good(2)).status, NPU_REPLY_OK);
    EXPECT_EQ(driver.call(restarting(good(1))).status, NPU_REPLY_OK);
    EXPECT_EQ(driver.call(good(1)).status, NPU_REPLY_OK);
}

TEST_F(Jobs, CancellationStopsAtAHeldJobThatRestartsTheQueue) {
    const std::uint32_t first = send_together({bad(1), good(1), restarting(good(1)), good(1)});
    expect_reply(first, NPU_REPLY_FAULT);
    expect_reply(first + 1, NPU_REPLY_CANCELLED);
    expect_reply(first + 2, NPU_REPLY_OK);
    expect_reply(first + 3, NPU_REPLY_OK);
}

TEST_F(Jobs, AbortingAWaitingQueueSparesTheOthers) {
    const std::uint32_t first = send_together({good(1), good(2), good(1), abort_queue(1)});
    expect_reply(first, NPU_REPLY_CANCELLED);
    expect_reply(first + 2, NPU_REPLY_CANCELLED);
    expect_reply(first + 3, NPU_REPLY_OK);
    expect_reply(first + 1, NPU_REPLY_OK);
    EXPECT_EQ(driver.call(good(1)).status, NPU_REPLY_CANCELLED);
}

TEST_F(Jobs, AnAbortStopsAJobInsideItsOnlyCommand) {
    const npu_message next = restarting(good(1));
    std::uint32_t abort = 0;
    during_first_command(long_job(1), [&] {
        driver.send(next);
        abort = driver.send(abort_queue(1));
    });
    const npu_message reply = driver.receive();
    EXPECT_EQ(reply.status, NPU_REPLY_ABORTED);
    EXPECT_EQ(reply.report.stream_offset, 0);
    expect_reply(abort - 1, NPU_REPLY_CANCELLED);
    expect_reply(abort, NPU_REPLY_OK);
    expect_working();
}

TEST_F(Jobs, TheHeartbeatIsAnsweredInsideALongCommand) {
    // Had the ping waited for the command's end, the abort behind it would have too.
    during_first_command(long_job(1), [&] {
        driver.ping();
        driver.send(abort_queue(1));
    });
    EXPECT_EQ(driver.receive().report.macs, 0);
    EXPECT_TRUE(driver.ping_is_answered());
}

TEST_F(Jobs, IdleEnginesAndEmptyQueuesCanBeResetAndAborted) {
    EXPECT_EQ(driver.call(reset_engines()).status, NPU_REPLY_OK);
    EXPECT_EQ(driver.call(abort_queue(9)).status, NPU_REPLY_OK);
    expect_working();
}

TEST_F(Jobs, ARequestThatBreaksTheProtocolIsRefusedAndHarmsNothing) {
    std::vector<npu_message> requests(7, good(0));
    requests[0].type = 0;
    requests[1].queue = NPU_MAX_QUEUES;
    requests[2].submit.priority = NPU_JOB_PRIORITY_COUNT;
    requests[3].submit.flags = 2;
    requests[4].submit.space = 0;
    requests[5].submit.job.reserved = 1;
    requests[6] = abort_queue(0xffff);
    for (const npu_message& request : requests) {
        EXPECT_EQ(driver.call(request).status, NPU_REPLY_INVALID);
    }
    EXPECT_EQ(driver.call(good(0)).status, NPU_REPLY_OK);
}

TEST_F(Jobs, AFifthJobOnOneQueueIsRefused) {
    const std::uint32_t first = send_together({good(1), good(1), good(1), good(1), good(1)});
    expect_reply(first + 4, NPU_REPLY_INVALID);
    for (std::uint32_t id = first; id < first + 4; ++id) {
        expect_reply(id, NPU_REPLY_OK);
    }
}

TEST_F(Jobs, EveryQueueCanBeFullWithAsManyOtherRequestsAndNoReplyRead) {
    npu_message job = good(0);
    machine.pause();
    for (unsigned i = 0; i < NPU_MAX_JOBS; ++i) {
        job.queue = i % NPU_MAX_QUEUES;
        driver.send(job);
        driver.send(invalidate(client));
    }
    const std::uint32_t replies = driver.shared().replies.head + NPU_RING_SLOTS;
    machine.resume();
    eventually([&] { return npu_load_acquire(&driver.shared().replies.head) == replies; });

    std::vector<std::uint32_t> last_of_queue(NPU_MAX_QUEUES);
    for (unsigned i = 0; i < NPU_RING_SLOTS; ++i) {
        const npu_message reply = driver.receive();
        ASSERT_EQ(reply.status, NPU_REPLY_OK);
        if (reply.type == NPU_MSG_SUBMIT) {
            ASSERT_GT(reply.id, last_of_queue[reply.queue]);
            last_of_queue[reply.queue] = reply.id;
        }
    }
    expect_working();
}

}  // namespace
}  // namespace npu::test
