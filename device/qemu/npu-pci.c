/*
 * -device npu: the NPU as a PCI Express function
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/address-spaces.h"
#include "hw/pci/msix.h"
#include "hw/pci/pci_device.h"
#include "hw/pci/pcie.h"
#include "qapi/error.h"
#include "qemu/range.h"
#include "npu-core.h"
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
    NpuCore core;
    MemoryRegion bar;
};

static void npu_interrupt_bh(void *opaque)
{
    PCIDevice *pci = opaque;

    if (msix_enabled(pci)) {
        msix_notify(pci, 0);
    }
}

/* The device works only as a bus master in D0. */
static void npu_update_enabled(NpuState *npu)
{
    PCIDevice *pci = PCI_DEVICE(npu);
    NpuDma *dma = &npu->core.dma;
    bool master = pci_get_word(pci->config + PCI_COMMAND) & PCI_COMMAND_MASTER;
    bool d0 = !(pci_get_word(pci->config + NPU_PM_CTRL) &
                PCI_PM_CTRL_STATE_MASK);

    /* An IOMMU may be created after us, so realize is too early to ask. */
    if (master && d0 && !dma->iotlb &&
        pci_device_iommu_address_space(pci) != &address_space_memory) {
        dma->iotlb = npu_iotlb_new(dma->as);
    }
    npu_core_set_enabled(&npu->core, master && d0);
}

static void npu_config_write(PCIDevice *pci, uint32_t addr, uint32_t val,
                             int len)
{
    NpuState *npu = NPU(pci);

    /* Pause first, so that no access in flight finds the bus gone. */
    if (range_covers_byte(addr, len, PCI_COMMAND)) {
        npu_core_set_enabled(&npu->core, false);
    }
    pci_default_write_config(pci, addr, val, len);
    pcie_cap_flr_write_config(pci, addr, val, len);
    npu_update_enabled(npu);
}

/* The PCI core clears bus-master next, so the device stays disabled. */
static void npu_reset_hold(Object *obj, ResetType type)
{
    npu_core_reset(&NPU(obj)->core);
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

    npu_core_unrealize(&npu->core);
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

    if (!npu_core_realize(&npu->core, DEVICE(pci), pci_get_address_space(pci),
                          npu_interrupt_bh, errp)) {
        return;
    }

    pci_config_set_vendor_id(pci->config, npu->vendor_id);
    pci_config_set_device_id(pci->config, npu->device_id);
    memory_region_init(&npu->bar, OBJECT(npu), "npu", NPU_BAR_SIZE);
    memory_region_add_subregion(&npu->bar, 0, &npu->core.registers);
    if (!npu_init_capabilities(npu, errp)) {
        npu_core_unrealize(&npu->core);
        return;
    }
    pci_register_bar(pci, 0, PCI_BASE_ADDRESS_SPACE_MEMORY |
                     PCI_BASE_ADDRESS_MEM_TYPE_64, &npu->bar);
}

static const Property npu_properties[] = {
    DEFINE_PROP_UINT16("vendor-id", NpuState, vendor_id, NPU_PCI_VENDOR_ID),
    DEFINE_PROP_UINT16("device-id", NpuState, device_id, NPU_PCI_DEVICE_ID),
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
    device_class_set_props(dc, npu_properties);
    npu_core_class_init(dc, offsetof(NpuState, core));
}

static const TypeInfo npu_types[] = {
    {
        .name = TYPE_NPU,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(NpuState),
        .class_init = npu_class_init,
        .interfaces = (InterfaceInfo[]) {
            { INTERFACE_PCIE_DEVICE },
            { },
        },
    },
};

DEFINE_TYPES(npu_types)
