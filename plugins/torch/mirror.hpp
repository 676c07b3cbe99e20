// SPDX-License-Identifier: MIT
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace npu::pytorch {

// CPU tensors over the memory of NPU tensors, for the length of one operator. They have the same
// strides and overlap in the same way, so a CPU kernel reads, writes and rejects just what it would
// if the tensors were its own.
class Mirror {
public:
    // Waits until the device is done with the tensor. One that is not on the NPU stands for itself.
    at::Tensor on_host(const at::Tensor& tensor, bool writes);

    // Passes on to the written tensors what a kernel has changed of their twins' shapes and memory.
    void update();

    // The tensor that this one mirrors, a view of its memory, or else a copy on the NPU.
    at::Tensor on_device(const at::Tensor& tensor);

private:
    template <typename T>
    struct Twins {
        T device;
        T host;
        bool written = false;
    };

    c10::Storage storage_on_host(const at::Tensor& tensor, bool writes);
    c10::Storage storage_on_device(const c10::Storage& storage);

    std::vector<Twins<at::Tensor>> tensors_;
    std::vector<Twins<c10::Storage>> storages_;
};

// The key for the same kind of tensor, such as a sparse one, on another backend.
c10::DispatchKey on_backend(c10::DispatchKey key, c10::BackendComponent backend);

}  // namespace npu::pytorch
