// SPDX-License-Identifier: MIT
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <npu/source.hpp>

namespace npu {
namespace {

using Floats = std::vector<float>;
using Shape = std::vector<std::int64_t>;
using testing::ElementsAre;
using testing::HasSubstr;

// The frameworks' own numbers.
constexpr std::int32_t kOnnxFloat = 1;
constexpr std::int32_t kOnnxDouble = 11;
constexpr std::int32_t kTfliteFloat = 0;
constexpr std::int32_t kTfliteInt8 = 9;
constexpr std::int32_t kTfliteAdd = 0;
constexpr std::int32_t kTfliteAveragePool = 1;
constexpr std::int32_t kTfliteDequantize = 6;

SourceTensor floats(std::string name, Shape shape) {
    return {.name = std::move(name), .type = kOnnxFloat, .shape = std::move(shape)};
}

SourceTensor constant(const Floats& values) {
    return {.role = NPU_ROLE_CONSTANT,
            .type = kOnnxFloat,
            .shape = Shape{std::ssize(values)},
            .data = std::as_bytes(std::span(values))};
}

Floats run(const Program& program, const Floats& x) {
    const Device device("sim");
    const Buffer input(device, program.inputs().at(0).size);
    const Buffer output(device, program.outputs().at(0).size);
    std::ranges::copy(x, input.map<float>().begin());
    Executable(device, program).run(Queue(device), {input, output}).wait();
    EXPECT_EQ(device.counters().jobs, 1U);
    return {output.map<float>().begin(), output.map<float>().end()};
}

std::vector<std::string> reasons(const Source& source) {
    std::vector<std::string> list;
    for (const Placement& op : source.placement()) {
        EXPECT_EQ(op.location == NPU_LOCATION_UNSUPPORTED, !op.reason.empty());
        list.push_back(op.reason);
    }
    return list;
}

// y = LeakyRelu(x * w)
Source scaling(const Floats& weights, double alpha = 0.5) {
    Source source(NPU_DIALECT_ONNX, 21);
    source.add_operator({.kind = "Mul", .inputs = {10, 7}, .outputs = {900}});
    source.add_operator(
        {.kind = "LeakyRelu", .inputs = {900}, .outputs = {3}, .attributes = {{"alpha", alpha}}});
    source.set_interface({10, 7}, {3});
    source.set_tensor(10, floats("x", {-1, 2}));
    source.set_tensor(7, constant(weights));
    source.set_tensor(3, {.name = "y"});
    return source;
}

TEST(Source, CompilesForEachShapeThatAnInputIsGiven) {
    const Floats weights{2, -4};
    Source source = scaling(weights);
    EXPECT_THAT(run(source.compile(), {1, 3}), ElementsAre(2, -6));
    EXPECT_THAT(run(source.compile({}, {"input_shape=x=2x2"}), {1, 3, -1, -3}),
                ElementsAre(2, -6, -1, 12));
    source.set_tensor(10, floats("x", {3, 1}));
    EXPECT_THAT(run(source.compile(), {1, 2, 3}), ElementsAre(2, -2, 4, -4, 6, -6));
}

TEST(Source, AProgramBorrowsNothing) {
    Floats weights{2, 3};
    const Program program = scaling(weights).compile();
    std::ranges::fill(weights, 0);
    EXPECT_THAT(run(program, {1, 1}), ElementsAre(2, 3));
}

TEST(Source, TheCacheTellsWeightsAndAttributesApart) {
    std::string folder = testing::TempDir() + "cache-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    setenv("NPU_CACHE", folder.c_str(), 1);
    Floats weights{2, -4};
    const Source source = scaling(weights);
    for (int round = 0; round < 2; ++round) {
        weights[0] = 2;
        EXPECT_THAT(run(source.compile(), {1, 1}), ElementsAre(2, -2));
        EXPECT_THAT(run(scaling(weights, 0.25).compile(), {1, 1}), ElementsAre(2, -1));
        weights[0] = 5;
        EXPECT_THAT(run(source.compile(), {1, 1}), ElementsAre(5, -2));
    }
    setenv("NPU_CACHE", "off", 1);
    EXPECT_EQ(std::filesystem::remove_all(folder), 1U + 3);
}

TEST(Source, AttributesMayBeTensorsAndListsOfFloats) {
    Source source(NPU_DIALECT_ONNX, 21);
    Floats value{1, 2};
    source.add_operator(
        {.kind = "Constant", .outputs = {1}, .tensor_attributes = {{"value", constant(value)}}});
    std::ranges::fill(value, 0);
    source.add_operator(
        {.kind = "Constant", .outputs = {2}, .float_attributes = {{"value_floats", {10, 20}}}});
    source.add_operator({.kind = "Sum", .inputs = {0, 1, 2}, .outputs = {3}});
    source.set_tensor(0, floats("x", {2}));
    source.set_tensor(3, floats("y", {2}));
    source.set_interface({0}, {3});
    EXPECT_THAT(run(source.compile(), {100, 200}), ElementsAre(111, 222));
}

TEST(Source, TakesTflitesCodesOptionsAndQuantization) {
    const std::int8_t steps[] = {3, 21};
    Source source(NPU_DIALECT_TFLITE);
    for (const std::uint32_t id : {0, 2, 3}) {
        source.set_tensor(id, {.type = kTfliteFloat, .shape = Shape{2}});
    }
    source.set_tensor(1, {.role = NPU_ROLE_CONSTANT,
                          .type = kTfliteInt8,
                          .shape = Shape{2},
                          .scales = {0.5F},
                          .zero_points = {1},
                          .data = std::as_bytes(std::span(steps))});
    constexpr std::int64_t kRelu6 = 3;
    source.add_operator({.code = kTfliteDequantize, .inputs = {1}, .outputs = {2}});
    source.add_operator({.code = kTfliteAdd,
                         .inputs = {0, 2},
                         .outputs = {3},
                         .attributes = {{"fused_activation_function", kRelu6}}});
    source.set_interface({0}, {3});
    EXPECT_EQ(source.placement().at(1).kind, "ADD");
    EXPECT_THAT(run(source.compile(), {1, 1}), ElementsAre(2, 6));
}

TEST(Source, TheCheckGoesOnPastRefusals) {
    Source source(NPU_DIALECT_ONNX, 21);
    source.set_tensor(0, floats("x", {2}));
    source.set_tensor(1, floats("a", {2}));
    source.set_tensor(2, {.name = "wide", .type = kOnnxDouble, .shape = Shape{2}});
    source.set_tensor(3, {.name = "w", .role = NPU_ROLE_CONSTANT, .problem = "is stored sparse"});
    source.add_operator({.kind = "Neg", .domain = "example", .inputs = {0}, .outputs = {1}});
    for (const std::uint32_t input : {1, 2, 3, 4}) {
        source.add_operator({.kind = "Neg", .inputs = {input}, .outputs = {10 + input}});
    }
    source.set_interface({0, 2}, {11});
    EXPECT_THAT(reasons(source),
                ElementsAre(HasSubstr("example.Neg is not supported"), "", HasSubstr("float64"),
                            HasSubstr("'w': it is stored sparse"), HasSubstr("has no type")));
    EXPECT_THAT([&] { source.compile(); },
                testing::ThrowsMessage<Error>(HasSubstr("example.Neg (node 0)")));
}

TEST(Source, TheCheckTriesTypicalExtentsForFreeOnes) {
    Source source(NPU_DIALECT_ONNX, 21);
    source.set_tensor(0, floats("x", {-1, 1, -1, -1}));
    source.add_operator({.kind = "SpaceToDepth",
                         .inputs = {0},
                         .outputs = {1},
                         .attributes = {{"blocksize", std::int64_t{7}}}});
    source.set_interface({0}, {1});
    EXPECT_THAT(reasons(source), ElementsAre(""));
    EXPECT_THAT([&] { source.compile(); },
                testing::ThrowsMessage<Error>(HasSubstr("[?, 1, ?, ?] has a free dimension")));
}

TEST(Source, APoolWithoutItsStridesIsRefused) {
    Source source(NPU_DIALECT_TFLITE);
    for (const std::uint32_t id : {0, 1}) {
        source.set_tensor(id, {.type = kTfliteFloat, .shape = Shape{1, 4, 4, 1}});
    }
    constexpr std::int64_t kSize = 2;
    source.add_operator({.code = kTfliteAveragePool,
                         .inputs = {0},
                         .outputs = {1},
                         .attributes = {{"filter_height", kSize}, {"filter_width", kSize}}});
    source.set_interface({0}, {1});
    EXPECT_THAT(reasons(source), ElementsAre(HasSubstr("strides")));
}

TEST(Source, AMisuseIsAnErrorThatNamesIt) {
    using testing::ThrowsMessage;
    Source source(NPU_DIALECT_ONNX, 21);
    EXPECT_THAT([] { Source(npu_dialect{9}); }, ThrowsMessage<Error>(HasSubstr("no dialect 9")));
    EXPECT_THAT([&] { source.add_operator({}); }, ThrowsMessage<Error>(HasSubstr("kind is null")));
    EXPECT_THAT([&] { source.set_interface({NPU_NO_TENSOR}, {}); },
                ThrowsMessage<Error>(HasSubstr("NPU_NO_TENSOR")));
    EXPECT_THAT([&] { source.compile(); }, ThrowsMessage<Error>(HasSubstr("no outputs")));

    const Floats too_few{1};
    source = scaling(too_few);
    SourceTensor weights = constant(too_few);
    weights.shape = Shape{2};
    source.set_tensor(7, weights);
    EXPECT_THAT([&] { source.compile(); },
                ThrowsMessage<Error>(HasSubstr("4 bytes of data in place of 8")));
}

}  // namespace
}  // namespace npu
