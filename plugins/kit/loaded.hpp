// SPDX-License-Identifier: MIT
// A program on a device, with memory for its tensors.
#pragma once

#include <npu/npu.hpp>

#include <cstring>
#include <memory>
#include <span>
#include <vector>

namespace npu::kit {

// Programs that take turns can share these, so that memory does not grow with their number.
class Buffers {
public:
    explicit Buffers(npu_device* device) : device_(device) {}

    npu_device* device() const { return device_; }

    // One that must grow loses its contents.
    const Buffer& at(std::size_t index, std::uint64_t size) {
        buffers_.resize(std::max(buffers_.size(), index + 1));
        Buffer& buffer = buffers_[index];
        if (const std::uint64_t had = buffer.size(); buffer.get() == nullptr || had < size) {
            buffer = {};
            buffer = Buffer(detail::result_of<npu_buffer*>(npu_buffer_create, device_,
                                                           std::max(size, had + had / 4), 0U));
        }
        return buffer;
    }

private:
    npu_device* device_;
    std::vector<Buffer> buffers_;
};

class Loaded {
public:
    Loaded(std::shared_ptr<Buffers> buffers, const Program& program)
        : buffers_(std::move(buffers)),
          executable_(detail::result_of<npu_executable*>(npu_executable_create, buffers_->device(),
                                                         program.get())),
          tensors_(program.inputs()),
          first_output_(tensors_.size()) {
        std::ranges::move(program.outputs(), std::back_inserter(tensors_));
        first_state_ = tensors_.size();
        std::ranges::move(program.states(), std::back_inserter(tensors_));
    }
    Loaded(npu_device* device, const Program& program)
        : Loaded(std::make_shared<Buffers>(device), program) {}

    const Executable& executable() const { return executable_; }
    // The inputs, the outputs and the states.
    const std::vector<Tensor>& tensors() const { return tensors_; }
    std::span<const Tensor> inputs() const { return {tensors_.data(), first_output_}; }
    // Without the counts, which come last.
    std::span<const Tensor> outputs() const {
        const std::span all(tensors_.data() + first_output_, first_state_ - first_output_);
        const auto counts =
            std::ranges::count_if(all, [](const Tensor& t) { return t.counted_by >= 0; });
        return all.first(all.size() - counts);
    }

    const Buffer& buffer(std::size_t index) const {
        return buffers_->at(index, tensors_.at(index).size);
    }
    std::span<std::byte> memory(std::size_t index) const {
        return buffer(index).map().first(tensors_[index].size);
    }

    // Those that are `given`, and its buffers for the other inputs and outputs. Any other state is
    // the executable's own.
    std::vector<npu_binding> bindings(std::vector<npu_binding> given = {}) const {
        given.resize(tensors_.size());
        for (std::size_t i = 0; i < first_state_; ++i) {
            given[i] = given[i].buffer != nullptr ? given[i] : buffer(i);
        }
        return given;
    }

    // An output as the last run left it, since its data may decide its shape.
    Tensor result(std::size_t index) const {
        const Tensor& bound = tensors_.at(index);
        if (bound.counted_by < 0) {
            return bound;
        }
        return bound.counted(buffer(first_output_ + bound.counted_by).map<std::int64_t>()[0]);
    }

private:
    std::shared_ptr<Buffers> buffers_;
    Executable executable_;
    std::vector<Tensor> tensors_;
    std::size_t first_output_;
    std::size_t first_state_ = 0;
};

}  // namespace npu::kit
