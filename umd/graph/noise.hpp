// SPDX-License-Identifier: MIT
// Random numbers. To a graph and a program they are an fp32 state that no node writes. Its name
// tells the runtime to fill it before each run, and how.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "umd/graph/value.hpp"

namespace npu::umd {

// The uniform ones lie in [0, 1). The fine one is drawn as a double.
enum class Distribution : std::uint8_t { Normal, Uniform, FineUniform };

struct Noise {
    Distribution distribution;
    std::optional<std::uint32_t> seed;  // without one, the host picks it
};

// Programs that share their state also share the generator of each label.
Value noise(Builder& builder, const Noise& kind, const Shape& shape, std::string_view label);

// Nothing for any other tensor.
std::optional<Noise> noise_of(const TensorInfo& tensor);

}  // namespace npu::umd
