// SPDX-License-Identifier: MIT
#include "plugins/executorch/delegate.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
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
        value.toTensor().nbytes() != expected.size ||
        (expected.size > 0 && value.toTensor().const_data_ptr() == nullptr)) {
        refuse(NPU_ERROR_INVALID_ARGUMENT,
               "'" + expected.name + "' is not a tensor of the type and shape that were exported");
    }
    return value.toTensor();
}

// A program's tensor is dense, but its axes may lie in any order. This gives the outermost first.
std::vector<std::size_t> axes_in_memory(const Tensor& tensor) {
    std::vector<std::size_t> axes(tensor.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!tensor.strides.empty()) {
        std::ranges::sort(axes, {}, [&](std::size_t axis) { return -tensor.strides[axis]; });
    }
    return axes;
}

// Calls `visit(offset, size)` for each stretch of the tensor's bytes, in the order of `axes`. A
// tensor in the memory format that was exported is a single stretch.
template <typename Visit>
void for_each_stretch(const HostTensor& tensor, std::span<const std::size_t> axes, Visit visit) {
    std::int64_t length = 1;
    for (; !axes.empty(); axes = axes.first(axes.size() - 1)) {
        if (tensor.size(axes.back()) != 1 && tensor.strides()[axes.back()] != length) {
            break;
        }
        length *= tensor.size(axes.back());
    }
    for (std::int64_t stretch = 0; stretch * length < tensor.numel(); ++stretch) {
        std::int64_t offset = 0;
        std::int64_t rest = stretch;
        for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
            offset += rest % tensor.size(*axis) * tensor.strides()[*axis];
            rest /= tensor.size(*axis);
        }
        visit(offset * tensor.element_size(), length * tensor.element_size());
    }
}

void copy_in(const HostTensor& tensor, std::span<const std::size_t> axes, std::byte* to) {
    for_each_stretch(tensor, axes, [&](std::size_t offset, std::size_t size) {
        to = std::copy_n(tensor.const_data_ptr<std::byte>() + offset, size, to);
    });
}

void copy_out(const std::byte* from, std::span<const std::size_t> axes, const HostTensor& tensor) {
    for_each_stretch(tensor, axes, [&](std::size_t offset, std::size_t size) {
        std::copy_n(from, size, tensor.mutable_data_ptr<std::byte>() + offset);
        from += size;
    });
}

}  // namespace

Delegate::Delegate(npu_device* device, std::shared_ptr<kit::SharedQueue> queue,
                   std::span<const std::byte> blob)
    : queue_(std::move(queue)), program_(device, Program(program_in(blob))) {
    for (const Tensor& tensor : program_.tensors()) {
        axes_.push_back(axes_in_memory(tensor));
    }
}

void Delegate::run(std::span<executorch::runtime::EValue* const> arguments) {
    const std::vector<Tensor>& tensors = program_.tensors();
    if (arguments.size() != tensors.size()) {
        refuse(NPU_ERROR_INVALID_MODEL, "the delegate has " + std::to_string(tensors.size()) +
                                            " inputs and outputs, but is called with " +
                                            std::to_string(arguments.size()));
    }
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const HostTensor tensor = checked_tensor(*arguments[i], tensors[i]);
        // For an output too, since this is what fails in a child of fork().
        const std::span<std::byte> memory = program_.memory(i);
        if (tensors[i].role == NPU_ROLE_INPUT) {
            copy_in(tensor, axes_[i], memory.data());
        }
    }
    queue_->run(program_);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (tensors[i].role == NPU_ROLE_OUTPUT) {
            copy_out(program_.memory(i).data(), axes_[i], arguments[i]->toTensor());
        }
    }
}

}  // namespace npu::et
