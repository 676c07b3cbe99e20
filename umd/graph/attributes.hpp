// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace npu::umd {

using Integers = std::vector<std::int64_t>;
using AttributeValue = std::variant<std::int64_t, double, std::string, Integers>;

// An operator's named settings. A getter throws InvalidArgument if the value has another type, or
// is absent and has no default. An integer also reads as a real and as a list of one.
class Attributes {
public:
    using Map = std::map<std::string, AttributeValue, std::less<>>;

    Attributes() = default;
    Attributes(std::initializer_list<Map::value_type> values) : values_(values) {}

    void set(std::string_view name, AttributeValue value);
    bool has(std::string_view name) const { return values_.find(name) != values_.end(); }

    std::int64_t integer(std::string_view name) const;
    std::int64_t integer(std::string_view name, std::int64_t fallback) const;
    bool flag(std::string_view name) const { return integer(name, 0) != 0; }
    double real(std::string_view name) const;
    double real(std::string_view name, double fallback) const;
    const std::string& text(std::string_view name) const;
    std::string text(std::string_view name, std::string_view fallback) const;
    Integers integers(std::string_view name) const;
    Integers integers(std::string_view name, Integers fallback) const;

    const Map& values() const { return values_; }
    bool operator==(const Attributes&) const = default;

private:
    const AttributeValue& at(std::string_view name) const;

    Map values_;
};

}  // namespace npu::umd
