// SPDX-License-Identifier: MIT
// Operators' names and options, as TFLite's schema numbers and lays them out.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "umd/graph/attributes.hpp"

namespace npu::umd::tflite {

inline constexpr std::string_view kDetectionOperator = "TFLite_Detection_PostProcess";
inline constexpr std::string_view kTransposeBiasOperator = "Convolution2DTransposeBias";

std::string builtin_name(std::int32_t code);

// These give nothing if the options are malformed. Options that no mapping needs are left out.
std::optional<Attributes> read_builtin_options(std::uint8_t type, const flatbuffers::Table* table,
                                               flatbuffers::Verifier& verifier);
std::optional<Attributes> read_custom_options(std::string_view name,
                                              std::span<const std::uint8_t> bytes);

}  // namespace npu::umd::tflite
