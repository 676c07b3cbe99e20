// SPDX-License-Identifier: MIT
#include <algorithm>
#include <numeric>
#include <optional>

#include "umd/compiler/host_allowances.hpp"
#include "umd/compiler/plan/chain.hpp"
#include "umd/compiler/plan/stripe_layers.hpp"
#include "umd/program/program.hpp"

namespace npu::umd {
namespace {

constexpr std::size_t kLongestChain = 8;

// Whether the buffer is the view's rows one after another, and each keeps to its own bytes.
bool spans_rows(const View& view, std::int64_t buffer_size) {
    if (view.rank() != 4 || !view.has_rows()) {
        return false;
    }
    const std::int64_t row = view.strides[1];
    const std::int64_t end =
        view.offset + (view.shape[2] - 1) * view.strides[2] + view.shape[3] * size_of(view.type);
    return view.shape[0] * view.shape[1] * row == buffer_size && end <= row &&
           (view.shape[0] == 1 || view.strides[0] == view.shape[1] * row);
}

template <typename Visit>
void for_each_operand(const Kernel& kernel, Visit visit) {
    for (const View& input : kernel.inputs) {
        if (input.present()) {
            visit(input);
        }
    }
    if (kernel.output.present()) {
        visit(kernel.output);
    }
}

// Lowering stacks a batch into one tall picture for a convolution of single pixels. This undoes
// that, so that the kernel's pictures are those of its neighbours.
std::vector<Kernel> with_batches_apart(const Plan& plan) {
    std::vector<std::int64_t> batch_of(plan.buffers.size(), 1);
    for (const Kernel& kernel : plan.kernels) {
        for_each_operand(kernel, [&](const View& view) {
            batch_of[view.buffer] =
                std::max(batch_of[view.buffer], view.rank() == 4 ? view.shape[0] : 1);
        });
    }
    std::vector<Kernel> kernels = plan.kernels;
    for (Kernel& kernel : kernels) {
        const auto* conv = std::get_if<kernel::Conv>(&kernel.operation);
        if (conv == nullptr || conv->window.y.size != 1 || conv->window.y.stride != 1 ||
            conv->window.y.pad_before != 0 || kernel.output.shape[0] != 1) {
            continue;
        }
        View& input = kernel.inputs[0];
        const std::int64_t batch = std::max(batch_of[input.buffer], batch_of[kernel.output.buffer]);
        if (input.shape[1] == kernel.output.shape[1] && input.shape[1] % batch == 0) {
            std::vector<View*> views{&input, &kernel.output};
            for (View& chained : std::span(kernel.inputs).subspan(kernel::kFirstChained)) {
                views.push_back(&chained);
            }
            for (View* view : views) {
                view->shape[0] = batch;
                view->shape[1] /= batch;
                view->strides[0] = view->shape[1] * view->strides[1];
            }
        }
    }
    return kernels;
}

// Finds the chains that save most, given where the allocator put each temporary.
class ChainFinder {
public:
    struct Choice {
        std::size_t length = 1;  // 1 leaves the kernel as it is
        Cut cut{};
        double gain = 0;  // of this and all later choices
        double kernels = 0;
    };

    ChainFinder(const Plan& plan, const std::vector<Kernel>& kernels, std::int64_t capacity)
        : plan_(plan),
          kernels_(kernels),
          capacity_(capacity),
          uses_(plan.buffers.size()),
          resident_(kernels.size() + 1) {
        for (std::size_t i = 0; i < kernels.size(); ++i) {
            const std::optional<RowRule> rule = row_rule(kernels[i]);
            for (std::size_t input = 0; input < kernels[i].inputs.size(); ++input) {
                note(kernels[i].inputs[input], i, true, rule && rule->follows(input));
            }
            note(kernels[i].output, i, false, rule.has_value());
        }
        for (std::size_t id = 0; id < uses_.size(); ++id) {
            if (plan.buffers[id].region == NPU_REGION_SRAM && uses_[id].first_view != nullptr) {
                resident_[uses_[id].first] += plan.buffers[id].size;
                resident_[uses_[id].last + 1] -= plan.buffers[id].size;
            }
        }
        std::partial_sum(resident_.begin(), resident_.end(), resident_.begin());
    }

    // For each kernel, what to do if no earlier chain takes it.
    std::vector<Choice> choose() const {
        std::vector<Choice> best(kernels_.size() + 1);
        for (std::size_t first = kernels_.size(); first-- > 0;) {
            best[first].gain = best[first + 1].gain;
            const std::size_t most = std::min(kLongestChain, kernels_.size() - first);
            for (std::size_t length = 2; length <= most; ++length) {
                Choice choice = best_cut(first, first + length - 1);
                choice.gain += best[first + length].gain;
                if (choice.length > 1 && choice.gain > best[first].gain) {
                    best[first] = choice;
                }
            }
        }
        return best;
    }

private:
    struct Uses {
        const View* first_view = nullptr;
        std::size_t first = 0;
        std::size_t last = 0;
        bool read_last = false;
        bool by_rows = false;  // it is a temporary, and each use takes all its rows, one by one
        double traffic = 0;
    };

    void note(const View& view, std::size_t step, bool is_read, bool follows_rows) {
        if (!view.present()) {
            return;
        }
        const Buffer& buffer = plan_.buffer(view);
        Uses& uses = uses_[view.buffer];
        if (uses.first_view == nullptr) {
            uses = {&view, step, step, false, !is_read && buffer.kind == Buffer::Kind::Temporary};
        }
        uses.by_rows = uses.by_rows && follows_rows && spans_rows(view, buffer.size) &&
                       view.shape[0] == uses.first_view->shape[0] &&
                       view.shape[1] == uses.first_view->shape[1];
        uses.last = step;
        uses.read_last = is_read;
        uses.traffic += buffer.region == kScratchRegion ? traffic_of(view) : 0;
    }

    // The traffic of the temporaries inside the chain, or 0 if it is no chain.
    double traffic_inside(std::size_t first, std::size_t last) const {
        const View& result = kernels_[last].output;
        double traffic = 0;
        for (std::size_t i = first; i < last; ++i) {
            if (!kernels_[i].output.present() || !result.present()) {
                return 0;
            }
            const Uses& uses = uses_[kernels_[i].output.buffer];
            if (!uses.by_rows || !uses.read_last || uses.first < first || uses.last > last) {
                return 0;
            }
            traffic += uses.first == i ? uses.traffic : 0;
        }
        // The first stripe's result is written before the last one's operands are read, and a run
        // may bind several tensors to the same memory.
        const auto is_bound = [&](const View& view) {
            return plan_.buffer(view).region >= kFirstTensorRegion &&
                   plan_.buffer(view).region != NPU_REGION_SRAM;
        };
        const auto is_overwritten = [&](const View& input) {
            return input.present() &&
                   (input.buffer == result.buffer || (is_bound(result) && is_bound(input)));
        };
        for (std::size_t i = first; i <= last && traffic > 0; ++i) {
            if (!row_rule(kernels_[i]) || kernels_[i].output.shape[0] != result.shape[0] ||
                std::ranges::any_of(kernels_[i].inputs, is_overwritten)) {
                return 0;
            }
        }
        return traffic;
    }

    // The SRAM that other temporaries hold while the chain runs.
    std::int64_t resident_around(std::size_t first, std::size_t last) const {
        const auto resident_size = [&](std::size_t i) {
            const Buffer& buffer = plan_.buffer(kernels_[i].output);
            return buffer.region == NPU_REGION_SRAM ? buffer.size : 0;
        };
        return resident_[first] - resident_size(first) + resident_size(last);
    }

    Choice best_cut(std::size_t first, std::size_t last) const {
        const double saved = traffic_inside(first, last);
        if (saved == 0) {
            return {};
        }
        const auto kernels = std::span(kernels_).subspan(first, last - first + 1);
        double stripe_cost = 0;  // each stripe loads the weights again
        for (const Kernel& kernel : kernels) {
            stripe_cost += host::kKernelBytes;
            for (std::size_t input = 0; input < kernel.inputs.size(); ++input) {
                stripe_cost +=
                    row_rule(kernel)->follows(input) ? 0 : traffic_of(kernel.inputs[input]);
            }
        }
        // First fit leaves gaps, and what is pushed out of SRAM is written once and read about
        // twice.
        const std::int64_t room = capacity_ * 7 / 8 - resident_around(first, last);
        const Chain chain(kernels);
        Choice best;
        for (std::int64_t step = chain.largest_step(); step > 0;
             step = step % 2 == 0 ? step / 2 : step > 1) {
            const std::int64_t height = divide_up(kernels.back().output.shape[1], step);
            for (std::int64_t parts = 1; parts <= height; parts += divide_up(parts, 4)) {
                const Cut cut{step, divide_up(height, parts)};
                const Chain::Cost cost = chain.cost(cut);
                const double gain =
                    saved - (cost.stripes - 1) * stripe_cost -
                    cost.repeated_work * host::kWorkBytes -
                    3 * static_cast<double>(std::max<std::int64_t>(cost.peak_bytes - room, 0));
                if (cost.stripes > 1 && cost.peak_bytes <= capacity_ && gain > best.gain) {
                    best = {kernels.size(), cut, gain,
                            cost.stripes * static_cast<double>(kernels.size())};
                }
                if (cost.peak_bytes <= room) {
                    break;
                }
            }
        }
        return best;
    }

    const Plan& plan_;
    const std::vector<Kernel>& kernels_;
    std::int64_t capacity_;
    std::vector<Uses> uses_;              // for each buffer
    std::vector<std::int64_t> resident_;  // for each kernel, the bytes of live temporaries in SRAM
};

}  // namespace

std::vector<Kernel> stripe_pictures(Plan& plan, std::int64_t capacity) {
    const std::vector<Kernel> kernels = with_batches_apart(plan);
    const auto choices = ChainFinder(plan, kernels, capacity).choose();
    std::vector<Kernel> striped;
    double added = 0;
    for (std::size_t i = 0; i < kernels.size() && choices[0].gain != 0;) {
        const ChainFinder::Choice& choice = choices[i];
        if (choice.length == 1 || added + choice.kernels > kMostAddedKernels) {
            striped.push_back(plan.kernels[i++]);
            continue;
        }
        Chain(std::span(kernels).subspan(i, choice.length)).expand(choice.cut, plan, striped);
        added += choice.kernels;
        i += choice.length;
    }
    return striped;
}

}  // namespace npu::umd
