// SPDX-License-Identifier: MIT
// torch.autocast, by the lists of operators that PyTorch keeps for CUDA and other accelerators.
#include <ATen/autocast_mode.h>
#include <torch/library.h>

#include <algorithm>

#include "device.hpp"
#include "python.hpp"

namespace npu::pytorch {
namespace {

using Arguments = std::span<c10::IValue>;
using Policy = void (*)(const c10::FunctionSchema&, Arguments);

bool is_eligible(const c10::IValue& value) {
    return value.isTensor() && at::autocast::is_eligible(value.toTensor(), kDeviceType);
}

void cast(Arguments arguments, c10::ScalarType type) {
    for (c10::IValue& argument : arguments) {
        if (argument.isTensor()) {
            argument = at::autocast::cached_cast(type, argument.toTensor(), kDeviceType);
        } else if (argument.isTensorList()) {
            const std::vector<at::Tensor> tensors = argument.toTensorVector();
            argument = at::autocast::cached_cast(type, at::TensorList(tensors), kDeviceType);
        }
    }
}

void narrow(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
    cast(arguments, at::autocast::get_autocast_dtype(kDeviceType));
}

void wide(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
    cast(arguments, c10::kFloat);
}

// For an operator that can be asked for its result's type, unless the caller has done so.
void wide_result(const c10::FunctionSchema& schema, Arguments arguments) {
    const auto index = schema.argumentIndexWithName("dtype");
    if (index && arguments[*index].isNone() && is_eligible(arguments.front())) {
        arguments[*index] = c10::kFloat;
    }
}

void widest(const c10::FunctionSchema& schema, Arguments arguments) {
    const auto is_wide = [](const c10::IValue& value) {
        return is_eligible(value) &&
               value.toTensor().scalar_type() != at::autocast::get_autocast_dtype(kDeviceType);
    };
    (std::ranges::any_of(arguments, is_wide) ? wide : narrow)(schema, arguments);
}

template <Policy policy>
void call_with(const c10::OperatorHandle& op, Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard inside(c10::DispatchKey::AutocastPrivateUse1);
    policy(op.schema(), Arguments(*stack).last(op.schema().arguments().size()));
    op.callBoxed(stack);
}

template <Policy policy>
void add(torch::Library& library, std::initializer_list<const char*> names) {
    for (const char* name : names) {
        library.impl(name, torch::CppFunction::makeFromBoxedFunction<call_with<policy>>());
    }
}

}  // namespace

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
    library.fallback(torch::CppFunction::makeFallthrough());
}

#define NPU_NAME(name, ...) #name __VA_OPT__("." #__VA_ARGS__),

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, library) {
    // NOLINTBEGIN(bugprone-suspicious-missing-comma): the macro joins a name and its overload.
    add<narrow>(library, {AT_FORALL_LOWER_PRECISION_FP(NPU_NAME)});
    add<wide>(library, {AT_FORALL_FP32(NPU_NAME)});
    add<wide_result>(library, {AT_FORALL_FP32_SET_OPT_DTYPE(NPU_NAME)});
    add<widest>(library, {AT_FORALL_PROMOTE(NPU_NAME)});
    // NOLINTEND(bugprone-suspicious-missing-comma)
    // CUDA has kernels of its own for these, or never reaches them under autocast.
    add<narrow>(library, {"gru.data", "gru.input", "lstm.data", "lstm.input", "rnn_relu.data",
                          "rnn_relu.input", "rnn_tanh.data", "rnn_tanh.input",
                          "_native_multi_head_attention"});
    add<wide>(library, {"binary_cross_entropy", "norm.Scalar", "norm.ScalarOpt_dim",
                        "_transformer_encoder_layer_fwd"});
}

TORCH_LIBRARY_IMPL(torchvision, AutocastPrivateUse1, library) {
    add<wide>(library, {"nms", "roi_align"});
}

}  // namespace npu::pytorch
