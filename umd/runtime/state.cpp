// SPDX-License-Identifier: MIT
#include "umd/runtime/state.hpp"

#include <algorithm>

#include "umd/graph/noise.hpp"

namespace npu::umd {
namespace {

// The generator and the distributions are those that ONNX Runtime has on Linux.
void draw(Distribution distribution, std::minstd_rand0& generator, std::span<float> numbers) {
    constexpr float kBelowOne = 0x1.fffffep-1F;
    const auto fill = [&](auto next, float most) {
        std::ranges::generate(numbers,
                              [&] { return std::min(static_cast<float>(next(generator)), most); });
    };
    switch (distribution) {
    case Distribution::Normal: return fill(std::normal_distribution<float>(), HUGE_VALF);
    case Distribution::Uniform: return fill(std::uniform_real_distribution<float>(), kBelowOne);
    case Distribution::FineUniform:
        return fill(std::uniform_real_distribution<double>(), kBelowOne);
    }
}

}  // namespace

std::vector<std::shared_ptr<Buffer>> State::buffers_for(const std::shared_ptr<Device>& device,
                                                        std::span<const TensorInfo> tensors) {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Buffer>> found;
    std::map<std::string_view, int> seen;
    for (const TensorInfo& tensor : tensors) {
        if (const std::optional<Noise> noise = noise_of(tensor)) {
            auto generator = generators_.find(tensor.name);
            if (generator == generators_.end()) {
                const std::uint32_t seed = noise->seed ? *noise->seed : std::random_device()();
                generator = generators_.emplace(tensor.name, seed).first;
            }
            Buffer& fresh = *found.emplace_back(std::make_shared<Buffer>(
                device, tensor.byte_size(), Access::ReadWrite, Sharing::Pooled));
            draw(noise->distribution, generator->second,
                 {reinterpret_cast<float*>(fresh.data()), tensor.byte_size() / sizeof(float)});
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
    generators_.clear();
}

}  // namespace npu::umd
