// SPDX-License-Identifier: MIT
#include <list>
#include <random>

#include "tests/umd/runtime/support.hpp"

namespace npu::test {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;

TEST(Buffer, LiveBuffersAreAlignedAndNeverOverlap) {
    const Device device = open_device();
    std::mt19937 random(1);
    std::vector<Buffer> buffers(64);
    std::vector<std::uint8_t> marks(buffers.size());
    for (int step = 0; step < 500; ++step) {
        const std::size_t i = random() % buffers.size();
        if (buffers[i].get() != nullptr) {
            const auto bytes = buffers[i].map<std::uint8_t>();
            const std::vector expected(bytes.size(), marks[i]);
            ASSERT_TRUE(std::equal(bytes.data(), bytes.data() + bytes.size(), expected.data()));
        }
        const std::uint64_t limit = std::uint64_t{1} << random() % 20;
        buffers[i] = Buffer(device, random() % limit);
        const auto bytes = buffers[i].map<std::uint8_t>();
        ASSERT_EQ(reinterpret_cast<std::uintptr_t>(bytes.data()) % 64, 0U);
        marks[i] = step;
        std::fill_n(bytes.data(), bytes.size(), marks[i]);
    }
}

TEST(Buffer, SmallOnesSharePagesAndTheirMemoryIsGivenBack) {
    const Device device = open_device();
    std::vector<Buffer> buffers;
    buffers.reserve(20'001);
    for (int i = 0; i < 20'000; ++i) {
        buffers.emplace_back(device, 256);
    }
    EXPECT_EQ(device.counters().memory_used, 20'000U * 256);
    EXPECT_LT(device.counters().memory_reserved, 6 * kMiB);

    buffers.emplace_back(device, 8 * kMiB);
    buffers.clear();
    EXPECT_EQ(device.counters().memory_used, 0U);
    EXPECT_LT(device.counters().memory_reserved, kMiB);
}

TEST(Buffer, ReleasedOnesLastUntilTheirJobsEnd) {
    constexpr std::uint32_t kCount = 1024;
    constexpr std::uint32_t kBytes = kCount * sizeof(float);
    const Device device = open_device();
    const Queue queue(device);
    // Enough work to fall behind the submissions.
    Commands commands(500, load(0, kBytes));
    commands.push_back(store(1, kBytes));

    std::list<Buffer> results;
    for (unsigned i = 0; i < 40; ++i) {
        queue.submit(stream_of(device, commands), kSram,
                     {buffer_of(device, Floats(kCount, i)), results.emplace_back(device, kBytes)});
        buffer_of(device, Floats(kCount, -1));
    }
    queue.finish();
    float expected = 0;
    for (const Buffer& result : results) {
        ASSERT_EQ(floats_in(result), Floats(kCount, expected++));
    }
    results.clear();
    // The queue keeps a small region table for each job that was in flight at once.
    EXPECT_LE(device.counters().memory_used, 40U * 128);
}

TEST(Buffer, BadRequestsNameTheCause) {
    const Device device = open_device();
    EXPECT_TRUE(fails(NPU_ERROR_OUT_OF_MEMORY, {"the largest buffer is"},
                      [&] { Buffer(device, UINT64_MAX); }));
    EXPECT_TRUE(
        fails(NPU_ERROR_INVALID_ARGUMENT, {"flags 0x80"}, [&] { Buffer(device, 1, 0x80); }));
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"NPU_BUFFER_EXPORTABLE"},
                      [&] { Buffer(device, 1).export_dma_buf(); }));
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"not a dma-buf"},
                      [&] { Buffer::from_dma_buf(device, -1); }));
}

}  // namespace
}  // namespace npu::test
