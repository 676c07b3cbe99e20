// SPDX-License-Identifier: MIT
#include "plugins/ggml/buffers.hpp"

#include <cstring>
#include <exception>
#include <memory>
#include <stdexcept>
#include <vector>

#include "plugins/ggml/block_types.hpp"
#include "plugins/ggml/device.hpp"

namespace npu::ggml {
namespace {

struct Memory {
    Buffer buffer;
    std::byte* base = buffer.map().data();
};

Memory& memory_of(ggml_backend_buffer_t buffer) {
    return *static_cast<Memory*>(buffer->context);
}

void set_tensor(ggml_backend_buffer_t, ggml_tensor* tensor, const void* data, std::size_t offset,
                std::size_t size) {
    if (const std::optional<Panels> panels = Panels::of(root_of(*tensor))) {
        panels->write(tensor->view_offs + offset, {static_cast<const std::uint8_t*>(data), size});
    } else {
        std::memcpy(static_cast<std::byte*>(tensor->data) + offset, data, size);
    }
}

void get_tensor(ggml_backend_buffer_t, const ggml_tensor* tensor, void* data, std::size_t offset,
                std::size_t size) {
    if (const std::optional<Panels> panels = Panels::of(root_of(*tensor))) {
        panels->read(tensor->view_offs + offset, {static_cast<std::uint8_t*>(data), size});
    } else {
        std::memcpy(data, static_cast<const std::byte*>(tensor->data) + offset, size);
    }
}

void memset_tensor(ggml_backend_buffer_t buffer, ggml_tensor* tensor, std::uint8_t value,
                   std::size_t offset, std::size_t size) {
    if (Panels::of(root_of(*tensor))) {
        set_tensor(buffer, tensor, std::vector(size, value).data(), offset, size);
    } else {
        std::memset(static_cast<std::byte*>(tensor->data) + offset, value, size);
    }
}

constexpr ggml_backend_buffer_i kBufferInterface{
    .free_buffer = [](ggml_backend_buffer_t buffer) { delete &memory_of(buffer); },
    .get_base = [](ggml_backend_buffer_t buffer) -> void* { return memory_of(buffer).base; },
    .memset_tensor = memset_tensor,
    .set_tensor = set_tensor,
    .get_tensor = get_tensor,
    .clear = [](ggml_backend_buffer_t buffer,
                std::uint8_t value) { std::memset(memory_of(buffer).base, value, buffer->size); },
};

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, std::size_t size) {
    constexpr double kMebibyte = 1 << 20;
    const Accelerator& accelerator = Accelerator::of(type->device);
    try {
        if (const std::size_t free = accelerator.free_memory(); size > free) {
            throw std::runtime_error(
                fmt::format("the NPU has {:.1f} MiB free; offload fewer layers (-ngl) or shorten "
                            "the context (-c)",
                            static_cast<double>(free) / kMebibyte));
        }
        auto memory = std::make_unique<Memory>(Memory{Buffer(accelerator.device(), size)});
        return ggml_backend_buffer_init(type, kBufferInterface, memory.release(), size);
    } catch (const std::exception& error) {
        log(GGML_LOG_LEVEL_ERROR, "cannot allocate {:.1f} MiB: {}",
            static_cast<double>(size) / kMebibyte, error.what());
        return nullptr;
    }
}

std::size_t allocation_size(ggml_backend_buffer_type_t, const ggml_tensor* tensor) {
    const std::optional<Panels> panels = Panels::of(*tensor);
    return panels ? panels->bytes() : ggml_nbytes(tensor);
}

}  // namespace

ggml_backend_buffer_type make_buffer_type(ggml_backend_dev_t device) {
    return {
        .iface = {.get_name = [](ggml_backend_buffer_type_t) { return kDeviceName; },
                  .alloc_buffer = allocate,
                  .get_alignment = [](ggml_backend_buffer_type_t) { return std::size_t{64}; },
                  .get_max_size = [](ggml_backend_buffer_type_t) { return std::size_t{1} << 30; },
                  .get_alloc_size = allocation_size},
        .device = device};
}

npu_binding binding_of(const ggml_tensor& root) {
    if (root.buffer == nullptr || root.buffer->iface.get_base != kBufferInterface.get_base) {
        throw std::runtime_error(fmt::format("tensor '{}' is not in the NPU's memory", root.name));
    }
    const Memory& memory = memory_of(root.buffer);
    return memory.buffer.at(static_cast<const std::byte*>(root.data) - memory.base);
}

}  // namespace npu::ggml
