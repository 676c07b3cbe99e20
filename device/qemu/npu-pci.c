/*
 * -device npu: the PCI Express function around libnpu-sim
 *
 * The NPU runs on threads of the library's own. One of them, the device
 * thread, calls the npu_host_*() functions, and never takes the BQL. Everything
 * else here runs under the BQL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/address-spaces.h"
#include "hw/pci/msix.h"
#include "hw/pci/pci_device.h"
#include "hw/pci/pcie.h"
#include "hw/qdev-properties.h"
#include "migration/blocker.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/main-loop.h"
#include "qemu/range.h"
#include "qemu/rcu.h"
#include "system/runstate.h"
#include "npu-dma.h"
#include "npu_sim.h"
#include "registers.h"

#define TYPE_NPU "npu"
OBJECT_DECLARE_SIMPLE_TYPE(NpuState, NPU)

#define NPU_PM_OFFSET 0x40
#define NPU_PM_CTRL (NPU_PM_OFFSET + PCI_PM_CTRL)
#define NPU_EXPRESS_OFFSET 0x80

struct NpuState {
    PCIDevice parent_obj;

    uint16_t vendor_id;
    uint16_t device_id;
    char *sram;
    char *macs;
    char *clock;
    char *bandwidth;
    char *threads;
    char *simd;
    char *trace;
    char *first_faults;

    npu_sim *sim;
    bool paused;
    NpuDma dma;
    MemoryRegion bar;
    MemoryRegion registers;
    QEMUBH *interrupt_bh;
    VMChangeStateEntry *vm_state_entry;
    Error *migration_blocker;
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
    NpuState *npu = opaque;

    return npu_dma_read(&npu->dma, addr, data, size);
}

static bool npu_host_write(void *opaque, uint64_t addr, const void *data,
                           size_t size)
{
    NpuState *npu = opaque;

    return npu_dma_write(&npu->dma, addr, data, size);
}

static void *npu_host_map(void *opaque, uint64_t addr, size_t *size,
                          bool writable)
{
    NpuState *npu = opaque;

    return npu_dma_map(&npu->dma, addr, size, writable);
}

static void npu_host_unmap(void *opaque, void *ram, size_t size, bool writable)
{
    NpuState *npu = opaque;

    npu_dma_unmap(&npu->dma, ram, size, writable);
}

static void npu_host_interrupt(void *opaque)
{
    NpuState *npu = opaque;

    qemu_bh_schedule(npu->interrupt_bh);
}

static void npu_host_log(void *opaque, const char *line)
{
    DeviceState *dev = opaque;

    info_report("%s: %s", dev->id ?: TYPE_NPU, line);
}

static void npu_interrupt_bh(void *opaque)
{
    PCIDevice *pci = opaque;

    if (msix_enabled(pci)) {
        msix_notify(pci, 0);
    }
}

static void npu_wait_for_pause(void *sim)
{
    npu_sim_pause(sim);
}

/* Once it is paused, the device holds no mapping and makes no callback. */
static void npu_set_paused(NpuState *npu, bool paused)
{
    if (npu->paused == paused) {
        return;
    }
    npu->paused = paused;
    if (!paused) {
        npu_sim_resume(npu->sim);
    } else if (npu->dma.iotlb) {
        npu_iotlb_serve_during(npu->dma.iotlb, npu_wait_for_pause, npu->sim);
    } else {
        npu_sim_pause(npu->sim);
    }
}

/* The device works only as a bus master, in D0, in a running machine. */
static void npu_update_paused(NpuState *npu)
{
    PCIDevice *pci = PCI_DEVICE(npu);
    bool master = pci_get_word(pci->config + PCI_COMMAND) & PCI_COMMAND_MASTER;
    bool d0 = !(pci_get_word(pci->config + NPU_PM_CTRL) &
                PCI_PM_CTRL_STATE_MASK);
    bool works = master && d0 && runstate_is_running();

    /* An IOMMU may be created after us, so realize is too early to ask. */
    if (works && !npu->dma.iotlb &&
        pci_device_iommu_address_space(pci) != &address_space_memory) {
        npu->dma.iotlb = npu_iotlb_new(npu->dma.as);
    }
    npu_set_paused(npu, !works);
}

static void npu_vm_state_changed(void *opaque, bool running, RunState state)
{
    npu_update_paused(opaque);
}

static void npu_config_write(PCIDevice *pci, uint32_t addr, uint32_t val,
                             int len)
{
    NpuState *npu = NPU(pci);

    /* Pause first, so that no access in flight finds the bus gone. */
    if (range_covers_byte(addr, len, PCI_COMMAND)) {
        npu_set_paused(npu, true);
    }
    pci_default_write_config(pci, addr, val, len);
    pcie_cap_flr_write_config(pci, addr, val, len);
    npu_update_paused(npu);
}

static uint64_t npu_register_read(void *opaque, hwaddr addr, unsigned size)
{
    NpuState *npu = opaque;

    return npu_sim_read32(npu->sim, addr);
}

static void npu_register_write(void *opaque, hwaddr addr, uint64_t val,
                               unsigned size)
{
    NpuState *npu = opaque;

    npu_sim_write32(npu->sim, addr, val);
}

static const MemoryRegionOps npu_register_ops = {
    .read = npu_register_read,
    .write = npu_register_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 4, .max_access_size = 4 },
};

static void npu_reset_hold(Object *obj, ResetType type)
{
    NpuState *npu = NPU(obj);

    /* The PCI core clears bus-master next, so the device stays paused. */
    npu_set_paused(npu, true);
    npu_sim_reset(npu->sim);
    qemu_bh_cancel(npu->interrupt_bh);
}

static void npu_add_key(GString *config, const char *key, const char *value)
{
    if (value) {
        g_string_append_printf(config, "%s%s=%s", config->len ? "," : "", key,
                               value);
    }
}

static npu_sim *npu_create_sim(NpuState *npu, Error **errp)
{
    const npu_sim_host host = {
        .size = sizeof(host),
        .opaque = npu,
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

    npu_add_key(config, "sram", npu->sram);
    npu_add_key(config, "macs", npu->macs);
    npu_add_key(config, "clock", npu->clock);
    npu_add_key(config, "bandwidth", npu->bandwidth);
    npu_add_key(config, "threads", npu->threads);
    npu_add_key(config, "simd", npu->simd);
    npu_add_key(config, "trace", npu->trace);
    npu_add_key(config, "fault", npu->first_faults);

    sim = npu_sim_create(config->str, &host, &error);
    if (!sim) {
        error_setg(errp, "%s", error.message);
    }
    return sim;
}

static bool npu_init_capabilities(NpuState *npu, Error **errp)
{
    PCIDevice *pci = PCI_DEVICE(npu);

    if (pci_pm_init(pci, NPU_PM_OFFSET, errp) < 0) {
        return false;
    }
    pci_set_word(pci->config + NPU_PM_OFFSET + PCI_PM_PMC, PCI_PM_CAP_VER_1_2);
    pci_set_word(pci->config + NPU_PM_CTRL, PCI_PM_CTRL_NO_SOFT_RESET);
    pci_set_word(pci->wmask + NPU_PM_CTRL, PCI_PM_CTRL_STATE_MASK);

    if (pcie_endpoint_cap_init(pci, NPU_EXPRESS_OFFSET) < 0) {
        error_setg(errp, "cannot add the PCI Express capability");
        return false;
    }
    pcie_cap_flr_init(pci);

    if (msix_init(pci, NPU_MSIX_VECTORS, &npu->bar, 0, NPU_MSIX_TABLE_OFFSET,
                  &npu->bar, 0, NPU_MSIX_PBA_OFFSET, 0, errp) < 0) {
        pcie_cap_exit(pci);
        return false;
    }
    msix_vector_use(pci, 0);
    return true;
}

static void npu_exit(PCIDevice *pci)
{
    NpuState *npu = NPU(pci);

    if (npu->sim) {
        qemu_del_vm_change_state_handler(npu->vm_state_entry);
        npu_set_paused(npu, true);
        g_clear_pointer(&npu->sim, npu_sim_destroy);
    }
    g_clear_pointer(&npu->dma.iotlb, npu_iotlb_free);
    qemu_bh_delete(npu->interrupt_bh);
    migrate_del_blocker(&npu->migration_blocker);
    msix_unuse_all_vectors(pci);
    msix_uninit(pci, &npu->bar, &npu->bar);
    pcie_cap_exit(pci);
}

static void npu_realize(PCIDevice *pci, Error **errp)
{
    NpuState *npu = NPU(pci);

    if (!pci_bus_is_express(pci_get_bus(pci))) {
        error_setg(errp, "the NPU needs a PCI Express bus, such as that of a "
                   "pcie-root-port on -machine q35");
        return;
    }

    pci_config_set_vendor_id(pci->config, npu->vendor_id);
    pci_config_set_device_id(pci->config, npu->device_id);
    memory_region_init(&npu->bar, OBJECT(npu), "npu", NPU_BAR_SIZE);
    memory_region_init_io(&npu->registers, OBJECT(npu), &npu_register_ops, npu,
                          "npu-registers", NPU_REGISTERS_SIZE);
    memory_region_add_subregion(&npu->bar, 0, &npu->registers);
    if (!npu_init_capabilities(npu, errp)) {
        return;
    }

    npu->dma.as = pci_get_address_space(pci);
    npu->interrupt_bh = qemu_bh_new_guarded(npu_interrupt_bh, npu,
                                            &DEVICE(npu)->mem_reentrancy_guard);

    error_setg(&npu->migration_blocker,
               "the NPU does not support migration or snapshots; "
               "remove it with device_del first");
    if (migrate_add_blocker(&npu->migration_blocker, errp) == 0) {
        npu->sim = npu_create_sim(npu, errp);
    }
    if (!npu->sim) {
        npu_exit(pci);
        return;
    }

    npu_set_paused(npu, true);
    npu->vm_state_entry =
        qemu_add_vm_change_state_handler(npu_vm_state_changed, npu);
    pci_register_bar(pci, 0, PCI_BASE_ADDRESS_SPACE_MEMORY |
                     PCI_BASE_ADDRESS_MEM_TYPE_64, &npu->bar);
}

static void npu_set_fault(Object *obj, const char *faults, Error **errp)
{
    NpuState *npu = NPU(obj);
    npu_sim_error error;

    if (!npu->sim) {
        g_free(npu->first_faults);
        npu->first_faults = g_strdup(faults);
    } else if (!npu_sim_inject(npu->sim, faults, &error)) {
        error_setg(errp, "%s", error.message);
    }
}

static const Property npu_properties[] = {
    DEFINE_PROP_UINT16("vendor-id", NpuState, vendor_id, NPU_PCI_VENDOR_ID),
    DEFINE_PROP_UINT16("device-id", NpuState, device_id, NPU_PCI_DEVICE_ID),
    /* libnpu-sim parses these, and has their defaults. */
    DEFINE_PROP_STRING("sram", NpuState, sram),
    DEFINE_PROP_STRING("macs", NpuState, macs),
    DEFINE_PROP_STRING("clock", NpuState, clock),
    DEFINE_PROP_STRING("bandwidth", NpuState, bandwidth),
    DEFINE_PROP_STRING("threads", NpuState, threads),
    DEFINE_PROP_STRING("simd", NpuState, simd),
    DEFINE_PROP_STRING("trace", NpuState, trace),
};

static void npu_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(oc);

    pc->realize = npu_realize;
    pc->exit = npu_exit;
    pc->config_write = npu_config_write;
    pc->class_id = NPU_PCI_CLASS;
    pc->revision = NPU_REVISION;
    RESETTABLE_CLASS(oc)->phases.hold = npu_reset_hold;
    dc->desc = "Neural processing unit";
    set_bit(DEVICE_CATEGORY_MISC, dc->categories);
    device_class_set_props(dc, npu_properties);

    object_class_property_add_str(oc, "fault", NULL, npu_set_fault);
    object_class_property_set_description(oc, "fault",
        "faults to inject, as NAME[@N[xCOUNT]]+...; qom-set adds more");
}

static void npu_finalize(Object *obj)
{
    g_free(NPU(obj)->first_faults);
}

static const TypeInfo npu_types[] = {
    {
        .name = TYPE_NPU,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(NpuState),
        .instance_finalize = npu_finalize,
        .class_init = npu_class_init,
        .interfaces = (InterfaceInfo[]) {
            { INTERFACE_PCIE_DEVICE },
            { },
        },
    },
};

DEFINE_TYPES(npu_types)
