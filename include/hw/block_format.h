/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * How block-quantized weights lie in memory. docs/reference/commands.md has a picture.
 *
 * A panel holds NPU_PANEL_CHANNELS channels, side by side in each of its rows:
 *
 *   for each group of k:
 *     a row of fp16 scales; with offsets, a row of fp16 offsets
 *     for each slice of NPU_SLICE values in the group:
 *       if a group has several blocks, for each block in the slice:
 *         a row of int8 multipliers for the scale; with offsets, another for the offset
 *       @bits rows of codes, with NPU_LANE_BYTES for each channel
 *
 * Code 4 * j + i of a slice is in byte i of its channel's lanes. With 8 bits, it is in row j.
 * Otherwise its low four bits are nibble j / 4 of row j % 4. A fifth is bit j of row 4, and a fifth
 * and sixth are the bits from 2 * (j % 4) in row 4 + j / 4.
 */
#ifndef NPU_HW_BLOCK_FORMAT_H
#define NPU_HW_BLOCK_FORMAT_H

#include "commands.h"

#define NPU_SLICE		32
#define NPU_LONG_GROUP		256
#define NPU_CODE_ROW_BYTES	(NPU_PANEL_CHANNELS * NPU_LANE_BYTES)
#define NPU_SCALE_ROW_BYTES	(NPU_PANEL_CHANNELS * 2)

static inline bool npu_block_format_is_valid(struct npu_block_format format)
{
	bool bits = (format.bits >= 4 && format.bits <= 6) || format.bits == 8;
	bool sizes = format.block == NPU_SLICE ?
		     format.group == NPU_SLICE || format.group == NPU_LONG_GROUP :
		     format.block == NPU_SLICE / 2 && format.group == NPU_LONG_GROUP;

	return bits && sizes && format.offsets <= 1 && !format.reserved;
}

/* What is subtracted from each code. */
static inline __s32 npu_code_zero(struct npu_block_format format)
{
	return format.offsets ? 0 : 1 << (format.bits - 1);
}

/* The sizes below are of a whole panel's share, in bytes. */

/* What comes before a group's first slice. */
static inline __u32 npu_group_head_bytes(struct npu_block_format format)
{
	return (1 + format.offsets) * NPU_SCALE_ROW_BYTES;
}

/* The multipliers of one block. */
static inline __u32 npu_multiplier_bytes(struct npu_block_format format)
{
	return format.group == format.block ? 0 : (1 + format.offsets) * NPU_PANEL_CHANNELS;
}

/* What comes before a slice's codes. */
static inline __u32 npu_slice_head_bytes(struct npu_block_format format)
{
	return npu_multiplier_bytes(format) * (format.block == NPU_SLICE ? 1 : 2);
}

static inline __u32 npu_slice_bytes(struct npu_block_format format)
{
	return npu_slice_head_bytes(format) + format.bits * NPU_CODE_ROW_BYTES;
}

static inline __u32 npu_group_bytes(struct npu_block_format format)
{
	return npu_group_head_bytes(format) + format.group / NPU_SLICE * npu_slice_bytes(format);
}

static inline __u64 npu_panel_bytes(struct npu_block_format format, __u64 k)
{
	return k / format.group * npu_group_bytes(format);
}

#endif /* NPU_HW_BLOCK_FORMAT_H */
