// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx512/panels.hpp"

#include <algorithm>

#include "device/sim/engines/avx2/panels.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

// The low bytes of the 16-bit pairs of two steps, as the four bytes of one.
constexpr auto kLowBytes =
    byte_order([](unsigned i) { return i / 4 * 4 + i % 2 * 2 + (i & 2) * 32; });

// Lays out weights of any integer type and layout as packed bytes, by way of 16 bits.
void pack_bytes(Convolution conv, Sram sram, std::uint32_t batch, std::uint32_t panel, Lanes* to) {
    conv.mac.weights.zero_point = 0;
    avx2::widen_panel(conv, sram, batch, panel, to);
    const __m512i order = load(kLowBytes.data());
    const std::size_t steps = npu_divide_up(conv.depth(), NPU_LANE_BYTES);
    for (std::size_t step = 0; step < steps; ++step) {
        store(&to[step],
              _mm512_permutex2var_epi8(load(&to[2 * step]), order, load(&to[2 * step + 1])));
    }
}

// `count` weights of each channel from weight k on, at most four, with zeros after them.
__m512i take_weights(const std::byte* packed, std::size_t k, std::size_t count, __m512i flip) {
    const std::byte* step = packed + k / NPU_LANE_BYTES * sizeof(Lanes);
    const unsigned skipped = k % NPU_LANE_BYTES;
    __m512i weights = _mm512_srli_epi32(load(step), 8 * skipped);
    if (skipped + count > NPU_LANE_BYTES) {
        weights = _mm512_or_si512(weights,
                                  _mm512_slli_epi32(load(step + sizeof(Lanes)), 32 - 8 * skipped));
    }
    return _mm512_and_si512(_mm512_xor_si512(weights, flip),
                            _mm512_set1_epi32(static_cast<std::int32_t>(first(8 * count))));
}

}  // namespace

Panels::Panels(const Convolution& conv, Sram sram, const Runs& runs)
    : conv_(conv),
      sram_(sram),
      runs_(runs),
      factors_(conv.mac),
      floats_(is_float(conv.mac.input_type)),
      in_place_(conv.mac.weights.layout == NPU_WEIGHTS_PACKED &&
                conv.mac.weights.type == (floats_ ? NPU_TYPE_F32 : NPU_TYPE_I8) &&
                runs.bytes % NPU_LANE_BYTES == 0),
      stride_(in_place_ ? conv.panel_bytes()
                        : round_up(runs.steps(), avx2::kStepBlock) * sizeof(Lanes)) {}

std::size_t Panels::buffer_bytes(std::size_t count) const {
    // A panel of bytes takes the room of two more while it has 16 bits.
    return in_place_ ? 0 : (count + (floats_ ? 0 : 2)) * stride_;
}

const std::byte* Panels::prepare(std::uint32_t batch, std::uint32_t panel, std::size_t count,
                                 std::byte* buffer, Lanes* starts) const {
    const std::byte* panels = in_place_ ? conv_.weights(sram_, batch) + panel * stride_ : buffer;
    for (std::size_t i = 0; i < count; ++i) {
        if (!in_place_) {
            auto* to = reinterpret_cast<Lanes*>(buffer + i * stride_);
            floats_ ? avx2::widen_panel(conv_, sram_, batch, panel + i, to)
                    : convert_bytes(batch, panel + i, to + stride_ / sizeof(Lanes), to);
        }
        if (factors_.input_zero_point != 0) {
            correct(panels + i * stride_, starts[i]);
        }
    }
    return panels;
}

void Panels::convert_bytes(std::uint32_t batch, std::uint32_t panel, Lanes* spare,
                           Lanes* to) const {
    const npu_weights& weights = conv_.mac.weights;
    const auto* packed = reinterpret_cast<const std::byte*>(spare);
    if (weights.layout == NPU_WEIGHTS_PACKED && weights.type != NPU_TYPE_I4) {
        packed = conv_.weights(sram_, batch) + panel * conv_.panel_bytes();
    } else {
        pack_bytes(conv_, sram_, batch, panel, spare);
    }
    const __m512i flip = _mm512_set1_epi8(static_cast<char>(factors_.weight_flip));
    const Runs runs = runs_;
    if (runs.bytes % NPU_LANE_BYTES == 0) {
        for (std::size_t step = 0; step < runs.steps(); ++step) {
            store(&to[step], _mm512_xor_si512(load(packed + step * sizeof(Lanes)), flip));
        }
        return;
    }
    for (std::size_t run = 0; run < runs.count; ++run) {
        for (std::size_t k = 0; k < runs.bytes; k += NPU_LANE_BYTES) {
            store(to++, take_weights(packed, run * runs.bytes + k,
                                     std::min<std::size_t>(runs.bytes - k, NPU_LANE_BYTES), flip));
        }
    }
}

void Panels::correct(const std::byte* panel, Lanes& start) const {
    const __m512i zero_point = _mm512_set1_epi8(static_cast<char>(factors_.input_zero_point));
    const std::size_t steps = runs_.steps();
    __m512i sums[4] = {};
    for (std::size_t step = 0; step < steps; step += 4) {
        NPU_UNROLL(4)
        for (std::size_t i = 0; i < 4; ++i) {
            if (step + i < steps) {
                sums[i] = multiply_add<false>(sums[i], zero_point,
                                              load(panel + (step + i) * sizeof(Lanes)));
            }
        }
    }
    const auto both = static_cast<std::int32_t>(conv_.depth() * factors_.input_zero_point *
                                                factors_.weight_zero_point);
    const __m512i sum =
        _mm512_add_epi32(_mm512_add_epi32(sums[0], sums[1]), _mm512_add_epi32(sums[2], sums[3]));
    store(&start, _mm512_sub_epi32(_mm512_add_epi32(load(&start), _mm512_set1_epi32(both)), sum));
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
