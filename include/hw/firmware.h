/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The firmware image, and the version of the protocol in mailbox.h. */
#ifndef NPU_HW_FIRMWARE_H
#define NPU_HW_FIRMWARE_H

#include "core.h"

/*
 * Host and firmware work together if their majors are equal. A minor only adds
 * messages, flags or feature bits.
 */
#define NPU_PROTOCOL_MAJOR		1
#define NPU_PROTOCOL_MINOR		0

/* Takes jobs off the engines for others. Without it each runs to its end. */
#define NPU_FW_FEATURE_PREEMPTION	0x1u
#define NPU_FW_FEATURES			NPU_FW_FEATURE_PREEMPTION

#define NPU_FIRMWARE_NAME		"npu/npu.bin"
#define NPU_FIRMWARE_MAGIC		0x4655504e	/* "NPUF" */

/**
 * struct npu_firmware_header - the first bytes of an image
 * @magic: NPU_FIRMWARE_MAGIC
 * @protocol_major: NPU_PROTOCOL_MAJOR of the firmware
 * @protocol_minor: NPU_PROTOCOL_MINOR of the firmware
 * @image_size: bytes of the file, this header included
 * @memory_size: bytes of the core's RAM in use; those past the image start as zero
 * @entry: address of the first instruction
 * @reserved: zero
 * @version: the firmware's release as text; print it with a bounded length
 *
 * The whole file is loaded at NPU_CORE_RAM_BASE. The first three fields stay
 * where they are in every version of the protocol.
 */
struct npu_firmware_header {
	__u32 magic;
	__u16 protocol_major;
	__u16 protocol_minor;
	__u32 image_size;
	__u32 memory_size;
	__u32 entry;
	__u32 reserved[3];
	char version[32];
};

NPU_STATIC_ASSERT(sizeof(struct npu_firmware_header) == 64, "firmware header layout");

/*
 * Why the core cannot boot a file of @size bytes, or null if it can. @header is
 * read only if the file is long enough to have one. The protocol's version is
 * no concern of the hardware's: the host compares that itself.
 */
static inline const char *npu_firmware_check(const struct npu_firmware_header *header,
					     __u64 size)
{
	if (size < sizeof(*header) || header->magic != NPU_FIRMWARE_MAGIC)
		return "not an NPU firmware image";
	if (header->image_size != size)
		return "the image is truncated, or has bytes after its end";
	if (header->memory_size < size || header->memory_size > NPU_CORE_RAM_SIZE)
		return "the image does not fit the control core's RAM";
	if (header->entry % 2 || header->entry - NPU_CORE_RAM_BASE >= size)
		return "the entry point is outside the image";
	return NULL;
}

#endif /* NPU_HW_FIRMWARE_H */
