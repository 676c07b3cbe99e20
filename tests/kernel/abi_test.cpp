// SPDX-License-Identifier: MIT
// The numbers here are the ABI. A change that needs one of them edited breaks existing programs.

#include <uapi/drm/npu_accel.h>
#include <uapi/drm/npu_coredump.h>

#include <gtest/gtest.h>

#include <cstddef>
#include <initializer_list>
#include <vector>

namespace {

struct Field {
    size_t offset;
    size_t size;
};

// Checks that the fields lie at these offsets and fill the structure, whose size ends the list.
void expect_layout(size_t size, std::initializer_list<Field> fields,
                   const std::vector<size_t>& expected) {
    std::vector<size_t> actual;
    size_t end = 0;
    for (const Field& field : fields) {
        EXPECT_EQ(field.offset, end) << "a hole, or a field that the test does not list";
        actual.push_back(field.offset);
        end = field.offset + field.size;
    }
    EXPECT_EQ(end, size);
    actual.push_back(size);
    EXPECT_EQ(actual, expected);
}

#define FIELD(name) (Field{offsetof(T, name), sizeof(T::name)})

TEST(Abi, IoctlNumbersAreFixed) {
    EXPECT_EQ(DRM_IOCTL_NPU_QUERY, 0xc0106440U);
    EXPECT_EQ(DRM_IOCTL_NPU_BO_CREATE, 0xc0106441U);
    EXPECT_EQ(DRM_IOCTL_NPU_BO_MMAP_OFFSET, 0xc0106442U);
    EXPECT_EQ(DRM_IOCTL_NPU_VM_BIND, 0x40286443U);
    EXPECT_EQ(DRM_IOCTL_NPU_QUEUE_CREATE, 0xc0106444U);
    EXPECT_EQ(DRM_IOCTL_NPU_QUEUE_DESTROY, 0x40086445U);
    EXPECT_EQ(DRM_IOCTL_NPU_QUEUE_GET_STATE, 0xc0506446U);
    EXPECT_EQ(DRM_IOCTL_NPU_SUBMIT, 0xc0506447U);
}

TEST(Abi, EnumeratorsAreFixed) {
    using Values = std::vector<int>;
    EXPECT_EQ((Values{DRM_NPU_QUERY_DEVICE, DRM_NPU_QUERY_FIRMWARE, DRM_NPU_QUERY_LIMITS}),
              (Values{0, 1, 2}));
    EXPECT_EQ((Values{DRM_NPU_VM_OP_MAP, DRM_NPU_VM_OP_UNMAP}), (Values{0, 1}));
    EXPECT_EQ(DRM_NPU_VM_BIND_READ_ONLY, 1U);
    EXPECT_EQ((Values{DRM_NPU_PRIORITY_LOW, DRM_NPU_PRIORITY_NORMAL, DRM_NPU_PRIORITY_HIGH}),
              (Values{0, 1, 2}));
    EXPECT_EQ((Values{DRM_NPU_QUEUE_OK, DRM_NPU_QUEUE_GUILTY, DRM_NPU_QUEUE_INNOCENT}),
              (Values{0, 1, 2}));
    EXPECT_EQ(
        (Values{DRM_NPU_CAUSE_NONE, DRM_NPU_CAUSE_FAULT, DRM_NPU_CAUSE_BUDGET, DRM_NPU_CAUSE_HANG,
                DRM_NPU_CAUSE_BUS_ERROR, DRM_NPU_CAUSE_FIRMWARE, DRM_NPU_CAUSE_RESET,
                DRM_NPU_CAUSE_DEVICE_LOST, DRM_NPU_CAUSE_TIMEOUT, DRM_NPU_CAUSE_DEPENDENCY}),
        (Values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
    EXPECT_EQ(DRM_NPU_SUBMIT_INHERIT_ERRORS, 1U);
    EXPECT_EQ((Values{NPU_DUMP_REGISTERS, NPU_DUMP_JOBS, NPU_DUMP_FIRMWARE_LOG}),
              (Values{1, 2, 3}));
}

TEST(Abi, QueryLayoutIsFixed) {
    using T = drm_npu_query;
    expect_layout(sizeof(T), {FIELD(type), FIELD(size), FIELD(pointer)}, {0, 4, 8, 16});
}

TEST(Abi, DeviceInfoLayoutIsFixed) {
    using T = drm_npu_device_info;
    expect_layout(sizeof(T),
                  {FIELD(sram_size), FIELD(macs), FIELD(clock_hz), FIELD(bandwidth), FIELD(threads),
                   FIELD(command_set), FIELD(features), FIELD(cores), FIELD(pad)},
                  {0, 4, 8, 16, 24, 28, 32, 40, 44, 48});
}

TEST(Abi, FirmwareInfoLayoutIsFixed) {
    using T = drm_npu_firmware_info;
    expect_layout(sizeof(T), {FIELD(major), FIELD(minor), FIELD(features)}, {0, 4, 8, 16});
}

TEST(Abi, LimitsLayoutIsFixed) {
    using T = drm_npu_limits;
    expect_layout(
        sizeof(T),
        {FIELD(va_start), FIELD(va_end), FIELD(max_bo_size), FIELD(default_cycle_budget),
         FIELD(max_cycle_budget), FIELD(page_size), FIELD(max_mappings), FIELD(max_queues),
         FIELD(max_device_queues), FIELD(max_queued_jobs), FIELD(max_syncs), FIELD(max_regions),
         FIELD(pad), FIELD(max_total_bo_size), FIELD(max_bos), FIELD(pad2)},
        {0, 8, 16, 24, 32, 40, 44, 48, 52, 56, 60, 64, 68, 72, 80, 84, 88});
}

TEST(Abi, BoCreateLayoutIsFixed) {
    using T = drm_npu_bo_create;
    expect_layout(sizeof(T), {FIELD(size), FIELD(flags), FIELD(handle)}, {0, 8, 12, 16});
}

TEST(Abi, BoMmapOffsetLayoutIsFixed) {
    using T = drm_npu_bo_mmap_offset;
    expect_layout(sizeof(T), {FIELD(handle), FIELD(pad), FIELD(offset)}, {0, 4, 8, 16});
}

TEST(Abi, VmBindLayoutIsFixed) {
    using T = drm_npu_vm_bind;
    expect_layout(sizeof(T),
                  {FIELD(op), FIELD(flags), FIELD(handle), FIELD(pad), FIELD(offset),
                   FIELD(address), FIELD(size)},
                  {0, 4, 8, 12, 16, 24, 32, 40});
}

TEST(Abi, QueueCreateLayoutIsFixed) {
    using T = drm_npu_queue_create;
    expect_layout(sizeof(T), {FIELD(priority), FIELD(flags), FIELD(queue), FIELD(pad)},
                  {0, 4, 8, 12, 16});
}

TEST(Abi, QueueDestroyLayoutIsFixed) {
    using T = drm_npu_queue_destroy;
    expect_layout(sizeof(T), {FIELD(queue), FIELD(pad)}, {0, 4, 8});
}

TEST(Abi, QueueGetStateLayoutIsFixed) {
    using T = drm_npu_queue_get_state;
    expect_layout(
        sizeof(T),
        {FIELD(queue), FIELD(pad), FIELD(completed), FIELD(cycles), FIELD(macs), FIELD(bytes_read),
         FIELD(bytes_written), FIELD(status), FIELD(cause), FIELD(fault_address), FIELD(fault_code),
         FIELD(fault_offset), FIELD(fault_tag), FIELD(pad2)},
        {0, 4, 8, 16, 24, 32, 40, 48, 52, 56, 64, 68, 72, 76, 80});
}

TEST(Abi, SyncLayoutIsFixed) {
    using T = drm_npu_sync;
    expect_layout(sizeof(T), {FIELD(handle), FIELD(flags), FIELD(point)}, {0, 4, 8, 16});
}

TEST(Abi, SubmitLayoutIsFixed) {
    using T = drm_npu_submit;
    expect_layout(sizeof(T),
                  {FIELD(queue), FIELD(flags), FIELD(stream_address), FIELD(regions_address),
                   FIELD(stream_size), FIELD(region_count), FIELD(sram_size), FIELD(sync_stride),
                   FIELD(cycle_budget), FIELD(waits), FIELD(signals), FIELD(wait_count),
                   FIELD(signal_count), FIELD(seqno)},
                  {0, 4, 8, 16, 24, 28, 32, 36, 40, 48, 56, 64, 68, 72, 80});
}

TEST(Abi, DumpHeaderLayoutIsFixed) {
    using T = npu_dump_header;
    expect_layout(sizeof(T),
                  {FIELD(magic), FIELD(version), FIELD(cause), FIELD(time_ns),
                   FIELD(firmware_major), FIELD(firmware_minor), FIELD(device), FIELD(reason)},
                  {0, 8, 12, 16, 24, 28, 32, 64, 160});
}

TEST(Abi, DumpSectionLayoutIsFixed) {
    using T = npu_dump_section;
    expect_layout(sizeof(T), {FIELD(type), FIELD(size)}, {0, 4, 8});
}

TEST(Abi, DumpRegisterLayoutIsFixed) {
    using T = npu_dump_register;
    expect_layout(sizeof(T), {FIELD(name), FIELD(offset), FIELD(value)}, {0, 24, 28, 32});
}

TEST(Abi, DumpJobLayoutIsFixed) {
    using T = npu_dump_job;
    expect_layout(
        sizeof(T),
        {FIELD(client_id), FIELD(seqno), FIELD(stream_address), FIELD(regions_address),
         FIELD(cycle_budget), FIELD(stream_size), FIELD(region_count), FIELD(sram_size),
         FIELD(queue), FIELD(priority), FIELD(flags), FIELD(pid), FIELD(pad), FIELD(comm)},
        {0, 8, 16, 24, 32, 40, 44, 48, 52, 56, 60, 64, 68, 72, 88});
}

}  // namespace
