// SPDX-License-Identifier: MIT
// DEPTHWISE of fp32 with the usual windows, read where it lies. A kernel sums a row of neighbouring
// pixels at once, so that each input that it loads serves several.
#include <algorithm>

#include "device/sim/engines/simd/elements.hpp"
#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/rectangles.hpp"
#include "device/sim/engines/simd/results.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr std::size_t kPixels = 8;
constexpr std::size_t kMostSide = 7;
constexpr std::size_t kBandRows = 8;

// Padding is multiplied like any other tap, since a weight may be infinite.
alignas(Lanes) constexpr std::array<std::byte, sizeof(Lanes)> kPadding{};

// One vector of channels, in a few columns of some rows of the output.
struct Patch {
    const Floats* weights;
    Floats bias;
    std::uint32_t channel;
    std::uint32_t y;
    std::uint32_t rows;
    std::uint32_t x;
    std::uint32_t columns;  // the window's dilation apart
};

// `Inside` says that there are kPixels columns, whose windows reach neither side of the input.
template <std::size_t Width, std::size_t Stride, bool Inside>
HWY_NOINLINE void convolve(const Convolution& conv, Sram sram, const Patch& patch) {
    constexpr std::size_t kInputs = (kPixels - 1) * Stride + Width;
    const npu_window window = conv.window;
    const npu_feature_map input = conv.input;
    const FloatClamp clamp(conv.mac.result);
    const auto* padding = kPadding.data();
    const std::int64_t left = tap_column(window, patch.x, 0);
    const std::size_t pitch = std::size_t{conv.output.pixel_stride} * window.dilation_x;
    std::uint32_t present = 0;
    for (std::size_t c = 0; !Inside && c < kInputs; ++c) {
        present |= static_cast<std::uint32_t>(left + c * window.dilation_x < input.width) << c;
    }
    for (std::uint32_t y = patch.y; y < patch.y + patch.rows; ++y) {
        Floats sums[kPixels];
        NPU_UNROLL(8)
        for (std::size_t p = 0; p < kPixels; ++p) {
            sums[p] = all(0.0F);
        }
        for (std::size_t i = 0; i < window.height; ++i) {
            const std::byte* row = sram.find_pixel(input, tap_row(window, y, i), 0);
            const std::size_t step =
                row != nullptr ? std::size_t{input.pixel_stride} * window.dilation_x : 0;
            std::size_t at =
                row != nullptr ? left * input.pixel_stride + patch.channel * sizeof(float) : 0;
            row = row != nullptr ? row : padding;
            Floats weights[Width];
            NPU_UNROLL(7)
            for (std::size_t j = 0; j < Width; ++j) {
                weights[j] = patch.weights[i * Width + j];
            }
            NPU_UNROLL(21)
            for (std::size_t c = 0; c < kInputs; ++c, at += step) {
                Floats value =
                    load(kOf<float>, Inside || (present >> c & 1) != 0 ? row + at : padding);
                pin(value);
                NPU_UNROLL(7)
                for (std::size_t j = c % Stride; j < Width; j += Stride) {
                    if (const std::size_t p = (c - j) / Stride; c >= j && p < kPixels) {
                        sums[p] = hn::MulAdd(value, weights[j], sums[p]);
                    }
                }
            }
        }
        std::byte* to = sram.pixel(conv.output, y, patch.x) + patch.channel * sizeof(float);
        NPU_UNROLL(8)
        for (std::size_t p = 0; p < kPixels; ++p) {
            if (Inside || p < patch.columns) {
                store(to + p * pitch, clamp(hn::Add(sums[p], patch.bias)));
            }
        }
    }
}

template <std::size_t Width, std::size_t Stride>
void convolve_rows(const Convolution& conv, Sram sram, Patch patch) {
    const npu_window& window = conv.window;
    const std::uint32_t width = conv.output.width;
    const std::uint32_t apart = window.dilation_x;
    for (std::uint32_t phase = 0; phase < std::min(apart, width); ++phase) {
        for (patch.x = phase; patch.x < width; patch.x += kPixels * apart) {
            patch.columns = std::min<std::size_t>(kPixels, npu_divide_up(width - patch.x, apart));
            const bool inside =
                patch.columns == kPixels && tap_column(window, patch.x, 0) >= 0 &&
                tap_column(window, patch.x + (kPixels - 1) * apart, Width - 1) < conv.input.width;
            (inside ? convolve<Width, Stride, true> : convolve<Width, Stride, false>)(conv, sram,
                                                                                      patch);
        }
    }
}

bool is_usual(const Convolution& conv) {
    const npu_mac& mac = conv.mac;
    const npu_window& window = conv.window;
    return mac.input_type == NPU_TYPE_F32 && mac.result.type == NPU_TYPE_F32 &&
           (mac.weights.type == NPU_TYPE_F32 || mac.weights.type == NPU_TYPE_F16) &&
           mac.partial == NPU_SRAM_NONE && conv.output.channels == conv.input.channels &&
           conv.output.channels >= kVectorLanes &&
           (window.width == 3 || window.width == 5 || window.width == 7) &&
           window.height <= kMostSide &&
           (window.stride_x == 1 || (window.stride_x == 2 && window.dilation_x == 1));
}

}  // namespace

bool run_depthwise_floats(const Convolution& conv, Sram sram, Workers& workers) {
    if (!is_usual(conv)) {
        return false;
    }
    static constexpr decltype(&convolve_rows<3, 1>) kKernels[][2] = {
        {convolve_rows<3, 1>, convolve_rows<3, 2>},
        {convolve_rows<5, 1>, convolve_rows<5, 2>},
        {convolve_rows<7, 1>, convolve_rows<7, 2>}};
    const auto kernel = kKernels[conv.window.width / 2 - 1][conv.window.stride_x - 1];
    const npu_feature_map& output = conv.output;
    const npu_mac& mac = conv.mac;
    // The threads part the work as they do in the convolutions before and after.
    const bool by_bands = output.height * output.width >= output.channels;
    const Parts bands(output.height, kBandRows, by_bands ? workers.threads() : 1);
    const std::uint32_t vectors = output.channels / kVectorLanes;
    const Parts blocks(vectors, 64 / kVectorLanes);
    workers.run(bands.count * blocks.count, [&](std::uint32_t task, Scratch) {
        const std::uint32_t band = by_bands ? task / blocks.count : task % bands.count;
        const std::uint32_t block = by_bands ? task % blocks.count : task / bands.count;
        const std::uint32_t first = blocks.begin(block) * kVectorLanes;
        const std::uint32_t end =
            block + 1 < blocks.count ? blocks.begin(block + 1) * kVectorLanes : output.channels;
        Floats weights[kMostSide * kMostSide];
        Patch patch{.weights = weights,
                    .y = bands.begin(band),
                    .rows = bands.begin(band + 1) - bands.begin(band)};
        for (std::uint32_t channel = first; channel < end; channel += kVectorLanes) {
            // The last vector is moved back, and computes some channels again.
            patch.channel = std::min(channel, end - kVectorLanes);
            const std::byte* tap =
                conv.weights(sram, 0) + patch.channel * size_of(mac.weights.type);
            for (std::size_t i = 0; i < conv.depth(); ++i, tap += mac.weights.stride) {
                weights[i] = as<float>(mac.weights.type == NPU_TYPE_F32
                                           ? load(tap)
                                           : load_elements<NPU_TYPE_F16>(kOf<std::int32_t>, tap));
            }
            patch.bias = mac.bias != NPU_SRAM_NONE
                             ? load(kOf<float>, sram.at(mac.bias + patch.channel * sizeof(float)))
                             : all(-0.0F);
            kernel(conv, sram, patch);
        }
        apply_chain(conv, sram, patch.y * output.width, patch.rows * output.width, first, end);
    });
    return true;
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
