// SPDX-License-Identifier: MIT
// Faults injected into the device, and how far the driver goes to recover from each.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/load.hpp"

#include <algorithm>
#include <array>

namespace npu::test {
namespace {

using namespace std::chrono_literals;

// Queue aborts, engine resets and firmware reloads.
using Remedies = std::array<uint64_t, 3>;

Remedies remedies_since(const Remedies& start = {}) {
    return {npu(0).counter("queue_aborts") - start[0], npu(0).counter("engine_resets") - start[1],
            npu(0).counter("firmware_reloads") - start[2]};
}

struct Fault {
    const char* name;
    // What becomes of the job that it strikes.
    int fence_status;
    drm_npu_queue_status status;
    drm_npu_cause cause;
    Remedies remedies;
};

void PrintTo(const Fault& fault, std::ostream* out) {
    *out << fault.name;
}

constexpr std::array<Fault, 9> kFaults{{
    {"stuck-job", -ETIMEDOUT, DRM_NPU_QUEUE_GUILTY, DRM_NPU_CAUSE_HANG, {1, 0, 0}},
    {"stuck-engine", -ETIMEDOUT, DRM_NPU_QUEUE_GUILTY, DRM_NPU_CAUSE_HANG, {1, 1, 0}},
    {"dead-firmware", -EIO, DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_FIRMWARE, {0, 0, 1}},
    {"firmware-trap", -EIO, DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_FIRMWARE, {0, 0, 1}},
    {"corrupt-message", -EIO, DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_FIRMWARE, {0, 0, 1}},
    {"unknown-status", -EIO, DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_FIRMWARE, {}},
    {"dma-error", -EIO, DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_BUS_ERROR, {}},
    {"lost-interrupt", 1, DRM_NPU_QUEUE_OK, DRM_NPU_CAUSE_NONE, {}},
    {"spurious-interrupt", 1, DRM_NPU_QUEUE_OK, DRM_NPU_CAUSE_NONE, {}},
}};

class InjectedFault : public DriverTest, public testing::WithParamInterface<Fault> {
protected:
    static void strike_next_job() { npu(0).inject(std::string(GetParam().name) + "@1"); }
};

TEST_P(InjectedFault, TakesTheMildestRemedyAndSparesBuffersAndIdleQueues) {
    const Fault& fault = GetParam();
    const Setting timeout = watchdog_timeout(1500ms);
    Client client;
    CopyJob job(client);
    const uint32_t struck = client.create_queue();
    const uint32_t idle = client.create_queue();
    ASSERT_TRUE(job.works(idle));
    const Remedies start = remedies_since();

    strike_next_job();
    const Ticket ticket = client.submit(struck, job.next());
    EXPECT_EQ(await_fence(client.export_fence(ticket.syncobj)), fault.fence_status);
    EXPECT_EQ(client.finish(ticket) && job.is_right(), fault.status == DRM_NPU_QUEUE_OK);
    EXPECT_EQ(client.state(struck).status, fault.status);
    EXPECT_EQ(client.state(struck).cause, fault.cause);

    EXPECT_TRUE(job.works(idle));
    EXPECT_TRUE(job.works());
    EXPECT_EQ(remedies_since(start), fault.remedies);
}

TEST_P(InjectedFault, IsSurvivedUnderLoad) {
    const Fault& fault = GetParam();
    const Setting timeout = watchdog_timeout(600ms);
    const Load load;
    Client client;
    CopyJob job(client);

    for (int round = 0; round < repeats(); ++round) {
        const int before = load.failures(fault.status, fault.cause);
        strike_next_job();
        if (fault.status != DRM_NPU_QUEUE_OK) {
            await("the fault to be reported",
                  [&] { return load.failures(fault.status, fault.cause) > before; });
        }
        load.await_progress();
        ASSERT_TRUE(job.works()) << "round " << round;
    }
    if (fault.remedies == Remedies{}) {
        EXPECT_EQ(load.failures(), fault.status == DRM_NPU_QUEUE_OK ? 0 : repeats());
    }
}

INSTANTIATE_TEST_SUITE_P(Each, InjectedFault, testing::ValuesIn(kFaults), [](const auto& test) {
    std::string name = test.param.name;
    std::ranges::replace(name, '-', '_');
    return name;
});

using Recovery = DriverTest;

TEST_F(Recovery, SurpriseRemovalEndsEveryJobAndAResetBringsTheDeviceBack) {
    Client client;
    CopyJob job(client);
    const EndlessJob running(client);
    const Ticket waiting = client.submit(running.ticket().queue, {});
    const uint32_t idle = client.create_queue();

    npu(0).inject("surprise-removal");
    EXPECT_EQ(await_fence(running.fence()), -ENODEV);
    EXPECT_EQ(await_fence(client.export_fence(waiting.syncobj)), -ENODEV);
    EXPECT_EQ(client.state(idle).cause, DRM_NPU_CAUSE_DEVICE_LOST);
    EXPECT_EQ(client.try_call(DRM_IOCTL_NPU_SUBMIT, drm_npu_submit{.queue = idle}), ENODEV);
    EXPECT_EQ(client.try_call(DRM_IOCTL_NPU_QUEUE_CREATE, drm_npu_queue_create{}), ENODEV);

    npu(0).reset_function();
    EXPECT_TRUE(job.works());
}

TEST_F(Recovery, SurpriseRemovalIsSurvivedUnderLoad) {
    const Load load;
    for (int round = 0; round < repeats(); ++round) {
        const int before = load.failures(DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_DEVICE_LOST);
        npu(0).inject("surprise-removal@1");
        await("the loss to be reported", [&] {
            return load.failures(DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_DEVICE_LOST) > before;
        });
        npu(0).reset_function();
        load.await_progress();
    }
}

TEST_F(Recovery, AHungJobCostsOtherQueuesNothing) {
    const Setting timeout = watchdog_timeout(1000ms);
    Client culprit;
    Client bystander;
    CopyJob job(bystander);
    const uint32_t queue = bystander.create_queue();

    npu(0).inject("stuck-engine@1");
    const Ticket hung = culprit.submit(culprit.create_queue(), CopyJob(culprit).next());
    await("the watchdog to name the culprit",
          [&] { return culprit.state(hung.queue).status == DRM_NPU_QUEUE_GUILTY; });
    // The engines are still stuck, so this job is with the firmware when they are reset.
    EXPECT_TRUE(job.works(queue));
    EXPECT_FALSE(culprit.finish(hung));
}

TEST_F(Recovery, UnmappingAndClosingEndWhenTheFirmwareIsDead) {
    const Setting timeout = watchdog_timeout(600ms);
    const Remedies start = remedies_since();
    {
        Client client;
        const Buffer buffer = client.allocate(kPage);
        const EndlessJob first(client);
        npu(0).inject("dead-firmware");
        EXPECT_EQ(client.try_unmap(buffer.address, kPage), 0);
        EXPECT_EQ(remedies_since(start)[2], 1U) << "pages may go only after the reset";

        const EndlessJob second(client);
        npu(0).inject("dead-firmware");
    }
    EXPECT_EQ(remedies_since(start)[2], 2U);
}

TEST_F(Recovery, ALongJobAndAPausedMachineAreNotMistakenForAHang) {
    const Setting timeout = watchdog_timeout(1000ms);
    const Remedies start = remedies_since();
    Client client;
    const EndlessJob job(client);

    shell("npu-vm-ctl pause 2");
    std::this_thread::sleep_for(1500ms);
    EXPECT_EQ(fence_status(job.fence()), 0);
    EXPECT_EQ(remedies_since(start), Remedies{});
}

Setting job_timeout(std::chrono::milliseconds timeout) {
    return {"/sys/module/npu/parameters/job_timeout_ms", std::to_string(timeout.count())};
}

TEST_F(Recovery, AJobThatMakesProgressForTooLongIsEnded) {
    Client client;
    const EndlessJob job(client);
    const Remedies start = remedies_since();
    const Setting timeout = job_timeout(1000ms);

    EXPECT_EQ(await_fence(job.fence()), -ETIMEDOUT);
    EXPECT_EQ(client.state(job.ticket().queue).status, DRM_NPU_QUEUE_GUILTY);
    EXPECT_EQ(client.state(job.ticket().queue).cause, DRM_NPU_CAUSE_TIMEOUT);
    EXPECT_EQ(remedies_since(start), (Remedies{1, 0, 0}));
    EXPECT_TRUE(CopyJob(client).works());
}

TEST_F(Recovery, TimeSpentBehindOtherJobsOrPausedDoesNotCountAgainstAJob) {
    const Setting patient = watchdog_timeout(kPatience);
    Client client;
    CopyJob job(client);
    const uint32_t first = client.create_queue();
    const uint32_t second = client.create_queue();
    const Setting timeout = job_timeout(3000ms);

    // A stuck job cannot be preempted, so the other waits in the firmware for all of its time.
    npu(0).inject("stuck-job@1");
    const Ticket stuck = client.submit(first, {});
    const Ticket waiting = client.submit(second, job.next());
    shell("npu-vm-ctl pause 3.5");
    EXPECT_FALSE(client.finish(stuck));
    EXPECT_GE(number_after(read_file("/proc/self/fdinfo/" + std::to_string(client.fd())),
                           "drm-engine-npu:"),
              2'500'000'000U);
    EXPECT_EQ(client.state(first).cause, DRM_NPU_CAUSE_TIMEOUT);
    EXPECT_TRUE(client.finish(waiting) && job.is_right());
}

TEST_F(Recovery, DebugfsForcesEachRemedyAndBlamesNobody) {
    for (const char* remedy : {"reset_engines", "reload_firmware"}) {
        Client client;
        const EndlessJob job(client);
        write_file(npu(0).debugfs() / remedy, "1");

        EXPECT_EQ(fence_status(job.fence()), -ECANCELED) << remedy;
        EXPECT_EQ(client.state(job.ticket().queue).status, DRM_NPU_QUEUE_INNOCENT);
        EXPECT_EQ(client.state(job.ticket().queue).cause, DRM_NPU_CAUSE_RESET);
        EXPECT_TRUE(CopyJob(client).works());
    }
}

TEST_F(Recovery, EveryReloadThatIsAskedForUnderLoadHappens) {
    const Load load;
    const Remedies start = remedies_since();
    const uint64_t reloads = 10 + repeats();
    for (uint64_t round = 0; round < reloads; ++round) {
        write_file(npu(0).debugfs() / "reload_firmware", "1");
    }
    EXPECT_EQ(remedies_since(start), (Remedies{0, 0, reloads}));
    load.await_progress();
}

TEST_F(Recovery, AJobThatTheFirmwareNeverHadSurvivesAReload) {
    Client client;
    CopyJob job(client);
    const EndlessJob lost(client);
    const Ticket ticket =
        client.submit(client.create_queue(), job.next(), {{.handle = lost.ticket().syncobj}});

    write_file(npu(0).debugfs() / "reload_firmware", "1");
    EXPECT_TRUE(client.finish(ticket));
    EXPECT_TRUE(job.is_right());
}

TEST_F(Recovery, OneDevicesFailureLeavesAnotherAlone) {
    Client client(npu(1).node());
    const EndlessJob job(client);
    write_file(npu(0).debugfs() / "reload_firmware", "1");
    EXPECT_TRUE(CopyJob(client).works());
    EXPECT_EQ(fence_status(job.fence()), 0);
}

}  // namespace
}  // namespace npu::test
