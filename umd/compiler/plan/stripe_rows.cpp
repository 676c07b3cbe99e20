// SPDX-License-Identifier: MIT
// Finds the groups of kernels that save most by running a stripe of rows at a time.
#include <algorithm>

#include "umd/compiler/host_allowances.hpp"
#include "umd/compiler/plan/row_group.hpp"
#include "umd/compiler/plan/stripe_layers.hpp"
#include "umd/program/program.hpp"

namespace npu::umd {
namespace {

constexpr std::size_t kFurthestMember = 32;

struct Choice {
    RowGroup group;
    std::int64_t rows;  // of a stripe
    bool holds_planes;
    double gain;  // in bytes of memory traffic
    double kernels;
};

// A tensor that has found room in SRAM takes it from others.
double spilled_traffic(const Plan& plan, const Uses& uses, BufferId id) {
    const Buffer& buffer = plan.buffers[id];
    const std::size_t passes = buffer.region == kScratchRegion ? 1 + uses.readers(id).size() : 1;
    return static_cast<double>(passes) * static_cast<double>(buffer.size);
}

std::optional<Choice> best_cut(const Plan& plan, const Uses& uses, const RowGroup& group,
                               double capacity) {
    double saved = 0;
    for (const BufferId buffer : group.inner_buffers()) {
        saved += spilled_traffic(plan, uses, buffer);
    }
    if (saved == 0) {
        return {};
    }
    // The rest of SRAM is left to the tensors around the group.
    const double constants = group.plane_bytes(true);
    const double others = group.plane_bytes(false);
    const bool can_hold = others <= capacity * 3 / 4;
    const bool reloads = constants > 0 || !can_hold;
    const double wanted =
        std::max(host::kStripeBytes, host::kStripeRows * static_cast<double>(group.row_bytes()));
    const double room = std::min(reloads ? capacity / 2 : std::min(wanted, capacity / 2),
                                 can_hold ? capacity * 7 / 8 - others : capacity);
    const auto fitting = static_cast<std::int64_t>(room) / group.row_bytes();
    const std::int64_t plane = group.plane_rows();
    if (fitting == 0) {
        return {};
    }
    const std::int64_t parts = divide_up(plane, fitting);
    const std::int64_t rows = parts > 1 ? divide_up(plane, parts) : fitting / plane * plane;
    const auto stripes = static_cast<double>(parts > 1 ? group.rows() / plane * parts
                                                       : divide_up(group.rows(), rows));
    const double kernels = stripes * static_cast<double>(group.places().size());
    const double reloaded = (stripes - 1) * (constants + (can_hold || parts == 1 ? 0 : others));
    const double gain = saved - reloaded - kernels * host::kKernelBytes;
    return stripes > 1 && gain > 0
               ? std::optional(Choice{group, rows, can_hold && parts > 1, gain, kernels})
               : std::nullopt;
}

// The group starts with this kernel, and takes each later one that reads what it has written. The
// others in between then run before it.
std::optional<Choice> best_group(const Plan& plan, const Uses& uses, std::size_t first,
                                 double capacity) {
    const View& start = plan.kernels[first].output;
    if (!start.present() || start.rank() < 2 ||
        static_cast<double>(plan.buffer(start).size) < std::min(host::kStripeBytes, capacity / 4)) {
        return {};
    }
    RowGroup group(plan, uses, element_count(start.shape) / start.shape.back());
    if (group.rows() == 1 || !group.add(first)) {
        return {};
    }
    std::optional<Choice> best;
    for (std::size_t place = first + 1;
         place < std::min(plan.kernels.size(), first + kFurthestMember); ++place) {
        const Kernel& kernel = plan.kernels[place];
        if (std::ranges::any_of(kernel.inputs,
                                [&](const View& view) { return group.writes(view.buffer); })) {
            if (!group.add(place)) {
                break;
            }
            if (const auto choice = best_cut(plan, uses, group, capacity);
                choice && (!best || choice->gain > best->gain)) {
                best = choice;
            }
        } else if (uses.is_barrier(place) ||
                   plan.buffer(kernel.output).kind == Buffer::Kind::Output ||
                   group.reads(kernel.output.buffer) || group.writes(kernel.output.buffer)) {
            break;
        }
    }
    return best;
}

}  // namespace

std::vector<Kernel> stripe_rows(Plan& plan, std::int64_t capacity) {
    const Uses uses(plan);
    // For each kernel, the gain of the best choices from there on.
    std::vector<std::optional<Choice>> choices(plan.kernels.size());
    std::vector<double> gains(plan.kernels.size() + 1);
    for (std::size_t first = plan.kernels.size(); first-- > 0;) {
        gains[first] = gains[first + 1];
        if (auto choice = best_group(plan, uses, first, static_cast<double>(capacity))) {
            if (const double gain = choice->gain + gains[choice->group.places().back() + 1];
                gain > gains[first]) {
                gains[first] = gain;
                choices[first] = std::move(choice);
            }
        }
    }

    std::vector<Kernel> striped;
    double added = 0;
    for (std::size_t place = 0; place < plan.kernels.size() && gains[0] > 0;) {
        const std::optional<Choice>& choice = choices[place];
        if (!choice || added + choice->kernels > kMostAddedKernels) {
            striped.push_back(plan.kernels[place++]);
            continue;
        }
        for (const std::size_t member : choice->group.places()) {
            for (; place < member; ++place) {
                striped.push_back(plan.kernels[place]);
            }
            ++place;
        }
        choice->group.expand(choice->rows, choice->holds_planes, plan, striped);
        added += choice->kernels;
    }
    return striped;
}

}  // namespace npu::umd
