// SPDX-License-Identifier: MIT
// Jobs that never run, and when their fences signal.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/jobs.hpp"

#include <linux/dma-buf.h>
#include <linux/sync_file.h>
#include <xf86drm.h>

#include <optional>

namespace npu::test {
namespace {

using Cancel = DriverTest;
using InheritErrors = DriverTest;

const drm_npu_submit kFaulty{.stream_address = kPage, .stream_size = 8};

// Another driver's fence. vgem signals it by itself after ten seconds.
class VgemFence {
public:
    VgemFence() {
        const uint32_t buffer = vgem_
                                    .call(DRM_IOCTL_MODE_CREATE_DUMB,
                                          drm_mode_create_dumb{.height = 1, .width = 1, .bpp = 32})
                                    .handle;
        id_ = vgem_.call(DRM_IOWR(DRM_COMMAND_BASE + 1, Attach), Attach{buffer, kWrite}).id;
        dma_buf_export_sync_file args{.flags = DMA_BUF_SYNC_RW};
        checked(-try_ioctl(vgem_.export_bo(buffer).get(), DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &args),
                "export vgem's fence");
        file_ = Fd(args.fd);
    }

    const Fd& file() const { return file_; }
    void signal() const { vgem_.try_call(DRM_IOW(DRM_COMMAND_BASE + 2, Signal), Signal{id_}); }

private:
    // No package has vgem's header.
    static constexpr uint32_t kWrite = 1;
    struct Attach {
        uint32_t handle, flags, id, pad;
    };
    struct Signal {
        uint32_t id, flags;
    };

    Client vgem_{"/dev/dri/card0"};
    uint32_t id_;
    Fd file_;
};

Fd submit_behind(const Client& client, uint32_t queue, const Fd& fence) {
    return client.export_fence(
        client.submit(queue, {}, {{.handle = client.import_fence(fence)}}).syncobj);
}

TEST_F(Cancel, DestroyingAQueueEndsItsJobsBeforeItReturns) {
    Client client;
    const EndlessJob running(client);
    std::vector<Fd> behind;
    behind.reserve(10);
    while (behind.size() < behind.capacity()) {
        behind.push_back(submit_behind(client, running.ticket().queue, running.fence()));
    }

    running.cancel();
    EXPECT_EQ(fence_status(running.fence()), -ECANCELED);
    for (const Fd& fence : behind) {
        EXPECT_EQ(fence_status(fence), -ECANCELED);
    }
}

TEST_F(Cancel, ClosingEndsJobsThatWaitForEachOtherBeforeItReturns) {
    std::optional<Client> client(std::in_place);
    const std::vector<uint32_t> queues{client->create_queue(), client->create_queue()};
    const EndlessJob running(*client);
    Fd last = submit_behind(*client, queues[1], running.fence());
    for (int i = 0; i < 9; ++i) {
        last = submit_behind(*client, queues[i % 2], last);
    }
    client.reset();
    EXPECT_EQ(fence_status(last), -ECANCELED);
}

TEST_F(Cancel, UnbindingEndsJobsThatWaitForOtherClientsBeforeItReturns) {
    {
        const Client first;
        Client second;
        const uint32_t first_queue = first.create_queue();
        const EndlessJob running(second);
        Fd last = submit_behind(first, first_queue, running.fence());
        for (int i = 0; i < 4; ++i) {
            last = submit_behind(second, running.ticket().queue, last);
            last = submit_behind(first, first_queue, last);
        }
        npu(0).unbind();
        EXPECT_EQ(fence_status(last), -ENODEV);
    }
    npu(0).bind();
}

// Cancels two jobs, of which the first waits for another device, and has a consumer wait for the
// second. `cancel` may close the client; `ahead` is a job that is ahead of them in their queue.
void expect_order_is_kept(const drm_npu_submit& ahead,
                          const std::function<void(std::optional<Client>&, uint32_t)>& cancel) {
    Client producer(npu(1).node());
    const EndlessJob writing(producer);
    std::optional<Client> client(std::in_place);
    Client consumer;
    const uint32_t queue = client->create_queue();
    const EndlessJob start(consumer);
    const Fd first = client->export_fence(
        client->submit(queue, ahead, {{.handle = client->import_fence(start.fence())}}).syncobj);
    const Fd waiting = submit_behind(*client, queue, writing.fence());
    const Fd behind = client->export_fence(client->submit(queue, {}).syncobj);
    const Fd consumed = submit_behind(consumer, consumer.create_queue(), behind);
    start.cancel();
    await_fence(first);

    cancel(client, queue);
    let_others_run(consumer);
    EXPECT_EQ(fence_status(waiting), 0);
    EXPECT_EQ(fence_status(behind), 0);
    EXPECT_EQ(fence_status(consumed), 0);

    writing.cancel();
    EXPECT_EQ(await_fence(consumed), 1);
    EXPECT_EQ(fence_status(waiting), -ECANCELED);
    EXPECT_EQ(fence_status(behind), -ECANCELED);
}

TEST_F(Cancel, ADestroyedQueuesFencesStillFollowWhatItsJobsWaitFor) {
    expect_order_is_kept({}, [](auto& client, uint32_t queue) { client->destroy_queue(queue); });
}

TEST_F(Cancel, AClosedFilesFencesStillFollowWhatItsJobsWaitFor) {
    expect_order_is_kept({}, [](auto& client, uint32_t) { client.reset(); });
}

TEST_F(Cancel, AFailedQueuesFencesStillFollowWhatItsJobsWaitFor) {
    expect_order_is_kept(kFaulty, [](auto& client, uint32_t queue) {
        EXPECT_EQ(client->state(queue).status, DRM_NPU_QUEUE_GUILTY);
    });
}

TEST_F(Cancel, WaitingJobsOfADestroyedQueueHoldNeitherSlotsNorPower) {
    Client producer;
    const EndlessJob writing(producer);
    Client client(npu(1).node());
    Fd last;
    for (uint32_t i = 0; i <= client.limits().max_device_queues; ++i) {
        const uint32_t queue = client.create_queue();
        last = submit_behind(client, queue, writing.fence());
        client.destroy_queue(queue);
    }
    const Setting delay(npu(1).sysfs() / "power/autosuspend_delay_ms", "0");
    await("the device to sleep",
          [] { return read_file(npu(1).sysfs() / "power/runtime_status") == "suspended\n"; });
    EXPECT_EQ(fence_status(last), 0);
    writing.cancel();
    EXPECT_EQ(await_fence(last), -ECANCELED);
    EXPECT_TRUE(CopyJob(client).works());
}

TEST_F(Cancel, TheModuleStaysUntilAnotherDriversFenceLetsTheLastJobEnd) {
    const auto remove_module = [] { return std::system("/usr/sbin/rmmod npu 2>/dev/null") == 0; };
    const VgemFence foreign;
    Fd cancelled;
    {
        const Client client;
        cancelled = submit_behind(client, client.create_queue(), foreign.file());
    }
    npu(0).unbind();
    const bool removed = remove_module();
    const bool ended = fence_status(cancelled) != 0;
    EXPECT_TRUE((!removed && !ended) || fence_status(foreign.file()) != 0);

    foreign.signal();
    EXPECT_EQ(await_fence(cancelled), -ECANCELED);
    await("the module to go", [&] { return removed || remove_module(); });
    EXPECT_EQ(fence_status(cancelled), -ECANCELED);
    shell("/usr/sbin/insmod \"$NPU_VM_MODULE\"");
}

drm_npu_submit inheriting(drm_npu_submit job) {
    job.flags = DRM_NPU_SUBMIT_INHERIT_ERRORS;
    return job;
}

TEST_F(InheritErrors, AJobWhoseDependencyFailsEndsItsQueueInItsTurn) {
    const uint64_t failed = npu(0).counter("jobs_failed");
    const uint64_t cancelled = npu(0).counter("jobs_cancelled");
    Client client;
    const Buffer untouched = client.allocate(kPage);
    const drm_npu_submit write = Stream().fill(memory(untouched.address), 8, 1).upload(client);
    CopyJob ahead(client, 50);
    const EndlessJob dependency(client);
    const uint32_t queue = client.create_queue();
    client.submit(queue, ahead.next());
    const Ticket doomed =
        client.submit(queue, inheriting(write), {{.handle = dependency.ticket().syncobj}});
    const Ticket behind = client.submit(queue, write);

    dependency.cancel();
    EXPECT_EQ(await_fence(client.export_fence(behind.syncobj)), -ECANCELED);
    EXPECT_EQ(fence_status(client.export_fence(doomed.syncobj)), -ECANCELED);
    EXPECT_TRUE(ahead.is_right());
    EXPECT_TRUE(is_filled(untouched.bytes, 0));
    EXPECT_EQ(client.state(queue).completed, 1U);
    EXPECT_EQ(client.state(queue).status, DRM_NPU_QUEUE_INNOCENT);
    EXPECT_EQ(client.state(queue).cause, DRM_NPU_CAUSE_DEPENDENCY);
    EXPECT_EQ(npu(0).counter("jobs_failed"), failed);
    EXPECT_EQ(npu(0).counter("jobs_cancelled"), cancelled + 3);
}

TEST_F(InheritErrors, AnErrorIsFoundInAnOldFenceATimelinePointAndAMergedFence) {
    Client client;
    const auto runs = [&](drm_npu_sync wait) {
        return client.finish(client.submit(client.create_queue(), inheriting({}), {wait}));
    };
    const Ticket good = client.submit(client.create_queue(), {});
    const Ticket bad = client.submit(client.create_queue(), kFaulty);
    ASSERT_TRUE(client.finish(good) && !client.finish(bad));
    EXPECT_TRUE(runs({.handle = good.syncobj}));
    EXPECT_FALSE(runs({.handle = bad.syncobj}));

    const uint32_t timeline = client.create_syncobj();
    drm_npu_submit job = kFaulty;
    ASSERT_EQ(client.try_submit(client.create_queue(), job, {}, {{timeline, 0, 1}}), 0);
    client.wait(timeline, 1);
    EXPECT_FALSE(runs({timeline, 0, 1}));
    job = {};
    ASSERT_EQ(client.try_submit(client.create_queue(), job, {}, {{timeline, 0, 2}}), 0);
    EXPECT_TRUE(runs({timeline, 0, 2}));

    const EndlessJob lost(client);
    const Fd fine = submit_behind(client, client.create_queue(), lost.fence());
    sync_merge_data merge{.fd2 = lost.fence().get()};
    ASSERT_EQ(try_ioctl(fine.get(), SYNC_IOC_MERGE, &merge), 0);
    const Ticket ticket = client.submit(client.create_queue(), inheriting({}),
                                        {{.handle = client.import_fence(Fd(merge.fence))}});
    lost.cancel();
    EXPECT_FALSE(client.finish(ticket));
    EXPECT_EQ(fence_status(fine), 1) << "a merged fence is waited for whole";
}

}  // namespace
}  // namespace npu::test
