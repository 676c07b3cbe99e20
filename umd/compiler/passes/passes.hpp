// SPDX-License-Identifier: MIT
// The passes over the graph. None changes an integer result, but where a node says that it may.
#pragma once

#include "umd/compiler/passes/rewriter.hpp"

namespace npu::umd {

// layout.cpp: Moves each transposition towards the outputs, until it meets its inverse.
void cancel_transposes(Rewriter& rewriter);
// duplicates.cpp: Computes once what several nodes compute.
void merge_duplicates(Rewriter& rewriter);
// quantization.cpp: Runs on integers the float layers that lie between dequantize and quantize.
void fold_quantization(Rewriter& rewriter);

// The rest are in fusion.cpp.
// Lets arithmetic read half-precision weights and operands as they are, in place of fp32 copies.
void narrow_weights(Rewriter& rewriter);
// Computes at compile time what depends on constants alone.
void fold_constants(Rewriter& rewriter);
void fold_constants_but_weights(Rewriter& rewriter);
// Moves a border of zeros into the padding of the convolution that reads it.
void fold_padding(Rewriter& rewriter);
// Moves a float layer's following per-channel products and sums into its weights and bias.
void fold_batch_norm(Rewriter& rewriter);
// Moves a clamp, or a rounding to half precision, into the result stage of the node that feeds it.
void fold_activations(Rewriter& rewriter);

}  // namespace npu::umd
