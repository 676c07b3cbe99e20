// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/expression.hpp"

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/kernel/tokens.hpp"

namespace npu::umd {
namespace {

constexpr int kMaxNesting = 32;

// Holds any sum or product of two values.
using Wide = __int128;

std::int64_t saturate(Wide value) {
    return static_cast<std::int64_t>(
        std::clamp<Wide>(value, -Expression::kLimit, Expression::kLimit));
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace

class Expression::Parser {
public:
    explicit Parser(TokenReader& tokens) : tokens_(tokens) {}

    std::vector<Step> run() && {
        sum(0);
        return std::move(steps_);
    }

private:
    void sum(int depth) {
        product(depth);
        while (tokens_.at("+") || tokens_.at("-")) {
            const bool adds = tokens_.take() == "+";
            product(depth);
            steps_.push_back({adds ? Operation::Add : Operation::Subtract});
        }
    }

    void product(int depth) {
        factor(depth);
        while (tokens_.at("*") || tokens_.at("/") || tokens_.at("%")) {
            const std::string_view sign = tokens_.take();
            factor(depth);
            steps_.push_back({sign == "*"   ? Operation::Multiply
                              : sign == "/" ? Operation::Divide
                                            : Operation::Remainder});
        }
    }

    void factor(int depth) {
        if (depth > kMaxNesting) {
            misdeclared("an expression in its shapes is nested more than {} deep", kMaxNesting);
        }
        if (tokens_.accept("-")) {
            factor(depth + 1);
            steps_.push_back({Operation::Negate});
        } else if (tokens_.accept("(")) {
            sum(depth + 1);
            tokens_.require(")", "')'");
        } else if (!tokens_.at(Token::Kind::Name)) {
            steps_.push_back({Operation::Number,
                              tokens_.take_integer("an integer, a name, or arithmetic such as "
                                                   "'2 * n'")});
        } else if (tokens_.peek(1).text == "(") {
            call(depth + 1);
        } else {
            steps_.push_back({Operation::Name, 0, std::string(tokens_.take())});
        }
    }

    void call(int depth) {
        const std::string_view function = tokens_.take();
        if (function != "min" && function != "max" && function != "ceil") {
            misdeclared(
                "its shapes call '{}', but the only functions are min(a, b), max(a, b) and "
                "ceil(a, b)",
                function);
        }
        const std::string usage = fmt::format("as in '{}(a, b)'{}", function,
                                              function == "ceil" ? ", which rounds a / b up" : "");
        tokens_.take();
        sum(depth);
        tokens_.require(",", "a second argument, " + usage);
        sum(depth);
        tokens_.require(")", "')', " + usage);
        steps_.push_back({function == "min"   ? Operation::Min
                          : function == "max" ? Operation::Max
                                              : Operation::Ceil});
    }

    TokenReader& tokens_;
    std::vector<Step> steps_;
};

Expression Expression::parse(TokenReader& tokens) {
    const std::size_t start = tokens.position();
    Expression expression;
    expression.steps_ = Parser(tokens).run();
    expression.text_ = tokens.text_since(start);
    return expression;
}

std::int64_t Expression::apply(Operation operation, std::int64_t a, std::int64_t b) const {
    const auto divisor = [&] {
        expect(b != 0, "'{}' divides by zero", text_);
        return b;
    };
    switch (operation) {
    case Operation::Add: return saturate(Wide{a} + b);
    case Operation::Subtract: return saturate(Wide{a} - b);
    case Operation::Multiply: return saturate(Wide{a} * b);
    case Operation::Divide: return floor_quotient(a, divisor());
    case Operation::Remainder: return saturate(a - Wide{floor_quotient(a, divisor())} * b);
    case Operation::Ceil: return -floor_quotient(-a, divisor());
    case Operation::Min: return std::min(a, b);
    case Operation::Max: return std::max(a, b);
    default: fail(ErrorKind::Internal, "a step of '{}' does not take two values", text_);
    }
}

std::int64_t Expression::evaluate(const Extents& extents) const {
    std::vector<std::int64_t> stack;
    for (const Step& step : steps_) {
        if (step.operation == Operation::Number) {
            stack.push_back(step.number);
        } else if (step.operation == Operation::Name) {
            const auto found = extents.find(step.name);
            expect(found != extents.end(), "'{}' has no value", step.name);
            stack.push_back(saturate(found->second));
        } else if (step.operation == Operation::Negate) {
            stack.back() = -stack.back();
        } else {
            const std::int64_t right = stack.back();
            stack.pop_back();
            stack.back() = apply(step.operation, stack.back(), right);
        }
    }
    return stack.back();
}

Expression::Interval Expression::apply(Operation operation, Interval a, Interval b) const {
    if (operation == Operation::Remainder && (a.least != a.most || b.least != b.most)) {
        const std::int64_t most = std::max<std::int64_t>(b.most - 1, 0);
        return {std::min<std::int64_t>(b.least + 1, 0),
                a.least >= 0 ? std::min(a.most, most) : most};
    }
    if ((operation == Operation::Divide || operation == Operation::Ceil) && b.least <= 0 &&
        b.most >= 0) {
        const std::int64_t size = std::max(-a.least, a.most);
        return {-size, size};
    }
    // What is left moves one way with each operand, so its extremes are at the corners.
    const auto [least, most] =
        std::minmax({apply(operation, a.least, b.least), apply(operation, a.least, b.most),
                     apply(operation, a.most, b.least), apply(operation, a.most, b.most)});
    return {least, most};
}

std::int64_t Expression::upper_bound(const Extents& least, const Extents& most) const {
    std::vector<Interval> stack;
    for (const Step& step : steps_) {
        if (step.operation == Operation::Number) {
            stack.push_back({step.number, step.number});
        } else if (step.operation == Operation::Name) {
            stack.push_back({saturate(least.at(step.name)), saturate(most.at(step.name))});
        } else if (step.operation == Operation::Negate) {
            stack.back() = {-stack.back().most, -stack.back().least};
        } else {
            const Interval right = stack.back();
            stack.pop_back();
            stack.back() = apply(step.operation, stack.back(), right);
        }
    }
    return stack.back().most;
}

const std::string* Expression::name() const {
    return steps_.size() == 1 && steps_[0].operation == Operation::Name ? &steps_[0].name : nullptr;
}

std::vector<std::string> Expression::names() const {
    std::vector<std::string> names;
    for (const Step& step : steps_) {
        if (step.operation == Operation::Name &&
            std::ranges::find(names, step.name) == names.end()) {
            names.push_back(step.name);
        }
    }
    return names;
}

}  // namespace npu::umd
