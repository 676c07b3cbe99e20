// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>
#include <hw/mailbox.h>

#include <memory>

namespace {

class Ring : public testing::Test {
protected:
    npu_ring_result push(std::uint32_t id) {
        const npu_message message = {.type = NPU_MSG_SUBMIT, .id = id};
        return npu_ring_push(ring.get(), &head, &message);
    }
    npu_ring_result pop() { return npu_ring_pop(ring.get(), &tail, &popped); }

    std::unique_ptr<npu_ring> ring = std::make_unique<npu_ring>();
    std::uint32_t head = 0;
    std::uint32_t tail = 0;
    npu_message popped = {};
};

TEST_F(Ring, HoldsAllItsSlotsInOrderAcrossTheWrapOfItsCounts) {
    head = tail = ring->head = ring->tail = -100;
    for (std::uint32_t id = 0; id < NPU_RING_SLOTS; ++id) {
        ASSERT_EQ(push(id), NPU_RING_OK);
    }
    EXPECT_EQ(push(0), NPU_RING_FULL);
    for (std::uint32_t id = 0; id < NPU_RING_SLOTS; ++id) {
        ASSERT_EQ(pop(), NPU_RING_OK);
        ASSERT_EQ(popped.id, id);
    }
    EXPECT_EQ(pop(), NPU_RING_EMPTY);
}

TEST_F(Ring, NoticesEveryFlippedBit) {
    push(7);
    for (unsigned bit = 0; bit < 32 * NPU_MESSAGE_WORDS; ++bit) {
        ring->slots[0][bit / 32] ^= 1U << bit % 32;
        ASSERT_EQ(pop(), NPU_RING_CORRUPT) << bit;
        ring->slots[0][bit / 32] ^= 1U << bit % 32;
    }
    EXPECT_EQ(pop(), NPU_RING_OK);
}

TEST_F(Ring, DoesNotReplayAMessageOfThePreviousLap) {
    for (std::uint32_t id = 0; id < NPU_RING_SLOTS; ++id) {
        push(id);
        pop();
    }
    ++ring->head;
    EXPECT_EQ(pop(), NPU_RING_CORRUPT);
}

TEST_F(Ring, DistrustsTheOtherSidesCount) {
    ring->head = NPU_RING_SLOTS + 1;
    EXPECT_EQ(pop(), NPU_RING_CORRUPT);
    ring->tail = 1;
    EXPECT_EQ(push(0), NPU_RING_CORRUPT);
}

}  // namespace
