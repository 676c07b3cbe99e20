// SPDX-License-Identifier: MIT
// Operators that make or take apart complex numbers, each of which is a last axis of 2.
#include "umd/import/tflite/complex.hpp"
#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

Value map_rfft2d(Mapping& m) {
    const Integers lengths = m.values(1);
    expect(m.in().rank() >= 2 && lengths.size() == 2 && lengths[0] > 0,
           "the lengths {} do not fit the shape {}", lengths, m.shape());
    expect(m.in().type() == DataType::Float32, "its input is not float32");
    const std::size_t rows = m.in().rank() - 2;
    Value x = sliced(m.in(), rows, 0, std::min(lengths[0], m.shape()[rows]));
    x = apply("fft", {reshaped(x, concatenated(x.shape(), {1}))},
              {{"length", lengths[1]}, {"onesided", 1}});
    if (lengths[0] == 1 && x.shape()[rows] == 1) {
        return x;
    }
    return apply("fft", {x}, {{"axis", -3}, {"length", lengths[0]}});
}

Value as_float32(const Mapping& m, const Value& x) {
    expect(m.output().type == DataType::Float32, "its output is not float32");
    return finish_as(m, x, shape_of_numbers(m));
}

Map part(std::int64_t index) {
    return [=](Mapping& m) {
        return as_float32(m, sliced(m.in(), shape_of_numbers(m).size(), index, 1));
    };
}

}  // namespace

Mappers signal_mappers() {
    return {
        {"COMPLEX_ABS", [](Mapping& m) { return as_float32(m, apply("magnitude", {m.in()})); }},
        {"IMAG", part(1)},
        {"REAL", part(0)},
        {"RFFT2D", map_rfft2d},
    };
}

}  // namespace npu::umd::tflite
