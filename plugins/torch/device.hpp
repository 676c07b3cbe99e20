// SPDX-License-Identifier: MIT
// The runtime in the terms of c10, PyTorch's core library.
#pragma once

#include <ATen/core/TensorBase.h>
#include <c10/core/Storage.h>
#include <c10/util/Exception.h>

#include "runtime.hpp"

namespace npu::pytorch {

inline constexpr c10::DeviceType kDeviceType = c10::DeviceType::PrivateUse1;

// Calls a function of the runtime, and turns its errors into PyTorch's.
template <typename Function>
decltype(auto) with_runtime(const Function& function) {
    try {
        return function(Runtime::get());
    } catch (const Error& error) {
        TORCH_CHECK_WITH(OutOfMemoryError, error.status() != NPU_ERROR_OUT_OF_MEMORY,
                         "NPU out of memory: ", error.what());
        TORCH_CHECK(false, "NPU error: ", error.what());
    }
}

// Waits for every job, if the device has been opened.
void synchronize();

c10::Allocator* allocator();

// False for a storage that PyTorch has laid over another's memory, as it does to serialize one.
bool is_ours(const c10::Storage& storage);

// Null for a storage of no bytes.
Block* block_of(const c10::Storage& storage);

// Has no block for a tensor with no elements. Fails if the tensor does not fit in its storage.
Use use_of(const at::TensorBase& tensor, bool writes);

// Keeps the bytes that both sizes have.
void resize_storage(const c10::Storage& storage, std::size_t size);

// Fails for any index but 0, or none.
void check_index(c10::Device device);

}  // namespace npu::pytorch
