// SPDX-License-Identifier: MIT
// Command streams of the caller's own, their order, and their failures.
#include <optional>
#include <thread>

#include "tests/umd/runtime/support.hpp"

namespace npu::test {
namespace {

class Queues : public testing::Test {
protected:
    static constexpr std::uint32_t kCount = 1024;
    static constexpr std::uint32_t kBytes = kCount * sizeof(float);

    Buffer zeros() const { return buffer_of(device, Floats(kCount)); }

    // A copy that keeps the engines for a while first.
    Buffer slow_copy(std::size_t loads) const {
        npu_cmd_copy repeated = load(0, kBytes);
        repeated.extent[3] = kSram / kBytes;
        repeated.destination.stride[3] = kBytes;
        Commands commands(loads, repeated);
        commands.push_back(store(1, kBytes));
        return stream_of(device, commands);
    }

    void expect_good_job() const {
        const Buffer result = zeros();
        queue.submit(copy, kSram, {source, result}).wait();
        EXPECT_EQ(floats_in(result), values);
    }

    void expect_failure(const Commands& commands, const Buffer& target,
                        const std::vector<std::string>& words) const {
        const Fence fence = queue.submit(stream_of(device, commands), kSram, {source, target});
        EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, words, [&] { fence.wait(); }));
        expect_good_job();
        EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, words, [&] { fence.wait(); }));
    }

    const Device device = open_device();
    const Queue queue{device};
    const Floats values = whole_numbers(kCount, 1);
    const Buffer source = buffer_of(device, values);
    const Buffer copy = copy_stream(device, kBytes);
    const Buffer bad = stream_of(device, {load(9, 4)});
};

TEST_F(Queues, AStreamRunsOnTheDeviceAndIsCounted) {
    expect_good_job();
    const npu_counters counters = device.counters();
    EXPECT_EQ(counters.jobs, 1U);
    EXPECT_EQ(counters.bytes_read, kBytes);
    EXPECT_EQ(counters.bytes_written, kBytes);
    EXPECT_GT(counters.modelled_cycles, 0U);
}

TEST_F(Queues, AStreamOutsideItsRegionsFailsAndTheNextJobWorks) {
    expect_failure({load(0, 4), store(1, kBytes + 1)}, zeros(), {"region 1", "too small"});
    expect_failure({load(2, 4)}, zeros(), {"region 2", "absent"});
}

TEST_F(Queues, AStreamOutsideItsSramFailsAndTheNextJobWorks) {
    npu_cmd_copy outside = load(0, 4, kSram);
    outside.header.tag = 77;
    expect_failure({load(0, 4), outside}, zeros(),
                   {"SRAM address 0x1000", "tag 77", "stream offset 0x80"});
}

TEST_F(Queues, AWriteToAReadOnlyMappingFailsAndTheNextJobWorks) {
    const Buffer target = buffer_of(device, Floats(kCount), NPU_BUFFER_DEVICE_READ_ONLY);
    expect_failure({load(0, kBytes), store(1, kBytes)}, target, {"address 0x", "is read-only"});
    EXPECT_EQ(floats_in(target), Floats(kCount));
}

TEST_F(Queues, AnUnknownOpcodeFailsAndTheNextJobWorks) {
    expect_failure({{.header = {0x7777, sizeof(npu_cmd_copy)}}}, zeros(), {"opcode 0x7777"});
}

TEST_F(Queues, NoJobSucceedsBehindAFailureThatWasNotReported) {
    const Buffer result = zeros();
    queue.submit(bad, kSram, {});
    // Refused if the failure is already known, and cancelled if not.
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"earlier on this queue", "region 9"}, [&] {
        queue.submit(copy, kSram, {source, result}).wait();
    }));
    EXPECT_EQ(floats_in(result), Floats(kCount));
    expect_good_job();
}

TEST_F(Queues, FinishReportsAFailureOnce) {
    queue.submit(bad, kSram, {});
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"region 9"}, [&] { queue.finish(); }));
    queue.finish();
    expect_good_job();
}

TEST_F(Queues, AFailureLeavesEarlierJobsAndOtherQueuesAlone) {
    const Queue other(device);
    const Buffer result = zeros();
    const Fence earlier = other.submit(slow_copy(200), kSram, {source, result});
    const Fence failing = other.submit(bad, kSram, {});
    expect_good_job();
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {}, [&] { failing.wait(); }));
    earlier.wait();
    EXPECT_EQ(floats_in(result), values);
}

TEST_F(Queues, AJobWaitsForAFenceOfAnotherQueue) {
    const Queue other(device, NPU_PRIORITY_LOW);
    const Buffer middle = zeros();
    const Buffer result = zeros();
    const Fence first = other.submit(slow_copy(5000), kSram, {source, middle});
    queue.submit(copy, kSram, {middle, result}, {first}).wait();
    EXPECT_EQ(floats_in(result), values);
}

TEST_F(Queues, AJobWhoseDependencyFailedFailsWithoutRunning) {
    const Queue first(device);
    const Queue last(device);
    const Buffer early = zeros();
    const Buffer result = zeros();
    const Fence slow = first.submit(slow_copy(200), kSram, {source, zeros()});
    const Fence failing = first.submit(bad, kSram, {});
    const Fence ahead = queue.submit(copy, kSram, {source, early});
    const Fence dependent = queue.submit(copy, kSram, {source, result}, {slow, failing});
    const Fence further = last.submit(copy, kSram, {source, result}, {dependent});
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"waited for failed"}, [&] { further.wait(); }));
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"waited for failed"}, [&] { dependent.wait(); }));
    EXPECT_EQ(floats_in(result), Floats(kCount));
    ahead.wait();
    EXPECT_EQ(floats_in(early), values);
    expect_good_job();
}

TEST_F(Queues, AFenceThatFailedLongAgoStillFailsItsDependents) {
    const Queue other(device);
    const Fence before = other.submit(copy, kSram, {source, zeros()});
    const Fence failed = other.submit(bad, kSram, {});
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"region 9"}, [&] { failed.wait(); }));
    const Fence after = other.submit(copy, kSram, {source, zeros()});
    queue.submit(copy, kSram, {source, zeros()}, {before, after}).wait();
    queue.submit(copy, kSram, {source, zeros()}, {failed, after});
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"waited for failed"}, [&] { queue.finish(); }));
    expect_good_job();
}

TEST_F(Queues, CancellingEndsTheJobsOfOneQueue) {
    const Queue other(device);
    const Buffer slow = slow_copy(20'000);
    const Buffer result = zeros();
    for (int job = 0; job < 200; ++job) {
        queue.submit(slow, kSram, {source, result});
    }
    const Fence last = queue.submit(slow, kSram, {source, result});
    const Fence spared = other.submit(copy, kSram, {source, zeros()});
    queue.cancel();
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"it was cancelled"}, [&] { last.wait_for({}); }));
    spared.wait();
    queue.cancel();
    expect_good_job();
}

TEST_F(Queues, AHighPriorityJobOvertakesALongLowOne) {
    const Queue low(device, NPU_PRIORITY_LOW);
    const Queue high(device, NPU_PRIORITY_HIGH);
    // If this thread is held up, the long job ends first, so it grows until that cannot be why.
    bool overtaken = false;
    for (std::size_t loads = 10'000; !overtaken && loads < 1'000'000; loads *= 2) {
        const Buffer result = zeros();
        const Fence slow = low.submit(slow_copy(loads), kSram, {source, result});
        slow.wait_for(std::chrono::milliseconds(2));
        high.submit(copy, kSram, {zeros(), zeros()}).wait();
        overtaken = !slow.wait_for({});
        slow.wait();
        EXPECT_EQ(floats_in(result), values);
    }
    EXPECT_TRUE(overtaken);
}

TEST_F(Queues, AFenceCanBePolledBeforeAndAfterItsJobEnds) {
    const Buffer result = zeros();
    const Fence fence = queue.submit(slow_copy(2000), kSram, {source, result});
    const UniqueFd early(fence.export_fd());
    ASSERT_TRUE(is_readable(early.get(), kPatienceMs));
    EXPECT_TRUE(fence.wait_for({}));
    EXPECT_EQ(floats_in(result), values);
    EXPECT_TRUE(is_readable(UniqueFd(fence.export_fd()).get(), 0));
}

TEST_F(Queues, AFullQueueBlocksAndLosesNothing) {
    constexpr unsigned kJobs = 700;
    const Buffer stream = copy_stream(device, sizeof(float));
    const Buffer result = zeros();
    queue.submit(slow_copy(20'000), kSram, {source, zeros()});
    for (unsigned i = 0; i < kJobs; ++i) {
        queue.submit(stream, kSram, {source.at(i * sizeof(float)), result.at(i * sizeof(float))});
    }
    queue.finish();
    EXPECT_TRUE(std::equal(values.begin(), values.begin() + kJobs, floats_in(result).begin()));
    EXPECT_EQ(device.counters().jobs, kJobs + 1);
}

TEST_F(Queues, ThreadsShareAQueueAndADevice) {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (unsigned thread = 0; thread < 4; ++thread) {
        threads.emplace_back([&, thread] {
            const Queue own(device);
            for (unsigned i = 0; i < 50; ++i) {
                const Floats mine(kCount, 100 * thread + i);
                const Buffer result(device, kBytes, i % 8 == 0 ? NPU_BUFFER_EXPORTABLE : 0);
                const Queue& chosen = i % 2 == 0 ? queue : own;
                chosen.submit(copy, kSram, {buffer_of(device, mine), result}).wait();
                ASSERT_EQ(floats_in(result), mine);
                if (i % 10 == 0) {
                    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {},
                                      [&] { own.submit(bad, kSram, {}).wait(); }));
                }
            }
        });
    }
    threads.clear();
    EXPECT_EQ(device.counters().jobs, 200U);
}

TEST_F(Queues, BadSubmissionsAreRefusedAtOnce) {
    const Device other = open_device();
    const auto refused = [](const std::string& word, const std::function<void()>& action) {
        return fails(NPU_ERROR_INVALID_ARGUMENT, {word}, action);
    };
    EXPECT_TRUE(refused("bytes of SRAM", [&] { queue.submit(copy, 1U << 30, {}); }));
    EXPECT_TRUE(
        refused("past the end", [&] { queue.submit(copy, kSram, {source.at(kBytes + 1)}); }));
    EXPECT_TRUE(refused("another device", [&] { queue.submit(copy, kSram, {Buffer(other, 1)}); }));
    EXPECT_TRUE(refused("another device", [&] {
        queue.submit(copy, kSram, {}, {Queue(other).submit(Buffer(other, 0), 0, {})});
    }));
    expect_good_job();
}

TEST(Queue, HandlesMayBeReleasedInAnyOrder) {
    const Floats values = whole_numbers(16, 1);
    std::optional<Device> device = open_device();
    const Buffer result(*device, 64);
    const Fence fence = Queue(*device).submit(copy_stream(*device, 64), kSram,
                                              {buffer_of(*device, values), result});
    device.reset();
    fence.wait();
    EXPECT_EQ(floats_in(result), values);
}

TEST(Queue, TheLimitOfQueuesIsAnErrorThatReleasingOneMends) {
    const Device device = open_device();
    std::vector<Queue> queues(16);
    std::ranges::generate(queues, [&] { return Queue(device); });
    EXPECT_TRUE(fails(NPU_ERROR_OUT_OF_MEMORY, {"limit", "queues"}, [&] { Queue{device}; }));
    queues.pop_back();
    Queue(device).submit(Buffer(device, 0), 0, {}).wait();
}

}  // namespace
}  // namespace npu::test
