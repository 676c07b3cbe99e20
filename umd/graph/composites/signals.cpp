// SPDX-License-Identifier: MIT
// Fourier transforms. A complex number is a last axis of 2, and a real one a last axis of 1.
#include <fmt/ranges.h>

#include <bit>
#include <map>
#include <numbers>
#include <utility>

#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

// The kernel needs 40 bytes of SRAM for each number of a row, and the smallest has 48 KiB for it.
constexpr std::int64_t kLongestInKernel = 1024;
// The kernel's time goes with each prime factor. Beyond this one, a convolution is quicker.
constexpr std::int64_t kGreatestRadix = 61;
// These keep a transform's tables within what a graph may have.
constexpr std::int64_t kLongest = 1 << 24;
constexpr std::int64_t kLongestConvolved = 1 << 21;

bool has_small_factors(std::int64_t n) {
    for (std::int64_t factor = 2; factor <= kGreatestRadix; ++factor) {
        while (n % factor == 0) {
            n /= factor;
        }
    }
    return n == 1;
}

// The nearest to its square root from below, if the kernel takes that.
std::int64_t middle_divisor(std::int64_t n) {
    auto divisor = std::min(static_cast<std::int64_t>(std::sqrt(n)), kLongestInKernel);
    while (n % divisor != 0) {
        --divisor;
    }
    return divisor;
}

// The list of exp(-2 pi i * numerator(k) / denominator). Quarter turns are exact.
template <typename Numerator>
Value turns(Builder& builder, std::int64_t count, std::int64_t denominator, Numerator numerator) {
    std::vector<float> parts;
    parts.reserve(2 * count);
    for (std::int64_t k = 0; k < count; ++k) {
        const std::int64_t quarters = 4 * (numerator(k) % denominator);
        const double angle = std::numbers::pi / 2 * static_cast<double>(quarters % denominator) /
                             static_cast<double>(denominator);
        double re = std::cos(angle);
        double im = -std::sin(angle);
        for (std::int64_t i = 0; i < quarters / denominator; ++i) {
            re = std::exchange(im, -re);
        }
        parts.insert(parts.end(), {static_cast<float>(re), static_cast<float>(im)});
    }
    return reshaped(builder.reals(parts), {count, 2});
}

// Cut short, or followed by zeros.
Value fitted(const Value& x, std::size_t axis, std::int64_t extent) {
    Integers amounts(2 * x.rank());
    amounts[2 * axis + 1] = std::max<std::int64_t>(extent - x.shape()[axis], 0);
    return padded(sliced(x, axis, 0, std::min(extent, x.shape()[axis])), amounts);
}

Value product(const Value& x, const Value& w, bool conjugate) {
    return apply("builtin.complex_product", {x, w}, {{"conjugate", conjugate ? 1 : 0}});
}

// What is wanted of each row.
struct Transform {
    std::int64_t length;
    bool inverse = false;
    std::int64_t kept = length;  // results, from the first
    double scale = 1;
};

// Transforms rows: x is [rows, at most the length, 1 or 2], and the result [rows, kept, 2].
class Fourier {
public:
    explicit Fourier(Builder& builder) : builder_(builder) {}

    Value operator()(const Value& x, const Transform& t) {
        if (!has_small_factors(t.length)) {
            return by_convolution(x, t);
        }
        if (t.length > kLongestInKernel) {
            return by_matrix(x, t);
        }
        return apply("builtin.fft", {x, turns_of(1, t.length)},
                     {{"kept", t.kept}, {"inverse", t.inverse ? 1 : 0}, {"scale", t.scale}});
    }

private:
    // For one row, the kernel's. For more, entry [i, j] makes i * j of rows * columns steps.
    Value turns_of(std::int64_t rows, std::int64_t columns) {
        Value& table = tables_[{rows, columns}];
        if (!table) {
            table = turns(builder_, rows * columns, rows * columns, [&](std::int64_t k) {
                return rows == 1 ? k : k / columns * (k % columns);
            });
        }
        return table;
    }

    // The four-step algorithm: each row becomes a matrix, which is transformed down its columns,
    // turned, transformed along its rows, and read out by columns.
    Value by_matrix(const Value& x, const Transform& t) {
        const std::int64_t rows = x.shape()[0];
        const std::int64_t width = middle_divisor(t.length);
        const std::int64_t height = t.length / width;
        const auto by_columns = [&](const Value& flat, std::int64_t down, std::int64_t across) {
            const std::int64_t parts = flat.shape().back();
            return reshaped(swapped(reshaped(flat, {rows, down, across, parts}), 1, 2),
                            {rows * across, down, parts});
        };
        Value y = (*this)(by_columns(fitted(x, 1, t.length), height, width), {height, t.inverse});
        y = product(reshaped(y, {rows, t.length, 2}), turns_of(width, height), t.inverse);
        y = (*this)(by_columns(y, width, height), {width, t.inverse, width, t.scale});
        return sliced(reshaped(by_columns(y, height, width), {rows, t.length, 2}), 1, 0, t.kept);
    }

    // Bluestein's algorithm: j * k is (j^2 + k^2 - (k - j)^2) / 2, so the transform is a
    // convolution with a chirp, and that can be done by transforms of a power of two.
    Value by_convolution(const Value& x, const Transform& t) {
        const std::int64_t n = t.length;
        refuse_if(n > kLongestConvolved, "a length above 2^21 that has a prime factor above 61");
        const auto length = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * n - 1));
        const Value chirp = turns(builder_, n, 2 * n, [&](std::int64_t k) {
            return t.inverse ? 2 * n * n - k * k : k * k;
        });
        const Value filter =
            joined({fitted(chirp, 0, length - n + 1), sliced(chirp, 0, n - 1, n - 1, -1)}, 0);
        // It is symmetric, so the spectrum of its conjugate is the conjugate of its spectrum.
        const Value response = (*this)(reshaped(filter, {1, length, 2}),
                                       {length, false, length, 1 / static_cast<double>(length)});

        Value y = (*this)(product(fitted(fitted(x, 1, n), 2, 2), chirp, false), {length});
        y = (*this)(product(y, reshaped(response, {length, 2}), true),
                    {length, true, t.kept, t.scale});
        return product(y, sliced(chirp, 0, 0, t.kept), false);
    }

    Builder& builder_;
    std::map<std::pair<std::int64_t, std::int64_t>, Value> tables_;
};

// The whole spectrum of a real signal, from its first half.
Value mirrored(const Value& x, std::int64_t length) {
    const Value half = fitted(fitted(x, 1, length / 2 + 1), 2, 2);
    const std::int64_t rest = (length - 1) / 2;
    if (rest == 0) {
        return half;
    }
    return joined({half, sliced(half, 1, rest, rest, -1) * x.builder().reals({1, -1})}, 1);
}

Values fft(const Call& c, const Encoding& result) {
    const std::int64_t axis = c.attributes().integer("axis");
    const Shape given = c.in().shape();
    expect(given.back() == 1 || given.back() == 2,
           "its input has the shape {}, whose last extent is neither 1 nor 2", given);
    expect(axis + 1 < std::ssize(given), "its axis is that of the real and imaginary parts");
    const bool inverse = c.attributes().flag("inverse");
    const bool onesided = c.attributes().flag("onesided");
    const bool gives_reals = inverse && onesided;
    const std::int64_t length =
        c.attributes().integer("length", gives_reals ? 2 * (given[axis] - 1) : given[axis]);
    expect(length > 0, "its length is {}", length);
    refuse_if(length > kLongest, "a length above 2^24");

    Value x = swapped(widened(c.in()), axis, -2);
    Shape shape = dimensions(x.shape(), 0, x.rank() - 2);
    x = reshaped(x, {element_count(shape), given[axis], given.back()});
    x = gives_reals ? mirrored(x, length) : sliced(x, 1, 0, std::min(length, given[axis]));
    x = Fourier(c.builder)(x, {length, inverse, onesided && !inverse ? length / 2 + 1 : length,
                               inverse ? 1 / static_cast<double>(length) : 1});
    x = gives_reals ? sliced(x, 2, 0, 1) : x;
    shape = concatenated(shape, dimensions(x.shape(), 1, 3));
    return {cast(swapped(reshaped(x, shape), axis, -2), result.type)};
}

Values magnitude(const Call& c, const Encoding& result) {
    return {cast(apply("builtin.magnitude", {widened(c.in())}), result.type)};
}

}  // namespace

Operators composite_signals() {
    return {
        composite(
            "fft",
            "The discrete Fourier transform along an axis, by default the last but one, of x "
            "[..., 1 or 2], which is real or complex. x is cut or padded to `length`. With "
            "`onesided` the spectrum has only its first length / 2 + 1 numbers, and the "
            "`inverse` is real. The length is at most 2^24, or with a prime factor above 61, "
            "2^21.",
            {1, 1},
            {{"axis", Axis, -2}, omissible("length", Integer), flag("inverse"), flag("onesided")},
            fft),
        composite("magnitude", "The absolute values of complex numbers [..., 2].", {1, 1}, {},
                  magnitude),
    };
}

}  // namespace npu::umd
