// SPDX-License-Identifier: MIT
// Requantization: how lanes of computed values become elements.
#pragma once

#include <hw/commands.h>

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/avx2/results.hpp"
#include "device/sim/engines/avx2/sums.hpp"
#include "device/sim/engines/avx512/lanes.hpp"
#include "device/sim/engines/convolution.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {

// Here a row is up to 64 channels wide, and comes from as many panels of a strip as that takes.
using avx2::Destination;

// Does what struct npu_result says, for the usual kinds of result.
class ResultWriter {
public:
    ResultWriter(const npu_result& result, bool of_floats);

    bool is_usual() const { return kind_ != Kind::Other; }

    // Reads rows up to the next multiple of four, and may spoil them. `scales`, if given, stands in
    // for the result's own, and `bias` is added to floats. Each has an entry for each channel.
    void write(Lanes* strip, std::size_t rows, const Destination& to,
               const std::byte* scales = nullptr, const std::byte* bias = nullptr) const;

private:
    enum class Kind { Bytes, Words, Floats, Other };

    void write_bytes(const Lanes* strip, std::size_t rows, const Destination& to,
                     const std::byte* scales) const;

    npu_result result_;
    bool of_floats_;
    Kind kind_ = Kind::Other;
};

// The two ends of a MAC command's accumulators.
class Sums {
public:
    Sums(const Convolution& conv, Sram sram);

    // What the panel from `channel` starts from, partial sums apart.
    __m512i start(std::uint32_t channel) const;
    // Writes the outputs of `rows` pixels in row-major order from `pixel`, and of the channels from
    // `channel` up to `end`. It spoils the strip.
    void finish(Strip& strip, std::size_t rows, std::uint32_t pixel, std::uint32_t channel,
                std::uint32_t end) const;

private:
    Convolution conv_;
    Sram sram_;
    avx2::Sums narrow_;
    ResultWriter writer_;
};

}  // namespace npu::sim::avx512
NPU_AVX512_END
