// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/custom_ops.hpp"

#include <fmt/format.h>

#include <list>
#include <map>
#include <mutex>

#include "plugins/onnxruntime/custom_shapes.hpp"
#include "plugins/onnxruntime/session.hpp"

namespace npu::ort {
namespace {

// It never runs, since the provider compiles the node into a partition. It is not the CPU's, or
// ONNX Runtime would try to fold it where its inputs are constants.
class Schema : public OrtCustomOp {
public:
    Schema(const kit::KernelFiles& files, const npu_kernel_info& kernel)
        : OrtCustomOp{}, files_(files), kernel_(kernel) {
        version = ORT_API_VERSION;
        GetName = [](const OrtCustomOp* self) { return kernel_of(self).name; };
        GetExecutionProviderType = [](const OrtCustomOp*) { return kProviderName; };
        describe_inputs();
        describe_outputs();
        InferOutputShapeFn = [](const OrtCustomOp* self, OrtShapeInferContext* context) {
            const auto& own = *static_cast<const Schema*>(self);
            return guarded([&] { infer_shapes(own.files_, own.kernel_, context); });
        };
        CreateKernelV2 = [](const OrtCustomOp*, const OrtApi*, const OrtKernelInfo*, void**) {
            return refuse();
        };
        KernelComputeV2 = [](void*, OrtKernelContext*) { return refuse(); };
        KernelDestroy = [](void*) {};
    }

private:
    static const npu_kernel_info& kernel_of(const OrtCustomOp* self) {
        return static_cast<const Schema*>(self)->kernel_;
    }

    static OrtStatus* refuse() {
        return api().CreateStatus(ORT_FAIL, "a kernel runs only in a partition of the NPU's");
    }

    void describe_inputs() {
        GetInputTypeCount = [](const OrtCustomOp* self) -> std::size_t {
            return kernel_of(self).input_count;
        };
        GetInputType = [](const OrtCustomOp* self, std::size_t i) {
            return onnx_type(kernel_of(self).inputs[i].type);
        };
        GetInputCharacteristic = [](const OrtCustomOp*, std::size_t) {
            return INPUT_OUTPUT_REQUIRED;
        };
        GetInputMemoryType = [](const OrtCustomOp*, std::size_t) { return OrtMemTypeDefault; };
    }

    void describe_outputs() {
        GetOutputTypeCount = [](const OrtCustomOp* self) -> std::size_t {
            return kernel_of(self).output_count;
        };
        GetOutputType = [](const OrtCustomOp* self, std::size_t i) {
            const npu_dtype type = kernel_of(self).outputs[i].type;
            return onnx_type(type != 0 ? type : kernel_of(self).inputs[0].type);
        };
        // A required one of any type would allow only one input of any type.
        GetOutputCharacteristic = [](const OrtCustomOp*, std::size_t) {
            return INPUT_OUTPUT_OPTIONAL;
        };
    }

    const kit::KernelFiles& files_;
    const npu_kernel_info& kernel_;
};

class Domain {
public:
    Domain(const std::string& name, kit::KernelFiles files)
        : files_(std::move(files)),
          handle_(ort::get<OrtCustomOpDomain*>(api().CreateCustomOpDomain, name.c_str()),
                  api().ReleaseCustomOpDomain) {
        for (const npu_kernel_info& kernel : files_.list()) {
            check(api().CustomOpDomain_Add(get(), &schemas_.emplace_back(files_, kernel)));
        }
    }

    OrtCustomOpDomain* get() const { return handle_.get(); }

private:
    const kit::KernelFiles files_;
    std::list<Schema> schemas_;
    Owned<OrtCustomOpDomain> handle_;
};

// A domain must outlive its sessions, and nothing tells when they end. So it stays for good, and
// serves all files that declare the same.
OrtCustomOpDomain* domain_for(const std::string& name, const kit::KernelFiles& files) {
    static std::mutex mutex;
    static auto* const domains = new std::map<std::string, Domain>;
    std::string key = name;
    for (const npu_kernel_info& kernel : files.list()) {
        key += fmt::format("\n{}{}", kernel.name, kernel.declaration);
    }
    const std::scoped_lock lock(mutex);
    return domains->try_emplace(key, name, files).first->second.get();
}

}  // namespace

void register_custom_ops(OrtSessionOptions* options) {
    const Settings settings(options);
    if (settings.has_schemas) {
        return;
    }
    if (settings.kernels.list().empty()) {
        throw std::invalid_argument(
            "there are no kernels to register; first add the NPU's provider with its option "
            "kernels, or set NPU_KERNELS");
    }
    for (const std::string& name : settings.kernel_domains) {
        check(api().AddCustomOpDomain(options, domain_for(name, settings.kernels)));
    }
    check(api().AddSessionConfigEntry(options, kHasSchemas, "1"));
}

}  // namespace npu::ort
