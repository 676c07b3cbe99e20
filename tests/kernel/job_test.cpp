// SPDX-License-Identifier: MIT
// Jobs that work, and jobs that fail by their own fault.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/jobs.hpp"

#include <algorithm>

namespace npu::test {
namespace {

using Job = DriverTest;

// Runs a job that must fault, and checks that the client can then carry on.
drm_npu_queue_get_state run_to_fault(Client& client, const drm_npu_submit& job) {
    const uint32_t queue = client.create_queue();
    const Ticket ticket = client.submit(queue, job);
    EXPECT_FALSE(client.finish(ticket));
    EXPECT_EQ(fence_status(client.export_fence(ticket.syncobj)), -EFAULT);

    const drm_npu_queue_get_state state = client.state(queue);
    EXPECT_EQ(state.status, DRM_NPU_QUEUE_GUILTY);
    EXPECT_EQ(state.cause, DRM_NPU_CAUSE_FAULT);
    client.destroy_queue(queue);
    EXPECT_TRUE(CopyJob(client).works());
    return state;
}

TEST_F(Job, MovesBytesAndIsCounted) {
    Client client;
    const Buffer input = client.allocate(3 * kPage);
    const Buffer output = client.allocate(3 * kPage);
    scribble(input.bytes, 1);
    const drm_npu_submit job =
        Stream().move(output.address, input.address, 3 * kPage).upload(client);
    const uint32_t queue = client.create_queue();

    ASSERT_TRUE(client.run(queue, job));
    EXPECT_TRUE(are_equal(output.bytes, input.bytes));
    const uint64_t cycles = client.state(queue).cycles;
    EXPECT_GT(cycles, 0U);

    ASSERT_TRUE(client.run(queue, job));
    const drm_npu_queue_get_state state = client.state(queue);
    EXPECT_EQ(state.status, DRM_NPU_QUEUE_OK);
    EXPECT_EQ(state.completed, 2U);
    EXPECT_EQ(state.cycles, 2 * cycles);
    EXPECT_EQ(state.bytes_read, 6 * kPage);
    EXPECT_EQ(state.bytes_written, 6 * kPage);
}

TEST_F(Job, ThoseOfAQueueRunInOrder) {
    constexpr int kJobs = 40;
    Client client;
    const Buffer chain = client.allocate(kPage);
    chain.bytes[0] = 42;
    Stream steps;
    for (int i = 0; i < kJobs; ++i) {
        steps.move(chain.address + i + 1, chain.address + i, 1);
    }
    drm_npu_submit step = steps.upload(client);
    step.stream_size /= kJobs;

    const uint32_t queue = client.create_queue();
    Ticket last{};
    for (int i = 0; i < kJobs; ++i, step.stream_address += step.stream_size) {
        last = client.submit(queue, step);
    }
    ASSERT_TRUE(client.finish(last));
    EXPECT_TRUE(is_filled(chain.bytes.first(kJobs + 1), 42));
}

TEST_F(Job, SeesPartOfABufferMappedAcrossPageTables) {
    const uint64_t kStart = (4ULL << 30) - 2 * kPage;
    Client client;
    const Buffer whole = client.allocate(8 * kPage);
    const Buffer output = client.allocate(4 * kPage);
    scribble(whole.bytes, 2);
    ASSERT_EQ(client.try_map(whole.handle, kStart, 4 * kPage, 3 * kPage), 0);

    ASSERT_TRUE(client.run(client.create_queue(),
                           Stream().move(output.address, kStart, 4 * kPage).upload(client)));
    EXPECT_TRUE(are_equal(output.bytes, whole.bytes.subspan(3 * kPage, 4 * kPage)));
}

TEST_F(Job, AMappingKeepsItsBufferAlive) {
    Client client;
    const Buffer output = client.allocate(kPage);
    const uint32_t handle = client.create_bo(kPage);
    const uint64_t address = client.map(handle, kPage);
    client.close_bo(handle);

    Stream stream;
    stream.fill(memory(address), kPage, 9).move(output.address, address, kPage);
    ASSERT_TRUE(client.run(client.create_queue(), stream.upload(client)));
    EXPECT_TRUE(is_filled(output.bytes, 9));
}

TEST_F(Job, WhatItWroteOutlastsTheMappingAndReclaim) {
    Client client;
    const uint32_t handle = client.create_bo(kPage);
    const uint64_t address = client.map(handle, kPage);
    ASSERT_TRUE(
        client.run(client.create_queue(), Stream().fill(memory(address), kPage, 5).upload(client)));
    ASSERT_EQ(client.try_unmap(address, kPage), 0);

    // This reports an error when there is less to reclaim than was asked for.
    try_write_file("/sys/fs/cgroup/memory.reclaim", "4M");
    EXPECT_TRUE(is_filled(CpuMapping(client.fd(), kPage, client.mmap_offset(handle)).bytes(), 5));
}

TEST_F(Job, AnAccessOutsideItsMappingsFaultsAndSaysWhere) {
    Client client;
    const Buffer buffer = client.allocate(kPage);
    Stream stream;
    stream.fill(memory(buffer.address), 8, 1).fill(memory(buffer.address + kPage), 8, 1);

    const drm_npu_queue_get_state state = run_to_fault(client, stream.upload(client));
    EXPECT_EQ(state.fault_code, NPU_FAULT_UNMAPPED);
    EXPECT_EQ(state.fault_address, buffer.address + kPage);
    EXPECT_EQ(state.fault_offset, sizeof(npu_cmd_fill));
    EXPECT_EQ(state.fault_tag, 2U);
}

TEST_F(Job, AnAccessOutsideItsSramFaults) {
    Client client;
    drm_npu_submit job = Stream().fill(sram(kPage), 1, 1).upload(client);
    job.sram_size = kPage;
    EXPECT_EQ(run_to_fault(client, job).fault_code, NPU_FAULT_SRAM);
}

TEST_F(Job, AWriteToAReadOnlyMappingFaults) {
    Client client;
    const Buffer buffer = client.allocate(kPage, DRM_NPU_VM_BIND_READ_ONLY);
    Stream stream;
    stream.copy(sram(0), memory(buffer.address), kPage).fill(memory(buffer.address), kPage, 1);

    const drm_npu_queue_get_state state = run_to_fault(client, stream.upload(client));
    EXPECT_EQ(state.fault_code, NPU_FAULT_PERMISSION);
    EXPECT_EQ(state.fault_tag, 2U);
    EXPECT_TRUE(is_filled(buffer.bytes, 0));
}

TEST_F(Job, AnUnmappedStreamFaults) {
    Client client;
    EXPECT_EQ(run_to_fault(client, {.stream_address = kPage, .stream_size = 8}).fault_address,
              kPage);
}

TEST_F(Job, CannotReachItsSaveArea) {
    Client client;
    run_to_fault(client, Stream().fill(memory(client.limits().va_end), 8, 1).upload(client));
}

TEST_F(Job, CannotReachAPageThatItUsedBeforeItWasUnmapped) {
    Client client;
    const Buffer buffer = client.allocate(kPage);
    const drm_npu_submit job = Stream().fill(memory(buffer.address), kPage, 1).upload(client);
    ASSERT_TRUE(client.run(client.create_queue(), job));
    ASSERT_EQ(client.try_unmap(buffer.address, kPage), 0);

    std::ranges::fill(buffer.bytes, 0);
    EXPECT_EQ(run_to_fault(client, job).fault_code, NPU_FAULT_UNMAPPED);
    EXPECT_TRUE(is_filled(buffer.bytes, 0));
}

TEST_F(Job, StopsWritingToAPageAsSoonAsUnmapReturns) {
    Client client;
    const Buffer buffer = client.allocate(kPage);
    const Ticket ticket = client.submit(
        client.create_queue(),
        Stream().fill(memory(buffer.address), kPage, 1).busy(20, 8).upload_repeated(client, 256));
    await_marker(buffer);

    ASSERT_EQ(client.try_unmap(buffer.address, kPage), 0);
    std::ranges::fill(buffer.bytes, 0);
    EXPECT_FALSE(client.finish(ticket));
    EXPECT_EQ(client.state(ticket.queue).fault_code, NPU_FAULT_UNMAPPED);
    EXPECT_TRUE(is_filled(buffer.bytes, 0));
}

TEST_F(Job, FailsWhenItsBudgetRunsOut) {
    Client client;
    drm_npu_submit job = Stream().busy(4).upload(client);
    const uint32_t queue = client.create_queue();
    ASSERT_TRUE(client.run(queue, job));

    job.cycle_budget = client.state(queue).cycles / 2;
    EXPECT_EQ(await_fence(client.export_fence(client.submit(queue, job).syncobj)), -ETIME);
    EXPECT_EQ(client.state(queue).status, DRM_NPU_QUEUE_GUILTY);
    EXPECT_EQ(client.state(queue).cause, DRM_NPU_CAUSE_BUDGET);
}

TEST_F(Job, AFailureCancelsTheRestOfItsQueueAndNoOther) {
    Client client;
    const Buffer untouched = client.allocate(kPage);
    const drm_npu_submit write = Stream().fill(memory(untouched.address), 8, 1).upload(client);
    const uint32_t queue = client.create_queue();
    const uint32_t bystander = client.create_queue();

    const EndlessJob blocker(client);
    const Ticket good = client.submit(queue, {}, {{.handle = blocker.ticket().syncobj}});
    client.submit(queue, {.stream_address = kPage, .stream_size = 8});
    std::vector<Ticket> behind(10);
    std::ranges::generate(behind, [&] { return client.submit(queue, write); });
    blocker.cancel();

    for (const Ticket& ticket : behind) {
        EXPECT_EQ(await_fence(client.export_fence(ticket.syncobj)), -ECANCELED);
    }
    EXPECT_EQ(client.state(queue).completed, good.seqno);
    EXPECT_TRUE(is_filled(untouched.bytes, 0));
    EXPECT_EQ(client.try_call(DRM_IOCTL_NPU_SUBMIT, drm_npu_submit{.queue = queue}), ECANCELED);
    EXPECT_TRUE(CopyJob(client).works(bystander));
}

}  // namespace
}  // namespace npu::test
