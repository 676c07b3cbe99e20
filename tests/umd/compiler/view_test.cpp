// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/view.hpp"

#include <gtest/gtest.h>

namespace npu::umd {
namespace {

// The offset of each element, in row-major order.
std::vector<std::int64_t> offsets(const View& view) {
    std::vector<std::int64_t> all;
    for (std::int64_t i = 0; i < element_count(view.shape); ++i) {
        std::int64_t offset = view.offset;
        std::int64_t rest = i;
        for (std::size_t d = view.rank(); d-- > 0; rest /= view.shape[d]) {
            offset += rest % view.shape[d] * view.strides[d];
        }
        all.push_back(offset);
    }
    return all;
}

View bytes(const Shape& shape) {
    return View::dense(0, DataType::UInt8, shape);
}

TEST(View, DenseStridesCountBytes) {
    const View view = View::dense(0, DataType::Float32, {2, 3, 5});
    EXPECT_EQ(view.strides, (Strides{60, 20, 4}));
    EXPECT_TRUE(view.is_dense());
}

TEST(View, SlicesAndTransposesPickTheSameElementsAsNumPy) {
    // Of np.arange(6).reshape(2, 3): [:, ::-2], .T, [1], and np.broadcast_to([:, 1:2], (2, 2)).
    const View view = bytes({2, 3});
    EXPECT_EQ(offsets(view.sliced(1, 2, 2, -2)), (Integers{2, 0, 5, 3}));
    EXPECT_EQ(offsets(view.transposed({1, 0})), (Integers{0, 3, 1, 4, 2, 5}));
    EXPECT_EQ(offsets(view.indexed(0, 1)), (Integers{3, 4, 5}));
    EXPECT_EQ(offsets(view.sliced(1, 1, 1).broadcast({2, 2})), (Integers{1, 1, 4, 4}));
}

TEST(View, RowsAreContiguousAndRunForwards) {
    const View view = bytes({4, 6});
    EXPECT_TRUE(view.sliced(1, 1, 3).has_rows());
    EXPECT_FALSE(view.sliced(1, 1, 3).is_dense());
    EXPECT_FALSE(view.sliced(1, 0, 3, 2).has_rows());
    EXPECT_FALSE(view.sliced(0, 3, 4, -1).has_rows());
}

TEST(View, AReshapeKeepsEveryElementInPlaceOrIsRefused) {
    const View gapped = bytes({4, 3, 8}).sliced(2, 1, 6);
    for (const Shape& shape : {Shape{12, 6}, {2, 6, 2, 3}, {1, 12, 1, 6}}) {
        EXPECT_EQ(offsets(gapped.reshaped(shape).value()), offsets(gapped));
    }
    EXPECT_FALSE(gapped.reshaped({4, 18}));
    EXPECT_FALSE(bytes({2, 3}).swapped(0, 1).reshaped({6}));
}

TEST(View, CoalescingMergesOnlyWhatIsContiguousInEveryView) {
    View dense = bytes({2, 3, 1, 4});
    View gapped = bytes({2, 3, 1, 9}).sliced(3, 2, 4);
    View absent;
    const Integers before = offsets(gapped);
    coalesce({&dense, &absent, &gapped}, 3);
    EXPECT_EQ(dense.shape, (Shape{1, 6, 4}));
    EXPECT_EQ(offsets(gapped), before);
}

}  // namespace
}  // namespace npu::umd
