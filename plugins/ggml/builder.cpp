// SPDX-License-Identifier: MIT
#include "plugins/ggml/builder.hpp"

#include <algorithm>
#include <numeric>

namespace npu::ggml {

namespace {

std::vector<std::uint32_t> ids_of(const Values& values) {
    std::vector<std::uint32_t> ids(values.size());
    std::ranges::transform(values, ids.begin(), &Value::id);
    return ids;
}

}  // namespace

void require(bool holds, const char* otherwise) {
    if (!holds) {
        throw Unsupported(otherwise);
    }
}

npu_dtype type_of(const ggml_tensor& tensor) {
    switch (tensor.type) {
    case GGML_TYPE_F32: return NPU_DTYPE_FLOAT32;
    case GGML_TYPE_F16: return NPU_DTYPE_FLOAT16;
    case GGML_TYPE_BF16: return NPU_DTYPE_BFLOAT16;
    case GGML_TYPE_I16: return NPU_DTYPE_INT16;
    case GGML_TYPE_I32: return NPU_DTYPE_INT32;
    case GGML_TYPE_I64: return NPU_DTYPE_INT64;
    default: throw Unsupported(fmt::format("it has a {} tensor", ggml_type_name(tensor.type)));
    }
}

Shape shape_of(const ggml_tensor& tensor) {
    return {std::rbegin(tensor.ne), std::rend(tensor.ne)};
}

std::int64_t count_of(const Shape& shape) {
    return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Layout Layout::of(const ggml_tensor& tensor) {
    Layout layout{&tensor, type_of(tensor), static_cast<std::int64_t>(tensor.view_offs),
                  shape_of(tensor)};
    const std::size_t size = ggml_element_size(&tensor);
    for (int d = GGML_MAX_DIMS; d-- > 0;) {
        require(tensor.nb[d] % size == 0, "a stride is not a whole number of elements");
        layout.strides.push_back(static_cast<std::int64_t>(tensor.nb[d] / size));
    }
    return layout;
}

Layout Layout::sliced(std::size_t axis, std::int64_t begin, std::int64_t count) const {
    Layout part = *this;
    part.offset += begin * strides[axis] * static_cast<std::int64_t>(ggml_element_size(tensor));
    part.shape[axis] = count;
    return part;
}

Layout Layout::split(std::size_t axis, std::int64_t inner) const {
    Layout finer = *this;
    finer.shape[axis] = inner;
    finer.shape.insert(finer.shape.begin() + axis, shape[axis] / inner);
    finer.strides.insert(finer.strides.begin() + axis, strides[axis] * inner);
    return finer;
}

Layout Layout::without(std::size_t axis) const {
    Layout fewer = *this;
    fewer.shape.erase(fewer.shape.begin() + axis);
    fewer.strides.erase(fewer.strides.begin() + axis);
    return fewer;
}

Layout Layout::transposed() const {
    Layout other = *this;
    std::iter_swap(other.shape.end() - 1, other.shape.end() - 2);
    std::iter_swap(other.strides.end() - 1, other.strides.end() - 2);
    return other;
}

bool Builder::in_memory(std::uint32_t root) const {
    return split_.roots()[root].in_memory || spilled_.contains(root);
}

Value Builder::read(const Layout& layout) {
    const std::uint32_t root = split_.root_index(*layout.tensor);
    if (!in_memory(root)) {
        return view(private_.at(root), layout);
    }
    const auto [entry, is_new] =
        bound_.try_emplace({root, layout.offset, layout.shape, layout.strides});
    if (is_new) {
        entry->second = {graph_.add_tensor({.role = NPU_ROLE_STATE,
                                            .type = layout.type,
                                            .shape = layout.shape,
                                            .strides = layout.strides,
                                            .name = layout.tensor->name}),
                         layout.type, layout.shape};
        states_.push_back({root, layout.offset});
    }
    return entry->second;
}

// Where each stride divides the next larger one, a view is a reshape, a slice and a transpose.
Value Builder::view(const Value& whole, const Layout& layout) {
    std::vector<std::size_t> axes;
    for (std::size_t d = 0; d < layout.shape.size(); ++d) {
        if (layout.shape[d] != 1) {
            axes.push_back(d);
        }
    }
    std::vector<std::size_t> outermost_first = axes;
    std::ranges::stable_sort(outermost_first, std::greater{},
                             [&](std::size_t d) { return layout.strides[d]; });

    Shape extents, begin, sizes;
    std::int64_t span = count_of(whole.shape);
    std::int64_t rest = layout.offset / static_cast<std::int64_t>(ggml_element_size(layout.tensor));
    const auto add_axis = [&](std::int64_t stride, std::int64_t size) {
        if (stride == 0 || span % stride != 0 || rest / stride + size > span / stride) {
            throw NeedsMemory{split_.root_index(*layout.tensor)};
        }
        extents.push_back(span / stride);
        begin.push_back(rest / stride);
        sizes.push_back(size);
        rest %= stride;
        span = stride;
    };
    for (const std::size_t d : outermost_first) {
        add_axis(layout.strides[d], layout.shape[d]);
    }
    Shape permutation;
    for (const std::size_t d : axes) {
        permutation.push_back(std::ranges::find(outermost_first, d) - outermost_first.begin());
    }
    if (span != 1) {
        permutation.push_back(std::ssize(extents));
        add_axis(1, 1);
    }
    if (sizes == extents && axes == outermost_first) {
        return reshape(whole, layout.shape);
    }
    return reshape(transpose(slice(reshape(whole, extents), begin, sizes), permutation),
                   layout.shape);
}

Value Builder::constant(npu_dtype type, const Shape& shape, std::span<const std::byte> bytes) {
    return {graph_.add_tensor({.role = NPU_ROLE_CONSTANT, .type = type, .shape = shape}, bytes),
            type, shape};
}

Value Builder::constant(float value) {
    return constant(NPU_DTYPE_FLOAT32, {}, std::as_bytes(std::span(&value, 1)));
}

Value Builder::add(const char* kind, const Values& inputs, List<Attribute> attributes,
                   npu_dtype type) {
    const std::uint32_t id =
        graph_.apply(kind, ids_of(inputs), attributes, Tensor{.type = type}, node_->name)[0];
    return {id, type, graph_.tensor(id).shape};
}

Value Builder::locate(const char* kind, const Values& inputs, List<Attribute> attributes) {
    const std::uint32_t id = graph_.apply(kind, ids_of(inputs), attributes, {}, node_->name)[1];
    return {id, NPU_DTYPE_INT64, graph_.tensor(id).shape};
}

Value Builder::reshape(const Value& value, const Shape& shape) {
    return value.shape == shape ? value : move("reshape", {value}, {{"shape", shape}});
}

Value Builder::transpose(const Value& value, const Shape& permutation) {
    return std::ranges::is_sorted(permutation)
               ? value
               : move("transpose", {value}, {{"permutation", permutation}});
}

Value Builder::slice(const Value& value, const Shape& begin, const Shape& shape) {
    return value.shape == shape ? value
                                : move("slice", {value}, {{"begin", begin}, {"shape", shape}});
}

Value Builder::join(const Values& parts, std::int64_t axis) {
    return parts.size() == 1 ? parts[0] : move("concat", parts, {{"axis", axis}});
}

Value Builder::cast(const Value& value, npu_dtype type) {
    return value.type == type ? value : add("cast", {value}, {}, type);
}

void Builder::finish(const Value& value) {
    const std::uint32_t root = split_.root_index(*node_);
    const Layout place = Layout::of(*node_);
    const Value result = cast(value, place.type);
    if (!in_memory(root)) {
        private_.emplace(root, result);
        return;
    }
    outputs_.push_back({root, place.offset});
    if (ggml_is_contiguous(node_)) {
        graph_.add_output(result.id, node_->name);
    } else {
        graph_.add_output(reshape(result, place.shape).id, node_->name, place.strides);
    }
}

void Builder::update(const char* kind, const Values& inputs, List<Attribute> attributes) {
    graph_.add_node(kind, ids_of(inputs), {inputs[0].id}, attributes, node_->name);
}

const Values& Builder::shared(const std::string& key, const std::function<Values()>& make) {
    const auto [entry, is_new] = shared_.try_emplace(key);
    if (is_new) {
        entry->second = make();
    }
    return entry->second;
}

std::vector<Place> Builder::places() const {
    std::vector<Place> all = outputs_;
    all.insert(all.end(), states_.begin(), states_.end());
    return all;
}

}  // namespace npu::ggml
