/*
 * -device npu-platform: the NPU as a node of the machine's device tree
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/address-spaces.h"
#include "hw/arm/fdt.h"
#include "hw/irq.h"
#include "system/device_tree.h"
#include "npu-core.h"
#include "npu-platform.h"
#include "platform.h"
#include "registers.h"

OBJECT_DECLARE_SIMPLE_TYPE(NpuPlatformState, NPU_PLATFORM)

struct NpuPlatformState {
    SysBusDevice parent_obj;

    NpuCore core;
    MemoryRegion window;
    MemoryRegion control;
    qemu_irq irq;
};

typedef struct NpuPlace {
    hwaddr base;
    int spi;
} NpuPlace;

static unsigned npu_count;
static GArray *npu_places;      /* while the tree is being made */

static gint npu_highest_first(gconstpointer a, gconstpointer b)
{
    return ((const NpuPlace *)a)->base < ((const NpuPlace *)b)->base ? 1 : -1;
}

static void npu_platform_describe(void *fdt, const char *parent, hwaddr base,
                                  int spi)
{
    g_autofree char *node = g_strdup_printf("%s/npu@%" PRIx64, parent, base);

    qemu_fdt_add_subnode(fdt, node);
    qemu_fdt_setprop_string(fdt, node, "compatible", NPU_DT_COMPATIBLE);
    qemu_fdt_setprop_cells(fdt, node, "reg", base, NPU_BAR_SIZE);
    qemu_fdt_setprop_cells(fdt, node, "interrupts", GIC_FDT_IRQ_TYPE_SPI, spi,
                           GIC_FDT_IRQ_FLAGS_EDGE_LO_HI);
    qemu_fdt_setprop(fdt, node, "dma-coherent", NULL, 0);
}

/*
 * Linux numbers the devices in the tree's order, which should be that of the
 * command line, and so of their addresses. We are called in any order, and a
 * new node goes in front.
 */
void npu_platform_add_fdt_node(void *fdt, const char *parent, hwaddr base,
                               int spi)
{
    NpuPlace place = { base, spi };

    if (!npu_places) {
        npu_places = g_array_new(false, false, sizeof(place));
    }
    g_array_append_val(npu_places, place);
    if (npu_places->len < npu_count) {
        return;
    }

    g_array_sort(npu_places, npu_highest_first);
    for (unsigned i = 0; i < npu_count; i++) {
        place = g_array_index(npu_places, NpuPlace, i);
        npu_platform_describe(fdt, parent, place.base, place.spi);
    }
    g_clear_pointer(&npu_places, g_array_unref);
}

static void npu_platform_interrupt(void *opaque)
{
    qemu_irq_pulse(NPU_PLATFORM(opaque)->irq);
}

static uint64_t npu_control_read(void *opaque, hwaddr addr, unsigned size)
{
    NpuCore *core = opaque;

    return core->enabled ? NPU_BUS_MASTER : 0;
}

static void npu_control_write(void *opaque, hwaddr addr, uint64_t val,
                              unsigned size)
{
    if (val & NPU_BUS_RESET) {
        npu_core_reset(opaque);
    }
    npu_core_set_enabled(opaque, val & NPU_BUS_MASTER);
}

static const MemoryRegionOps npu_control_ops = {
    .read = npu_control_read,
    .write = npu_control_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 4, .max_access_size = 4 },
};

static void npu_platform_reset_hold(Object *obj, ResetType type)
{
    npu_core_reset(&NPU_PLATFORM(obj)->core);
}

static void npu_platform_realize(DeviceState *dev, Error **errp)
{
    NpuPlatformState *npu = NPU_PLATFORM(dev);

    if (!npu_core_realize(&npu->core, dev, &address_space_memory,
                          npu_platform_interrupt, errp)) {
        return;
    }

    memory_region_init(&npu->window, OBJECT(dev), "npu", NPU_BAR_SIZE);
    memory_region_init_io(&npu->control, OBJECT(dev), &npu_control_ops,
                          &npu->core, "npu-bus-control", 4);
    memory_region_add_subregion(&npu->window, 0, &npu->core.registers);
    memory_region_add_subregion(&npu->window, NPU_REG_BUS_CONTROL,
                                &npu->control);
    sysbus_init_mmio(SYS_BUS_DEVICE(dev), &npu->window);
    sysbus_init_irq(SYS_BUS_DEVICE(dev), &npu->irq);
    npu_count++;
}

static void npu_platform_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);

    dc->realize = npu_platform_realize;
    dc->hotpluggable = false;
    RESETTABLE_CLASS(oc)->phases.hold = npu_platform_reset_hold;
    npu_core_class_init(dc, offsetof(NpuPlatformState, core));
}

static const TypeInfo npu_platform_types[] = {
    {
        .name = TYPE_NPU_PLATFORM,
        .parent = TYPE_DYNAMIC_SYS_BUS_DEVICE,
        .instance_size = sizeof(NpuPlatformState),
        .class_init = npu_platform_class_init,
    },
};

DEFINE_TYPES(npu_platform_types)
