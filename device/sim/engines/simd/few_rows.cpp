// SPDX-License-Identifier: MIT
// A few rows of floats times plain [N][K] weights, as in a language model's decoding: such a
// MATMUL, and STREAM_MATMUL.
//
// Each weight is used about once, so there is no time to lay the weights out anew. A sum must take
// its products in order, so the lanes hold channels, whose weights are transposed in
// registers on their way to the multipliers.
#include <algorithm>
#include <array>

#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/factors.hpp"
#include "device/sim/engines/simd/sums.hpp"
#include "device/sim/engines/simd/transpose.hpp"
#include "device/sim/engines/stream_matmul.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr std::size_t kMostRows = 4;
constexpr std::size_t kTaskBytes = 96 << 10;
// With channels of up to this size, the nearest cache holds the next panel too.
constexpr std::size_t kNearStride = 1024;
// Weights are taken this many bytes of a channel at a time.
constexpr std::size_t kPieceBytes = 16;

// Memory sets the pace, and more channels at once would compete for the same sets of the cache.
constexpr hn::CappedTag<float, 8> kChannels;
using Channels = hn::Vec<decltype(kChannels)>;
constexpr std::size_t kWidth = hn::MaxLanes(kChannels);
constexpr std::size_t kGroups = kLanes / kWidth;  // in a panel

// The pieces of a group of channels as floats, a vector for each value of k.
template <ElementType Type>
HWY_INLINE void load_piece(const std::byte* from, std::size_t stride,
                           Channels (&weights)[kPieceBytes / kSize<Type>]) {
    const hn::RebindToSigned<decltype(kChannels)> d;
    hn::Vec<decltype(d)> words[4];
    load_columns(d, from, stride, words);
    NPU_UNROLL(4)
    for (std::size_t i = 0; i < 4; ++i) {
        if constexpr (Type == NPU_TYPE_F32) {
            weights[i] = as<float>(words[i]);
        } else if constexpr (Type == NPU_TYPE_BF16) {
            weights[2 * i] = as<float>(hn::ShiftLeft<16>(words[i]));
            weights[2 * i + 1] = as<float>(hn::And(words[i], hn::Set(d, ~0xffff)));
        } else {
            // The first half of each word, and then the second.
            const hn::Repartition<std::uint8_t, decltype(d)> bytes;
            const hn::Repartition<std::uint64_t, decltype(d)> quads;
            const auto apart = hn::Dup128VecFromValues(bytes, 0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7,
                                                       10, 11, 14, 15);
            auto halves =
                hn::BitCast(quads, hn::TableLookupBytes(as<std::uint8_t>(words[i]), apart));
            if constexpr (kWidth == 8) {
                halves = hn::Per4LaneBlockShuffle<3, 1, 2, 0>(halves);
            }
            const hn::Half<decltype(quads)> half;
            weights[2 * i] =
                hn::PromoteTo(kChannels, as<hwy::float16_t>(hn::LowerHalf(half, halves)));
            weights[2 * i + 1] =
                hn::PromoteTo(kChannels, as<hwy::float16_t>(hn::UpperHalf(half, halves)));
        }
    }
}

// Where group g of a row's sums lies.
std::byte* group_of(Lanes* sums, std::size_t g, std::size_t row) {
    return reinterpret_cast<std::byte*>(&sums[g / kGroups * kMostRows + row]) +
           g % kGroups * sizeof(Channels);
}

struct Operands {
    const std::byte* rows;  // fp32
    std::size_t pitch;
    const std::byte* weights;
    std::size_t stride;
    std::size_t depth;
    const std::byte* next = nullptr;  // as many weights to ask memory for, or none
};

template <ElementType Type, std::size_t Rows>
HWY_INLINE void multiply_piece(const Operands& operands, const std::byte* from, std::size_t k,
                               Channels (&sums)[Rows]) {
    constexpr std::size_t kPiece = kPieceBytes / kSize<Type>;
    Channels weights[kPiece];
    load_piece<Type>(from, operands.stride, weights);
    NPU_UNROLL(32)
    for (std::size_t i = 0; i < kPiece * Rows; ++i) {
        const std::size_t row = i % Rows;
        const auto input =
            read<float>(operands.rows + row * operands.pitch + (k + i / Rows) * sizeof(float));
        sums[row] = hn::MulAdd(hn::Set(kChannels, input), weights[i / Rows], sums[row]);
    }
}

// Adds to sums[panel * kMostRows + row]. One row needs two panels to hide the multipliers' latency.
template <ElementType Type, std::size_t Rows, std::size_t Panels>
HWY_NOINLINE void multiply(Operands operands, Lanes* sums) {
    constexpr std::size_t kPiece = kPieceBytes / kSize<Type>;
    Channels held[kGroups * Panels][Rows];
    NPU_UNROLL(8)
    for (std::size_t i = 0; i < kGroups * Panels * Rows; ++i) {
        const std::size_t h = i / Rows;
        held[h][i % Rows] = load(kChannels, group_of(sums, h, i % Rows));
    }
    // Channels that are a multiple of 2 KiB apart compete for the same sets of the cache. Each
    // group then runs a line behind the one before.
    const std::size_t lag = operands.stride % 2048 == 0 ? kCacheLine / kSize<Type> : 0;
    const std::size_t depth = operands.depth / kPiece * kPiece;
    const std::size_t end = depth + (kGroups * Panels - 1) * lag;
    for (std::size_t lead = 0; lead < end; lead += kPiece) {
        // In one sequence, which memory serves faster than it would a stream for each channel.
        if (operands.next != nullptr) {
            NPU_UNROLL(8)
            for (std::size_t line = 0; line < Panels * kLanes * kPieceBytes / kCacheLine; ++line) {
                operands.stride <= kNearStride ? __builtin_prefetch(operands.next, 0, 3)
                                               : __builtin_prefetch(operands.next, 0, 2);
                operands.next += kCacheLine;
            }
        }
        NPU_UNROLL(4)
        for (std::size_t h = 0; h < kGroups * Panels; ++h) {
            if (const std::size_t k = lead - h * lag; k < depth) [[likely]] {
                const std::byte* from =
                    operands.weights + kWidth * h * operands.stride + k * kSize<Type>;
                asm("" : "+r"(from));  // or gcc keeps a pointer to each channel, on the stack
                multiply_piece<Type, Rows>(operands, from, k, held[h]);
            }
        }
    }
    NPU_UNROLL(8)
    for (std::size_t i = 0; i < kGroups * Panels * Rows; ++i) {
        const std::size_t h = i / Rows;
        store(group_of(sums, h, i % Rows), held[h][i % Rows]);
    }
}

template <ElementType Type>
void multiply_panels(const Operands& operands, std::size_t rows, std::size_t panels, Lanes* sums) {
    static constexpr std::array kByRows = {multiply<Type, 1, 1>, multiply<Type, 2, 1>,
                                           multiply<Type, 3, 1>, multiply<Type, 4, 1>};
    (panels == 2 ? multiply<Type, 1, 2> : kByRows[rows - 1])(operands, sums);

    // The products after the last whole piece.
    constexpr std::size_t kPiece = kPieceBytes / kSize<Type>;
    for (std::size_t k = operands.depth / kPiece * kPiece; k < operands.depth; ++k) {
        for (std::size_t n = 0; n < panels * kLanes; ++n) {
            const float weight =
                read_float(operands.weights + n * operands.stride + k * kSize<Type>, Type);
            for (std::size_t row = 0; row < rows; ++row) {
                Lanes* sum = &sums[n / kLanes * kMostRows + row];
                const auto input = read<float>(operands.rows + row * operands.pitch + k * 4);
                set_lane(sum, n % kLanes, std::fma(input, weight, lane<float>(sum, n % kLanes)));
            }
        }
    }
}

void multiply_panels(ElementType type, const Operands& operands, std::size_t rows,
                     std::size_t panels, Lanes* sums) {
    (type == NPU_TYPE_F32    ? multiply_panels<NPU_TYPE_F32>
     : type == NPU_TYPE_BF16 ? multiply_panels<NPU_TYPE_BF16>
                             : multiply_panels<NPU_TYPE_F16>)(operands, rows, panels, sums);
}

void widen_rows(const Convolution& conv, Sram sram, std::uint32_t batch, std::byte* to,
                std::size_t pitch) {
    const ElementType type = conv.mac.input_type;
    with_widener(type, 0, end_of(sram, conv.input, type), [&](const auto& widener) {
        widener.widen(sram.pixel(conv.input, batch, 0), conv.depth(), to, conv.output.width,
                      conv.input.pixel_stride, pitch);
    });
}

class FewRows {
public:
    FewRows(const Convolution& conv, Sram sram)
        : conv_(conv),
          sram_(sram),
          sums_(conv, sram),
          depth_(conv.depth()),
          pitch_(round_up(depth_ * sizeof(float), kVectorBytes)),
          task_channels_(round_up(
              npu_divide_up(kTaskBytes, depth_ * size_of(conv.mac.weights.type)), 2 * kLanes)),
          batch_tasks_(npu_divide_up(conv.output.channels, task_channels_)) {}

    std::size_t scratch_bytes() const { return kMostRows * pitch_ + kCacheLine; }
    std::uint32_t tasks() const { return conv_.output.height * batch_tasks_; }

    void operator()(std::uint32_t task, Scratch scratch) const {
        const std::uint32_t batch = task / batch_tasks_;
        const std::size_t rows = conv_.output.width;
        auto& widened_batch = *reinterpret_cast<std::uint32_t*>(scratch.data);
        std::byte* factors = scratch.data + kCacheLine;
        if (scratch.fresh || widened_batch != batch) {
            widened_batch = batch;
            widen_rows(conv_, sram_, batch, factors, pitch_);
        }
        const std::uint32_t first = task % batch_tasks_ * task_channels_;
        const std::uint32_t end = std::min(first + task_channels_, conv_.output.channels);
        for (std::uint32_t channel = first; channel < end;) {
            const std::size_t panels = rows == 1 && end - channel >= 2 * kLanes ? 2 : 1;
            compute(factors, batch, channel, panels);
            channel += panels * kLanes;
        }
        apply_chain(conv_, sram_, batch * rows, rows, first, end);
    }

private:
    void compute(const std::byte* factors, std::uint32_t batch, std::uint32_t channel,
                 std::size_t panels) const {
        const npu_weights& w = conv_.mac.weights;
        const std::size_t rows = conv_.output.width;
        Lanes sums[2 * kMostRows];
        clear(sums);
        for (std::size_t p = 0; p < panels && conv_.mac.partial != NPU_SRAM_NONE; ++p) {
            sums_.resume({&sums[p * kMostRows], rows}, batch * rows, channel + p * kLanes);
        }

        // The last panel, if it is short, is moved back so as to read no further than the weights.
        const std::size_t back = channel - std::min(channel, conv_.output.channels - kLanes);
        shift_lanes(sums, rows, 0, back);
        const std::byte* weights = conv_.weights(sram_, batch) + (channel - back) * w.stride;
        multiply_panels(w.type, {factors, pitch_, weights, w.stride, depth_}, rows, panels, sums);
        shift_lanes(sums, rows, back, 0);

        for (std::size_t p = 0; p < panels; ++p) {
            sums_.finish(std::span(&sums[p * kMostRows], rows), batch * rows, channel + p * kLanes);
        }
    }

    // Moves the lanes of each row so that lane `from` becomes lane `to`.
    static void shift_lanes(Lanes* sums, std::size_t rows, std::size_t from, std::size_t to) {
        for (std::size_t row = 0; row < rows && from != to; ++row) {
            auto* lanes = reinterpret_cast<std::byte*>(&sums[row]);
            std::memmove(lanes + to * 4, lanes + from * 4, (kLanes - from - to) * 4);
        }
    }

    const Convolution& conv_;
    Sram sram_;
    Sums sums_;
    std::size_t depth_;
    std::size_t pitch_;
    std::uint32_t task_channels_;
    std::uint32_t batch_tasks_;
};

}  // namespace

bool has_few_rows(const Convolution& conv) {
    const npu_weights& weights = conv.mac.weights;
    const bool batches_apart = conv.output.height == 1 || conv.weights_row_stride != 0;
    return !conv.depthwise && conv.is_one_to_one() && batches_apart &&
           conv.output.width <= kMostRows && conv.output.channels >= kLanes &&
           is_float(weights.type) && weights.layout == NPU_WEIGHTS_NK;
}

bool run_few_rows(const Convolution& conv, Sram sram, Workers& workers) {
    const FewRows product(conv, sram);
    if (product.scratch_bytes() > Scratch::kBytes) {
        return false;
    }
    workers.run(product.tasks(), product);
    return true;
}

void widen_input(const Convolution& conv, Sram sram, float* rows) {
    static_assert(StreamSteps::kSlack >= kVectorLanes);
    widen_rows(conv, sram, 0, reinterpret_cast<std::byte*>(rows), conv.depth() * sizeof(float));
}

void multiply_panel(const StreamedPanel& panel) {
    const Convolution& conv = panel.conv;
    const Sums ends(conv, panel.sram);
    const std::size_t depth = conv.depth();
    const std::size_t stride = panel.channel_bytes();
    for (std::uint32_t row = 0; row < conv.output.width; row += kMostRows) {
        Lanes sums[kMostRows];
        clear(sums);
        const std::span strip(sums, std::min<std::size_t>(kMostRows, conv.output.width - row));
        if (conv.mac.partial != NPU_SRAM_NONE) {
            ends.resume(strip, row, panel.channel);
        }
        const float* input = panel.input + row * depth;
        multiply_panels(
            conv.mac.weights.type,
            {reinterpret_cast<const std::byte*>(input), depth * sizeof(float), panel.weights,
             stride, depth, row == 0 ? panel.weights + kLanes * stride : nullptr},
            strip.size(), 1, sums);
        ends.finish(strip, row, panel.channel);
    }
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
