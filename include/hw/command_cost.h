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
	__u64 bytes = (__u64)cmd->n * cmd->k * (npu_type_bits(cmd->mac.weights.type) / 8);
	struct npu_cost array = npu_mac_cost(config, &cmd->mac, cmd->m, cmd->n, cmd->k);
	struct npu_cost cost = npu_transfer_cost(config, npu_divide_up(bytes, NPU_SRAM_PORT_BYTES),
						 cmd->region != NPU_REGION_SRAM ? bytes : 0, 0);

	cost.cycles = npu_larger(NPU_PIPELINE_CYCLES + cost.cycles, array.cycles);
	cost.macs = array.macs;
	return cost;
}

/*
 * The lanes first fill the input buffer, in one step for a slice's range and one for its codes.
 * The array then reads it again for each panel, while the weights stream in and the lanes drain.
 */
static inline struct npu_cost npu_block_matmul_cost(const struct npu_cost_config *config,
						    const struct npu_cmd_block_matmul *cmd)
{
	__u64 m = cmd->m, panels = npu_divide_up(cmd->n, NPU_PANEL_CHANNELS);
	__u64 bytes = panels * npu_panel_bytes(cmd->format, cmd->k);
	__u64 array = npu_divide_up(m * panels * NPU_PANEL_CHANNELS * cmd->k,
				    config->macs_per_cycle);
	__u64 fill = npu_lane_cycles(config, 2 * m * cmd->k);
	__u64 drain = npu_lane_cycles(config, m * cmd->n);
	struct npu_cost cost = npu_transfer_cost(config, npu_divide_up(bytes, NPU_SRAM_PORT_BYTES),
						 cmd->region != NPU_REGION_SRAM ? bytes : 0, 0);

	cost.cycles = NPU_PIPELINE_CYCLES + fill +
		      npu_larger(cost.cycles, npu_larger(array, drain));
	cost.macs = m * cmd->n * cmd->k;
	return cost;
}

static inline struct npu_cost npu_vector_cost(const struct npu_cost_config *config, __u64 steps)
{
	struct npu_cost cost = { NPU_PIPELINE_CYCLES + npu_lane_cycles(config, steps), 0, 0, 0 };

	return cost;
}

/*
 * A step is one multiply-add, with the selections and the work on bits around it. A division or a
 * root takes four. The transcendental functions take as many as their algorithms have.
 */
static inline __u32 npu_function_steps(__u32 function)
{
	switch (function) {
	case NPU_FN_DIV:
	case NPU_FN_FLOOR_DIV:
	case NPU_FN_FLOOR_MOD:
	case NPU_FN_SQRT:
		return 4;
	case NPU_FN_EXP:
		return 12;
	case NPU_FN_LOG:
		return 14;
	case NPU_FN_LOGISTIC:
		return 17;
	case NPU_FN_TANH:
		return 26;
	case NPU_FN_ERF:
		return 28;
	case NPU_FN_SIN:
	case NPU_FN_COS:
		return 49;
	case NPU_FN_POW:
		return 125;
	default:
		return 1;
	}
}

static inline __u64 npu_chain_steps(const struct npu_cmd_chain *cmd)
{
	__u64 steps = cmd->sums;
	__u32 i;

	for (i = 0; i < cmd->steps; i++)
		steps += npu_function_steps(cmd->step[i].function);
	return npu_positions(cmd->extent) * steps;
}

static inline struct npu_cost npu_chain_cost(const struct npu_cost_config *config,
					     const struct npu_cmd_chain *cmd)
{
	return npu_vector_cost(config, npu_chain_steps(cmd));
}

/* The weights stream in, the array multiplies and the lanes apply the chain, all at once. */
static inline struct npu_cost npu_fused_cost(const struct npu_cost_config *config,
					     const struct npu_cmd_fused *cmd)
{
	const struct npu_cmd_matmul *matmul = &cmd->product.matmul;
	const struct npu_cmd_conv *conv = &cmd->product.conv;
	bool is_matmul = conv->header.opcode == NPU_OP_MATMUL;
	struct npu_cost cost = is_matmul ? npu_matmul_cost(config, matmul) :
					   npu_conv_cost(config, conv);
	__u64 steps = npu_positions(cmd->chain.extent) + npu_chain_steps(&cmd->chain);

	cost.cycles = npu_larger(cost.cycles, npu_vector_cost(config, steps).cycles);
	if (cmd->region != NPU_REGION_SRAM) {
		__u64 taps = is_matmul ? 1 : (__u64)conv->window.height * conv->window.width;
		__u64 k = is_matmul ? matmul->k : taps * conv->input.channels;
		__u32 n = is_matmul ? matmul->n : conv->output.channels;
		__u32 type = (is_matmul ? &matmul->mac : &conv->mac)->weights.type;
		__u64 bytes = npu_divide_up(n, NPU_PANEL_CHANNELS) * NPU_PANEL_CHANNELS *
			      npu_divide_up(k * npu_type_bits(type), 32) * NPU_LANE_BYTES;
		struct npu_cost feed = npu_transfer_cost(config, bytes / NPU_SRAM_PORT_BYTES,
							 bytes, 0);

		cost.cycles = npu_larger(cost.cycles, NPU_PIPELINE_CYCLES + feed.cycles);
		cost.bytes_read = bytes;
	}
	return cost;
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

/* Only of fetching the image, over a path of the cores' own. The kernel decides the rest. */
static inline struct npu_cost npu_launch_cost(const struct npu_cost_config *config,
					      const struct npu_cmd_launch *cmd)
{
	return npu_transfer_cost(config, 0, (__u64)cmd->image.rom_size + cmd->image.data_size, 0);
}

#endif /* NPU_HW_COMMAND_COST_H */
