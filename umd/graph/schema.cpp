// SPDX-License-Identifier: MIT
#include "umd/graph/schema.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "umd/common/error.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

namespace {

Integers checked_list(const AttributeSpec& spec, const Attributes& attributes, std::size_t count) {
    Integers values = spec.fallback && !attributes.has(spec.name)
                          ? Integers(count, std::get<std::int64_t>(*spec.fallback))
                          : attributes.integers(spec.name);
    count = spec.count == 0 ? values.size() : count;
    const auto is_within = [&](std::int64_t v) { return v >= spec.low && v <= spec.high; };
    if (values.size() != count || !std::ranges::all_of(values, is_within)) {
        fail(ErrorKind::InvalidArgument, "the {} must be {} values from {} to {}, not {}",
             spec.name, count, spec.low, spec.high, to_string(values));
    }
    return values;
}

AttributeValue checked(const AttributeSpec& spec, const Attributes& attributes, std::size_t rank) {
    using enum AttributeSpec::Type;
    const std::string_view name = spec.name;
    switch (spec.type) {
    case Flag: return std::int64_t{attributes.flag(name)};
    case Text: {
        std::string text = attributes.text(name);
        expect(spec.choices.empty() ? !text.empty() : std::ranges::count(spec.choices, text) != 0,
               "the attribute '{}' cannot be '{}'{}{}", name, text,
               spec.choices.empty() ? "" : "; it is one of ", fmt::join(spec.choices, ", "));
        return text;
    }
    case Integer: {
        const std::int64_t value = attributes.integer(name);
        expect(value >= spec.low && value <= spec.high, "the {} must be from {} to {}, not {}",
               name, spec.low, spec.high, value);
        return value;
    }
    case Finite:
        expect(std::abs(attributes.real(name)) < 1e38, "the attribute '{}' is not finite", name);
        return attributes.real(name);
    case Axis: return static_cast<std::int64_t>(resolve_axis(attributes.integer(name), rank));
    case Axes: {
        const std::vector<bool> named = resolve_axes(attributes.integers(name), rank);
        Integers axes = sequence(std::ssize(named));
        std::erase_if(axes, [&](std::int64_t axis) { return !named[axis]; });
        return axes;
    }
    case List: return checked_list(spec, attributes, spec.count);
    case PerAxis: return checked_list(spec, attributes, spec.count * rank);
    default: return attributes.real(name);
    }
}

}  // namespace

void AttributeSpec::complete(Attributes& attributes, std::size_t rank) const {
    if (!attributes.has(name)) {
        if (may_be_absent) {
            return;
        }
        if (fallback && type != Type::List && type != Type::PerAxis) {
            attributes.set(name, *fallback);
        }
    }
    attributes.set(name, checked(*this, attributes, rank));
}

}  // namespace npu::umd
