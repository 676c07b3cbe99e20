// SPDX-License-Identifier: MIT
// The integer arithmetic in a kernel's shapes, such as `ceil(n, 2) + 1`.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace npu::umd {

class TokenReader;

using Extents = std::map<std::string, std::int64_t, std::less<>>;

class Expression {
public:
    // Every value saturates here, and at the negative of this.
    static constexpr std::int64_t kLimit = std::int64_t{1} << 62;

    // Reads as many tokens as make an expression. Throws InvalidModel.
    static Expression parse(TokenReader& tokens);

    // Throws InvalidArgument on a division by zero, or if a name has no extent.
    std::int64_t evaluate(const Extents& extents) const;
    // No less than any value that it takes while each name is between its two extents. It is the
    // greatest of them for one that only grows with each name, such as `ceil(n, 8) * 8`.
    std::int64_t upper_bound(const Extents& least, const Extents& most) const;

    // Null unless it is one name and nothing else.
    const std::string* name() const;
    // Each once, in the order of their first use.
    std::vector<std::string> names() const;
    // As it was written, on one line.
    const std::string& text() const { return text_; }

private:
    class Parser;

    enum class Operation {
        Number,
        Name,
        Negate,
        Add,
        Subtract,
        Multiply,
        Divide,
        Remainder,
        Min,
        Max,
        Ceil,
    };

    struct Step {
        Operation operation;
        std::int64_t number = 0;
        std::string name = {};
    };

    struct Interval {
        std::int64_t least;
        std::int64_t most;
    };

    std::int64_t apply(Operation operation, std::int64_t a, std::int64_t b) const;
    Interval apply(Operation operation, Interval a, Interval b) const;

    std::vector<Step> steps_{Step{Operation::Number}};  // in postfix order
    std::string text_ = "0";
};

}  // namespace npu::umd
