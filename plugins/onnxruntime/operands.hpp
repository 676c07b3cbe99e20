// SPDX-License-Identifier: MIT
// The memory of one run. A tensor that lies in the device's memory is used where it is, and others
// are copied.
#pragma once

#include <vector>

#include "plugins/kit/loaded.hpp"
#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {

class Operands {
public:
    Operands(const Device& device, const kit::Loaded& program, OrtKernelContext* context)
        : device_(device), program_(program), context_(context) {}

    // In the program's order. An output goes by its place among the fused node's.
    void add_input(const SourceTensor& value);
    void add_output(std::size_t slot);

    std::vector<npu_binding> bindings() const { return program_.bindings(bindings_); }
    // After the run.
    void deliver() const;

private:
    // Gives the next tensor its own memory as its binding, if it can have that.
    bool bind(std::span<const std::byte> memory);
    std::span<std::byte> output(std::size_t slot, const Tensor& tensor) const;

    const Device& device_;
    const kit::Loaded& program_;
    OrtKernelContext* context_;
    std::vector<npu_binding> bindings_;
    std::vector<Buffer> found_;
    std::vector<std::span<const std::byte>> bound_;
    std::vector<std::pair<std::size_t, std::size_t>> copied_;  // outputs' indices and slots
};

}  // namespace npu::ort
