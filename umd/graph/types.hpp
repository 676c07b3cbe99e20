// SPDX-License-Identifier: MIT
// Element types, shapes and quantization: the vocabulary of graphs and programs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace npu::umd {

// Programs store these values.
enum class DataType : std::uint8_t {
    Bool = 1,
    UInt8 = 2,
    Int8 = 3,
    UInt16 = 4,
    Int16 = 5,
    UInt32 = 6,
    Int32 = 7,
    Int64 = 8,
    Float16 = 10,
    BFloat16 = 11,
    Float32 = 12,
};

bool is_valid(DataType type);
bool is_float(DataType type);
std::int64_t size_of(DataType type);
std::string_view name_of(DataType type);  // as NumPy spells it

struct IntegerRange {
    std::int64_t min;
    std::int64_t max;
};
IntegerRange range_of(DataType integer_type);

// Extents, outermost first. A scalar has none.
using Shape = std::vector<std::int64_t>;
// Steps between neighbours along each dimension, in elements.
using Strides = std::vector<std::int64_t>;

inline constexpr std::size_t kMaxRank = 8;
inline constexpr std::int64_t kMaxTensorBytes = std::int64_t{1} << 32;

// Saturates, so that a hostile shape compares as too large.
std::int64_t element_count(const Shape& shape);
Strides dense_strides(const Shape& shape);
std::string to_string(const Shape& shape);  // "[1, 224, 224, 3]"

// The shapes whose extents lie between those of two.
struct ShapeRange {
    Shape least;
    Shape most;
};
std::string to_string(const ShapeRange& range);  // "[1, 1..512]"

// real = scale * (stored - zero_point). Without scales, stored values are the real ones.
struct Quantization {
    std::vector<float> scales;              // one, or one for each index along `axis`
    std::vector<std::int32_t> zero_points;  // as many
    std::int32_t axis = 0;

    bool present() const { return !scales.empty(); }
    bool per_channel() const { return scales.size() > 1; }
    float scale(std::size_t channel = 0) const {
        return present() ? scales[per_channel() ? channel : 0] : 1.0F;
    }
    std::int32_t zero_point() const { return present() ? zero_points[0] : 0; }
    bool operator==(const Quantization&) const = default;
};

// How a tensor's elements stand for numbers.
struct Encoding {
    Encoding(DataType stored, Quantization scales = {})
        : type(stored), quantization(std::move(scales)) {}
    bool operator==(const Encoding&) const = default;

    DataType type;
    Quantization quantization;
};

// Programs store these values.
enum class TensorRole : std::uint8_t {
    Intermediate = 0,
    Constant = 1,
    Input = 2,
    Output = 3,
    // Lasts from run to run, and is read when a node needs it. Its memory may overlap that of any
    // other state or output, so a read of it never changes places with a write to one of those.
    State = 4,
    // Like a state, but private to a run, which finds zeros in it. It carries values out of a
    // branch, and from one pass of a loop to the next.
    Variable = 5,
};

// All that there is to know of a tensor but its values.
struct TensorInfo {
    std::string name;
    TensorRole role = TensorRole::Intermediate;
    DataType type = DataType::Float32;
    Shape shape;
    Strides strides;  // of an input, output or state; empty means dense and row-major
    Quantization quantization;
    // Of an input of a program that covers a range of shapes: `shape` has the greatest extents.
    Shape least_shape = {};
    // Of an output whose extent along an axis depends on the data: the index of the output that
    // holds this extent. `shape` then has its bound, and the elements are dense in the true shape.
    std::int32_t counted_by = -1;
    std::int32_t counted_axis = 0;

    Encoding encoding() const { return {type, quantization}; }
    // Whether nodes may write it more than once.
    bool is_mutable() const { return role == TensorRole::State || role == TensorRole::Variable; }
    // From the first element to the end of the last.
    std::int64_t byte_size() const;
    // Throws InvalidArgument or Unsupported if the fields contradict each other or pass a limit.
    void validate() const;
};

}  // namespace npu::umd
