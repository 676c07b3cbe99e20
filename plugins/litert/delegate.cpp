// SPDX-License-Identifier: MIT
// The library's entry points, and the callbacks that LiteRT reaches through them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>

#include "plugins/litert/kernel.hpp"
#include "plugins/litert/report.hpp"

namespace npu::litert {
namespace {

struct Delegate {
    TfLiteDelegate base{};
    std::array<void*, 8> later_fields{};  // read as absent by a release that has added some
    std::shared_ptr<Client> client;
    // LiteRT makes the kernels while the delegate is applied, and tells them only their nodes.
    std::mutex applying;
    std::vector<Partition> partitions;
    std::shared_ptr<const Model> model;
    Models models;
};

Delegate& delegate_of(const TfLiteDelegate* base) {
    return *static_cast<Delegate*>(base->data_);
}

template <typename Body>
TfLiteStatus guarded(TfLiteContext* context, Body body) noexcept {
    try {
        body();
        return kTfLiteOk;
    } catch (const std::exception& error) {
        context->ReportError(context, "npu: %s\n", error.what());
        return kTfLiteError;
    }
}

void* create_kernel(TfLiteContext* context, const char* buffer, std::size_t /*length*/) {
    Kernel* kernel = nullptr;
    guarded(context, [&] {
        const auto& params = *reinterpret_cast<const TfLiteDelegateParams*>(buffer);
        const Delegate& delegate = delegate_of(params.delegate);
        const auto& partitions = delegate.partitions;
        const auto found =
            std::ranges::find(partitions, to_vector(params.nodes_to_replace), &Partition::nodes);
        if (found == partitions.end()) {
            throw std::logic_error("LiteRT made a partition that it had not announced");
        }
        kernel = new Kernel(delegate.client, delegate.model, *found, found - partitions.begin());
    });
    return kernel;
}

void destroy_kernel(TfLiteContext* /*context*/, void* data) {
    delete static_cast<Kernel*>(data);
}

template <void (Kernel::*kStep)(TfLiteContext&)>
TfLiteStatus call_kernel(TfLiteContext* context, TfLiteNode* node) {
    auto* kernel = static_cast<Kernel*>(node->user_data);
    return kernel != nullptr ? guarded(context, [&] { (kernel->*kStep)(*context); }) : kTfLiteError;
}

// The registration is passed by value, and has grown since our headers' release. Without the zeros,
// LiteRT would read the caller's stack as a licence to put outputs where inputs are.
void replace_nodes(TfLiteContext& context, const Indices& nodes, TfLiteDelegate* delegate) {
    struct Padded {
        TfLiteRegistration known;
        std::array<void*, 8> later_fields;
    };
    using Replace = TfLiteStatus(TfLiteContext*, Padded, const TfLiteIntArray*, TfLiteDelegate*);
    const Padded registration{{.init = create_kernel,
                               .free = destroy_kernel,
                               .prepare = call_kernel<&Kernel::prepare>,
                               .invoke = call_kernel<&Kernel::invoke>,
                               .custom_name = "NpuDelegate",
                               .version = 1}};
    auto* replace = std::bit_cast<Replace*>(context.ReplaceNodeSubsetsWithDelegateKernels);
    require(replace(&context, registration, to_array(nodes).get(), delegate),
            "take the partitions");
}

TfLiteStatus apply(TfLiteContext* context, TfLiteDelegate* base) {
    return guarded(context, [&] {
        Delegate& delegate = delegate_of(base);
        const Client& client = *delegate.client;
        client.device.check();
        const std::lock_guard lock(delegate.applying);
        const std::shared_ptr<const Model> model =
            delegate.models.of(*context, client.settings.kernels);
        if (model->absorbed.contains(context)) {
            return;
        }
        const std::vector<Operator> operators = read_operators(*context);
        Partitioning partitioning = partition(*context, operators, model->control);
        report(client, *context, operators, partitioning);

        delegate.partitions = std::move(partitioning.partitions);
        delegate.model = model;
        replace_nodes(*context, partitioning.nodes, base);
        delegate.partitions.clear();
        delegate.model.reset();
    });
}

// The library's other options would change tensors that are LiteRT's to describe.
void check_key(std::string_view key) {
    constexpr std::array kKeys{"device",           "strict",       "verbose",    "fp16_compute",
                               "compress_weights", "conv_weights", "fc_weights", "sram",
                               "disable_pass",     "dump_passes",  "loop_limit", "kernels"};
    if (std::ranges::count(kKeys, key) == 0) {
        throw std::invalid_argument(
            fmt::format("unknown option '{}'; the options are {}", key, fmt::join(kKeys, ", ")));
    }
}

}  // namespace
}  // namespace npu::litert

using namespace npu::litert;

extern "C" {

NPU_API TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys,
                                                      const char* const* values, std::size_t count,
                                                      void (*report_error)(const char*)) {
    try {
        npu::kit::Settings settings;
        // Python passes an int, which leaves the upper half of the register undefined.
        for (std::uint32_t i = 0; i < static_cast<std::uint32_t>(count); ++i) {
            check_key(keys[i]);
            settings.set(keys[i], values[i]);
        }
        auto* delegate = new Delegate{.client = std::make_shared<Client>(settings)};
        // Kernels work out their outputs' shapes, so inputs may be resized, also by the CPU's
        // nodes.
        delegate->base = {
            .data_ = delegate, .Prepare = apply, .flags = kTfLiteDelegateFlagsAllowDynamicTensors};
        return &delegate->base;
    } catch (const std::exception& error) {
        if (report_error != nullptr) {
            report_error(error.what());
        }
        return nullptr;
    }
}

NPU_API void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
    if (delegate != nullptr) {
        delete &delegate_of(delegate);
    }
}

// The delegate's own handle, for npu_device_get_counters(). It lives as long as the delegate.
NPU_API const npu_device* npu_litert_device(const TfLiteDelegate* delegate) {
    return delegate != nullptr ? delegate_of(delegate).client->device.get() : nullptr;
}
}
