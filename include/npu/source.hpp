// SPDX-License-Identifier: MIT
// C++20 classes over source.h, which documents what each call does. A failure throws npu::Error.
#pragma once

#include <npu/source.h>

#include <list>
#include <npu/npu.hpp>
#include <optional>

namespace npu {

struct SourceTensor {
    std::string name = {};
    npu_role role = NPU_ROLE_INTERMEDIATE;
    std::int32_t type = 0;
    std::optional<std::vector<std::int64_t>> shape = {};  // nothing if the rank is not known
    std::vector<std::string> extent_names = {};
    std::vector<float> scales = {};
    std::vector<std::int32_t> zero_points = {};
    std::uint32_t scale_axis = 0;
    std::span<const std::byte> data = {};  // borrowed
    std::string problem = {};
    std::vector<std::int32_t> sparsity = {};
};

struct SourceOperator {
    std::int32_t code = 0;
    std::optional<std::string> kind = {};  // nothing for a builtin TFLite operator
    std::string domain = {};
    std::string name = {};
    std::vector<std::uint32_t> inputs = {};
    std::vector<std::uint32_t> outputs = {};
    std::vector<std::uint32_t> intermediates = {};
    std::vector<Attribute> attributes = {};
    std::vector<std::pair<std::string, std::vector<float>>> float_attributes = {};
    std::vector<std::pair<std::string, SourceTensor>> tensor_attributes = {};
    std::vector<std::pair<std::string, std::int64_t>> bodies = {};
    std::vector<std::byte> custom_options = {};
};

namespace detail {

// An npu_source_tensor, which points into the argument.
class SourceTensorView : public npu_source_tensor {
public:
    explicit SourceTensorView(const SourceTensor& t)
        : npu_source_tensor{sizeof(npu_source_tensor),
                            t.role,
                            t.name.c_str(),
                            t.type,
                            t.shape ? std::uint32_t(t.shape->size()) : NPU_UNKNOWN_RANK,
                            t.shape ? t.shape->data() : nullptr,
                            nullptr,
                            std::uint32_t(t.scales.size()),
                            t.scale_axis,
                            t.scales.data(),
                            t.zero_points.data(),
                            t.zero_points.size(),
                            t.data.data(),
                            t.data.size(),
                            t.problem.c_str(),
                            t.sparsity.data(),
                            t.sparsity.size()},
          names_(c_options(t.extent_names)) {
        names_.resize(t.shape ? t.shape->size() : 0);
        extent_names = names_.data();
    }
    SourceTensorView(const SourceTensorView&) = delete;

    const npu_source_tensor* get() const { return this; }

private:
    std::vector<const char*> names_;
};

}  // namespace detail

class Source : public detail::Handle<npu_source, npu_source_release> {
public:
    explicit Source(npu_dialect dialect, std::int64_t opset = 0)
        : Handle(detail::result_of<npu_source*>(npu_source_create, dialect, opset)) {}

    void set_tensor(std::uint32_t id, const SourceTensor& tensor) {
        check(npu_source_set_tensor(get(), id, detail::SourceTensorView(tensor).get()));
    }

    void select_body(std::uint32_t body) { check(npu_source_select_body(get(), body)); }

    void add_kernels(const Kernels& kernels) {
        check(npu_source_add_kernels(get(), kernels.get()));
    }

    void add_operator(const SourceOperator& op) {
        std::vector<npu_attribute> attributes;
        attributes.reserve(op.attributes.size());
        std::list<detail::SourceTensorView> tensors;
        for (const Attribute& attribute : op.attributes) {
            attributes.push_back(attribute.view());
        }
        for (const auto& [name, list] : op.float_attributes) {
            attributes.push_back(
                {name.c_str(), NPU_ATTRIBUTE_FLOATS, std::uint32_t(list.size()), list.data()});
        }
        for (const auto& [name, tensor] : op.tensor_attributes) {
            attributes.push_back(
                {name.c_str(), NPU_ATTRIBUTE_TENSOR, 1, tensors.emplace_back(tensor).get()});
        }
        for (const auto& [name, body] : op.bodies) {
            attributes.push_back({name.c_str(), NPU_ATTRIBUTE_BODY, 1, &body});
        }
        const npu_source_operator view{sizeof(npu_source_operator),
                                       op.code,
                                       op.kind ? op.kind->c_str() : nullptr,
                                       op.domain.c_str(),
                                       op.name.c_str(),
                                       attributes.data(),
                                       op.inputs.data(),
                                       op.outputs.data(),
                                       op.intermediates.data(),
                                       std::uint32_t(attributes.size()),
                                       std::uint32_t(op.inputs.size()),
                                       std::uint32_t(op.outputs.size()),
                                       std::uint32_t(op.intermediates.size()),
                                       op.custom_options.data(),
                                       op.custom_options.size()};
        check(npu_source_add_operator(get(), &view));
    }

    void set_interface(List<std::uint32_t> inputs, List<std::uint32_t> outputs) {
        check(npu_source_set_interface(get(), inputs.data(), std::uint32_t(inputs.size()),
                                       outputs.data(), std::uint32_t(outputs.size())));
    }

    std::vector<Placement> placement() const {
        std::vector<Placement> operators;
        check(npu_source_check(get(), Placement::append, &operators));
        return operators;
    }

    Program compile(Target target = {}, const Options& options = {}) const {
        return Program(detail::result_of<npu_program*>(npu_source_compile, get(), target.device,
                                                       detail::c_options(options).data()));
    }
};

}  // namespace npu
