// SPDX-License-Identifier: MIT
#include "umd/runtime/state.hpp"

namespace npu::umd {

std::vector<std::shared_ptr<Buffer>> State::buffers_for(const std::shared_ptr<Device>& device,
                                                        std::span<const TensorInfo> tensors) {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Buffer>> found;
    std::map<std::string_view, int> seen;
    for (const TensorInfo& tensor : tensors) {
        if (is_noise(tensor)) {
            const std::size_t size = tensor.byte_size();
            found.push_back(
                std::make_shared<Buffer>(device, size, Access::ReadWrite, Sharing::Pooled));
            generators_.draw(tensor, {found.back()->data(), size});
            continue;
        }
        std::shared_ptr<Buffer>& buffer =
            buffers_[{tensor.name, tensor.byte_size(), seen[tensor.name]++}];
        if (!buffer) {
            buffer = std::make_shared<Buffer>(device, tensor.byte_size(), Access::ReadWrite,
                                              Sharing::Pooled);
            reset_state(tensor, {buffer->data(), buffer->size()});
        }
        found.push_back(buffer);
    }
    return found;
}

void State::reset() {
    const std::lock_guard lock(mutex_);
    buffers_.clear();
    generators_ = {};
}

}  // namespace npu::umd
