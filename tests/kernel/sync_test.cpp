// SPDX-License-Identifier: MIT
// Dependencies between jobs, and how long fences live.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/jobs.hpp"

#include <linux/sync_file.h>
#include <xf86drm.h>

#include <algorithm>
#include <sstream>

namespace npu::test {
namespace {

using Sync = DriverTest;

TEST_F(Sync, AJobWaitsForAllItsSyncobjs) {
    Client client;
    const EndlessJob first(client);
    const EndlessJob second(client);
    const Ticket ticket =
        client.submit(client.create_queue(), {},
                      {{.handle = first.ticket().syncobj}, {.handle = second.ticket().syncobj}});

    second.cancel();
    let_others_run(client);
    EXPECT_FALSE(client.is_signalled(ticket.syncobj));
    first.cancel();
    EXPECT_TRUE(client.finish(ticket));
}

TEST_F(Sync, ATimelineOrdersJobsAcrossQueues) {
    constexpr uint64_t kJobs = 12;
    // Points need all of their 64 bits.
    constexpr uint64_t kStep = 1ULL << 33;
    Client client;
    const Buffer chain = client.allocate(kPage);
    chain.bytes[0] = 42;
    const std::vector<uint32_t> queues{client.create_queue(DRM_NPU_PRIORITY_LOW),
                                       client.create_queue(DRM_NPU_PRIORITY_HIGH)};
    const uint32_t timeline = client.create_syncobj();
    const EndlessJob blocker(client);

    drm_npu_sync previous{.handle = blocker.ticket().syncobj};
    for (uint64_t i = 0; i < kJobs; ++i) {
        drm_npu_submit job =
            Stream().move(chain.address + i + 1, chain.address + i, 1).upload(client);
        const drm_npu_sync done{.handle = timeline, .point = (i + 1) * kStep};
        ASSERT_EQ(client.try_submit(queues[i % 2], job, {previous}, {done}), 0);
        previous = done;
    }
    EXPECT_EQ(chain.bytes[1], 0);
    blocker.cancel();
    client.wait(timeline, kJobs * kStep);
    EXPECT_TRUE(is_filled(chain.bytes.first(kJobs + 1), 42));

    uint32_t handle = timeline;
    uint64_t reached = 0;
    ASSERT_EQ(drmSyncobjQuery(client.fd(), &handle, &reached, 1), 0);
    EXPECT_EQ(reached, kJobs * kStep);
}

TEST_F(Sync, AJobCanWaitForAndSignalTheSameSyncobj) {
    const Client client;
    const uint32_t queue = client.create_queue();
    const drm_npu_sync sync{.handle = client.submit(queue, {}).syncobj};
    drm_npu_submit job{};
    for (int i = 0; i < 20; ++i) {
        ASSERT_EQ(client.try_submit(queue, job, {sync}, {sync}), 0);
    }
    EXPECT_TRUE(client.finish({queue, sync.handle, job.seqno}));
}

TEST_F(Sync, ASyncFileCarriesADependencyFromAnotherDevice) {
    Client producer(npu(1).node());
    Client consumer;
    const EndlessJob blocker(producer);
    const Ticket ticket = consumer.submit(consumer.create_queue(), {},
                                          {{.handle = consumer.import_fence(blocker.fence())}});
    const Fd fence = consumer.export_fence(ticket.syncobj);

    let_others_run(consumer);
    EXPECT_EQ(fence_status(fence), 0);
    blocker.cancel();
    EXPECT_EQ(await_fence(fence), 1);
}

// Returns the most fences signalled and work items queued in one of the driver's interrupts.
int busiest_interrupt(const std::function<void()>& action) {
    const std::filesystem::path tracing = "/sys/kernel/tracing";
    write_file(tracing / "trace", "");
    {
        const Setting signals(tracing / "events/dma_fence/dma_fence_signaled/enable", "1");
        const Setting work(tracing / "events/workqueue/workqueue_queue_work/enable", "1");
        const Setting exits(tracing / "events/irq/irq_handler_exit/enable", "1");
        const Setting entries(tracing / "events/irq/irq_handler_entry/enable", "1");
        action();
    }
    int most = 0;
    for (const auto& cpu : std::filesystem::directory_iterator(tracing / "per_cpu")) {
        std::istringstream lines(read_file(cpu.path() / "trace"));
        int events = -1;
        for (std::string line; std::getline(lines, line);) {
            if (contains(line, "irq_handler_")) {
                events = line.ends_with("name=npu") ? 0 : -1;
            } else if (events >= 0) {
                most = std::max(most, ++events);
            }
        }
    }
    return most;
}

TEST_F(Sync, AnInterruptsWorkDoesNotGrowWithTheWaitsForAFence) {
    Client client(npu(1).node());
    const EndlessJob blocker(client);
    // Each queue waits for a timeline point of its own, and all those stand for one fence.
    const uint32_t timeline = client.create_syncobj();
    std::vector<Fd> last;
    for (uint64_t point = 1; point <= 24; ++point) {
        ASSERT_EQ(drmSyncobjTransfer(client.fd(), timeline, point, blocker.ticket().syncobj, 0, 0),
                  0);
        std::vector<drm_npu_sync> waits(client.limits().max_syncs,
                                        {.handle = blocker.ticket().syncobj});
        waits.front() = {.handle = timeline, .point = point};
        const uint32_t queue = client.create_queue();
        for (int i = 0; i < 3; ++i) {
            client.submit(queue, {}, waits);
        }
        last.push_back(client.export_fence(client.submit(queue, {}, waits).syncobj));
        client.destroy_queue(queue);
    }
    std::vector<uint32_t> queues(8);
    std::ranges::generate(queues, [&] { return client.create_queue(); });
    Ticket behind = blocker.ticket();
    // These wait for each other too, so that their own interrupts come one at a time.
    for (const uint32_t queue : queues) {
        behind = client.submit(queue, {},
                               {{.handle = blocker.ticket().syncobj}, {.handle = behind.syncobj}});
    }
    // And these are not yet first in their queue.
    const EndlessJob ahead(client);
    for (int i = 0; i < 32; ++i) {
        client.submit(ahead.ticket().queue, {}, {{.handle = blocker.ticket().syncobj}});
    }
    let_others_run(client);

    // The job's fence and its scheduler's, and work for that scheduler and for the waiters.
    const int events = busiest_interrupt([&] {
        blocker.cancel();
        EXPECT_TRUE(client.finish(behind));
    });
    EXPECT_GE(events, 1);
    EXPECT_LE(events, 4);
    for (const Fd& fence : last) {
        EXPECT_EQ(await_fence(fence), -ECANCELED);
    }
}

TEST_F(Sync, APendingFenceNamesTheDriver) {
    Client client;
    const EndlessJob job(client);
    sync_fence_info fence{};
    sync_file_info info{.num_fences = 1, .sync_fence_info = reinterpret_cast<uint64_t>(&fence)};
    ASSERT_EQ(try_ioctl(job.fence().get(), SYNC_IOC_FILE_INFO, &info), 0);
    EXPECT_STREQ(fence.driver_name, "npu");
}

// The destruction races with the scheduler's freeing of that job. A loser shows as an oops.
TEST_F(Sync, AQueueCanBeDestroyedJustAsItsLastJobEnds) {
    Client client(npu(1).node());
    for (int i = 0; i < 25 * repeats(); ++i) {
        const uint32_t queue = client.create_queue();
        ASSERT_TRUE(client.run(queue, {}));
        client.destroy_queue(queue);
    }
    EXPECT_TRUE(CopyJob(client).works());
}

TEST_F(Sync, ASyncFileOutlivesItsQueueItsDeviceAndTheModule) {
    Fd succeeded;
    Fd failed;
    {
        const Client client;
        const uint32_t queue = client.create_queue();
        succeeded = client.export_fence(client.submit(queue, {}).syncobj);
        failed = client.export_fence(
            client.submit(queue, {.stream_address = kPage, .stream_size = 8}).syncobj);
        await_fence(failed);
    }
    const auto expect_outcomes = [&] {
        EXPECT_EQ(await_fence(succeeded), 1);
        EXPECT_EQ(await_fence(failed), -EFAULT);
    };
    expect_outcomes();
    npu(0).unbind();
    expect_outcomes();
    shell("/usr/sbin/rmmod npu");
    expect_outcomes();
    failed = Fd();

    shell("/usr/sbin/insmod \"$NPU_VM_MODULE\"");
    const Client client;
    EXPECT_TRUE(client.finish(
        client.submit(client.create_queue(), {}, {{.handle = client.import_fence(succeeded)}})));
}

}  // namespace
}  // namespace npu::test
