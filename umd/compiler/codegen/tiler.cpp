// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/tiler.hpp"

#include <algorithm>
#include <numeric>

#include "umd/compiler/plan/allocate.hpp"

namespace npu::umd {
namespace {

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
    const std::int64_t end = first + reach.reached(tile[reach.axis].size, taps);
    return {begin, std::clamp(end, begin + 1, extent) - begin};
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

bool satisfies(const View& view, const std::vector<Reach>& reach, Need need) {
    switch (need) {
    case Need::Rows: return view.has_rows();
    case Need::Dense: return view.rank() == 1 && view.is_dense();
    case Need::Packed:
        for (std::size_t d = 1; d < view.rank(); ++d) {
            if (reach[d].axis != Reach::kNone && element_count(dimensions(view.shape, 0, d)) > 1) {
                return false;
            }
        }
        return view.is_dense();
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
        slot.resident = emitter_.plan().buffer(view).region == NPU_REGION_SRAM;
        slot.staged =
            need != Need::Nothing && !(slot.resident && satisfies(view, slot.reach, need));
        slot.order = staging_order(view, need);
        for (std::size_t d = 0; d < view.rank(); ++d) {
            for (const int axis : {slot.reach[d].axis, slot.reach[d].tap_axis}) {
                if (axis != Reach::kNone && !slot.stays_broadcast(d)) {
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

void Tiler::price(Measure cycles, std::vector<int> summed) {
    price_ = std::move(cycles);
    summed_ = std::move(summed);
}

bool Tiler::starts(const Tile& tile, std::span<const int> axes) {
    return std::ranges::all_of(axes, [&](int axis) { return tile[axis].begin == 0; });
}

bool Tiler::ends(const Tile& tile, std::span<const int> axes) const {
    return std::ranges::all_of(axes,
                               [&](int axis) { return tile[axis].end() == axes_[axis].extent; });
}

void Tiler::place_slots(const Estimate& tiling, const LoopOrder& order) {
    const double bytes = tiling.doubled ? tiling.doubled_staging : tiling.staging;
    std::int64_t next = emitter_.staging().place(static_cast<std::int64_t>(bytes), tiling.timing);
    for (Slot& slot : slots_) {
        if (slot.staged) {
            const Transfer parts = transfer(slot, tiling.size, order);
            const std::int64_t size = round_up(parts.bytes, kAlignment);
            // Each new part changes halves, the first one too.
            slot.other_address = next;
            slot.address = tiling.doubled && parts.count > 1 ? next + size : next;
            next = slot.address + size;
        }
    }
}

void Tiler::bring_generated(Slot& slot, const Tile& tile) {
    std::vector<Range> part;
    part.reserve(slot.axes.size());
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
    std::swap(slot.address, slot.other_address);
    slot.placed = {View::dense(0, DataType::UInt8, {slot.bytes(size)})};
    slot.placed.offset = slot.address;
    if (slot.generator) {
        const auto [entry, is_new] = slot.generated.try_emplace(part);
        if (is_new) {
            entry->second = slot.generator(tile, slot.bytes(size));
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
    std::int64_t stride = size_of(wanted.type);
    for (const std::size_t d : slot.order) {
        home.shape[d] = slot.stays_broadcast(d) ? 1 : home.shape[d];
        staged.strides[d] = slot.stays_broadcast(d) ? 0 : stride;
        stride *= home.shape[d];
    }
    const bool changes =
        !slot.home.present() || home.offset != slot.home.offset || home.shape != slot.home.shape;
    if (changes) {
        write_back(slot);
        std::swap(slot.address, slot.other_address);
    }
    staged.offset = slot.address;
    slot.home = home;
    slot.placed = staged;
    if (changes && !slot.written) {
        staged.shape = home.shape;
        emitter_.copy(std::move(home), std::move(staged));
    }
}

void Tiler::write_back(const Slot& slot) {
    if (slot.written && slot.home.present()) {
        Placed staged = slot.placed;
        staged.shape = slot.home.shape;
        emitter_.copy(std::move(staged), slot.home);
    }
}

void Tiler::run(const std::function<void(const Tile&)>& emit, std::vector<LoopOrder> orders) {
    if (orders.empty()) {
        orders.emplace_back(axes_.size());
        std::iota(orders[0].begin(), orders[0].end(), 0);
    }
    LoopOrder order = orders[0];
    Estimate tiling = choose(order);
    for (const LoopOrder& other : std::span(orders).subspan(tiling.tiles > 1 ? 1 : orders.size())) {
        if (Estimate rival = choose(other); rival.cost < tiling.cost) {
            order = other;
            tiling = std::move(rival);
        }
    }
    emitter_.expect_commands(tiling.tiles);
    place_slots(tiling, order);

    const TileSize& size = tiling.size;
    Tile tile;
    for (const std::int64_t extent : size) {
        tile.push_back({0, extent});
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
        // The DMA engine works in order, and the last tile's store waits for that tile's command.
        // So this tile's loads go first.
        for (const bool written : {false, true}) {
            for (Slot& slot : slots_) {
                if (slot.written == written && slot.bytes) {
                    bring_generated(slot, tile);
                } else if (slot.written == written && slot.view.present()) {
                    bring(slot, tile);
                }
            }
        }
        emit(tile);
    } while (advance());

    for (const Slot& slot : slots_) {
        write_back(slot);
    }
}

}  // namespace npu::umd
