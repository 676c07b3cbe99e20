// SPDX-License-Identifier: MIT
// Graphs, programs and their runs.
#include <array>
#include <tuple>

#include "tests/umd/runtime/support.hpp"

namespace npu::test {
namespace {

std::span<const std::byte> bytes_of(const std::string& text) {
    return std::as_bytes(std::span(text));
}

// total += x; y = -total
Graph accumulator() {
    Graph graph;
    const auto x = graph.add_tensor({.role = NPU_ROLE_INPUT, .shape = {2}});
    const auto total = graph.add_tensor({.role = NPU_ROLE_STATE, .shape = {2}});
    const auto y = graph.add_tensor({.role = NPU_ROLE_OUTPUT, .shape = {2}});
    graph.add_node("add", {total, x}, {total});
    graph.add_node("neg", {total}, {y});
    return graph;
}

TEST(Graph, TheSupportCheckGivesAReasonAndCompilingNamesTheNode) {
    Graph graph;
    const auto x = graph.add_tensor({.role = NPU_ROLE_INPUT, .shape = {2}});
    const auto middle = graph.add_tensor({.shape = {2}});
    const auto y = graph.add_tensor({.role = NPU_ROLE_OUTPUT, .shape = {2}});
    graph.add_node("neg", {x}, {middle}, {}, "first");
    graph.add_node("teleport", {middle}, {y}, {}, "second");

    const std::vector<Placement> nodes = graph.placement();
    ASSERT_EQ(nodes.size(), 2U);
    EXPECT_EQ(nodes[0].location, NPU_LOCATION_DEVICE);
    EXPECT_EQ(nodes[1].location, NPU_LOCATION_UNSUPPORTED);
    EXPECT_EQ(nodes[1].name, "second");
    EXPECT_NE(nodes[1].reason, "");
    EXPECT_TRUE(fails(NPU_ERROR_UNSUPPORTED, {"teleport", "second"}, [&] { Program{graph}; }));
}

TEST(Graph, ApplyingANodeMakesItsResults) {
    Graph graph;
    const auto x = graph.add_tensor({.role = NPU_ROLE_INPUT, .shape = {2, 3}});
    const auto sums = graph.apply("sum", {x}, {{"axes", std::vector<std::int64_t>{-1}}});
    ASSERT_EQ(sums.size(), 1U);
    EXPECT_EQ(graph.tensor(sums[0]).shape, std::vector<std::int64_t>{2});
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"[2, 3]"}, [&] {
        graph.apply("add", {x, sums[0]});
    }));
    graph.add_output(sums[0], "sums");
    EXPECT_EQ(Program(graph).outputs()[0].name, "sums");
}

TEST(Graph, BadTensorsAndNodesAreRefused) {
    Graph graph;
    const auto refused = [](const std::function<void()>& action) {
        return fails(NPU_ERROR_INVALID_ARGUMENT, {}, action);
    };
    EXPECT_TRUE(refused([&] { graph.add_tensor({.shape = {-1}}); }));
    EXPECT_TRUE(refused([&] { graph.add_tensor({.role = npu_role{99}}); }));
    EXPECT_TRUE(refused([&] { graph.add_tensor({.type = npu_dtype{99}}); }));
    EXPECT_TRUE(refused([&] { graph.add_tensor({.type = npu_dtype{256 + NPU_DTYPE_INT8}}); }));
    EXPECT_TRUE(refused([&] { graph.add_tensor({NPU_ROLE_CONSTANT}, bytes_of("three")); }));
    EXPECT_TRUE(refused([&] { graph.add_node("neg", {5}, {6}); }));
    EXPECT_TRUE(fails(NPU_ERROR_UNSUPPORTED, {"9 dimensions"},
                      [&] { graph.add_tensor({.shape = std::vector<std::int64_t>(9, 1)}); }));
}

TEST(Program, ItsTensorsAndPlacementSurviveSavingAndLoading) {
    Graph graph;
    const Tensor x{NPU_ROLE_INPUT, NPU_DTYPE_INT8, {2, 3}, {0.5F}, {-3}, 0, {8, 1}, "x"};
    const auto from = graph.add_tensor(x);
    const auto to = graph.add_tensor({NPU_ROLE_OUTPUT, NPU_DTYPE_INT8, {2, 3}, {1}, {0}});
    graph.add_node("add", {from, from}, {to}, {}, "twice");

    const Program program(bytes_of(Program(graph).save()));
    const Tensor input = program.inputs().at(0);
    EXPECT_EQ(std::tie(input.name, input.type, input.shape, input.strides, input.scales,
                       input.zero_points),
              std::tie(x.name, x.type, x.shape, x.strides, x.scales, x.zero_points));
    EXPECT_EQ(input.size, 8U + 3);
    EXPECT_EQ(program.outputs().at(0).size, 6U);
    EXPECT_EQ(program.placement().at(0).name, "twice");
    EXPECT_NE(program.disassemble().find("twice"), std::string::npos);
}

TEST(Program, BadOptionsSayWhatIsAllowed) {
    const Graph graph = accumulator();
    const auto refused = [&](const std::string& option, const std::string& word) {
        return fails(NPU_ERROR_INVALID_ARGUMENT, {word}, [&] { Program(graph, {}, {option}); });
    };
    EXPECT_TRUE(refused("speed=11", "disable_pass="));
    EXPECT_TRUE(refused("sram", "sram="));
    EXPECT_TRUE(refused("sram=1K", "from 64K to 64M"));
    EXPECT_TRUE(refused("disable_pass=none", "can be disabled"));
    EXPECT_TRUE(refused("input_shape=x=1xx3", "NAME=1x224x224x3"));
}

TEST(Executable, ASavedProgramRunsAsOneJobOnTheDevice) {
    const Device device = open_device();
    const Layer layer(3, 40, 20, 1);
    const Executable executable(device, Program(bytes_of(Program(layer.graph()).save())));
    const Buffer output(device, layer.output_bytes());
    executable.run(Queue(device), {buffer_of(device, layer.input(2)), output}).wait();
    EXPECT_EQ(floats_in(output), layer.expected(layer.input(2)));
    EXPECT_EQ(device.counters().jobs, 1U);
    EXPECT_EQ(device.counters().macs, 3U * 40 * 20);
}

TEST(Executable, AttributesOfEachTypeReachTheOperator) {
    const Device device = open_device();
    const Floats ones(4, 1);
    Graph graph;
    const auto x = graph.add_tensor({.role = NPU_ROLE_INPUT, .shape = {1, 2, 4, 1}});
    const auto w = graph.add_tensor({.role = NPU_ROLE_CONSTANT, .shape = {1, 2, 2, 1}},
                                    std::as_bytes(std::span(ones)));
    const auto y = graph.add_tensor({.role = NPU_ROLE_OUTPUT, .shape = {1, 1, 2, 1}});
    graph.add_node("conv_2d", {x, w, NPU_NO_TENSOR}, {y},
                   {{"strides", std::vector<std::int64_t>{2, 2}},
                    {"min", std::int64_t{0}},
                    {"max", 20.5},
                    {"quantize_input", "none"}});
    const Buffer output(device, 8);
    Executable(device, Program(graph, device))
        .run(Queue(device), {buffer_of(device, {-1, -2, 3, 4, -5, -6, 7, 8}), output})
        .wait();
    EXPECT_EQ(floats_in(output), (Floats{0, 20.5}));
}

TEST(Executable, TensorsAreBoundAtOffsetsAndWithStrides) {
    const Device device = open_device();
    Graph graph;
    const auto x = graph.add_tensor({.role = NPU_ROLE_INPUT, .shape = {2, 2}, .strides = {1, 2}});
    const auto y = graph.add_tensor({.role = NPU_ROLE_OUTPUT, .shape = {2, 2}, .strides = {3, 1}});
    graph.add_node("neg", {x}, {y});
    const Buffer memory = buffer_of(device, {9, 1, 2, 3, 4, 9, 9, 9, 9, 9, 9});
    Executable(device, Program(graph, device))
        .run(Queue(device), {memory.at(4), memory.at(20)})
        .wait();
    EXPECT_EQ(floats_in(memory), (Floats{9, 1, 2, 3, 4, -1, -3, 9, -2, -4, 9}));
}

TEST(Executable, AnOutputMayAliasAnInput) {
    const Device device = open_device();
    const Layer layer(64, 48, 48, 1);
    const Buffer memory = buffer_of(device, layer.input(2));
    Executable(device, Program(layer.graph(), device)).run(Queue(device), {memory, memory}).wait();
    EXPECT_EQ(floats_in(memory), layer.expected(layer.input(2)));
}

TEST(Executable, StateLastsUntilItIsResetEvenWithRunsInFlight) {
    const Device device = open_device();
    const Executable executable(device, Program(accumulator(), device));
    const Queue queue(device);
    const Buffer x = buffer_of(device, {1, 10});
    const Buffer y(device, 32);
    for (const std::uint64_t run : {0, 1, 2, 3}) {
        if (run == 2) {
            executable.reset_state();
        }
        executable.run(queue, {x, y.at(8 * run)});
    }
    queue.finish();
    EXPECT_EQ(floats_in(y), (Floats{-1, -10, -2, -20, -1, -10, -2, -20}));
}

TEST(Executable, TheCallerMayOwnTheState) {
    const Device device = open_device();
    const Buffer total = buffer_of(device, {5, 6});
    Executable(device, Program(accumulator(), device))
        .run(Queue(device), {buffer_of(device, {1, 10}), Buffer(device, 8), total})
        .wait();
    EXPECT_EQ(floats_in(total), (Floats{6, 16}));
}

TEST(Executable, RunsInFlightOnSeveralQueuesKeepTheirOwnBindingsAndScratch) {
    // The intermediate is larger than the SRAM in use, so it has to pass through the scratch.
    constexpr std::int64_t kSide = 160;
    const Device device = open_device();
    const Floats other = whole_numbers(kSide * kSide, 0);
    Graph graph;
    const auto x = graph.add_tensor({.role = NPU_ROLE_INPUT, .shape = {kSide, kSide}});
    const auto w = graph.add_tensor({.role = NPU_ROLE_CONSTANT, .shape = {kSide, kSide}},
                                    std::as_bytes(std::span(other)));
    const auto middle = graph.add_tensor({.shape = {kSide, kSide}});
    const auto y = graph.add_tensor({.role = NPU_ROLE_OUTPUT, .shape = {kSide, kSide}});
    graph.add_node("fully_connected", {x, w}, {middle});
    graph.add_node("fully_connected", {middle, w}, {y});
    const Program program(graph, device, {"sram=64K"});
    ASSERT_EQ(program.disassemble().find(" 0 of scratch"), std::string::npos);
    const Executable executable(device, program);

    const Layer row(1, kSide, kSide, 0);
    const std::array queues = {Queue(device), Queue(device), Queue(device)};
    std::vector<Buffer> inputs;
    std::vector<Buffer> outputs;
    for (unsigned run = 0; run < 12; ++run) {
        inputs.push_back(buffer_of(device, Floats(kSide * kSide, run)));
        outputs.emplace_back(device, inputs[run].size());
    }
    for (unsigned run = 0; run < 12; ++run) {
        executable.run(queues[run % 3], {inputs[run], outputs[run]});
    }
    for (unsigned run = 0; run < 12; ++run) {
        queues[run % 3].finish();
        const Floats expected = row.expected(row.expected(Floats(kSide, run)));
        for (std::int64_t i = 0; i < kSide; ++i) {
            ASSERT_TRUE(
                std::ranges::equal(outputs[run].map<float>().subspan(i * kSide, kSide), expected));
        }
    }
}

TEST(Executable, ARunAllocatesNothingOnceWarm) {
    const Device device = open_device();
    const Layer layer(2, 16, 16, 1);
    const std::size_t at_start = allocation_count();
    const LoadedLayer loaded(device, layer);
    loaded.run(layer.input(1));

    const npu_counters before = device.counters();
    const std::size_t when_warm = allocation_count();
    for (int run = 0; run < 20; ++run) {
        loaded.executable.run(loaded.queue, {loaded.input, loaded.output}).wait();
    }
    EXPECT_EQ(allocation_count(), when_warm);
    EXPECT_GT(when_warm, at_start + 50) << "the library's allocations are not being counted";
    EXPECT_EQ(device.counters().jobs, before.jobs + 20);
    EXPECT_EQ(device.counters().memory_used, before.memory_used);
}

TEST(Executable, WrongBindingsNameTheTensorAndBothSizes) {
    const Device device = open_device();
    const LoadedLayer loaded(device, Layer(2, 16, 4, 1));
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"'x'", "needs 128 bytes", "has 124"}, [&] {
        loaded.executable.run(loaded.queue, {loaded.input.at(4), loaded.output});
    }));
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"1 bindings", "2 inputs and outputs"},
                      [&] { loaded.executable.run(loaded.queue, {loaded.input}); }));
}

TEST(Executable, AFaultNamesItsNodeAndTheModelNeedsNoReload) {
    const Device device = open_device();
    const Layer layer(2, 16, 4, 1);
    const LoadedLayer loaded(device, layer);
    const Buffer locked(device, layer.output_bytes(), NPU_BUFFER_DEVICE_READ_ONLY);
    EXPECT_TRUE(
        fails(NPU_ERROR_JOB_FAILED, {"fully_connected 'dense'", "address 0x", "read-only"}, [&] {
            loaded.executable.run(loaded.queue, {loaded.input, locked}).wait();
        }));
    EXPECT_EQ(loaded.run(layer.input(1)), layer.expected(layer.input(1)));
}

TEST(InProcessExecutable, AProgramForALargerDeviceIsRefused) {
    const Program program(Layer(256, 256, 256, 1).graph());
    EXPECT_TRUE(fails(NPU_ERROR_UNSUPPORTED, {"SRAM"},
                      [&] { Executable(Device("sim:sram=64K"), program); }));
}

}  // namespace
}  // namespace npu::test
