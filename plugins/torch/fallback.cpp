// SPDX-License-Identifier: MIT
#include "fallback.hpp"

#include <torch/library.h>

#include <array>

#include "generator.hpp"
#include "mirror.hpp"

namespace npu::pytorch {
namespace {

using Key = c10::DispatchKey;

template <typename Convert>
c10::IValue with_tensors(const c10::IValue& value, const Convert& convert) {
    if (value.isTensor()) {
        return convert(value.toTensor());
    }
    if (!value.isList()) {
        return value;
    }
    const c10::impl::GenericList list = value.toList().copy();
    for (std::size_t i = 0; i < list.size(); ++i) {
        list.set(i, with_tensors(list.get(i), convert));
    }
    return list;
}

// Batch norms write their running statistics, although their schemas do not say so.
bool may_write(const c10::Argument& argument) {
    const c10::AliasInfo* alias = argument.alias_info();
    return (alias != nullptr && alias->isWrite()) || argument.name().starts_with("running_");
}

// These take a nested tensor apart or put one together. The CPU's kernels touch no element, and
// so serve every device.
bool is_nested_view(const c10::OperatorHandle& op, Key kind) {
    const std::string& name = op.schema().name();
    if (kind != Key::NestedTensorCPU) {
        return name == "aten::_nested_view_from_buffer";
    }
    return name == "aten::_nested_tensor_size" || name == "aten::_nested_tensor_strides" ||
           name == "aten::_nested_tensor_storage_offsets" || name == "aten::values";
}

void run_unmapped(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
    const Key kind = on_backend(keys.highestPriorityTypeId(), c10::BackendComponent::CPUBit);
    if (is_nested_view(op, kind)) {
        op.redispatchBoxed(c10::DispatchKeySet(kind), stack);
        return;
    }
    report_fallback(op, kind == Key::CPU ? "it has no mapping"
                                         : c10::str("the device has no ",
                                                    c10::toFunctionalityKey(kind), " tensors"));
    run_on_cpu(op, *stack, kind);
}

torch::CppFunction unmapped() {
    return torch::CppFunction::makeFromBoxedFunction<run_unmapped>();
}

// Sparse, nested and quantized tensors can be on the device, and their operators fall back.
[[maybe_unused]] const bool registered = [] {
    auto& dispatcher = c10::Dispatcher::singleton();
    for (const Key kind :
         {Key::CPU, Key::SparseCPU, Key::SparseCsrCPU, Key::NestedTensorCPU, Key::QuantizedCPU}) {
        // Registrations last as long as their library object.
        const auto library = [&](const char* space) -> torch::Library& {
            return *new torch::Library(torch::Library::IMPL, space,
                                       on_backend(kind, c10::BackendComponent::PrivateUse1Bit),
                                       __FILE__, __LINE__);
        };
        library("_").fallback(unmapped());
        if (kind == Key::CPU) {
            continue;
        }
        // A kernel for all backends would come before the fallback, and is for plain tensors.
        torch::Library& aten = library("aten");
        for (const c10::OperatorName& name : dispatcher.getRegistrationsForDispatchKey(kind)) {
            const auto op = dispatcher.findOp(name);
            if (op && name.name.starts_with("aten::") && op->hasKernelForDispatchKey(kind) &&
                (op->hasKernelForDispatchKey(Key::CompositeExplicitAutograd) ||
                 op->hasKernelForDispatchKey(Key::CompositeExplicitAutogradNonFunctional) ||
                 op->hasKernelForDispatchKey(Key::CompositeImplicitAutograd))) {
                aten.impl(c10::toString(name).c_str(), unmapped());
            }
        }
    }
    return true;
}();

}  // namespace

void report_fallback(const c10::OperatorHandle& op, const std::string& reason) {
    call_python("npu_stack::fall_back", {name_of(op), reason});
}

void run_on_cpu(const c10::OperatorHandle& op, Stack& stack, c10::DispatchKey kind) {
    const auto& declared = op.schema().arguments();
    Mirror mirror;
    bool stays_on_cpu = false;
    for (std::size_t i = 0; i < declared.size(); ++i) {
        c10::IValue& argument = torch::jit::peek(stack, i, declared.size());
        if (argument.isDevice()) {
            stays_on_cpu = !argument.toDevice().is_privateuseone();
            argument = stays_on_cpu ? argument.toDevice() : c10::Device(c10::kCPU);
        } else if (argument.isGenerator() && argument.toGenerator().device().is_privateuseone()) {
            argument = argument.toGenerator().get<Generator>()->on_cpu();
        } else {
            argument = with_tensors(argument, [&](const at::Tensor& tensor) {
                const at::Tensor twin = mirror.on_host(tensor, declared[i].is_out());
                return may_write(declared[i]) ? mirror.on_host(tensor, true) : twin;
            });
        }
    }
    {
        const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
        op.redispatchBoxed(c10::DispatchKeySet(kind), &stack);
    }
    mirror.update();
    const std::size_t count = stays_on_cpu ? 0 : op.schema().returns().size();
    for (std::size_t i = 0; i < count; ++i) {
        c10::IValue& result = torch::jit::peek(stack, i, count);
        result = with_tensors(result,
                              [&](const at::Tensor& tensor) { return mirror.on_device(tensor); });
    }
}

TORCH_LIBRARY_FRAGMENT(npu_stack, library) {
    // For an operator whose kernel for all backends does not serve this one.
    library.def("leave_to_cpu", [](const std::string& name) {
        static auto* const aten =
            new torch::Library(torch::Library::IMPL, "aten", Key::PrivateUse1, __FILE__, __LINE__);
        aten->impl(name.c_str(), unmapped());
    });
}

}  // namespace npu::pytorch
