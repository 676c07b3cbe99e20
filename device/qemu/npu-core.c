/*
 * libnpu-sim in QEMU, on any bus
 *
 * The NPU runs on threads of the library's own. One of them, the device
 * thread, calls the npu_host_*() functions, and never takes the BQL. Everything
 * else here runs under the BQL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "migration/blocker.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qemu/error-report.h"
#include "qemu/rcu.h"
#include "npu-core.h"
#include "registers.h"

/* libnpu-sim parses these, and has their defaults. */
static const char *const npu_keys[NPU_SETTINGS] = {
    "sram", "macs", "clock", "bandwidth", "threads", "simd", "trace",
    "cores", "check", "gdb",
};

static void npu_host_thread_start(void *opaque)
{
    rcu_register_thread();
}

static void npu_host_thread_exit(void *opaque)
{
    rcu_unregister_thread();
}

static bool npu_host_read(void *opaque, uint64_t addr, void *data, size_t size)
{
    NpuCore *core = opaque;

    return npu_dma_read(&core->dma, addr, data, size);
}

static bool npu_host_write(void *opaque, uint64_t addr, const void *data,
                           size_t size)
{
    NpuCore *core = opaque;

    return npu_dma_write(&core->dma, addr, data, size);
}

static void *npu_host_map(void *opaque, uint64_t addr, size_t *size,
                          bool writable)
{
    NpuCore *core = opaque;

    return npu_dma_map(&core->dma, addr, size, writable);
}

static void npu_host_unmap(void *opaque, void *ram, size_t size, bool writable)
{
    NpuCore *core = opaque;

    npu_dma_unmap(&core->dma, ram, size, writable);
}

static void npu_host_interrupt(void *opaque)
{
    NpuCore *core = opaque;

    qemu_bh_schedule(core->interrupt_bh);
}

static void npu_host_log(void *opaque, const char *line)
{
    NpuCore *core = opaque;

    info_report("%s: %s", core->dev->id ?: "npu", line);
}

static void npu_wait_for_pause(void *sim)
{
    npu_sim_pause(sim);
}

void npu_core_set_enabled(NpuCore *core, bool enabled)
{
    bool paused = !enabled || !runstate_is_running();

    core->enabled = enabled;
    if (core->paused == paused) {
        return;
    }
    core->paused = paused;
    if (!paused) {
        npu_sim_resume(core->sim);
    } else if (core->dma.iotlb) {
        npu_iotlb_serve_during(core->dma.iotlb, npu_wait_for_pause, core->sim);
    } else {
        npu_sim_pause(core->sim);
    }
}

static void npu_vm_state_changed(void *opaque, bool running, RunState state)
{
    NpuCore *core = opaque;

    npu_core_set_enabled(core, core->enabled);
}

void npu_core_reset(NpuCore *core)
{
    npu_core_set_enabled(core, false);
    npu_sim_reset(core->sim);
    qemu_bh_cancel(core->interrupt_bh);
}

static uint64_t npu_register_read(void *opaque, hwaddr addr, unsigned size)
{
    NpuCore *core = opaque;

    return npu_sim_read32(core->sim, addr);
}

static void npu_register_write(void *opaque, hwaddr addr, uint64_t val,
                               unsigned size)
{
    NpuCore *core = opaque;

    npu_sim_write32(core->sim, addr, val);
}

static const MemoryRegionOps npu_register_ops = {
    .read = npu_register_read,
    .write = npu_register_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 4, .max_access_size = 4 },
};

static void npu_add_key(GString *config, const char *key, const char *value)
{
    if (value) {
        g_string_append_printf(config, "%s%s=%s", config->len ? "," : "", key,
                               value);
    }
}

static npu_sim *npu_create_sim(NpuCore *core, Error **errp)
{
    const npu_sim_host host = {
        .size = sizeof(host),
        .opaque = core,
        .thread_start = npu_host_thread_start,
        .thread_exit = npu_host_thread_exit,
        .read = npu_host_read,
        .write = npu_host_write,
        .map = npu_host_map,
        .unmap = npu_host_unmap,
        .interrupt = npu_host_interrupt,
        .log = npu_host_log,
    };
    g_autoptr(GString) config = g_string_new("");
    npu_sim_error error;
    npu_sim *sim;

    for (int i = 0; i < NPU_SETTINGS; i++) {
        npu_add_key(config, npu_keys[i], core->settings[i]);
    }
    npu_add_key(config, "fault", core->first_faults);

    sim = npu_sim_create(config->str, &host, &error);
    if (!sim) {
        error_setg(errp, "%s", error.message);
    }
    return sim;
}

bool npu_core_realize(NpuCore *core, DeviceState *dev, AddressSpace *as,
                      QEMUBHFunc *interrupt, Error **errp)
{
    error_setg(&core->migration_blocker,
               "the NPU does not support migration or snapshots; "
               "remove it with device_del first");
    if (migrate_add_blocker(&core->migration_blocker, errp) < 0) {
        return false;
    }

    core->dev = dev;
    core->dma.as = as;
    core->sim = npu_create_sim(core, errp);
    if (!core->sim) {
        migrate_del_blocker(&core->migration_blocker);
        return false;
    }

    npu_core_set_enabled(core, false);
    memory_region_init_io(&core->registers, OBJECT(dev), &npu_register_ops,
                          core, "npu-registers", NPU_REGISTERS_SIZE);
    core->interrupt_bh = qemu_bh_new_guarded(interrupt, dev,
                                             &dev->mem_reentrancy_guard);
    core->vm_state_entry =
        qemu_add_vm_change_state_handler(npu_vm_state_changed, core);
    return true;
}

void npu_core_unrealize(NpuCore *core)
{
    qemu_del_vm_change_state_handler(core->vm_state_entry);
    npu_core_set_enabled(core, false);
    g_clear_pointer(&core->sim, npu_sim_destroy);
    g_clear_pointer(&core->dma.iotlb, npu_iotlb_free);
    qemu_bh_delete(core->interrupt_bh);
    migrate_del_blocker(&core->migration_blocker);
}

/* Each property's opaque pointer is the offset of its string in the device. */
static char **npu_string_at(Object *obj, void *offset)
{
    return (void *)obj + GPOINTER_TO_SIZE(offset);
}

static void npu_get_string(Object *obj, Visitor *v, const char *name,
                           void *offset, Error **errp)
{
    char *text = *npu_string_at(obj, offset) ?: (char *)"";

    visit_type_str(v, name, &text, errp);
}

static void npu_set_string(Object *obj, Visitor *v, const char *name,
                           void *offset, Error **errp)
{
    char *text;

    if (DEVICE(obj)->realized) {
        qdev_prop_set_after_realize(DEVICE(obj), name, errp);
    } else if (visit_type_str(v, name, &text, errp)) {
        g_free(*npu_string_at(obj, offset));
        *npu_string_at(obj, offset) = text;
    }
}

static void npu_release_string(Object *obj, const char *name, void *offset)
{
    g_free(*npu_string_at(obj, offset));
}

static void npu_set_fault(Object *obj, Visitor *v, const char *name,
                          void *offset, Error **errp)
{
    NpuCore *core = container_of(npu_string_at(obj, offset), NpuCore,
                                 first_faults);
    g_autofree char *faults = NULL;
    npu_sim_error error;

    if (!core->sim) {
        npu_set_string(obj, v, name, offset, errp);
    } else if (visit_type_str(v, name, &faults, errp) &&
               !npu_sim_inject(core->sim, faults, &error)) {
        error_setg(errp, "%s", error.message);
    }
}

void npu_core_class_init(DeviceClass *dc, size_t offset)
{
    ObjectClass *oc = OBJECT_CLASS(dc);

    dc->desc = "Neural processing unit";
    set_bit(DEVICE_CATEGORY_MISC, dc->categories);
    for (int i = 0; i < NPU_SETTINGS; i++) {
        object_class_property_add(oc, npu_keys[i], "str", npu_get_string,
            npu_set_string, npu_release_string,
            GSIZE_TO_POINTER(offset + offsetof(NpuCore, settings[i])));
    }
    object_class_property_add(oc, "fault", "str", NULL, npu_set_fault,
        npu_release_string,
        GSIZE_TO_POINTER(offset + offsetof(NpuCore, first_faults)));
    object_class_property_set_description(oc, "fault",
        "faults to inject, as NAME[@N[xCOUNT]]+...; qom-set adds more");
}
