// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/allocate.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <queue>
#include <span>

#include "umd/program/program.hpp"

namespace npu::umd {
namespace {

// A buffer, from the first kernel that uses it to the last.
struct Life {
    Buffer* buffer;
    std::int64_t first;
    std::int64_t last;
    double traffic = 0;  // bytes that they read and write
};

// Where thousands of buffers are live at once, looking for a gap among them would take quadratic
// time. So each placement earns this many looks at a neighbour, and without any left a buffer goes
// above all others.
constexpr std::size_t kLooksPerBuffer = 64;
constexpr std::size_t kFirstLooks = 1 << 18;

std::int64_t end_of(const Buffer& buffer) {
    return buffer.offset + round_up(buffer.size, kAlignment);
}

// First-fit placement in one memory. A tree over the lives, which are sorted by their start, holds
// the latest end among those placed so far, so that finding neighbours does not visit them all.
class Arena {
public:
    Arena(std::span<const Life> lives, std::uint32_t region, std::int64_t capacity)
        : lives_(lives),
          region_(region),
          capacity_(capacity),
          leaves_(std::bit_ceil(lives.size())),
          latest_(2 * leaves_, -1) {}

    bool place(std::size_t index) {
        const Life& life = lives_[index];
        std::vector<const Buffer*> neighbours;
        looks_ += kLooksPerBuffer;
        collect(life, 1, 0, leaves_, neighbours);
        looks_ -= neighbours.size();
        std::ranges::sort(neighbours, {}, &Buffer::offset);
        std::int64_t offset = looks_ != 0 ? 0 : end_;
        for (const Buffer* other : neighbours) {
            if (offset + life.buffer->size <= other->offset) {
                break;
            }
            offset = std::max(offset, end_of(*other));
        }
        if (round_up(offset + life.buffer->size, kAlignment) > capacity_) {
            return false;
        }
        life.buffer->region = region_;
        life.buffer->offset = offset;
        end_ = std::max(end_, end_of(*life.buffer));
        for (std::size_t node = leaves_ + index; node != 0; node /= 2) {
            latest_[node] = std::max(latest_[node], life.last);
        }
        return true;
    }

    std::int64_t end() const { return end_; }

    // For each step, the end of the highest buffer that is live.
    std::vector<std::int64_t> tops(std::int64_t steps) const {
        std::priority_queue<std::pair<std::int64_t, std::int64_t>> live;  // end, last step
        std::vector<std::int64_t> result;
        std::size_t next = 0;
        for (std::int64_t step = 0; step < steps; ++step) {
            for (; next < lives_.size() && lives_[next].first <= step; ++next) {
                if (latest_[leaves_ + next] >= 0) {
                    live.emplace(end_of(*lives_[next].buffer), lives_[next].last);
                }
            }
            while (!live.empty() && live.top().second < step) {
                live.pop();
            }
            result.push_back(live.empty() ? 0 : live.top().first);
        }
        return result;
    }

private:
    void collect(const Life& life, std::size_t node, std::size_t begin, std::size_t width,
                 std::vector<const Buffer*>& found) const {
        if (latest_[node] < life.first || lives_[begin].first > life.last ||
            found.size() == looks_) {
            return;
        }
        if (width == 1) {
            found.push_back(lives_[begin].buffer);
            return;
        }
        collect(life, 2 * node, begin, width / 2, found);
        collect(life, 2 * node + 1, begin + width / 2, width / 2, found);
    }

    std::span<const Life> lives_;
    std::uint32_t region_;
    std::int64_t capacity_;
    std::size_t leaves_;
    std::vector<std::int64_t> latest_;
    std::size_t looks_ = kFirstLooks;
    std::int64_t end_ = 0;
};

// What a loop takes from before it must last through all of its passes, each of which adds to the
// traffic. All that outlasts a loop is written before it, so no life need start earlier.
class Loops {
public:
    explicit Loops(const Plan& plan) : loops_(plan.loops()) { std::ranges::sort(loops_); }

    // The steps come in order.
    void enter(std::size_t step) {
        while (!open_.empty() && open_.back().second < step) {
            open_.pop_back();
        }
        if (next_ < loops_.size() && loops_[next_].first == step) {
            open_.push_back(loops_[next_++]);
        }
    }

    std::int64_t end_of_use(const Life& life, std::int64_t step) const {
        for (const auto& [first, last] : open_) {
            if (life.first < static_cast<std::int64_t>(first)) {
                return static_cast<std::int64_t>(last);
            }
        }
        return step;
    }

    double weight() const { return open_.empty() ? 1 : kTypicalPasses; }

private:
    static constexpr double kTypicalPasses = 16;

    std::vector<std::pair<std::size_t, std::size_t>> loops_;
    std::vector<std::pair<std::size_t, std::size_t>> open_;  // outermost first
    std::size_t next_ = 0;
};

std::vector<Life> lives_of(Plan& plan, bool reuse_memory) {
    const std::int64_t steps = std::ssize(plan.kernels);
    std::vector<Life> lives;
    std::vector<std::int64_t> index_of(plan.buffers.size(), -1);
    Loops loops(plan);
    const auto use = [&](const View& view, std::int64_t step) {
        if (!view.present()) {
            return;
        }
        Buffer& buffer = plan.buffer(view);
        if (buffer.kind < Buffer::Kind::Temporary) {
            return;
        }
        if (index_of[view.buffer] < 0) {
            index_of[view.buffer] = std::ssize(lives);
            lives.push_back({&buffer, step, step});
        }
        Life& life = lives[index_of[view.buffer]];
        life.last = reuse_memory ? loops.end_of_use(life, step) : steps;
        life.traffic += traffic_of(view) * loops.weight();
    };
    for (std::int64_t step = 0; step < steps; ++step) {
        loops.enter(step);
        for (const View& input : plan.kernels[step].inputs) {
            use(input, step);
        }
        use(plan.kernels[step].output, step);
    }
    return lives;
}

// Temporaries are offered SRAM in order of `rank`, highest first.
template <typename Rank>
Allocation place_all(const std::vector<Life>& lives, std::int64_t steps, std::int64_t capacity,
                     Rank rank) {
    std::vector<std::size_t> order(lives.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return rank(lives[i]); });
    Arena sram(lives, NPU_REGION_SRAM, capacity);
    Arena scratch(lives, kScratchRegion, std::numeric_limits<std::int64_t>::max());
    double spilled = 0;
    for (const std::size_t i : order) {
        if (!sram.place(i)) {
            scratch.place(i);
            spilled += lives[i].traffic;
        }
    }
    return {sram.tops(steps), scratch.tops(steps), scratch.end(), spilled};
}

}  // namespace

double traffic_of(const View& view) {
    double bytes = view.present() ? static_cast<double>(size_of(view.type)) : 0;
    for (std::size_t d = 0; d < view.rank(); ++d) {
        bytes *= view.strides[d] != 0 ? static_cast<double>(view.shape[d]) : 1;
    }
    return bytes;
}

Allocation allocate(Plan& plan, const AllocationOptions& options) {
    const std::vector<Life> lives = lives_of(plan, options.reuse_memory);
    const auto place_by = [&](auto rank) {
        return place_all(lives, std::ssize(plan.kernels), options.resident_bytes(), rank);
    };
    // Small buffers then fill the gaps, where they would otherwise make them.
    const auto size = [](const Life& life) { return life.buffer->size; };
    // That packs best, but may give SRAM to a buffer that lies idle in it. This ranks them by the
    // traffic that they spare for each step that they stay.
    const auto use = [](const Life& life) {
        return life.traffic / static_cast<double>(life.last - life.first + 1);
    };
    Allocation by_size = place_by(size);
    if (by_size.spilled_bytes == 0 || !options.keep_in_sram) {
        return by_size;
    }
    Allocation by_use = place_by(use);
    return by_use.spilled_bytes < by_size.spilled_bytes ? by_use : place_by(size);
}

}  // namespace npu::umd
