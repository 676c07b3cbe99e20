// SPDX-License-Identifier: MIT
// What each ioctl accepts and refuses.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/jobs.hpp"

#include <hw/firmware.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xf86drm.h>

#include <array>
#include <thread>

namespace npu::test {
namespace {

using Ioctl = DriverTest;

constexpr uint64_t kBadPointer = 8;
constexpr uint64_t kKernelPointer = 0xffff800000000000;
constexpr uint32_t kBadHandle = 12345;
constexpr uint64_t kAddress = 1ULL << 32;

template <typename T>
uint64_t pointer_to(const T& object) {
    return reinterpret_cast<uint64_t>(&object);
}

TEST_F(Ioctl, TheDriverNamesItselfAndItsCapabilities) {
    const Client client;
    drmVersionPtr version = drmGetVersion(client.fd());
    ASSERT_NE(version, nullptr);
    EXPECT_STREQ(version->name, "npu");
    EXPECT_EQ(version->version_major, 1);
    EXPECT_EQ(version->version_minor, 2);
    drmFreeVersion(version);

    for (const uint64_t capability : {DRM_CAP_SYNCOBJ, DRM_CAP_SYNCOBJ_TIMELINE, DRM_CAP_PRIME}) {
        uint64_t value = 0;
        EXPECT_EQ(drmGetCap(client.fd(), capability, &value), 0);
        EXPECT_NE(value, 0U) << capability;
    }
}

TEST_F(Ioctl, EachRefusesABadArgumentPointer) {
    const Client client;
    for (const unsigned long request : std::initializer_list<unsigned long>{
             DRM_IOCTL_NPU_QUERY, DRM_IOCTL_NPU_BO_CREATE, DRM_IOCTL_NPU_BO_MMAP_OFFSET,
             DRM_IOCTL_NPU_VM_BIND, DRM_IOCTL_NPU_QUEUE_CREATE, DRM_IOCTL_NPU_QUEUE_DESTROY,
             DRM_IOCTL_NPU_QUEUE_GET_STATE, DRM_IOCTL_NPU_SUBMIT}) {
        for (const uint64_t pointer : {uint64_t{0}, kBadPointer, kKernelPointer}) {
            EXPECT_EQ(try_ioctl(client.fd(), request, reinterpret_cast<void*>(pointer)), EFAULT);
        }
    }
    EXPECT_EQ(client.try_call(DRM_IOCTL_NPU_SUBMIT + 1, drm_npu_submit{}), EINVAL);
}

TEST_F(Ioctl, QueryDescribesEachDevice) {
    const drm_npu_device_info device = Client().device();
    EXPECT_EQ(device.sram_size, 256U << 10);
    EXPECT_EQ(device.threads, 1U);
    EXPECT_EQ(device.clock_hz, 1'000'000'000U);
    EXPECT_EQ(device.bandwidth, 16'000'000'000U);
    EXPECT_EQ(device.command_set, NPU_COMMAND_SET_VERSION);
    EXPECT_EQ(Client(npu(1).node()).device().sram_size, 68U << 10);

    drm_npu_firmware_info firmware{};
    Client().call(DRM_IOCTL_NPU_QUERY,
                  drm_npu_query{DRM_NPU_QUERY_FIRMWARE, sizeof(firmware), pointer_to(firmware)});
    EXPECT_EQ(firmware.major, NPU_PROTOCOL_MAJOR);
    EXPECT_EQ(firmware.features, NPU_FW_FEATURES);
}

TEST_F(Ioctl, QueryNegotiatesTheSize) {
    const Client client;
    std::array<uint8_t, 64> answer;
    const auto ask = [&](uint32_t size, uint64_t pointer) {
        answer.fill(0xee);
        return client.call(DRM_IOCTL_NPU_QUERY, drm_npu_query{DRM_NPU_QUERY_DEVICE, size, pointer})
            .size;
    };
    constexpr uint32_t kSize = sizeof(drm_npu_device_info);

    EXPECT_EQ(ask(0, 0), kSize);
    EXPECT_EQ(ask(4, pointer_to(answer)), kSize);
    EXPECT_EQ(answer[2], 0x04);
    EXPECT_TRUE(is_filled(std::span(answer).subspan(4), 0xee));
    EXPECT_EQ(ask(answer.size(), pointer_to(answer)), kSize);
    EXPECT_TRUE(is_filled(std::span(answer).subspan(kSize), 0));
}

TEST_F(Ioctl, QueryRefusesBadArguments) {
    const Client client;
    const auto query = [&](drm_npu_query args) {
        return client.try_call(DRM_IOCTL_NPU_QUERY, args);
    };
    drm_npu_limits limits{};
    EXPECT_EQ(query({.type = DRM_NPU_QUERY_LIMITS + 1}), EINVAL);
    EXPECT_EQ(query({.size = 8, .pointer = kBadPointer}), EFAULT);
    EXPECT_EQ(query({.size = 8, .pointer = kKernelPointer}), EFAULT);
    EXPECT_EQ(query({.size = UINT32_MAX, .pointer = pointer_to(limits)}), E2BIG);
}

TEST_F(Ioctl, BoCreateRoundsUpAndRefusesBadArguments) {
    const Client client;
    EXPECT_EQ(client.call(DRM_IOCTL_NPU_BO_CREATE, drm_npu_bo_create{.size = kPage + 1}).size,
              2 * kPage);

    const auto create = [&](drm_npu_bo_create args) {
        return client.try_call(DRM_IOCTL_NPU_BO_CREATE, args);
    };
    EXPECT_EQ(create({.size = 0}), EINVAL);
    EXPECT_EQ(create({.size = kPage, .flags = 1}), EINVAL);
    EXPECT_EQ(create({.size = client.limits().max_bo_size}), 0);
    EXPECT_EQ(create({.size = client.limits().max_bo_size + 1}), EINVAL);
    EXPECT_EQ(create({.size = UINT64_MAX}), EINVAL);
}

TEST_F(Ioctl, BoMmapOffsetRefusesBadArguments) {
    const Client client;
    const uint32_t handle = client.create_bo(kPage);
    const auto offset = [&](drm_npu_bo_mmap_offset args) {
        return client.try_call(DRM_IOCTL_NPU_BO_MMAP_OFFSET, args);
    };
    EXPECT_EQ(offset({.handle = 0}), ENOENT);
    EXPECT_EQ(offset({.handle = kBadHandle}), ENOENT);
    EXPECT_EQ(offset({.handle = handle, .pad = 1}), EINVAL);

    const auto at = static_cast<off_t>(client.mmap_offset(handle));
    EXPECT_EQ(mmap(nullptr, 2 * kPage, PROT_READ, MAP_SHARED, client.fd(), at), MAP_FAILED);
    EXPECT_EQ(mmap(nullptr, kPage, PROT_WRITE, MAP_PRIVATE, client.fd(), at), MAP_FAILED);
}

TEST_F(Ioctl, VmBindRefusesBadFields) {
    const Client client;
    const drm_npu_vm_bind good{
        .handle = client.create_bo(kPage), .address = kAddress, .size = kPage};
    const auto bind_with = [&](auto field, uint64_t value) {
        drm_npu_vm_bind args = good;
        args.*field = value;
        return client.try_call(DRM_IOCTL_NPU_VM_BIND, args);
    };
    EXPECT_EQ(bind_with(&drm_npu_vm_bind::op, 2), EINVAL);
    EXPECT_EQ(bind_with(&drm_npu_vm_bind::flags, 2), EINVAL);
    EXPECT_EQ(bind_with(&drm_npu_vm_bind::pad, 1), EINVAL);
    EXPECT_EQ(bind_with(&drm_npu_vm_bind::handle, 0), ENOENT);
    EXPECT_EQ(bind_with(&drm_npu_vm_bind::handle, kBadHandle), ENOENT);
    EXPECT_EQ(bind_with(&drm_npu_vm_bind::pad, 0), 0);
    EXPECT_EQ(bind_with(&drm_npu_vm_bind::op, DRM_NPU_VM_OP_UNMAP), EINVAL) << "with a handle";
}

TEST_F(Ioctl, VmBindRefusesBadRanges) {
    const Client client;
    const drm_npu_limits limits = client.limits();
    const uint32_t handle = client.create_bo(2 * kPage);

    EXPECT_EQ(client.try_map(handle, kAddress, 0), EINVAL);
    EXPECT_EQ(client.try_map(handle, kAddress + 1, kPage), EINVAL);
    EXPECT_EQ(client.try_map(handle, kAddress, kPage + 1), EINVAL);
    EXPECT_EQ(client.try_map(handle, kAddress, kPage, 1), EINVAL);
    EXPECT_EQ(client.try_map(handle, kAddress, 3 * kPage), EINVAL);
    EXPECT_EQ(client.try_map(handle, kAddress, 2 * kPage, kPage), EINVAL);
    EXPECT_EQ(client.try_map(handle, kAddress, 2 * kPage, -kPage), EINVAL);
    EXPECT_EQ(client.try_map(handle, kAddress, -kPage, 2 * kPage), EINVAL);
    EXPECT_EQ(client.try_map(handle, -kPage, 2 * kPage), EINVAL);
    EXPECT_EQ(client.try_map(handle, 0, kPage), EINVAL);
    EXPECT_EQ(client.try_map(handle, limits.va_end - kPage, 2 * kPage), EINVAL);
    EXPECT_EQ(client.try_map(handle, limits.va_end - kPage, kPage), 0);
    EXPECT_EQ(client.try_map(handle, limits.va_start, kPage), 0);

    client.create_queue();
    EXPECT_EQ(client.try_unmap(limits.va_end, kPage + client.device().sram_size), EINVAL)
        << "that is the queue's save area";
}

TEST_F(Ioctl, VmBindNeedsFreeAddressesToMapAndAnExactMatchToUnmap) {
    const Client client;
    const uint32_t handle = client.create_bo(2 * kPage);
    ASSERT_EQ(client.try_map(handle, kAddress, 2 * kPage), 0);

    EXPECT_EQ(client.try_map(handle, kAddress - kPage, 2 * kPage), EEXIST);
    EXPECT_EQ(client.try_map(handle, kAddress + kPage, kPage), EEXIST);
    EXPECT_EQ(client.try_unmap(kAddress, kPage), ENOENT);
    EXPECT_EQ(client.try_unmap(kAddress, 3 * kPage), ENOENT);
    EXPECT_EQ(client.try_unmap(kAddress, 2 * kPage), 0);
    EXPECT_EQ(client.try_unmap(kAddress, 2 * kPage), ENOENT);
    EXPECT_EQ(client.try_map(handle, kAddress + kPage, kPage), 0);
}

TEST_F(Ioctl, MappingsAreLimited) {
    const Client client;
    const uint32_t handle = client.create_bo(kPage);
    const uint32_t limit = client.limits().max_mappings;
    for (uint32_t i = 0; i < limit; ++i) {
        ASSERT_EQ(client.try_map(handle, kAddress + i * kPage, kPage), 0);
    }
    EXPECT_EQ(client.try_map(handle, kAddress - kPage, kPage), ENOSPC);
    EXPECT_TRUE(client.run(client.create_queue(), {})) << "a save area does not count";
    EXPECT_EQ(client.try_unmap(kAddress, kPage), 0);
    EXPECT_EQ(client.try_map(handle, kAddress - kPage, kPage), 0);
}

TEST_F(Ioctl, QueueCallsRefuseBadArguments) {
    const Client client;
    const auto create = [&](drm_npu_queue_create args) {
        return client.try_call(DRM_IOCTL_NPU_QUEUE_CREATE, args);
    };
    const auto destroy = [&](drm_npu_queue_destroy args) {
        return client.try_call(DRM_IOCTL_NPU_QUEUE_DESTROY, args);
    };
    const auto get_state = [&](drm_npu_queue_get_state args) {
        return client.try_call(DRM_IOCTL_NPU_QUEUE_GET_STATE, args);
    };
    EXPECT_EQ(create({.priority = DRM_NPU_PRIORITY_HIGH + 1}), EINVAL);
    EXPECT_EQ(create({.flags = 1}), EINVAL);
    EXPECT_EQ(create({.pad = 1}), EINVAL);

    const uint32_t queue = client.create_queue();
    EXPECT_EQ(get_state({.queue = queue, .pad = 1}), EINVAL);
    EXPECT_EQ(get_state({.queue = queue, .pad2 = 1}), EINVAL);
    EXPECT_EQ(destroy({.queue = queue, .pad = 1}), EINVAL);
    EXPECT_EQ(Client().try_call(DRM_IOCTL_NPU_QUEUE_DESTROY, drm_npu_queue_destroy{queue}), ENOENT);
    EXPECT_EQ(destroy({.queue = queue}), 0);
    for (const uint32_t handle : {0U, queue, kBadHandle, UINT32_MAX}) {
        EXPECT_EQ(get_state({.queue = handle}), ENOENT);
        EXPECT_EQ(destroy({.queue = handle}), ENOENT);
        EXPECT_EQ(client.try_call(DRM_IOCTL_NPU_SUBMIT, drm_npu_submit{.queue = handle}), ENOENT);
    }
}

TEST_F(Ioctl, HighPriorityNeedsCapSysNice) {
    const Client client;
    // Capabilities belong to a thread.
    std::thread([&] {
        __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
        std::array<__user_cap_data_struct, 2> data{};
        ASSERT_EQ(syscall(SYS_capget, &header, data.data()), 0);
        data[0].effective &= ~(1U << CAP_SYS_NICE);
        ASSERT_EQ(syscall(SYS_capset, &header, data.data()), 0);

        const auto create = [&](drm_npu_priority priority) {
            return client.try_call(DRM_IOCTL_NPU_QUEUE_CREATE, drm_npu_queue_create{priority});
        };
        EXPECT_EQ(create(DRM_NPU_PRIORITY_HIGH), EACCES);
        EXPECT_EQ(create(DRM_NPU_PRIORITY_NORMAL), 0);
        EXPECT_EQ(create(DRM_NPU_PRIORITY_LOW), 0);
    }).join();
    EXPECT_TRUE(client.run(client.create_queue(DRM_NPU_PRIORITY_HIGH), {}));
}

TEST_F(Ioctl, QueuesAreLimitedForEachFileAndForTheDevice) {
    const Client latecomer(npu(1).node());
    const drm_npu_limits limits = latecomer.limits();
    const auto create = [](const Client& client) {
        return client.try_call(DRM_IOCTL_NPU_QUEUE_CREATE, drm_npu_queue_create{});
    };

    std::vector<Client> clients;
    std::vector<std::pair<size_t, Ticket>> tickets;
    while (clients.size() * limits.max_queues < limits.max_device_queues) {
        const Client& client = clients.emplace_back(npu(1).node());
        for (uint32_t i = 0; i < limits.max_queues; ++i) {
            tickets.emplace_back(clients.size() - 1, client.submit(client.create_queue(), {}));
        }
        EXPECT_EQ(create(client), ENOSPC);
    }
    for (const auto& [index, ticket] : tickets) {
        EXPECT_TRUE(clients[index].finish(ticket));
    }
    EXPECT_EQ(create(latecomer), EBUSY);
    clients.pop_back();
    EXPECT_EQ(create(latecomer), 0);
}

TEST_F(Ioctl, SubmitRefusesBadFields) {
    const Client client;
    const drm_npu_limits limits = client.limits();
    const uint32_t queue = client.create_queue();
    const auto submit = [&](drm_npu_submit args) {
        args.queue = queue;
        return client.try_call(DRM_IOCTL_NPU_SUBMIT, args);
    };
    EXPECT_EQ(submit({.flags = DRM_NPU_SUBMIT_INHERIT_ERRORS << 1}), EINVAL);
    EXPECT_EQ(submit({.sram_size = client.device().sram_size + 1}), EINVAL);
    EXPECT_EQ(submit({.cycle_budget = limits.max_cycle_budget + 1}), EINVAL);
    EXPECT_EQ(submit({.stream_address = 0, .stream_size = 8}), EINVAL);
    EXPECT_EQ(submit({.stream_address = limits.va_end - 4, .stream_size = 8}), EINVAL);
    EXPECT_EQ(submit({.stream_address = UINT64_MAX - 3, .stream_size = 8}), EINVAL);
    EXPECT_EQ(submit({.regions_address = limits.va_end - 16, .region_count = 2}), EINVAL);
    EXPECT_EQ(submit({.regions_address = kAddress, .region_count = limits.max_regions + 1}),
              EINVAL);
    EXPECT_EQ(submit({.regions_address = kAddress, .region_count = 1U << 28}), EINVAL);
    EXPECT_EQ(client.submit(queue, {}).seqno, 1U) << "a refused job takes no number";
}

TEST_F(Ioctl, SubmitRefusesBadSyncsAndThenHasNoEffect) {
    const Client client;
    const uint32_t queue = client.create_queue();
    const uint32_t empty = client.create_syncobj();
    const drm_npu_sync good{.handle = client.submit(queue, {}).syncobj};
    const std::vector<drm_npu_sync> too_many(client.limits().max_syncs + 1, good);
    drm_npu_submit job{};

    EXPECT_EQ(client.try_submit(queue, job, {{.handle = kBadHandle}}, {}), ENOENT);
    EXPECT_EQ(client.try_submit(queue, job, {{.handle = empty}}, {}), EINVAL);
    EXPECT_EQ(client.try_submit(queue, job, {{.handle = good.handle, .point = 7}}, {}), EINVAL);
    EXPECT_EQ(client.try_submit(queue, job, {{.handle = good.handle, .flags = 1}}, {}), EINVAL);
    EXPECT_EQ(client.try_submit(queue, job, too_many, {}), EINVAL);
    EXPECT_EQ(client.try_submit(queue, job, {}, too_many), EINVAL);
    EXPECT_EQ(client.try_submit(queue, job, {}, {{.handle = empty, .flags = 1}}), EINVAL);
    EXPECT_EQ(client.try_submit(queue, job, {}, {{empty, 0, 1}, {.handle = kBadHandle}}), ENOENT);

    EXPECT_EQ(client.try_submit(queue, job, {{.handle = empty}}, {}), EINVAL) << "still no fence";
    EXPECT_EQ(client.submit(queue, {}).seqno, 2U);
}

TEST_F(Ioctl, SubmitChecksTheStrideAndPointersOfSyncs) {
    const Client client;
    const uint32_t queue = client.create_queue();
    struct {
        drm_npu_sync sync;
        uint64_t newer_field;
    } entry{{.handle = client.submit(queue, {}).syncobj}, 0};

    for (const bool waits : {true, false}) {
        const auto submit = [&](uint32_t stride, uint64_t pointer) {
            drm_npu_submit args{
                .queue = queue, .sync_stride = stride, .waits = pointer, .signals = pointer};
            (waits ? args.wait_count : args.signal_count) = 1;
            return client.try_call(DRM_IOCTL_NPU_SUBMIT, args);
        };
        EXPECT_EQ(submit(0, pointer_to(entry)), EINVAL);
        EXPECT_EQ(submit(sizeof(drm_npu_sync) - 1, pointer_to(entry)), EINVAL);
        EXPECT_EQ(submit(UINT32_MAX, pointer_to(entry)), EINVAL);
        EXPECT_EQ(submit(sizeof(drm_npu_sync), kBadPointer), EFAULT);
        EXPECT_EQ(submit(sizeof(drm_npu_sync), kKernelPointer), EFAULT);
        entry.newer_field = 1;
        EXPECT_EQ(submit(sizeof(entry), pointer_to(entry)), E2BIG);
        entry.newer_field = 0;
        EXPECT_EQ(submit(sizeof(entry), pointer_to(entry)), 0);
    }
}

TEST_F(Ioctl, QueuedJobsAreLimited) {
    Client client;
    const EndlessJob blocker(client);
    const uint32_t queue = client.create_queue();
    Ticket last = client.submit(queue, {}, {{.handle = blocker.ticket().syncobj}});
    while (last.seqno < client.limits().max_queued_jobs) {
        last = client.submit(queue, {});
    }
    EXPECT_EQ(client.try_call(DRM_IOCTL_NPU_SUBMIT, drm_npu_submit{.queue = queue}), EBUSY);

    blocker.cancel();
    EXPECT_TRUE(client.finish(last));
    EXPECT_TRUE(client.run(queue, {}));
}

}  // namespace
}  // namespace npu::test
