// SPDX-License-Identifier: MIT
#pragma once

#include <vector>

#include "umd/compiler/codegen/tiler.hpp"

namespace npu::umd {

enum MacInput { kInput, kWeights, kBias, kScales };

inline bool is_constant(const Emitter& emitter, const View& view) {
    return emitter.plan().buffer(view).kind == Buffer::Kind::Constant;
}

// All the channels of constant weights, packed. Their dimensions are the output channel, then those
// of k.
Emitter::Stored pack_whole(Emitter& emitter, const View& weights, std::uint8_t type);

// Shared weights have one layout for all shapes if the sum, over these axes, is always cut alike.
// This fixes the cut, where a panel then fits in any kernel's SRAM.
void fix_cut_of_sum(const Emitter& emitter, const View& weights, std::span<Axis> summed);

// The operands that all MAC commands have. When the sum over k is cut into several tiles, all but
// the last leave raw accumulators in SRAM for the next one.
class MacOperands {
public:
    // `channel` is how the output's channels follow the axes; `summed` are the axes of k.
    MacOperands(Emitter& emitter, Tiler& tiler, const Kernel& kernel, const kernel::Mac& mac,
                const std::vector<Axis>& axes, const Reach& channel, std::vector<int> summed);

    // Two ways to bring the weights into SRAM. For pack(), their dimensions are the output channel,
    // then those of k. `strided` is the dimension whose stride the descriptor takes.
    void pack(const View& weights);
    void stage(const View& weights, std::vector<Reach> reach, Need need, npu_weight_layout layout,
               std::size_t strided);
    const Placed& weights() const { return tiler_[weights_]; }

    // Where this tile's results go.
    Placed destination(const Tile& tile, const Placed& output) const;
    // With the weights that were brought, or with others.
    npu_mac descriptor(const Tile& tile) const;
    npu_mac descriptor(const Tile& tile, const npu_weights& weights) const;

private:
    void price();

    Emitter& emitter_;
    Tiler& tiler_;
    const Kernel& kernel_;
    const kernel::Mac& mac_;
    Reach channel_;
    std::vector<int> summed_;
    Tiler::Operand bias_;
    Tiler::Operand scales_;
    Tiler::Operand partial_ = 0;
    Tiler::Operand weights_ = 0;
    std::uint8_t weights_type_ = NPU_TYPE_NONE;
    npu_weight_layout layout_ = NPU_WEIGHTS_PACKED;
    std::size_t strided_ = 0;
};

}  // namespace npu::umd
