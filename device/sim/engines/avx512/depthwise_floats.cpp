// SPDX-License-Identifier: MIT
// DEPTHWISE of fp32 inputs, which are read where they lie.
#include <algorithm>
#include <array>

#include "device/sim/engines/avx2/panels.hpp"
#include "device/sim/engines/avx512/avx512.hpp"
#include "device/sim/engines/avx512/depthwise.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

// Padding is multiplied like any other tap, since a weight may be infinite.
constexpr std::array<Lanes, 2> kPadding{};

class FloatKernel {
public:
    struct Weights {
        Lanes taps[2][kMostWindowSide * kMostWindowSide];
    };

    FloatKernel(const Convolution& conv, Sram sram) : conv_(conv), sram_(sram) {}

    void prepare(std::uint32_t channel, const Sums&, Weights& weights) const {
        for (std::uint32_t p = 0; p < 2; ++p) {
            const std::uint32_t last = conv_.output.channels - 1;
            avx2::widen_panel(conv_, sram_, 0, std::min(channel + p * kLanes, last) / kLanes,
                              weights.taps[p]);
        }
    }

    void sum(const Weights& weights, const Rectangle& rectangle, std::uint32_t channel, Lanes*,
             Lanes* strip) const {
        const std::uint32_t channels = conv_.output.channels - channel;
        if (conv_.window.height != 3 || conv_.window.width != 3) {
            multiply<0, 2, false>(weights, rectangle, channel, strip);
        } else if (channels >= kPairChannels) {
            multiply<3, 2, true>(weights, rectangle, channel, strip);
        } else if (channels > kLanes) {
            multiply<3, 2, false>(weights, rectangle, channel, strip);
        } else {
            multiply<3, 1, false>(weights, rectangle, channel, strip);
        }
    }

private:
    // A square window of `Side` has its weights in registers, and 0 stands for any window.
    template <std::size_t Side, std::size_t Panels, bool Whole>
    void multiply(const Weights& weights, Rectangle rectangle, std::uint32_t channel,
                  Lanes* strip) const {
        constexpr std::size_t kRoom = Side != 0 ? Side : kMostWindowSide;
        const npu_window window = conv_.window;
        const npu_feature_map input = conv_.input;
        const std::size_t height = Side != 0 ? Side : window.height;
        const std::size_t width = Side != 0 ? Side : window.width;
        const std::uint64_t channels = first(input.channels - channel);
        const auto* padding = reinterpret_cast<const std::byte*>(kPadding.data());
        __m512i taps[Panels][kRoom * kRoom];
        for (std::size_t p = 0; p < Panels; ++p) {
            for (std::size_t i = 0; i < height * width; ++i) {
                taps[p][i] = load(&weights.taps[p][i]);
            }
        }

        for (std::uint32_t y = rectangle.y; y < rectangle.y + rectangle.rows; ++y) {
            const std::byte* rows[kRoom];
            for (std::size_t i = 0; i < height; ++i) {
                const std::byte* row = sram_.find_pixel(input, tap_row(window, y, i), 0);
                rows[i] = row != nullptr ? row + channel * sizeof(float) : nullptr;
            }
            for (std::uint32_t x = rectangle.x; x < rectangle.x + rectangle.columns; ++x, ++strip) {
                __m512i sums[Panels] = {};
                NPU_UNROLL(3)
                for (std::size_t i = 0; i < height; ++i) {
                    NPU_UNROLL(3)
                    for (std::size_t j = 0; j < width; ++j) {
                        const std::uint64_t column = tap_column(window, x, j);
                        const std::byte* tap = rows[i] != nullptr && column < input.width
                                                   ? rows[i] + column * input.pixel_stride
                                                   : padding;
                        NPU_UNROLL(2)
                        for (std::size_t p = 0; p < Panels; ++p, tap += sizeof(Lanes)) {
                            const __m512i value =
                                Whole ? load(tap)
                                      : _mm512_maskz_loadu_epi32(channels >> p * kLanes, tap);
                            sums[p] = multiply_add<true>(sums[p], value, taps[p][i * width + j]);
                        }
                    }
                }
                for (std::size_t p = 0; p < Panels; ++p) {
                    store(strip + p * kStripRows, sums[p]);
                }
            }
        }
    }

    Convolution conv_;
    Sram sram_;
};

}  // namespace

bool run_depthwise_floats(const Convolution& conv, Sram sram, Workers& workers) {
    if (conv.mac.input_type != NPU_TYPE_F32 || !avx2::has_narrow_factors(conv.mac) ||
        !suits_pairs(conv)) {
        return false;
    }
    run_by_pairs(FloatKernel(conv, sram), conv, sram, workers);
    return true;
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
