// SPDX-License-Identifier: MIT
#include "tests/umd/kernel/support.hpp"
#include "umd/graph/kernel/declaration.hpp"

namespace npu::umd {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

KernelDeclaration declare(std::string_view shapes) {
    return KernelDeclaration::parse(
        "f", "(const float* a, const float* b, float* y, float* t, int s, float alpha)",
        fmt::format("{}; scratch t[s + 1]", shapes));
}

KernelShapes call(std::string_view shapes, const std::vector<Shape>& inputs, std::int64_t s = 2) {
    return declare(shapes).bind(inputs, {{"s", s}, {"alpha", 0.5}});
}

std::string refusal(std::string_view shapes, const std::vector<Shape>& inputs, std::int64_t s = 2) {
    return message_of(ErrorKind::InvalidArgument, [&] { call(shapes, inputs, s); });
}

TEST(Bind, GivesTheAxesTheIntegerAttributesAndTheOutputs) {
    const KernelShapes shapes = call("a[m, k], b[k, n] -> y[m, ceil(n, s)]", {{3, 4}, {4, 5}});
    EXPECT_EQ(shapes.extents, (Extents{{"m", 3}, {"k", 4}, {"n", 5}, {"s", 2}}));
    EXPECT_THAT(shapes.outputs, ElementsAre(Shape{3, 3}));
}

TEST(Bind, SpreadsANameOverAnyNumberOfDimensions) {
    constexpr std::string_view kShapes = "a[c, n..., k], b[n] -> y[n..., c, n]";
    EXPECT_THAT(call(kShapes, {{7, 2, 3, 5}, {6}}).outputs, ElementsAre(Shape{2, 3, 7, 6}));
    EXPECT_THAT(call(kShapes, {{7, 5}, {1}}).outputs, ElementsAre(Shape{7, 1}));
    EXPECT_THAT(call(kShapes, {{7, 0, 3, 5}, {0}}).outputs, ElementsAre(Shape{0, 3, 7, 0}));
    EXPECT_EQ(call(kShapes, {{7, 5}, {1}}).extents.at("k"), 5);
}

TEST(Bind, ShowsTheKernelOneExtentForASpreadName) {
    const KernelDeclaration kernel = declare("a[n..., k], b[] -> y[n...]");
    const Extents extents = kernel.bind({{2, 3, 5}, {}}, {{"s", std::int64_t{9}}}).extents;
    EXPECT_EQ(KernelDeclaration::shape_of(kernel.operands[0], extents), (Shape{6, 5}));
    EXPECT_EQ(KernelDeclaration::shape_of(kernel.operands[3], extents), Shape{10});
}

TEST(Bind, ChecksAnInputAgainstAxesThatALaterOneBinds) {
    EXPECT_THAT(call("a[2 * n], b[n] -> y[]", {{6}, {3}}).outputs, ElementsAre(Shape{}));
    EXPECT_THAT(refusal("a[2 * n], b[n] -> y[]", {{7}, {3}}), EndsWith("a[2 * n] with n = 3"));
    EXPECT_THAT(refusal("a[n], b[n...] -> y[]", {{5}, {2, 3}}), EndsWith("a[n] with n = 6"));
}

TEST(Bind, ChecksAnInputAgainstAnAttributeThatHasADefault) {
    EXPECT_THAT(refusal("a[s], b[] -> y[]; s = 3", {{3}, {}}, 4), EndsWith("a[s] with s = 4"));
}

TEST(Bind, NamesTheInputThatDoesNotFit) {
    EXPECT_EQ(refusal("a[m, k], b[k, n] -> y[m, n]", {{2, 4}, {3, 5}}),
              "its input 'b' has the shape [3, 5], but is declared as b[k, n] with k = 4");
    EXPECT_EQ(refusal("a[n...], b[n...] -> y[]", {{2, 3}, {3, 2}}),
              "its input 'b' has the shape [3, 2], but is declared as b[n...] with n... = [2, 3]");
    EXPECT_THAT(refusal("a[n], b[3] -> y[]", {{1}, {4}}), EndsWith("declared as b[3]"));
    EXPECT_THAT(refusal("a[n], b[] -> y[]", {{2, 3}, {}}), EndsWith("which has 1 dimension"));
    EXPECT_THAT(refusal("a[n..., k], b[] -> y[]", {{}, {}}), EndsWith("at least 1 dimension"));
    EXPECT_EQ(refusal("a[], b[] -> y[]", {Shape{}}), "it takes 2 inputs (a, b), but is given 1");
}

TEST(Bind, RefusesExtentsThatAnIntCannotHold) {
    EXPECT_THAT(call("a[n], b[] -> y[n]", {{INT32_MAX}, {}}).outputs,
                ElementsAre(Shape{INT32_MAX}));
    EXPECT_THAT(refusal("a[n], b[] -> y[n + 1]", {{INT32_MAX}, {}}), HasSubstr("is 2147483648"));
    EXPECT_THAT(refusal("a[n], b[] -> y[]", {{-1}, {}}), HasSubstr("from 0 to 2147483647"));
    EXPECT_THAT(refusal("a[n...], b[] -> y[]", {Shape(8, INT32_MAX), {}}),
                HasSubstr("'n' may be at most 2147483647"));
}

TEST(Bind, NamesTheOutputOrScratchThatCannotBe) {
    EXPECT_THAT(
        refusal("a[n], b[] -> y[n - s]", {{1}, {}}),
        HasSubstr("output 'y' is declared as y[n - s] with n = 1, s = 2, but 'n - s' is -1"));
    EXPECT_THAT(refusal("a[n], b[] -> y[n / s]", {{1}, {}}, 0),
                EndsWith("'n / s' divides by zero"));
    EXPECT_THAT(refusal("a[], b[] -> y[]", {{}, {}}, -2), HasSubstr("its scratch 't'"));
    EXPECT_THAT(refusal("a[n...], b[] -> y[n..., 1]", {Shape(8, 1), {}}),
                EndsWith("at most 8 dimensions"));
}

}  // namespace
}  // namespace npu::umd
