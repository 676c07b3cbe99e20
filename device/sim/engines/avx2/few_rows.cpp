// SPDX-License-Identifier: MIT
// A few rows of floats times plain [N][K] weights, as in a language model's decoding: such a
// MATMUL, and STREAM_MATMUL.
//
// Each weight is used about once, so there is no time to lay the weights out anew. A sum must take
// its products in order, so the lanes hold eight channels, whose weights are transposed in
// registers on their way to the multipliers.
#include <algorithm>
#include <array>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/factors.hpp"
#include "device/sim/engines/avx2/sums.hpp"
#include "device/sim/engines/avx2/transpose.hpp"
#include "device/sim/engines/stream_matmul.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

constexpr std::size_t kMostRows = 4;
constexpr std::size_t kTaskBytes = 96 << 10;
// Weights are taken this many bytes of a channel at a time.
constexpr std::size_t kPieceBytes = 16;

// The pieces of eight channels as floats, a vector for each value of k.
template <ElementType Type>
[[gnu::always_inline]] inline void load_piece(const std::byte* from, std::size_t stride,
                                              __m256 (&weights)[kPieceBytes / kSize<Type>]) {
    __m256i words[4];
    load_columns(from, stride, words);
    NPU_UNROLL(4)
    for (std::size_t i = 0; i < 4; ++i) {
        if constexpr (Type == NPU_TYPE_F32) {
            weights[i] = as_floats(words[i]);
        } else if constexpr (Type == NPU_TYPE_BF16) {
            weights[2 * i] = as_floats(_mm256_slli_epi32(words[i], 16));
            weights[2 * i + 1] = as_floats(_mm256_and_si256(words[i], _mm256_set1_epi32(~0xffff)));
        } else {
            const __m256i apart = _mm256_broadcastsi128_si256(
                _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
            const __m256i halves =
                _mm256_permute4x64_epi64(_mm256_shuffle_epi8(words[i], apart), 0b11'01'10'00);
            weights[2 * i] = _mm256_cvtph_ps(_mm256_castsi256_si128(halves));
            weights[2 * i + 1] = _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1));
        }
    }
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
[[gnu::always_inline]] inline void multiply_piece(const Operands& operands, const std::byte* from,
                                                  std::size_t k, __m256 (&sums)[Rows]) {
    constexpr std::size_t kPiece = kPieceBytes / kSize<Type>;
    __m256 weights[kPiece];
    load_piece<Type>(from, operands.stride, weights);
    NPU_UNROLL(32)
    for (std::size_t i = 0; i < kPiece * Rows; ++i) {
        const std::size_t row = i % Rows;
        const auto input =
            read<float>(operands.rows + row * operands.pitch + (k + i / Rows) * sizeof(float));
        sums[row] = _mm256_fmadd_ps(_mm256_set1_ps(input), weights[i / Rows], sums[row]);
    }
}

// Adds to sums[panel * kMostRows + row]. One row needs two panels to hide the multipliers' latency.
template <ElementType Type, std::size_t Rows, std::size_t Panels>
[[gnu::noinline]] void multiply(Operands operands, Lanes* sums) {
    constexpr std::size_t kPiece = kPieceBytes / kSize<Type>;
    __m256 held[2 * Panels][Rows];
    NPU_UNROLL(8)
    for (std::size_t i = 0; i < 2 * Panels * Rows; ++i) {
        const std::size_t h = i / Rows;
        held[h][i % Rows] = as_floats(sums[h / 2 * kMostRows + i % Rows].half[h % 2]);
    }
    // Channels that are a multiple of 2 KiB apart compete for the same sets of the cache. Each
    // eight then run a line behind the eight before.
    const std::size_t lag = operands.stride % 2048 == 0 ? kCacheLine / kSize<Type> : 0;
    const std::size_t depth = operands.depth / kPiece * kPiece;
    const std::size_t end = depth + (2 * Panels - 1) * lag;
    for (std::size_t lead = 0; lead < end; lead += kPiece) {
        // In one sequence, which memory serves faster than it would a stream for each channel.
        if (operands.next != nullptr) {
            NPU_UNROLL(8)
            for (std::size_t line = 0; line < Panels * kLanes * kPieceBytes / kCacheLine; ++line) {
                __builtin_prefetch(operands.next, 0, 2);
                operands.next += kCacheLine;
            }
        }
        NPU_UNROLL(4)
        for (std::size_t h = 0; h < 2 * Panels; ++h) {
            if (const std::size_t k = lead - h * lag; k < depth) [[likely]] {
                const std::byte* from =
                    operands.weights + 8 * h * operands.stride + k * kSize<Type>;
                asm("" : "+r"(from));  // or gcc keeps a pointer to each channel, on the stack
                multiply_piece<Type, Rows>(operands, from, k, held[h]);
            }
        }
    }
    NPU_UNROLL(8)
    for (std::size_t i = 0; i < 2 * Panels * Rows; ++i) {
        const std::size_t h = i / Rows;
        sums[h / 2 * kMostRows + i % Rows].half[h % 2] = as_bits(held[h][i % Rows]);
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

// A packed panel needs no transposing: each value of k has its channels side by side.
template <std::size_t Rows>
void multiply_packed(const float* rows, const std::byte* weights, std::size_t depth, Lanes* sums) {
    constexpr std::size_t kAhead = 2048;
    __m256 held[Rows][2];
    NPU_UNROLL(8)
    for (std::size_t i = 0; i < 2 * Rows; ++i) {
        held[i / 2][i % 2] = as_floats(sums[i / 2].half[i % 2]);
    }
    for (std::size_t k = 0; k < depth; ++k, weights += Convolution::kPanelRowBytes) {
        __builtin_prefetch(weights + kAhead, 0, 2);
        NPU_UNROLL(8)
        for (std::size_t i = 0; i < 2 * Rows; ++i) {
            const auto* half = reinterpret_cast<const float*>(weights + i % 2 * kVectorBytes);
            held[i / 2][i % 2] = _mm256_fmadd_ps(_mm256_set1_ps(rows[i / 2 * depth + k]),
                                                 _mm256_loadu_ps(half), held[i / 2][i % 2]);
        }
    }
    NPU_UNROLL(8)
    for (std::size_t i = 0; i < 2 * Rows; ++i) {
        sums[i / 2].half[i % 2] = _mm256_castps_si256(held[i / 2][i % 2]);
    }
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
        std::uint32_t channel = task % batch_tasks_ * task_channels_;
        const std::uint32_t end = std::min(channel + task_channels_, conv_.output.channels);
        while (channel < end) {
            const std::size_t panels = rows == 1 && end - channel >= 2 * kLanes ? 2 : 1;
            compute(factors, batch, channel, panels);
            channel += panels * kLanes;
        }
    }

private:
    void compute(const std::byte* factors, std::uint32_t batch, std::uint32_t channel,
                 std::size_t panels) const {
        const npu_weights& w = conv_.mac.weights;
        const std::size_t rows = conv_.output.width;
        Lanes sums[2 * kMostRows] = {};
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
    static_assert(kWidenedSlack * sizeof(float) == kVectorBytes);
    widen_rows(conv, sram, 0, reinterpret_cast<std::byte*>(rows), conv.depth() * sizeof(float));
}

void multiply_panel(const StreamedPanel& panel) {
    const Convolution& conv = panel.conv;
    const Sums ends(conv, panel.sram);
    const std::size_t depth = conv.depth();
    const std::size_t stride = panel.channel_bytes();
    for (std::uint32_t row = 0; row < conv.output.width; row += kMostRows) {
        Lanes sums[kMostRows] = {};
        const std::span strip(sums, std::min<std::size_t>(kMostRows, conv.output.width - row));
        if (conv.mac.partial != NPU_SRAM_NONE) {
            ends.resume(strip, row, panel.channel);
        }
        const float* input = panel.input + row * depth;
        if (conv.mac.weights.layout == NPU_WEIGHTS_PACKED) {
            constexpr std::array kByRows{multiply_packed<1>, multiply_packed<2>, multiply_packed<3>,
                                         multiply_packed<kMostRows>};
            kByRows[strip.size() - 1](input, panel.weights, depth, sums);
        } else {
            multiply_panels(
                conv.mac.weights.type,
                {reinterpret_cast<const std::byte*>(input), depth * sizeof(float), panel.weights,
                 stride, depth, row == 0 ? panel.weights + kLanes * stride : nullptr},
                strip.size(), 1, sums);
        }
        ends.finish(strip, row, panel.channel);
    }
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
