// SPDX-License-Identifier: MIT
// Writes a partition as a .tflite file. The library then maps, checks and caches it like any other.
#pragma once

#include <cstddef>
#include <map>

#include "plugins/litert/partition.hpp"

namespace npu::litert {

using Shapes = std::map<int, Shape>;  // by tensor

// The file's inputs are bound_inputs(), at their present shapes or else at those in `shapes`. A
// variable is named by its index.
std::vector<std::byte> write_model(const TfLiteContext& context, const Partition& partition,
                                   const Shapes& shapes = {});

// The partition's inputs that are not empty. The importer takes the others for constants.
Indices bound_inputs(const TfLiteContext& context, const Partition& partition);

// The schema's number for a tensor's type.
std::int8_t type_code(const TfLiteTensor& tensor);

}  // namespace npu::litert
