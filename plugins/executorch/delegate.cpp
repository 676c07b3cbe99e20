// SPDX-License-Identifier: MIT
#include "plugins/executorch/delegate.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <string>
#include <utility>

#include <executorch/runtime/core/exec_aten/util/tensor_util.h>
#include "plugins/executorch/scalar_types.hpp"

namespace npu::et {
namespace {

using HostTensor = executorch::aten::Tensor;

// A blob is this header, in version 2 a table of sizes, and an .npu file, which has a version and a
// checksum of its own. Stored .pte files hold it, so a change takes a new version, and the old ones
// stay readable.
struct Header {
    std::array<char, 4> magic;
    std::uint32_t version;
};
constexpr Header kHeader{{'N', 'P', 'U', 'D'}, 2};

[[noreturn]] void refuse(npu_status status, const std::string& message) {
    throw Error(status, message.c_str());
}

std::optional<Extents> read_front(std::span<const std::byte>& blob) {
    Header header{};
    if (blob.size() >= sizeof(header)) {
        std::memcpy(&header, blob.data(), sizeof(header));
    }
    if (header.magic != kHeader.magic) {
        refuse(NPU_ERROR_INVALID_MODEL, "the delegate's data is damaged; export the model again");
    }
    if (header.version == 0 || header.version > kHeader.version) {
        refuse(NPU_ERROR_UNSUPPORTED,
               "the delegate's data has version " + std::to_string(header.version) +
                   ", and this release reads up to version " + std::to_string(kHeader.version) +
                   "; update npu-stack, or export the model again");
    }
    blob = blob.subspan(sizeof(header));
    return header.version > 1 ? std::optional(Extents(blob)) : std::nullopt;
}

HostTensor checked_tensor(const executorch::runtime::EValue& value, const Tensor& expected,
                          bool is_padded) {
    if (!value.isTensor() || dtype_of(value.toTensor().scalar_type()) != expected.type ||
        !(is_padded || std::ranges::equal(value.toTensor().sizes(), expected.shape)) ||
        std::cmp_not_equal(value.toTensor().dim(), expected.shape.size()) ||
        value.toTensor().nbytes() > expected.size ||
        (value.toTensor().nbytes() > 0 && value.toTensor().const_data_ptr() == nullptr)) {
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

void need_arguments(std::size_t expected, std::size_t given) {
    if (given != expected) {
        refuse(NPU_ERROR_INVALID_MODEL, "the delegate has " + std::to_string(expected) +
                                            " inputs and outputs, but is called with " +
                                            std::to_string(given));
    }
}

Integers sizes_of(const executorch::runtime::EValue& value, const Extents::Argument& expected) {
    if (expected.is_number
            ? !value.isInt()
            : !value.isTensor() || value.toTensor().dim() != std::ssize(expected.sizes)) {
        refuse(NPU_ERROR_INVALID_ARGUMENT,
               "an argument is not of the kind and rank that were exported");
    }
    return expected.is_number
               ? Integers{value.toInt()}
               : Integers(value.toTensor().sizes().begin(), value.toTensor().sizes().end());
}

void check_input(std::size_t index, const Integers& given, const Extents::Argument& expected,
                 const Integers& read) {
    for (std::size_t d = 0; d < given.size(); ++d) {
        const auto& [least, most, steps] = expected.sizes[d];
        const bool is_within = given[d] >= least && given[d] <= most;
        if (!is_within || given[d] != evaluate(steps, read)) {
            refuse(
                NPU_ERROR_INVALID_ARGUMENT,
                "input " + std::to_string(index) + " cannot have the extent " +
                    std::to_string(given[d]) + " along axis " + std::to_string(d) +
                    (is_within ? ": the other inputs imply " + std::to_string(evaluate(steps, read))
                               : ": the program covers " + std::to_string(least) + ".." +
                                     std::to_string(most)));
        }
    }
}

void size_output(executorch::runtime::EValue& value, const Extents::Argument& expected,
                 const Integers& read) {
    if (expected.is_number) {
        value = evaluate(expected.sizes[0].steps, read);
        return;
    }
    std::vector<HostTensor::SizesType> shape;
    shape.reserve(expected.sizes.size());
    for (const Extents::Size& size : expected.sizes) {
        shape.push_back(static_cast<HostTensor::SizesType>(
            std::max<std::int64_t>(evaluate(size.steps, read), 0)));
    }
    if (!value.isTensor() ||
        executorch::runtime::resize_tensor(
            value.toTensor(), executorch::aten::ArrayRef(shape.data(), shape.size())) !=
            executorch::runtime::Error::Ok) {
        refuse(NPU_ERROR_INVALID_ARGUMENT, "an output cannot take its shape");
    }
}

}  // namespace

Delegate::Delegate(npu_device* device, std::shared_ptr<kit::SharedQueue> queue,
                   std::span<const std::byte> blob)
    : queue_(std::move(queue)), extents_(read_front(blob)), program_(device, Program(blob)) {
    // Any want of memory shows now.
    program_.bindings();
    for (const Tensor& tensor : program_.tensors()) {
        axes_.push_back(axes_in_memory(tensor));
    }
}

std::vector<executorch::runtime::EValue*> Delegate::fit(Arguments arguments) const {
    if (!extents_) {
        return {arguments.begin(), arguments.end()};
    }
    const std::vector<Extents::Argument>& inputs = extents_->inputs;
    need_arguments(inputs.size() + extents_->outputs.size(), arguments.size());
    Integers read;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        std::ranges::copy(sizes_of(*arguments[i], inputs[i]), std::back_inserter(read));
    }
    std::vector<executorch::runtime::EValue*> bound;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        check_input(i, sizes_of(*arguments[i], inputs[i]), inputs[i], read);
        bound.insert(bound.end(), inputs[i].is_number ? 0 : 1, arguments[i]);
    }
    for (const Integers& steps : extents_->numbers) {
        const std::int64_t number = evaluate(steps, read);
        const std::span<std::byte> memory = program_.memory(bound.size());
        std::memcpy(memory.data(), &number, std::min(memory.size(), sizeof number));
        bound.push_back(nullptr);
    }
    for (std::size_t i = 0; i < extents_->outputs.size(); ++i) {
        size_output(*arguments[inputs.size() + i], extents_->outputs[i], read);
        bound.insert(bound.end(), extents_->outputs[i].is_number ? 0 : 1,
                     arguments[inputs.size() + i]);
    }
    return bound;
}

void Delegate::run(Arguments given) {
    const std::vector<Tensor>& tensors = program_.tensors();
    const std::vector<executorch::runtime::EValue*> arguments = fit(given);
    need_arguments(tensors.size(), arguments.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (arguments[i] == nullptr) {
            continue;
        }
        const HostTensor tensor = checked_tensor(*arguments[i], tensors[i], extents_.has_value());
        // For an output too, since this is what fails in a child of fork().
        const std::span<std::byte> memory = program_.memory(i);
        if (tensors[i].role == NPU_ROLE_INPUT) {
            copy_in(tensor, axes_[i], memory.data());
        }
    }
    queue_->run(program_);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (tensors[i].role == NPU_ROLE_OUTPUT && arguments[i] != nullptr) {
            copy_out(program_.memory(i).data(), axes_[i], arguments[i]->toTensor());
        }
    }
}

}  // namespace npu::et
