// SPDX-License-Identifier: MIT
// Power management, unbinding and hot-plug, with jobs running and buffers mapped.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/load.hpp"

#include <xf86drm.h>

#include <algorithm>
#include <functional>

namespace npu::test {
namespace {

using namespace std::chrono_literals;
using LifeCycle = DriverTest;

bool is_asleep() {
    return read_file(npu(0).sysfs() / "power/runtime_status") == "suspended\n";
}

Setting sleep_at_once() {
    return {npu(0).sysfs() / "power/autosuspend_delay_ms", "0"};
}

// Suspends and resumes every device, which is all of a system sleep that a driver sees.
void suspend_devices() {
    const Setting delay("/sys/module/suspend/parameters/pm_test_delay", "0");
    write_file("/sys/power/pm_test", "devices");
    write_file("/sys/power/state", "freeze");
    write_file("/sys/power/pm_test", "none");
}

// Takes the first NPU away from a client that uses it in every way, and then brings it back.
void expect_clean_removal(const std::function<void()>& remove,
                          const std::function<void()>& restore) {
    Client neighbour(npu(1).node());
    const EndlessJob foreign(neighbour);
    const Buffer lent = neighbour.allocate(kPage);
    Fd waiting;
    {
        Client client;
        const Buffer buffer = client.allocate(4 * kPage);
        std::ranges::fill(buffer.bytes, 8);
        const Fd exported = client.export_bo(buffer.handle);
        client.map(client.import_bo(neighbour.export_bo(lent.handle)), kPage);
        const EndlessJob running(client);
        const Ticket ticket = client.submit(client.create_queue(), {},
                                            {{.handle = client.import_fence(foreign.fence())}});
        waiting = client.export_fence(ticket.syncobj);
        const Fd behind = client.export_fence(client.submit(running.ticket().queue, {}).syncobj);

        remove();
        EXPECT_EQ(fence_status(running.fence()), -ENODEV);
        EXPECT_EQ(fence_status(behind), -ENODEV);
        EXPECT_EQ(client.try_call(DRM_IOCTL_NPU_SUBMIT, drm_npu_submit{ticket.queue}), ENODEV);
        EXPECT_EQ(client.try_unmap(buffer.address, buffer.bytes.size()), ENODEV);
        EXPECT_TRUE(is_filled(buffer.bytes, 8));
        EXPECT_TRUE(is_filled(CpuMapping(exported.get(), kPage).bytes(), 8));
    }
    restore();
    Client client;
    EXPECT_TRUE(CopyJob(client).works());
    EXPECT_EQ(fence_status(foreign.fence()), 0);
    EXPECT_EQ(fence_status(waiting), 0);
    foreign.cancel();
    EXPECT_EQ(await_fence(waiting), -ENODEV);
}

TEST_F(LifeCycle, AnIdleDeviceSleepsAndAJobWakesIt) {
    Client client;
    CopyJob job(client);
    const Buffer buffer = client.allocate(kPage);
    const uint32_t queue = client.create_queue();
    ASSERT_TRUE(job.works(queue));

    await("the device to sleep", is_asleep);
    client.device();
    npu(0).counter("busy_time_us");
    EXPECT_EQ(client.try_unmap(buffer.address, kPage), 0);
    EXPECT_TRUE(is_asleep()) << "only a job needs the device";
    EXPECT_TRUE(job.works(queue));
}

TEST_F(LifeCycle, ABusyDeviceStaysAwake) {
    const Setting delay = sleep_at_once();
    Client client;
    const EndlessJob job(client);
    std::this_thread::sleep_for(100ms);
    EXPECT_FALSE(is_asleep());
    job.cancel();
    await("the device to sleep", is_asleep);
}

TEST_F(LifeCycle, JobsThatRaceWithRuntimeSuspendAreRight) {
    const Setting delay = sleep_at_once();
    Client client;
    CopyJob job(client);
    const uint32_t queue = client.create_queue();
    for (int round = 0; round < 12; ++round) {
        ASSERT_TRUE(job.works(queue));
        std::this_thread::sleep_for(round * round * 200us);
    }
}

TEST_F(LifeCycle, SystemSleepUnderLoadLosesNoJob) {
    const Load load;
    Client client;
    CopyJob job(client, 8);
    const uint32_t queue = client.create_queue();
    for (int round = 0; round < std::min(repeats(), 5); ++round) {
        const drm_npu_submit args = job.next();
        Ticket last{};
        for (int i = 0; i < 12; ++i) {
            last = client.submit(queue, args);
        }
        suspend_devices();
        EXPECT_TRUE(client.finish(last) && job.is_right());
        load.await_progress();
    }
    EXPECT_EQ(load.failures(), 0);
}

TEST_F(LifeCycle, AFunctionResetUnderLoadLosesNoJob) {
    const Load load;
    npu(0).reset_function();
    load.await_progress();
    EXPECT_EQ(load.failures(), 0);
}

TEST_F(LifeCycle, UnbindingEndsJobsAndKeepsCpuMappings) {
    expect_clean_removal([] { npu(0).unbind(); }, [] { npu(0).bind(); });
}

TEST_F(LifeCycle, HotRemovalEndsJobsAndKeepsCpuMappings) {
    if (!npu(0).is_pci()) {
        GTEST_SKIP() << kNoHotPlug;
    }
    expect_clean_removal([] { npu(0).unplug(); }, [] { npu(0).plug(); });
}

TEST_F(LifeCycle, ADeviceThatVanishedCanBeUnpluggedAndReplaced) {
    if (!npu(0).is_pci()) {
        GTEST_SKIP() << kNoHotPlug;
    }
    expect_clean_removal(
        [] {
            npu(0).inject("surprise-removal");
            npu(0).unplug();
        },
        [] { npu(0).plug(); });
}

TEST_F(LifeCycle, NoWaitEndsBeforeAnUnboundDeviceHasStoppedWriting) {
    for (int round = 0; round < 2 + repeats(); ++round) {
        Client client;
        const Buffer buffer = client.allocate(kPage);
        Stream stream;
        for (int i = 0; i < 200; ++i) {
            stream.fill(memory(buffer.address), kPage, 1).busy(1);
        }
        uint32_t syncobj =
            client.submit(client.create_queue(), stream.upload_repeated(client, 512)).syncobj;
        await_marker(buffer);
        {
            const std::jthread remover([] { npu(0).unbind(); });
            while (drmSyncobjWait(client.fd(), &syncobj, 1, 0, 0, nullptr) == -ETIME) {
            }
            std::ranges::fill(buffer.bytes, 0);
        }
        EXPECT_TRUE(is_filled(buffer.bytes, 0));
        npu(0).bind();
    }
}

TEST_F(LifeCycle, UnbindingUnderLoadGivesRightResultsOrEnodev) {
    const Load load;
    for (int round = 0; round < repeats(); ++round) {
        const int before = load.removals();
        npu(0).unbind();
        await("a client to see ENODEV", [&] { return load.removals() > before; });
        npu(0).bind();
        load.await_progress();
    }
}

TEST_F(LifeCycle, TheModuleStaysWhileAFileOrADmaBufNeedsIt) {
    Fd dma_buf;
    const auto remove_module = [] { return std::system("/usr/sbin/rmmod npu 2>/dev/null"); };
    {
        const Client client;
        dma_buf = client.export_bo(client.create_bo(kPage));
        EXPECT_NE(remove_module(), 0);
    }
    EXPECT_NE(remove_module(), 0);
    dma_buf = Fd();
    ASSERT_EQ(remove_module(), 0);

    shell("/usr/sbin/insmod \"$NPU_VM_MODULE\"");
    Client client;
    EXPECT_TRUE(CopyJob(client).works());
}

// npu-vm starts the program again after the reboot.
TEST(Reboot, ARunningJobDoesNotTroubleTheNextKernel) {
    Client client;
    EXPECT_TRUE(CopyJob(client).works());
    if (variable("NPU_VM_BOOT") == "1" && !HasFailure()) {
        const EndlessJob job(client);
        shell("npu-vm-ctl reboot");
        std::this_thread::sleep_for(kPatience);
        FAIL() << "the guest did not reboot";
    }
}

}  // namespace
}  // namespace npu::test
