// SPDX-License-Identifier: MIT
// COPY within SRAM, where the source is contiguous along one dimension and the destination along
// another.
#include "device/sim/engines/simd/transpose.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/strided_copy.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr std::uint32_t kTaskElements = 16 << 10;

// Element (row, column) goes from from + row * from_stride + column * size, to
// to + column * to_stride + row * size.
struct Matrix {
    void copy_singly(std::uint32_t first_row, std::uint32_t first_column,
                     std::uint32_t end_row) const {
        for (std::ptrdiff_t row = first_row; row < end_row && first_column < columns; ++row) {
            StridedCopy{to + first_column * to_stride + row * size,
                        from + row * from_stride + first_column * size,
                        size,
                        columns - first_column,
                        to_stride,
                        size}
                .perform();
        }
    }

    const std::byte* from;
    std::byte* to;
    std::ptrdiff_t from_stride;
    std::ptrdiff_t to_stride;
    std::ptrdiff_t size;
    std::uint32_t rows;
    std::uint32_t columns;
};

void transpose_words(Matrix m) {
    const std::uint32_t rows = m.rows / kVectorLanes * kVectorLanes;
    const std::uint32_t columns = m.columns / 4 * 4;
    for (std::ptrdiff_t row = 0; row < rows; row += kVectorLanes) {
        for (std::ptrdiff_t column = 0; column < columns; column += 4) {
            Ints taken[4];
            load_columns(kOf<std::int32_t>, m.from + row * m.from_stride + column * 4,
                         m.from_stride, taken);
            for (std::ptrdiff_t i = 0; i < 4; ++i) {
                store(m.to + (column + i) * m.to_stride + row * 4, taken[i]);
            }
        }
    }
    m.copy_singly(0, columns, rows);
    m.copy_singly(rows, 0, m.rows);
}

// The planes of a picture's colours become its pixels.
template <typename T>
void interleave_three(Matrix m) {
    constexpr std::size_t kCount = kVectorBytes / sizeof(T);
    std::uint32_t column = 0;
    for (; column + kCount <= m.columns; column += kCount) {
        const auto plane = [&](std::ptrdiff_t row) {
            return load(kOf<T>, m.from + row * m.from_stride + column * sizeof(T));
        };
        T pixels[3 * kCount];
        hn::StoreInterleaved3(plane(0), plane(1), plane(2), kOf<T>, pixels);
        std::memcpy(m.to + column * m.to_stride, pixels, sizeof pixels);
    }
    m.copy_singly(0, column, m.rows);
}

int contiguous_dimension(const npu_cmd_copy& command, const npu_dma_operand& operand) {
    int d = NPU_DIMS - 1;
    while (d >= 0 && (command.extent[d] == 1 || operand.stride[d] != command.run)) {
        --d;
    }
    return operand.region == NPU_REGION_SRAM ? d : -1;
}

}  // namespace

bool run(const npu_cmd_copy& command, Sram sram, Workers& workers) {
    const int across = contiguous_dimension(command, command.source);
    const int down = contiguous_dimension(command, command.destination);
    if (across < 0 || down < 0 || across == down || command.source.stride[down] < 0) {
        return false;
    }
    Extents outer = std::to_array(command.extent);
    const Matrix whole{nullptr,
                       nullptr,
                       command.source.stride[down],
                       command.destination.stride[across],
                       command.run,
                       std::exchange(outer[down], 1),
                       std::exchange(outer[across], 1)};
    const bool of_three = whole.rows == 3 && whole.to_stride == 3 * whole.size;
    if (of_three ? command.run != 1 && command.run != 4
                 : command.run != 4 || whole.rows < kVectorLanes || whole.columns < 4) {
        return false;
    }
    const auto transpose = !of_three          ? transpose_words
                           : command.run == 1 ? interleave_three<std::uint8_t>
                                              : interleave_three<std::uint32_t>;
    const auto width =
        static_cast<std::uint32_t>(round_up(npu_divide_up(kTaskElements, whole.rows), 64));
    const std::uint32_t pieces = npu_divide_up(whole.columns, width);
    workers.split(count_of(outer) * pieces, kTaskElements / (whole.rows * whole.columns),
                  [&](std::uint32_t begin, std::uint32_t end) {
                      for (; begin < end; ++begin) {
                          Position corner = position_at(outer, begin / pieces);
                          corner[across] = begin % pieces * width;
                          Matrix piece = whole;
                          piece.from = sram.at(command.source.offset +
                                               offset_of(command.source.stride, corner));
                          piece.to = sram.at(command.destination.offset +
                                             offset_of(command.destination.stride, corner));
                          piece.columns = std::min(width, whole.columns - corner[across]);
                          transpose(piece);
                      }
                  });
    return true;
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
