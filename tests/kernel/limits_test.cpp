// SPDX-License-Identifier: MIT
// What the whole device has only so much of, and that one client cannot take it from the others.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/jobs.hpp"

#include <sys/syscall.h>
#include <unistd.h>
#include <xf86drm.h>

#include <thread>

namespace npu::test {
namespace {

using Limits = DriverTest;
using LargeLimits = DriverTest;

int try_create_bo(const Client& client, uint64_t size) {
    return client.try_call(DRM_IOCTL_NPU_BO_CREATE, drm_npu_bo_create{.size = size});
}

// Makes buffers that have no pages until not even the smallest is granted. Returns their size.
uint64_t take_all_buffers(const Client& client) {
    uint64_t total = 0;
    for (uint64_t size = 1 << 30; size >= kPage;) {
        if (const int error = try_create_bo(client, size)) {
            EXPECT_EQ(error, ENOSPC);
            size /= 2;
        } else {
            total += size;
        }
    }
    return total;
}

TEST_F(Limits, ClientsThatTakeAllTheBuffersTheyCanLeaveMmapOffsetsForOthers) {
    // Together they have more than the 1 TiB of offsets that DRM gives a device by default.
    const std::vector<Client> greedy(3);
    for (const Client& client : greedy) {
        EXPECT_EQ(take_all_buffers(client), client.limits().max_total_bo_size);
    }
    Client other;
    EXPECT_TRUE(is_filled(other.allocate(kMiB).bytes, 0));
    EXPECT_TRUE(CopyJob(other).works());

    const Fd dma_buf = other.export_bo(other.create_bo(kPage));
    drm_prime_handle import{.fd = dma_buf.get()};
    EXPECT_EQ(greedy[0].try_call(DRM_IOCTL_PRIME_FD_TO_HANDLE, import), ENOSPC);
    greedy[0].close_bo(1);
    EXPECT_EQ(greedy[0].try_call(DRM_IOCTL_PRIME_FD_TO_HANDLE, import), 0);
}

// Returns how many queues the user got.
int take_all_queues(uid_t user, std::span<const Client> clients) {
    int count = 0;
    // The system call, unlike libc's wrapper, changes one thread.
    std::thread([&] {
        ASSERT_EQ(syscall(SYS_setresuid, user, user, user), 0);
        for (const Client& client : clients) {
            while (client.try_call(DRM_IOCTL_NPU_QUEUE_CREATE, drm_npu_queue_create{}) == 0) {
                ++count;
            }
        }
    }).join();
    return count;
}

TEST_F(Limits, AUserWithManyFilesLeavesQueuesForOtherUsers) {
    std::vector<Client> clients;
    clients.reserve(10);
    while (clients.size() < clients.capacity()) {
        clients.emplace_back(npu(1).node());
    }
    EXPECT_EQ(take_all_queues(1001, std::span(clients).first(9)), 112);
    EXPECT_EQ(take_all_queues(1002, std::span(clients).last(1)), 4);
    EXPECT_EQ(take_all_queues(1003, std::span(clients).last(1)), 4);
}

TEST_F(LargeLimits, AClientHasOnlySoManyBuffers) {
    const Client client;
    const uint32_t limit = client.limits().max_bos;
    for (uint32_t i = 0; i < limit; ++i) {
        ASSERT_EQ(try_create_bo(client, kPage), 0);
    }
    EXPECT_EQ(try_create_bo(client, kPage), ENOSPC);
    EXPECT_EQ(try_create_bo(Client(), kPage), 0);
    client.close_bo(1);
    EXPECT_EQ(try_create_bo(client, kPage), 0);
}

TEST_F(LargeLimits, ImportingOneBufferAgainAndAgainTakesOnlySoManyBusAddresses) {
    constexpr uint64_t kSize = 64 * kMiB;
    const Client exporter(npu(1).node());
    const Fd dma_buf = exporter.export_bo(exporter.create_bo(kSize));
    Client client;
    uint64_t address = 0;
    for (uint64_t i = 0; i < client.limits().max_bo_size / kSize; ++i) {
        const uint32_t handle = client.import_bo(dma_buf);
        address = client.map(handle, kPage);
        ASSERT_EQ(client.try_unmap(client.map(handle, kPage), kPage), 0) << "it counts once";
        client.close_bo(handle);
    }
    const uint32_t handle = client.import_bo(dma_buf);
    EXPECT_EQ(client.try_map(handle, client.reserve(kPage), kPage), ENOSPC);
    ASSERT_EQ(client.try_unmap(address, kPage), 0);
    EXPECT_EQ(client.try_map(handle, address, kPage), 0);
}

}  // namespace
}  // namespace npu::test
