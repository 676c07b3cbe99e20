// SPDX-License-Identifier: MIT
#include "umd/graph/noise.hpp"

#include <array>
#include <charconv>

#include "umd/common/error.hpp"
#include "umd/graph/builder.hpp"

namespace npu::umd {
namespace {

// Stored programs hold these. The seed follows, if there is one, and then a colon and the label.
constexpr std::array<std::string_view, 3> kPrefixes{
    "npu.noise:normal:", "npu.noise:uniform:", "npu.noise:fine-uniform:"};

}  // namespace

Value noise(Builder& builder, const Noise& kind, const Shape& shape, std::string_view label) {
    if (element_count(shape) == 0) {
        return builder.constant(DataType::Float32, shape, {});
    }
    std::string name =
        fmt::format("{}{}:{}", kPrefixes.at(static_cast<std::size_t>(kind.distribution)),
                    kind.seed ? std::to_string(*kind.seed) : "", label);
    return builder.add_tensor({{std::move(name), TensorRole::State, DataType::Float32, shape}});
}

std::optional<Noise> noise_of(const TensorInfo& tensor) {
    if (tensor.role != TensorRole::State || tensor.type != DataType::Float32) {
        return {};
    }
    for (std::size_t i = 0; i < kPrefixes.size(); ++i) {
        if (tensor.name.starts_with(kPrefixes[i])) {
            const std::string_view rest = std::string_view(tensor.name).substr(kPrefixes[i].size());
            std::uint32_t seed = 0;
            const bool has_seed =
                std::from_chars(rest.data(), rest.data() + rest.size(), seed).ec == std::errc();
            return Noise{static_cast<Distribution>(i),
                         has_seed ? std::optional(seed) : std::nullopt};
        }
    }
    return {};
}

}  // namespace npu::umd
