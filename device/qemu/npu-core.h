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

typedef struct NpuCore {
    char *sram;
    char *macs;
    char *clock;
    char *bandwidth;
    char *threads;
    char *simd;
    char *trace;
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

/* libnpu-sim parses these, and has their defaults. */
#define DEFINE_NPU_PROPERTIES(state)                                \
    DEFINE_PROP_STRING("sram", state, core.sram),                   \
    DEFINE_PROP_STRING("macs", state, core.macs),                   \
    DEFINE_PROP_STRING("clock", state, core.clock),                 \
    DEFINE_PROP_STRING("bandwidth", state, core.bandwidth),         \
    DEFINE_PROP_STRING("threads", state, core.threads),             \
    DEFINE_PROP_STRING("simd", state, core.simd),                   \
    DEFINE_PROP_STRING("trace", state, core.trace)

/* Adds the property "fault", for a device that has its NpuCore at @offset. */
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
