// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx512/windows.hpp"

#include <algorithm>

#include "device/sim/engines/avx2/factors.hpp"
#include "device/sim/engines/avx512/lanes.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

bool needs_padding(const Convolution& conv) {
    const npu_window& window = conv.window;
    return window.pad_top != 0 || window.pad_left != 0 ||
           rows_under(window, conv.output.height) > conv.input.height ||
           columns_under(window, conv.output.width) > conv.input.width;
}

// These two write whole vectors, so rubbish follows.
void fill(std::byte* to, std::size_t size, __m512i value) {
    for (std::size_t done = 0; done < size; done += sizeof value) {
        store(to + done, value);
    }
}

void copy_flipped(const std::byte* from, std::size_t size, __m512i flip, std::byte* to) {
    std::size_t done = 0;
    for (; done + sizeof flip <= size; done += sizeof flip) {
        store(to + done, _mm512_xor_si512(load(from + done), flip));
    }
    if (done < size) {
        const __m512i last = _mm512_maskz_loadu_epi8(first(size - done), from + done);
        store(to + done, _mm512_xor_si512(last, flip));
    }
}

// The sums of the 64-bit elements of each of four vectors, none of which reaches 2^32.
__m128i totals(const __m512i (&sums)[4]) {
    const __m512i ab = _mm512_or_si512(sums[0], _mm512_slli_epi64(sums[1], 32));
    const __m512i cd = _mm512_or_si512(sums[2], _mm512_slli_epi64(sums[3], 32));
    const __m512i all =
        _mm512_add_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
    const __m256i half =
        _mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64(all, 1));
    return _mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
}

}  // namespace

Windows::Windows(const Convolution& conv, Sram sram, const Rectangles& rectangles)
    : conv_(conv),
      sram_(sram),
      factors_(conv.mac),
      pixel_bytes_(conv.input.channels * (is_float(conv.mac.input_type) ? sizeof(float) : 1)),
      in_place_((conv.mac.input_type == NPU_TYPE_U8 || conv.mac.input_type == NPU_TYPE_F32) &&
                pixel_bytes_ % NPU_LANE_BYTES == 0 && !needs_padding(conv)),
      pixel_pitch_(in_place_ ? conv.input.pixel_stride : pixel_bytes_),
      row_pitch_(in_place_
                     ? conv.input.row_stride
                     : columns_under(conv.window, rectangles.pieces.largest()) * pixel_bytes_),
      patch_rows_(in_place_ ? 0 : rows_under(conv.window, rectangles.bands.largest())) {
    const npu_window& window = conv.window;
    const bool taps_abut = pixel_pitch_ * window.dilation_x == pixel_bytes_;
    runs_ = taps_abut ? Runs{window.height, window.width * pixel_bytes_}
                      : Runs{std::size_t{window.height} * window.width, pixel_bytes_};
}

Int128 Windows::patch_bytes() const {
    return Int128{patch_rows_} * row_pitch_ + sizeof(Lanes);
}

void Windows::find_offsets(std::uint32_t* offsets) const {
    const npu_window& window = conv_.window;
    const std::size_t across = runs_.count / window.height;
    const std::uint32_t steps = runs_.steps_of_one();
    for (std::size_t i = 0; i < window.height; ++i) {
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
    } else {
        fill_patch(rectangle, patch);
    }
    const std::size_t down = window.stride_y * row_pitch_;
    const std::size_t across = window.stride_x * pixel_pitch_;
    for (std::size_t y = 0; y < rectangle.rows; ++y) {
        for (std::size_t x = 0; x < rectangle.columns; ++x) {
            *windows++ = corner + y * down + x * across;
        }
    }
}

void Windows::find_starts(const std::byte* const* windows, std::size_t count,
                          const std::uint32_t* offsets, std::int32_t* starts) const {
    if (factors_.weight_zero_point == 0) {
        return fill(reinterpret_cast<std::byte*>(starts), count * sizeof *starts, __m512i{});
    }
    const Runs runs = runs_;
    const __m128i factor = _mm_set1_epi32(-factors_.weight_zero_point);
    for (std::size_t row = 0; row < count; row += 4) {
        __m512i sums[4] = {};
        for (std::size_t run = 0; run < runs.count; ++run) {
            const std::size_t offset = offsets[run * runs.steps_of_one()];
            for (std::size_t done = 0; done < runs.bytes; done += sizeof(Lanes)) {
                const std::uint64_t mask = first(runs.bytes - done);
                NPU_UNROLL(4)
                for (std::size_t i = 0; i < 4; ++i) {
                    const std::byte* from = windows[std::min(row + i, count - 1)] + offset + done;
                    sums[i] = _mm512_add_epi64(
                        sums[i], _mm512_sad_epu8(_mm512_maskz_loadu_epi8(mask, from), __m512i{}));
                }
            }
        }
        _mm_storeu_si128(reinterpret_cast<__m128i*>(starts + row),
                         _mm_mullo_epi32(totals(sums), factor));
    }
}

void Windows::fill_patch(const Rectangle& rectangle, std::byte* patch) const {
    const npu_feature_map& input = conv_.input;
    const std::int64_t top = tap_row(conv_.window, rectangle.y, 0);
    const std::int64_t left = tap_column(conv_.window, rectangle.x, 0);
    const std::size_t rows = rows_under(conv_.window, rectangle.rows);
    const std::size_t columns = columns_under(conv_.window, rectangle.columns);
    const auto [begin, end] = Inside(input, left, columns);
    const __m512i zero_point = _mm512_set1_epi8(static_cast<char>(factors_.input_zero_point));
    for (std::size_t i = 0; i < rows; ++i, patch += row_pitch_) {
        const std::byte* row = sram_.find_pixel(input, top + i, left + begin);
        if (row == nullptr) {
            fill(patch, columns * pixel_bytes_, zero_point);
            continue;
        }
        fill(patch, begin * pixel_bytes_, zero_point);
        convert(row, end - begin, patch + begin * pixel_bytes_);
        fill(patch + end * pixel_bytes_, (columns - end) * pixel_bytes_, zero_point);
    }
}

void Windows::convert(const std::byte* from, std::size_t pixels, std::byte* to) const {
    const npu_feature_map& input = conv_.input;
    const ElementType type = conv_.mac.input_type;
    const std::size_t stride = input.pixel_stride;
    const std::size_t bytes = pixel_bytes_;
    const __m512i flip = _mm512_set1_epi8(static_cast<char>(factors_.input_flip));
    if (type == NPU_TYPE_F16) {
        avx2::Widener<NPU_TYPE_F16>(0, avx2::end_of(sram_, input, type))
            .widen(from, input.channels, to, pixels, stride, bytes);
    } else if (type == NPU_TYPE_BF16) {
        avx2::Widener<NPU_TYPE_BF16>(0, avx2::end_of(sram_, input, type))
            .widen(from, input.channels, to, pixels, stride, bytes);
    } else if (stride == bytes) {
        copy_flipped(from, pixels * bytes, flip, to);
    } else {
        for (std::size_t x = 0; x < pixels; ++x) {
            copy_flipped(from + x * stride, bytes, flip, to + x * bytes);
        }
    }
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
