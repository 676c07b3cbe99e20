// SPDX-License-Identifier: MIT
#pragma once

#include <vector>

#include "umd/compiler/codegen/tiler.hpp"

namespace npu::umd {

using enum kernel::MacInput;

inline bool is_constant(const Emitter& emitter, const View& view) {
    return emitter.plan().buffer(view).kind == Buffer::Kind::Constant;
}

// Whether constant weights are better streamed from memory than brought to SRAM. Their dimensions
// are the output channel, then those of k.
bool streams_packed(const Emitter& emitter, const View& weights);

// Streamed weights take the sum, over these axes, whole. Shared ones have one layout for all shapes
// if it is always cut alike. This fixes the cut, where a panel then fits in any kernel's SRAM.
void fix_cut_of_sum(const Emitter& emitter, const View& weights, std::span<Axis> summed);

// Likewise for kernel::Codes, shared or not.
void fix_cut_of_codes(const Emitter& emitter, const Kernel& kernel, Axis& summed);

// The operands that all MAC commands have. When the sum over k is cut into several tiles, all but
// the last leave raw accumulators in SRAM for the next one.
class MacOperands {
public:
    // `channel` is how the output's channels follow the axes; `summed` are the axes of k.
    MacOperands(Emitter& emitter, Tiler& tiler, const Kernel& kernel, const kernel::Mac& mac,
                const std::vector<Axis>& axes, const Reach& channel, std::vector<int> summed);

    // Four ways to bring the weights. For the first two, their dimensions are the output channel,
    // then those of k. `strided` is the dimension whose stride the descriptor takes.
    void pack(const View& weights);
    void stream(const View& weights);
    void stage(const View& weights, std::vector<Reach> reach, Need need, npu_weight_layout layout,
               std::size_t strided);
    void pack_codes(const View& bytes);
    const Placed& weights() const { return tiler_[weights_]; }

    // Brings the further operands of the kernel's chain, if it has one, as the output is brought.
    void follow(Tiler::Operand output, const std::vector<Reach>& reach);

    // Emits the tile's product, and the chain once its sums are complete.
    void emit(const Tile& tile, npu_opcode opcode, const npu_cmd_conv& command) const;
    void emit(const Tile& tile, const npu_cmd_matmul& command) const;
    void emit(const Tile& tile, const npu_cmd_stream_matmul& command) const;

    // Where this tile's results go.
    Placed destination(const Tile& tile, const Placed& output) const;
    // With the weights that were brought, or with others.
    npu_mac descriptor(const Tile& tile) const;
    npu_mac descriptor(const Tile& tile, const npu_weights& weights) const;

private:
    void price();
    std::int64_t packed_size(const TileSize& size) const;
    // None if the tile has no chain.
    std::vector<Placed> chain_operands(const Tile& tile) const;
    template <typename Command>
    void emit_product(const Tile& tile, npu_opcode opcode, Command command) const;

    Emitter& emitter_;
    Tiler& tiler_;
    const Kernel& kernel_;
    const kernel::Mac& mac_;
    Reach channel_;
    std::vector<int> summed_;
    std::int64_t depth_;
    Tiler::Operand bias_;
    Tiler::Operand scales_;
    Tiler::Operand partial_ = 0;
    Tiler::Operand weights_ = 0;
    std::optional<Emitter::Stored> streamed_;
    std::vector<Tiler::Operand> chained_;  // the first is the output
    std::uint8_t weights_type_ = NPU_TYPE_NONE;
    npu_weight_layout layout_ = NPU_WEIGHTS_PACKED;
    std::size_t strided_ = 0;
};

}  // namespace npu::umd
