// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/tiler.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "umd/common/error.hpp"

namespace npu::umd {
namespace {

constexpr std::int64_t kSram = 64 << 10;

// A kernel from one matrix of bytes in memory to another.
class Tiling : public testing::Test {
protected:
    Tiling() {
        plan.add_buffer({Buffer::Kind::Input, 1 << 20, {}, 2});
        plan.add_buffer({Buffer::Kind::Output, 1 << 20, {}, 3});
    }

    Tiler start(const std::vector<Axis>& axes, bool double_buffer = true) {
        emitter.emplace(plan, Emitter::Options{.sram_bytes = kSram,
                                               .costs = {1, 16, 2048},
                                               .double_buffer = double_buffer,
                                               .prefetch = true});
        emitter->begin(0, 0);
        return {*emitter, axes};
    }

    static View matrix(BufferId buffer, std::int64_t rows, std::int64_t columns) {
        return View::dense(buffer, DataType::UInt8, {rows, columns});
    }

    std::vector<npu_cmd_copy> copies() {
        const SharedBytes stream = emitter->take_stream();
        std::vector<npu_cmd_copy> all(stream.bytes.size() / sizeof(npu_cmd_copy));
        std::memcpy(all.data(), stream.bytes.data(), all.size() * sizeof(npu_cmd_copy));
        return all;
    }

    // The input's SRAM address for each tile, at a price like that of its transfers.
    std::vector<std::int64_t> run_priced(bool double_buffer) {
        Tiler tiler = start({{1024}, {256}}, double_buffer);
        tiler.write(matrix(1, 1024, 256), one_to_one(2), Need::Rows);
        const auto from = tiler.read(matrix(0, 1024, 256), one_to_one(2), Need::Rows);
        tiler.price([](const TileSize& size) { return element_count(size) / 8; });
        std::vector<std::int64_t> addresses;
        tiler.run([&](const Tile&) { addresses.push_back(tiler[from].offset); });
        return addresses;
    }

    Plan plan;
    std::optional<Emitter> emitter;
};

TEST_F(Tiling, TilesCoverEachPositionOnceAndKeepToEveryLimit) {
    Tiler tiler = start({{.extent = 301, .most = 40}, {.extent = 999, .granule = 16}});
    tiler.write(matrix(1, 301, 999), one_to_one(2), Need::Rows);
    tiler.limit(element_count, 5000);
    std::vector<int> visits(301 * 999);
    tiler.run([&](const Tile& tile) {
        EXPECT_LE(tile[0].size, 40);
        EXPECT_EQ(tile[1].begin % 16, 0);
        EXPECT_LE(tile[0].size * tile[1].size, 5000);
        for (std::int64_t row = tile[0].begin; row < tile[0].end(); ++row) {
            for (std::int64_t column = tile[1].begin; column < tile[1].end(); ++column) {
                ++visits.at(row * 999 + column);
            }
        }
    });
    EXPECT_EQ(std::ranges::count(visits, 1), 301 * 999);
    EXPECT_LE(emitter->usage().sram_bytes, kSram);
}

TEST_F(Tiling, AWindowsPartIncludesItsHaloAndIsClippedToTheOperand) {
    Tiler tiler = start({{.extent = 10, .most = 4}});
    const auto from =
        tiler.read(matrix(0, 10, 8), {{.axis = 0, .origin = -1, .span = 3}, {}}, Need::Rows);
    std::vector<Range> parts;
    tiler.run([&](const Tile&) { parts.push_back(tiler.part(from, 0)); });
    EXPECT_EQ(parts, (std::vector<Range>{{0, 5}, {3, 6}, {7, 3}}));
}

TEST_F(Tiling, TheOrderThatReloadsLeastIsTaken) {
    Tiler tiler = start({{.extent = 4, .most = 1}, {.extent = 5, .most = 1}});
    tiler.read(matrix(0, 5, 1000), {{1}, {}}, Need::Rows);
    tiler.run([](const Tile&) {}, {{0, 1}, {1, 0}});
    EXPECT_EQ(copies().size(), 5);
}

TEST_F(Tiling, ADoubledSlotChangesHalvesWithEachTile) {
    const std::vector<std::int64_t> single = run_priced(false);
    EXPECT_EQ(std::ranges::count(single, single[0]), std::ssize(single));

    const std::vector<std::int64_t> doubled = run_priced(true);
    const auto tile_bytes = 1024 * 256 / std::ssize(doubled);
    for (std::size_t i = 1; i < doubled.size(); ++i) {
        EXPECT_GE(std::abs(doubled[i] - doubled[i - 1]), tile_bytes);
    }
    EXPECT_LE(emitter->usage().sram_bytes, kSram);

    // The second tile's load is not queued behind the first one's store.
    const std::vector<npu_cmd_copy> all = copies();
    ASSERT_EQ(all.size(), 2 * doubled.size());
    EXPECT_EQ(all[1].source.region, 2);
    EXPECT_EQ(all[2].destination.region, 3);
}

TEST_F(Tiling, ConstantsThatLieSideBySideAreLoadedTogether) {
    Tiler tiler = start({{1}});
    for (const std::int64_t size : {64, 100, 128}) {
        const SharedBytes data = SharedBytes::own(std::vector(size, std::byte{1}));
        tiler.read(matrix(plan.add_buffer({Buffer::Kind::Constant, size, data}), 1, size),
                   {{0}, {}}, Need::Rows);
    }
    tiler.run([](const Tile&) {});
    // Padding parts the third from the second.
    const std::vector<npu_cmd_copy> all = copies();
    ASSERT_EQ(all.size(), 2);
    EXPECT_EQ(all[0].run, 164);
    EXPECT_EQ(all[1].run, 128);
}

TEST_F(Tiling, ASumIsNotCutMerelyToOverlap) {
    Tiler tiler = start({{60'000}});
    tiler.read(matrix(0, 1, 60'000), {{}, {0}}, Need::Rows);
    tiler.price([](const TileSize& size) { return size[0] / 16; }, {0});
    tiler.run([](const Tile& tile) { EXPECT_EQ(tile[0].size, 60'000); });
}

TEST_F(Tiling, AnOperandThatCannotBeCutToFitIsAnError) {
    Tiler tiler = start({{1}});
    tiler.read(matrix(0, 1, kSram + 1), {{0}, {}}, Need::Rows);
    EXPECT_THROW(tiler.run([](const Tile&) {}), Error);
}

TEST(Staging, WeightsGoClearOfAKernelThatStillRunsIfThereIsRoom) {
    const auto second_address = [](bool prefetch, std::int64_t bytes) {
        Staging staging(kSram, prefetch);
        staging.begin(4096);
        EXPECT_EQ(staging.place(1024, {.first_loads = 100, .rest = 5000}), 4096);
        staging.begin(2048);
        return staging.place(bytes, {.first_loads = 1000, .rest = 5000});
    };
    EXPECT_EQ(second_address(true, 8192), 4096 + 1024);
    EXPECT_EQ(second_address(false, 8192), 2048);
    EXPECT_EQ(second_address(true, kSram - 2048), 2048);
}

}  // namespace
}  // namespace npu::umd
