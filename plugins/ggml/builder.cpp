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

struct Axis {
    std::int64_t size;
    std::int64_t stride;
};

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

Shape dense_strides(const Shape& shape) {
    Shape strides(shape.size());
    std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1},
                        std::multiplies());
    return strides;
}

Value absent() {
    return {NPU_NO_TENSOR, NPU_DTYPE_FLOAT32, {}};
}

Layout Layout::over(const Value& value) {
    return {nullptr, value.type, 0, value.shape, dense_strides(value.shape), value};
}

std::int64_t Layout::element_bytes() const {
    return static_cast<std::int64_t>(value ? sizeof(float) : ggml_element_size(tensor));
}

Layout Layout::of(const ggml_tensor& tensor, npu_dtype type) {
    Layout layout{&tensor, type, static_cast<std::int64_t>(tensor.view_offs), shape_of(tensor)};
    const std::size_t size = ggml_element_size(&tensor);
    for (int d = GGML_MAX_DIMS; d-- > 0;) {
        require(tensor.nb[d] % size == 0, "a stride is not a whole number of elements");
        layout.strides.push_back(static_cast<std::int64_t>(tensor.nb[d] / size));
    }
    return layout;
}

Layout Layout::sliced(std::size_t axis, std::int64_t begin, std::int64_t count) const {
    Layout part = *this;
    part.offset += begin * strides[axis] * element_bytes();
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

void Builder::begin(const ggml_tensor& node) {
    node_ = &node;
    first_own_.reset();
}

Value Builder::read(const Layout& layout) {
    if (layout.value) {
        return view(*layout.value, layout);
    }
    const std::uint32_t root = split_.root_index(*layout.tensor);
    if (!in_memory(root)) {
        return view(private_.at(root), layout);
    }
    const auto [entry, is_new] =
        bound_.try_emplace({root, layout.type, layout.offset, layout.shape, layout.strides});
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

// Where each axis fits in a step of the next larger one, a view is made of reshapes, slices and a
// transpose.
Value Builder::view(const Value& whole, const Layout& layout) {
    std::vector<std::size_t> order;
    for (std::size_t d = 0; d < layout.shape.size(); ++d) {
        if (layout.shape[d] != 1) {
            order.push_back(d);
        }
    }
    std::vector<std::size_t> outermost_first = order;
    std::ranges::stable_sort(outermost_first, std::greater{},
                             [&](std::size_t d) { return layout.strides[d]; });
    Shape sorted;
    std::vector<Axis> axes;  // with neighbours merged where they can be
    std::int64_t reach = 1;  // of the axes that are left
    for (const std::size_t d : outermost_first) {
        const Axis axis{layout.shape[d], layout.strides[d]};
        sorted.push_back(axis.size);
        reach += (axis.size - 1) * axis.stride;
        if (!axes.empty() && axes.back().stride == axis.size * axis.stride) {
            axes.back() = {axes.back().size * axis.size, axis.stride};
        } else {
            axes.push_back(axis);
        }
    }

    Value part = whole;
    Shape shape{count_of(whole.shape)};
    std::int64_t rest = layout.offset / layout.element_bytes();
    const auto narrow = [&](std::int64_t begin, std::int64_t count) {
        if (count != shape.back()) {
            part = slice(reshape(part, shape), shape.size() - 1, begin, count);
            shape.back() = count;
        }
        rest -= begin;
    };
    for (const auto [size, stride] : axes) {
        const std::int64_t begin = std::min(rest, shape.back() - size * stride);
        reach -= (size - 1) * stride;
        if (begin < 0 || rest - begin + reach > stride) {
            require(!layout.value, "it has a view that the NPU cannot take");
            throw NeedsMemory{split_.root_index(*layout.tensor)};
        }
        narrow(begin, size * stride);
        shape.back() = size;
        shape.push_back(stride);
    }
    narrow(rest, 1);

    if (order != outermost_first) {
        Shape permutation;
        for (const std::size_t d : order) {
            permutation.push_back(std::ranges::find(outermost_first, d) - outermost_first.begin());
        }
        part = transpose(reshape(part, sorted), permutation);
    }
    return reshape(part, layout.shape);
}

Value Builder::constant(npu_dtype type, const Shape& shape, std::span<const std::byte> bytes) {
    return {graph_.add_tensor({.role = NPU_ROLE_CONSTANT, .type = type, .shape = shape}, bytes),
            type, shape};
}

Value Builder::constant(float value) {
    return constant(NPU_DTYPE_FLOAT32, {}, std::as_bytes(std::span(&value, 1)));
}

Value Builder::reals(const std::vector<float>& values, const Shape& shape) {
    return constant(NPU_DTYPE_FLOAT32, shape, std::as_bytes(std::span(values)));
}

Value Builder::integers(const std::vector<std::int32_t>& values, const Shape& shape) {
    return constant(NPU_DTYPE_INT32, shape, std::as_bytes(std::span(values)));
}

Value Builder::ramp(const Shape& shape, const Shape& strides, std::int64_t first) {
    std::optional<Value> sum;
    for (std::size_t d = shape.size(); d-- > 0;) {
        if (shape[d] == 1 && sum) {
            continue;
        }
        std::vector<std::int32_t> steps(shape[d]);
        for (std::int64_t i = 0; i < shape[d]; ++i) {
            steps[i] = static_cast<std::int32_t>(i * strides[d] + (sum ? 0 : first));
        }
        Shape along(shape.size(), 1);
        along[d] = shape[d];
        const Value list = integers(steps, along);
        sum = sum ? move("add", {list, *sum}) : list;
    }
    return sum.value();
}

Value Builder::add(const char* kind, const Values& inputs, List<Attribute> attributes,
                   npu_dtype type) {
    const std::uint32_t id =
        graph_.apply(kind, ids_of(inputs), attributes, Tensor{.type = type}, node_->name)[0];
    first_own_ = first_own_.value_or(id);
    return {id, type, graph_.tensor(id).shape};
}

Values Builder::results(const char* kind, const Values& inputs, List<Attribute> attributes) {
    Values values;
    for (const std::uint32_t id : graph_.apply(kind, ids_of(inputs), attributes, {}, node_->name)) {
        const Tensor result = graph_.tensor(id);
        values.push_back({id, result.type, result.shape});
    }
    return values;
}

Value Builder::by(const char* kind, const Value& x, double number) {
    return x.type == NPU_DTYPE_INT32
               ? move(kind, {x, integers({static_cast<std::int32_t>(number)}, {})})
               : compute(kind, {x, constant(static_cast<float>(number))});
}

Value Builder::reduce(const char* kind, const Value& x, std::int64_t axis) {
    return compute(kind, {cast(x, NPU_DTYPE_FLOAT32)},
                   {{"axes", Shape{axis}}, {"keep_dims", std::int64_t{1}}});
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

Value Builder::slice(const Value& value, std::size_t axis, std::int64_t begin, std::int64_t count) {
    Shape corner(value.shape.size());
    Shape shape = value.shape;
    corner[axis] = begin;
    shape[axis] = count;
    return slice(value, corner, shape);
}

Value Builder::broadcast(const Value& value, const Shape& shape) {
    return value.shape == shape ? value : move("broadcast", {value}, {{"shape", shape}});
}

Value Builder::join(const Values& parts, std::int64_t axis) {
    return parts.size() == 1 ? parts[0] : move("concat", parts, {{"axis", axis}});
}

Value Builder::cast(const Value& value, npu_dtype type) {
    return value.type == type ? value : add("cast", {value}, {}, type);
}

void Builder::finish(const Value& value, const Layout& place) {
    require(count_of(value.shape) == count_of(place.shape), "its result has an unexpected size");
    const std::uint32_t root = split_.root_index(*node_);
    Value result = cast(value, place.type);
    // An operand that passes through unchanged may be memory, or another node's result.
    if (!first_own_ || result.id < *first_own_ ||
        graph_.tensor(result.id).role != NPU_ROLE_INTERMEDIATE) {
        result = move("reshape", {result}, {{"shape", place.shape}});
    }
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
