// SPDX-License-Identifier: MIT
// DEPTHWISE.
//
// A task takes a band of output rows and a block of channels. It first widens the patch of input
// under them, with its padding and with each channel repeated for a depth multiplier, so that every
// tap is a vector at a fixed offset.
#include <algorithm>
#include <utility>

#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/sums.hpp"
#include "device/sim/engines/simd/widen_panel.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr std::size_t kPatchBytes = 32 << 10;
constexpr std::size_t kBlockChannels = 64;
constexpr std::size_t kStripPixels = 128;
constexpr std::size_t kMostTaps = 2 * kExactSteps;
// Of floats, so many pixels are summed at once that the multipliers never wait for each other.
constexpr std::size_t kFloatPixels = 8 / kParts;

// The start of a thread's scratch memory. The patch follows.
struct Workspace {
    Lanes weights[kMostTaps];          // a panel; integers are in unpacked order
    std::uint32_t offsets[kMostTaps];  // of the taps in the patch
    Lanes strip[kStripPixels + kFloatPixels];
};

// A run of output pixels in one row.
struct Run {
    const std::byte* corner;  // the first tap of the first pixel
    std::size_t step;         // from one pixel's to the next's
    std::size_t taps;
    Lanes* sums;
    std::size_t count;
};

// The factors of two taps are interleaved into pairs, up to a panel's channels at a time.
constexpr hn::CappedTag<std::int32_t, kLanes / 2> kWords;
using Words = hn::Vec<decltype(kWords)>;
constexpr std::size_t kWordsBytes = sizeof(Words);

// Unpacking 16 factors leaves channels 0-3 and 8-11 in one vector, and the rest in the other. This
// turns that order into the plain one, and back.
HWY_INLINE void exchange_middles(Words low, Words high, std::byte* to) {
    store(to, kWordsBytes == 16 ? low : hn::ConcatLowerLower(kWords, high, low));
    store(to + kWordsBytes, kWordsBytes == 16 ? high : hn::ConcatUpperUpper(kWords, high, low));
}

void to_unpacked_order(Lanes& lanes) {
    auto* bytes = reinterpret_cast<std::byte*>(&lanes);
    exchange_middles(load(kWords, bytes), load(kWords, bytes + kWordsBytes), bytes);
}

// A window of `Taps` has them in registers, and 0 stands for any number.
template <std::size_t Taps>
HWY_NOINLINE void sum_integers(const Workspace& space, Lanes start, Run run) {
    const hn::Repartition<std::int16_t, decltype(kWords)> factors;
    const std::size_t taps = Taps != 0 ? Taps : run.taps;
    std::size_t offsets[Taps + 1];
    Words held[Taps + 1];
    to_unpacked_order(start);
    for (std::size_t at = 0; at < sizeof(Lanes); at += 2 * kWordsBytes) {
        const auto words = [at](const Lanes& lanes, std::size_t which) {
            return load(kWords,
                        reinterpret_cast<const std::byte*>(&lanes) + at + which * kWordsBytes);
        };
        for (std::size_t i = 0; Taps != 0 && i <= Taps; ++i) {
            offsets[i] = space.offsets[std::min(i, Taps - 1)];
            held[i] = words(space.weights[i / 2], i % 2);
        }
        const std::byte* corner = run.corner + at / 2;
        for (std::size_t pixel = 0; pixel < run.count; ++pixel, corner += run.step) {
            Words low = words(start, 0);
            Words high = words(start, 1);
            const auto input = [&](std::size_t tap) {
                return load(factors, corner + (Taps != 0 ? offsets[tap] : space.offsets[tap]));
            };
            NPU_UNROLL(5)
            for (std::size_t tap = 0; tap < taps; tap += 2) {
                auto a = input(tap);
                auto b = tap + 1 < taps ? input(tap + 1) : hn::Zero(factors);
                pin(a);
                pin(b);
                low = multiply_add<Factors::Pairs>(
                    low, as<std::int32_t>(hn::InterleaveLower(factors, a, b)),
                    Taps != 0 ? held[tap] : words(space.weights[tap / 2], 0));
                high = multiply_add<Factors::Pairs>(
                    high, as<std::int32_t>(hn::InterleaveUpper(factors, a, b)),
                    Taps != 0 ? held[tap + 1] : words(space.weights[tap / 2], 1));
            }
            exchange_middles(low, high, reinterpret_cast<std::byte*>(&run.sums[pixel]) + at);
        }
    }
}

// It goes on past the run's end to a whole number of groups.
HWY_NOINLINE void sum_floats(const Workspace& space, Run run) {
    constexpr std::size_t kSums = kFloatPixels * kParts;
    const std::size_t step = run.step;
    for (std::size_t pixel = 0; pixel < run.count;
         pixel += kFloatPixels, run.corner += kFloatPixels * step) {
        Floats sums[kSums];
        NPU_UNROLL(8)
        for (std::size_t i = 0; i < kSums; ++i) {
            sums[i] = all(0.0F);
        }
        for (std::size_t tap = 0; tap < run.taps; ++tap) {
            const std::byte* input = run.corner + space.offsets[tap];
            NPU_UNROLL(8)
            for (std::size_t i = 0; i < kSums; ++i) {
                sums[i] = hn::MulAdd(
                    load(kOf<float>, input + i / kParts * step + i % kParts * kVectorBytes),
                    as<float>(space.weights[tap].part[i % kParts]), sums[i]);
            }
        }
        NPU_UNROLL(8)
        for (std::size_t i = 0; i < kSums; ++i) {
            run.sums[pixel + i / kParts].part[i % kParts] = as<std::int32_t>(sums[i]);
        }
    }
}

class Depthwise {
public:
    Depthwise(const Convolution& conv, Sram sram)
        : conv_(conv),
          sram_(sram),
          sums_(conv, sram),
          factor_size_(is_float(conv.mac.input_type) ? sizeof(float) : sizeof(std::int16_t)),
          patch_channels_(factor_size_ == sizeof(float)
                              ? kLanes
                              : std::min(round_up(conv.output.channels, kLanes), kBlockChannels)),
          pixel_pitch_(patch_channels_ * factor_size_),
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
        blocks_ = npu_divide_up(conv.output.channels, kBlockChannels);
    }

    // Large strides and dilations make a patch that is mostly never read.
    bool is_worthwhile() const {
        const Int128 patch_pixels = Int128{patch_height(band_rows_)} * patch_width_;
        return conv_.depth() <= kMostTaps &&
               patch_pixels <= 16 * band_rows_ * conv_.output.width * conv_.depth() &&
               sizeof(Workspace) + patch_pixels * pixel_pitch_ + slack() <= Scratch::kBytes;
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
        const std::uint32_t first = (by_bands ? task % blocks_ : task / bands_) * kBlockChannels;
        const std::uint32_t rows = std::min(band_rows_, output.height - y);
        const std::uint32_t end = std::min<std::uint32_t>(first + kBlockChannels, output.channels);

        // Stale bytes might be subnormal numbers, which are slow.
        fill(patch + patch_height(rows) * row_pitch_, slack(), all<std::uint8_t>(0));
        for (std::uint32_t channel = first; channel < end; channel += kLanes) {
            const std::size_t within = (channel - first) % patch_channels_;
            if (within == 0) {
                with_widener(mac.input_type, mac.input_zero_point,
                             end_of(sram_, conv_.input, mac.input_type), [&](const auto& widener) {
                                 widen_patch(widener, y, rows, channel,
                                             std::min<std::size_t>(end - channel, patch_channels_),
                                             patch);
                             });
            }
            widen_weights(channel, space);
            convolve(space, patch + within * factor_size_, y, rows, channel);
        }
        apply_chain(conv_, sram_, y * output.width, rows * output.width, first, end);
    }

private:
    // What may be read or written after the patch.
    std::size_t slack() const { return kFloatPixels * conv_.window.stride_x * pixel_pitch_; }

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
            for (Lanes& pair : std::span(space.weights, npu_divide_up(conv_.depth(), 2))) {
                to_unpacked_order(pair);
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
                fill(to, row_pitch_, all<std::uint8_t>(0));
                continue;
            }
            fill(to, left * pixel_pitch_, all<std::uint8_t>(0));
            widen_row(widener, row, inside, channel, channels, to + left * pixel_pitch_);
            fill(to + (left + inside) * pixel_pitch_, (patch_width_ - left - inside) * pixel_pitch_,
                 all<std::uint8_t>(0));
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
        std::uint8_t source[kBlockChannels];
        for (std::size_t c = 0; c < channels; ++c) {
            source[c] = (channel + c) / multiplier - first;
        }
        std::byte factors[kBlockChannels * sizeof(float)];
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
        if (factor_size_ != sizeof(float)) {
            (run.taps == 9 ? sum_integers<9> : sum_integers<0>)(space, start, run);
        } else {
            sum_floats(space, run);
        }
    }

    const Convolution& conv_;
    Sram sram_;
    Sums sums_;
    std::size_t factor_size_;
    std::size_t patch_channels_;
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

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
