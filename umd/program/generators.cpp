// SPDX-License-Identifier: MIT
// The generator and the distributions are those that ONNX Runtime has on Linux.
#include "umd/program/generators.hpp"

#include <algorithm>

#include "umd/graph/noise.hpp"

namespace npu::umd {

bool is_noise(const TensorInfo& tensor) {
    return noise_of(tensor).has_value();
}

void Generators::draw(const TensorInfo& noise, std::span<std::byte> memory) {
    const auto [distribution, seed] = noise_of(noise).value_or(Noise());
    auto entry = by_name_.find(noise.name);
    if (entry == by_name_.end()) {
        entry = by_name_.emplace(noise.name, seed ? *seed : std::random_device()()).first;
    }
    const auto fill = [&](auto next, float most) {
        std::generate_n(reinterpret_cast<float*>(memory.data()), memory.size() / sizeof(float),
                        [&] { return std::min(static_cast<float>(next(entry->second)), most); });
    };
    constexpr float kBelowOne = 0x1.fffffep-1F;
    switch (distribution) {
    case Distribution::Normal: return fill(std::normal_distribution<float>(), HUGE_VALF);
    case Distribution::Uniform: return fill(std::uniform_real_distribution<float>(), kBelowOne);
    case Distribution::FineUniform:
        return fill(std::uniform_real_distribution<double>(), kBelowOne);
    }
}

}  // namespace npu::umd
