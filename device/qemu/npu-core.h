/*
 * libnpu-sim in QEMU, on any bus
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_MISC_NPU_CORE_H
#define HW_MISC_NPU_CORE_H

#include "hw/qdev-properties.h"
#include "qemu/main-loop.h"
#include "system/runstate.h"
#include "npu-dma.h"
#include "npu_sim.h"

#define NPU_SETTINGS 10

typedef struct NpuCore {
    char *settings[NPU_SETTINGS];
    char *first_faults;

    DeviceState *dev;
    npu_sim *sim;
    bool enabled;               /* by its bus */
    bool paused;
    NpuDma dma;
    MemoryRegion registers;
    QEMUBH *interrupt_bh;
    VMChangeStateEntry *vm_state_entry;
    Error *migration_blocker;
} NpuCore;

/* Adds the properties, for a device that has its NpuCore at @offset. */
void npu_core_class_init(DeviceClass *dc, size_t offset);

/*
 * Makes the device, which is not yet enabled, and @core->registers. It reaches
 * memory through @as. @interrupt is called with @dev, under the BQL.
 */
bool npu_core_realize(NpuCore *core, DeviceState *dev, AddressSpace *as,
                      QEMUBHFunc *interrupt, Error **errp);
void npu_core_unrealize(NpuCore *core);

/*
 * The device works only while it is enabled and the machine runs. Otherwise it
 * holds no mapping, and makes no access.
 */
void npu_core_set_enabled(NpuCore *core, bool enabled);

/* Also disables the device. */
void npu_core_reset(NpuCore *core);

#endif
