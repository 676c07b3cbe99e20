// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/expression.hpp"

#include <cmath>

#include "tests/umd/kernel/support.hpp"
#include "umd/graph/kernel/tokens.hpp"

namespace npu::umd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Expression parse(std::string_view text) {
    TokenReader tokens(text, "the test");
    Expression expression = Expression::parse(tokens);
    EXPECT_TRUE(tokens.at(Token::Kind::End)) << text;
    return expression;
}

std::int64_t value_of(std::string_view text, std::int64_t a = 0, std::int64_t b = 0) {
    return parse(text).evaluate({{"a", a}, {"b", b}});
}

TEST(Expression, HasThePrecedenceOfC) {
    EXPECT_EQ(value_of("2 + 3 * 4"), 2 + 3 * 4);
    EXPECT_EQ(value_of("(2 + 3) * 4"), (2 + 3) * 4);
    EXPECT_EQ(value_of("20-3-4"), 20 - 3 - 4);
    EXPECT_EQ(value_of("100 / 7 % 4 * 3"), 100 / 7 % 4 * 3);
    EXPECT_EQ(value_of("0x1e+1 - -a", 5), 36);
    EXPECT_EQ(value_of("min(a, b) * 10 + max(a, b + 1)", 3, 7), 38);
}

TEST(Expression, NeverPassesItsUpperBound) {
    for (const char* text :
         {"16 - a % 16", "40 / a", "ceil(a, 8) * 8 - a", "(a - 9) * (a - b)", "-a % b",
          "a % -b + 9", "max(20 - a, a / 2)", "ceil(50, 2 * a - 7)", "min(a, b) - 30 % a"}) {
        std::int64_t greatest = value_of(text, 1, 5);
        for (int most = 1; most < 40; ++most) {
            greatest = std::max(greatest, value_of(text, most, 5));
            EXPECT_GE(parse(text).upper_bound({{"a", 1}, {"b", 5}}, {{"a", most}, {"b", 5}}),
                      greatest)
                << text << " up to " << most;
        }
    }
}

TEST(Expression, IsItsOwnUpperBoundIfItOnlyGrows) {
    EXPECT_EQ(parse("ceil(a, 8) * 8 * b + 7 % b")
                  .upper_bound({{"a", 1}, {"b", 5}}, {{"a", 20}, {"b", 5}}),
              24 * 5 + 2);
}

TEST(Expression, RoundsDivisionDownAndCeilUp) {
    for (int a = -7; a <= 7; ++a) {
        for (const int b : {-3, -1, 1, 2, 5}) {
            const double exact = static_cast<double>(a) / b;
            EXPECT_EQ(value_of("a / b", a, b), std::floor(exact));
            EXPECT_EQ(value_of("a % b", a, b), a - b * std::floor(exact));
            EXPECT_EQ(value_of("ceil(a, b)", a, b), std::ceil(exact));
        }
    }
}

TEST(Expression, Saturates) {
    constexpr std::int64_t kLimit = std::int64_t{1} << 62;
    EXPECT_EQ(value_of("a + a", kLimit), kLimit);
    EXPECT_EQ(value_of("-a - a", kLimit), -kLimit);
    EXPECT_EQ(value_of("a * -a", kLimit), -kLimit);
    EXPECT_EQ(value_of("a / b", INT64_MIN, -1), kLimit);
    EXPECT_EQ(value_of("a % b", -kLimit, kLimit - 1), kLimit - 2);
}

TEST(Expression, RefusesToDivideByZero) {
    for (const char* text : {"1 / a", "1 % a", "ceil(1, a)"}) {
        EXPECT_EQ(message_of(ErrorKind::InvalidArgument, [&] { value_of(text); }),
                  fmt::format("'{}' divides by zero", text));
    }
}

TEST(Expression, KnowsItsNames) {
    EXPECT_THAT(parse("n").name(), testing::Pointee(std::string("n")));
    EXPECT_EQ(parse("n + 0").name(), nullptr);
    EXPECT_EQ(parse("3").name(), nullptr);
    EXPECT_THAT(parse("min(n, max) * n + k").names(), ElementsAre("n", "max", "k"));
}

TEST(Expression, MayBeLongButNotDeep) {
    std::string sum = "1";
    for (int i = 1; i < 2000; ++i) {
        sum += "+1";
    }
    EXPECT_EQ(value_of(sum), 2000);
    for (const char c : {'(', '-'}) {
        EXPECT_THAT(message_of(ErrorKind::InvalidModel, [&] { parse(std::string(4000, c)); }),
                    HasSubstr("nested more than 32 deep"));
    }
}

}  // namespace
}  // namespace npu::umd
