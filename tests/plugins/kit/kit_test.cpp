// SPDX-License-Identifier: MIT
// What the plug-ins share. Their own tests cover the client, under real frameworks.
#include <gmock/gmock.h>

#include "plugins/kit/buckets.hpp"
#include "plugins/kit/cache.hpp"
#include "plugins/kit/partitioner.hpp"
#include "plugins/kit/report.hpp"
#include "plugins/kit/settings.hpp"

namespace npu::kit {
namespace {

using enum Affinity;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::size_t> stages(const std::vector<Node>& nodes) {
    return stages_of(nodes);
}

TEST(Partitioner, ABranchThatAvoidsTheCpuJoinsTheFirstPartition) {
    EXPECT_THAT(stages({{}, {{0}, Cpu}, {{0}}, {{1, 2}}}), ElementsAre(0, 1, 0, 2));
}

TEST(Partitioner, NothingCrossesABarrier) {
    const Node barrier{.affinity = Cpu, .is_barrier = true};
    EXPECT_THAT(stages({{}, barrier, barrier, {{0}}, barrier, {}}), ElementsAre(0, 1, 1, 2, 3, 4));
}

TEST(Partitioner, WeightsGoWithTheirFirstReader) {
    const Node weight{.reads_input = false};
    const Node turned{.sources = {0}, .reads_input = false};
    EXPECT_THAT(stages({weight, turned, {{}, Cpu}, {{1, 2}}}), ElementsAre(2, 2, 1, 2));
    EXPECT_THAT(stages({weight, turned, {{1}, Cpu}, {{1, 2}}}), ElementsAre(1, 1, 1, 2));
}

TEST(Partitioner, OnlyAFollowerLeavesTheDeviceForItsReader) {
    EXPECT_THAT(stages({{{}, Operand}, {{}, Cpu}, {{0, 1}}}), ElementsAre(2, 1, 2));
    EXPECT_THAT(stages({{{}, Operand}, {{0}, Cpu}}), ElementsAre(0, 1));
    EXPECT_THAT(stages({{{}, Follower}, {{0}, Cpu}}), ElementsAre(1, 1));
    EXPECT_THAT(stages({{.affinity = Follower, .gives_output = true}, {{0}, Cpu}}),
                ElementsAre(0, 1));
}

TEST(Partitioner, ASourceMustComeFirst) {
    EXPECT_THROW(stages({{{1}}, {}}), std::out_of_range);
}

TEST(Cache, DropsTheLeastRecentlyUsedBeforeItMakesAnother) {
    Cache<int> cache(2);
    std::string made;
    const auto get = [&](const std::string& key) {
        return cache.get(key, [&] { return int((made += key).size()); });
    };
    get("a");
    const std::weak_ptr<const int> second = get("b");
    EXPECT_EQ(*get("a"), 1);
    EXPECT_EQ(*cache.get("c", [&] { return int(second.use_count()); }), 0);
    get("a");
    get("b");
    cache.clear();
    get("b");
    EXPECT_EQ(made, "abbb");
}

TEST(Buckets, ArePowersOfTwoOrStepsBetweenThem) {
    const auto rounded = [](Buckets buckets, std::vector<std::int64_t> extents) {
        for (std::int64_t& extent : extents) {
            extent = buckets.round_up(extent);
        }
        return extents;
    };
    EXPECT_THAT(rounded({}, {0, 1, 2, 3, 4, 5, 1025}), ElementsAre(0, 1, 2, 4, 4, 8, 2048));
    EXPECT_THAT(rounded({64, 4}, {1, 65, 449, 513, 1025}), ElementsAre(64, 128, 512, 640, 1280));
}

TEST(Fallbacks, NameEachReasonOnce) {
    Fallbacks left;
    left.forbid();
    EXPECT_TRUE(left.add("atan", "no mapping"));
    EXPECT_FALSE(left.add("atan", "no mapping"));
    EXPECT_TRUE(left.add("add", "float64", "add 'x'"));
    EXPECT_FALSE(left.add("add", "float64", "add 'y'"));
    EXPECT_TRUE(left.add("add", "complex64", "add 'z'"));

    EXPECT_EQ(left.count(), 5);
    EXPECT_EQ(left.kinds(2), "atan, add");
    EXPECT_EQ(left.kinds(1), "atan, ...");
    EXPECT_EQ(left.lines(),
              "\n  2 x atan: no mapping\n  add 'x' and 1 more: float64\n  add 'z': complex64");
    EXPECT_THAT([&] { left.forbid(1); },
                ThrowsMessage<Error>(HasSubstr("CPU:\n  2 x atan: no mapping\n  and others")));
}

TEST(Settings, PassOnTheCompilersOptionsButNoneThatChangesTheInterface) {
    Settings settings;
    settings.set("verbose", "yes");
    settings.set("fc_weights", "8");
    EXPECT_TRUE(settings.verbose);
    EXPECT_THAT(settings.compiler, ElementsAre("fc_weights=8"));
    EXPECT_THAT([&] { settings.set("fp16_outputs", "on"); },
                ThrowsMessage<std::invalid_argument>(HasSubstr("interface")));
    EXPECT_THAT([&] { settings.set("colour", "red"); },
                ThrowsMessage<std::invalid_argument>(HasSubstr("colour")));
}

}  // namespace
}  // namespace npu::kit
