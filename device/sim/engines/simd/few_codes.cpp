// SPDX-License-Identifier: MIT
// A few rows of floats times packed codes with scales, as in a quantized language model's decoding.
// Each weight is used about once, so it becomes a float in a register and is never stored.
#include <algorithm>
#include <array>

#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/sums.hpp"
#include "device/sim/engines/simd/widen_panel.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr std::size_t kMostRows = 4;
// As many sums as hide the multipliers' latency, for one row.
constexpr std::size_t kVectors = 4;
constexpr std::size_t kPanels = kVectors / kParts;
constexpr std::size_t kTaskWeights = 256 << 10;

struct Group {
    const float* rows;
    std::size_t depth;
    std::size_t block;
    std::array<const std::byte*, kPanels> codes;
    std::array<const Lanes*, kPanels> factors;  // as widen_scales() leaves them
};

// Adds to sums[panel * kMostRows + row].
template <int Bits, std::size_t Rows>
void multiply(const Group& group, Lanes* sums) {
    constexpr std::size_t kInLane = 32 / Bits;
    Floats held[kVectors][Rows];
    NPU_UNROLL(16)
    for (std::size_t i = 0; i < kVectors * Rows; ++i) {
        const std::size_t v = i / Rows;
        held[v][i % Rows] = as<float>(sums[v / kParts * kMostRows + i % Rows].part[v % kParts]);
    }
    for (std::size_t k = 0, entry = 0; k < group.depth; entry += 2) {
        for (const std::size_t end = std::min(k + group.block, group.depth); k < end;
             k += kInLane) {
            NPU_UNROLL(32)
            for (std::size_t i = 0; i < kInLane * kVectors; ++i) {
                const std::size_t v = i % kVectors;
                const Lanes* factors = group.factors[v / kParts] + entry;
                const Ints codes = load(group.codes[v / kParts] + k / kInLane * sizeof(Lanes) +
                                        v % kParts * kVectorBytes);
                const Floats weights = hn::MulAdd(code_of<Bits>(codes, i / kVectors),
                                                  as<float>(factors[0].part[v % kParts]),
                                                  as<float>(factors[1].part[v % kParts]));
                NPU_UNROLL(4)
                for (std::size_t r = 0; r < Rows; ++r) {
                    const float input = group.rows[r * group.depth + k + i / kVectors];
                    held[v][r] = hn::MulAdd(all(input), weights, held[v][r]);
                }
            }
        }
    }
    NPU_UNROLL(16)
    for (std::size_t i = 0; i < kVectors * Rows; ++i) {
        const std::size_t v = i / Rows;
        sums[v / kParts * kMostRows + i % Rows].part[v % kParts] =
            as<std::int32_t>(held[v][i % Rows]);
    }
}

template <int Bits>
constexpr std::array kByRows = {multiply<Bits, 1>, multiply<Bits, 2>, multiply<Bits, 3>,
                                multiply<Bits, 4>};

class FewCodes {
public:
    FewCodes(const Convolution& conv, Sram sram)
        : conv_(conv),
          sram_(sram),
          sums_(conv, sram),
          entries_(2 * npu_divide_up(conv.depth(), conv.weight_block())),
          task_channels_(round_up(npu_divide_up(kTaskWeights, conv.depth()), kPanels * kLanes)) {}

    std::size_t scratch_bytes() const {
        return (kPanels * entries_ + 1) * sizeof(Lanes) + kMostRows * conv_.depth() * sizeof(float);
    }
    std::uint32_t tasks() const { return npu_divide_up(conv_.output.channels, task_channels_); }

    void operator()(std::uint32_t task, Scratch scratch) const {
        auto* factors = reinterpret_cast<Lanes*>(scratch.data);
        auto* rows = reinterpret_cast<float*>(factors + kPanels * entries_);
        if (scratch.fresh) {
            widen_input(conv_, sram_, rows);
        }
        const std::uint32_t first = task * task_channels_;
        const std::uint32_t end = std::min(first + task_channels_, conv_.output.channels);
        for (std::uint32_t channel = first; channel < end; channel += kPanels * kLanes) {
            compute(rows, factors, channel / kLanes,
                    std::min<std::size_t>(npu_divide_up(end - channel, kLanes), kPanels));
        }
        apply_chain(conv_, sram_, 0, conv_.output.width, first, end);
    }

private:
    // A group that is short repeats its last panel.
    void compute(const float* rows, Lanes* factors, std::uint32_t panel, std::size_t count) const {
        const std::size_t height = conv_.output.width;
        Group group{rows, conv_.depth(), conv_.weight_block()};
        Lanes sums[kPanels * kMostRows];
        clear(sums);
        for (std::size_t p = 0; p < kPanels; ++p) {
            const std::size_t own = std::min(p, count - 1);
            group.codes[p] = conv_.weights(sram_, 0) + (panel + own) * conv_.panel_bytes();
            group.factors[p] = factors + own * entries_;
        }
        for (std::size_t p = 0; p < count; ++p) {
            widen_scales(conv_, sram_, panel + p, factors + p * entries_);
            if (conv_.mac.partial != NPU_SRAM_NONE) {
                sums_.resume({&sums[p * kMostRows], height}, 0, (panel + p) * kLanes);
            }
        }
        (conv_.mac.weights.type == NPU_TYPE_I4 ? kByRows<4> : kByRows<8>)[height - 1](group, sums);
        for (std::size_t p = 0; p < count; ++p) {
            sums_.finish(std::span(&sums[p * kMostRows], height), 0, (panel + p) * kLanes);
        }
    }

    const Convolution& conv_;
    Sram sram_;
    Sums sums_;
    std::size_t entries_;  // of a panel's factors
    std::uint32_t task_channels_;
};

}  // namespace

bool run_few_codes(const Convolution& conv, Sram sram, Workers& workers) {
    if (!has_scaled_lanes(conv) || !conv.is_one_to_one() || conv.output.height != 1 ||
        conv.output.width > kMostRows) {
        return false;
    }
    const FewCodes product(conv, sram);
    if (product.scratch_bytes() > Scratch::kBytes) {
        return false;
    }
    workers.run(product.tasks(), product);
    return true;
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
