/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the RV32IMC control core sees: its memory map and its local registers.
 * The host reaches none of this, and neither do jobs.
 */
#ifndef NPU_HW_CORE_H
#define NPU_HW_CORE_H

#include "types.h"

/* Private RAM, the only memory that can hold code. The image loads at its base. */
#define NPU_CORE_RAM_BASE		0x00100000
#define NPU_CORE_RAM_SIZE		0x00020000
/* The registers below. They take aligned 32-bit accesses only. */
#define NPU_CORE_LOCAL_BASE		0x40000000u
/* The host's shared buffer. Every load and store is one DMA access. */
#define NPU_CORE_WINDOW_BASE		0x80000000u
#define NPU_CORE_WINDOW_SIZE_MAX	0x01000000u

/* Values of mcause, as the RISC-V privileged architecture numbers them. */
enum npu_trap_cause {
	NPU_TRAP_FETCH_ACCESS = 1,
	NPU_TRAP_ILLEGAL_INSTRUCTION = 2,
	NPU_TRAP_BREAKPOINT = 3,
	NPU_TRAP_LOAD_MISALIGNED = 4,
	NPU_TRAP_LOAD_ACCESS = 5,
	NPU_TRAP_STORE_MISALIGNED = 6,
	NPU_TRAP_STORE_ACCESS = 7,
	NPU_TRAP_ECALL = 11,
};

static inline const char *npu_trap_cause_name(__u32 cause)
{
	switch (cause) {
	case NPU_TRAP_FETCH_ACCESS:
		return "instruction access fault";
	case NPU_TRAP_ILLEGAL_INSTRUCTION:
		return "illegal instruction";
	case NPU_TRAP_BREAKPOINT:
		return "breakpoint";
	case NPU_TRAP_LOAD_MISALIGNED:
		return "misaligned load";
	case NPU_TRAP_LOAD_ACCESS:
		return "load access fault";
	case NPU_TRAP_STORE_MISALIGNED:
		return "misaligned store";
	case NPU_TRAP_STORE_ACCESS:
		return "store access fault";
	case NPU_TRAP_ECALL:
		return "environment call";
	default:
		return "unknown cause";
	}
}

/* Bits of mip and mie. */
#define NPU_CORE_IRQ_TIMER		(1u << 7)	/* TIME >= TIME_COMPARE */
#define NPU_CORE_IRQ_EXTERNAL		(1u << 11)	/* EVENTS is not zero */

/* Offsets from NPU_CORE_LOCAL_BASE. A 64-bit register is two, low word first. */
#define NPU_LOCAL_EVENTS		0x000	/* writing ones clears them */
#define   NPU_EVENT_DOORBELL		0x1
#define   NPU_EVENT_JOB_STOPPED		0x2
#define NPU_LOCAL_NOTIFY_HOST		0x004	/* a write fires NPU_IRQ_MAILBOX */
#define NPU_LOCAL_HALT			0x008	/* a write halts the core */
#define NPU_LOCAL_SRAM_SIZE		0x00c
/* Nanoseconds since reset. Reading the low word latches the high one. */
#define NPU_LOCAL_TIME			0x010	/* 64 bits */
#define NPU_LOCAL_TIME_COMPARE		0x018	/* 64 bits; all ones after reset */

/* Each takes effect before the store that asks for it retires. */
#define NPU_LOCAL_MAINTAIN		0x020
#define   NPU_MAINTAIN_FLUSH_TLB	0x1
#define   NPU_MAINTAIN_CLEAR_SRAM	0x2	/* ignored while a job is running */

/* The job unit, which runs one job at a time. */
#define NPU_LOCAL_JOB_CONTROL		0x024	/* enum npu_job_control */
#define NPU_LOCAL_JOB_STATE		0x028	/* enum npu_job_state */
#define NPU_LOCAL_JOB_NAME_QUEUE	0x02c	/* for NPU_REG_ACTIVE_QUEUE */
#define NPU_LOCAL_JOB_NAME_ID		0x030	/* for NPU_REG_ACTIVE_JOB */
#define NPU_LOCAL_JOB			0x100	/* struct npu_job_descriptor */
#define NPU_LOCAL_JOB_REPORT		0x200	/* struct npu_job_report; read-only */

enum npu_job_control {
	/* These two latch the job's registers, and are ignored while one runs. */
	NPU_JOB_START = 1,
	NPU_JOB_RESUME = 2,	/* from its save area */
	/* Stop before the next command, and write the save area. */
	NPU_JOB_PREEMPT = 3,
	/* Stop soon, also inside a command. */
	NPU_JOB_ABORT = 4,
	/* As NPU_JOB_ABORT, but works on hung engines too. */
	NPU_JOB_RESET = 5,
};

/* Leaving NPU_JOB_RUNNING fills the report and raises NPU_EVENT_JOB_STOPPED. */
enum npu_job_state {
	NPU_JOB_IDLE = 0,
	NPU_JOB_RUNNING = 1,
	NPU_JOB_DONE = 2,
	NPU_JOB_FAULTED = 3,
	NPU_JOB_PREEMPTED = 4,
	NPU_JOB_ABORTED = 5,
};

/**
 * struct npu_job_descriptor - all that the job unit needs to run a job
 * @page_table: bus address of the root table
 * @stream_address: device address of the commands
 * @regions_address: device address of an array of struct npu_region
 * @save_area: device address, from npu_save_area_address()
 * @cycle_budget: modelled cycles after which the job faults
 * @stream_size: bytes of commands; may be zero
 * @region_count: entries of the region table
 * @sram_size: bytes of SRAM, from offset zero, that the job may use
 * @reserved: zero
 */
struct npu_job_descriptor {
	__u64 page_table;
	__u64 stream_address;
	__u64 regions_address;
	__u64 save_area;
	__u64 cycle_budget;
	__u32 stream_size;
	__u32 region_count;
	__u32 sram_size;
	__u32 reserved;
};

/**
 * struct npu_job_report - what a job has done, over all its turns on the engines
 * @cycles: modelled cycles
 * @macs: multiply-adds
 * @bytes_read: bytes that its commands read from memory
 * @bytes_written: bytes that its commands wrote to memory
 * @engine_ns: real time on the engines, saving and restoring included
 * @fault_address: the address that faulted, where the fault has one
 * @fault: enum npu_fault of commands.h; zero unless the job faulted
 * @stream_offset: of the command that faulted or was next
 * @tag: of the command that faulted
 * @preemptions: how often the job was preempted
 */
struct npu_job_report {
	__u64 cycles;
	__u64 macs;
	__u64 bytes_read;
	__u64 bytes_written;
	__u64 engine_ns;
	__u64 fault_address;
	__u32 fault;
	__u32 stream_offset;
	__u32 tag;
	__u32 preemptions;
};

NPU_STATIC_ASSERT(sizeof(struct npu_job_descriptor) == 56, "job descriptor layout");
NPU_STATIC_ASSERT(sizeof(struct npu_job_report) == 64, "job report layout");

#endif /* NPU_HW_CORE_H */
