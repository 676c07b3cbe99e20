// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/tiler.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "umd/common/error.hpp"
#include "umd/compiler/plan/allocate.hpp"

namespace npu::umd {
namespace {

// What starting a command, and a run within a copy, is taken to cost, in bytes moved.
constexpr double kCommandCost = 2048;
constexpr double kRunCost = 32;

std::int64_t reached(const Reach& reach, std::int64_t positions, std::int64_t taps) {
    return (positions - 1) * reach.step + (taps - 1) * reach.tap_step + reach.span;
}

Range part_of(const Reach& reach, const Tile& tile, std::int64_t extent) {
    if (reach.axis == Reach::kNone) {
        return {0, extent};
    }
    if (reach.lookup) {
        return reach.lookup(tile[reach.axis]);
    }
    const std::int64_t first = reach.first(tile);
    const std::int64_t taps = reach.tap_axis == Reach::kNone ? 1 : tile[reach.tap_axis].size;
    const std::int64_t begin = std::clamp<std::int64_t>(first, 0, extent - 1);
    const std::int64_t end = first + reached(reach, tile[reach.axis].size, taps);
    return {begin, std::clamp(end, begin + 1, extent) - begin};
}

// A broadcast dimension is staged once, unless the command cannot take a stride of 0 there.
bool stays_broadcast(const View& view, std::size_t d, Need need) {
    return view.strides[d] == 0 && need != Need::Dense &&
           (need != Need::Rows || d + 1 < view.rank());
}

// The dimensions from the innermost in SRAM outwards. Where the command allows, they keep the order
// that they have at home, so that the copy's runs are long.
std::vector<std::size_t> staging_order(const View& view, Need need) {
    std::vector<std::size_t> order(view.rank());
    std::iota(order.rbegin(), order.rend(), 0);
    if (need == Need::AnyStrides) {
        std::ranges::stable_sort(order, {},
                                 [&](std::size_t d) { return std::abs(view.strides[d]); });
    }
    return order;
}

bool satisfies(const View& view, Need need) {
    switch (need) {
    case Need::Rows: return view.has_rows();
    case Need::Dense: return view.rank() == 1 && view.is_dense();
    default: return true;
    }
}

}  // namespace

std::int64_t Reach::first(const Tile& tile) const {
    return origin + tile[axis].begin * step +
           (tap_axis == kNone ? 0 : tile[tap_axis].begin * tap_step);
}

std::vector<Reach> one_to_one(std::size_t rank) {
    std::vector<Reach> reach(rank);
    for (std::size_t d = 0; d < rank; ++d) {
        reach[d].axis = static_cast<int>(d);
    }
    return reach;
}

Tiler::Tiler(Emitter& emitter, std::vector<Axis> axes)
    : emitter_(emitter), axes_(std::move(axes)) {}

Tiler::Operand Tiler::add(const View& view, std::vector<Reach> reach, Need need, bool written) {
    Slot slot{.view = view, .reach = std::move(reach), .need = need, .written = written};
    if (view.present()) {
        const bool resident = emitter_.plan().buffer(view).region == NPU_REGION_SRAM;
        slot.staged = need != Need::Nothing && !(resident && satisfies(view, need));
        for (std::size_t d = 0; d < view.rank(); ++d) {
            for (const int axis : {slot.reach[d].axis, slot.reach[d].tap_axis}) {
                if (axis != Reach::kNone && !stays_broadcast(view, d, need)) {
                    slot.axes.push_back(axis);
                }
            }
        }
    }
    slots_.push_back(std::move(slot));
    return slots_.size() - 1;
}

Tiler::Operand Tiler::read(const View& view, std::vector<Reach> reach, Need need) {
    return add(view, std::move(reach), need, false);
}

Tiler::Operand Tiler::write(const View& view, std::vector<Reach> reach, Need need) {
    return add(view, std::move(reach), need, true);
}

Tiler::Operand Tiler::generate(std::vector<int> axes, Measure bytes, Generator generator) {
    slots_.push_back({.staged = true,
                      .axes = std::move(axes),
                      .bytes = std::move(bytes),
                      .generator = std::move(generator)});
    return slots_.size() - 1;
}

Tiler::Operand Tiler::reserve(Measure bytes) {
    return generate({}, std::move(bytes), nullptr);
}

void Tiler::limit(Measure work, std::int64_t most) {
    limits_.emplace_back(std::move(work), most);
}

bool Tiler::starts(const Tile& tile, std::span<const int> axes) {
    return std::ranges::all_of(axes, [&](int axis) { return tile[axis].begin == 0; });
}

bool Tiler::ends(const Tile& tile, std::span<const int> axes) const {
    return std::ranges::all_of(axes,
                               [&](int axis) { return tile[axis].end() == axes_[axis].extent; });
}

std::int64_t Tiler::tiles_along(int axis, const TileSize& size) const {
    return divide_up(axes_[axis].extent, size[axis]);
}

Shape Tiler::largest_part(const Slot& slot, const TileSize& size) const {
    Shape shape = slot.view.shape;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        const Reach& reach = slot.reach[d];
        if (stays_broadcast(slot.view, d, slot.need)) {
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
            shape[d] = std::min(shape[d], reached(reach, size[reach.axis], taps));
        }
    }
    return shape;
}

std::int64_t Tiler::staging_bytes(const Slot& slot, const TileSize& size) const {
    if (!slot.staged) {
        return 0;
    }
    return slot.bytes ? slot.bytes(size)
                      : element_count(largest_part(slot, size)) * size_of(slot.view.type);
}

Tiler::Estimate Tiler::estimate(const TileSize& size, const LoopOrder& order) const {
    double tiles = 1;
    for (const int axis : order) {
        tiles *= static_cast<double>(tiles_along(axis, size));
    }
    double staging = 0;
    double cost = tiles * kCommandCost;
    for (const Slot& slot : slots_) {
        const std::int64_t bytes = staging_bytes(slot, size);
        if (bytes == 0) {
            continue;
        }
        staging += static_cast<double>(round_up(bytes, kAlignment));
        // The slot is refilled at each step of the innermost loop that changes its contents.
        double loads = slot.bytes && !slot.generator ? tiles : 1;
        double steps = 1;
        for (const int axis : order) {
            steps *= static_cast<double>(tiles_along(axis, size));
            if (tiles_along(axis, size) > 1 && std::ranges::count(slot.axes, axis) != 0) {
                loads = steps;
            }
        }
        std::int64_t run = bytes;
        if (!slot.bytes) {
            const Shape part = largest_part(slot, size);
            run = size_of(slot.view.type);
            for (const std::size_t d : staging_order(slot.view, slot.need)) {
                run *= slot.view.strides[d] == run ? part[d] : 1;
            }
        }
        cost += loads * (kCommandCost +
                         static_cast<double>(bytes) * (1 + kRunCost / static_cast<double>(run)));
    }
    double pressure = staging / static_cast<double>(emitter_.staging_bytes());
    for (const auto& [work, most] : limits_) {
        pressure = std::max(pressure, static_cast<double>(work(size)) / static_cast<double>(most));
    }
    return {pressure, cost};
}

// Starts from the whole kernel, and halves the axis that buys the most room for the least added
// cost until the tile fits.
TileSize Tiler::choose_size(const LoopOrder& order) const {
    TileSize size;
    for (const Axis& axis : axes_) {
        size.push_back(std::min(axis.extent, axis.most));
    }
    for (Estimate now = estimate(size, order); now.pressure > 1;) {
        struct Choice {
            std::pair<double, std::int64_t> rank;  // lower is better
            TileSize size;
            Estimate estimate;
        };
        std::optional<Choice> best;
        for (const int axis : order) {
            TileSize halved = size;
            halved[axis] = round_up(divide_up(size[axis], 2), axes_[axis].granule);
            if (halved[axis] >= size[axis]) {
                continue;
            }
            const Estimate next = estimate(halved, order);
            const double relief = 1 - next.pressure / now.pressure;
            // With no relief in one step, as when a halo is clipped, the longest axis goes first.
            const auto rank = relief > 0
                                  ? std::pair((next.cost / now.cost - 1) / relief, std::int64_t{0})
                                  : std::pair(std::numeric_limits<double>::max(), -size[axis]);
            if (!best || rank < best->rank) {
                best = Choice{rank, std::move(halved), next};
            }
        }
        if (!best) {
            fail(ErrorKind::Internal, "its smallest tile does not fit in SRAM");
        }
        size = best->size;
        now = best->estimate;
    }
    return size;
}

void Tiler::bring_generated(Slot& slot, const Tile& tile) {
    std::vector<Range> part;
    for (const int axis : slot.axes) {
        part.push_back(tile[axis]);
    }
    if (slot.placed.present() && part == slot.part) {
        return;
    }
    TileSize size;
    for (const Range& range : tile) {
        size.push_back(range.size);
    }
    slot.part = part;
    slot.placed = {View::dense(0, DataType::UInt8, {slot.bytes(size)})};
    slot.placed.offset = slot.address;
    if (slot.generator) {
        const auto [entry, is_new] = slot.generated.try_emplace(part);
        if (is_new) {
            entry->second = emitter_.store_weights(
                slot.bytes(size), [&](std::span<std::byte> bytes) { slot.generator(tile, bytes); });
        }
        emitter_.load_weights(entry->second, slot.placed);
    }
}

void Tiler::bring(Slot& slot, const Tile& tile) {
    Placed wanted = emitter_.locate(slot.view);
    slot.part.resize(wanted.rank());
    for (std::size_t d = 0; d < wanted.rank(); ++d) {
        slot.part[d] = part_of(slot.reach[d], tile, slot.view.shape[d]);
        wanted.offset += slot.part[d].begin * wanted.strides[d];
        wanted.shape[d] = slot.part[d].size;
    }
    if (!slot.staged) {
        slot.placed = wanted;
        return;
    }
    Placed home = wanted;
    Placed staged{wanted};
    staged.region = NPU_REGION_SRAM;
    staged.offset = slot.address;
    std::int64_t stride = size_of(wanted.type);
    for (const std::size_t d : staging_order(slot.view, slot.need)) {
        const bool broadcast = stays_broadcast(slot.view, d, slot.need);
        home.shape[d] = broadcast ? 1 : home.shape[d];
        staged.strides[d] = broadcast ? 0 : stride;
        stride *= home.shape[d];
    }
    const auto as_stored = [](Placed placed, const Placed& like) {
        placed.shape = like.shape;
        return placed;
    };
    if (!slot.home.present() || home.offset != slot.home.offset || home.shape != slot.home.shape) {
        if (!slot.written) {
            emitter_.copy(home, as_stored(staged, home));
        } else if (slot.home.present()) {
            emitter_.copy(as_stored(slot.placed, slot.home), slot.home);
        }
    }
    slot.home = home;
    slot.placed = staged;
}

void Tiler::run(const std::function<void(const Tile&)>& emit, std::vector<LoopOrder> orders) {
    if (orders.empty()) {
        orders.emplace_back(axes_.size());
        std::iota(orders[0].begin(), orders[0].end(), 0);
    }
    LoopOrder order = orders[0];
    TileSize size = choose_size(order);
    for (const LoopOrder& other : std::span(orders).subspan(1)) {
        const TileSize other_size = choose_size(other);
        if (estimate(other_size, other).cost < estimate(size, order).cost) {
            order = other;
            size = other_size;
        }
    }
    double tiles = 1;
    Tile tile;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        tiles *= static_cast<double>(tiles_along(static_cast<int>(axis), size));
        tile.push_back({0, size[axis]});
    }
    emitter_.expect_commands(tiles);
    for (Slot& slot : slots_) {
        slot.address = emitter_.take_staging(staging_bytes(slot, size));
    }

    const auto advance = [&] {
        for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
            const std::int64_t extent = axes_[*axis].extent;
            const std::int64_t begin = tile[*axis].end() % extent;
            tile[*axis] = {begin, std::min(size[*axis], extent - begin)};
            if (begin != 0) {
                return true;
            }
        }
        return false;
    };
    do {
        for (Slot& slot : slots_) {
            if (slot.bytes) {
                bring_generated(slot, tile);
            } else if (slot.view.present()) {
                bring(slot, tile);
            }
        }
        emit(tile);
    } while (advance());

    for (Slot& slot : slots_) {
        if (slot.written && slot.staged) {
            slot.placed.shape = slot.home.shape;
            emitter_.copy(slot.placed, slot.home);
        }
    }
}

}  // namespace npu::umd
