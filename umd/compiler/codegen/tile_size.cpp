// SPDX-License-Identifier: MIT
// How the tiler prices a tile's size with the cycle model, and chooses one.
#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/compiler/codegen/tiler.hpp"
#include "umd/compiler/host_allowances.hpp"
#include "umd/compiler/plan/allocate.hpp"

namespace npu::umd {
namespace {

// A tile that fits is halved if that saves this share of the cycles, and at least this many.
constexpr double kLeastGain = 0.08;
constexpr double kLeastCyclesGained = 1024;
// Slots are doubled if that saves this share.
constexpr double kLeastOverlap = 0.02;

double real(std::int64_t value) {
    return static_cast<double>(value);
}

// The host's widest vectors take four panels of channels at once.
std::int64_t half_of(std::int64_t size, std::int64_t granule) {
    const std::int64_t half = round_up(divide_up(size, 2), granule);
    const std::int64_t coarse = round_up(half, 4 * granule);
    return granule == NPU_PANEL_CHANNELS && 3 * coarse <= 2 * size ? coarse : half;
}

double transfer_cycles(const npu_cost_config& costs, std::int64_t bytes, std::int64_t run,
                       bool in_memory) {
    // A size that is far from fitting must not overflow the cost.
    const std::int64_t part = std::min<std::int64_t>(bytes, NPU_MAX_DMA_BYTES);
    run = std::min(run, part);
    const __u32 extent[NPU_DIMS]{1, 1, 1, static_cast<__u32>(part / run)};
    const npu_cost cost = npu_dma_cost(&costs, extent, static_cast<__u32>(run), in_memory, false);
    return static_cast<double>(cost.cycles) * real(bytes) / real(part / run * run);
}

}  // namespace

Shape Tiler::largest_part(const Slot& slot, const TileSize& size) const {
    Shape shape = slot.view.shape;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        const Reach& reach = slot.reach[d];
        if (slot.stays_broadcast(d)) {
            shape[d] = 1;
        } else if (reach.lookup) {
            shape[d] = 1;
            const std::int64_t extent = axes_[reach.axis].extent;
            for (std::int64_t at = 0; at < extent; at += size[reach.axis]) {
                const Range range{at, std::min(size[reach.axis], extent - at)};
                shape[d] = std::max(shape[d], reach.lookup(range).size);
            }
        } else if (reach.axis != Reach::kNone) {
            const std::int64_t taps = reach.tap_axis == Reach::kNone ? 1 : size[reach.tap_axis];
            shape[d] = std::min(shape[d], reach.reached(size[reach.axis], taps));
        }
    }
    return shape;
}

Tiler::Transfer Tiler::transfer(const Slot& slot, const TileSize& size,
                                const LoopOrder& order) const {
    Transfer result;
    if (slot.bytes) {
        result.bytes = result.run = slot.bytes(size);
    } else if (slot.view.present() && slot.need != Need::Nothing) {
        const Shape part = largest_part(slot, size);
        result.run = size_of(slot.view.type);
        result.bytes = element_count(part) * result.run;
        for (const std::size_t d : slot.order) {
            result.run *= slot.view.strides[d] == result.run ? part[d] : 1;
        }
    }
    // The slot is refilled at each step of the innermost loop that changes its contents.
    double steps = 1;
    for (const int axis : order) {
        const std::int64_t tiles = divide_up(axes_[axis].extent, size[axis]);
        steps *= real(tiles);
        if (tiles > 1 && std::ranges::count(slot.axes, axis) != 0) {
            result.count = steps;
        }
    }
    return result;
}

Tiler::Estimate Tiler::estimate(const TileSize& size, const LoopOrder& order) const {
    Estimate result{.size = size};
    double filled = 1;  // the mean tile's share of a whole one
    for (const int axis : order) {
        const double tiles = real(divide_up(axes_[axis].extent, size[axis]));
        result.tiles *= tiles;
        filled *= real(axes_[axis].extent) / (tiles * real(size[axis]));
    }
    result.allowance = result.tiles * host::kCommandCycles;
    for (const Slot& slot : slots_) {
        const auto [bytes, run, count] = transfer(slot, size, order);
        result.allowance += result.tiles * real(bytes) / NPU_SRAM_PORT_BYTES;
        if (bytes == 0 || !slot.staged) {
            continue;
        }
        const double aligned = real(round_up(bytes, kAlignment));
        result.staging += aligned;
        result.doubled_staging += count > 1 ? 2 * aligned : aligned;
        const double cycles = transfer_cycles(emitter_.costs(), bytes, run, !slot.resident);
        if (slot.bytes && !slot.generator) {
            result.allowance += result.tiles * cycles;
            continue;
        }
        result.allowance += count * (host::kCommandCycles + host::kRunCycles * real(bytes / run));
        (slot.written ? result.last_stores : result.first_loads) += cycles;
        result.other_transfers += (count - 1) * cycles;
    }
    if (streamed_) {
        const std::int64_t bytes = streamed_(size);
        result.streaming = result.tiles * transfer_cycles(emitter_.costs(), bytes, bytes, true);
    }
    result.pressure = result.staging / real(emitter_.staging().room());
    for (const auto& [work, most] : limits_) {
        result.pressure = std::max(result.pressure, real(work(size)) / real(most));
    }
    if (result.pressure <= 1) {
        schedule(result, price_ ? real(price_(size)) * filled : 0);
    }
    return result;
}

void Tiler::schedule(Estimate& tiling, double tile_cycles) const {
    const double computing = std::max(tiling.tiles * tile_cycles, tiling.streaming);
    const double in_turn = computing + tiling.other_transfers;
    // A command that streams holds the DMA engine.
    const double overlapped =
        streamed_ ? in_turn : std::max(computing, tiling.other_transfers + tile_cycles);
    tiling.doubled = emitter_.double_buffers() && overlapped < in_turn * (1 - kLeastOverlap) &&
                     tiling.doubled_staging <= real(emitter_.staging().room());
    tiling.timing = {
        .first_loads = tiling.first_loads,
        .rest = (tiling.doubled ? overlapped : in_turn) + tiling.last_stores,
        .dma_idle = tiling.last_stores == 0 && !streamed_ ? tile_cycles : 0,
        .loads_once = price_ && !streamed_ && tiling.other_transfers + tiling.last_stores == 0};
    tiling.computing = computing;
    tiling.cost = std::max(tiling.first_loads - emitter_.staging().lead(), 0.0) +
                  tiling.timing.rest + tiling.allowance;
}

// Halves the axis that buys the most room for the least added traffic.
std::optional<Tiler::Estimate> Tiler::halve(const Estimate& now, const LoopOrder& order) const {
    const bool fits = now.pressure <= 1;
    std::optional<Estimate> best;
    std::pair<double, std::int64_t> best_rank;  // lower is better
    for (const int axis : order) {
        TileSize size = now.size;
        size[axis] = half_of(size[axis], axes_[axis].granule);
        const bool cuts_a_sum =
            now.size[axis] == axes_[axis].extent && std::ranges::count(summed_, axis) != 0;
        if (size[axis] >= now.size[axis] || (fits && cuts_a_sum)) {
            continue;
        }
        Estimate next = estimate(size, order);
        const double relief =
            1 - (fits ? next.staging / now.staging : next.pressure / now.pressure);
        // With no relief in one step, as when a halo is clipped, the longest axis goes first.
        const auto rank =
            relief > 0 ? std::pair((next.traffic() - now.traffic()) / relief, std::int64_t{0})
                       : std::pair(std::numeric_limits<double>::max(), -now.size[axis]);
        if (!best || rank < best_rank) {
            best = std::move(next);
            best_rank = rank;
        }
    }
    return best;
}

// Starts from the whole kernel and halves it until it fits, and then for as long as that pays.
Tiler::Estimate Tiler::choose(const LoopOrder& order) const {
    TileSize whole;
    for (const Axis& axis : axes_) {
        whole.push_back(std::min(axis.extent, axis.most));
    }
    Estimate best = estimate(whole, order);
    while (best.pressure > 1) {
        std::optional<Estimate> next = halve(best, order);
        if (!next) {
            fail(ErrorKind::Internal, "its smallest tile does not fit in SRAM");
        }
        best = std::move(*next);
    }
    if (!price_ || streamed_ || !emitter_.double_buffers()) {
        return best;
    }
    // The first halving may only make the room for which the second is repaid.
    constexpr int kTries = 2;
    std::optional<Estimate> next = best;
    for (int tries = kTries; tries > 0; --tries) {
        const double wanted = best.cost - std::max(best.cost * kLeastGain, kLeastCyclesGained);
        const double loading = best.first_loads + best.other_transfers + best.last_stores;
        const double floor = std::max(best.computing, loading - emitter_.staging().lead());
        if (floor + best.allowance > wanted) {
            break;
        }
        next = halve(*next, order);
        if (!next) {
            break;
        }
        if (next->pressure <= 1 && next->cost <= wanted) {
            best = *next;
            tries = kTries + 1;
        }
    }
    return best;
}

}  // namespace npu::umd
