// SPDX-License-Identifier: MIT
// LOOKUP, REDUCE, POOL and RESIZE.
#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

using Vector = EngineTest;
NPU_ENGINE_SUITE(Vector);

using Taps = std::vector<npu_resize_tap>;

TEST_P(Vector, LookupClampsItsIndexToTheTable) {
    rig.put(kA, I16{-300, -2, -1, 0, 300});
    rig.put(kB, F32{0.5F, 1.5F, 2.5F});
    EXPECT_EQ(output<F32>(lookup(5, NPU_TYPE_I16, NPU_TYPE_F32, 3, -2), 5),
              (F32{0.5F, 0.5F, 1.5F, 2.5F, 2.5F}));
}

TEST_P(Vector, LookupMapsEveryByte) {
    U8 table;
    I8 input;
    for (int i = 0; i < 256; ++i) {
        table.push_back(i * 37 + 11);
        input.push_back(static_cast<std::int8_t>(i - 128));
    }
    rig.put(kA, input);
    rig.put(kB, table);
    EXPECT_EQ(output<U8>(lookup(256, NPU_TYPE_I8, NPU_TYPE_U8, 256, -128), 256), table);
}

TEST_P(Vector, ReductionsFoldRowsAndTiesGoToTheLowestIndex) {
    rig.put(kA, I32{2, 5, -1, 5, /**/ -3, -2, -3, -4});
    const std::pair<npu_reduction, I32> cases[] = {
        {NPU_REDUCE_SUM, {11, -12}}, {NPU_REDUCE_PRODUCT, {-50, 72}}, {NPU_REDUCE_MIN, {-1, -4}},
        {NPU_REDUCE_MAX, {5, -2}},   {NPU_REDUCE_ARG_MIN, {2, 3}},    {NPU_REDUCE_ARG_MAX, {1, 1}}};
    for (const auto& [reduction, expected] : cases) {
        EXPECT_EQ(output<I32>(reduce(reduction, 2, 4, NPU_TYPE_I32), 2), expected) << reduction;
    }
}

TEST_P(Vector, ReduceTakesAnyAxes) {
    rig.put(kA, I32{1, 2, 3, 4, 9, 6, 7, 8});
    npu_cmd_reduce command = reduce(NPU_REDUCE_SUM, 2, 2, NPU_TYPE_I32);
    command.extent[0] = 2;
    command.input.block.stride[0] = 16;
    command.axes = 0b1001;
    EXPECT_EQ(output<I32>(command, 2), (I32{1 + 2 + 9 + 6, 3 + 4 + 7 + 8}));
    command.reduction = NPU_REDUCE_ARG_MAX;
    EXPECT_EQ(output<I32>(command, 2), (I32{2, 3}));
}

TEST_P(Vector, AFloatSumIsTakenInOrderAndCanResume) {
    rig.put(kA, F32{1, 1, 0x1p24F, 1, 1});
    npu_cmd_reduce command = reduce(NPU_REDUCE_SUM, 1, 5, NPU_TYPE_F32);
    command.extent[3] = 3;
    EXPECT_EQ(output<F32>(command, 1), F32{0x1p24F + 2});
    command.input.block.address += 8;
    command.resume = 1;
    EXPECT_EQ(output<F32>(command, 1), F32{0x1p25F});  // the 2 and then each 1 round away
}

TEST_P(Vector, AMaximumIgnoresEveryNanButALeadingOne) {
    rig.put(kA, F32{1, NAN, 2, /**/ NAN, 1, 2});
    EXPECT_EQ(output<U32>(reduce(NPU_REDUCE_MAX, 2, 3, NPU_TYPE_F32), 2),
              (U32{0x40000000, 0x7fc00000}));
}

TEST_P(Vector, PoolingLeavesOutThePadding) {
    rig.put(kA, I8{-1, -2, -3, -4, -5, -6, -7, -8, -9});
    const auto pooled = [&](npu_pool_kind kind) {
        return output<I8>(pool(kind, {3, 3, 1}, {2, 3, 1}, window(2, 2, 1), NPU_TYPE_I8), 6);
    };
    EXPECT_EQ(pooled(NPU_POOL_MAX), (I8{-1, -2, 0, -4, -5, 0}));
    EXPECT_EQ(pooled(NPU_POOL_AVERAGE), (I8{-1, -3, 0, -6, -7, 0}));
}

TEST_P(Vector, AveragesKeepChannelsApart) {
    rig.put(kA, U8{1, 250, 2, 251, 2, 252, 1, 255});
    EXPECT_EQ(output<U8>(pool(NPU_POOL_AVERAGE, {2, 2, 2}, {1, 1, 2}, window(2), NPU_TYPE_U8), 2),
              (U8{2, 252}));
    rig.put(kA, F32{1, 250, 2, 251, 2, 252, 1, 255});
    EXPECT_EQ(output<F32>(pool(NPU_POOL_AVERAGE, {2, 2, 2}, {1, 1, 2}, window(2), NPU_TYPE_F32), 2),
              (F32{1.5F, 252}));
}

TEST_P(Vector, NearestResizeSubtractsTheOriginAndClamps) {
    rig.put(kA, I16{1, 2, 3, 4});
    rig.put(kB, Taps{{{11}}, {{0}}});
    rig.put(kC, Taps{{{0}}, {{UINT32_MAX}}});
    npu_cmd_resize command = resize(NPU_RESIZE_NEAREST, {2, 2, 1}, {2, 2, 1}, NPU_TYPE_I16);
    command.row_origin = 10;
    EXPECT_EQ(output<I16>(command, 4), (I16{3, 4, 1, 2}));
}

TEST_P(Vector, FixedResizeRoundsAwayFromZeroAndSaturates) {
    rig.put(kA, I8{-1, -100, -2, -101});
    rig.put(kB, Taps{{{0, 1}, {512, 512}}});
    rig.put(kC, Taps{{{0, 1}, {1024, 0}}, {{0, 1}, {768, 256}}, {{1, 1}, {1024, 1024}}});
    EXPECT_EQ(output<I8>(resize(NPU_RESIZE_FIXED, {2, 2, 1}, {1, 3, 1}, NPU_TYPE_I8), 3),
              (I8{-2, -26, -128}));
}

TEST_P(Vector, FloatResizeAddsItsFourTermsInOrder) {
    const float y[] = {0.7F, 0.3F};
    const float x[] = {0.1F, 0.9F};
    rig.put(kB, Taps{{{0, 1}, {bits(y[0]), bits(y[1])}}});
    rig.put(kC, Taps{{{0, 1}, {bits(x[0]), bits(x[1])}}});
    const float sum = 10 * y[0] * x[0] + 30 * y[1] * x[0] + 21 * y[0] * x[1] + 40 * y[1] * x[1];

    rig.put(kA, F32{10, 21, 30, 40});
    EXPECT_EQ(output<F32>(resize(NPU_RESIZE_FLOAT, {2, 2, 1}, {1, 1, 1}, NPU_TYPE_F32), 1),
              F32{sum});
    rig.put(kA, U8{10, 21, 30, 40});
    EXPECT_EQ(output<U8>(resize(NPU_RESIZE_FLOAT, {2, 2, 1}, {1, 1, 1}, NPU_TYPE_U8), 1), U8{26});
}

}  // namespace
}  // namespace npu::test
