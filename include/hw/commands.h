/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The command set: what the command processor reads from a job's stream.
 *
 * A stream is a sequence of little-endian descriptors, each led by a header. Commands take effect
 * as if in order, and only SRAM and the stream position survive from one to the next.
 *
 * Rules for every command, each enforced by a fault before the command has any effect:
 *  - Reserved fields are zero, and no count or extent is.
 *  - SRAM addresses and all strides are in bytes. For the compute engines they are multiples of
 *    the element's size.
 *  - Every SRAM access lies inside the amount that the job declared.
 *  - A destination's dimensions nest: each stride steps over all that the smaller ones cover, so
 *    that no byte is written twice. The stride of a dimension whose extent is 1 is ignored.
 *  - The span of a destination, from its lowest to its highest byte, is disjoint from that of each
 *    source, except that the output of ELEMENTWISE, CHAIN or LOOKUP may lie exactly on an input:
 *    same address, strides and element size.
 *  - The work stays within NPU_MAX_MACS, NPU_MAX_VECTOR_WORK or NPU_MAX_DMA_BYTES.
 *
 * docs/reference/commands.md gives the arithmetic in full.
 */
#ifndef NPU_HW_COMMANDS_H
#define NPU_HW_COMMANDS_H

#include "types.h"

#define NPU_COMMAND_SET_VERSION	4

/* Optional parts of the command set. A program records those that it uses. */
#define NPU_FEATURE_FLOAT	(1u << 0)	/* fp16, bf16 and fp32 arithmetic */
#define NPU_FEATURES_ALL	NPU_FEATURE_FLOAT

#define NPU_MAX_REGIONS		65536
#define NPU_MAX_MACS		(1u << 28)	/* multiply-adds of one MAC command */
#define NPU_MAX_VECTOR_WORK	(1u << 24)	/* elements, or window taps, of one vector command */
#define NPU_MAX_DMA_BYTES	(1u << 24)	/* bytes moved by one DMA command */

/* Dimensions of a strided operand, outermost first. Unused ones have an extent of 1. */
#define NPU_DIMS		4

/* Stands for an optional SRAM operand that is left out. */
#define NPU_SRAM_NONE		0xffffffffu

/* One entry of a job's region table. Memory operands are a region's index and an offset in it. */
struct npu_region {
	__u64 address;
	__u64 size;
};

/* Why a job failed on the engines. The comments say what the fault's address holds. */
enum npu_fault {
	NPU_FAULT_NONE = 0,
	NPU_FAULT_UNMAPPED = 1,		/* the device address that has no page */
	NPU_FAULT_PERMISSION = 2,	/* the device address whose page forbids the access */
	NPU_FAULT_BUS = 3,		/* the device address for which DMA failed */
	NPU_FAULT_OPCODE = 4,		/* the unknown opcode */
	NPU_FAULT_DESCRIPTOR = 5,	/* 0: a length, field or combination of fields is invalid */
	NPU_FAULT_REGION = 6,		/* the index of the region that is absent or too small */
	NPU_FAULT_SRAM = 7,		/* an SRAM address outside the declared amount */
	NPU_FAULT_OVERLAP = 8,		/* the destination's SRAM address or offset */
	NPU_FAULT_WORK_LIMIT = 9,	/* the work asked for */
	NPU_FAULT_INDEX = 10,		/* the gather or scatter index that is out of range */
	NPU_FAULT_BUDGET = 11,		/* the modelled cycles used */
	NPU_FAULT_KERNEL = 12,		/* an enum npu_kernel_cause, above 32 bits of the pc */
};

enum npu_opcode {
	NPU_OP_NOP = 0x01,		/* struct npu_cmd_header alone */
	NPU_OP_BRANCH = 0x02,		/* struct npu_cmd_branch; since command set 3 */

	NPU_OP_COPY = 0x10,		/* struct npu_cmd_copy */
	NPU_OP_FILL = 0x11,		/* struct npu_cmd_fill */
	NPU_OP_GATHER = 0x12,		/* struct npu_cmd_indexed */
	NPU_OP_SCATTER = 0x13,		/* struct npu_cmd_indexed */
	NPU_OP_DECOMPRESS = 0x14,	/* struct npu_cmd_decompress */

	NPU_OP_CONV = 0x20,		/* struct npu_cmd_conv */
	NPU_OP_DEPTHWISE = 0x21,	/* struct npu_cmd_conv */
	NPU_OP_MATMUL = 0x22,		/* struct npu_cmd_matmul */
	NPU_OP_BLOCK_MATMUL = 0x23,	/* struct npu_cmd_block_matmul */
	NPU_OP_STREAM_MATMUL = 0x24,	/* struct npu_cmd_stream_matmul */
	NPU_OP_FUSED = 0x25,		/* struct npu_cmd_fused; since command set 3 */

	NPU_OP_ELEMENTWISE = 0x30,	/* struct npu_cmd_elementwise */
	NPU_OP_LOOKUP = 0x31,		/* struct npu_cmd_lookup */
	NPU_OP_POOL = 0x32,		/* struct npu_cmd_pool */
	NPU_OP_REDUCE = 0x33,		/* struct npu_cmd_reduce */
	NPU_OP_RESIZE = 0x34,		/* struct npu_cmd_resize */
	NPU_OP_CHAIN = 0x35,		/* struct npu_cmd_chain; since command set 3 */

	NPU_OP_LAUNCH = 0x40,		/* struct npu_cmd_launch; since command set 4 */
};

struct npu_cmd_header {
	__u16 opcode;
	__u16 length;	/* of the whole descriptor, in bytes */
	__u32 tag;	/* has no effect; reported in traces and with a fault */
};

/*
 * Goes on at @target if the value is below @limit. So a bool with a limit of 1 skips commands when
 * it is false, and a counter repeats them. Only the job's budget ends a loop that never would.
 */
struct npu_cmd_branch {
	struct npu_cmd_header header;
	__u32 target;		/* an offset in the stream; its size ends the job */
	__u32 value;		/* SRAM address; or NPU_SRAM_NONE, which reads as 0 */
	__u32 limit;
	__u8 type;		/* of the value: BOOL or U32, or NONE if there is none */
	__u8 reserved[3];
};

/* Element types. A bool is one byte: any value but 0 reads as 1. */
enum npu_type {
	NPU_TYPE_NONE = 0,
	NPU_TYPE_BOOL = 1,
	NPU_TYPE_U8 = 2,
	NPU_TYPE_I8 = 3,
	NPU_TYPE_U16 = 4,
	NPU_TYPE_I16 = 5,
	NPU_TYPE_U32 = 6,
	NPU_TYPE_I32 = 7,
	NPU_TYPE_I64 = 8,
	NPU_TYPE_I4 = 9,	/* weights only; the low nibble comes first */
	NPU_TYPE_F16 = 10,
	NPU_TYPE_BF16 = 11,
	NPU_TYPE_F32 = 12,
};

/* Bits in one element, or 0 if @type is not an element type. */
static inline __u32 npu_type_bits(__u32 type)
{
	switch (type) {
	case NPU_TYPE_I4:
		return 4;
	case NPU_TYPE_BOOL:
	case NPU_TYPE_U8:
	case NPU_TYPE_I8:
		return 8;
	case NPU_TYPE_U16:
	case NPU_TYPE_I16:
	case NPU_TYPE_F16:
	case NPU_TYPE_BF16:
		return 16;
	case NPU_TYPE_U32:
	case NPU_TYPE_I32:
	case NPU_TYPE_F32:
		return 32;
	case NPU_TYPE_I64:
		return 64;
	default:
		return 0;
	}
}

/* ---- Requantization ---- */

/* How an integer x is scaled. M, L and R are the fields of union npu_scale. */
enum npu_rounding {
	/* x is unchanged. */
	NPU_ROUND_NONE = 0,
	/* x * M / 2^(31 + R - L), rounded once, ties upward; saturated to int32. */
	NPU_ROUND_SINGLE = 1,
	/*
	 * x << L, wrapped to int32; times M / 2^31, rounded with ties upward; then divided by 2^R,
	 * rounded with ties away from zero.
	 */
	NPU_ROUND_DOUBLE = 2,
	/* fp64(x) * real, rounded to an integer with ties away from zero; saturated to int32. */
	NPU_ROUND_FP64 = 3,
};

/*
 * A descriptor's scale is checked, and is zero with NPU_ROUND_NONE. One in an SRAM table is not:
 * only the low 31 bits of M and the low 5 of L and R count, and a product that is NaN gives 0.
 */
union npu_scale {
	struct {
		__s32 multiplier;	/* M, not negative */
		__u8 left_shift;	/* L, at most 31 */
		__u8 right_shift;	/* R, at most 31 */
		__u16 reserved;
	} fixed;
	__u64 real;			/* the bits of a finite fp64 */
};

/*
 * How a computed value becomes an element of the destination.
 *
 * An integer is scaled. A float bound for an integer type is truncated towards zero, saturating
 * at int64's range, with NaN giving 0. Then the zero point is added, the sum is clamped, and the
 * type's low bits are stored; a bool stores whether the value is non-zero.
 *
 * A value bound for a float type is converted to fp32, clamped (NaN passes) and rounded to nearest,
 * ties to even. Every NaN is stored as the positive quiet one with no payload.
 */
struct npu_result {
	union npu_scale scale;
	__s64 min;		/* for a float type, an fp32 in the low 32 bits */
	__s64 max;		/* not below @min */
	__s32 zero_point;	/* 0 for a float type */
	__u8 type;		/* enum npu_type */
	__u8 rounding;		/* enum npu_rounding; NONE if the value is a float */
	__u16 reserved;
};

/* ---- DMA engine ---- */

/* In place of a region's index: the offset is an SRAM address. */
#define NPU_REGION_SRAM		0xffffffffu

struct npu_dma_operand {
	__u32 region;
	__u32 reserved;
	__u64 offset;
	__s64 stride[NPU_DIMS];
};

/* Copies a block of runs. At least one side is SRAM. */
struct npu_cmd_copy {
	struct npu_cmd_header header;
	__u32 extent[NPU_DIMS];
	__u32 run;		/* contiguous bytes at each position */
	__u32 reserved;
	struct npu_dma_operand source;
	struct npu_dma_operand destination;
};

/* Fills a block of runs, in SRAM or memory, each from the start of a repeated 8-byte pattern. */
struct npu_cmd_fill {
	struct npu_cmd_header header;
	__u32 extent[NPU_DIMS];
	__u32 run;
	__u32 reserved;
	__u64 pattern;
	struct npu_dma_operand destination;
};

/*
 * Moves runs between dense positions in SRAM and indexed rows of a table, in SRAM or memory.
 * At each position p, in row-major order, the table's run starts index(p) * row_stride beyond
 * what its own strides give. GATHER reads the table and SCATTER writes it, the later of two
 * equal indices winning. An index outside [0, rows) faults.
 */
struct npu_cmd_indexed {
	struct npu_cmd_header header;
	__u32 extent[NPU_DIMS];
	__u32 run;
	__u32 rows;
	__u64 row_stride;
	struct npu_dma_operand table;
	struct npu_dma_operand data;	/* SRAM */
	struct npu_dma_operand indices;	/* SRAM */
	__u8 index_type;		/* I32 or I64 */
	__u8 add_type;			/* SCATTER: if not NONE, add elements of this type to the row */
	__u8 reserved[6];
};

/*
 * Compressed data is a struct npu_code_table for each lane, then each lane's stream of prefix
 * codes, most significant bit first. Byte i of the data is in lane i % NPU_CODE_LANES.
 */
#define NPU_CODE_LANES		4
#define NPU_MAX_CODE_BITS	11

/* Codes are canonical: they count upward in order of length, and then of the byte's value. */
struct npu_code_table {
	__u32 stream_bytes;
	__u8 lengths[128];	/* a nibble for each value of a byte, low one first; 0 if unused */
};

/* Expands contiguous compressed data into SRAM. Any data is valid, and gives @size bytes. */
struct npu_cmd_decompress {
	struct npu_cmd_header header;
	__u64 offset;		/* of the source */
	__u32 region;		/* of the source; may be NPU_REGION_SRAM */
	__u32 source_size;	/* at least that of the code tables */
	__u32 destination;	/* SRAM address */
	__u32 size;
};

/* ---- MAC engine ---- */

/* A picture in SRAM. The channels of a pixel are contiguous. */
struct npu_feature_map {
	__u32 address;
	__u32 height;
	__u32 width;
	__u32 channels;
	__u32 row_stride;
	__u32 pixel_stride;
};

/*
 * Tap (i, j) of output pixel (y, x) is the input's pixel
 * (y * stride_y + i * dilation_y - pad_top, x * stride_x + j * dilation_x - pad_left).
 * The MAC engine reads a tap outside the input as the zero point, and POOL leaves it out.
 */
struct npu_window {
	__u16 height;
	__u16 width;
	__u16 stride_y;
	__u16 stride_x;
	__u16 dilation_y;
	__u16 dilation_x;
	__u16 pad_top;
	__u16 pad_left;
};

/* Output channels in one panel of packed weights, and the bytes of one channel in a panel's row. */
#define NPU_PANEL_CHANNELS	16
#define NPU_LANE_BYTES		4

/* How N output channels of K weights each lie in SRAM. */
enum npu_weight_layout {
	/* [N][K], with @stride between channels. */
	NPU_WEIGHTS_NK = 0,
	/* [K][N], with @stride between values of k. */
	NPU_WEIGHTS_KN = 1,
	/*
	 * [N / 16][K / E][16][E], where E weights fill a lane. N and K are padded to whole panels
	 * and lanes, and the padding is ignored. @stride is 0.
	 */
	NPU_WEIGHTS_PACKED = 2,
};

struct npu_weights {
	__u32 address;
	__u32 stride;
	__s32 zero_point;	/* within the type's range; 0 for a float type */
	__u8 type;
	__u8 layout;		/* enum npu_weight_layout */
	__u16 block;		/* values of k that share a weight scale; 0 for all of them */
};

/*
 * What the MAC commands share. Each output's accumulator starts at its partial sum, or 0, and
 * takes (input - input_zero_point) * (weight - zero_point) for k = 0, 1, ... in that order,
 * wrapping if an integer, by fused multiply-add if fp32. The bias is added last, and the sum
 * goes through @result.
 *
 * Inputs of U8, I8 or I16 go with weights of U8, I8, I4 or I16 and accumulators of I32 or I64.
 * Float inputs go with F32 accumulators, and with float weights or those integer ones.
 *
 * With float inputs, an integer weight is fp32(weight - zero_point), times its scale if
 * @weight_scale_type is a float type, plus its offset in the same fused operation if there are
 * offsets. The table holds [blocks][N] scales, and then as many offsets. Without scales, the three
 * fields and weights.block are 0.
 */
struct npu_mac {
	struct npu_weights weights;
	struct npu_result result;
	__u32 partial;		/* an accumulator for each output, dense; or NPU_SRAM_NONE */
	__u32 bias;		/* an accumulator for each channel; or NPU_SRAM_NONE */
	__u32 scales;		/* a union npu_scale for each channel; or NPU_SRAM_NONE: result.scale */
	__s32 input_zero_point;	/* within the type's range; 0 for a float type */
	__u8 input_type;
	__u8 accumulator_type;
	__u8 weight_scale_type;
	__u8 weight_offsets;	/* 1 if there are offsets */
	__u32 weight_scales;	/* SRAM address of the table */
};

/*
 * CONV: k runs over the window's rows, its columns, then the input's channels.
 * DEPTHWISE: k runs over the window's rows and columns, and the layout is NPU_WEIGHTS_KN. Output
 * channel n reads input channel n / (output.channels / input.channels).
 *
 * A dense output of accumulators may lie exactly on the partial sums, here and in the
 * products of matrices.
 */
struct npu_cmd_conv {
	struct npu_cmd_header header;
	struct npu_feature_map input;
	struct npu_feature_map output;
	struct npu_window window;
	struct npu_mac mac;
};

/* A batch of matrices in SRAM. The elements of a row are contiguous. */
struct npu_matrix {
	__u32 address;
	__u32 row_stride;
	__u32 batch_stride;
};

/* For each batch: output[m][n] = input[m][k] x weights. Bias and all scales serve every batch. */
struct npu_cmd_matmul {
	struct npu_cmd_header header;
	__u32 batches;
	__u32 m;
	__u32 n;
	__u32 k;
	struct npu_matrix input;
	struct npu_matrix output;
	__u32 weights_batch_stride;
	__u32 reserved;
	struct npu_mac mac;
};

/*
 * For the next two commands, the DMA engine feeds the weights to the MAC array a panel at a time.
 * They need no room in SRAM.
 */
#define NPU_MAX_STREAM_DEPTH	(1u << 16)	/* k */
#define NPU_MAX_STREAM_INPUTS	(1u << 20)	/* m * k */

/* The MAC engine's own buffer, which holds all of a BLOCK_MATMUL's inputs once quantized. */
#define NPU_INPUT_BUFFER_BYTES	(NPU_MAX_STREAM_INPUTS / 32 * (32 + 4 + 4))

/* One batch of a MATMUL, with the same results. The weights are floats, laid out as [N][K]. */
struct npu_cmd_stream_matmul {
	struct npu_cmd_header header;
	__u32 m;
	__u32 n;
	__u32 k;
	__u32 region;		/* of the weights; may be NPU_REGION_SRAM */
	__u64 weights;		/* their offset; mac.weights.address is 0 */
	__u32 input;		/* SRAM address */
	__u32 input_stride;	/* between rows */
	__u32 output;
	__u32 output_stride;
	struct npu_mac mac;
};

/*
 * Block-quantized weights, whose layout block_format.h gives. A weight is an unsigned code. It
 * stands for scale * (code - 2^(bits - 1)), or with offsets for scale * code + offset. A group has
 * an fp16 scale and offset. If it has several blocks, each has an int8 multiplier for both.
 */
struct npu_block_format {
	__u8 bits;		/* 4, 5, 6 or 8 */
	__u8 offsets;		/* 1 if there are offsets */
	__u16 block;		/* values of k: 32, or 16 in a group of 256 */
	__u16 group;		/* 32 or 256 */
	__u16 reserved;
};

/*
 * output[m][n] = input[m][k] x weights, from fp32 to fp32. Each 32 inputs of a row are quantized to
 * 8 bits with a scale of their own, so that a block's products are summed as integers.
 */
struct npu_cmd_block_matmul {
	struct npu_cmd_header header;
	__u32 m;
	__u32 n;		/* the last panel may be padded */
	__u32 k;		/* whole groups */
	__u32 accumulate;	/* 1: each sum starts from the output's element */
	__u32 input;		/* SRAM address */
	__u32 input_stride;	/* between rows */
	__u32 output;
	__u32 output_stride;
	__u64 weights;		/* offset of the first panel */
	__u32 region;		/* of the weights; may be NPU_REGION_SRAM */
	__u32 panel_stride;
	struct npu_block_format format;
};

/* ---- Vector engine ---- */

/* A strided block in SRAM. A stride of 0 broadcasts a source. */
struct npu_block {
	__u32 address;
	__s32 stride[NPU_DIMS];
};

/*
 * A source of the vector engine. An integer element has the zero point subtracted and is scaled;
 * it is then converted to the command's compute type. A float element needs F32 for that type.
 */
struct npu_operand {
	struct npu_block block;	/* the address NPU_SRAM_NONE selects @immediate */
	__s32 zero_point;
	union npu_scale scale;
	__s64 immediate;	/* a value of the compute type; I32 and F32 use the low 32 bits */
	__u8 type;		/* NONE for an immediate; an operand that is not used is all zero */
	__u8 rounding;
	__u8 reserved[6];
};

/* Functions of the operands a, b and c. Integer arithmetic wraps unless it says otherwise. */
enum npu_function {
	/* Every compute type. */
	NPU_FN_MOVE = 0,		/* a; this is how types are converted */
	NPU_FN_ADD = 1,
	NPU_FN_SUB = 2,
	NPU_FN_MUL = 3,
	NPU_FN_DIV = 4,			/* integers truncate, and a / 0 is 0 */
	NPU_FN_FLOOR_DIV = 5,		/* floor(a / b); for integers a / 0 is 0 */
	NPU_FN_FLOOR_MOD = 6,		/* the remainder with b's sign; for integers a % 0 is 0 */
	NPU_FN_MIN = 7,			/* a < b ? a : b */
	NPU_FN_MAX = 8,			/* a > b ? a : b */
	NPU_FN_SQUARED_DIFF = 9,	/* (a - b) * (a - b) */
	NPU_FN_ABS = 10,
	NPU_FN_NEG = 11,
	NPU_FN_EQUAL = 12,		/* comparisons give 1 or 0 */
	NPU_FN_NOT_EQUAL = 13,
	NPU_FN_LESS = 14,
	NPU_FN_LESS_EQUAL = 15,
	NPU_FN_SELECT = 16,		/* a != 0 ? b : c */
	NPU_FN_CLAMP = 17,		/* MIN(c, MAX(b, a)); since command set 3 */

	/* Integers. Shift counts are clamped to [0, bits - 1]. */
	NPU_FN_AND = 32,
	NPU_FN_OR = 33,
	NPU_FN_XOR = 34,
	NPU_FN_SHIFT_LEFT = 35,
	NPU_FN_SHIFT_LEFT_SAT = 36,	/* saturates */
	NPU_FN_SHIFT_RIGHT = 37,	/* arithmetic */
	NPU_FN_SHIFT_RIGHT_ROUND = 38,	/* a / 2^b, ties away from zero */
	NPU_FN_MUL_Q31 = 39,		/* I32 only: a * b / 2^31, ties upward; saturates */
	NPU_FN_COUNT_LEADING_ZEROS = 40,

	/* F32, correctly rounded. */
	NPU_FN_SQRT = 64,
	NPU_FN_FLOOR = 65,
	NPU_FN_CEIL = 66,
	NPU_FN_ROUND_EVEN = 67,
	NPU_FN_ROUND_AWAY = 68,

	/* F32, within 1 ulp, by a fixed sequence of fp32 operations that is the same everywhere. */
	NPU_FN_EXP = 96,
	NPU_FN_LOG = 97,
	NPU_FN_TANH = 98,
	NPU_FN_ERF = 99,
	NPU_FN_SIN = 100,
	NPU_FN_COS = 101,
	NPU_FN_POW = 102,		/* a to the power b; since command set 2 */

	/* F32. */
	NPU_FN_LOGISTIC = 103,		/* 1 / (1 + EXP(-a)); since command set 3 */
};

struct npu_cmd_elementwise {
	struct npu_cmd_header header;
	__u32 extent[NPU_DIMS];
	struct npu_operand operand[3];
	struct npu_block output;
	__u8 function;		/* enum npu_function */
	__u8 compute_type;	/* I32, I64 or F32 */
	__u16 reserved;
	struct npu_result result;
};

/* A chain's values are numbered: its operands, then its constants, then each step's result. */
#define NPU_CHAIN_OPERANDS	6
#define NPU_CHAIN_CONSTANTS	12
#define NPU_CHAIN_STEPS		16
#define NPU_CHAIN_FIRST_RESULT	(NPU_CHAIN_OPERANDS + NPU_CHAIN_CONSTANTS)
#define NPU_CHAIN_VALUES	(NPU_CHAIN_FIRST_RESULT + NPU_CHAIN_STEPS)

/* Element i of a row goes to running sum i % 16. Their upper half is then added to the lower. */
#define NPU_SUM_LANES		16

struct npu_chain_step {
	__u8 function;		/* enum npu_function */
	__u8 value[3];		/* a, b and c, which come before this step's own; 0 if unused */
};

/* Several functions in one pass. The last step's result is stored, and the others go nowhere. */
struct npu_cmd_chain {
	struct npu_cmd_header header;
	__u32 extent[NPU_DIMS];
	struct npu_operand operand[NPU_CHAIN_OPERANDS];	/* none is an immediate */
	struct npu_block output;
	__u8 steps;
	__u8 compute_type;	/* I32 or F32 */
	__u8 sums;		/* F32 only. 1: store the sum along the last dimension, of stride 0 */
	__u8 reserved;
	__u32 constant[NPU_CHAIN_CONSTANTS];	/* the bits of values of the compute type */
	struct npu_chain_step step[NPU_CHAIN_STEPS];
	struct npu_result result;
};

/* The MAC engine's own buffer for two panels of streamed weights: one in use, and one arriving. */
#define NPU_PANEL_BUFFER_BYTES	(256u << 10)

/*
 * A CONV, DEPTHWISE or MATMUL that does the work of the commands around it, with the same results.
 *
 * Its weights may stream from memory. They are then packed floats, the same for every batch, whose
 * address and batch stride in the product are 0, and the limits of STREAM_MATMUL apply.
 *
 * The lanes may apply a chain as the results leave the array. That has the extents 1, height, width
 * and channels, sums nothing, and has its output exactly on the product's. Or else it is all zero.
 */
struct npu_cmd_fused {
	struct npu_cmd_header header;
	__u32 region;		/* of the weights; or NPU_REGION_SRAM: where the product says */
	__u32 reserved;
	__u64 weights;		/* their offset in the region; or 0 */
	union {
		struct npu_cmd_conv conv;
		struct npu_cmd_matmul matmul;	/* the bytes after it are zero */
	} product;
	struct npu_cmd_chain chain;
};

/* output = table[input - first], with the index clamped to the table. */
struct npu_cmd_lookup {
	struct npu_cmd_header header;
	__u32 extent[NPU_DIMS];
	struct npu_block input;
	struct npu_block output;
	__u32 table;		/* SRAM address of @entries elements of the output's type */
	__u32 entries;
	__s32 first;
	__u8 input_type;	/* an integer type of at most 32 bits */
	__u8 output_type;
	__u16 reserved;
};

enum npu_pool_kind {
	NPU_POOL_MAX = 0,
	/*
	 * The int32 or fp32 sum of the taps in row-major order, divided by their number. Integers
	 * round with ties away from zero.
	 */
	NPU_POOL_AVERAGE = 1,
};

/* Pools each channel apart. A window with no tap inside the input gives 0. */
struct npu_cmd_pool {
	struct npu_cmd_header header;
	struct npu_feature_map input;
	struct npu_feature_map output;
	struct npu_window window;
	struct npu_result result;
	__u8 input_type;	/* U8, I8, I16 or a float type */
	__u8 kind;		/* enum npu_pool_kind */
	__u8 reserved[6];
};

enum npu_reduction {
	NPU_REDUCE_SUM = 0,
	NPU_REDUCE_PRODUCT = 1,
	NPU_REDUCE_MIN = 2,
	NPU_REDUCE_MAX = 3,
	NPU_REDUCE_ARG_MIN = 4,	/* the row-major index among the reduced positions; */
	NPU_REDUCE_ARG_MAX = 5,	/* the lowest of equals */
};

/* Folds the dimensions named in @axes, one element after another in row-major order. */
struct npu_cmd_reduce {
	struct npu_cmd_header header;
	__u32 extent[NPU_DIMS];
	struct npu_operand input;
	struct npu_block output;	/* the strides of reduced dimensions are 0 */
	__u8 reduction;			/* enum npu_reduction */
	__u8 compute_type;		/* I32, I64 or F32 */
	__u8 axes;			/* bit d reduces dimension d */
	__u8 resume;			/* 1: start from the output, which has the compute type */
	struct npu_result result;
};

/* Where one row or column of a resized picture comes from. Indices are clamped to the input. */
struct npu_resize_tap {
	__u32 index[2];
	__s32 weight[2];	/* for NPU_RESIZE_FLOAT, the bits of an fp32 */
};

/*
 * The two bilinear modes add up, with y and x the taps of the output's row and column,
 * input[y.index[i]][x.index[j]] * y.weight[i] * x.weight[j] for (i, j) = (0, 0), (1, 0), (0, 1),
 * (1, 1), from left to right and with no fused multiply-add.
 */
enum npu_resize_mode {
	NPU_RESIZE_NEAREST = 0,	/* copies the pixel at index[0] */
	NPU_RESIZE_FIXED = 1,	/* in int64; divided by 2^20, ties away from zero; saturated */
	NPU_RESIZE_FLOAT = 2,	/* in fp32; an integer type adds 0.5, truncates and saturates */
};

struct npu_cmd_resize {
	struct npu_cmd_header header;
	struct npu_feature_map input;
	struct npu_feature_map output;
	__u32 rows;		/* SRAM address of a struct npu_resize_tap for each output row */
	__u32 columns;		/* and for each output column */
	__s32 row_origin;	/* subtracted from the rows' indices, so that tiles share a table */
	__s32 column_origin;
	__u8 type;		/* of the input and the output */
	__u8 mode;		/* enum npu_resize_mode */
	__u8 reserved[6];
};

/* ---- Kernel cores ---- */

/*
 * A launch has a grid of items, which the device shares out among its cores in order, in whole
 * granules and as evenly as it can. Below, a core has `count` items from `first` on.
 */
enum npu_argument_kind {
	NPU_ARGUMENT_FIRST = 0,		/* value + first * step */
	NPU_ARGUMENT_COUNT = 1,		/* value + count * step */
	NPU_ARGUMENT_CORE = 2,		/* value + the core's number * step */
};

struct npu_kernel_argument {
	__u32 value;
	__u32 step;
	__u32 kind;		/* enum npu_argument_kind */
};

/* The arguments are a0 to a7, the bits of fa0 to fa7, and the words from the stack pointer up. */
#define NPU_KERNEL_INTEGER_ARGUMENTS	8
#define NPU_KERNEL_FLOAT_ARGUMENTS	8
#define NPU_KERNEL_STACK_ARGUMENTS	16
#define NPU_KERNEL_ARGUMENTS		32
#define NPU_KERNEL_OPERANDS		12

enum npu_operand_use {
	NPU_USE_NONE = 0,	/* the operand is all zero */
	NPU_USE_INPUT = 1,
	NPU_USE_OUTPUT = 2,	/* the kernel writes all of it */
	NPU_USE_SCRATCH = 3,	/* it holds nothing before the launch, or after it */
	NPU_USE_PRIVATE = 4,	/* likewise, and core n has the @step bytes from n * @step on */
};

/*
 * SRAM that a kernel works on, by which the launch is ordered among the other commands. A core's
 * part is count * step bytes from first * step on, or with a step of 0 all of it. Operands that
 * are written overlap no other.
 */
struct npu_kernel_operand {
	__u32 address;
	__u32 size;
	__u32 step;
	__u32 use;		/* enum npu_operand_use */
};

/*
 * A kernel's program, in the addresses of kernel_core.h. It is @rom_size bytes of code and
 * constants, and then @data_size bytes that each core's variables start from.
 */
struct npu_kernel_image {
	__u32 rom;		/* its address */
	__u32 library_size;	/* of the code at its start, whose faults count as the caller's */
	__u32 code_size;	/* instructions follow each other up to here, the library's included */
	__u32 rom_size;
	__u32 data;		/* the variables' address, a multiple of 16; the stack is below it */
	__u32 data_size;
};

/* Calls a function on the kernel cores, and ends when each call and its commands have. */
struct npu_cmd_launch {
	struct npu_cmd_header header;
	__u64 offset;		/* of the image */
	__u32 region;		/* of the image; not NPU_REGION_SRAM */
	__u32 report;		/* the region of a struct npu_kernel_report; likewise */
	struct npu_kernel_image image;
	__u32 entry;
	__u32 items;
	__u32 granule;
	__u32 cores;		/* the most that may take part */
	struct npu_kernel_argument argument[NPU_KERNEL_ARGUMENTS];
	struct npu_kernel_operand operand[NPU_KERNEL_OPERANDS];
};

NPU_STATIC_ASSERT(sizeof(struct npu_region) == 16, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_header) == 8, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_branch) == 24, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_result) == 32, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_dma_operand) == 48, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_copy) == 128, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_fill) == 88, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_indexed) == 192, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_code_table) == 132, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_decompress) == 32, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_feature_map) == 24, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_window) == 16, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_weights) == 16, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_mac) == 72, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_conv) == 144, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_matrix) == 12, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_matmul) == 128, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_block_format) == 8, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_stream_matmul) == 120, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_block_matmul) == 64, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_block) == 20, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_operand) == 48, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_elementwise) == 224, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_chain) == 480, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_fused) == 648, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_lookup) == 80, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_pool) == 112, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_reduce) == 128, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_resize_tap) == 16, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_resize) == 80, "fixed layout");
NPU_STATIC_ASSERT(sizeof(struct npu_cmd_launch) == 640, "fixed layout");

#endif /* NPU_HW_COMMANDS_H */
