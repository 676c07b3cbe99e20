// SPDX-License-Identifier: MIT
#include "tools/executorch-run/method.hpp"

#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor_ptr_maker.h>
#include <executorch/runtime/platform/platform.h>

#include <algorithm>
#include <set>
#include <utility>

#include "plugins/executorch/scalar_types.hpp"
#include "tools/npu/error.hpp"

namespace npu::cli {
namespace {

namespace extension = executorch::extension;
namespace runtime = executorch::runtime;

// The first error that ExecuTorch logs is the cause, and the rest retell it on the way up.
std::string first_error;

void keep_error(et_timestamp_t /*time*/, et_pal_log_level_t level, const char* /*file*/,
                const char* /*function*/, std::size_t /*line*/, const char* message,
                std::size_t /*length*/) {
    if (level == kFatal) {
        fmt::print(stderr, "ExecuTorch: {}\n", printable(message));
    } else if (level == kError && first_error.empty()) {
        first_error = printable(message);
    }
}

void require(runtime::Error error) {
    const std::string cause = std::exchange(first_error, {});
    if (error != runtime::Error::Ok) {
        fail("{} ({})", cause.empty() ? "ExecuTorch failed" : cause, runtime::to_string(error));
    }
}

template <typename T>
T required(runtime::Result<T> result) {
    require(result.error());
    return std::move(*result);
}

// Takes a tensor, or ExecuTorch's description of one.
Tensor tensor_like(const auto& source, const std::string& name) {
    const auto type = et::dtype_of(source.scalar_type());
    if (!type) {
        fail("{} has the type {}, which this runner cannot store", name,
             runtime::toString(source.scalar_type()));
    }
    return {.type = *type, .shape = {source.sizes().begin(), source.sizes().end()}, .name = name};
}

Shape strides_of(const executorch::aten::Tensor& tensor) {
    return {tensor.strides().begin(), tensor.strides().end()};
}

extension::TensorPtr allocate(const runtime::TensorInfo& info, const Shape& shape) {
    std::vector<executorch::aten::StridesType> strides(info.sizes().size());
    executorch::aten::StridesType stride = 1;
    for (std::size_t i = strides.size(); i-- > 0;) {
        const std::size_t axis = info.dim_order()[i];
        strides.at(axis) = stride;
        stride *= std::max(static_cast<executorch::aten::StridesType>(shape.at(axis)), 1);
    }
    return extension::empty_strided({shape.begin(), shape.end()}, std::move(strides),
                                    info.scalar_type());
}

// Only a deprecated call shows that.
bool is_dynamic(extension::Module& module, const std::string& name, std::size_t input) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    const runtime::EValue& value = required(module.method(name))->get_input(input);
#pragma GCC diagnostic pop
    return value.toTensor().shape_dynamism() != runtime::TensorShapeDynamism::STATIC;
}

// Where a method keeps every tensor that changes, its state among them.
class PlannedMemory {
public:
    explicit PlannedMemory(const runtime::MethodMeta& meta)
        : spans_(meta.num_memory_planned_buffers()), allocator_({spans_.data(), spans_.size()}) {
        buffers_.reserve(spans_.size());
        for (std::size_t i = 0; i < spans_.size(); ++i) {
            auto& buffer = buffers_.emplace_back(required(meta.memory_planned_buffer_size(i)));
            spans_[i] = {buffer.data(), buffer.size()};
        }
    }

    runtime::HierarchicalAllocator* allocator() { return &allocator_; }

    void save() { saved_ = buffers_; }

    void restore() {
        for (std::size_t i = 0; i < saved_.size(); ++i) {
            std::ranges::copy(saved_[i], buffers_[i].begin());
        }
    }

private:
    std::vector<std::vector<std::uint8_t>> buffers_;
    std::vector<std::vector<std::uint8_t>> saved_;
    std::vector<runtime::Span<std::uint8_t>> spans_;
    runtime::HierarchicalAllocator allocator_;
};

}  // namespace

struct Method::Runtime {
    explicit Runtime(const std::string& path) : module(path) {}

    std::unique_ptr<PlannedMemory> memory;
    extension::Module module;
    std::vector<extension::TensorPtr> inputs;
};

Method::Method(const std::string& path, const std::string& name) : name_(name) {
    runtime::register_pal(runtime::PalImpl::create(keep_error, __FILE__));
    runtime_ = std::make_unique<Runtime>(path);
    extension::Module& module = runtime_->module;
    require(module.load(runtime::Program::Verification::InternalConsistency));
    if (const auto names = required(module.method_names()); !names.contains(name)) {
        std::string list;
        for (const std::string& other : std::set(names.begin(), names.end())) {
            list += ' ' + printable(other);
        }
        fail("there is no method {}; --method may be:{}", name, list);
    }
    const runtime::MethodMeta meta = required(module.program()->method_meta(name.c_str()));
    runtime_->memory = std::make_unique<PlannedMemory>(meta);
    require(module.load_method(name, runtime_->memory->allocator()));
    runtime_->memory->save();
    for (std::size_t i = 0; i < meta.num_inputs(); ++i) {
        if (required(meta.input_tag(i)) != runtime::Tag::Tensor) {
            fail("input {} is not a tensor", i);
        }
        const runtime::TensorInfo info = required(meta.input_tensor_meta(i));
        inputs_.push_back(tensor_like(info, fmt::format("input {}", i)));
        runtime_->inputs.push_back(allocate(info, inputs_[i].shape));
        if (is_dynamic(module, name, i)) {
            inputs_[i].least_shape.resize(inputs_[i].shape.size());
        }
    }
}

Method::~Method() = default;

void Method::reset_state() {
    runtime_->memory->restore();
}

std::vector<Method::Value> Method::run(const std::vector<Value>& inputs) {
    std::vector<runtime::EValue> arguments;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Shape& shape = inputs[i].tensor.shape;
        if (!std::ranges::equal(runtime_->inputs[i]->sizes(), shape)) {
            const runtime::MethodMeta meta = required(runtime_->module.method_meta(name_));
            runtime_->inputs[i] = allocate(required(meta.input_tensor_meta(i)), shape);
        }
        const executorch::aten::Tensor& tensor = *runtime_->inputs[i];
        copy_strided(shape, tensor.element_size(), inputs[i].values.data(), dense_strides(shape),
                     tensor.mutable_data_ptr<std::byte>(), strides_of(tensor));
        arguments.emplace_back(tensor);
    }
    std::vector<Value> outputs;
    for (const runtime::EValue& result : required(runtime_->module.execute(name_, arguments))) {
        const std::string name = fmt::format("output {}", outputs.size());
        if (!result.isTensor()) {
            fail("{} is not a tensor", name);
        }
        const executorch::aten::Tensor& tensor = result.toTensor();
        Value output{tensor_like(tensor, name), Bytes(tensor.nbytes())};
        copy_strided(output.tensor.shape, tensor.element_size(), tensor.const_data_ptr<std::byte>(),
                     strides_of(tensor), output.values.data(), dense_strides(output.tensor.shape));
        outputs.push_back(std::move(output));
    }
    return outputs;
}

}  // namespace npu::cli
