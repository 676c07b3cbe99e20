// SPDX-License-Identifier: MIT
// DEPTHWISE.
//
// A task takes a band of output rows and a block of channels. It first widens the patch of input
// under them, with its padding and with each channel repeated for a depth multiplier, so that every
// tap is a vector at a fixed offset.
#include <algorithm>
#include <utility>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/panels.hpp"
#include "device/sim/engines/avx2/sums.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

constexpr std::size_t kPatchBytes = 32 << 10;
constexpr std::size_t kBlockBytes = 128;  // of a widened pixel
constexpr std::size_t kStripPixels = 128;
constexpr std::size_t kMostTaps = 2 * kExactSteps;

// The start of a thread's scratch memory. The patch follows.
struct Workspace {
    Lanes weights[kMostTaps];          // a panel; integers are in unpacked order
    std::uint32_t offsets[kMostTaps];  // of the taps in the patch
    Lanes strip[kStripPixels];
};

// A run of output pixels in one row.
struct Run {
    const std::byte* corner;  // the first tap of the first pixel
    std::size_t step;         // from one pixel's to the next's
    std::size_t taps;
    Lanes* sums;
    std::size_t count;
};

// The taps of a window of any size, which are read from memory for each pixel.
struct AnyTaps {
    explicit AnyTaps(const Workspace& space, std::size_t taps)
        : count(taps), offsets(space.offsets), weights(space.weights) {}

    std::size_t count;
    const std::uint32_t* offsets;
    const Lanes* weights;
};

// A copy of nine taps, which can stay in registers.
template <std::size_t Steps>
struct NineTaps {
    explicit NineTaps(const Workspace& space, std::size_t) {
        for (std::size_t i = 0; i < count; ++i) {
            offsets[i] = space.offsets[i];
        }
        for (std::size_t i = 0; i < Steps; ++i) {
            weights[i].half[0] = space.weights[i].half[0];
            weights[i].half[1] = space.weights[i].half[1];
        }
    }

    static constexpr std::size_t count = 9;
    std::size_t offsets[count];
    Lanes weights[Steps];
};

template <typename Taps>
[[gnu::noinline]] void sum_integers(const Workspace& space, const Lanes& start, Run run) {
    const Taps taps(space, run.taps);
    const Lanes first = in_unpacked_order(start);
    for (std::size_t pixel = 0; pixel < run.count; ++pixel, run.corner += run.step) {
        __m256i low = first.half[0];
        __m256i high = first.half[1];
#pragma GCC unroll 5
        for (std::size_t tap = 0; tap < taps.count; tap += 2) {
            __m256i a = load256(run.corner + taps.offsets[tap]);
            __m256i b =
                tap + 1 < taps.count ? load256(run.corner + taps.offsets[tap + 1]) : __m256i{};
            asm("" : "+x"(a), "+x"(b));  // or gcc loads each twice
            const Lanes& weights = taps.weights[tap / 2];
            low = _mm256_add_epi32(low,
                                   _mm256_madd_epi16(_mm256_unpacklo_epi16(a, b), weights.half[0]));
            high = _mm256_add_epi32(
                high, _mm256_madd_epi16(_mm256_unpackhi_epi16(a, b), weights.half[1]));
            asm("" : "+x"(low), "+x"(high));  // or gcc keeps all the products, and spills
        }
        run.sums[pixel] = in_channel_order(low, high);
    }
}

template <typename Taps>
[[gnu::noinline]] void sum_floats(const Workspace& space, Run run) {
    const Taps taps(space, run.taps);
    for (std::size_t pixel = 0; pixel < run.count; ++pixel, run.corner += run.step) {
        __m256 low = _mm256_setzero_ps();
        __m256 high = low;
#pragma GCC unroll 9
        for (std::size_t tap = 0; tap < taps.count; ++tap) {
            const std::byte* input = run.corner + taps.offsets[tap];
            const Lanes& weights = taps.weights[tap];
            low = _mm256_fmadd_ps(as_floats(load256(input)), as_floats(weights.half[0]), low);
            high = _mm256_fmadd_ps(as_floats(load256(input + kVectorBytes)),
                                   as_floats(weights.half[1]), high);
        }
        run.sums[pixel] = {{as_bits(low), as_bits(high)}};
    }
}

class Depthwise {
public:
    Depthwise(const Convolution& conv, Sram sram)
        : conv_(conv),
          sram_(sram),
          sums_(conv, sram),
          factor_size_(factor_size(conv.mac)),
          block_channels_(std::min<std::size_t>(round_up(conv.output.channels, kLanes),
                                                kBlockBytes / factor_size_)),
          pixel_pitch_(block_channels_ * factor_size_),
          patch_width_(tap_column(conv.window, conv.output.width - 1, conv.window.width - 1) +
                       conv.window.pad_left + 1),
          row_pitch_(patch_width_ * pixel_pitch_) {
        // However wide the picture, a band is high enough that little of its patch is overlap.
        const std::size_t fitting = kPatchBytes / row_pitch_;
        const std::size_t reach = patch_height(1);
        const std::size_t wanted =
            (std::max(fitting, 2 * reach - 1) - reach) / conv.window.stride_y + 1;
        bands_ = npu_divide_up(conv.output.height, wanted);
        band_rows_ = npu_divide_up(conv.output.height, bands_);
        bands_ = npu_divide_up(conv.output.height, band_rows_);
        blocks_ = npu_divide_up(conv.output.channels, block_channels_);
    }

    // Large strides and dilations make a patch that is mostly never read.
    bool is_worthwhile() const {
        const Int128 patch_pixels = Int128{patch_height(band_rows_)} * patch_width_;
        return conv_.depth() <= kMostTaps &&
               patch_pixels <= 16 * band_rows_ * conv_.output.width * conv_.depth() &&
               sizeof(Workspace) + patch_pixels * pixel_pitch_ + kVectorBytes <= Scratch::kBytes;
    }

    std::uint32_t tasks() const { return bands_ * blocks_; }

    void operator()(std::uint32_t task, Scratch scratch) const {
        auto& space = *reinterpret_cast<Workspace*>(scratch.data);
        std::byte* patch = scratch.data + sizeof space;
        const npu_feature_map& output = conv_.output;
        const npu_mac& mac = conv_.mac;
        if (scratch.fresh) {
            find_offsets(space);
        }

        // The threads part the work as they do in the convolutions before and after.
        const bool by_bands = output.height * output.width >= output.channels;
        const std::uint32_t y = (by_bands ? task / blocks_ : task % bands_) * band_rows_;
        const std::uint32_t first = (by_bands ? task % blocks_ : task / bands_) * block_channels_;
        const std::uint32_t rows = std::min(band_rows_, output.height - y);
        const std::uint32_t end = std::min<std::uint32_t>(first + block_channels_, output.channels);

        with_widener(
            mac.input_type, mac.input_zero_point, end_of(sram_, conv_.input, mac.input_type),
            [&](const auto& widener) { widen_patch(widener, y, rows, first, end - first, patch); });
        for (std::uint32_t channel = first; channel < end; channel += kLanes) {
            widen_weights(channel, space);
            convolve(space, patch + (channel - first) * factor_size_, y, rows, channel);
        }
    }

private:
    std::size_t patch_height(std::size_t rows) const {
        return tap_row(conv_.window, rows - 1, conv_.window.height - 1) + conv_.window.pad_top + 1;
    }

    void find_offsets(Workspace& space) const {
        const npu_window& window = conv_.window;
        for (std::size_t i = 0; i < window.height; ++i) {
            for (std::size_t j = 0; j < window.width; ++j) {
                space.offsets[i * window.width + j] =
                    i * window.dilation_y * row_pitch_ + j * window.dilation_x * pixel_pitch_;
            }
        }
    }

    void widen_weights(std::uint32_t channel, Workspace& space) const {
        widen_panel(conv_, sram_, 0, channel / kLanes, space.weights);
        if (factor_size_ != sizeof(float)) {
            for (Lanes& pair : std::span(space.weights, steps_of(conv_))) {
                pair = in_unpacked_order(pair);
            }
        }
    }

    template <ElementType Type>
    void widen_patch(const Widener<Type>& widener, std::uint32_t y, std::uint32_t rows,
                     std::uint32_t channel, std::uint32_t channels, std::byte* to) const {
        const npu_feature_map& input = conv_.input;
        const std::size_t left = std::min<std::size_t>(conv_.window.pad_left, patch_width_);
        const std::size_t inside = std::min<std::size_t>(input.width, patch_width_ - left);
        const std::size_t height = patch_height(rows);
        for (std::size_t i = 0; i < height; ++i, to += row_pitch_) {
            const std::byte* row = sram_.find_pixel(input, tap_row(conv_.window, y, 0) + i, 0);
            if (row == nullptr) {
                zero_fill(to, row_pitch_);
                continue;
            }
            zero_fill(to, left * pixel_pitch_);
            widen_row(widener, row, inside, channel, channels, to + left * pixel_pitch_);
            zero_fill(to + (left + inside) * pixel_pitch_,
                      (patch_width_ - left - inside) * pixel_pitch_);
        }
    }

    template <ElementType Type>
    void widen_row(Widener<Type> widener, const std::byte* row, std::size_t pixels,
                   std::size_t channel, std::size_t channels, std::byte* to) const {
        constexpr std::size_t kFactorSize = Widener<Type>::kFactorSize;
        const std::size_t multiplier = conv_.output.channels / conv_.input.channels;
        const std::size_t stride = conv_.input.pixel_stride;
        const std::size_t pitch = pixel_pitch_;
        const std::size_t first = channel / multiplier;
        row += first * kSize<Type>;
        if (multiplier == 1) {
            return widener.widen(row, channels, to, pixels, stride, pitch);
        }
        std::uint8_t source[kBlockBytes];
        for (std::size_t c = 0; c < channels; ++c) {
            source[c] = (channel + c) / multiplier - first;
        }
        std::byte factors[kBlockBytes];
        for (std::size_t x = 0; x < pixels; ++x, to += pitch) {
            widener.widen(row + x * stride, (channel + channels - 1) / multiplier - first + 1,
                          factors);
            for (std::size_t c = 0; c < channels; ++c) {
                std::memcpy(to + c * kFactorSize, factors + source[c] * kFactorSize, kFactorSize);
            }
        }
    }

    void convolve(Workspace& space, const std::byte* patch, std::uint32_t y, std::uint32_t rows,
                  std::uint32_t channel) const {
        const std::size_t width = conv_.output.width;
        const std::size_t step = conv_.window.stride_x * pixel_pitch_;
        const Lanes start = sums_.start(channel);
        std::uint32_t pixel = y * width;
        std::size_t held = 0;
        for (std::uint32_t row = 0; row < rows; ++row) {
            const std::byte* corner = patch + row * conv_.window.stride_y * row_pitch_;
            for (std::size_t x = 0; x < width; x += kStripPixels) {
                const std::size_t count = std::min(width - x, kStripPixels);
                if (held + count > kStripPixels) {
                    finish({space.strip, held}, pixel, channel);
                    pixel += std::exchange(held, 0);
                }
                sum(space, start,
                    {corner + x * step, step, conv_.depth(), space.strip + held, count});
                held += count;
            }
        }
        finish({space.strip, held}, pixel, channel);
    }

    void finish(std::span<Lanes> strip, std::uint32_t pixel, std::uint32_t channel) const {
        if (conv_.mac.accumulator_type != NPU_TYPE_I64) {
            return sums_.finish(strip, pixel, channel);
        }
        for (const Lanes& lanes : strip) {
            WideLanes wide;
            for (std::size_t i = 0; i < kLanes; ++i) {
                wide[i] = lane<std::int32_t>(&lanes, i);
            }
            sums_.finish(std::span(&wide, 1), pixel++, channel);
        }
    }

    void sum(const Workspace& space, const Lanes& start, const Run& run) const {
        if (factor_size_ == sizeof(float)) {
            run.taps == 9 ? sum_floats<NineTaps<9>>(space, run) : sum_floats<AnyTaps>(space, run);
        } else {
            run.taps == 9 ? sum_integers<NineTaps<5>>(space, start, run)
                          : sum_integers<AnyTaps>(space, start, run);
        }
    }

    const Convolution& conv_;
    Sram sram_;
    Sums sums_;
    std::size_t factor_size_;
    std::size_t block_channels_;
    std::size_t pixel_pitch_;
    std::size_t patch_width_;
    std::size_t row_pitch_;
    std::uint32_t band_rows_;
    std::uint32_t bands_;
    std::uint32_t blocks_;
};

}  // namespace

bool run_depthwise(const Convolution& conv, Sram sram, Workers& workers) {
    if (!has_narrow_factors(conv.mac) || conv.mac.partial != NPU_SRAM_NONE) {
        return false;
    }
    const Depthwise depthwise(conv, sram);
    if (!depthwise.is_worthwhile()) {
        return false;
    }
    workers.run(depthwise.tasks(), depthwise);
    return true;
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
