// SPDX-License-Identifier: MIT
// CHAIN, and ELEMENTWISE as a chain of one step. Each step is a pass over a chunk, which stays in
// the nearest cache from its reading to its writing.
#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "device/sim/engines/simd/blocks.hpp"
#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/function_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr int kInner = NPU_DIMS - 1;

Extents stored_extents(const npu_cmd_chain& command) {
    Extents extents = std::to_array(command.extent);
    extents.back() = command.sums != 0 ? 1 : extents.back();
    return extents;
}

// Element i goes to lane i % 16. No lane is ever -0, so adding 0 changes none.
HWY_INLINE void add_to_lanes(const std::byte* from, std::size_t count, Lanes& sums) {
    Lanes held = sums;
    for (; count >= kLanes; count -= kLanes, from += sizeof(Lanes)) {
        for (std::size_t p = 0; p < kParts; ++p) {
            held.part[p] = as<std::int32_t>(
                hn::Add(as<float>(held.part[p]), load(kOf<float>, from + p * kVectorBytes)));
        }
    }
    for (std::size_t p = 0; p < kParts && p * kVectorLanes < count; ++p) {
        const Floats rest = hn::IfThenElseZero(hn::FirstN(kOf<float>, count - p * kVectorLanes),
                                               load(kOf<float>, from + p * kVectorBytes));
        held.part[p] = as<std::int32_t>(hn::Add(as<float>(held.part[p]), rest));
    }
    sums = held;
}

HWY_INLINE float total_of(Lanes sums) {
    static_assert(kLanes == NPU_SUM_LANES);
    for (std::size_t half = kParts / 2; half > 0; half /= 2) {
        for (std::size_t p = 0; p < half; ++p) {
            sums.part[p] =
                as<std::int32_t>(hn::Add(as<float>(sums.part[p]), as<float>(sums.part[p + half])));
        }
    }
    return hn::GetLane(add_halves<1>(as<float>(sums.part[0])));
}

class Chain {
public:
    Chain(const npu_cmd_chain& command, Sram sram)
        : command_(command),
          sram_(sram),
          extents_(std::to_array(command.extent)),
          by_rows_(extents_[kInner] % kLanes == 0 &&
                   extents_[kInner - 1] * extents_[kInner] >= kChunk / 4),
          writer_(sram, command.output, stored_extents(command), command.result,
                  is_float(command.compute_type)) {
        for (unsigned i = 0; i < NPU_CHAIN_OPERANDS; ++i) {
            if (command.operand[i].type != NPU_TYPE_NONE) {
                readers_[i].emplace(sram, command.operand[i], std::to_array(command.extent),
                                    is_float(command.compute_type));
            }
        }
        drop_moves();
        assign_registers();
    }

    // For these of the stored positions.
    void run(std::uint32_t begin, std::uint32_t end) const {
        Values values;
        prepare(values);
        while (begin < end) {
            if (command_.sums == 0) {
                const Tile tile = tile_from(begin, std::min(end - begin, kChunk));
                write(tile, compute(tile, values));
                begin += tile.chunk.count;
                continue;
            }
            const Chunk rows{begin, std::min(end - begin, kChunk)};
            ChunkLanes totals;
            totals[rows.groups() - 1] = spread(0);
            sum_rows(rows, values, totals);
            writer_.write(rows, totals);
            begin += rows.count;
        }
    }

private:
    // Where rows are whole groups, a chunk is some of one matrix's rows, or a part of one. Its
    // operands can then be read where they lie, whatever their strides from row to row.
    struct Tile {
        Chunk chunk;
        Position corner;
        Groups groups;
    };

    Tile tile_from(std::uint32_t begin, std::uint32_t most) const {
        if (!by_rows_) {
            return {
                {begin, most}, {}, {1, static_cast<std::uint32_t>(npu_divide_up(most, kLanes))}};
        }
        const Position corner = position_at(extents_, begin);
        const std::uint32_t width = std::min(most, extents_[kInner] - corner[kInner]);
        const std::uint32_t rows =
            width == extents_[kInner]
                ? std::min(most / width, extents_[kInner - 1] - corner[kInner - 1])
                : 1;
        return {{begin, rows * width}, corner, {rows, width / kLanes}};
    }

    // A thread's own.
    struct Values {
        std::array<Source, NPU_CHAIN_VALUES> sources;
        std::array<Lanes, NPU_CHAIN_CONSTANTS> constants;
        std::array<ChunkLanes, NPU_CHAIN_OPERANDS> operands;
        std::array<ChunkLanes, NPU_CHAIN_STEPS> registers;
    };

    // Types change as values are read and written, so a MOVE needs no pass of its own, unless it
    // brings the result.
    void drop_moves() {
        std::array<std::uint8_t, NPU_CHAIN_VALUES> names;
        std::iota(names.begin(), names.end(), 0);
        for (unsigned i = 0; i < command_.steps; ++i) {
            npu_chain_step step = command_.step[i];
            for (std::uint8_t& value : step.value) {
                value = names[value];
            }
            const auto next = static_cast<std::uint8_t>(NPU_CHAIN_FIRST_RESULT + count_);
            const bool is_idle =
                step.function == NPU_FN_MOVE &&
                (i + 1 < command_.steps || (count_ != 0 && step.value[0] + 1 == next));
            names[NPU_CHAIN_FIRST_RESULT + i] = is_idle ? step.value[0] : next;
            if (!is_idle) {
                steps_[count_++] = step;
            }
        }
    }

    // Each result takes the lowest register that no later step reads, so that few are ever touched.
    void assign_registers() {
        std::array<std::uint8_t, NPU_CHAIN_VALUES> last_use{};
        for (std::uint8_t i = 0; i < count_; ++i) {
            for (const std::uint8_t value : steps_[i].value) {
                last_use[value] = i;
            }
        }
        std::array<std::uint8_t, NPU_CHAIN_STEPS> free_from{};
        for (std::uint8_t i = 0; i < count_; ++i) {
            std::uint8_t chosen = 0;
            while (free_from[chosen] > i) {
                ++chosen;
            }
            free_from[chosen] = last_use[NPU_CHAIN_FIRST_RESULT + i] + 1;
            registers_[i] = chosen;
            arities_[i] = arity(steps_[i].function, command_.compute_type);
            loops_[i] = find_loop(steps_[i].function, command_.compute_type);
        }
    }

    void prepare(Values& values) const {
        for (unsigned i = 0; i < NPU_CHAIN_OPERANDS; ++i) {
            values.sources[i] = {bytes_of(values.operands[i][0]), 0, 0};
            if (readers_[i] && readers_[i]->is_constant()) {
                readers_[i]->read({0, 1}, values.operands[i]);
                values.operands[i][0] = spread(lane<std::int32_t>(values.operands[i].data(), 0));
            }
        }
        for (unsigned i = 0; i < NPU_CHAIN_CONSTANTS; ++i) {
            values.constants[i] = spread(static_cast<std::int32_t>(command_.constant[i]));
            values.sources[NPU_CHAIN_OPERANDS + i] = {bytes_of(values.constants[i]), 0, 0};
        }
    }

    static std::byte* bytes_of(Lanes& lanes) { return reinterpret_cast<std::byte*>(&lanes); }

    static Source dense(const std::byte* data, Groups groups) {
        return {data, sizeof(Lanes),
                std::ptrdiff_t{groups.in_a_row} * std::ptrdiff_t{sizeof(Lanes)}};
    }

    Source find(const OperandReader& reader, const npu_block& block, const Tile& tile,
                ChunkLanes& buffer) const {
        const std::ptrdiff_t row_step = block.stride[kInner - 1];
        if (by_rows_ && reader.needs_no_conversion() && block.stride[kInner] == sizeof(float)) {
            return {sram_.at(block, tile.corner), sizeof(Lanes), row_step};
        }
        if (by_rows_ && reader.needs_no_conversion() && block.stride[kInner] == 0) {
            const std::byte* first = sram_.at(block, tile.corner);
            for (std::ptrdiff_t row = 0; row < tile.groups.rows; ++row) {
                buffer[row] = spread(read<std::int32_t>(first + row * row_step));
            }
            return {bytes_of(buffer[0]), 0, sizeof(Lanes)};
        }
        if (by_rows_ && reader.only_becomes_float() && block.stride[kInner] == sizeof(float)) {
            const Groups groups = tile.groups;
            const std::byte* first = sram_.at(block, tile.corner);
            std::byte* to = bytes_of(buffer[0]);
            for (std::size_t row = 0; row < groups.rows; ++row, first += row_step) {
                for (std::size_t i = 0; i < groups.in_a_row * kParts; ++i, to += kVectorBytes) {
                    store(to, hn::ConvertTo(kOf<float>, load(first + i * kVectorBytes)));
                }
            }
            return dense(bytes_of(buffer[0]), groups);
        }
        return dense(reader.find(tile.chunk, buffer), tile.groups);
    }

    ChunkLanes& compute(const Tile& tile, Values& values) const {
        for (unsigned i = 0; i < NPU_CHAIN_OPERANDS; ++i) {
            if (const auto& reader = readers_[i]; reader && !reader->is_constant()) {
                values.sources[i] =
                    find(*reader, command_.operand[i].block, tile, values.operands[i]);
            }
        }
        const auto is_dense = [&](const Source& s) {
            return s.row_step == s.step * tile.groups.in_a_row;
        };
        for (unsigned i = 0; i < count_; ++i) {
            const auto& value = steps_[i].value;
            const Source& a = values.sources[value[0]];
            const Source& b = arities_[i] > 1 ? values.sources[value[1]] : a;
            const Source& c = arities_[i] > 2 ? values.sources[value[2]] : a;
            const Groups groups = is_dense(a) && is_dense(b) && is_dense(c)
                                      ? Groups{1, tile.groups.rows * tile.groups.in_a_row}
                                      : tile.groups;
            std::byte* results = bytes_of(values.registers[registers_[i]][0]);
            loops_[i](a, b, c, groups, results);
            values.sources[NPU_CHAIN_FIRST_RESULT + i] = dense(results, tile.groups);
        }
        return values.registers[registers_[count_ - 1]];
    }

    void write(const Tile& tile, ChunkLanes& results) const {
        const npu_block& output = command_.output;
        if (!by_rows_ || command_.result.type != NPU_TYPE_F32 || !is_float(command_.compute_type) ||
            output.stride[kInner] != sizeof(float)) {
            return writer_.write(tile.chunk, results);
        }
        const FloatClamp clamp(command_.result);
        const std::ptrdiff_t row_step = output.stride[kInner - 1];
        const Groups groups = tile.groups;
        std::byte* const first = sram_.at(output, tile.corner);
        const Lanes* next = results.data();
        for (std::ptrdiff_t row = 0; row < groups.rows; ++row) {
            std::byte* to = first + row * row_step;
            for (std::size_t i = 0; i < groups.in_a_row; ++i, ++next, to += sizeof(Lanes)) {
                for (std::size_t p = 0; p < kParts; ++p) {
                    store(to + p * kVectorBytes, clamp(as<float>(next->part[p])));
                }
            }
        }
    }

    // Several short rows share a chunk, and a long one takes several.
    void sum_rows(Chunk rows, Values& values, ChunkLanes& totals) const {
        const std::uint32_t length = command_.extent[kInner];
        const std::uint32_t together = std::max(kChunk / length, 1U);
        for (std::uint32_t row = 0, count = 0; row < rows.count; row += count) {
            Lanes sums = spread(0);
            for (std::uint32_t done = 0; done < length; done += kChunk) {
                const std::uint32_t piece = std::min(length - done, kChunk);
                const Tile tile = tile_from((rows.begin + row) * length + done,
                                            std::min(together, rows.count - row) * piece);
                const std::byte* terms = bytes_of(compute(tile, values)[0]);
                count = tile.chunk.count / piece;
                for (std::uint32_t i = 0; i < count; ++i) {
                    add_to_lanes(terms + i * piece * sizeof(float), piece, sums);
                    if (done + piece == length) {
                        set_lane(totals.data(), row + i, total_of(sums));
                        sums = spread(0);
                    }
                }
            }
        }
    }

    const npu_cmd_chain& command_;
    Sram sram_;
    Extents extents_;
    bool by_rows_;
    std::array<std::optional<OperandReader>, NPU_CHAIN_OPERANDS> readers_;
    BlockWriter writer_;
    std::array<npu_chain_step, NPU_CHAIN_STEPS> steps_;
    std::uint8_t count_ = 0;  // of those
    std::array<FunctionLoop, NPU_CHAIN_STEPS> loops_;
    std::array<std::uint8_t, NPU_CHAIN_STEPS> arities_;
    std::array<std::uint8_t, NPU_CHAIN_STEPS> registers_;
};

template <typename Command, typename Visit>
void for_each_block(Command& command, Visit visit) {
    visit(command.output);
    for (auto& operand : command.operand) {
        visit(operand.block);
    }
}

}  // namespace

bool run(const npu_cmd_chain& command, Sram sram, Workers& workers) {
    const Chain chain(command, sram);
    const std::uint32_t length = command.sums != 0 ? command.extent[kInner] : 1;
    workers.split(count_of(stored_extents(command)), kTaskElements / length,
                  [&](std::uint32_t begin, std::uint32_t end) { chain.run(begin, end); });
    return true;
}

bool run(const npu_cmd_elementwise& command, Sram sram, Workers& workers) {
    if (command.compute_type == NPU_TYPE_I64) {
        return run_wide(command, sram, workers);
    }
    npu_cmd_chain chain{.output = command.output,
                        .steps = 1,
                        .compute_type = command.compute_type,
                        .step = {{command.function}},
                        .result = command.result};
    std::ranges::copy(command.extent, chain.extent);
    for (std::uint8_t i = 0; i < 3; ++i) {
        const bool in_sram = command.operand[i].type != NPU_TYPE_NONE;
        chain.operand[i] = in_sram ? command.operand[i] : npu_operand{};
        chain.constant[i] = static_cast<std::uint32_t>(command.operand[i].immediate);
        chain.step[0].value[i] = in_sram ? i : NPU_CHAIN_OPERANDS + i;
    }
    return run(chain, sram, workers);
}

void apply_chain(const Convolution& conv, Sram sram, std::uint32_t pixel, std::uint32_t count,
                 std::uint32_t channel, std::uint32_t end) {
    if (conv.chain == nullptr) {
        return;
    }
    // Where all the pixels are evenly spaced, they are as good as one row.
    bool even = true;
    for_each_block(*conv.chain, [&](const npu_block& block) {
        even = even && block.stride[1] == std::int64_t{block.stride[2]} * conv.chain->extent[2];
    });
    const std::uint32_t width = conv.chain->extent[2] * (even ? conv.chain->extent[1] : 1);
    while (count > 0) {
        const Position corner{0, pixel / width, pixel % width, channel};
        npu_cmd_chain part = *conv.chain;
        part.extent[1] = corner[2] == 0 ? std::max(count / width, 1U) : 1;
        part.extent[2] = std::min(count, width - corner[2]);
        part.extent[3] = end - channel;
        for_each_block(part,
                       [&](npu_block& block) { block.address += offset_of(block.stride, corner); });
        const std::uint32_t pixels = part.extent[1] * part.extent[2];
        Chain(part, sram).run(0, pixels * part.extent[3]);
        pixel += pixels;
        count -= pixels;
    }
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
