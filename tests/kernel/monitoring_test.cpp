// SPDX-License-Identifier: MIT
// What the driver tells of itself, and whom memory is charged to.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/jobs.hpp"

#include <hw/registers.h>
#include <uapi/drm/npu_coredump.h>
#include <unistd.h>

#include <cstring>
#include <map>

namespace npu::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Monitoring = DriverTest;

std::string fdinfo(const Client& client) {
    return read_file("/proc/self/fdinfo/" + std::to_string(client.fd()));
}

TEST_F(Monitoring, FdinfoCountsEachClientsOwnWork) {
    Client busy;
    const Client idle;
    const uint32_t queue = busy.create_queue();
    ASSERT_TRUE(CopyJob(busy, 2).works(queue));

    const std::string info = fdinfo(busy);
    EXPECT_TRUE(contains(info, "drm-driver:\tnpu\n"));
    // DRM names only a PCI device.
    EXPECT_EQ(contains(info, "drm-pdev:\t" + npu(0).address()), npu(0).is_pci());
    EXPECT_GT(number_after(info, "drm-engine-npu:"), 0U);
    EXPECT_EQ(number_after(info, "drm-cycles-npu:"), busy.state(queue).cycles);
    EXPECT_TRUE(contains(info, "drm-maxfreq-npu:\t1000000000 Hz\n"));
    EXPECT_EQ(number_after(info, "npu-jobs:"), 1U);
    EXPECT_EQ(number_after(fdinfo(idle), "drm-engine-npu:"), 0U);
}

TEST_F(Monitoring, FdinfoTellsTotalResidentAndSharedMemoryApart) {
    Client client;
    client.create_bo(kMiB);
    client.map(client.create_bo(2 * kMiB), 2 * kMiB);
    const Fd dma_buf = client.export_bo(client.create_bo(4 * kMiB));

    const std::string info = fdinfo(client);
    EXPECT_EQ(number_after(info, "drm-total-memory:"), 7 * kMiB);
    EXPECT_EQ(number_after(info, "drm-resident-memory:"), 2 * kMiB);
    EXPECT_EQ(number_after(info, "drm-shared-memory:"), 4 * kMiB);
}

TEST_F(Monitoring, SysfsCountsJobsTimeQueuesAndMemory) {
    const uint64_t completed = npu(0).counter("jobs_completed");
    const uint64_t failed = npu(0).counter("jobs_failed");
    const uint64_t busy = npu(0).counter("busy_time_us");
    Client client;
    client.create_bo(kMiB);
    EXPECT_EQ(npu(0).counter("memory_bytes"), kMiB);

    const uint32_t queue = client.create_queue();
    ASSERT_TRUE(CopyJob(client, 2).works(queue));
    ASSERT_FALSE(client.run(queue, {.stream_address = kPage, .stream_size = 8}));
    EXPECT_EQ(npu(0).counter("queues"), 1U);
    EXPECT_EQ(npu(0).counter("jobs_completed"), completed + 1);
    EXPECT_EQ(npu(0).counter("jobs_failed"), failed + 1);
    EXPECT_NEAR(npu(0).counter("busy_time_us") - busy,
                number_after(fdinfo(client), "drm-engine-npu:") / 1000.0, 1);
    EXPECT_EQ(read_file(npu(0).sysfs() / "firmware_version"), "1.0\n");
}

TEST_F(Monitoring, SysfsCountsCancelledJobsApartFromFailedOnes) {
    const uint64_t failed = npu(0).counter("jobs_failed");
    const uint64_t cancelled = npu(0).counter("jobs_cancelled");
    Client client;
    const EndlessJob running(client);
    const uint32_t queue = client.create_queue();
    client.submit(queue, {.stream_address = kPage, .stream_size = 8},
                  {{.handle = running.ticket().syncobj}});
    client.submit(queue, {});
    const Ticket last = client.submit(queue, {});

    running.cancel();
    ASSERT_FALSE(client.finish(last));
    EXPECT_EQ(npu(0).counter("jobs_failed"), failed + 1);
    EXPECT_EQ(npu(0).counter("jobs_cancelled"), cancelled + 3);
}

TEST_F(Monitoring, ALongJobShowsAsLoadWhileItRuns) {
    const auto await_load = [](uint64_t least, uint64_t most) {
        await("the load", [&] {
            const uint64_t percent = npu(0).counter("npu_busy_percent");
            return percent >= least && percent <= most;
        });
    };
    await_load(0, 0);
    const uint64_t busy = npu(0).counter("busy_time_us");
    Client client;
    const EndlessJob job(client);
    await_load(95, 100);
    EXPECT_GT(npu(0).counter("busy_time_us"), busy);
    const uint64_t so_far = number_after(fdinfo(client), "drm-engine-npu:");
    EXPECT_GT(so_far, 0U);

    job.cancel();
    EXPECT_GE(number_after(fdinfo(client), "drm-engine-npu:"), so_far);
    await_load(0, 0);
}

TEST_F(Monitoring, MemoryUtilizationIsWhatTheDeviceHasMapped) {
    EXPECT_EQ(npu(0).counter("npu_memory_total"),
              number_after(read_file("/proc/meminfo"), "MemTotal:") * 1024);
    Client client;
    const uint32_t handle = client.create_bo(kMiB);
    EXPECT_EQ(npu(0).counter("npu_memory_utilization"), 0U);
    const uint64_t address = client.map(handle, kMiB);
    EXPECT_EQ(npu(0).counter("npu_memory_utilization"), kMiB);
    ASSERT_EQ(client.try_unmap(address, kMiB), 0);
    EXPECT_EQ(npu(0).counter("npu_memory_utilization"), 0U);
}

TEST_F(Monitoring, BuffersSaveAreasAndPageTablesAreChargedToTheClientsCgroup) {
    const fs::path group = "/sys/fs/cgroup/npu-test";
    fs::create_directory(group);
    write_file(group / "cgroup.procs", "0");
    // The kernel updates these figures in batches, so they lag a little.
    const auto await_charge = [&](const std::string& kind, uint64_t bytes) {
        await("the charge of " + kind, [&] {
            return number_after(read_file(group / "memory.stat"), "\n" + kind + " ") >= bytes;
        });
    };
    {
        Client client;
        const uint32_t handle = client.create_bo(2 * kMiB);
        client.map(handle, 2 * kMiB);
        await_charge("shmem", 3 * kMiB / 2);
        for (int i = 0; i < 8; ++i) {
            client.create_queue();
        }
        await_charge("shmem", 7 * kMiB / 2);

        for (uint64_t table = 0; table < 512; ++table) {
            ASSERT_EQ(client.try_map(handle, (1ULL << 32) + table * 2 * kMiB, kPage), 0);
        }
        await_charge("kernel", 512 * kPage);
    }
    await("the refund",
          [&] { return std::stoull(read_file(group / "memory.current")) < 2 * kMiB; });
    write_file("/sys/fs/cgroup/cgroup.procs", "0");
    fs::remove(group);
}

TEST_F(Monitoring, TracepointsFollowAJobAndARecovery) {
    const fs::path tracing = "/sys/kernel/tracing";
    write_file(tracing / "trace", "");
    Client client;
    {
        const Setting enable(tracing / "events/npu/enable", "1");
        const uint32_t queue = client.create_queue();
        client.run(queue, {});
        client.run(queue, {.stream_address = kPage, .stream_size = 8});
        client.destroy_queue(queue);
        write_file(npu(0).debugfs() / "reload_firmware", "1");
    }

    const std::string trace = read_file(tracing / "trace");
    const std::string id = std::to_string(number_after(fdinfo(client), "drm-client-id:"));
    size_t position = 0;
    for (const std::string& expected :
         std::vector<std::string>{"npu_vm_map:", "npu_job_submit:", "npu_job_run:", "npu_job_done:",
                                  "client=" + id + " queue=0 seqno=1 error=0", "seqno=2 error=-14",
                                  "npu_vm_unmap:", "state=stopping", "step=reload-firmware",
                                  "state=booting", "state=running"}) {
        position = trace.find(expected, position);
        ASSERT_NE(position, std::string::npos) << expected << " is missing from\n" << trace;
    }
}

TEST_F(Monitoring, DebugfsShowsTheFirmwaresLogAndTheQueues) {
    const Client client;
    ASSERT_TRUE(client.run(client.create_queue(), {}));
    EXPECT_TRUE(contains(read_file(npu(0).debugfs() / "firmware_log"), "protocol 1.0"));
    EXPECT_TRUE(contains(read_file(npu(0).debugfs() / "queues"),
                         "kernel-driver[" + std::to_string(getpid()) + "]"));
}

class CoreDump : public DriverTest {
protected:
    // The kernel keeps one dump of a device at a time.
    void SetUp() override {
        await("earlier dumps to go", [&] {
            try_write_file(data_, "1");
            return !fs::exists(data_.parent_path());
        });
    }

    void read_dump() {
        await("a dump", [&] { return fs::exists(data_); });
        const std::string dump = read_file(data_);
        ASSERT_GE(dump.size(), sizeof(header_));
        std::memcpy(&header_, dump.data(), sizeof(header_));
        EXPECT_EQ(std::string(dump, 0, 8), std::string("NPUDUMP\0", 8));
        EXPECT_EQ(header_.device, npu(0).address());

        size_t offset = sizeof(header_);
        while (offset < dump.size()) {
            npu_dump_section section{};
            dump.copy(reinterpret_cast<char*>(&section), sizeof(section), offset);
            sections_[section.type] = dump.substr(offset + sizeof(section), section.size);
            offset += sizeof(section) + (section.size + 7) / 8 * 8;
        }
        EXPECT_EQ(offset, dump.size());
    }

    template <typename Entry>
    std::span<const Entry> entries(npu_dump_section_type type) {
        const std::string& payload = sections_[type];
        return {reinterpret_cast<const Entry*>(payload.data()), payload.size() / sizeof(Entry)};
    }

    const fs::path data_ = npu(0).sysfs() / "devcoredump/data";
    npu_dump_header header_{};
    std::map<uint32_t, std::string> sections_;
};

TEST_F(CoreDump, OfAHangNamesTheJobAndItsProcess) {
    const Setting timeout = watchdog_timeout(600ms);
    Client client;
    const drm_npu_submit job = CopyJob(client).next();
    npu(0).inject("stuck-job@1");
    ASSERT_FALSE(client.run(client.create_queue(), job));

    read_dump();
    EXPECT_EQ(header_.cause, DRM_NPU_CAUSE_HANG);
    const auto jobs = entries<npu_dump_job>(NPU_DUMP_JOBS);
    ASSERT_EQ(jobs.size(), 1U);
    EXPECT_EQ(jobs[0].flags, NPU_DUMP_JOB_RUNNING);
    EXPECT_EQ(jobs[0].stream_address, job.stream_address);
    EXPECT_EQ(jobs[0].cycle_budget, client.limits().default_cycle_budget);
    EXPECT_EQ(jobs[0].pid, static_cast<uint32_t>(getpid()));
    EXPECT_STREQ(jobs[0].comm, "kernel-driver");
}

TEST_F(CoreDump, OfATrapHasTheCoresRegistersAndLog) {
    const Client client;
    npu(0).inject("firmware-trap@1");
    ASSERT_FALSE(client.run(client.create_queue(), {}));

    read_dump();
    EXPECT_EQ(header_.cause, DRM_NPU_CAUSE_FIRMWARE);
    EXPECT_TRUE(contains(header_.reason, "illegal instruction at pc 0x001")) << header_.reason;
    EXPECT_TRUE(contains(sections_[NPU_DUMP_FIRMWARE_LOG], "protocol 1.0"));
    std::map<std::string, uint32_t> registers;
    for (const npu_dump_register& entry : entries<npu_dump_register>(NPU_DUMP_REGISTERS)) {
        registers[entry.name] = entry.value;
    }
    EXPECT_EQ(registers["CORE_STATE"], NPU_CORE_HALTED);
}

}  // namespace
}  // namespace npu::test
