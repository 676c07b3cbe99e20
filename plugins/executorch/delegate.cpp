// SPDX-License-Identifier: MIT
#include "plugins/executorch/delegate.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <utility>

#include "plugins/executorch/scalar_types.hpp"

namespace npu::et {
namespace {

using HostTensor = executorch::aten::Tensor;

// A blob is this header and then an .npu file, which has a version and a checksum of its own.
// Stored .pte files hold it, so a change takes a new version, and the old ones stay readable.
struct Header {
    std::array<char, 4> magic;
    std::uint32_t version;
};
constexpr Header kHeader{{'N', 'P', 'U', 'D'}, 1};

[[noreturn]] void refuse(npu_status status, const std::string& message) {
    throw Error(status, message.c_str());
}

std::span<const std::byte> program_in(std::span<const std::byte> blob) {
    Header header{};
    if (blob.size() >= sizeof(header)) {
        std::memcpy(&header, blob.data(), sizeof(header));
    }
    if (header.magic != kHeader.magic) {
        refuse(NPU_ERROR_INVALID_MODEL, "the delegate's data is damaged; export the model again");
    }
    if (header.version != kHeader.version) {
        refuse(NPU_ERROR_UNSUPPORTED,
               "the delegate's data has version " + std::to_string(header.version) +
                   ", and this release reads version " + std::to_string(kHeader.version) +
                   "; update npu-stack, or export the model again");
    }
    return blob.subspan(sizeof(header));
}

HostTensor checked_tensor(const executorch::runtime::EValue& value, const Tensor& expected) {
    if (!value.isTensor() || dtype_of(value.toTensor().scalar_type()) != expected.type ||
        !std::ranges::equal(value.toTensor().sizes(), expected.shape) ||
        (expected.size > 0 && value.toTensor().const_data_ptr() == nullptr)) {
        refuse(NPU_ERROR_INVALID_ARGUMENT,
               "'" + expected.name + "' is not a tensor of the type and shape that were exported");
    }
    return value.toTensor();
}

// Calls `visit(offset, size)` for each stretch of the tensor's bytes, in row-major order. A tensor
// that is not channels-last, or otherwise permuted, is a single stretch.
template <typename Visit>
void for_each_stretch(const HostTensor& tensor, Visit visit) {
    std::int64_t outer = tensor.dim();
    std::int64_t length = 1;
    while (outer > 0 && (tensor.size(outer - 1) == 1 || tensor.strides()[outer - 1] == length)) {
        length *= tensor.size(--outer);
    }
    for (std::int64_t stretch = 0; stretch * length < tensor.numel(); ++stretch) {
        std::int64_t offset = 0;
        for (std::int64_t axis = outer, rest = stretch; axis-- > 0; rest /= tensor.size(axis)) {
            offset += rest % tensor.size(axis) * tensor.strides()[axis];
        }
        visit(offset * tensor.element_size(), length * tensor.element_size());
    }
}

void copy_in(const HostTensor& tensor, std::byte* dense) {
    for_each_stretch(tensor, [&](std::size_t offset, std::size_t size) {
        dense = std::copy_n(tensor.const_data_ptr<std::byte>() + offset, size, dense);
    });
}

void copy_out(const std::byte* dense, const HostTensor& tensor) {
    for_each_stretch(tensor, [&](std::size_t offset, std::size_t size) {
        std::copy_n(dense, size, tensor.mutable_data_ptr<std::byte>() + offset);
        dense += size;
    });
}

}  // namespace

SharedQueue::SharedQueue(npu_device* device) {
    npu_queue* queue = nullptr;
    check(npu_queue_create(device, NPU_PRIORITY_NORMAL, &queue));
    queue_ = Queue(queue);
}

void SharedQueue::run(const Executable& executable, std::span<const npu_binding> bindings) {
    const std::scoped_lock lock(mutex_);
    executable.run(queue_, {bindings.data(), bindings.size()}).wait();
}

Delegate::Delegate(npu_device* device, std::shared_ptr<SharedQueue> queue,
                   std::span<const std::byte> blob)
    : queue_(std::move(queue)) {
    const Program program(program_in(blob));
    npu_executable* executable = nullptr;
    check(npu_executable_create(device, program.get(), &executable));
    executable_ = Executable(executable);
    for (const auto& tensors : {program.inputs(), program.outputs()}) {
        for (const Tensor& tensor : tensors) {
            npu_buffer* buffer = nullptr;
            check(npu_buffer_create(device, tensor.size, 0, &buffer));
            ports_.push_back({tensor, Buffer(buffer)});
            bindings_.push_back(ports_.back().buffer);
        }
    }
}

void Delegate::run(std::span<executorch::runtime::EValue* const> arguments) {
    if (arguments.size() != ports_.size()) {
        refuse(NPU_ERROR_INVALID_MODEL, "the delegate has " + std::to_string(ports_.size()) +
                                            " inputs and outputs, but is called with " +
                                            std::to_string(arguments.size()));
    }
    for (std::size_t i = 0; i < ports_.size(); ++i) {
        const HostTensor tensor = checked_tensor(*arguments[i], ports_[i].tensor);
        if (ports_[i].tensor.role == NPU_ROLE_INPUT) {
            copy_in(tensor, ports_[i].buffer.map().data());
        }
    }
    queue_->run(executable_, bindings_);
    for (std::size_t i = 0; i < ports_.size(); ++i) {
        if (ports_[i].tensor.role == NPU_ROLE_OUTPUT) {
            copy_out(ports_[i].buffer.map().data(), arguments[i]->toTensor());
        }
    }
}

}  // namespace npu::et
