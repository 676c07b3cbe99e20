// SPDX-License-Identifier: MIT
// Codes are worked out in fp32, which holds them exactly, so that the steps join in chains.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "plugins/ggml/ops/encoded.hpp"

namespace npu::ggml {
namespace {

struct Rounded {
    Values factors;
    Value codes;
};

// Or 0, where x is.
Value quotient(Builder& b, float number, const Value& x) {
    const Value zero = b.constant(0.0F);
    return b.select(b.compare("equal", x, zero), zero, b.compute("div", {b.constant(number), x}));
}

// The first element of each block that has its greatest magnitude.
Value extreme(Builder& b, const Value& x) {
    const Value place =
        b.results("arg_max", {b.compute("abs", {x})}, {{"axis", std::int64_t{1}}})[0];
    return b.move("gather", {x, b.reshape(place, {x.shape[0], 1})},
                  {{"axis", std::int64_t{1}}, {"batch_dims", std::int64_t{1}}});
}

Rounded eight_bits(Builder& b, const Value& x) {
    const Value most = b.reduce("reduce_max", b.compute("abs", {x}));
    const Value steps = b.compute("round", {b.compute("mul", {x, quotient(b, 127, most)})});
    return {{b.by("div", most, 127)}, b.by("add", steps, 128)};
}

Value nearest_code(Builder& b, const Value& x, const Value& scale, double zero, int bits) {
    const Value steps = b.compute("mul", {x, quotient(b, 1, scale)});
    return b.by("minimum", b.compute("floor", {b.by("add", steps, zero + 0.5)}), (1 << bits) - 1);
}

Rounded symmetric(Builder& b, const Value& x, int bits) {
    const double zero = 1 << (bits - 1);
    const Value scale = b.by("div", extreme(b, x), -zero);
    return {{scale}, nearest_code(b, x, scale, zero, bits)};
}

Rounded with_minimum(Builder& b, const Value& x, int bits) {
    const Value least = b.reduce("reduce_min", x);
    const Value scale =
        b.by("div", b.compute("sub", {b.reduce("reduce_max", x), least}), (1 << bits) - 1);
    return {{scale, least}, nearest_code(b, b.compute("sub", {x, least}), scale, 0, bits)};
}

// The scale is then fitted to the chosen values, with each element's square as its weight.
Rounded non_linear(Builder& b, const Value& x) {
    // The nearest value changes only at multiples of a half.
    constexpr int kHalves = 256;
    const Value& nearest = b.shared("nearest non-linear values", [&] {
        std::vector<float> table;
        for (int halves = -kHalves; halves < kHalves; ++halves) {
            table.push_back(std::ranges::min(kNonLinearValues, {}, [&](int value) {
                return std::abs(4 * value - 2 * halves - 1);
            }));
        }
        return Values{b.reals(table, {std::ssize(table)})};
    })[0];
    const Value inverse = quotient(b, 2, b.by("div", extreme(b, x), kNonLinearValues[0]));
    const Value halves = b.compute("floor", {b.compute("mul", {x, inverse})});
    const Value place = b.by("minimum", b.by("maximum", halves, -kHalves), kHalves - 1);
    const Value values = b.gather(nearest, 0, b.cast(b.by("add", place, kHalves), NPU_DTYPE_INT32));

    const Value weighted = b.compute("mul", {b.compute("mul", {x, x}), values});
    const Value norm = b.reduce("sum", b.compute("mul", {weighted, values}));
    const Value fitted = b.compute("div", {b.reduce("sum", b.compute("mul", {weighted, x})), norm});
    const Value zero = b.constant(0.0F);
    return {{b.select(b.compare("less", zero, norm), fitted, zero)}, b.by("add", values, 128)};
}

Rounded rounded(Builder& b, const Value& x, ggml_type type, int bits) {
    switch (type) {
    case GGML_TYPE_Q8_0: return eight_bits(b, x);
    case GGML_TYPE_Q4_0:
    case GGML_TYPE_Q5_0: return symmetric(b, x, bits);
    case GGML_TYPE_Q4_1:
    case GGML_TYPE_Q5_1: return with_minimum(b, x, bits);
    case GGML_TYPE_IQ4_NL: return non_linear(b, x);
    default: throw Unsupported(fmt::format("it quantizes to {}", ggml_type_name(type)));
    }
}

Value place_values(Builder& b) {
    return b.reals({1, 2, 4, 8, 16, 32, 64, 128}, {8, 1});
}

// <hw/block_format.h> has the place of each bit.
Value packed(Builder& b, const Value& codes, int bits) {
    Value rows = b.reshape(codes, {codes.shape[0], 8, NPU_LANE_BYTES});
    if (bits == 8) {
        return rows;
    }
    const auto nibbles = [&](const Value& low) {
        return b.compute("add", {b.slice(low, 1, 0, 4), b.by("mul", b.slice(low, 1, 4, 4), 16)});
    };
    if (bits == 4) {
        return nibbles(rows);
    }
    const Value high = b.compute("floor", {b.by("div", rows, 16)});
    const Value placed = b.compute("mul", {high, place_values(b)});
    return b.join(
        {nibbles(b.compute("sub", {rows, b.by("mul", high, 16)})), b.reduce("sum", placed, 1)}, 1);
}

Value unpacked(Builder& b, const Value& rows, int bits) {
    if (bits == 8) {
        return rows;
    }
    const auto quotient_and_rest = [&](const Value& x, double divisor) {
        const Value whole = b.compute("floor", {b.by("mul", x, 1 / divisor)});
        return std::pair(whole, b.compute("sub", {x, b.by("mul", whole, divisor)}));
    };
    const auto [second, first] = quotient_and_rest(b.slice(rows, 1, 0, 4), 16);
    Value low = b.join({first, second}, 1);
    if (bits == 4) {
        return low;
    }
    const Value shifted = b.compute("div", {b.slice(rows, 1, 4, 1), place_values(b)});
    const Value high = quotient_and_rest(b.compute("floor", {shifted}), 2).second;
    return b.compute("add", {low, b.by("mul", high, 16)});
}

}  // namespace

Blocks quantize(Builder& b, const Value& x, ggml_type type, npu_block_format format) {
    Rounded result = rounded(b, x, type, format.bits);
    for (Value& factor : result.factors) {
        factor = b.cast(factor, NPU_DTYPE_FLOAT16);
    }
    return {result.factors, b.cast(packed(b, result.codes, format.bits), NPU_DTYPE_UINT8)};
}

Value dequantize(Builder& b, const Blocks& blocks, npu_block_format format) {
    const Value codes = unpacked(b, b.cast(blocks.codes, NPU_DTYPE_FLOAT32), format.bits);
    const Value rows = b.reshape(codes, {codes.shape[0], format.group});
    const Value scaled =
        b.compute("mul", {b.by("sub", rows, npu_code_zero(format)), blocks.factors[0]});
    return format.offsets != 0 ? b.compute("add", {scaled, blocks.factors[1]}) : scaled;
}

// The logarithm may be off only beside a power of two, where either exponent gives the same code.
Value to_float8(Builder& b, const Value& x) {
    constexpr double kGreatest = 448;
    constexpr double kLeastExponent = -6;
    constexpr float kNotANumber = 127;
    const Value size = b.by("minimum", b.compute("abs", {x}), kGreatest);
    const Value logarithm = b.by("mul", b.compute("log", {size}), std::numbers::log2e);
    const Value exponent = b.by("maximum", b.compute("floor", {logarithm}), kLeastExponent);
    const Value unit = b.compute("pow", {b.constant(2.0F), b.by("sub", exponent, 3)});
    const Value code = b.compute("add", {b.by("mul", b.by("sub", exponent, kLeastExponent), 8),
                                         b.compute("round", {b.compute("div", {size, unit})})});
    // The reciprocal shows the sign of a zero.
    const Value signs = b.compute("add", {x, b.compute("div", {b.constant(1.0F), x})});
    const Value is_negative = b.compare("less", signs, b.constant(0.0F));
    const Value with_sign = b.select(is_negative, b.by("add", code, 128), code);
    return b.cast(b.select(b.compare("equal", x, x), with_sign, b.constant(kNotANumber)),
                  NPU_DTYPE_UINT8);
}

Value from_float8(Builder& b, const Value& bytes) {
    const Value& numbers = b.shared("8-bit floats", [&] {
        std::vector<float> table(256, NAN);
        for (int code = 0; code < 127; ++code) {
            const int exponent = std::max(code / 8, 1);
            table[code] = std::ldexp(static_cast<float>(code + 8 - 8 * exponent), exponent - 10);
            table[code + 128] = -table[code];
        }
        return Values{b.reals(table, {256})};
    })[0];
    return b.gather(numbers, 0, b.cast(bytes, NPU_DTYPE_INT32));
}

}  // namespace npu::ggml
