// SPDX-License-Identifier: MIT
// Zero copy and fences between this driver and others: udmabuf and a second NPU.
#include <fcntl.h>
#include <linux/sync_file.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <xf86drm.h>

#include "tests/umd/runtime/support.hpp"

namespace npu::test {
namespace {

class NodeSharing : public testing::Test {
protected:
    // A dma-buf is whole pages, which may have 16 KiB.
    static constexpr std::uint32_t kCount = 4096;
    static constexpr std::uint32_t kBytes = kCount * sizeof(float);

    Buffer zeros(const Device& owner) const {
        return buffer_of(owner, Floats(kCount), NPU_BUFFER_EXPORTABLE);
    }

    // Starts a copy on the first device that takes a while to reach its target.
    Fence start_slow_copy(const Buffer& target) const {
        Commands commands(20'000, load(0, kBytes));
        commands.push_back(store(1, kBytes));
        return queue.submit(stream_of(device, commands), kSram, {source, target});
    }

    // What the second device finds in `shared` once `fence` has signalled.
    Floats read_on_second(const Buffer& shared, const Fence& fence) const {
        const Buffer result = zeros(second);
        Queue(second).submit(copy_stream(second, kBytes), kSram, {shared, result}, {fence}).wait();
        return floats_in(result);
    }

    Buffer share(const Buffer& buffer, const Device& with) const {
        return Buffer::from_dma_buf(with, UniqueFd(buffer.export_dma_buf()).get());
    }

    const Device device = open_device();
    const Device second{"/dev/accel/accel1"};
    const Queue queue{device};
    const Floats values = whole_numbers(kCount, 1);
    const Buffer source = buffer_of(device, values);
};

TEST_F(NodeSharing, AModelRunsInPlaceOnTheCallersOwnMemory) {
    const Layer layer(64, 64, 64, 1);
    const Floats x = layer.input(2);
    const UniqueFd memory(::memfd_create("frame", MFD_ALLOW_SEALING));
    ASSERT_EQ(::ftruncate(memory.get(), 2 * kBytes), 0);
    ASSERT_EQ(::fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK), 0);
    udmabuf_create create{.memfd = static_cast<__u32>(memory.get()), .size = 2 * kBytes};
    const UniqueFd factory(::open("/dev/udmabuf", O_RDWR));
    const Buffer frame = Buffer::from_dma_buf(
        device, UniqueFd(::ioctl(factory.get(), UDMABUF_CREATE, &create)).get());
    ASSERT_EQ(frame.size(), 2 * kBytes);

    // Written after the import and read through the memfd, so no copy could have served.
    ASSERT_EQ(::pwrite(memory.get(), x.data(), kBytes, 0), kBytes);
    Executable(device, Program(layer.graph(), device)).run(queue, {frame, frame.at(kBytes)}).wait();
    Floats y(kCount);
    ASSERT_EQ(::pread(memory.get(), y.data(), kBytes, kBytes), kBytes);
    EXPECT_EQ(y, layer.expected(x));
    EXPECT_TRUE(std::ranges::equal(frame.map<float>().subspan(kCount), y));
}

TEST_F(NodeSharing, TwoNpusShareABufferInTheOrderOfASyncFile) {
    const Buffer middle = zeros(device);
    const Buffer shared = share(middle, second);
    const UniqueFd sync_file(start_slow_copy(middle).export_fd());
    EXPECT_EQ(read_on_second(shared, Fence::from_sync_file(second, sync_file.get())), values);
}

TEST_F(NodeSharing, TwoNpusShareABufferInTheOrderOfATimeline) {
    const UniqueFd drm(::open("/dev/accel/accel0", O_RDWR));
    std::uint32_t handle = 0;
    int fd = -1;
    ASSERT_EQ(drmSyncobjCreate(drm.get(), 0, &handle), 0);
    ASSERT_EQ(drmSyncobjHandleToFD(drm.get(), handle, &fd), 0);
    const UniqueFd timeline(fd);
    const Buffer middle = zeros(device);
    const Buffer shared = share(middle, second);

    start_slow_copy(middle).export_to_syncobj(timeline.get(), 7);
    EXPECT_EQ(read_on_second(shared, Fence::from_syncobj(second, timeline.get(), 7)), values);
    std::uint64_t point = 0;
    ASSERT_EQ(drmSyncobjQuery(drm.get(), &handle, &point, 1), 0);
    EXPECT_EQ(point, 7U);
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"point 8"},
                      [&] { Fence::from_syncobj(second, timeline.get(), 8); }));
}

TEST_F(NodeSharing, AFailureShowsThroughASyncFile) {
    const UniqueFd sync_file(queue.submit(stream_of(device, {load(9, 4)}), kSram, {}).export_fd());
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"imported fence"},
                      [&] { Fence::from_sync_file(second, sync_file.get()).wait(); }));
    sync_file_info info{};
    ASSERT_EQ(::ioctl(sync_file.get(), SYNC_IOC_FILE_INFO, &info), 0);
    EXPECT_EQ(info.status, -EFAULT);
}

TEST_F(NodeSharing, ImportsOfOneBufferOutliveEachOtherAndTheOriginal) {
    Buffer original = buffer_of(device, values, NPU_BUFFER_EXPORTABLE);
    Buffer first = share(original, device);
    const Buffer last = share(original, device);
    original = {};
    first = {};
    const Buffer result = zeros(device);
    queue.submit(copy_stream(device, kBytes), kSram, {last, result}).wait();
    EXPECT_EQ(floats_in(result), values);
    EXPECT_EQ(floats_in(last), values);
}

TEST_F(NodeSharing, DescriptorsOfTheWrongKindAreRefused) {
    const UniqueFd file(::memfd_create("plain", 0));
    ASSERT_EQ(::ftruncate(file.get(), kBytes), 0);
    const auto refused = [](const std::string& word, const std::function<void()>& action) {
        return fails(NPU_ERROR_INVALID_ARGUMENT, {word}, action);
    };
    EXPECT_TRUE(refused("dma-buf", [&] { Buffer::from_dma_buf(device, file.get()); }));
    EXPECT_TRUE(refused("sync_file", [&] { Fence::from_sync_file(device, file.get()); }));
    EXPECT_TRUE(refused("syncobj", [&] { Fence::from_syncobj(device, file.get(), 1); }));
}

}  // namespace
}  // namespace npu::test
