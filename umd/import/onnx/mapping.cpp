// SPDX-License-Identifier: MIT
#include "umd/import/onnx/mapping.hpp"

#include <algorithm>
#include <limits>

namespace npu::umd::onnx {
namespace {

constexpr std::int64_t kMaxAttribute = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kMaxListValue = std::int64_t{1} << 40;

Integers within(Integers values, std::int64_t bound) {
    for (std::int64_t& value : values) {
        value = std::clamp(value, -bound, bound);
    }
    return values;
}

}  // namespace

bool Mapping::has_output(std::size_t index) const {
    return index < node.outputs.size() && read.contains(node.outputs[index]);
}

const Value& Mapping::in(std::size_t index) const {
    expect(has_input(index), "its input {} is missing", index);
    return *inputs[index];
}

std::optional<Value> Mapping::optional_in(std::size_t index) const {
    return has_input(index) ? inputs[index] : std::nullopt;
}

Values Mapping::all_inputs() const {
    Values values{in(0)};
    while (values.size() < inputs.size()) {
        values.push_back(in(values.size()));
    }
    return values;
}

const Value& Mapping::known(std::size_t index) const {
    if (!in(index).is_constant()) {
        fail(ErrorKind::Unsupported,
             "its input '{}' is known only at run time, but decides a shape or what is computed",
             node.inputs[index]);
    }
    return in(index);
}

Integers Mapping::list(std::size_t index) const {
    expect(in(index).rank() <= 1, "its input {} has the shape {}, and is no list", index,
           to_string(in(index).shape()));
    return within(known(index).integers(), kMaxListValue);
}

std::int64_t Mapping::number(std::size_t index) const {
    const Integers values = list(index);
    expect(values.size() == 1, "its input {} has {} values in place of one", index, values.size());
    return values[0];
}

std::optional<Integers> Mapping::setting(std::string_view name, std::size_t index) const {
    if (has(name)) {
        return within(attribute<Integers>(name), kMaxListValue);
    }
    return has_input(index) ? std::optional(list(index)) : std::nullopt;
}

std::int64_t Mapping::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
    return std::clamp(attribute(name, fallback), -kMaxAttribute, kMaxAttribute);
}

Integers Mapping::integers(std::string_view name, std::optional<Integers> fallback) const {
    return within(attribute(name, std::move(fallback)), kMaxAttribute);
}

float Mapping::real(std::string_view name, float fallback) const {
    return attribute<float>(name, fallback);
}

std::string Mapping::text(std::string_view name, std::string fallback) const {
    return attribute<std::string>(name, std::move(fallback));
}

std::size_t Mapping::axis(std::optional<std::int64_t> fallback) const {
    return resolve_axis(integer("axis", fallback), in().rank());
}

void expect_list(const Value& operand, std::int64_t length, std::string_view what) {
    expect(operand.shape() == Shape{length}, "its {} has the shape {} in place of [{}]", what,
           to_string(operand.shape()), length);
}

Value widened(const Value& x) {
    refuse_if(!is_float(x.type()), name_of(x.type()));
    return cast(x, DataType::Float32);
}

}  // namespace npu::umd::onnx
