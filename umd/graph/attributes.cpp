// SPDX-License-Identifier: MIT
#include "umd/graph/attributes.hpp"

#include <cmath>

#include "umd/common/error.hpp"

namespace npu::umd {
namespace {

[[noreturn]] void wrong_type(std::string_view name, std::string_view wanted) {
    fail(ErrorKind::InvalidArgument, "the attribute '{}' must be {}", name, wanted);
}

}  // namespace

void Attributes::set(std::string_view name, AttributeValue value) {
    values_.insert_or_assign(std::string(name), std::move(value));
}

const AttributeValue& Attributes::at(std::string_view name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) {
        fail(ErrorKind::InvalidArgument, "the attribute '{}' is missing", name);
    }
    return found->second;
}

std::int64_t Attributes::integer(std::string_view name) const {
    if (const auto* value = std::get_if<std::int64_t>(&at(name))) {
        return *value;
    }
    wrong_type(name, "an integer");
}

std::int64_t Attributes::integer(std::string_view name, std::int64_t fallback) const {
    return has(name) ? integer(name) : fallback;
}

double Attributes::real(std::string_view name) const {
    if (const auto* value = std::get_if<std::int64_t>(&at(name))) {
        return static_cast<double>(*value);
    }
    if (const auto* value = std::get_if<double>(&at(name)); value && !std::isnan(*value)) {
        return *value;
    }
    wrong_type(name, "a number");
}

double Attributes::real(std::string_view name, double fallback) const {
    return has(name) ? real(name) : fallback;
}

const std::string& Attributes::text(std::string_view name) const {
    if (const auto* value = std::get_if<std::string>(&at(name))) {
        return *value;
    }
    wrong_type(name, "a string");
}

std::string Attributes::text(std::string_view name, std::string_view fallback) const {
    return has(name) ? text(name) : std::string(fallback);
}

Integers Attributes::integers(std::string_view name) const {
    if (const auto* value = std::get_if<std::int64_t>(&at(name))) {
        return {*value};
    }
    if (const auto* values = std::get_if<Integers>(&at(name))) {
        return *values;
    }
    wrong_type(name, "a list of integers");
}

Integers Attributes::integers(std::string_view name, Integers fallback) const {
    return has(name) ? integers(name) : std::move(fallback);
}

}  // namespace npu::umd
