// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/allocate.hpp"

#include <gtest/gtest.h>

#include <random>

#include "umd/program/program.hpp"

namespace npu::umd {
namespace {

constexpr std::int64_t kKiB = 1024;

class Allocator : public testing::Test {
protected:
    // Adds a kernel that reads these buffers and writes a new one, whose id is the kernel's index.
    void add(std::int64_t size, const std::vector<BufferId>& inputs = {},
             Buffer::Kind kind = Buffer::Kind::Temporary) {
        Kernel kernel{kernel::Copy{}, {}, whole(plan.add_buffer({kind, size})), 0};
        last_use.push_back(plan.kernels.size());
        for (const BufferId id : inputs) {
            kernel.inputs.push_back(whole(id));
            last_use[id] = plan.kernels.size();
        }
        plan.kernels.push_back(kernel);
    }

    View whole(BufferId id) const {
        return View::dense(id, DataType::UInt8, {plan.buffers[id].size});
    }
    bool in_sram(BufferId id) const { return plan.buffers[id].region == NPU_REGION_SRAM; }

    void expect_sound(const Allocation& allocation, std::int64_t sram_bytes) const {
        for (std::size_t i = 0; i < plan.buffers.size(); ++i) {
            const Buffer& one = plan.buffers[i];
            const auto& tops =
                one.region == kScratchRegion ? allocation.scratch_top : allocation.sram_top;
            ASSERT_EQ(one.offset % kAlignment, 0);
            ASSERT_LE(allocation.sram_top[i], sram_bytes - kMinStagingBytes);
            ASSERT_LE(allocation.scratch_top[i], allocation.scratch_bytes);
            bool sound = true;
            for (std::size_t step = i; step <= last_use[i]; ++step) {
                const Buffer& other = plan.buffers[step];
                sound = sound && one.offset + one.size <= tops[step] &&
                        (step == i || one.region != other.region ||
                         one.offset + one.size <= other.offset ||
                         other.offset + other.size <= one.offset);
            }
            ASSERT_TRUE(sound) << "buffer " << i;
        }
    }

    Plan plan;
    std::vector<std::size_t> last_use;
};

TEST_F(Allocator, AChainTakesTheRoomOfTwoLinks) {
    add(kKiB);
    for (BufferId id = 0; id < 9; ++id) {
        add(kKiB, {id});
    }
    EXPECT_EQ(std::ranges::max(allocate(plan, {64 * kKiB, true, true}).sram_top), 2 * kKiB);
    EXPECT_EQ(allocate(plan, {64 * kKiB, false, true}).scratch_bytes, 2 * kKiB);
    EXPECT_EQ(allocate(plan, {64 * kKiB, false, false}).scratch_bytes, 10 * kKiB);
}

TEST_F(Allocator, ALargeBufferThatLiesIdleGivesWayToBusyOnes) {
    // 16 KiB are for temporaries.
    add(12 * kKiB);
    add(8 * kKiB);
    for (BufferId id = 1; id < 6; ++id) {
        add(8 * kKiB, {id});
    }
    add(64, {0});
    EXPECT_EQ(allocate(plan, {64 * kKiB, true, true}).spilled_bytes, 2 * 12 * kKiB);
    EXPECT_FALSE(in_sram(0));
}

TEST_F(Allocator, LiveBuffersNeverShareBytes) {
    std::mt19937 random(1);
    add(1);
    for (unsigned count = 1; count < 500; ++count) {
        const auto recent = [&] {
            return static_cast<BufferId>(count - 1 - random() % std::min(count, 30U));
        };
        add(1 + static_cast<std::int64_t>(random() % 20'000), {recent(), recent()});
    }
    const Allocation allocation = allocate(plan, {128 * kKiB, true, true});
    EXPECT_GT(allocation.spilled_bytes, 0);
    expect_sound(allocation, 128 * kKiB);
}

TEST_F(Allocator, ThousandsThatAreLiveAtOnceAreStackedWithNoGap) {
    std::vector<BufferId> all;
    for (BufferId id = 0; id < 2000; ++id) {
        add(64);
        all.push_back(id);
    }
    add(64, all);
    const Allocation allocation = allocate(plan, {2048 * kKiB, true, true});
    EXPECT_EQ(allocation.sram_top.back(), 2001 * 64);
    expect_sound(allocation, 2048 * kKiB);
}

}  // namespace
}  // namespace npu::umd
