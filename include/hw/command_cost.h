/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The modelled cost of a valid command, from its descriptor alone: the cycles for which it holds
 * its engine. The device counts with these functions, and a compiler may plan with them.
 * docs/reference/commands.md says how the commands of a stream overlap.
 */
#ifndef NPU_HW_COMMAND_COST_H
#define NPU_HW_COMMAND_COST_H

#include "block_format.h"
#include "commands.h"

#define NPU_ISSUE_CYCLES	8	/* to fetch a command and queue it on its engine */
#define NPU_ISSUE_WINDOW	16	/* commands that may be unfinished at once */
#define NPU_MEMORY_LATENCY	64	/* cycles before a transfer to or from memory flows */
#define NPU_SRAM_PORT_BYTES	64	/* what the DMA engine moves in a cycle, of one run */
#define NPU_PIPELINE_CYCLES	16	/* to fill and drain a compute engine */
#define NPU_MACS_PER_LANE	16	/* the vector engine has one lane for this many multipliers */

/* None of the fields is zero, and the clock is below 2^39 Hz. */
struct npu_cost_config {
	__u64 clock_hz;
	__u64 bytes_per_second;
	__u32 macs_per_cycle;
};

struct npu_cost {
	__u64 cycles;
	__u64 macs;
	__u64 bytes_read;	/* from memory */
	__u64 bytes_written;
};

static inline __u64 npu_divide_up(__u64 dividend, __u64 divisor)
{
	return dividend / divisor + (dividend % divisor != 0);
}

static inline __u64 npu_larger(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static inline __u64 npu_positions(const __u32 *extent)
{
	return (__u64)extent[0] * extent[1] * extent[2] * extent[3];
}

static inline __u64 npu_map_elements(const struct npu_feature_map *map)
{
	return (__u64)map->height * map->width * map->channels;
}

/* A transfer takes as long as the slower of its two sides: SRAM, and the bus to memory. */
static inline struct npu_cost npu_transfer_cost(const struct npu_cost_config *config,
						__u64 sram_cycles, __u64 read, __u64 written)
{
	__u64 bus = npu_divide_up((read + written) * config->clock_hz, config->bytes_per_second);
	struct npu_cost cost = { (bus ? NPU_MEMORY_LATENCY : 0) + npu_larger(sram_cycles, bus), 0,
				 read, written };

	return cost;
}

static inline struct npu_cost npu_dma_cost(const struct npu_cost_config *config,
					   const __u32 *extent, __u32 run, bool reads_memory,
					   bool writes_memory)
{
	__u64 runs = npu_positions(extent);

	return npu_transfer_cost(config, runs * npu_divide_up(run, NPU_SRAM_PORT_BYTES),
				 reads_memory ? runs * run : 0, writes_memory ? runs * run : 0);
}

static inline struct npu_cost npu_copy_cost(const struct npu_cost_config *config,
					    const struct npu_cmd_copy *cmd)
{
	return npu_dma_cost(config, cmd->extent, cmd->run, cmd->source.region != NPU_REGION_SRAM,
			    cmd->destination.region != NPU_REGION_SRAM);
}

static inline struct npu_cost npu_fill_cost(const struct npu_cost_config *config,
					    const struct npu_cmd_fill *cmd)
{
	return npu_dma_cost(config, cmd->extent, cmd->run, false,
			    cmd->destination.region != NPU_REGION_SRAM);
}

static inline struct npu_cost npu_indexed_cost(const struct npu_cost_config *config,
					       const struct npu_cmd_indexed *cmd)
{
	bool in_memory = cmd->table.region != NPU_REGION_SRAM;
	bool scatter = cmd->header.opcode == NPU_OP_SCATTER;

	return npu_dma_cost(config, cmd->extent, cmd->run,
			    in_memory && (!scatter || cmd->add_type != NPU_TYPE_NONE),
			    in_memory && scatter);
}

static inline struct npu_cost npu_decompress_cost(const struct npu_cost_config *config,
						  const struct npu_cmd_decompress *cmd)
{
	return npu_transfer_cost(config,
				 npu_divide_up(npu_larger(cmd->size, cmd->source_size),
					       NPU_SRAM_PORT_BYTES),
				 cmd->region != NPU_REGION_SRAM ? cmd->source_size : 0, 0);
}

/* Cycles for @steps operations on the vector lanes, through which the MAC array also drains. */
static inline __u64 npu_lane_cycles(const struct npu_cost_config *config, __u64 steps)
{
	return npu_divide_up(steps, npu_divide_up(config->macs_per_cycle, NPU_MACS_PER_LANE));
}

/* The array takes whole panels of channels, and one pass for each byte of the wider operand. */
static inline struct npu_cost npu_mac_cost(const struct npu_cost_config *config,
					   const struct npu_mac *mac, __u64 pixels, __u64 n,
					   __u64 k)
{
	__u64 passes = npu_larger(npu_type_bits(mac->input_type),
				  npu_type_bits(mac->weights.type)) / 8;
	__u64 columns = npu_divide_up(n, NPU_PANEL_CHANNELS) * NPU_PANEL_CHANNELS;
	__u64 array = npu_divide_up(pixels * columns * k * passes, config->macs_per_cycle);
	__u64 drain = npu_lane_cycles(config, pixels * n);
	struct npu_cost cost = { NPU_PIPELINE_CYCLES + npu_larger(array, drain), pixels * n * k,
				 0, 0 };

	return cost;
}

static inline struct npu_cost npu_conv_cost(const struct npu_cost_config *config,
					    const struct npu_cmd_conv *cmd)
{
	__u64 k = (__u64)cmd->window.height * cmd->window.width;

	if (cmd->header.opcode == NPU_OP_CONV)
		k *= cmd->input.channels;
	return npu_mac_cost(config, &cmd->mac, (__u64)cmd->output.height * cmd->output.width,
			    cmd->output.channels, k);
}

static inline struct npu_cost npu_matmul_cost(const struct npu_cost_config *config,
					      const struct npu_cmd_matmul *cmd)
{
	return npu_mac_cost(config, &cmd->mac, (__u64)cmd->batches * cmd->m, cmd->n, cmd->k);
}

/* Both engines work at once, so the slower one sets the time. */
static inline struct npu_cost npu_stream_matmul_cost(const struct npu_cost_config *config,
						     const struct npu_cmd_stream_matmul *cmd)
{
	__u64 panel = cmd->mac.weights.layout == NPU_WEIGHTS_PACKED ? NPU_PANEL_CHANNELS : 1;
	__u64 channels = npu_divide_up(cmd->n, panel) * panel;
	__u64 bytes = channels * cmd->k * (npu_type_bits(cmd->mac.weights.type) / 8);
	struct npu_cost array = npu_mac_cost(config, &cmd->mac, cmd->m, cmd->n, cmd->k);
	struct npu_cost cost = npu_transfer_cost(config, npu_divide_up(bytes, NPU_SRAM_PORT_BYTES),
						 cmd->region != NPU_REGION_SRAM ? bytes : 0, 0);

	cost.cycles = npu_larger(NPU_PIPELINE_CYCLES + cost.cycles, array.cycles);
	cost.macs = array.macs;
	return cost;
}

/* The array takes one pass, while the weights stream in and the lanes quantize and drain. */
static inline struct npu_cost npu_block_matmul_cost(const struct npu_cost_config *config,
						    const struct npu_cmd_block_matmul *cmd)
{
	__u64 m = cmd->m, panels = npu_divide_up(cmd->n, NPU_PANEL_CHANNELS);
	__u64 bytes = panels * npu_panel_bytes(cmd->format, cmd->k);
	__u64 array = npu_divide_up(m * panels * NPU_PANEL_CHANNELS * cmd->k,
				    config->macs_per_cycle);
	__u64 lanes = npu_lane_cycles(config, m * ((__u64)cmd->k + cmd->n));
	struct npu_cost cost = npu_transfer_cost(config, npu_divide_up(bytes, NPU_SRAM_PORT_BYTES),
						 cmd->region != NPU_REGION_SRAM ? bytes : 0, 0);

	cost.cycles = NPU_PIPELINE_CYCLES + npu_larger(cost.cycles, npu_larger(array, lanes));
	cost.macs = m * cmd->n * cmd->k;
	return cost;
}

static inline struct npu_cost npu_vector_cost(const struct npu_cost_config *config, __u64 steps)
{
	struct npu_cost cost = { NPU_PIPELINE_CYCLES + npu_lane_cycles(config, steps), 0, 0, 0 };

	return cost;
}

/* Divisions, the square root and the transcendental functions take four steps an element. */
static inline __u32 npu_function_steps(__u32 function)
{
	bool slow = (function >= NPU_FN_DIV && function <= NPU_FN_FLOOR_MOD) ||
		    function == NPU_FN_SQRT || function >= NPU_FN_EXP;

	return slow ? 4 : 1;
}

static inline struct npu_cost npu_elementwise_cost(const struct npu_cost_config *config,
						   const struct npu_cmd_elementwise *cmd)
{
	return npu_vector_cost(config,
			       npu_positions(cmd->extent) * npu_function_steps(cmd->function));
}

static inline struct npu_cost npu_lookup_cost(const struct npu_cost_config *config,
					      const struct npu_cmd_lookup *cmd)
{
	return npu_vector_cost(config, npu_positions(cmd->extent));
}

static inline struct npu_cost npu_pool_cost(const struct npu_cost_config *config,
					    const struct npu_cmd_pool *cmd)
{
	return npu_vector_cost(config, npu_map_elements(&cmd->output) * cmd->window.height *
				       cmd->window.width);
}

static inline struct npu_cost npu_reduce_cost(const struct npu_cost_config *config,
					      const struct npu_cmd_reduce *cmd)
{
	return npu_vector_cost(config, npu_positions(cmd->extent));
}

static inline __u32 npu_resize_steps(__u32 mode)
{
	return mode == NPU_RESIZE_NEAREST ? 1 : 4;
}

static inline struct npu_cost npu_resize_cost(const struct npu_cost_config *config,
					      const struct npu_cmd_resize *cmd)
{
	return npu_vector_cost(config, npu_map_elements(&cmd->output) * npu_resize_steps(cmd->mode));
}

#endif /* NPU_HW_COMMAND_COST_H */
