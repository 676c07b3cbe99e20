// SPDX-License-Identifier: MIT
// Files of kernels, and what they declare.
#include "python/native/support.hpp"

namespace npu::python {
namespace {

nb::list operands_of(const npu_kernel_tensor* tensors, std::size_t count) {
    nb::list operands;
    for (const npu_kernel_tensor& tensor : std::span(tensors, count)) {
        const std::vector<std::string> texts(tensor.dimensions, tensor.dimensions + tensor.rank);
        operands.append(nb::make_tuple(tensor.name, int(tensor.type), texts));
    }
    return operands;
}

nb::object default_of(const npu_attribute& attribute) {
    if (attribute.value == nullptr) {
        return nb::none();
    }
    return attribute.type == NPU_ATTRIBUTE_FLOAT
               ? nb::cast(*static_cast<const double*>(attribute.value))
               : nb::cast(*static_cast<const std::int64_t*>(attribute.value));
}

nb::list descriptions_of(const Kernels& kernels) {
    nb::list all;
    for (const npu_kernel_info& kernel : kernels.list()) {
        nb::list attributes;
        for (const npu_attribute& each : std::span(kernel.attributes, kernel.attribute_count)) {
            attributes.append(
                nb::make_tuple(each.name, each.type == NPU_ATTRIBUTE_FLOAT, default_of(each)));
        }
        all.append(nb::make_tuple(kernel.name, kernel.kind, text(kernel.declaration),
                                  operands_of(kernel.inputs, kernel.input_count),
                                  operands_of(kernel.outputs, kernel.output_count), attributes));
    }
    return all;
}

}  // namespace

void bind_kernels(nb::module_& module) {
    nb::class_<Kernels>(module, "Kernels")
        .def("__init__",
             [](Kernels* self, nb::handle elf) { new (self) Kernels(Bytes(elf).span()); })
        .def("list", descriptions_of);
}

}  // namespace npu::python
