// SPDX-License-Identifier: MIT
// What a correct declaration means. mistakes_test.cpp has the others.
#include "umd/graph/kernel/declaration.hpp"

#include <cmath>

#include "tests/umd/kernel/support.hpp"

namespace npu::umd {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using Kind = KernelParameter::Kind;
using Role = KernelOperand::Role;

KernelDeclaration parse(std::string_view parameters, std::string_view shapes) {
    return KernelDeclaration::parse("f", parameters, shapes);
}

KernelOperand input_of(std::string_view parameter) {
    return parse(fmt::format("({}, float* y)", parameter), "x[] -> y[]").operands[0];
}

KernelAttribute attribute_of(std::string_view type, std::string_view value) {
    return parse(fmt::format("(const float* x, float* y, {} a)", type),
                 fmt::format("x[] -> y[]; a = {}", value))
        .attributes.at(0);
}

TEST(Declaration, DescribesAnElementwiseKernel) {
    const auto kernel = parse("(const float* x, float* y, int n, float alpha)",
                              " x[n...] ->\n\ty[n...]; cut n;  alpha = 0.1");
    EXPECT_EQ(kernel.name, "f");
    EXPECT_EQ(kernel.text,
              "(const float* x, float* y, int n, float alpha): "
              "x[n...] -> y[n...]; cut n; alpha = 0.1");
    EXPECT_THAT(kernel.parameters, ElementsAre(FieldsAre(Kind::Operand, "x", false),
                                               FieldsAre(Kind::Operand, "y", false),
                                               FieldsAre(Kind::Extent, "n", false),
                                               FieldsAre(Kind::Attribute, "alpha", true)));
    EXPECT_THAT(kernel.cuts, ElementsAre(FieldsAre("n", 1)));
    ASSERT_EQ(kernel.attributes.size(), 1U);
    EXPECT_EQ(kernel.attributes[0].fallback, AttributeValue(0.1));
    EXPECT_TRUE(kernel.operands[1].dimensions[0].spreads);
    EXPECT_FALSE(kernel.uses_all_cores);
    EXPECT_FALSE(kernel.budget);
}

TEST(Declaration, OrdersOperandsByTheShapesWhateverTheClausesOrder) {
    const auto kernel = parse(
        "(int* t, float* z, const float* b, float* y, const float* a)",
        "budget m*k; scratch t[2 * n]; all cores; cut m, n by 32;a[m,k],b[k,n]->y[m,n],z[n,m];");
    std::vector<std::pair<std::string, Role>> operands;
    operands.reserve(kernel.operands.size());
    for (const KernelOperand& operand : kernel.operands) {
        operands.emplace_back(operand.name, operand.role);
    }
    EXPECT_THAT(operands, ElementsAre(FieldsAre("a", Role::Input), FieldsAre("b", Role::Input),
                                      FieldsAre("y", Role::Output), FieldsAre("z", Role::Output),
                                      FieldsAre("t", Role::Scratch)));
    EXPECT_EQ(kernel.count(Role::Output), 2U);
    EXPECT_THAT(kernel.cuts, ElementsAre(FieldsAre("m", 1), FieldsAre("n", 32)));
    EXPECT_TRUE(kernel.uses_all_cores);
    EXPECT_EQ(kernel.budget.value().evaluate({{"m", 3}, {"k", 5}}), 15);
}

TEST(Declaration, KnowsTheSpellingsOfEachType) {
    const std::map<DataType, std::vector<std::string>> spellings{
        {DataType::Float32, {"float"}},
        {DataType::Float16, {"_Float16"}},
        {DataType::BFloat16, {"npu_bfloat16"}},
        {DataType::Bool, {"bool", "_Bool"}},
        {DataType::Int8, {"int8_t", "signed char", "char signed"}},
        {DataType::UInt8, {"uint8_t", "unsigned char"}},
        {DataType::Int16, {"int16_t", "short", "signed short int"}},
        {DataType::UInt16, {"uint16_t", "unsigned short", "short int unsigned"}},
        {DataType::Int32, {"int32_t", "int", "signed", "signed int", "long", "long int"}},
        {DataType::UInt32, {"uint32_t", "unsigned", "unsigned int", "long unsigned", "size_t"}},
        {DataType::Int64, {"int64_t", "long long", "signed long long int"}},
    };
    for (const auto& [type, names] : spellings) {
        for (const std::string& name : names) {
            EXPECT_EQ(input_of(fmt::format("const {}* x", name)).type, type) << name;
        }
    }
    EXPECT_EQ(input_of("const void* x").type, std::nullopt);
}

TEST(Declaration, KnowsTheFormsOfAnOperand) {
    for (const char* form : {"float const *x", "const float* const restrict x", "const float x[]",
                             "const float *__restrict x", "const float * __restrict__ x"}) {
        EXPECT_FALSE(input_of(form).in_memory) << form;
    }
    EXPECT_TRUE(input_of("NPU_MEMORY(const float) x").in_memory);
    EXPECT_EQ(input_of("NPU_MEMORY( short const ) x").type, DataType::Int16);
}

TEST(Declaration, TellsScalarsApartByTheirNames) {
    const auto kernel = parse(
        "(int n_start, size_t k_total, float x_scale, int8_t y_zero_point, int x_type, "
        "float t_scale, int w, int w_start, const void* x, int8_t* y, float* t)",
        "x[n, k] -> y[n]; scratch t[w]; cut n");
    EXPECT_THAT(
        std::vector(kernel.parameters.begin(), kernel.parameters.begin() + 8),
        ElementsAre(FieldsAre(Kind::Start, "n", false), FieldsAre(Kind::Total, "k", false),
                    FieldsAre(Kind::Scale, "x", true), FieldsAre(Kind::ZeroPoint, "y", false),
                    FieldsAre(Kind::Type, "x", false), FieldsAre(Kind::Attribute, "t_scale", true),
                    FieldsAre(Kind::Attribute, "w", false),
                    FieldsAre(Kind::Attribute, "w_start", false)));
}

TEST(Declaration, GivesACutAttributeAsAnExtent) {
    const auto kernel = parse("(int count, int count_start, const int* seed, float* y)",
                              "seed[] -> y[count]; cut count; count = 8");
    EXPECT_THAT(kernel.parameters[0], FieldsAre(Kind::Extent, "count", false));
    EXPECT_THAT(kernel.parameters[1], FieldsAre(Kind::Start, "count", false));
    EXPECT_THAT(kernel.attributes, ElementsAre(FieldsAre("count", false, INT32_MIN, INT32_MAX,
                                                         AttributeValue(std::int64_t{8}), false)));
}

TEST(Declaration, ReadsDefaultsAsTheirAttributesType) {
    EXPECT_THAT(attribute_of("const int8_t", "-128"),
                FieldsAre("a", false, -128, 127, AttributeValue(std::int64_t{-128}), false));
    EXPECT_THAT(attribute_of("bool", "true"),
                FieldsAre("a", false, 0, 1, AttributeValue(std::int64_t{1}), false));
    EXPECT_EQ(attribute_of("unsigned", "0xffffffff").fallback,
              AttributeValue(std::int64_t{0xffffffff}));
    const std::map<std::string, double> reals{{"1e-5f", 1e-5},     {"-3", -3},
                                              {".5", 0.5},         {"2.F", 2},
                                              {"-inf", -HUGE_VAL}, {"3.4028235e+38", 3.4028235e38}};
    for (const auto& [text, value] : reals) {
        EXPECT_EQ(attribute_of("float", text).fallback, AttributeValue(value)) << text;
    }
}

TEST(Declaration, ReservesNoWord) {
    const auto kernel = parse(
        "(const float* cut, float* all, float* scratch, int budget, int min, float max, int ceil)",
        "cut[by] -> all[by, min(min, ceil)]; scratch scratch[by]; cut by by 2; budget = 3; "
        "budget budget; max = 6");
    EXPECT_THAT(kernel.cuts, ElementsAre(FieldsAre("by", 2)));
    EXPECT_EQ(kernel.attributes.size(), 4U);
    EXPECT_EQ(kernel.budget.value().text(), "budget");
}

TEST(Declaration, TakesAsManyArgumentsAsALaunchHas) {
    // Three words, 8 floats in their own registers, and 21 floats as words.
    std::string parameters = "(NPU_MEMORY(const float) x, float* y";
    for (int i = 0; i < 29; ++i) {
        parameters += fmt::format(", float a{}", i);
    }
    EXPECT_EQ(parse(parameters + ")", "x[] -> y[]").attributes.size(), 29U);
    EXPECT_THAT(message_of(ErrorKind::InvalidModel,
                           [&] { parse(parameters + ", bool more)", "x[] -> y[]"); }),
                testing::HasSubstr("no room for its parameter 'more'"));
}

}  // namespace
}  // namespace npu::umd
