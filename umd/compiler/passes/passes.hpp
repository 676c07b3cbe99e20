// SPDX-License-Identifier: MIT
// The passes over the graph, one to a file. Each takes a graph of supported nodes and leaves one,
// and none changes an integer result.
#pragma once

#include "umd/graph/graph.hpp"

namespace npu::umd {

// Lets the MAC engine read half-precision weights as they are, in place of their fp32 copies.
void narrow_weights(Graph& graph);
// Merges transposes that follow each other, also across functions of one element.
void cancel_transposes(Graph& graph);
// Computes at compile time what depends on constants alone.
void fold_constants(Graph& graph);
// Moves a border of zeros into the padding of the convolution that reads it.
void fold_padding(Graph& graph);
// Moves a float layer's following per-channel products and sums into its weights and bias.
void fold_batch_norm(Graph& graph);
// Moves a clamp into the result stage of the node that feeds it.
void fold_activations(Graph& graph);

// Drops the nodes on which no output or state depends, and those that a pass has emptied.
void remove_dead_nodes(Graph& graph);

}  // namespace npu::umd
