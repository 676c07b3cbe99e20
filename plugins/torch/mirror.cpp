// SPDX-License-Identifier: MIT
#include "mirror.hpp"

#include <ATen/EmptyTensor.h>
#include <ATen/NestedTensorImpl.h>
#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>
#include <ATen/ops/zeros.h>
#include <ATen/quantized/QTensorImpl.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <cstring>
#include <functional>

#include "device.hpp"

namespace npu::pytorch {
namespace {

using Convert = std::function<at::Tensor(const at::Tensor&)>;

template <typename Impl>
Impl& impl_of(const at::Tensor& tensor) {
    return *static_cast<Impl*>(tensor.unsafeGetTensorImpl());
}

bool has_parts(const at::Tensor& tensor) {
    return tensor.is_sparse() || tensor.unsafeGetTensorImpl()->is_sparse_compressed();
}

c10::DispatchKeySet keys_for(c10::DispatchKey kind, c10::Device device) {
    using Backend = c10::BackendComponent;
    return c10::DispatchKeySet(
        on_backend(kind, device.is_cpu() ? Backend::CPUBit : Backend::PrivateUse1Bit));
}

// A tensor that lies in the storage as `like` does in its own.
at::Tensor laid_over(c10::Storage storage, const at::Tensor& like) {
    const c10::Device device = storage.device();
    const auto elements = static_cast<std::int64_t>(storage.nbytes() / like.itemsize());
    at::Tensor tensor =
        like.is_quantized()
            ? at::detail::make_tensor<at::QTensorImpl>(
                  std::move(storage), keys_for(c10::DispatchKey::QuantizedCPU, device),
                  like.dtype(), impl_of<at::QTensorImpl>(like).quantizer())
            : at::detail::make_tensor<c10::TensorImpl>(
                  std::move(storage), keys_for(c10::DispatchKey::CPU, device), like.dtype());
    if (like.is_nested()) {
        const auto& nested = impl_of<at::native::NestedTensorImpl>(like);
        tensor.unsafeGetTensorImpl()->set_sizes_contiguous({elements});
        return at::detail::make_tensor<at::native::NestedTensorImpl>(
            tensor, nested.get_nested_sizes(), nested.get_nested_strides(),
            nested.get_storage_offsets());
    }
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(like.sizes(), like.strides(),
                                                        like.storage_offset());
    tensor._set_conj(like.is_conj());
    tensor._set_neg(like.is_neg());
    return tensor;
}

// Gives a sparse tensor the shape of another, and its indices and values as `convert` makes them.
void set_parts(const at::Tensor& tensor, const at::Tensor& like, const Convert& convert) {
    if (like.is_sparse()) {
        const auto& from = impl_of<at::SparseTensorImpl>(like);
        auto& to = impl_of<at::SparseTensorImpl>(tensor);
        to.raw_resize_(from.sparse_dim(), from.dense_dim(), like.sizes());
        to.set_indices_and_values_unsafe(convert(from.indices()), convert(from.values()));
        to.set_coalesced(from.coalesced());
    } else {
        const auto& from = impl_of<at::SparseCsrTensorImpl>(like);
        impl_of<at::SparseCsrTensorImpl>(tensor).set_member_tensors(
            convert(from.compressed_indices()), convert(from.plain_indices()),
            convert(from.values()), like.sizes());
    }
}

at::Tensor from_parts(c10::Device device, const at::Tensor& like, const Convert& convert) {
    at::Tensor tensor = like.is_sparse()
                            ? at::detail::make_tensor<at::SparseTensorImpl>(
                                  keys_for(c10::DispatchKey::SparseCPU, device), like.dtype())
                            : at::detail::make_tensor<at::SparseCsrTensorImpl>(
                                  keys_for(c10::DispatchKey::SparseCsrCPU, device), device,
                                  like.layout(), like.dtype());
    set_parts(tensor, like, convert);
    return tensor;
}

// The device's storage gets the size and the bytes of the host's.
void upload(const c10::Storage& host, const c10::Storage& device) {
    resize_storage(device, host.nbytes());
    if (Block* block = block_of(device)) {
        with_runtime([&](Runtime& runtime) { runtime.acquire({block, 0, Access::Replace}); });
        std::memcpy(device.mutable_data(), host.data(), host.nbytes());
    }
}

}  // namespace

c10::DispatchKey on_backend(c10::DispatchKey key, c10::BackendComponent backend) {
    return c10::toRuntimePerBackendFunctionalityKey(c10::toFunctionalityKey(key), backend);
}

at::Tensor Mirror::on_host(const at::Tensor& tensor, bool writes) {
    if (!tensor.defined()) {
        return tensor;
    }
    at::Tensor twin = tensor;
    if (tensor.is_privateuseone() && has_parts(tensor)) {
        twin = from_parts(c10::kCPU, tensor,
                          [&](const at::Tensor& part) { return on_host(part, writes); });
    } else if (tensor.is_privateuseone()) {
        twin = laid_over(storage_on_host(tensor, writes), tensor);
    } else {
        TORCH_CHECK(tensor.is_cpu(), "a tensor on ", tensor.device(),
                    " must go through the CPU to meet one on the NPU");
    }
    // Some kernels prepare for a backward pass only if they see that there will be one.
    if (tensor.requires_grad() && c10::GradMode::is_enabled() && !twin.is_same(tensor) &&
        c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradFunctionality)) {
        twin.set_requires_grad(true);
    }
    // Some kernels ask whether two arguments are the same tensor.
    for (Twins<at::Tensor>& known : tensors_) {
        if (known.device.is_same(tensor)) {
            known.written |= writes;
            return known.host;
        }
    }
    tensors_.push_back({tensor, twin, writes});
    return twin;
}

c10::Storage Mirror::storage_on_host(const at::Tensor& tensor, bool writes) {
    const c10::Storage& storage = tensor.storage();
    if (storage.data() != nullptr && !is_ours(storage)) {
        synchronize();
    } else if (const Use use = use_of(tensor, writes); use.block != nullptr) {
        with_runtime([&](Runtime& runtime) { runtime.acquire(use); });
    }
    for (const Twins<c10::Storage>& known : storages_) {
        if (known.device.is_alias_of(storage)) {
            return known.host;
        }
    }
    // A kernel may keep the twin, which therefore keeps the memory.
    c10::DataPtr data(
        storage.mutable_data(), new c10::Storage(storage),
        [](void* kept) { delete static_cast<c10::Storage*>(kept); }, c10::kCPU);
    const c10::Storage twin(c10::Storage::use_byte_size_t(), storage.nbytes(), std::move(data),
                            c10::GetCPUAllocator(), /*resizable=*/true);
    storages_.push_back({storage, twin});
    return twin;
}

void Mirror::update() {
    for (const Twins<c10::Storage>& twins : storages_) {
        if (twins.host.data() != twins.device.data()) {
            upload(twins.host, twins.device);
        }
    }
    for (const auto& [device, host, written] : tensors_) {
        if (!written || device.is_same(host) || device.is_nested()) {
            continue;
        }
        if (has_parts(device)) {
            set_parts(device, host, [&](const at::Tensor& part) { return on_device(part); });
            continue;
        }
        c10::TensorImpl& impl = *device.unsafeGetTensorImpl();
        if (c10::Storage storage = storage_on_device(host.storage());
            !storage.is_alias_of(device.storage())) {
            impl.set_storage_keep_dtype(std::move(storage));
        }
        if (device.sizes() != host.sizes() || device.strides() != host.strides() ||
            device.storage_offset() != host.storage_offset()) {
            impl.set_sizes_and_strides(host.sizes(), host.strides(), host.storage_offset());
        }
        device._set_conj(host.is_conj());
        device._set_neg(host.is_neg());
        if (device.is_quantized()) {
            impl_of<at::QTensorImpl>(device).set_quantizer_(
                impl_of<at::QTensorImpl>(host).quantizer());
        }
    }
}

at::Tensor Mirror::on_device(const at::Tensor& tensor) {
    if (!tensor.defined()) {
        return tensor;
    }
    for (const Twins<at::Tensor>& known : tensors_) {
        if (known.host.is_same(tensor)) {
            return known.device;
        }
    }
    if (has_parts(tensor)) {
        return from_parts({kDeviceType, 0}, tensor,
                          [&](const at::Tensor& part) { return on_device(part); });
    }
    if (tensor._is_zerotensor()) {
        return on_device(at::zeros(tensor.sizes(), tensor.options()));
    }
    TORCH_CHECK(tensor.has_storage(), "the NPU cannot hold a tensor of layout ", tensor.layout());
    return laid_over(storage_on_device(tensor.storage()), tensor);
}

c10::Storage Mirror::storage_on_device(const c10::Storage& storage) {
    for (const Twins<c10::Storage>& known : storages_) {
        if (known.host.is_alias_of(storage)) {
            return known.device;
        }
    }
    const c10::Storage copy(c10::Storage::use_byte_size_t(), 0, allocator(), /*resizable=*/true);
    upload(storage, copy);
    storages_.push_back({copy, storage});
    return copy;
}

}  // namespace npu::pytorch
