// SPDX-License-Identifier: MIT
// What a user is told of a wrong declaration.
#include <initializer_list>

#include "tests/umd/kernel/support.hpp"
#include "umd/graph/kernel/declaration.hpp"

namespace npu::umd {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// Some text of a declaration, and a part of the message for it.
using Cases = std::initializer_list<std::pair<std::string, std::string>>;

std::string refusal(std::string_view parameters, std::string_view shapes,
                    std::string_view name = "f") {
    return message_of(ErrorKind::InvalidModel,
                      [&] { KernelDeclaration::parse(name, parameters, shapes); });
}

void check_parameters(std::string_view shapes, Cases cases) {
    for (const auto& [parameters, message] : cases) {
        EXPECT_THAT(refusal(parameters, shapes),
                    AllOf(StartsWith("kernel 'f': "), HasSubstr(message)));
    }
}

void check_shapes(std::string_view parameters, Cases cases) {
    for (const auto& [shapes, message] : cases) {
        EXPECT_THAT(refusal(parameters, shapes),
                    AllOf(StartsWith("kernel 'f': "), HasSubstr(message)));
    }
}

TEST(Mistakes, InATypeSayWhatToWrite) {
    check_parameters("x[n] -> y[n]",
                     {
                         {"(const char* x)",
                          "'x' has the type 'char', which does not say whether it has a sign"},
                         {"(const double* x)", "no double precision: write float"},
                         {"(double a)", "no double precision: write float"},
                         {"(int64_t n)", "at most 32 bits: write int32_t"},
                         {"(unsigned long long n)", "at most 32 bits"},
                         {"(const uint64_t* x)", "which no tensor has: write int64_t"},
                         {"(_Float16 a)", "only an operand's elements may have: write float"},
                         {"(const real* x)",
                          "'real', which is not known (typedefs and macros are not expanded)"},
                         {"(npu_memory x)", "write NPU_MEMORY(const float)"},
                         {"(void a)", "which is not known"},
                     });
}

TEST(Mistakes, InTheParameterListShowThePlace) {
    check_parameters("x[n] -> y[n]",
                     {
                         {"const float* x", "found 'const' at the start, but expected '('"},
                         {"(const float** x)", "an operand is one dense array"},
                         {"(const float*, int n)",
                          "found ',' after '(const float*', but expected the parameter's name"},
                         {"(unsigned int)", "a type and then a name"},
                         {"(const float x[4])", "extents belong in the shapes"},
                         {"(NPU_MEMORY(float*) y)", "only the elements' type"},
                         {"(int n, ...)", "found '...'"},
                         {"(int n) x", "expected nothing more"},
                         {"(int n, float n)", "two parameters named 'n'"},
                     });
}

TEST(Mistakes, BetweenParametersAndShapesNameTheOperand) {
    check_parameters(
        "x[n] -> y[n]; scratch t[n]",
        {
            {"(void)", "its input 'x' has no parameter: add one such as 'const float* x'"},
            {"(int x)", "its input 'x' is not a pointer: write 'const int* x'"},
            {"(int8_t* x)", "its input 'x' must be const: write 'const int8_t* x'"},
            {"(int* const x)", "its input 'x' must be const"},
            {"(NPU_MEMORY(int) x)", "write 'NPU_MEMORY(const int) x'"},
            {"(const int* x, const int* y)", "its output 'y' must not be const: write 'int* y'"},
            {"(const int* x, int* y, const int* t)", "its scratch 't' must not be const"},
            {"(const int* x, int* y, void* t)", "its scratch 't' is void"},
            {"(const int* x, int* y, NPU_MEMORY(int) t)", "cannot be an NPU_MEMORY"},
            {"(const int* x, int* y, int* t, const int* w)",
             "its parameter 'w' is not in its shapes"},
        });
}

TEST(Mistakes, InAScalarsTypeSayWhatItIsGiven) {
    check_parameters(
        "x[n] -> y[n]",
        {
            {"(const int8_t* x, int* y, float n)",
             "the extent of 'n', which 'float' cannot hold: write 'int n'"},
            {"(const int8_t* x, int* y, short n_total)", "write 'int n_total'"},
            {"(const int8_t* x, int* y, int x_scale)", "write 'float x_scale'"},
            {"(const int8_t* x, int* y, uint8_t x_zero_point)", "write 'int x_zero_point'"},
            {"(const int8_t* x, int* y, bool y_type)", "write 'int y_type'"},
        });
}

TEST(Mistakes, InTheSyntaxOfShapesShowThePlace) {
    check_shapes(
        "(const float* x, float* y)",
        {
            {"", "name no inputs and outputs"},
            {"-> y[1]", "at least one input"},
            {"x[n]", "found nothing after 'x[n]', but expected ',' or '->'"},
            {"x[n] ->", "expected the name of an operand"},
            {"x -> y", "'x[n] -> y[n]'"},
            {"x[n] -> y", "'y[]' for a scalar"},
            {"x[n] \u2192 y[n]", "found '\u2192'"},
            {"x[n] -> y[2n]", "found '2n'"},
            {"x[n] -> y[1.5]", "found '1.5'"},
            {"x[n] -> y[99999999999999999999]", "is too large"},
            {"x[n] -> y[n] cut n", "found 'cut' after '... [n] -> y[n]', but expected ';'"},
            {"x[n] -> y[n]; split n", "found 'split'"},
            {"x[n] -> y[n]; all", "'all cores'"},
            {"x[...] -> y[...]", "a name before it, as in 'n...'"},
            {"x[n..] -> y[n]", "found '..'"},
            {"x[2...] -> y[]", "only a name can be spread"},
            {"x[m..., n...] -> y[]", "more than one '...'"},
            {"x[n] -> y[log(n)]", "call 'log'"},
            {"x[n] -> y[ceil(n / 2)]", "'ceil(a, b)', which rounds a / b up"},
            {"x[1, 1, 1, 1, 1, 1, 1, 1, 1] -> y[]", "'x' has 9 dimensions"},
            {std::string(5000, ' '), "at most 4096"},
        });
}

TEST(Mistakes, OfSayingAThingTwiceNameIt) {
    check_shapes("(const float* x, float* y, int k)",
                 {
                     {"x[n] -> x[n]", "the operand 'x' twice"},
                     {"x[n] -> y[n]; a[n] -> b[n]", "a second list of operands at 'a'"},
                     {"x[n] -> y[n]; cut n; cut n by 2", "cuts 'n' twice"},
                     {"x[n] -> y[n]; k = 1; k = 1", "'k' two defaults"},
                     {"x[n] -> y[n]; budget 1; budget 2", "'budget' twice"},
                     {"x[n] -> y[n]; all cores; all cores", "'all cores' twice"},
                 });
}

TEST(Mistakes, InANameSayWhatItIs) {
    check_shapes("(const float* x, float* y, float alpha, float x_scale)",
                 {
                     {"x[n] -> y[m]", "'m' in 'y[m]' is unknown"},
                     {"x[2 * n] -> y[]", "'n' in 'x[2 * n]' is unknown"},
                     {"x[n] -> y[n]; budget m", "'m' in its budget is unknown"},
                     {"x[n] -> y[n]; cut m", "'m' in 'cut m' is unknown"},
                     {"x[n] -> y[n * alpha]", "'alpha' in 'y[n * alpha]' is a float"},
                     {"x[y] -> y[]", "'y' in 'x[y]' is the operand 'y'"},
                     {"x[n] -> y[n]; cut x", "'x' in 'cut x' is the operand 'x'"},
                     {"x[n] -> y[n...]", "spreads 'n', but no input does"},
                     {"x[n] -> y[n]; beta = 0.5", "it is no parameter: add 'float beta'"},
                     {"x[n] -> y[n]; x_scale = 1",
                      "cannot have a default, because it is given the scale of 'x'"},
                 });
}

TEST(Mistakes, InADefaultGiveTheRange) {
    check_shapes("(const float* x, float* y, uint8_t k, bool flag, float a)",
                 {
                     {"x[] -> y[]; k = 256",
                      "'256' of 'k' does not fit its type: write an integer from 0 to 255"},
                     {"x[] -> y[]; k = -1", "'-1' of 'k' does not fit"},
                     {"x[] -> y[]; k = 1.0", "'1.0' of 'k' does not fit"},
                     {"x[] -> y[]; flag = 2", "from 0 to 1"},
                     {"x[] -> y[]; a = 1e39", "'1e39' of 'a' is out of a float's range"},
                     {"x[] -> y[]; a = 1e", "found '1e'"},
                     {"x[] -> y[]; a = k", "expected a number"},
                 });
}

TEST(Mistakes, InACutNameTheOperandThatPreventsIt) {
    check_shapes(
        "(const float* x, NPU_MEMORY(const float) w, float* y)",
        {
            {"x[m, n], w[] -> y[m]; cut n",
             "cannot cut 'n', because its output 'y[m]' does not have it"},
            {"x[n], w[] -> y[n, n]; cut n", "its output 'y[n, n]' has it twice"},
            {"x[n, n], w[] -> y[n]; cut n", "its input 'x[n, n]' has it twice"},
            {"x[n], w[n + 1] -> y[n]; cut n", "computes 'n + 1' from it"},
            {"x[n], w[] -> y[2 * n]; cut n", "computes '2 * n' from it"},
            {"x[n], w[2, n] -> y[n]; cut n", "only be cut along its first dimension"},
            {"x[n], w[] -> y[n]; cut n by 0", "a granule is from 1 to 2147483647"},
            {"x[a, b, c, d, e], w[] -> y[a, b, c, d, e]; cut a, b, c, d, e", "may cut at most 4"},
        });
}

TEST(Mistakes, OfTooManyOperandsGiveTheLimit) {
    check_shapes("()",
                 {
                     {"x[] -> a[], b[], c[], d[], e[], f[], g[], h[], i[]",
                      "9 outputs, but may have at most 8"},
                     {"a[], b[], c[], d[], e[], f[], g[], h[], i[], j[], k[] -> y[]; scratch t[1]",
                      "13 inputs, outputs and scratch arrays, but may have at most 12"},
                 });
}

TEST(Mistakes, NeverPutControlCharactersInAMessage) {
    EXPECT_THAT(refusal("()", "", "a\x1b[2J\xc2\x9bx\xffy"),
                StartsWith("kernel 'a?[2J??x?y': its name must be a C identifier"));
    EXPECT_THAT(refusal("()", "x[\x1b]"), HasSubstr("found '?'"));
}

}  // namespace
}  // namespace npu::umd
