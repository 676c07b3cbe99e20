// SPDX-License-Identifier: MIT
// Cuts a kernel into tiles that fit SRAM and the commands' limits, and moves their operands.
//
// A kernel describes a nest of loops (its axes) and what part of each operand a tile of those loops
// reaches. The tiler picks the tile's size and the loops' order, gives each operand that cannot be
// used where it lies a slot in SRAM, and calls back for each tile with the operands in place. A
// slot is reloaded, or written back, only when the part that it holds changes. Such a slot may be
// doubled, so that one half is moved while a command works on the other.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "umd/compiler/codegen/emitter.hpp"

namespace npu::umd {

struct Axis {
    std::int64_t extent;
    std::int64_t most = std::numeric_limits<std::int64_t>::max();  // in one tile
    std::int64_t granule = 1;                                      // tiles start at its multiples
};

struct Range {
    std::int64_t begin;
    std::int64_t size;

    std::int64_t end() const { return begin + size; }
    bool operator==(const Range&) const = default;
    bool operator<(const Range& other) const {
        return std::pair(begin, size) < std::pair(other.begin, other.size);
    }
};

using Tile = std::vector<Range>;     // for each axis
using TileSize = Shape;              // for each axis
using LoopOrder = std::vector<int>;  // axes, outermost first

// The indices along one dimension of an operand that a tile reaches:
// origin + i * step + j * tap_step + [0, span), for i on `axis` and j on `tap_axis`.
struct Reach {
    static constexpr int kNone = -1;

    int axis = kNone;  // with none, the whole dimension
    std::int64_t step = 1;
    int tap_axis = kNone;
    std::int64_t tap_step = 1;
    std::int64_t origin = 0;
    std::int64_t span = 1;
    // If set, replaces the formula. It is given the tile's range on `axis`.
    std::function<Range(Range)> lookup;

    // The first of them, which may lie outside the operand.
    std::int64_t first(const Tile& tile) const;
    // How many lie from the first to the last.
    std::int64_t reached(std::int64_t positions, std::int64_t taps) const {
        return (positions - 1) * step + (taps - 1) * tap_step + span;
    }
};

// Dimension d follows axis d.
std::vector<Reach> one_to_one(std::size_t rank);

// What a command asks of an operand's layout.
enum class Need {
    AnyStrides,
    Rows,     // View::has_rows()
    Dense,    // View::is_dense()
    Packed,   // the same for its part, of any rank
    Nothing,  // not even SRAM: the DMA engine reaches it where it lies
};

class Tiler {
public:
    using Operand = std::size_t;
    using Measure = std::function<std::int64_t(const TileSize&)>;
    using Generator = std::function<Emitter::Stored(const Tile&, std::int64_t bytes)>;

    Tiler(Emitter& emitter, std::vector<Axis> axes);

    // An absent view gives an operand whose address is NPU_SRAM_NONE.
    Operand read(const View& view, std::vector<Reach> reach, Need need);
    Operand write(const View& view, std::vector<Reach> reach, Need need);
    // Constant weights, which the generator stores for each tile of these axes.
    Operand generate(std::vector<int> axes, Measure bytes, Generator generator);
    // Working room that keeps its contents from tile to tile.
    Operand reserve(Measure bytes);

    // The bytes that each tile's command reads straight from memory.
    void stream(Measure bytes) { streamed_ = std::move(bytes); }

    void limit(Measure work, std::int64_t most);
    // The modelled cycles of a tile's command. With a price, tiles may be made smaller than they
    // must be, so that transfers overlap commands; but a sum, over `summed`, is cut only to fit.
    void price(Measure cycles, std::vector<int> summed = {});

    // Takes the cheapest of the orders; with none, the axes' own.
    void run(const std::function<void(const Tile&)>& emit, std::vector<LoopOrder> orders = {});

    // For the present tile: where the operand's part is, and which part that is. A part is clipped
    // to the operand, but has at least one element.
    const Placed& operator[](Operand operand) const { return slots_[operand].placed; }
    const Range& part(Operand operand, std::size_t dimension) const {
        return slots_[operand].part[dimension];
    }
    // Whether the tile is the first, or the last, along all of these axes.
    static bool starts(const Tile& tile, std::span<const int> axes);
    bool ends(const Tile& tile, std::span<const int> axes) const;

private:
    struct Slot {
        View view;
        std::vector<Reach> reach;
        Need need = Need::Nothing;
        bool written = false;
        bool resident = false;  // in SRAM at home
        bool staged = false;
        std::vector<int> axes;  // that its contents depend on
        Measure bytes;          // of a generated or reserved slot
        Generator generator;
        std::vector<std::size_t> order;  // of its dimensions when staged, innermost first

        std::int64_t address = 0;
        std::int64_t other_address = 0;  // the same, unless it is doubled
        std::vector<Range> part;
        Placed placed;
        Placed home;  // of the part that is staged
        std::map<std::vector<Range>, Emitter::Stored> generated;

        // A broadcast dimension is staged once, unless the command cannot take a stride of 0 there.
        bool stays_broadcast(std::size_t d) const {
            return view.strides[d] == 0 && need != Need::Dense && need != Need::Packed &&
                   (need != Need::Rows || d + 1 < view.rank());
        }
    };

    // A slot's largest part, and how many parts pass through it.
    struct Transfer {
        std::int64_t bytes = 0;
        std::int64_t run = 0;
        double count = 1;
    };

    struct Estimate {
        TileSize size;
        double tiles = 1;
        double staging = 0;  // bytes
        double doubled_staging = 0;
        double pressure = 0;  // the largest ratio of what a tile needs to what there is

        // In cycles.
        double first_loads = 0;
        double other_transfers = 0;
        double last_stores = 0;
        double streaming = 0;  // while the commands run
        double allowance = 0;

        // Set if it fits.
        bool doubled = false;
        Timing timing;
        double computing = 0;
        double cost = 0;

        double traffic() const {
            return first_loads + other_transfers + last_stores + streaming + allowance;
        }
    };

    // tile_size.cpp
    Shape largest_part(const Slot& slot, const TileSize& size) const;
    Transfer transfer(const Slot& slot, const TileSize& size, const LoopOrder& order) const;
    Estimate estimate(const TileSize& size, const LoopOrder& order) const;
    void schedule(Estimate& tiling, double tile_cycles) const;
    std::optional<Estimate> halve(const Estimate& now, const LoopOrder& order) const;
    Estimate choose(const LoopOrder& order) const;

    Operand add(const View& view, std::vector<Reach> reach, Need need, bool written);
    void place_slots(const Estimate& tiling, const LoopOrder& order);
    void bring(Slot& slot, const Tile& tile);
    void bring_generated(Slot& slot, const Tile& tile);
    void write_back(const Slot& slot);

    Emitter& emitter_;
    std::vector<Axis> axes_;
    std::vector<Slot> slots_;
    std::vector<std::pair<Measure, std::int64_t>> limits_;
    Measure price_;
    Measure streamed_;
    std::vector<int> summed_;
};

}  // namespace npu::umd
