// SPDX-License-Identifier: MIT
// The numerics that all operators of the MAC engine share: from a node's types and scales to a
// kernel's accumulators, bias and result stage. What is left to each operator is its geometry.
#pragma once

#include <functional>

#include "umd/compiler/lower/lowering.hpp"

namespace npu::umd {

// The views have the shapes of the node's tensors; the bias and the scales are vectors, or absent.
struct Product {
    kernel::Mac mac;
    View input;
    View weights;
    View bias;
    View scales;
    View output;
};

// How LiteRT's reference kernel for an operator applies its scale.
enum class Requantization { FixedPoint, ThroughFp64 };

// With `quantize_input`, each block of the input's last `sample_rank` dimensions gets its own
// scale.
void lower_product(Lowering& l, Requantization requantization, std::size_t sample_rank,
                   const std::function<void(const Product&)>& add_kernels);

void lower_round_rows(Lowering& l);

}  // namespace npu::umd
