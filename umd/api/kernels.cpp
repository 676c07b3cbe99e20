// SPDX-License-Identifier: MIT
#include <deque>

#include "umd/api/boundary.hpp"
#include "umd/api/model_handles.hpp"
#include "umd/common/os.hpp"
#include "umd/graph/kernel/library.hpp"

using namespace npu::umd;

struct npu_kernels {
    explicit npu_kernels(std::shared_ptr<const KernelLibrary> kernels);

    // What an npu_kernel_info points into.
    struct Description {
        std::deque<std::string> texts;
        std::deque<std::vector<const char*>> dimensions;
        std::vector<npu_kernel_tensor> tensors;
        std::deque<AttributeValue> defaults;
        std::vector<npu_attribute> attributes;
    };

    std::shared_ptr<const KernelLibrary> library;
    std::deque<Description> descriptions;
};

namespace {

void describe(const KernelOperand& operand, npu_kernels::Description& description) {
    std::vector<const char*>& dimensions = description.dimensions.emplace_back();
    for (const auto& [extent, spreads] : operand.dimensions) {
        dimensions.push_back(
            description.texts.emplace_back(extent.text() + (spreads ? "..." : "")).c_str());
    }
    description.tensors.push_back(
        {operand.name.c_str(), static_cast<npu_dtype>(operand.type.value_or(DataType{})),
         static_cast<std::uint32_t>(dimensions.size()), dimensions.data()});
}

void describe(const KernelAttribute& attribute, npu_kernels::Description& description) {
    const void* value = nullptr;
    if (attribute.fallback) {
        const Attributes held{{attribute.name, *attribute.fallback}};
        const AttributeValue& kept = description.defaults.emplace_back(
            attribute.is_real ? AttributeValue(held.real(attribute.name)) : *attribute.fallback);
        value = std::visit([](const auto& number) -> const void* { return &number; }, kept);
    }
    description.attributes.push_back({attribute.name.c_str(),
                                      attribute.is_real ? NPU_ATTRIBUTE_FLOAT : NPU_ATTRIBUTE_INT,
                                      1, value});
}

}  // namespace

npu_kernels::npu_kernels(std::shared_ptr<const KernelLibrary> kernels)
    : library(std::move(kernels)) {
    for (const CoreKernel& kernel : library->kernels()) {
        Description& description = descriptions.emplace_back();
        for (const KernelOperand& operand : kernel.declaration.operands) {
            describe(operand, description);
        }
        for (const KernelAttribute& attribute : kernel.declaration.attributes) {
            describe(attribute, description);
        }
    }
}

namespace npu::umd {

std::shared_ptr<const KernelLibrary> read_kernels(const std::string& path) {
    const SharedBytes elf = SharedBytes::own(read_file(path));
    return about_file(path.c_str(), [&] { return std::make_shared<const KernelLibrary>(elf); });
}

const std::shared_ptr<const KernelLibrary>& library_of(const npu_kernels* kernels) {
    return required(kernels, "kernels")->library;
}

}  // namespace npu::umd

npu_status npu_kernels_load(const void* data, size_t size, npu_kernels** kernels) {
    return guarded([&] {
        required(kernels, "kernels");
        *kernels = new npu_kernels(std::make_shared<KernelLibrary>(copy_of(bytes_of(data, size))));
    });
}

npu_status npu_kernels_load_file(const char* path, npu_kernels** kernels) {
    return guarded([&] {
        required(kernels, "kernels");
        *kernels = new npu_kernels(read_kernels(required(path, "path")));
    });
}

void npu_kernels_release(npu_kernels* kernels) {
    delete kernels;
}

uint32_t npu_kernels_count(const npu_kernels* kernels) {
    return kernels != nullptr ? kernels->descriptions.size() : 0;
}

npu_status npu_kernels_get(const npu_kernels* kernels, uint32_t index, npu_kernel_info* info) {
    return guarded([&] {
        const auto& all = library_of(kernels)->kernels();
        expect(index < all.size(), "there is no kernel {}: the file has {}", index, all.size());
        const KernelDeclaration& declared = all[index].declaration;
        const npu_kernels::Description& description = kernels->descriptions[index];
        const auto inputs = static_cast<std::uint32_t>(declared.count(KernelOperand::Role::Input));
        copy_out({.input_count = inputs,
                  .output_count =
                      static_cast<std::uint32_t>(declared.count(KernelOperand::Role::Output)),
                  .attribute_count = static_cast<std::uint32_t>(description.attributes.size()),
                  .name = declared.name.c_str(),
                  .kind = all[index].kind.c_str(),
                  .declaration = declared.text.c_str(),
                  .inputs = description.tensors.data(),
                  .outputs = description.tensors.data() + inputs,
                  .attributes = description.attributes.data()},
                 info, "info");
    });
}

npu_status npu_graph_add_kernels(npu_graph* graph, const npu_kernels* kernels) {
    return guarded(
        [&] { add_library(required(graph, "graph")->graph.kernels, library_of(kernels)); });
}
