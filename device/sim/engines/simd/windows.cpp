// SPDX-License-Identifier: MIT
#include "device/sim/engines/simd/windows.hpp"

#include <algorithm>
#include <utility>

#include "device/sim/engines/simd/factors.hpp"
#include "device/sim/engines/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

bool needs_padding(const Convolution& conv) {
    const npu_window& window = conv.window;
    return window.pad_top != 0 || window.pad_left != 0 ||
           rows_under(window, conv.output.height) > conv.input.height ||
           columns_under(window, conv.output.width) > conv.input.width;
}

// Writes whole vectors, so rubbish follows.
void copy_flipped(const std::byte* from, std::size_t size, Bytes flip, std::byte* to) {
    std::size_t done = 0;
    for (; done + kVectorBytes <= size; done += kVectorBytes) {
        store(to + done, hn::Xor(load(kOf<std::uint8_t>, from + done), flip));
    }
    if (done < size) {
        store(to + done, hn::Xor(load_prefix(kOf<std::uint8_t>, from + done, size - done), flip));
    }
}

using Sums64 = hn::Vec<hn::ScalableTag<std::uint64_t>>;

// The sum of the lanes of each of four vectors, none of which reaches 2^32.
auto totals(const Sums64 (&sums)[4]) {
    const Sums64 ab = hn::Or(sums[0], hn::ShiftLeft<32>(sums[1]));
    const Sums64 cd = hn::Or(sums[2], hn::ShiftLeft<32>(sums[3]));
    return add_halves<4>(
        hn::Add(as<std::int32_t>(hn::InterleaveLower(kOf<std::uint64_t>, ab, cd)),
                as<std::int32_t>(hn::InterleaveUpper(kOf<std::uint64_t>, ab, cd))));
}

bool is_made_of_factors(const npu_mac& mac) {
    return mac.input_type == NPU_TYPE_F32 ||
           mac.input_type == (factors_of(mac) == Factors::Quads ? NPU_TYPE_U8 : NPU_TYPE_I16);
}

}  // namespace

Windows::Windows(const Convolution& conv, Sram sram, const Rectangles& rectangles)
    : conv_(conv),
      sram_(sram),
      offsets_(conv.mac),
      pixel_bytes_(conv.input.channels * factor_size(conv.mac)),
      in_place_(is_made_of_factors(conv.mac) && pixel_bytes_ % kStepBytes == 0 &&
                !needs_padding(conv)),
      pixel_pitch_(conv.input.pixel_stride),
      row_pitch_(conv.input.row_stride) {
    const npu_window& window = conv.window;
    const std::size_t taps = std::size_t{window.height} * window.width;
    if (!in_place_) {
        const std::size_t rows = rectangles.bands.largest();
        const std::size_t columns = rectangles.pieces.largest();
        const Int128 under = Int128{rows_under(window, rows)} * columns_under(window, columns);
        const Int128 read = Int128{rows} * columns * taps;
        apart_ = read < under;
        pixel_pitch_ = pixel_bytes_ * (apart_ ? taps : 1);
        row_pitch_ = pixel_pitch_ * (apart_ ? columns : columns_under(window, columns));
        patch_bytes_ = std::min(read, under) * pixel_bytes_;
    }
    const bool taps_abut = pixel_pitch_ * window.dilation_x == pixel_bytes_;
    runs_ = apart_      ? Runs{1, pixel_pitch_}
            : taps_abut ? Runs{window.height, window.width * pixel_bytes_}
                        : Runs{taps, pixel_bytes_};
}

void Windows::find_offsets(std::uint32_t* offsets) const {
    const npu_window& window = conv_.window;
    const std::size_t down = apart_ ? 1 : window.height;
    const std::size_t across = runs_.count / down;
    const std::uint32_t steps = runs_.steps_of_one();
    for (std::size_t i = 0; i < down; ++i) {
        for (std::size_t j = 0; j < across; ++j, offsets += steps) {
            const std::uint32_t run =
                i * window.dilation_y * row_pitch_ + j * window.dilation_x * pixel_pitch_;
            for (std::uint32_t step = 0; step < steps; ++step) {
                offsets[step] = run + step * NPU_LANE_BYTES;
            }
        }
    }
}

void Windows::find_windows(const Rectangle& rectangle, std::byte* patch,
                           const std::byte** windows) const {
    const npu_window& window = conv_.window;
    const std::byte* corner = patch;
    if (in_place_) {
        corner = sram_.pixel(conv_.input, tap_row(window, rectangle.y, 0),
                             tap_column(window, rectangle.x, 0));
    } else if (apart_) {
        copy_windows(rectangle, patch);
    } else {
        fill_patch(rectangle, patch);
    }
    const std::size_t down = (apart_ ? 1 : window.stride_y) * row_pitch_;
    const std::size_t across = (apart_ ? 1 : window.stride_x) * pixel_pitch_;
    for (std::size_t y = 0; y < rectangle.rows; ++y) {
        for (std::size_t x = 0; x < rectangle.columns; ++x) {
            *windows++ = corner + y * down + x * across;
        }
    }
}

void Windows::find_starts(const std::byte* const* windows, std::size_t count,
                          const std::uint32_t* offsets, std::int32_t* starts) const {
    if (offsets_.weight_zero_point == 0) {
        return fill(reinterpret_cast<std::byte*>(starts), count * sizeof *starts,
                    all<std::uint8_t>(0));
    }
    const Runs runs = runs_;
    const auto factor = hn::Set(hn::Full128<std::int32_t>(), -offsets_.weight_zero_point);
    for (std::size_t row = 0; row < count; row += 4) {
        Sums64 sums[4];
        clear(sums);
        for (std::size_t run = 0; run < runs.count; ++run) {
            const std::size_t offset = offsets[run * runs.steps_of_one()];
            for (std::size_t done = 0; done < runs.bytes; done += kVectorBytes) {
                NPU_UNROLL(4)
                for (std::size_t i = 0; i < 4; ++i) {
                    const std::byte* from = windows[std::min(row + i, count - 1)] + offset + done;
                    sums[i] = hn::Add(sums[i], hn::SumsOf8(load_prefix(
                                                   kOf<std::uint8_t>, from,
                                                   std::min(runs.bytes - done, kVectorBytes))));
                }
            }
        }
        store(starts + row, hn::Mul(totals(sums), factor));
    }
}

void Windows::fill_patch(const Rectangle& rectangle, std::byte* patch) const {
    const npu_feature_map& input = conv_.input;
    const std::int64_t top = tap_row(conv_.window, rectangle.y, 0);
    const std::int64_t left = tap_column(conv_.window, rectangle.x, 0);
    const std::size_t rows = rows_under(conv_.window, rectangle.rows);
    const std::size_t columns = columns_under(conv_.window, rectangle.columns);
    const auto [begin, end] = Inside(input, left, columns);
    const Bytes zero_point = all(static_cast<std::uint8_t>(offsets_.input_zero_point));
    for (std::size_t i = 0; i < rows; ++i, patch += row_pitch_) {
        const std::byte* row = sram_.find_pixel(input, top + i, left + begin);
        if (row == nullptr) {
            fill(patch, columns * pixel_bytes_, zero_point);
            continue;
        }
        fill(patch, begin * pixel_bytes_, zero_point);
        convert(row, end - begin, input.pixel_stride, patch + begin * pixel_bytes_, pixel_bytes_);
        fill(patch + end * pixel_bytes_, (columns - end) * pixel_bytes_, zero_point);
    }
}

// In the order in which they lie, so that each tap covers the rubbish of the last.
void Windows::copy_windows(const Rectangle& rectangle, std::byte* patch) const {
    const npu_window& window = conv_.window;
    const npu_feature_map& input = conv_.input;
    const Bytes zero_point = all(static_cast<std::uint8_t>(offsets_.input_zero_point));
    const bool taps_are_whole = pixel_bytes_ % kVectorBytes == 0 || pixel_pitch_ == pixel_bytes_;
    const std::size_t together = taps_are_whole ? rectangle.columns : 1;
    for (std::uint32_t y = 0; y < rectangle.rows; ++y) {
        for (std::uint32_t x = 0; x < rectangle.columns; x += together) {
            std::byte* to = patch + y * row_pitch_ + x * pixel_pitch_;
            for (std::uint32_t tap = 0; tap < std::uint32_t{window.height} * window.width;
                 ++tap, to += pixel_bytes_) {
                const std::int64_t row = tap_row(window, rectangle.y + y, tap / window.width);
                std::int64_t column = tap_column(window, rectangle.x + x, tap % window.width);
                for (std::size_t i = 0; i < together;) {
                    std::size_t count = 1;
                    if (const std::byte* from = sram_.find_pixel(input, row, column)) {
                        count = std::min<std::size_t>(
                            together - i, npu_divide_up(input.width - column, window.stride_x));
                        convert(from, count, std::size_t{input.pixel_stride} * window.stride_x,
                                to + i * pixel_pitch_, pixel_pitch_);
                    } else {
                        fill(to + i * pixel_pitch_, pixel_bytes_, zero_point);
                    }
                    i += count;
                    column += static_cast<std::int64_t>(count) * window.stride_x;
                }
            }
        }
    }
}

void Windows::convert(const std::byte* from, std::size_t pixels, std::size_t stride, std::byte* to,
                      std::size_t pitch) const {
    const npu_mac& mac = conv_.mac;
    const std::size_t size = size_of(mac.input_type);
    std::size_t count = conv_.input.channels;
    if (stride == count * size && pitch == pixel_bytes_) {
        count *= std::exchange(pixels, 1);
    }
    if (size == factor_size(mac)) {
        const Bytes flip = all(offsets_.input_flip);
        for (std::size_t x = 0; x < pixels; ++x) {
            copy_flipped(from + x * stride, count * size, flip, to + x * pitch);
        }
        return;
    }
    with_widener(
        mac.input_type, mac.input_zero_point, end_of(sram_, conv_.input, mac.input_type),
        [&](const auto& widener) { widener.widen(from, count, to, pixels, stride, pitch); });
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
