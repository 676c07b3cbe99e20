// SPDX-License-Identifier: MIT
// DEPTHWISE of bytes.
//
// vpdpbusd wants four taps of one channel in a lane. So the input under an output row is first
// turned into stacks: the bytes of four rows of the window, one above the other, for each column
// and channel. A 3x3 window is then three stacks side by side, which its neighbours share.
#include <algorithm>
#include <array>

#include "device/sim/engines/avx512/avx512.hpp"
#include "device/sim/engines/avx512/byte_factors.hpp"
#include "device/sim/engines/avx512/depthwise.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

constexpr std::size_t kStackRows = NPU_LANE_BYTES;
constexpr std::size_t kMostStacks = kMostWindowSide / kStackRows * kMostWindowSide;
constexpr std::size_t kMostStackBytes = 256 << 10;

// From two vectors of two rows of 32 channels, the stacks of the first 16 and of the others.
constexpr auto kFirstStacks = byte_order([](unsigned i) { return i % 4 * 32 + i / 4; });
constexpr auto kSecondStacks = byte_order([](unsigned i) { return kFirstStacks[i] + kLanes; });

// The rows of a stack, for one pair of panels, as they move along the columns.
struct Rows {
    std::array<const std::byte*, kStackRows> next;
    std::array<std::size_t, kStackRows> step;
};

// Stacks `count` columns. Only the first `Height` bytes of a lane mean anything. `Whole` says that
// the mask has all 32 channels.
template <std::size_t Height, bool Whole>
[[gnu::always_inline]] inline void stack(Rows rows, std::size_t count, std::uint32_t mask,
                                         __m512i flip, Lanes* to) {
    const __m512i first_order = load(kFirstStacks.data());
    const __m512i second_order = load(kSecondStacks.data());
    for (; count > 0; --count, to += 2) {
        __m256i row[Height];
        NPU_UNROLL(4)
        for (std::size_t i = 0; i < Height; ++i) {
            row[i] =
                Whole ? avx2::load256(rows.next[i]) : _mm256_maskz_loadu_epi8(mask, rows.next[i]);
            rows.next[i] += rows.step[i];
        }
        __m512i upper = _mm512_inserti64x4(_mm512_castsi256_si512(row[0]), row[1], 1);
        __m512i lower = _mm512_castsi256_si512(row[2]);
        if constexpr (Height == kStackRows) {
            lower = _mm512_inserti64x4(lower, row[3], 1);
        }
        upper = _mm512_xor_si512(upper, flip);
        lower = _mm512_xor_si512(lower, flip);
        store(&to[0], _mm512_permutex2var_epi8(upper, first_order, lower));
        store(&to[1], _mm512_permutex2var_epi8(upper, second_order, lower));
    }
}

class StackKernel {
public:
    struct Weights {
        Lanes start[2];
        Lanes stacks[kMostStacks][2];
    };

    StackKernel(const Convolution& conv, Sram sram)
        : conv_(conv),
          sram_(sram),
          factors_(conv.mac),
          levels_(npu_divide_up(conv.window.height, kStackRows)),
          stacks_(levels_ * conv.window.width),
          columns_(
              columns_under(conv.window, std::min<std::size_t>(conv.output.width, kStripRows))) {
        padding_.fill(static_cast<std::byte>(conv.mac.input_zero_point));
        for (std::size_t level = 0, i = 0; level < levels_; ++level) {
            const std::size_t height =
                std::min(conv.window.height - level * kStackRows, kStackRows);
            for (std::size_t j = 0; j < conv.window.width; ++j, ++i) {
                offsets_[i] = (level * columns_ + j * conv.window.dilation_x) * 2;
                masks_[i] = first(8 * height);
            }
        }
    }

    // The weights' zero point is taken off by a second product, with its negative in a byte.
    bool is_possible() const {
        const std::size_t rows = npu_divide_up(kStripRows, conv_.output.width);
        return factors_.weight_zero_point != INT8_MIN &&
               rows * levels_ * columns_ * 2 * sizeof(Lanes) <= kMostStackBytes;
    }

    void prepare(std::uint32_t channel, const Sums& sums, Weights& weights) const {
        const npu_window& window = conv_.window;
        const std::size_t stride = conv_.mac.weights.stride;
        const __m512i flip = _mm512_set1_epi8(static_cast<char>(factors_.weight_flip));
        for (std::size_t level = 0; level < levels_; ++level) {
            Rows rows;
            for (std::size_t i = 0; i < kStackRows; ++i) {
                const std::size_t row =
                    std::min<std::size_t>(level * kStackRows + i, window.height - 1);
                rows.next[i] = conv_.weights(sram_, 0) + row * window.width * stride + channel;
                rows.step[i] = stride;
            }
            stack<kStackRows, false>(rows, window.width, first(conv_.output.channels - channel),
                                     flip, weights.stacks[level * window.width]);
        }

        const __m512i zero_point = _mm512_set1_epi8(static_cast<char>(factors_.input_zero_point));
        const __m512i both =
            _mm512_set1_epi32(static_cast<std::int32_t>(conv_.depth()) * factors_.input_zero_point *
                              factors_.weight_zero_point);
        for (std::size_t p = 0; p < 2; ++p) {
            __m512i sum{};
            for (std::size_t i = 0; i < stacks_; ++i) {
                const __m512i taps = _mm512_and_si512(load(&weights.stacks[i][p]), mask(i));
                store(&weights.stacks[i][p], taps);
                sum = multiply_add<false>(sum, zero_point, taps);
            }
            store(&weights.start[p],
                  _mm512_sub_epi32(_mm512_add_epi32(sums.start(channel + p * kLanes), both), sum));
        }
    }

    void sum(const Weights& weights, const Rectangle& rectangle, std::uint32_t channel,
             Lanes* stacks, Lanes* strip) const {
        const bool whole = conv_.output.channels - channel >= kPairChannels;
        if (conv_.window.height < kStackRows && whole) {
            stack_input<kStackRows - 1, true>(rectangle, channel, stacks);
        } else {
            stack_input<kStackRows, false>(rectangle, channel, stacks);
        }
        if (factors_.weight_zero_point == 0) {
            stacks_ == 3 ? multiply<3, false>(weights, rectangle, stacks, strip)
                         : multiply<0, false>(weights, rectangle, stacks, strip);
        } else {
            stacks_ == 3 ? multiply<3, true>(weights, rectangle, stacks, strip)
                         : multiply<0, true>(weights, rectangle, stacks, strip);
        }
    }

private:
    __m512i mask(std::size_t i) const {
        return _mm512_set1_epi32(static_cast<std::int32_t>(masks_[i]));
    }

    // Writes [output row][level][column][panel].
    template <std::size_t Height, bool Whole>
    void stack_input(Rectangle rectangle, std::uint32_t channel, Lanes* to) const {
        const npu_window window = conv_.window;
        const npu_feature_map input = conv_.input;
        const std::int64_t left = tap_column(window, rectangle.x, 0);
        const std::int64_t columns = columns_under(window, rectangle.columns);
        const auto [begin, end] = Inside(input, left, columns);
        const std::uint32_t channels = first(input.channels - channel);
        const __m512i flip = _mm512_set1_epi8(static_cast<char>(factors_.input_flip));
        const __m512i zero_point = _mm512_set1_epi8(static_cast<char>(factors_.input_zero_point));
        for (std::uint32_t y = rectangle.y; y < rectangle.y + rectangle.rows; ++y) {
            for (std::size_t top = 0; top < window.height; top += kStackRows, to += 2 * columns_) {
                Rows rows{};
                NPU_UNROLL(4)
                for (std::size_t i = 0; i < Height; ++i) {
                    const std::byte* row =
                        sram_.find_pixel(input, tap_row(window, y, top + i), left + begin);
                    rows.next[i] = row != nullptr ? row + channel : padding_.data();
                    rows.step[i] = row != nullptr ? input.pixel_stride : 0;
                }
                for (std::int64_t x = 0; x < 2 * begin; ++x) {
                    store(&to[x], zero_point);
                }
                stack<Height, Whole>(rows, end - begin, channels, flip, to + 2 * begin);
                for (std::int64_t x = 2 * end; x < 2 * columns; ++x) {
                    store(&to[x], zero_point);
                }
            }
        }
    }

    // A window of `Stacks` stacks has its weights in registers, and 0 stands for any number.
    template <std::size_t Stacks, bool Centres>
    void multiply(const Weights& weights, Rectangle rectangle, const Lanes* stacks,
                  Lanes* strip) const {
        constexpr std::size_t kRoom = Stacks != 0 ? Stacks : kMostStacks;
        const std::size_t count = Stacks != 0 ? Stacks : stacks_;
        const __m512i negated = _mm512_set1_epi8(static_cast<char>(-factors_.weight_zero_point));
        const __m512i start[2] = {load(&weights.start[0]), load(&weights.start[1])};
        __m512i taps[kRoom][2];
        __m512i centres[kRoom];
        std::size_t offsets[kRoom];
        for (std::size_t i = 0; i < count; ++i) {
            taps[i][0] = load(&weights.stacks[i][0]);
            taps[i][1] = load(&weights.stacks[i][1]);
            centres[i] = _mm512_and_si512(negated, mask(i));
            offsets[i] = offsets_[i];
        }
        const std::size_t across = 2 * conv_.window.stride_x;
        const std::size_t down = 2 * levels_ * columns_;
        for (std::size_t y = 0; y < rectangle.rows; ++y, stacks += down) {
            const Lanes* corner = stacks;
            for (std::size_t x = 0; x < rectangle.columns; ++x, ++strip, corner += across) {
                __m512i sums[2] = {start[0], start[1]};
                for (std::size_t i = 0; i < count; ++i) {
                    NPU_UNROLL(2)
                    for (std::size_t p = 0; p < 2; ++p) {
                        const __m512i input = load(corner + offsets[i] + p);
                        sums[p] = multiply_add<false>(sums[p], input, taps[i][p]);
                        if constexpr (Centres) {
                            sums[p] = multiply_add<false>(sums[p], input, centres[i]);
                        }
                    }
                }
                store(strip, sums[0]);
                store(strip + kStripRows, sums[1]);
            }
        }
    }

    Convolution conv_;
    Sram sram_;
    ByteFactors factors_;
    std::size_t levels_;  // stacks in a column of the window
    std::size_t stacks_;
    std::size_t columns_;  // under the widest rectangle
    std::array<std::byte, kPairChannels> padding_;
    std::array<std::uint32_t, kMostStacks> offsets_;  // of each stack of a window, in Lanes
    std::array<std::uint32_t, kMostStacks> masks_;    // of its bytes that are inside the window
};

}  // namespace

bool run_depthwise_bytes(const Convolution& conv, Sram sram, Workers& workers) {
    if (!multiplies_bytes(conv.mac) || conv.mac.weights.type == NPU_TYPE_I4 || !suits_pairs(conv)) {
        return false;
    }
    const StackKernel kernel(conv, sram);
    if (!kernel.is_possible()) {
        return false;
    }
    run_by_pairs(kernel, conv, sram, workers);
    return true;
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
