// SPDX-License-Identifier: MIT
// Describes a partition to the library, which maps, checks and caches it as it would a file.
#pragma once

#include "plugins/litert/partition.hpp"

namespace npu::litert {

std::string variable_name(int index);

// At its present shape.
SourceTensor describe_tensor(const TfLiteContext& context, int index);

enum class Extents : std::uint8_t {
    Present,
    // A file gives 1 for each free dimension, and many networks cannot take so small an input.
    FreeUnlessResized,
};

// Its inputs are bound_inputs().
Source source_of(const TfLiteContext& context, const Partition& partition, Extents extents);

// The partition's inputs that are not empty. The library takes the others for constants.
Indices bound_inputs(const TfLiteContext& context, const Partition& partition);

}  // namespace npu::litert
