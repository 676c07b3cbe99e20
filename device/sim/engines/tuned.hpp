// SPDX-License-Identifier: MIT
// The engines of simd/, as they are built for one instruction set.
#pragma once

#include <hw/commands.h>

#include <tuple>

#include "device/sim/engines/block_matmul.hpp"
#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/isa.hpp"
#include "device/sim/engines/stream_matmul.hpp"
#include "device/sim/engines/workers.hpp"

namespace npu::sim {

struct TunedEngines {
    template <typename Operation>
    using Engine = bool (*)(const Operation&, Sram, Workers&);

    // Gives the same bytes as the scalar engine, or returns false, having done nothing.
    template <typename Operation>
    bool run(const Operation& operation, Sram sram, Workers& workers) const {
        return std::get<Engine<Operation>>(engines)(operation, sram, workers);
    }

    std::tuple<Engine<Convolution>, Engine<npu_cmd_elementwise>, Engine<npu_cmd_chain>,
               Engine<npu_cmd_lookup>, Engine<npu_cmd_reduce>, Engine<npu_cmd_pool>,
               Engine<npu_cmd_resize>, Engine<npu_cmd_copy>>
        engines;
    BlockSteps blocks;
    StreamSteps streams;
};

// Null for the scalar set. The host can run `isa`.
const TunedEngines* tuned_engines(Isa isa);

namespace narrow {
extern const TunedEngines kEngines;
}

namespace avx512 {
extern const TunedEngines kEngines;
}

}  // namespace npu::sim
