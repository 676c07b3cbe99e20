// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/chain.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace npu::umd {
namespace {

enum PictureAxis { kBatch, kY, kX, kChannel };

// Null for a kernel that has none. `Operation` may be const.
template <typename Operation>
auto* window_of_operation(Operation& operation) {
    auto* conv = std::get_if<kernel::Conv>(&operation);
    auto* depthwise = std::get_if<kernel::Depthwise>(&operation);
    auto* pool = std::get_if<kernel::Pool>(&operation);
    return conv ? &conv->window : depthwise ? &depthwise->window : pool ? &pool->window : nullptr;
}

std::int64_t row_elements(const View& picture) {
    return picture.shape[kX] * picture.shape[kChannel];
}

double work_of_a_row(const Kernel& kernel) {
    const Window* window = window_of_operation(kernel.operation);
    const bool sums_channels = std::holds_alternative<kernel::Conv>(kernel.operation);
    return static_cast<double>(row_elements(kernel.output)) *
           static_cast<double>(window != nullptr ? window->y.size * window->x.size : 1) *
           static_cast<double>(sums_channels ? kernel.inputs[0].shape[kChannel] : 1);
}

}  // namespace

std::optional<RowRule> row_rule(const Kernel& kernel) {
    if (kernel.output.rank() != 4) {
        return {};
    }
    if (const Window* window = window_of_operation(kernel.operation)) {
        // Each row's window must lie neither before the input nor after it.
        const WindowAxis& y = window->y;
        const std::int64_t last = (kernel.output.shape[kY] - 1) * y.stride - y.pad_before;
        const bool meets_input = y.pad_before < y.span() && last < kernel.inputs[0].shape[kY];
        return meets_input ? std::optional(RowRule{1, y}) : std::nullopt;
    }
    if (std::holds_alternative<kernel::Resize>(kernel.operation)) {
        return RowRule{0, {}};
    }
    if (std::holds_alternative<kernel::Lookup>(kernel.operation) ||
        std::holds_alternative<kernel::Reduce>(kernel.operation)) {
        const Shape& from = kernel.inputs[0].shape;
        const bool keeps_rows = std::equal(&from[kBatch], &from[kX], kernel.output.shape.begin());
        return keeps_rows ? std::optional(RowRule{1, {}}) : std::nullopt;
    }
    if (std::holds_alternative<kernel::Elementwise>(kernel.operation) ||
        std::holds_alternative<kernel::Copy>(kernel.operation)) {
        return RowRule{kernel.inputs.size(), {}};
    }
    return {};
}

Chain::Chain(std::span<const Kernel> kernels) : kernels_(kernels) {
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        rules_.push_back(*row_rule(kernels[i]));
        const View& output = kernels[i].output;
        if (i + 1 < kernels.size() && picture_of(output) == pictures_.size()) {
            pictures_.push_back({output.buffer, output.strides[kY], i, i});
        }
        for (const View& input : kernels[i].inputs) {
            if (const std::size_t picture = picture_of(input); picture < pictures_.size()) {
                pictures_[picture].last = i;
            }
        }
    }
}

std::size_t Chain::picture_of(const View& view) const {
    return std::ranges::find(pictures_, view.buffer, &Picture::buffer) - pictures_.begin();
}

std::int64_t Chain::largest_step() const {
    std::int64_t step = 0;
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
        const WindowAxis& y = rules_[i].window;
        // With fewer rows than the dilation, a window could meet no row of its own step.
        if (y.stride != 1 || (y.size > 1 && kernels_[i].inputs[0].shape[kY] < y.dilation)) {
            return 1;
        }
        step = std::gcd(std::gcd(step, y.pad_before), y.size > 1 ? y.dilation : 0);
    }
    return std::max<std::int64_t>(step, 1);
}

Chain::Rows Chain::rows_read(std::size_t index, std::size_t input, const Rows& output,
                             std::int64_t step) const {
    const WindowAxis y = input == 0 ? rules_[index].window : WindowAxis{};
    const std::int64_t bottom = kernels_[index].inputs[input].shape[kY] - 1;
    const std::int64_t first = output.first * y.stride - y.pad_before;
    const std::int64_t last = output.last * y.stride - y.pad_before + y.span() - 1;
    return {first + round_up(std::max<std::int64_t>(-first, 0), step),
            last - round_up(std::max<std::int64_t>(last - bottom, 0), step)};
}

Chain::Stripe Chain::stripe_for(const Rows& result, std::int64_t step) const {
    Stripe stripe{
        std::vector(kernels_.size(), result),
        std::vector(pictures_.size(), Rows{std::numeric_limits<std::int64_t>::max(), -1})};
    for (std::size_t i = kernels_.size(); i-- > 0;) {
        if (i + 1 < kernels_.size()) {
            stripe.written[i] = stripe.held[picture_of(kernels_[i].output)];
        }
        for (std::size_t input = 0; input < kernels_[i].inputs.size(); ++input) {
            const std::size_t picture = picture_of(kernels_[i].inputs[input]);
            if (picture < pictures_.size()) {
                const Rows read = rows_read(i, input, stripe.written[i], step);
                Rows& held = stripe.held[picture];
                held = {std::min(held.first, read.first), std::max(held.last, read.last)};
            }
        }
    }
    return stripe;
}

// Takes every stripe to be like one in the middle.
Chain::Cost Chain::cost(const Cut& cut) const {
    const Shape& result = kernels_.back().output.shape;
    const std::int64_t height = divide_up(result[kY], cut.step);
    const std::int64_t first = (height - cut.rows) / 2 * cut.step;
    const Stripe stripe = stripe_for({first, first + (cut.rows - 1) * cut.step}, cut.step);
    const std::int64_t parts = divide_up(height, cut.rows);
    Cost cost{static_cast<double>(result[kBatch] * std::min(cut.step, result[kY]) * parts), 0, 0};
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
        std::int64_t live = 0;
        for (std::size_t p = 0; p < pictures_.size(); ++p) {
            if (pictures_[p].first <= i && i <= pictures_[p].last) {
                live += stripe.held[p].count(cut.step) * pictures_[p].row_bytes;
            }
        }
        cost.peak_bytes = std::max(cost.peak_bytes, live);
        const std::int64_t own = divide_up(kernels_[i].output.shape[kY], cut.step);
        const std::int64_t shared =
            std::max<std::int64_t>(stripe.written[i].count(cut.step) - divide_up(own, parts), 0);
        cost.repeated_work +=
            cost.stripes * static_cast<double>(shared) * work_of_a_row(kernels_[i]);
    }
    return cost;
}

void Chain::expand_stripe(std::int64_t sample, const Rows& result, std::int64_t step, Plan& plan,
                          std::vector<Kernel>& striped) const {
    const Stripe stripe = stripe_for(result, step);
    std::vector<BufferId> buffers(pictures_.size());
    for (std::size_t p = 0; p < pictures_.size(); ++p) {
        buffers[p] = plan.add_buffer(
            {Buffer::Kind::Temporary, stripe.held[p].count(step) * pictures_[p].row_bytes});
    }
    const auto part = [&](View view, const Rows& rows) {
        const std::size_t p = picture_of(view);
        if (p == pictures_.size()) {
            return view.sliced(kBatch, sample, 1).sliced(kY, rows.first, rows.count(step), step);
        }
        view.buffer = buffers[p];
        return view.sliced(kBatch, 0, 1)
            .sliced(kY, (rows.first - stripe.held[p].first) / step, rows.count(step));
    };
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
        Kernel kernel = kernels_[i];
        const Rows& written = stripe.written[i];
        for (std::size_t input = 0; input < kernel.inputs.size(); ++input) {
            if (!rules_[i].follows(input)) {
                continue;
            }
            const Rows read = rows_read(i, input, written, step);
            kernel.inputs[input] = part(kernel.inputs[input], read);
            if (Window* window = input == 0 ? window_of_operation(kernel.operation) : nullptr) {
                WindowAxis& y = window->y;
                y.pad_before = (read.first - written.first * y.stride + y.pad_before) / step;
                y.dilation = y.size > 1 ? y.dilation / step : 1;
            }
        }
        if (std::holds_alternative<kernel::Resize>(kernel.operation)) {
            kernel.inputs[0] = kernel.inputs[0].sliced(kBatch, sample, 1);
            kernel.inputs[1] = kernel.inputs[1].sliced(0, written.first, written.count(step), step);
        }
        kernel.output = part(kernel.output, written);
        striped.push_back(std::move(kernel));
    }
}

void Chain::expand(const Cut& cut, Plan& plan, std::vector<Kernel>& striped) const {
    const Shape& result = kernels_.back().output.shape;
    for (std::int64_t sample = 0; sample < result[kBatch]; ++sample) {
        for (std::int64_t phase = 0; phase < cut.step; ++phase) {
            for (std::int64_t first = phase; first < result[kY]; first += cut.rows * cut.step) {
                const std::int64_t rows =
                    std::min(cut.rows, divide_up(result[kY] - first, cut.step));
                expand_stripe(sample, {first, first + (rows - 1) * cut.step}, cut.step, plan,
                              striped);
            }
        }
    }
}

}  // namespace npu::umd
