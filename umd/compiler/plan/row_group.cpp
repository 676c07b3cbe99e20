// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/row_group.hpp"

#include <algorithm>
#include <numeric>

#include "umd/compiler/plan/allocate.hpp"

namespace npu::umd {
namespace {

using enum kernel::MacInput;

bool is_product(const Kernel& kernel) {
    return std::holds_alternative<kernel::MatMul>(kernel.operation) ||
           std::holds_alternative<kernel::BlockMatMul>(kernel.operation);
}

// How many of the output's leading dimensions can be cut.
std::size_t free_dimensions(const Kernel& kernel) {
    const Shape& shape = kernel.output.shape;
    if (is_product(kernel)) {
        return shape.size() - 1;
    }
    if (std::holds_alternative<kernel::Elementwise>(kernel.operation) ||
        std::holds_alternative<kernel::Reduce>(kernel.operation) ||
        std::holds_alternative<kernel::Lookup>(kernel.operation) ||
        std::holds_alternative<kernel::Copy>(kernel.operation)) {
        return kernel.inputs.empty()
                   ? 0
                   : std::ranges::mismatch(shape, kernel.inputs[0].shape).in1 - shape.begin();
    }
    return 0;
}

bool follows_rows(const Kernel& kernel, std::size_t input) {
    return input == kInput || std::holds_alternative<kernel::Elementwise>(kernel.operation) ||
           input >= kFirstChained;
}

// `count` rows from `first` are a block of the first `leading` dimensions of `shape`. This takes
// that block from a view, along the first `cut` of them.
View rows_of(View view, const Shape& shape, std::size_t leading, std::size_t cut,
             std::int64_t first, std::int64_t count) {
    for (std::size_t d = leading; d-- > 0;) {
        const std::int64_t along = std::min(count, shape[d]);
        if (d < cut) {
            view = view.sliced(d, first % shape[d], along);
        }
        first /= shape[d];
        count /= along;
    }
    return view;
}

// Without the dimensions in which it repeats itself, and in the order in which it lies.
View compacted(View view, Integers& order) {
    for (std::size_t d = 0; d < view.rank(); ++d) {
        view.shape[d] = view.strides[d] == 0 ? 1 : view.shape[d];
    }
    order = sequence(std::ssize(view.shape));
    std::ranges::stable_sort(order, std::greater(), [&](std::int64_t d) {
        return std::pair(view.shape[d] == 1, view.strides[d]);
    });
    return view.transposed(order);
}

View copy_to_temporary(const View& view, std::uint32_t layer, Plan& plan,
                       std::vector<Kernel>& kernels) {
    Integers order;
    const View source = compacted(view, order);
    const BufferId buffer = plan.add_buffer(
        {Buffer::Kind::Temporary, element_count(source.shape) * size_of(view.type)});
    const View copy = View::dense(buffer, view.type, source.shape);
    kernels.push_back({kernel::Copy{}, {source}, copy, layer});
    return copy.transposed(inverse(order)).broadcast(view.shape);
}

}  // namespace

bool RowGroup::add(std::size_t place) {
    if (uses_->is_barrier(place)) {
        return false;
    }
    const Kernel& kernel = plan_->kernels[place];
    const std::size_t free = free_dimensions(kernel);
    std::size_t leading = 0;
    std::int64_t rows = 1;
    while (leading < free && rows < rows_) {
        rows *= kernel.output.shape[leading++];
    }
    const BufferId written = kernel.output.buffer;
    const Buffer::Kind kind = plan_->buffer(kernel.output).kind;
    const bool is_last_word = kind == Buffer::Kind::Output && uses_->writers(written).size() == 1 &&
                              uses_->readers(written).empty();
    if (rows != rows_ || (kind != Buffer::Kind::Temporary && !is_last_word) || reads(written)) {
        return false;
    }
    for (std::size_t i = 0; i < kernel.inputs.size(); ++i) {
        const View& input = kernel.inputs[i];
        if (!input.present() || !writes(input.buffer)) {
            continue;
        }
        const auto writes_by_rows = [&](const Member& other) {
            return kernel_of(other).output.buffer != input.buffer ||
                   keeps_to_its_rows(kernel_of(other).output, other.leading);
        };
        if (!follows_rows(kernel, i) || !keeps_to_its_rows(input, leading) ||
            !std::ranges::all_of(members_, writes_by_rows)) {
            return false;
        }
    }
    members_.push_back({place, leading});
    return true;
}

bool RowGroup::reads(BufferId buffer) const {
    return std::ranges::any_of(members_, [&](const Member& member) {
        return std::ranges::count(kernel_of(member).inputs, buffer, &View::buffer) != 0;
    });
}

bool RowGroup::writes(BufferId buffer) const {
    return std::ranges::any_of(
        members_, [&](const Member& member) { return kernel_of(member).output.buffer == buffer; });
}

bool RowGroup::is_member(std::size_t place) const {
    return std::ranges::count(members_, place, &Member::place) != 0;
}

std::vector<std::size_t> RowGroup::places() const {
    std::vector<std::size_t> places(members_.size());
    std::ranges::transform(members_, places.begin(), &Member::place);
    return places;
}

// Whether the buffer is the rows one after another, and each has only its own bytes in the view.
bool RowGroup::keeps_to_its_rows(const View& view, std::size_t leading) const {
    const std::int64_t size = plan_->buffer(view).size;
    std::int64_t low = view.offset;
    std::int64_t high = view.offset + size_of(view.type);
    for (std::size_t d = leading; d < view.rank(); ++d) {
        (view.strides[d] < 0 ? low : high) += (view.shape[d] - 1) * view.strides[d];
    }
    std::int64_t stride = size / rows_;
    if (low < 0 || high > stride) {
        return false;
    }
    for (std::size_t d = leading; d-- > 0; stride *= view.shape[d]) {
        if (view.shape[d] != 1 && view.strides[d] != stride) {
            return false;
        }
    }
    return stride == size;
}

std::vector<BufferId> RowGroup::inner_buffers() const {
    std::vector<BufferId> inner;
    const auto inside = [&](const Uses::Places& places) {
        return !places.empty() &&
               std::ranges::all_of(places, [&](std::size_t place) { return is_member(place); });
    };
    for (const Member& member : members_) {
        const BufferId buffer = kernel_of(member).output.buffer;
        if (uses_->writers(buffer)[0] == member.place && inside(uses_->writers(buffer)) &&
            inside(uses_->readers(buffer))) {
            inner.push_back(buffer);
        }
    }
    return inner;
}

std::int64_t RowGroup::row_bytes() const {
    const std::vector<BufferId> inner = inner_buffers();
    std::int64_t most = 0;
    for (const Member& member : members_) {
        std::int64_t live = 0;
        for (const BufferId buffer : inner) {
            const bool is_live = uses_->writers(buffer)[0] <= member.place &&
                                 member.place <= uses_->readers(buffer).back();
            live += is_live ? plan_->buffers[buffer].size / rows_ : 0;
        }
        most = std::max(most, live);
    }
    return most;
}

std::int64_t RowGroup::plane_rows() const {
    std::int64_t rows = rows_;
    for (const Member& member : members_) {
        const Kernel& kernel = kernel_of(member);
        if (is_product(kernel)) {
            rows = std::gcd(rows, member.leading + 1 == kernel.output.rank()
                                      ? kernel.output.shape[member.leading - 1]
                                      : 1);
        }
    }
    return rows;
}

double RowGroup::plane_bytes(bool constant) const {
    double bytes = 0;
    for (const Member& member : members_) {
        if (const Kernel& kernel = kernel_of(member); is_product(kernel)) {
            const View& weights = kernel.inputs[kWeights];
            const Buffer& buffer = plan_->buffer(weights);
            const bool counts = buffer.region != NPU_REGION_SRAM &&
                                (buffer.kind == Buffer::Kind::Constant) == constant;
            bytes += counts ? traffic_of(rows_of(weights, kernel.output.shape, member.leading,
                                                 weights.rank() - 2, 0, 1))
                            : 0;
        }
    }
    return bytes;
}

// The most rows from `first` that are a block of every member's dimensions.
std::int64_t RowGroup::rows_from(std::int64_t first, std::int64_t most) const {
    for (std::int64_t before = 0; before != most;) {
        before = most;
        for (const Member& member : members_) {
            const Shape& shape = kernel_of(member).output.shape;
            std::int64_t block = 1;
            std::size_t d = member.leading - 1;
            while (d > 0 && first % (block * shape[d]) == 0 && most >= block * shape[d]) {
                block *= shape[d--];
            }
            most = std::min(most / block, shape[d] - first / block % shape[d]) * block;
        }
    }
    return most;
}

void RowGroup::expand(std::int64_t rows, bool holds_planes, Plan& plan,
                      std::vector<Kernel>& striped) const {
    const std::vector<BufferId> inner = inner_buffers();
    std::vector<std::pair<View, View>> held(members_.size());  // weights, and their copy
    std::vector<Kernel> kernels;
    std::vector<Kernel> copies;
    const bool reads_input = std::ranges::any_of(members_, [&](const Member& member) {
        return std::ranges::any_of(kernel_of(member).inputs, [&](const View& view) {
            return view.present() && plan.buffer(view).kind == Buffer::Kind::Input;
        });
    });
    for (const Member& member : members_) {
        Kernel& kernel = kernels.emplace_back(kernel_of(member));
        // A run may bind an output where an input is, which later stripes still read.
        if (reads_input && plan.buffer(kernel.output).kind == Buffer::Kind::Output) {
            const View output = kernel.output;
            kernel.output.buffer =
                plan.add_buffer({Buffer::Kind::Temporary, plan.buffer(output).size});
            copies.push_back({kernel::Copy{}, {kernel.output}, output, kernel.layer});
        }
    }
    for (std::int64_t first = 0, count = 0; first < rows_; first += count) {
        count = rows_from(first, rows);
        std::map<BufferId, BufferId> own;
        for (const BufferId buffer : inner) {
            own[buffer] = plan.add_buffer(
                {Buffer::Kind::Temporary, plan.buffers[buffer].size / rows_ * count});
        }
        for (std::size_t m = 0; m < members_.size(); ++m) {
            Kernel kernel = kernels[m];
            const Shape shape = kernel.output.shape;
            const std::size_t leading = members_[m].leading;
            const auto cut = [&](View& view) {
                view = rows_of(view, shape, leading, leading, first, count);
                if (const auto found = own.find(view.buffer); found != own.end()) {
                    view.offset -= plan.buffer(view).size / rows_ * first;
                    view.buffer = found->second;
                }
            };
            cut(kernel.output);
            for (std::size_t i = 0; i < kernel.inputs.size(); ++i) {
                if (follows_rows(kernel, i)) {
                    cut(kernel.inputs[i]);
                }
            }
            if (is_product(kernel)) {
                View& weights = kernel.inputs[kWeights];
                weights = rows_of(weights, shape, leading, weights.rank() - 2, first, count);
                if (holds_planes && plan.buffer(weights).kind != Buffer::Kind::Constant &&
                    plan.buffer(weights).region != NPU_REGION_SRAM) {
                    if (held[m].first != weights) {
                        held[m] = {weights,
                                   copy_to_temporary(weights, kernel.layer, plan, striped)};
                    }
                    weights = held[m].second;
                }
            }
            striped.push_back(std::move(kernel));
        }
    }
    striped.insert(striped.end(), copies.begin(), copies.end());
}

}  // namespace npu::umd
