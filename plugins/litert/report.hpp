// SPDX-License-Identifier: MIT
// What the verbose option prints, and what strict mode says.
#pragma once

#include <fmt/format.h>

#include "plugins/litert/partition.hpp"

namespace npu::litert {

void report_partitioning(const TfLiteContext& context, const std::vector<Operator>& operators,
                         const Partitioning& partitioning, const Device& device);
void report_compiled(std::size_t partition, const std::vector<Shape>& shapes, double milliseconds);
void report_invoked(std::size_t partition, const Device& device, double milliseconds);

// The operators that are left on the CPU, with their reasons; empty if there are none.
std::string describe_refusals(const Partitioning& partitioning);

}  // namespace npu::litert
