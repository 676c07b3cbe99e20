// SPDX-License-Identifier: MIT
// What an operator's attribute may hold. The types say enough of axes that a pass can follow a
// transposition through an operator that it has never heard of.
#pragma once

#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "umd/graph/attributes.hpp"

namespace npu::umd {

struct AttributeSpec {
    enum class Type {
        Flag,     // 0 or 1
        Text,     // one of `choices`, if there are any
        Integer,  // within the bounds
        Real,
        Finite,
        Axis,     // of the first input
        Axes,     // a list of those
        List,     // `count` integers within the bounds, or any number if that is 0
        PerAxis,  // `count` of them for each axis of the first input
    };

    // Gives the attribute its one form, for a first input of this rank, or throws.
    void complete(Attributes& attributes, std::size_t rank) const;

    std::string_view name;
    Type type;
    // For a list, the value of each entry. Without one, the attribute is required.
    std::optional<AttributeValue> fallback = {};
    std::int64_t low = std::numeric_limits<std::int64_t>::min();
    std::int64_t high = std::numeric_limits<std::int64_t>::max();
    std::size_t count = 0;
    std::vector<std::string_view> choices = {};
    bool may_be_absent = false;
};

namespace attribute {

using enum AttributeSpec::Type;

inline AttributeSpec flag(std::string_view name) {
    return {name, Flag, 0};
}

inline AttributeSpec omissible(std::string_view name, AttributeSpec::Type type) {
    return {.name = name, .type = type, .may_be_absent = true};
}

// The first is the default.
inline AttributeSpec choice(std::string_view name, const std::vector<std::string_view>& choices) {
    return {.name = name, .type = Text, .fallback = std::string(choices[0]), .choices = choices};
}

// Each entry is `low` by default.
inline AttributeSpec list(std::string_view name, std::size_t count, std::int64_t low,
                          std::int64_t high) {
    return {name, List, low, low, high, count};
}

}  // namespace attribute

}  // namespace npu::umd
