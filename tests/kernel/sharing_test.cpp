// SPDX-License-Identifier: MIT
// Several clients on one device, and buffers that they share on purpose.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/load.hpp"

#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xf86drm.h>

#include <algorithm>
#include <csignal>
#include <optional>

namespace npu::test {
namespace {

using Isolation = DriverTest;
using Scheduling = DriverTest;
using DmaBuf = DriverTest;

TEST_F(Isolation, AMappingEndsWithTheDevicesPageWhateverTheCpusIs) {
    Client client;
    constexpr uint64_t kAddress = 1ULL << 32;
    const uint64_t page = client.limits().page_size;
    const Buffer buffer = client.allocate(16 * page);
    ASSERT_EQ(client.try_map(buffer.handle, kAddress, 4 * page, 3 * page), 0);
    const auto fills = [&](uint64_t address, uint32_t size) {
        return client.run(client.create_queue(),
                          Stream().fill(memory(address), size, 7).upload(client));
    };

    EXPECT_TRUE(fills(kAddress, 4 * page));
    EXPECT_FALSE(fills(kAddress + 4 * page, 1));
    EXPECT_FALSE(fills(kAddress - 1, 1));
    EXPECT_TRUE(is_filled(buffer.bytes.first(3 * page), 0));
    EXPECT_TRUE(is_filled(buffer.bytes.subspan(3 * page, 4 * page), 7));
    EXPECT_TRUE(is_filled(buffer.bytes.subspan(7 * page), 0));
}

TEST_F(Isolation, AClientCannotReachAnothersMemory) {
    Client owner;
    const Buffer secret = owner.allocate(kPage);
    constexpr uint64_t kAddress = 1ULL << 32;
    ASSERT_EQ(owner.try_map(secret.handle, kAddress, kPage), 0);
    ASSERT_TRUE(
        owner.run(owner.create_queue(), Stream().fill(memory(kAddress), kPage, 7).upload(owner)));

    Client other;
    const Buffer output = other.allocate(kPage);
    EXPECT_FALSE(other.run(other.create_queue(),
                           Stream().move(output.address, kAddress, kPage).upload(other)));
    EXPECT_TRUE(is_filled(output.bytes, 0));
    EXPECT_THROW(CpuMapping(other.fd(), kPage, owner.mmap_offset(secret.handle)),
                 std::system_error);
}

TEST_F(Isolation, TheSameAddressIsDifferentMemoryForEachClient) {
    Client first;
    Client second;
    CopyJob first_job(first);
    CopyJob second_job(second);
    const uint32_t first_queue = first.create_queue();
    const uint32_t second_queue = second.create_queue();
    for (int round = 0; round < 10; ++round) {
        const Ticket a = first.submit(first_queue, first_job.next());
        const Ticket b = second.submit(second_queue, second_job.next());
        EXPECT_TRUE(first.finish(a) && first_job.is_right());
        EXPECT_TRUE(second.finish(b) && second_job.is_right());
    }
}

TEST_F(Isolation, SramHoldsNothingOfAFinishedFailedOrPreemptedJob) {
    Client spy;
    const uint32_t size = spy.device().sram_size;
    const Buffer seen = spy.allocate(size);
    drm_npu_submit look = Stream().copy(memory(seen.address), sram(0), size).upload(spy);
    look.sram_size = size;
    const uint32_t spy_queue = spy.create_queue();
    const auto sees_nothing = [&] {
        seen.bytes.front() = seen.bytes.back() = 1;
        return spy.run(spy_queue, look) && is_filled(seen.bytes, 0);
    };

    Client owner;
    const Buffer marker = owner.allocate(kPage);
    const auto submit = [&](const Stream& stream) {
        drm_npu_submit job = stream.upload(owner);
        job.sram_size = size;
        return owner.submit(owner.create_queue(), job);
    };
    const Stream secret = Stream().fill(sram(0), size, 7);

    ASSERT_TRUE(owner.finish(submit(secret)));
    EXPECT_TRUE(sees_nothing());
    ASSERT_FALSE(owner.finish(submit(Stream(secret).fill(memory(kPage), 1, 1))));
    EXPECT_TRUE(sees_nothing());
    const Ticket ticket = submit(Stream(secret).fill(memory(marker.address), 1, 1).busy(2000, 32));
    await_marker(marker);
    EXPECT_TRUE(sees_nothing());
    EXPECT_FALSE(owner.is_signalled(ticket.syncobj));
}

TEST_F(Isolation, ANewBufferHoldsNothingOfAFreedOne) {
    constexpr uint32_t kSize = Stream::kScratch;
    for (int round = 0; round < 4; ++round) {
        Client client;
        const uint64_t address = client.map(client.create_bo(kSize), kSize);
        const Buffer seen = client.allocate(kSize);
        EXPECT_TRUE(is_filled(seen.bytes, 0));
        ASSERT_TRUE(client.run(client.create_queue(),
                               Stream().move(seen.address, address, kSize).upload(client)));
        EXPECT_TRUE(is_filled(seen.bytes, 0));

        Stream secret;
        secret.fill(memory(address), kSize, 7).fill(memory(seen.address), kSize, 7);
        ASSERT_TRUE(client.run(client.create_queue(), secret.upload(client)));
    }
}

// Forks a process that stops itself once it has a job running and more queued.
pid_t start_victim() {
    const pid_t child = checked(fork(), "fork");
    if (child == 0) {
        Client client;
        const EndlessJob job(client);
        client.submit(job.ticket().queue, {});
        client.submit(client.create_queue(), {}, {{.handle = job.ticket().syncobj}});
        raise(SIGSTOP);
        _exit(1);
    }
    int status = 0;
    checked(waitpid(child, &status, WUNTRACED), "waitpid");
    EXPECT_TRUE(WIFSTOPPED(status));
    return child;
}

TEST_F(Isolation, KillingAProcessMidJobUnderLoadHarmsNobody) {
    const Load load(7);
    const uint64_t cancelled = npu(0).counter("jobs_cancelled");
    for (int round = 0; round < repeats(); ++round) {
        const pid_t victim = start_victim();
        ASSERT_EQ(kill(victim, SIGKILL), 0);
        ASSERT_EQ(waitpid(victim, nullptr, 0), victim);
        load.await_progress();
    }
    EXPECT_EQ(npu(0).counter("jobs_cancelled"), cancelled + 3 * repeats());
    EXPECT_EQ(load.failures(), 0);
}

TEST_F(Scheduling, AShortHighPriorityJobOvertakesALongLowPriorityOne) {
    Client background;
    Client urgent;
    const EndlessJob first(background, DRM_NPU_PRIORITY_LOW);
    EXPECT_TRUE(CopyJob(urgent).works(urgent.create_queue(DRM_NPU_PRIORITY_HIGH)));
    EXPECT_EQ(fence_status(first.fence()), 0);
}

TEST_F(Scheduling, OfTwoEqualJobsThatStartTogetherTheHigherPriorityEndsFirst) {
    Client client;
    const Buffer last = client.allocate(kPage);
    const EndlessJob blocker(client);
    const auto submit = [&](drm_npu_priority priority) {
        return client.submit(
            client.create_queue(priority),
            Stream().busy(100).fill(memory(last.address), 1, 10 + priority).upload(client),
            {{.handle = blocker.ticket().syncobj}});
    };
    const Ticket low = submit(DRM_NPU_PRIORITY_LOW);
    const Ticket high = submit(DRM_NPU_PRIORITY_HIGH);
    blocker.cancel();

    ASSERT_TRUE(client.finish(high) && client.finish(low));
    EXPECT_EQ(last.bytes[0], 10 + DRM_NPU_PRIORITY_LOW);
}

TEST_F(Scheduling, ALowPriorityJobIsNotStarvedAndKeepsItsSramAcrossPreemptions) {
    Client hog;
    Client client;
    const EndlessJob endless(hog, DRM_NPU_PRIORITY_HIGH);
    EXPECT_TRUE(CopyJob(client, 20).works(client.create_queue(DRM_NPU_PRIORITY_LOW)));
    EXPECT_EQ(fence_status(endless.fence()), 0);
}

// Copies `size` bytes at `address` to a buffer that the CPU can check, and then fills them.
Buffer read_and_fill(Client& client, uint64_t address, uint32_t size, uint8_t value) {
    const Buffer seen = client.allocate(size);
    Stream stream;
    stream.move(seen.address, address, size).fill(memory(address), size, value);
    EXPECT_TRUE(client.run(client.create_queue(), stream.upload(client)));
    return seen;
}

TEST_F(DmaBuf, TheDeviceReadsAndWritesAUdmabufInPlace) {
    constexpr uint32_t kSize = 64 << 10;
    const Fd memfd(checked(memfd_create("test", MFD_ALLOW_SEALING), "memfd_create"));
    ASSERT_EQ(ftruncate(memfd.get(), kSize), 0);
    ASSERT_EQ(fcntl(memfd.get(), F_ADD_SEALS, F_SEAL_SHRINK), 0);
    const CpuMapping mapping(memfd.get(), kSize);
    std::ranges::fill(mapping.bytes(), 3);

    const Fd factory(checked(open("/dev/udmabuf", O_RDWR), "/dev/udmabuf"));
    udmabuf_create args{.memfd = static_cast<uint32_t>(memfd.get()), .size = kSize};
    Client client;
    const uint32_t handle =
        client.import_bo(Fd(checked(drmIoctl(factory.get(), UDMABUF_CREATE, &args), "udmabuf")));

    EXPECT_TRUE(is_filled(read_and_fill(client, client.map(handle, kSize), kSize, 4).bytes, 3));
    EXPECT_TRUE(is_filled(mapping.bytes(), 4));
    EXPECT_EQ(client.try_call(DRM_IOCTL_NPU_BO_MMAP_OFFSET, drm_npu_bo_mmap_offset{handle}),
              EINVAL);
}

TEST_F(DmaBuf, TwoDevicesShareABufferThatOutlivesItsExporter) {
    constexpr uint32_t kSize = 64 << 10;
    std::optional<Client> exporter(std::in_place, npu(1).node());
    const Buffer shared = exporter->allocate(kSize);
    read_and_fill(*exporter, shared.address, kSize, 1);
    const Fd dma_buf = exporter->export_bo(shared.handle);

    Client importer;
    const uint64_t address = importer.map(importer.import_bo(dma_buf), kSize);
    EXPECT_TRUE(is_filled(read_and_fill(importer, address, kSize, 2).bytes, 1));
    EXPECT_TRUE(is_filled(read_and_fill(*exporter, shared.address, kSize, 3).bytes, 2));

    exporter.reset();
    npu(1).unbind();
    EXPECT_TRUE(is_filled(read_and_fill(importer, address, kSize, 4).bytes, 3));
    EXPECT_TRUE(is_filled(CpuMapping(dma_buf.get(), kSize).bytes(), 4));
    npu(1).bind();
}

TEST_F(DmaBuf, TwoClientsOfOneDeviceShareABuffer) {
    Client exporter;
    Client importer;
    const Buffer shared = exporter.allocate(kPage);
    const Fd dma_buf = exporter.export_bo(shared.handle);
    EXPECT_EQ(exporter.import_bo(dma_buf), shared.handle);

    read_and_fill(importer, importer.map(importer.import_bo(dma_buf), kPage), kPage, 6);
    EXPECT_TRUE(is_filled(shared.bytes, 6));
}

}  // namespace
}  // namespace npu::test
