// SPDX-License-Identifier: MIT
// The kernels that make, view, resize and transfer tensors.
#include <ATen/EmptyTensor.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <torch/library.h>

#include "device.hpp"
#include "mirror.hpp"
#include "operators.hpp"

namespace npu::pytorch {
namespace {

constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

void check_options(std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                   std::optional<bool> pinned) {
    TORCH_CHECK(c10::layout_or_default(layout) == c10::kStrided, "NPU tensors are strided");
    TORCH_CHECK(!pinned.value_or(false), "only CPU tensors can be pinned");
    check_index(c10::device_or_default(device));
}

at::Tensor empty(c10::IntArrayRef size, std::optional<c10::ScalarType> type,
                 std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                 std::optional<bool> pinned, std::optional<c10::MemoryFormat> format) {
    check_options(layout, device, pinned);
    return at::detail::empty_generic(size, allocator(), kKeys, c10::dtype_or_default(type), format);
}

at::Tensor empty_strided(c10::IntArrayRef size, c10::IntArrayRef stride,
                         std::optional<c10::ScalarType> type, std::optional<c10::Layout> layout,
                         std::optional<c10::Device> device, std::optional<bool> pinned) {
    check_options(layout, device, pinned);
    return at::detail::empty_strided_generic(size, stride, allocator(), kKeys,
                                             c10::dtype_or_default(type));
}

// Without strides, the tensor becomes contiguous. The storage grows if it must.
void set_geometry(const at::Tensor& self, std::int64_t offset, c10::IntArrayRef size,
                  c10::IntArrayRef stride) {
    at::detail::check_size_nonnegative(size);
    TORCH_CHECK(offset >= 0, "Tensor: invalid storage offset ", offset);
    const std::size_t needed =
        stride.empty() ? at::detail::computeStorageNbytesContiguous(size, self.itemsize(), offset)
                       : at::detail::computeStorageNbytes(size, stride, self.itemsize(), offset);
    if (c10::multiply_integers(size) != 0 && needed > self.storage().nbytes()) {
        resize_storage(self.storage(), needed);
    }
    c10::TensorImpl* impl = self.unsafeGetTensorImpl();
    impl->set_storage_offset(offset);
    stride.empty() ? impl->set_sizes_contiguous(size) : impl->set_sizes_and_strides(size, stride);
}

const at::Tensor& resize(const at::Tensor& self, c10::IntArrayRef size,
                         std::optional<c10::MemoryFormat> format) {
    const bool same = self.sizes() == size;
    set_geometry(self, self.storage_offset(), size, same ? self.strides() : c10::IntArrayRef());
    if (format) {
        self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    }
    return self;
}

at::Tensor& set_storage(at::Tensor& self, c10::Storage storage, std::int64_t offset,
                        c10::IntArrayRef size, c10::IntArrayRef stride) {
    TORCH_CHECK(storage.device_type() == kDeviceType, "a tensor on ", self.device(),
                " cannot take a storage on ", storage.device());
    self.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
    set_geometry(self, offset, size, stride);
    return self;
}

at::Tensor& set_nothing(at::Tensor& self) {
    return set_storage(self, {c10::Storage::use_byte_size_t(), 0, allocator(), true}, 0, {0}, {});
}

at::Tensor copy_from(const at::Tensor& source, const at::Tensor& destination, bool /*lazily*/) {
    const bool within = source.is_privateuseone() && destination.is_privateuseone();
    if (within && !source.is_quantized() && !destination.is_quantized()) {
        copy_within_device(source, destination);
        return destination;
    }
    Mirror mirror;
    const at::Tensor from = mirror.on_host(source, false);
    mirror.on_host(destination, true).copy_(from);
    mirror.update();
    return destination;
}

c10::Scalar read_scalar(const at::Tensor& self) {
    TORCH_CHECK(self.numel() > 0, "a tensor with no elements cannot be converted to a number");
    return Mirror().on_host(self, false).as_strided({}, {}).item();
}

// With this, Module.to() keeps each parameter's identity, so tied weights stay tied.
bool can_take_data_of(const at::Tensor& self, const at::Tensor& from) {
    const auto is_plain = [](const at::Tensor& x) {
        return (x.is_cpu() || x.is_privateuseone()) && x.key_set().has(c10::DispatchKey::Dense);
    };
    return (is_plain(self) && is_plain(from)) ||
           self.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set());
}

void record_stream(at::Tensor& /*self*/, c10::Stream /*stream*/) {}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
    library.impl("empty.memory_format", empty);
    library.impl("empty_strided", empty_strided);
    library.impl("resize_", resize);
    library.impl("set_", set_nothing);
    library.impl("set_.source_Storage", at::native::set_);
    library.impl("set_.source_Storage_storage_offset", set_storage);
    library.impl("set_.source_Tensor", at::native::set_tensor_);
    library.impl("is_set_to", at::native::is_set_to);
    library.impl("as_strided", at::native::as_strided_tensorimpl);
    library.impl("view", at::native::view);
    library.impl("_reshape_alias", at::native::_reshape_alias);
    library.impl("unfold", at::native::unfold);
    library.impl("view_as_complex", at::native::view_as_complex);
    library.impl("view_as_real", at::native::view_as_real);
    library.impl("_copy_from", copy_from);
    library.impl("_local_scalar_dense", read_scalar);
    library.impl("record_stream", record_stream);
    library.impl("_has_compatible_shallow_copy_type", can_take_data_of);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
    library.impl("_has_compatible_shallow_copy_type", can_take_data_of);
}

TORCH_LIBRARY_IMPL(aten, QuantizedPrivateUse1, library) {
    library.impl("_copy_from", copy_from);
}

// PyTorch resolves these bits by making a copy, so a copy must not ask it to.
TORCH_LIBRARY_IMPL(aten, Conjugate, library) {
    library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, Negative, library) {
    library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

}  // namespace npu::pytorch
