// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/uses.hpp"

#include <algorithm>
#include <functional>

namespace npu::umd {

Uses::Uses(const Plan& plan)
    : plan_(plan), writers_(plan.buffers.size()), readers_(plan.buffers.size()), barriers_{0} {
    const auto note_reads = [&](const std::vector<View>& views, std::size_t place) {
        for (const View& view : views) {
            if (view.present() &&
                (readers_[view.buffer].empty() || readers_[view.buffer].back() != place)) {
                readers_[view.buffer].push_back(place);
            }
        }
    };
    for (std::size_t place = 0; place < plan.kernels.size(); ++place) {
        const Kernel& kernel = plan.kernels[place];
        note_reads(kernel.inputs, place);
        for (const View& output : written_by(kernel)) {
            if (output.present()) {
                writers_[output.buffer].push_back(place);
            }
        }
        const bool bars =
            !kernel.output.present() || plan.buffer(kernel.output).kind == Buffer::Kind::State;
        barriers_.push_back(barriers_.back() + (bars ? 1 : 0));
    }
}

std::optional<std::size_t> Uses::sole_writer(const View& view) const {
    if (!view.present() || plan_.buffer(view).kind != Buffer::Kind::Temporary ||
        writers_[view.buffer].size() != 1) {
        return {};
    }
    const std::size_t place = writers_[view.buffer][0];
    const View& written = plan_.kernels[place].output;
    const bool fills =
        written.present() && written.is_dense() &&
        element_count(written.shape) * size_of(written.type) == plan_.buffer(view).size;
    return fills ? std::optional(place) : std::nullopt;
}

bool Uses::lasts(const View& view, std::size_t from, std::size_t to) const {
    if (!view.present() || plan_.buffer(view).kind == Buffer::Kind::Constant) {
        return true;
    }
    const Places& writes = writers_[view.buffer];
    const auto next = std::ranges::lower_bound(writes, from);
    return barriers_[to + 1] == barriers_[from] && (next == writes.end() || *next > to);
}

void Uses::move_reads(std::size_t from, std::size_t to) {
    for (const View& view : plan_.kernels[from].inputs) {
        if (view.present()) {
            Places& places = readers_[view.buffer];
            if (const auto old = std::ranges::lower_bound(places, from);
                old != places.end() && *old == from) {
                places.erase(old);
            }
            if (const auto next = std::ranges::lower_bound(places, to);
                next == places.end() || *next != to) {
                places.insert(next, to);
            }
        }
    }
}

std::optional<Rearrangement> Rearrangement::between(const View& written, const View& read) {
    if (read.type != written.type || read.offset != written.offset || !read.has_rows() ||
        element_count(read.shape) != element_count(written.shape)) {
        return {};
    }
    Rearrangement how;
    how.order_ = sequence(std::ssize(read.shape));
    if (!read.is_dense()) {
        std::ranges::stable_sort(how.order_, std::greater(),
                                 [&](std::int64_t d) { return read.strides[d]; });
    }
    const View ordered = read.transposed(how.order_);
    how.written_ = written.shape;
    how.ordered_ = ordered.shape;
    return ordered.is_dense() ? std::optional(how) : std::nullopt;
}

std::optional<View> Rearrangement::for_reader(const View& view) const {
    const std::optional<View> ordered = view.shape == ordered_ ? view : view.reshaped(ordered_);
    return ordered ? std::optional(ordered->transposed(inverse(order_))) : std::nullopt;
}

std::optional<View> Rearrangement::for_writer(const View& view) const {
    return view.transposed(order_).reshaped(written_);
}

void remove_kernels(Plan& plan, const std::vector<bool>& removed) {
    std::vector<Kernel> kept;
    kept.reserve(plan.kernels.size());
    for (std::size_t place = 0; place < removed.size(); ++place) {
        if (!removed[place]) {
            kept.push_back(std::move(plan.kernels[place]));
        }
    }
    plan.kernels = std::move(kept);
}

}  // namespace npu::umd
