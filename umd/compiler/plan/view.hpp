// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "umd/graph/attributes.hpp"
#include "umd/graph/types.hpp"

namespace npu::umd {

// An index into Plan::buffers.
using BufferId = std::int32_t;
inline constexpr BufferId kNoBuffer = -1;

// A strided block of elements in a buffer. Slicing, transposing and broadcasting move no data.
struct View {
    BufferId buffer = kNoBuffer;
    DataType type = DataType::UInt8;
    std::int64_t offset = 0;  // in bytes, of the first element
    Shape shape;
    std::vector<std::int64_t> strides;  // in bytes

    static View dense(BufferId buffer, DataType type, Shape shape);

    // Whether the two have the same elements at each position.
    bool operator==(const View& other) const;

    bool present() const { return buffer != kNoBuffer; }
    std::size_t rank() const { return shape.size(); }
    bool is_dense() const;
    // Whether the last dimension is contiguous and none runs backwards.
    bool has_rows() const;

    View sliced(std::size_t axis, std::int64_t begin, std::int64_t count,
                std::int64_t step = 1) const;
    View indexed(std::size_t axis, std::int64_t index) const;         // drops the axis
    View with_axis(std::size_t axis, std::int64_t extent = 1) const;  // repeats along a new axis
    View transposed(const Integers& permutation) const;
    View swapped(std::size_t a, std::size_t b) const;
    View broadcast(const Shape& target) const;
    // Nothing, if the elements would have to move.
    std::optional<View> reshaped(const Shape& target) const;
};

// Gives views of one shape the fewest dimensions that address the same elements in the same order,
// then pads them at the front to `min_rank`. Absent views are passed over.
void coalesce(const std::vector<View*>& views, std::size_t min_rank);

}  // namespace npu::umd
