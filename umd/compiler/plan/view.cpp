// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/view.hpp"

#include <algorithm>

#include "umd/graph/shapes.hpp"

namespace npu::umd {
namespace {

auto at(std::vector<std::int64_t>& values, std::size_t index) {
    return values.begin() + static_cast<std::ptrdiff_t>(index);
}

}  // namespace

View View::dense(BufferId buffer, DataType type, Shape shape) {
    Strides strides = dense_strides(shape);
    for (std::int64_t& stride : strides) {
        stride *= size_of(type);
    }
    return {buffer, type, 0, std::move(shape), std::move(strides)};
}

bool View::operator==(const View& other) const {
    if (buffer != other.buffer || type != other.type || offset != other.offset ||
        shape != other.shape) {
        return false;
    }
    for (std::size_t d = 0; d < rank(); ++d) {
        if (shape[d] != 1 && strides[d] != other.strides[d]) {
            return false;
        }
    }
    return true;
}

bool View::is_dense() const {
    std::int64_t expected = size_of(type);
    for (std::size_t d = rank(); d-- > 0;) {
        if (shape[d] != 1 && strides[d] != expected) {
            return false;
        }
        expected *= shape[d];
    }
    return true;
}

bool View::has_rows() const {
    return std::ranges::none_of(strides, [](std::int64_t stride) { return stride < 0; }) &&
           (shape.empty() || shape.back() == 1 || strides.back() == size_of(type));
}

View View::sliced(std::size_t axis, std::int64_t begin, std::int64_t count,
                  std::int64_t step) const {
    View view = *this;
    view.offset += begin * strides[axis];
    view.shape[axis] = count;
    view.strides[axis] *= count > 1 ? step : 1;
    return view;
}

View View::indexed(std::size_t axis, std::int64_t index) const {
    View view = sliced(axis, index, 1);
    view.shape.erase(at(view.shape, axis));
    view.strides.erase(at(view.strides, axis));
    return view;
}

View View::with_axis(std::size_t axis, std::int64_t extent) const {
    View view = *this;
    view.shape.insert(at(view.shape, axis), extent);
    view.strides.insert(at(view.strides, axis), 0);
    return view;
}

View View::transposed(const Integers& permutation) const {
    return {buffer, type, offset, permuted(shape, permutation), permuted(strides, permutation)};
}

View View::swapped(std::size_t a, std::size_t b) const {
    View view = *this;
    std::swap(view.shape[a], view.shape[b]);
    std::swap(view.strides[a], view.strides[b]);
    return view;
}

View View::broadcast(const Shape& target) const {
    View view = *this;
    for (std::size_t d = 0; d < rank(); ++d) {
        view.strides[d] = shape[d] == 1 ? 0 : strides[d];
    }
    view.strides.insert(view.strides.begin(), target.size() - rank(), 0);
    view.shape = target;
    return view;
}

std::optional<View> View::reshaped(const Shape& target) const {
    View result = dense(buffer, type, target);
    result.offset = offset;
    if (is_dense() || element_count(target) == 0) {
        return result;
    }
    // Each target dimension must lie within one of the runs that have a single stride.
    View runs = *this;
    coalesce({&runs}, 1);
    std::size_t run = runs.rank() - 1;
    for (std::size_t d = target.size(); d-- > 0;) {
        if (runs.shape[run] == 1 && run > 0) {
            --run;
        }
        if (runs.shape[run] % target[d] != 0) {
            return {};
        }
        result.strides[d] = runs.strides[run];
        runs.strides[run] *= target[d];
        runs.shape[run] /= target[d];
    }
    return result;
}

void coalesce(const std::vector<View*>& views, std::size_t min_rank) {
    std::vector<View*> present = views;
    std::erase_if(present, [](const View* view) { return !view->present(); });
    const Shape& shape = present[0]->shape;
    const auto drop = [&](std::size_t d) {
        for (View* view : present) {
            view->shape.erase(at(view->shape, d));
            view->strides.erase(at(view->strides, d));
        }
    };
    for (std::size_t d = shape.size(); d-- > 0;) {
        const auto continues = [&](const View* view) {
            return view->strides[d] == view->strides[d + 1] * shape[d + 1];
        };
        if (shape[d] == 1) {
            drop(d);
        } else if (d + 1 < shape.size() && std::ranges::all_of(present, continues)) {
            for (View* view : present) {
                view->shape[d + 1] *= view->shape[d];
            }
            drop(d);
        }
    }
    while (shape.size() < min_rank) {
        for (View* view : present) {
            *view = view->with_axis(0);
        }
    }
}

}  // namespace npu::umd
