// SPDX-License-Identifier: MIT
// DEPTHWISE of bytes, with AVX-512.
//
// vpdpbusd wants four taps of one channel in a lane. So the input under an output row is first
// turned into stacks: the bytes of four rows of the window, one above the other, for each column
// and channel. A 3x3 window is then three stacks side by side, which its neighbours share.
#include <algorithm>
#include <array>

#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/factors.hpp"
#include "device/sim/engines/simd/rectangles.hpp"
#include "device/sim/engines/simd/sums.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

// Two panels of channels go at a time, whose weights for a 3x3 window fit registers.
constexpr std::uint32_t kPairChannels = 2 * kLanes;
constexpr std::uint32_t kMostWindowSide = 16;
constexpr std::size_t kStackRows = NPU_LANE_BYTES;
constexpr std::size_t kMostStacks = kMostWindowSide / kStackRows * kMostWindowSide;
constexpr std::size_t kMostStackBytes = 256 << 10;

// From two vectors of two rows of 32 channels, the stacks of the 16 from `first`.
consteval std::array<std::uint8_t, sizeof(Lanes)> stacks_from(unsigned first) {
    std::array<std::uint8_t, sizeof(Lanes)> order{};
    for (unsigned i = 0; i < order.size(); ++i) {
        order[i] = i % 4 * kPairChannels + i / 4 + first;
    }
    return order;
}

constexpr auto kFirstStacks = stacks_from(0);
constexpr auto kSecondStacks = stacks_from(kLanes);

Ints bytes_of(std::int32_t value) {
    return as<std::int32_t>(all(static_cast<std::uint8_t>(value)));
}

// The rows of a stack, for one pair of panels, as they move along the columns.
struct Rows {
    std::array<const std::byte*, kStackRows> next;
    std::array<std::size_t, kStackRows> step;
};

// Stacks `count` columns. Only the first `Height` bytes of a lane mean anything. `Whole` says that
// there are all 32 channels.
template <std::size_t Height, bool Whole>
HWY_INLINE void stack(Rows rows, std::size_t count, std::size_t channels, Ints flip, Lanes* to) {
    constexpr auto kBytes = kOf<std::uint8_t>;
    const hn::Half<hn::DFromV<Bytes>> half;
    const auto first_order = hn::IndicesFromVec(kBytes, load(kBytes, kFirstStacks.data()));
    const auto second_order = hn::IndicesFromVec(kBytes, load(kBytes, kSecondStacks.data()));
    const auto mask = hn::FirstN(half, std::min<std::size_t>(channels, kPairChannels));
    for (; count > 0; --count, to += 2) {
        hn::Vec<decltype(half)> row[Height];
        NPU_UNROLL(4)
        for (std::size_t i = 0; i < Height; ++i) {
            row[i] = Whole ? load(half, rows.next[i])
                           : hn::MaskedLoad(mask, half,
                                            reinterpret_cast<const std::uint8_t*>(rows.next[i]));
            rows.next[i] += rows.step[i];
        }
        const Bytes upper = hn::Xor(hn::Combine(kBytes, row[1], row[0]), as<std::uint8_t>(flip));
        const Bytes lower =
            hn::Xor(Height == kStackRows ? hn::Combine(kBytes, row[Height - 1], row[2])
                                         : hn::ResizeBitCast(kBytes, row[2]),
                    as<std::uint8_t>(flip));
        store(&to[0], hn::TwoTablesLookupLanes(kBytes, upper, lower, first_order));
        store(&to[1], hn::TwoTablesLookupLanes(kBytes, upper, lower, second_order));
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
          quads_(conv.mac),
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
                masks_[i] = UINT32_MAX >> (32 - 8 * height);
            }
        }
    }

    // The weights' zero point is taken off by a second product, with its negative in a byte.
    bool is_possible() const {
        const std::size_t rows = npu_divide_up(kStripRows, conv_.output.width);
        return quads_.weight_zero_point != INT8_MIN &&
               rows * levels_ * columns_ * 2 * sizeof(Lanes) <= kMostStackBytes;
    }

    void prepare(std::uint32_t channel, const Sums& sums, Weights& weights) const {
        const npu_window& window = conv_.window;
        const std::size_t stride = conv_.mac.weights.stride;
        const Ints flip = bytes_of(quads_.weight_flip);
        for (std::size_t level = 0; level < levels_; ++level) {
            Rows rows;
            for (std::size_t i = 0; i < kStackRows; ++i) {
                const std::size_t row =
                    std::min<std::size_t>(level * kStackRows + i, window.height - 1);
                rows.next[i] = conv_.weights(sram_, 0) + row * window.width * stride + channel;
                rows.step[i] = stride;
            }
            stack<kStackRows, false>(rows, window.width, conv_.output.channels - channel, flip,
                                     weights.stacks[level * window.width]);
        }

        const Ints zero_point = bytes_of(quads_.input_zero_point);
        const Ints both = all(static_cast<std::int32_t>(conv_.depth()) * quads_.input_zero_point *
                              quads_.weight_zero_point);
        for (std::size_t p = 0; p < 2; ++p) {
            Ints sum{};
            for (std::size_t i = 0; i < stacks_; ++i) {
                const Ints taps = hn::And(load(&weights.stacks[i][p]), mask(i));
                store(&weights.stacks[i][p], taps);
                sum = multiply_add<Factors::Quads>(sum, zero_point, taps);
            }
            store(&weights.start[p],
                  hn::Sub(hn::Add(sums.start(channel + p * kLanes).part[0], both), sum));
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
        if (quads_.weight_zero_point == 0) {
            stacks_ == 3 ? multiply<3, false>(weights, rectangle, stacks, strip)
                         : multiply<0, false>(weights, rectangle, stacks, strip);
        } else {
            stacks_ == 3 ? multiply<3, true>(weights, rectangle, stacks, strip)
                         : multiply<0, true>(weights, rectangle, stacks, strip);
        }
    }

private:
    Ints mask(std::size_t i) const { return all(static_cast<std::int32_t>(masks_[i])); }

    // Writes [output row][level][column][panel].
    template <std::size_t Height, bool Whole>
    void stack_input(Rectangle rectangle, std::uint32_t channel, Lanes* to) const {
        const npu_window window = conv_.window;
        const npu_feature_map input = conv_.input;
        const std::int64_t left = tap_column(window, rectangle.x, 0);
        const std::int64_t columns = columns_under(window, rectangle.columns);
        const auto [begin, end] = Inside(input, left, columns);
        const std::uint32_t channels = input.channels - channel;
        const Ints flip = bytes_of(quads_.input_flip);
        const Ints zero_point = bytes_of(quads_.input_zero_point);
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
        const Ints negated = bytes_of(-quads_.weight_zero_point);
        const Ints start[2] = {load(&weights.start[0]), load(&weights.start[1])};
        Ints taps[kRoom][2];
        Ints centres[kRoom];
        std::size_t offsets[kRoom];
        for (std::size_t i = 0; i < count; ++i) {
            taps[i][0] = load(&weights.stacks[i][0]);
            taps[i][1] = load(&weights.stacks[i][1]);
            centres[i] = hn::And(negated, mask(i));
            offsets[i] = offsets_[i];
        }
        const std::size_t across = 2 * conv_.window.stride_x;
        const std::size_t down = 2 * levels_ * columns_;
        for (std::size_t y = 0; y < rectangle.rows; ++y, stacks += down) {
            const Lanes* corner = stacks;
            for (std::size_t x = 0; x < rectangle.columns; ++x, ++strip, corner += across) {
                Ints sums[2] = {start[0], start[1]};
                for (std::size_t i = 0; i < count; ++i) {
                    NPU_UNROLL(2)
                    for (std::size_t p = 0; p < 2; ++p) {
                        const Ints input = load(corner + offsets[i] + p);
                        sums[p] = multiply_add<Factors::Quads>(sums[p], input, taps[i][p]);
                        if constexpr (Centres) {
                            sums[p] = multiply_add<Factors::Quads>(sums[p], input, centres[i]);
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
    QuadOffsets quads_;
    std::size_t levels_;  // stacks in a column of the window
    std::size_t stacks_;
    std::size_t columns_;  // under the widest rectangle
    std::array<std::byte, kPairChannels> padding_;
    std::array<std::uint32_t, kMostStacks> offsets_;  // of each stack of a window, in Lanes
    std::array<std::uint32_t, kMostStacks> masks_;    // of its bytes that are inside the window
};

// A task has 64 channels of a few rectangles.
void run_by_pairs(const StackKernel& kernel, const Convolution& conv, Sram sram, Workers& workers) {
    constexpr std::uint32_t kBlockChannels = kStripPanels * kLanes;
    constexpr std::size_t kTaskPixels = 1024;
    const npu_feature_map output = conv.output;
    const Sums sums(conv, sram);
    // The threads part the work as they do in the convolutions before and after.
    const bool by_bands = output.height * output.width >= output.channels;
    const Rectangles rectangles(output, kStripRows);
    const Parts bands(rectangles.count(),
                      kTaskPixels / (rectangles.bands.largest() * rectangles.pieces.largest()),
                      by_bands ? workers.threads() : 1);
    const std::uint32_t blocks = npu_divide_up(output.channels, kBlockChannels);

    // By value, so that a helper thread can fetch all of it at once.
    workers.run(bands.count * blocks, [=](std::uint32_t task, Scratch scratch) {
        const std::uint32_t band = by_bands ? task / blocks : task % bands.count;
        const std::uint32_t channel =
            (by_bands ? task % blocks : task / bands.count) * kBlockChannels;
        const std::uint32_t end = std::min(channel + kBlockChannels, output.channels);
        const std::uint32_t pairs = npu_divide_up(end - channel, kPairChannels);
        auto& strip = *reinterpret_cast<Strip*>(scratch.data);
        auto* weights = reinterpret_cast<StackKernel::Weights*>(&strip + 1);
        for (std::uint32_t pair = 0; pair < pairs; ++pair) {
            kernel.prepare(channel + pair * kPairChannels, sums, weights[pair]);
        }
        for (std::uint32_t i = bands.begin(band), last = bands.begin(band + 1); i < last; ++i) {
            const Rectangle rectangle = rectangles[i];
            const std::uint32_t pixel = rectangle.y * output.width + rectangle.x;
            for (std::uint32_t pair = 0; pair < pairs; ++pair) {
                kernel.sum(weights[pair], rectangle, channel + pair * kPairChannels,
                           reinterpret_cast<Lanes*>(weights + 2), &strip[2 * pair * kStripRows]);
            }
            sums.finish(strip, rectangle.pixels(), pixel, channel, end);
            apply_chain(conv, sram, pixel, rectangle.pixels(), channel, end);
        }
    });
}

}  // namespace

bool run_depthwise_bytes(const Convolution& conv, Sram sram, Workers& workers) {
    if (factors_of(conv.mac) != Factors::Quads || conv.mac.weights.type == NPU_TYPE_I4 ||
        conv.output.channels != conv.input.channels || conv.mac.partial != NPU_SRAM_NONE ||
        conv.window.height > kMostWindowSide || conv.window.width > kMostWindowSide) {
        return false;
    }
    const StackKernel kernel(conv, sram);
    if (!kernel.is_possible()) {
        return false;
    }
    run_by_pairs(kernel, conv, sram, workers);
    return true;
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
