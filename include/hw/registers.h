/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The registers that the host sees in BAR 0.
 *
 * All are 32 bits wide and take aligned 32-bit accesses only. An offset that
 * has no register reads as zero and ignores writes. A device that has dropped
 * off the bus reads as NPU_REG_GONE everywhere; NPU_REG_ID tells that apart
 * from a register that happens to hold all ones.
 *
 * To bring the device up:
 *  1. write NPU_RESET_DEVICE to NPU_REG_RESET, and poll until it reads zero;
 *  2. zero a struct npu_shared, and give its bus address to NPU_REG_WINDOW_*;
 *  3. give the firmware image's bus address to NPU_REG_BOOT_*;
 *  4. set NPU_REG_IRQ_ENABLE, and write NPU_BOOT_START to NPU_REG_BOOT;
 *  5. send NPU_MSG_HELLO and wait for its reply (see mailbox.h). There is no
 *     need to wait between steps 4 and 5. A failure raises NPU_IRQ_HALT.
 */
#ifndef NPU_HW_REGISTERS_H
#define NPU_HW_REGISTERS_H

#include "pci_ids.h"
#include "types.h"

#define NPU_BAR_SIZE			0x10000
/* The registers fill the lower half of the BAR, and MSI-X has the upper. */
#define NPU_REGISTERS_SIZE		0x8000
#define NPU_MSIX_TABLE_OFFSET		0x8000
#define NPU_MSIX_PBA_OFFSET		0xc000
#define NPU_MSIX_VECTORS		1
/* The width of the bus addresses that the device can reach. */
#define NPU_DMA_BITS			52

#define NPU_REG_GONE			0xffffffffu

/* Identity and configuration: read-only, and constant. */
#define NPU_REG_ID			0x000
#define   NPU_ID			0x3155504e	/* "NPU1" */
#define NPU_REG_REVISION		0x004
#define   NPU_REVISION			1
#define NPU_REG_COMMAND_SET		0x008	/* NPU_COMMAND_SET_VERSION */
#define NPU_REG_FEATURES		0x00c	/* feature bits of commands.h */
#define NPU_REG_SRAM_SIZE		0x010	/* bytes, a multiple of 4 KiB */
#define NPU_REG_MACS			0x014	/* 8-bit multiply-adds a cycle */
#define NPU_REG_CLOCK_MHZ		0x018
#define NPU_REG_BANDWIDTH_MBPS		0x01c	/* 10^6 bytes a second */
#define NPU_REG_THREADS			0x020	/* host threads of the emulator */
#define NPU_REG_CORES			0x024	/* kernel cores */

#define NPU_SRAM_SIZE_MIN		0x00010000
#define NPU_SRAM_SIZE_MAX		0x04000000

/*
 * Stops the core and the engines, clears SRAM and the TLB, and zeroes every
 * register from here on but NPU_REG_PROGRESS and NPU_REG_DEBUG. It reads
 * NPU_RESET_DEVICE until that is done, and writes to other registers are
 * ignored meanwhile. Afterwards the device makes no access to memory until it
 * is booted.
 */
#define NPU_REG_RESET			0x100
#define   NPU_RESET_DEVICE		0x1

/*
 * NPU_BOOT_START copies the image at NPU_REG_BOOT_ADDRESS into the core's RAM,
 * latches NPU_REG_WINDOW_* and starts the core. It works once after each
 * reset. The image's memory is free again when the core has left NPU_CORE_OFF.
 */
#define NPU_REG_BOOT			0x104
#define   NPU_BOOT_START		0x1
#define NPU_REG_BOOT_ADDRESS_LO		0x108
#define NPU_REG_BOOT_ADDRESS_HI		0x10c
#define NPU_REG_BOOT_SIZE		0x110

/* The only host memory that the core can reach. The address is 4-byte aligned. */
#define NPU_REG_WINDOW_ADDRESS_LO	0x118
#define NPU_REG_WINDOW_ADDRESS_HI	0x11c
#define NPU_REG_WINDOW_SIZE		0x120

/* Any write interrupts the core, which then looks at the shared buffer. */
#define NPU_REG_DOORBELL		0x200

/*
 * A source sets its bit in NPU_REG_IRQ_STATUS; writing ones clears them. The
 * device sends MSI-X vector 0 each time that an enabled source fires, even if
 * its bit was already set, and when a source is enabled while its bit is set.
 * So clear the bit first, and then drain the mailbox.
 */
#define NPU_REG_IRQ_STATUS		0x204
#define NPU_REG_IRQ_ENABLE		0x208
#define   NPU_IRQ_MAILBOX		0x1	/* there are new replies */
#define   NPU_IRQ_HALT			0x2	/* the core halted or did not boot */
#define   NPU_IRQ_ALL			0x3

/*
 * For the host's watchdog; read-only, and independent of the firmware.
 *
 * NPU_REG_PROGRESS wraps around. It advances whenever a job gets on or off the
 * engines, with every command, and with every bounded piece of a long command.
 * NPU_REG_ACTIVE_QUEUE and NPU_REG_ACTIVE_JOB name the job on the engines. They
 * belong together if NPU_REG_PROGRESS is the same before and after.
 */
#define NPU_REG_PROGRESS		0x300
#define NPU_REG_ACTIVE_QUEUE		0x304	/* zero while the engines are idle */
#define   NPU_ACTIVE_VALID		0x80000000u
#define   NPU_ACTIVE_QUEUE_MASK		0x0000ffffu
#define NPU_REG_ACTIVE_JOB		0x308

/*
 * Read-only. While a debugger is attached, or a job is held for one, the core
 * and the engines may stand still for any time, so a watchdog must not count it.
 */
#define NPU_REG_DEBUG			0x30c
#define   NPU_DEBUG_ACTIVE		0x1

/* The control core; read-only. The addresses are those of npu.elf. */
#define NPU_REG_CORE_STATE		0x400	/* enum npu_core_state */
#define NPU_REG_CORE_PC			0x404	/* where it last slept or yielded */
#define NPU_REG_TRAP_PC			0x408	/* mepc, once it has halted */
#define NPU_REG_TRAP_CAUSE		0x40c	/* mcause: enum npu_trap_cause */
#define NPU_REG_TRAP_VALUE		0x410	/* mtval */

enum npu_core_state {
	NPU_CORE_OFF = 0,
	NPU_CORE_RUNNING = 1,
	/* It trapped, and NPU_REG_TRAP_* say where. Only a reset restarts it. */
	NPU_CORE_HALTED = 2,
	/* The image could not be read, or npu_firmware_check() refused it. */
	NPU_CORE_BOOT_FAILED = 3,
};

#endif /* NPU_HW_REGISTERS_H */
