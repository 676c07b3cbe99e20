/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
#ifndef _UAPI_NPU_COREDUMP_H_
#define _UAPI_NPU_COREDUMP_H_

#include <linux/types.h>

/**
 * DOC: Device core dumps
 *
 * The driver leaves a dump in /sys/class/devcoredump/devcdN/data when it has to
 * recover the device. It is little-endian: a &struct npu_dump_header, then
 * sections up to the end of the file. Each is a &struct npu_dump_section and
 * its payload, padded with zeros to a multiple of 8 bytes. A reader skips the
 * types that it does not know. A dump holds nothing from a client's buffers.
 */

#define NPU_DUMP_MAGIC		0x00504d554455504eULL	/* "NPUDUMP" */
#define NPU_DUMP_VERSION	1

/**
 * struct npu_dump_header - Start of a dump
 * @magic: NPU_DUMP_MAGIC
 * @version: NPU_DUMP_VERSION
 * @cause: an &enum drm_npu_cause
 * @time_ns: CLOCK_REALTIME of the failure
 * @firmware_major: major version of the firmware's protocol
 * @firmware_minor: its minor version
 * @device: its name on its bus, such as a PCI address, NUL-terminated
 * @reason: what the driver saw, in words, NUL-terminated
 */
struct npu_dump_header {
	__le64 magic;
	__le32 version;
	__le32 cause;
	__le64 time_ns;
	__le32 firmware_major;
	__le32 firmware_minor;
	char device[32];
	char reason[96];
};

/**
 * enum npu_dump_section_type - What a section's payload is
 * @NPU_DUMP_REGISTERS: an array of &struct npu_dump_register
 * @NPU_DUMP_JOBS: an array of &struct npu_dump_job
 * @NPU_DUMP_FIRMWARE_LOG: the firmware's log as text, oldest line first
 */
enum npu_dump_section_type {
	NPU_DUMP_REGISTERS = 1,
	NPU_DUMP_JOBS = 2,
	NPU_DUMP_FIRMWARE_LOG = 3,
};

/**
 * struct npu_dump_section - Start of a section
 * @type: an &enum npu_dump_section_type
 * @size: bytes of payload, without the padding
 */
struct npu_dump_section {
	__le32 type;
	__le32 size;
};

/**
 * struct npu_dump_register - A register at the time of the failure
 * @name: its name, NUL-terminated
 * @offset: its offset in the BAR
 * @value: what it read as
 */
struct npu_dump_register {
	char name[24];
	__le32 offset;
	__le32 value;
};

/* The job was on the engines. */
#define NPU_DUMP_JOB_RUNNING	(1U << 0)

/**
 * struct npu_dump_job - A job that the firmware had been given and not finished
 * @client_id: drm-client-id of the file that submitted it
 * @seqno: its &drm_npu_submit.seqno
 * @stream_address: as submitted
 * @regions_address: as submitted
 * @cycle_budget: its budget, with the default filled in
 * @stream_size: as submitted
 * @region_count: as submitted
 * @sram_size: as submitted
 * @queue: the firmware's number for its queue
 * @priority: an &enum drm_npu_priority
 * @flags: NPU_DUMP_JOB_* flags
 * @pid: process that created the queue
 * @pad: zero
 * @comm: that process's name, NUL-terminated
 */
struct npu_dump_job {
	__le64 client_id;
	__le64 seqno;
	__le64 stream_address;
	__le64 regions_address;
	__le64 cycle_budget;
	__le32 stream_size;
	__le32 region_count;
	__le32 sram_size;
	__le32 queue;
	__le32 priority;
	__le32 flags;
	__le32 pid;
	__le32 pad;
	char comm[16];
};

#endif /* _UAPI_NPU_COREDUMP_H_ */
