// SPDX-License-Identifier: MIT
// Loops, ranges of shapes, and what their programs share.
#include <chrono>
#include <npu/source.hpp>

#include "tests/umd/runtime/support.hpp"

namespace npu::test {
namespace {

constexpr std::int32_t kOnnxFloat = 1;

// x = exp(x), once or for ever, as the input says.
Graph loop() {
    Graph graph;
    const auto goes_on = graph.add_tensor({NPU_ROLE_INPUT, NPU_DTYPE_BOOL});
    const auto x = graph.add_tensor({NPU_ROLE_VARIABLE, NPU_DTYPE_FLOAT32, {1024}});
    graph.apply("loop", {});
    graph.add_node("exp", {x}, {x});
    graph.apply("while", {goes_on});
    graph.apply("end", {});
    graph.add_output(x);
    return graph;
}

TEST(Loops, OneThatNeverEndsCanBePreemptedAndFailsItsJobOnly) {
    const Device device = open_device();
    const Queue low(device, NPU_PRIORITY_LOW);
    const Queue normal(device);
    const Buffer yes(device, 1);
    const Buffer no(device, 1);
    const Buffer ignored(device, 4096);
    const Buffer result(device, 4096);
    yes.map<bool>()[0] = true;
    no.map<bool>()[0] = false;
    const Executable patient(device, Program(loop(), device, {"loop_limit=2000000000"}));
    const Fence endless = patient.run(low, {yes, ignored});
    ASSERT_FALSE(endless.wait_for(std::chrono::milliseconds(20)));
    patient.run(normal, {no, result}).wait();
    EXPECT_EQ(floats_in(result), Floats(1024, 1));
    EXPECT_FALSE(endless.wait_for({}));
    low.cancel();

    const Executable usual(device, Program(loop(), device));
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"budget"}, [&] {
        usual.run(normal, {yes, ignored}).wait();
    }));
    usual.run(normal, {no, ignored}).wait();
    EXPECT_EQ(floats_in(ignored), Floats(1024, 1));
}

// The layer as ONNX's Gemm, for any number of rows.
Source with_free_rows(const Layer& layer) {
    Source source(NPU_DIALECT_ONNX, 21);
    source.set_tensor(0, {.name = "x", .type = kOnnxFloat, .shape = {{-1, layer.inputs}}});
    source.set_tensor(1, {.role = NPU_ROLE_CONSTANT,
                          .type = kOnnxFloat,
                          .shape = {{layer.outputs, layer.inputs}},
                          .data = std::as_bytes(std::span(layer.weights))});
    source.set_tensor(2, {.name = "y", .type = kOnnxFloat});
    source.add_operator(
        {.kind = "Gemm", .inputs = {0, 1}, .outputs = {2}, .attributes = {{"transB", 1}}});
    source.set_interface({0}, {2});
    return source;
}

TEST(Ranges, AStoredProgramServesEachShapeWithOneCopyOfItsWeights) {
    const Device device = open_device();
    const Queue queue(device);
    Layer layer(1, 512, 512, 1);
    const std::string file = with_free_rows(layer).compile({}, {"input_shape=x=1..40x512"}).save();
    const Program general(std::as_bytes(std::span(file)), device);
    EXPECT_EQ(general.inputs()[0].least_shape, (std::vector<std::int64_t>{1, 512}));
    std::vector<Executable> kept;
    for (const std::int64_t rows : {40, 1, 7}) {
        layer.rows = rows;
        const Floats x = layer.input(2);
        const Buffer y(device, layer.output_bytes());
        kept.emplace_back(device, general.for_shapes({{rows, 512}}))
            .run(queue, {buffer_of(device, x), y})
            .wait();
        EXPECT_EQ(floats_in(y), layer.expected(x));
    }
    EXPECT_LT(device.counters().memory_used, 512 * 512 * 5);
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"'x'", "extent 41", "[1..40, 512]"}, [&] {
        general.for_shapes({{41, 512}});
    }));
}

TEST(States, ExecutablesCanHaveOneAndARunCanBindAPart) {
    const Device device = open_device();
    const Queue queue(device);
    Graph graph;
    const auto x = graph.add_tensor({NPU_ROLE_INPUT, NPU_DTYPE_FLOAT32, {1}});
    for (const char* name : {"a", "b"}) {
        const auto state = graph.add_tensor({.role = NPU_ROLE_STATE, .shape = {1}, .name = name});
        graph.add_node("add", {state, x}, {state});
        graph.add_output(state);
    }
    const Executable one(device, Program(graph));
    const Executable other(device, Program(graph));
    other.share_state(one);
    const Buffer step = buffer_of(device, {2});
    const Buffer bound = buffer_of(device, {100});
    const Buffer a(device, 4);
    const Buffer b(device, 4);
    one.run(queue, {step, a, b});
    other.run(queue, {step, a, b, {}, bound}).wait();
    EXPECT_EQ(floats_in(a), Floats{4});
    EXPECT_EQ(floats_in(b), Floats{102});
    other.reset_state();
    one.run(queue, {step, a, b}).wait();
    EXPECT_EQ(floats_in(a), Floats{2});
}

TEST(SharedDevices, FindTheBuffersThatAskedForIt) {
    const Device device = open_device();
    const Device again(device.share());
    const Buffer plain(device, 64);
    std::optional<Buffer> findable(std::in_place, device, 64, NPU_BUFFER_FINDABLE);
    const std::byte* start = findable->map().data();
    const auto offset_of = [&](const std::byte* data, std::uint64_t size) {
        const auto found =
            detail::result_of<npu_binding>(npu_device_find_buffer, again.get(), data, size);
        return Buffer(found.buffer).get() != nullptr ? std::optional(found.offset) : std::nullopt;
    };
    EXPECT_EQ(offset_of(start + 8, 56), 8);
    EXPECT_EQ(offset_of(start + 8, 57), std::nullopt);
    EXPECT_EQ(offset_of(plain.map().data(), 1), std::nullopt);
    findable.reset();
    EXPECT_EQ(offset_of(start, 1), std::nullopt);
    EXPECT_TRUE(fails(NPU_ERROR_NO_DEVICE, {"released"}, [] { Device("shared:0.0").check(); }));
}

}  // namespace
}  // namespace npu::test
