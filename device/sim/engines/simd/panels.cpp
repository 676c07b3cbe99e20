// SPDX-License-Identifier: MIT
#include "device/sim/engines/simd/panels.hpp"

#include <algorithm>

#include "device/sim/engines/simd/widen_panel.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

// Lays out weights of any integer type and layout as packed bytes, by way of 16 bits.
void pack_bytes(Convolution conv, Sram sram, std::uint32_t batch, std::uint32_t panel, Lanes* to) {
    conv.mac.weights.zero_point = 0;
    widen_panel(conv, sram, batch, panel, to);
    const auto low_bytes = [](Ints pair) {
        const Ints bytes = hn::And(pair, all(0x00ff00ff));
        return hn::And(hn::Or(bytes, hn::ShiftRight<8>(bytes)), all(0xffff));
    };
    for (std::size_t step = 0; step < npu_divide_up(conv.depth(), kStepBytes); ++step) {
        for (std::size_t p = 0; p < kParts; ++p) {
            to[step].part[p] = hn::Or(low_bytes(to[2 * step].part[p]),
                                      hn::ShiftLeft<16>(low_bytes(to[2 * step + 1].part[p])));
        }
    }
}

// `count` bytes of each channel from byte k on, at most four, with zeros after them.
Ints take_bytes(const std::byte* packed, std::size_t k, std::size_t count, Ints flip) {
    const std::byte* step = packed + k / kStepBytes * sizeof(Lanes);
    const auto skipped = static_cast<int>(k % kStepBytes);
    auto weights = hn::ShiftRightSame(load(kOf<std::uint32_t>, step), 8 * skipped);
    if (skipped + count > kStepBytes) {
        weights = hn::Or(weights, hn::ShiftLeftSame(load(kOf<std::uint32_t>, step + sizeof(Lanes)),
                                                    32 - 8 * skipped));
    }
    return hn::And(hn::Xor(as<std::int32_t>(weights), flip),
                   as<std::int32_t>(all(UINT32_MAX >> (32 - 8 * count))));
}

ElementType type_of(Factors factors) {
    return factors == Factors::Quads   ? NPU_TYPE_I8
           : factors == Factors::Pairs ? NPU_TYPE_I16
                                       : NPU_TYPE_F32;
}

}  // namespace

Panels::Panels(const Convolution& conv, Sram sram, const Runs& runs)
    : conv_(conv),
      sram_(sram),
      runs_(runs),
      factors_(factors_of(conv.mac)),
      offsets_(conv.mac),
      in_place_(conv.mac.weights.layout == NPU_WEIGHTS_PACKED &&
                conv.mac.weights.type == type_of(factors_) && runs.bytes % kStepBytes == 0),
      rearranges_(factors_ == Factors::Quads || runs.bytes % kStepBytes != 0),
      stride_(in_place_ ? conv.panel_bytes() : round_up(runs.steps(), kStepBlock) * sizeof(Lanes)) {
}

std::size_t Panels::buffer_bytes(std::size_t count) const {
    // A panel takes the room of up to two more until it is rearranged.
    return in_place_ ? 0 : (count + (rearranges_ ? 2 : 0)) * stride_;
}

const std::byte* Panels::prepare(std::uint32_t batch, std::uint32_t panel, std::size_t count,
                                 std::byte* buffer, Lanes* starts) const {
    const std::byte* panels = in_place_ ? conv_.weights(sram_, batch) + panel * stride_ : buffer;
    for (std::size_t i = 0; i < count; ++i) {
        if (!in_place_) {
            auto* to = reinterpret_cast<Lanes*>(buffer + i * stride_);
            rearranges_ ? rearrange(batch, panel + i, to + stride_ / sizeof(Lanes), to)
                        : widen_panel(conv_, sram_, batch, panel + i, to);
        }
        if (offsets_.input_zero_point != 0) {
            correct(panels + i * stride_, starts[i]);
        }
    }
    return panels;
}

// Each run starts a step of its own.
void Panels::rearrange(std::uint32_t batch, std::uint32_t panel, Lanes* spare, Lanes* to) const {
    const npu_weights& weights = conv_.mac.weights;
    const auto* packed = reinterpret_cast<const std::byte*>(spare);
    if (factors_ == Factors::Pairs) {
        widen_panel(conv_, sram_, batch, panel, spare);
    } else if (weights.layout == NPU_WEIGHTS_PACKED && weights.type != NPU_TYPE_I4) {
        packed = conv_.weights(sram_, batch) + panel * conv_.panel_bytes();
    } else {
        pack_bytes(conv_, sram_, batch, panel, spare);
    }
    const Ints flip = as<std::int32_t>(all(offsets_.weight_flip));
    const Runs runs = runs_;
    if (runs.bytes % kStepBytes == 0) {
        for (std::size_t i = 0; i < runs.steps() * kParts; ++i) {
            to[i / kParts].part[i % kParts] = hn::Xor(load(packed + i * kVectorBytes), flip);
        }
        return;
    }
    for (std::size_t run = 0; run < runs.count; ++run) {
        for (std::size_t k = 0; k < runs.bytes; k += kStepBytes, ++to) {
            for (std::size_t p = 0; p < kParts; ++p) {
                to->part[p] = take_bytes(packed + p * kVectorBytes, run * runs.bytes + k,
                                         std::min(runs.bytes - k, kStepBytes), flip);
            }
        }
    }
}

void Panels::correct(const std::byte* panel, Lanes& start) const {
    const Ints zero_point =
        as<std::int32_t>(all(static_cast<std::uint8_t>(offsets_.input_zero_point)));
    const Ints both = all(static_cast<std::int32_t>(conv_.depth() * offsets_.input_zero_point *
                                                    offsets_.weight_zero_point));
    const std::size_t steps = runs_.steps();
    for (std::size_t p = 0; p < kParts; ++p, panel += kVectorBytes) {
        Ints sums[4];
        clear(sums);
        for (std::size_t step = 0; step < steps; step += 4) {
            NPU_UNROLL(4)
            for (std::size_t i = 0; i < 4; ++i) {
                if (step + i < steps) {
                    sums[i] = multiply_add<Factors::Quads>(
                        sums[i], zero_point, load(panel + (step + i) * sizeof(Lanes)));
                }
            }
        }
        start.part[p] = hn::Sub(hn::Add(start.part[p], both),
                                hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
    }
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
