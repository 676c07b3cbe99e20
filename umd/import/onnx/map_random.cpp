// SPDX-License-Identifier: MIT
// Random numbers. With a seed they are those of ONNX Runtime's CPU, run after run.
#include "umd/import/onnx/draws.hpp"

namespace npu::umd::onnx {
namespace {

constexpr std::int64_t kFloat = 1;
constexpr std::int64_t kInt32 = 6;

// As x86-64 converts a float to uint32.
std::optional<std::uint32_t> seed_of(const Mapping& m) {
    if (!m.has("seed") || !std::holds_alternative<double>(m.op.attributes.find("seed")->second)) {
        return {};
    }
    const float seed = m.real("seed", 0);
    return std::abs(seed) < 0x1p63F ? static_cast<std::uint32_t>(static_cast<std::int64_t>(seed))
                                    : 0;
}

DataType type_like_input(const Mapping& m) {
    return m.has("dtype") ? data_type(m.integer("dtype")) : m.in().type();
}

Value sample(const Mapping& m, Distribution distribution, const Shape& shape, DataType type) {
    expect(is_float(type), "it draws {} in place of floats", name_of(type));
    const Value x = draws(m, distribution, shape);
    if (distribution == Distribution::Normal) {
        return cast(x * m.real("scale", 1) + m.real("mean", 0), type);
    }
    return cast(x * (m.real("high", 1) - m.real("low", 0)) + m.real("low", 0), type);
}

Map of_shape(Distribution distribution) {
    return [=](Mapping& m) {
        return sample(m, distribution, m.values("shape"), data_type(m.integer("dtype", kFloat)));
    };
}

Map like_input(Distribution distribution) {
    return [=](Mapping& m) { return sample(m, distribution, m.shape(), type_like_input(m)); };
}

Value bernoulli(Mapping& m) {
    const Value x = draws(m, Distribution::Uniform, m.shape());
    return cast(compare("less", x, widened(m.in())), type_like_input(m));
}

Value multinomial(Mapping& m) {
    const DataType type = data_type(m.integer("dtype", kInt32));
    const std::int64_t samples = m.integer("sample_size", 1);
    expect(type == DataType::Int32 || type == DataType::Int64, "its classes cannot be {}",
           name_of(type));
    expect(m.in().rank() == 2 && samples > 0, "it cannot take {} samples from the shape {}",
           samples, m.shape());
    const Value x = draws(m, Distribution::FineUniform, {m.shape()[0], samples});
    return cast(apply("categorical", {m.in(), x}), type);
}

}  // namespace

Value draws(const Mapping& m, Distribution distribution, const Shape& shape) {
    // Each pass of a loop would see the same numbers.
    const Source& source = m.tensors.source;
    const auto is_this = [&](const SourceOperator& op) { return &op == &m.op; };
    refuse_if(source.bodies.size() > 1 && std::ranges::none_of(source.bodies[0].operators, is_this),
              "a place inside a branch or a loop");
    expect(!m.op.outputs.empty() && m.op.outputs[0] != kNoTensor, "it has no output");
    return noise(m.builder, {distribution, seed_of(m)}, shape,
                 source.tensors[m.op.outputs[0]].name);
}

Mappers random_mappers() {
    using enum Distribution;
    return {
        {"Bernoulli", bernoulli, "dtype seed"},
        {"Multinomial", multinomial, "dtype sample_size seed"},
        {"RandomNormal", of_shape(Normal), "dtype mean scale seed shape"},
        {"RandomNormalLike", like_input(Normal), "dtype mean scale seed"},
        {"RandomUniform", of_shape(Uniform), "dtype high low seed shape"},
        {"RandomUniformLike", like_input(Uniform), "dtype high low seed"},
    };
}

}  // namespace npu::umd::onnx
