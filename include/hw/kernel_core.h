/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What a kernel sees of the core that it runs on, and what its client learns of it.
 *
 * A kernel core is RV32IMFC with Zicsr and Zve32f. It has no privileged state and handles no trap:
 * any exception fails the job. NPU_OP_LAUNCH of commands.h starts the cores.
 */
#ifndef NPU_HW_KERNEL_CORE_H
#define NPU_HW_KERNEL_CORE_H

#define NPU_MAX_CORES			16
#define NPU_KERNEL_VLEN			1024	/* bits of a vector register */

/* A kernel ends by returning here. */
#define NPU_KERNEL_RETURN		0x00001000
/* Each core's own memory: its stack, and above that its variables. No engine reaches it. */
#define NPU_KERNEL_LOCAL_BASE		0x02000000
#define NPU_KERNEL_LOCAL_SIZE		0x00008000
/* The SRAM that the job declared. */
#define NPU_KERNEL_SRAM_BASE		0x10000000
/*
 * Code and constants, which no core can write, start at a multiple of their greatest size from
 * here. So files of kernels can have different addresses, by which a debugger tells them apart.
 */
#define NPU_KERNEL_ROM_BASE		0x20000000
#define NPU_KERNEL_ROM_SIZE		0x00020000
#define NPU_KERNEL_ROM_PLACES		4096

#ifndef __ASSEMBLER__

#include "types.h"

/* What ecall does, by the value of a7. It takes and gives values in a0 and a1. */
enum npu_service {
	/* Gives this core's number, and how many cores the launch has. */
	NPU_SERVICE_IDENTITY = 1,
	/* Gives the low and the high word of the job's modelled cycles so far. */
	NPU_SERVICE_CYCLES = 2,
	/* Queues the command at a0, which is no BRANCH and no LAUNCH, and gives a ticket. */
	NPU_SERVICE_ISSUE = 3,
	/* Waits for the command with the ticket a0, and for all that this core issued before it. */
	NPU_SERVICE_WAIT = 4,
	/* Waits for this core's commands, and then until every core of the launch has done so. */
	NPU_SERVICE_BARRIER = 5,
	/* Adds the a1 bytes at a0 to the report's text. */
	NPU_SERVICE_PRINT = 6,
	/* Fails the job, with the a1 bytes at a0 as the report's message. */
	NPU_SERVICE_FAIL = 7,
};

/* Why a kernel failed its job. The comments say what the report's value holds. */
enum npu_kernel_cause {
	NPU_KERNEL_OK = 0,
	/* These seven have the numbers of RISC-V's exceptions. */
	NPU_KERNEL_FETCH_ACCESS = 1,		/* the address that was jumped to */
	NPU_KERNEL_ILLEGAL_INSTRUCTION = 2,	/* 0 */
	NPU_KERNEL_BREAKPOINT = 3,		/* 0 */
	NPU_KERNEL_LOAD_MISALIGNED = 4,		/* the address, for these four */
	NPU_KERNEL_LOAD_ACCESS = 5,
	NPU_KERNEL_STORE_MISALIGNED = 6,
	NPU_KERNEL_STORE_ACCESS = 7,

	NPU_KERNEL_BAD_SERVICE = 16,		/* a7: it is unknown, or a ticket is */
	NPU_KERNEL_FAILED = 17,			/* 0: NPU_SERVICE_FAIL */
	NPU_KERNEL_DEADLOCK = 18,		/* 0: the other core ended before the barrier */
	NPU_KERNEL_JOB_FAULT = 19,		/* 0: the job's fault is a command's, or the budget's */

	/* Only the checking mode finds these. The value is the address. */
	NPU_KERNEL_READ_OUTSIDE = 32,		/* the core's parts of the operands */
	NPU_KERNEL_WRITE_OUTSIDE = 33,		/* its parts of those that it may write */
	NPU_KERNEL_READ_UNWRITTEN = 34,
	NPU_KERNEL_LEFT_UNWRITTEN = 35,		/* of an output, when the launch ended */
	NPU_KERNEL_RACE = 36,			/* with the other core, at the other pc */
	NPU_KERNEL_COMMAND_RACE = 37,		/* with a command that was not waited for */
};

/*
 * The start of a launch's report region, which the client zeroes before the job. The rest of the
 * region takes what the kernels print.
 */
struct npu_kernel_report {
	__u32 cause;		/* enum npu_kernel_cause */
	__u32 value;
	__u32 pc;		/* within the library, that of the call into it */
	__u32 core;
	__u32 other_pc;		/* or 0 */
	__u32 other_core;
	__u32 text_size;
	__u32 text_lost;	/* bytes for which there was no room; saturates */
	char message[224];	/* padded with zeros */
};

NPU_STATIC_ASSERT(sizeof(struct npu_kernel_report) == 256, "fixed layout");

#endif /* __ASSEMBLER__ */

#endif /* NPU_HW_KERNEL_CORE_H */
