/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The NPU as a block in a system on a chip, which a device tree describes.
 *
 * Its window has the size and the registers of BAR 0. The interrupt is one wire
 * with a rising edge for each message. One more register stands where MSI-X
 * would, and does what PCI's configuration space does. It belongs to the bus,
 * so it answers even when the device does not.
 */
#ifndef NPU_HW_PLATFORM_H
#define NPU_HW_PLATFORM_H

#define NPU_DT_COMPATIBLE		"npu-stack,npu"

/* Zero after the machine's reset. A write is complete when the next read returns. */
#define NPU_REG_BUS_CONTROL		0x8000
/* While this is clear the device stands still, and reaches no memory. */
#define   NPU_BUS_MASTER		0x1
/* Resets the device, whatever its state. Reads as zero. */
#define   NPU_BUS_RESET			0x2

#endif /* NPU_HW_PLATFORM_H */
