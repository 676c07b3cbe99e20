// SPDX-License-Identifier: MIT
#include "tools/npu/session.hpp"

#include <algorithm>

namespace npu::cli {

Session::Session(const Device& device, const ModelArguments& model) {
    const Program program(model.path, device, model.options);
    inputs_ = program.inputs();
    outputs_ = program.outputs();
    detector_ = program.detector();
    executable_ = Executable(device, program);
    queue_ = Queue(device);
    for (const auto* tensors : {&inputs_, &outputs_}) {
        for (const Tensor& tensor : *tensors) {
            bindings_.push_back(buffers_.emplace_back(device, tensor.size));
        }
    }
    for (const Tensor& output : outputs_) {
        results_.emplace_back(dense_size(output));
    }
}

const std::vector<Bytes>& Session::run(const std::vector<Bytes>& inputs) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const Tensor& tensor = inputs_[i];
        std::byte* memory = buffers_[i].map().data();
        if (tensor.strides.empty()) {
            // gcc 12 makes a loop over single bytes of std::ranges::copy.
            std::copy_n(inputs[i].data(), inputs[i].size(), memory);
        } else {
            copy_strided(tensor.shape, traits_of(tensor.type).size, inputs[i].data(),
                         dense_strides(tensor.shape), memory, tensor.strides);
        }
    }
    executable_.run(queue_, bindings_).wait();
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
        const Tensor& tensor = outputs_[i];
        const std::byte* memory = buffers_[inputs_.size() + i].map().data();
        if (tensor.strides.empty()) {
            std::copy_n(memory, results_[i].size(), results_[i].data());
        } else {
            copy_strided(tensor.shape, traits_of(tensor.type).size, memory, tensor.strides,
                         results_[i].data(), dense_strides(tensor.shape));
        }
    }
    return results_;
}

}  // namespace npu::cli
