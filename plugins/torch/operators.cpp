// SPDX-License-Identifier: MIT
// One kernel runs every operator that has a mapping: it finds the program for the call's shapes,
// and asks Python for one if there is none yet.
#include "operators.hpp"

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/TracerMode.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/native/Resize.h>
#include <c10/core/GradMode.h>
#include <torch/library.h>

#include <list>

#include "call.hpp"
#include "fallback.hpp"
#include "overlap.hpp"
#include "plugins/kit/cache.hpp"
#include "threads.hpp"

namespace npu::pytorch {
namespace {

constexpr std::size_t kMaxPlans = 2048;

struct Plan {
    std::unique_ptr<Loaded> program = {};  // none if refused, or if there is nothing to write
    std::vector<at::Tensor> results = {};  // meta tensors
    std::string refusal;
    bool suspect = false;  // the arguments look wrong, so the CPU's kernel will probably throw
    bool waits = false;    // some data makes the program fail
};

std::shared_ptr<const Plan> plan_for(const c10::OperatorHandle& op, const Call& call,
                                     c10::ArrayRef<c10::IValue> arguments) {
    static auto* const cache = new kit::Cache<Plan>(kMaxPlans);
    const auto ask_python = [&] {
        c10::impl::GenericList list(c10::AnyType::get());
        for (const c10::IValue& argument : arguments) {
            list.push_back(argument);
        }
        const Stack answer = call_python("npu_stack::plan", {name_of(op), list, call.variables});
        return Plan{std::unique_ptr<Loaded>(reinterpret_cast<Loaded*>(answer[0].toInt())),
                    answer[1].toTensorVector(), answer[2].toStringRef(), answer[3].toBool(),
                    answer[4].toBool()};
    };
    // What is wrong may be a number, which the key leaves out.
    return cache->get(call.key, ask_python, [](const Plan& plan) { return !plan.suspect; });
}

std::shared_ptr<const Plan> overlapping() {
    return std::make_shared<Plan>(
        Plan{.refusal = "its result overlaps an argument", .suspect = true});
}

// The CPU's kernel has the error that a caller expects, for a bad index or a division by zero.
[[noreturn]] void explain(const c10::OperatorHandle& op, Stack& stack, const Error& failure) {
    const std::string cause = c10::str("\nNPU error: ", failure.what());
    try {
        run_on_cpu(op, stack);
    } catch (const c10::IndexError& error) {
        call_python("npu_stack::reject_index", {error.what_without_backtrace() + cause});
    } catch (const c10::Error& error) {
        TORCH_CHECK(false, error.what_without_backtrace(), cause);
    }
    TORCH_CHECK(false, "NPU error: ", failure.what());
}

// Replaces the arguments on the stack with the results, unless the plan that it returns refuses.
std::shared_ptr<const Plan> try_on_device(const c10::OperatorHandle& op, Stack& stack,
                                          Scalars scalars) {
    const auto& declared = op.schema().arguments();
    const auto arguments = torch::jit::last(stack, declared.size());
    // First, since in a child of fork() a thread that is gone may hold the cache's lock.
    with_runtime([](Runtime& /*runtime*/) {});
    Call call(op, arguments, scalars);
    auto plan = plan_for(op, call, arguments);
    if (!plan->refusal.empty()) {
        return plan;
    }

    c10::SmallVector<at::Tensor, 3> results;
    for (std::size_t i = 0; i < declared.size(); ++i) {
        if (const c10::AliasInfo* alias = declared[i].alias_info(); alias && alias->isWrite()) {
            const at::Tensor& written = arguments[i].toTensor();
            TORCH_CHECK(written.is_privateuseone(), "Expected all tensors to be on the same device",
                        ", but ", name_of(op), " would write one on ", written.device());
            const auto shape = plan->results[results.size()].sizes();
            const bool resizes = written.sizes() != shape;
            for (std::size_t k = 0; k < declared.size(); ++k) {
                c10::IValue& other = torch::jit::peek(stack, k, declared.size());
                const Overlap overlap =
                    k == i ? Overlap::Harmless : overlap_of(op, written, other, resizes);
                if (overlap == Overlap::Suspect) {
                    return overlapping();
                }
                if (overlap == Overlap::NeedsCopy) {
                    other = other.toTensor().clone();
                    return try_on_device(op, stack, scalars);
                }
            }
            if (resizes) {
                if (at::has_internal_overlap(written) == at::MemOverlap::Yes) {
                    return overlapping();
                }
                at::native::resize_output(written, shape);
                return try_on_device(op, stack, scalars);
            }
            results.push_back(written);
        }
    }
    for (std::size_t i = results.size(); i < plan->results.size(); ++i) {
        const at::Tensor& like = plan->results[i];
        results.emplace_back(at::detail::empty_strided_generic(
            like.sizes(), like.strides(), allocator(),
            c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), like.scalar_type()));
    }
    if (plan->program) {
        for (const at::Tensor& result : results) {
            call.uses.push_back(use_of(result, true));
        }
        with_runtime([&](Runtime& runtime) {
            try {
                runtime.run(*plan->program, call.uses, call.numbers, plan->waits);
            } catch (const Rejected& failure) {
                explain(op, stack, failure);
            }
        });
    }
    torch::jit::drop(stack, declared.size());
    stack.insert(stack.end(), results.begin(), results.end());
    return plan;
}

// As on other devices, a tensor on the NPU may be indexed by one on the CPU.
void upload_indices(const c10::OperatorHandle& op, Stack& stack) {
    c10::IValue& argument = torch::jit::peek(stack, 1, op.schema().arguments().size());
    auto indices = argument.toList().copy();
    for (std::size_t i = 0; i < indices.size(); ++i) {
        if (const c10::IValue& index = indices.get(i); index.isTensor()) {
            const at::Tensor& tensor = index.toTensor();
            indices.set(i, tensor.defined() ? tensor.to(kDeviceType) : tensor);
        }
    }
    argument = indices;
}

bool is_mask(const c10::IValue& index) {
    return index.isTensor() && index.toTensor().defined() &&
           (index.toTensor().scalar_type() == c10::kBool ||
            index.toTensor().scalar_type() == c10::kByte);
}

// Replaces each mask with the places where it holds, whose number a program must know. A mask that
// does not fit stays, for the CPU to object to.
void expand_masks(const c10::OperatorHandle& op, Stack& stack) {
    const std::size_t count = op.schema().arguments().size();
    const auto arguments = torch::jit::last(stack, count);
    const auto indices = arguments[1].toListRef();
    if (std::ranges::none_of(indices, is_mask)) {
        return;
    }
    const auto is_given = [](const c10::IValue& index) {
        return index.isTensor() && index.toTensor().defined();
    };
    // `x[mask] = number` is a choice for each element, and need not wait.
    if (op.schema().name().find("index_put") != std::string::npos && !arguments[3].toBool() &&
        arguments[2].toTensor().dim() == 0 && std::ranges::count_if(indices, is_given) == 1) {
        return;
    }
    const c10::IntArrayRef shape = arguments[0].toTensor().sizes();
    c10::List<std::optional<at::Tensor>> expanded;
    for (const c10::IValue& index : indices) {
        if (!is_mask(index)) {
            expanded.push_back(index.toOptional<at::Tensor>());
            continue;
        }
        const at::Tensor& mask = index.toTensor();
        const std::size_t rank = mask.sizes().size();
        if (rank == 0 || expanded.size() + rank > shape.size() ||
            shape.slice(expanded.size(), rank) != mask.sizes()) {
            return;
        }
        for (const at::Tensor& places : mask.nonzero().unbind(1)) {
            expanded.push_back(places);
        }
    }
    torch::jit::peek(stack, 1, count) = expanded;
}

// Such a call is left to PyTorch to take apart, since the host draws the noise of its dropout.
bool drops_out(const c10::OperatorHandle& op, const Stack& stack) {
    const c10::FunctionSchema& schema = op.schema();
    const auto arguments = torch::jit::last(stack, schema.arguments().size());
    if (schema.name() == "aten::scaled_dot_product_attention") {
        return arguments[4].toDouble() != 0;
    }
    // A recurrent layer: (input, hx, params, has_biases, layers, dropout, train, ...)
    return schema.overload_name() == "input" && arguments.size() == 9 && arguments[4].toInt() > 1 &&
           arguments[5].toDouble() != 0 && arguments[6].toBool();
}

template <Scalars scalars>
void run_mapped(const c10::OperatorHandle& op, Stack* stack) {
    // torch.jit.trace pauses below an operator that it records. If it is still on, it waits for
    // the operator's parts, as it does for a convolution's.
    if (at::tracer::impl::is_dispatch_enabled()) {
        op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *stack);
        return;
    }
    if (drops_out(op, *stack)) {
        op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
        return;
    }
    if (const auto& declared = op.schema().arguments();
        declared.size() > 1 && declared[1].name() == "indices" &&
        declared[1].type()->kind() == c10::TypeKind::ListType) {
        upload_indices(op, *stack);
        expand_masks(op, *stack);
    }
    const auto plan = try_on_device(op, *stack, scalars);
    if (plan->suspect) {
        run_on_cpu(op, *stack);
        report_fallback(op, plan->refusal);
    } else if (!plan->refusal.empty()) {
        report_fallback(op, plan->refusal);
        run_on_cpu(op, *stack);
    }
}

bool needs_derivative(const c10::IValue& argument) {
    if (argument.isTensorList()) {
        return std::ranges::any_of(argument.toListRef(), needs_derivative);
    }
    if (!argument.isTensor() || !argument.toTensor().defined()) {
        return false;
    }
    const at::Tensor& x = argument.toTensor();
    return (c10::GradMode::is_enabled() && x.requires_grad()) || x._fw_grad(/*level=*/0).defined();
}

// An operator that PyTorch would otherwise take apart has no derivative, but its parts have.
void run_composite(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
    if (std::ranges::any_of(torch::jit::last(stack, op.schema().arguments().size()),
                            needs_derivative)) {
        op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
    } else {
        const at::AutoDispatchBelowADInplaceOrView below;
        op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
    }
}

void enable(const std::string& name, bool composite, bool fixed_scalars) {
    const std::string space = name.substr(0, name.find(':'));
    // Registrations last as long as their library object.
    static auto* const libraries = new std::list<torch::Library>;
    const auto add = [&](c10::DispatchKey key, torch::CppFunction kernel) {
        libraries->emplace_back(torch::Library::IMPL, space, key, __FILE__, __LINE__)
            .impl(name.c_str(), std::move(kernel));
    };
    add(c10::DispatchKey::PrivateUse1,
        fixed_scalars
            ? torch::CppFunction::makeFromBoxedFunction<run_mapped<Scalars::CompiledIn>>()
            : torch::CppFunction::makeFromBoxedFunction<run_mapped<Scalars::AtRunTime>>());
    if (composite) {
        add(c10::DispatchKey::AutogradPrivateUse1,
            torch::CppFunction::makeFromBoxedFunction<run_composite>());
    }
}

// Python holds a program by its address.
void release(std::int64_t program) {
    if (Runtime::if_open() != nullptr) {
        delete reinterpret_cast<Loaded*>(program);
    }
}

// The program's inputs are `inputs` and then `numbers`, each a scalar.
void run(std::int64_t address, at::TensorList inputs, c10::IntArrayRef numbers,
         at::TensorList outputs) {
    const auto& program = *reinterpret_cast<const Loaded*>(address);
    std::vector<Use> uses;
    std::vector<c10::DataPtr> copies;
    for (const at::Tensor& input : inputs) {
        const std::uint64_t needed = program.sizes.at(uses.size());
        Use& use = uses.emplace_back(use_of(input, false));
        // A program for a bucket of shapes is bound to more than this shape may have.
        if (use.block != nullptr && use.offset + needed > use.block->bytes.size()) {
            Block& larger = *static_cast<Block*>(
                copies.emplace_back(allocator()->allocate(needed)).get_context());
            with_runtime([&](Runtime& runtime) {
                runtime.acquire(use);
                runtime.acquire({&larger, 0, Access::Replace});
            });
            std::ranges::copy(use.block->bytes.subspan(use.offset), larger.bytes.begin());
            use = {&larger};
        }
    }
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        uses.push_back({.offset = i * sizeof(numbers[i])});
    }
    for (const at::Tensor& output : outputs) {
        uses.push_back(use_of(output, true));
    }
    with_runtime([&](Runtime& runtime) {
        runtime.run(program, uses, {numbers.data(), numbers.size()});
    });
}

// Numbers that change whenever one of the tensors may have.
std::vector<std::int64_t> stamps(at::TensorList tensors) {
    std::vector<std::int64_t> result;
    for (const at::Tensor& tensor : tensors) {
        const Use use = use_of(tensor, false);
        result.push_back(use.block != nullptr ? static_cast<std::int64_t>(use.block->stamp) : 0);
        result.push_back(static_cast<std::int64_t>(use.offset));
    }
    return result;
}

std::tuple<std::string, std::vector<std::int64_t>> describe() {
    return with_runtime([](Runtime& runtime) {
        const npu_counters c = runtime.device().counters();
        const std::array counts{c.jobs,          c.modelled_cycles, c.macs,           c.bytes_read,
                                c.bytes_written, c.memory_used,     c.memory_reserved};
        return std::tuple(std::string(runtime.device().info().name),
                          std::vector<std::int64_t>(counts.begin(), counts.end()));
    });
}

// For Python's exit. Gives the threads that will end when they next use the device.
std::vector<std::int64_t> dismiss() {
    return Runtime::if_open() != nullptr ? dismiss_threads() : std::vector<std::int64_t>();
}

void cancel() {
    if (Runtime::if_open() != nullptr) {
        with_runtime([](Runtime& runtime) { runtime.cancel(); });
    }
}

}  // namespace

void copy_within_device(const at::Tensor& source, const at::Tensor& destination) {
    static const auto copy = c10::Dispatcher::singleton().findSchemaOrThrow("aten::copy_", "");
    Stack stack{destination, source, false};
    run_mapped<Scalars::AtRunTime>(copy, &stack);
}

TORCH_LIBRARY_FRAGMENT(npu_stack, library) {
    library.def("enable(str name, bool composite, bool fixed_scalars=False) -> ()", enable);
    library.def("release", release);
    library.def("run", run);
    library.def("stamps", stamps);
    library.def("describe", describe);
    library.def("dismiss", dismiss);
    library.def("cancel", cancel);
}

}  // namespace npu::pytorch
