/*
 * The NPU's bus-master access, which reaches RAM and nothing else
 *
 * pci_dma_map() and pci_dma_rw() will not do: given MMIO they take the BQL and
 * run another device's handlers on our thread.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/rcu.h"
#include "npu-dma.h"

MemoryRegion *npu_dma_find_ram(AddressSpace *as, hwaddr addr, hwaddr *offset,
                               hwaddr *len, bool is_write)
{
    const MemTxAttrs attrs = { .memory = true };
    MemoryRegion *mr;

    RCU_READ_LOCK_GUARD();
    mr = address_space_translate(as, addr, offset, len, is_write, attrs);
    if (!memory_region_is_ram(mr) ||
        !memory_access_is_direct(mr, is_write, attrs)) {
        return NULL;
    }
    memory_region_ref(mr);
    return mr;
}

void *npu_dma_map(NpuDma *dma, hwaddr addr, size_t *size, bool is_write)
{
    hwaddr len = *size;
    hwaddr offset;
    MemoryRegion *mr;

    if (dma->iotlb) {
        mr = npu_iotlb_translate(dma->iotlb, addr, &offset, &len, is_write);
    } else {
        mr = npu_dma_find_ram(dma->as, addr, &offset, &len, is_write);
    }
    if (!mr) {
        return NULL;
    }
    *size = len;
    return (uint8_t *)memory_region_get_ram_ptr(mr) + offset;
}

void npu_dma_unmap(NpuDma *dma, void *ram, size_t size, bool is_write)
{
    /* Drops the reference, and any code that TCG translated from there. */
    address_space_unmap(dma->as, ram, size, is_write, size);
}

/* The widest unit that is aligned at @ram and fits in @size. */
static size_t unit_size(const void *ram, size_t size)
{
    if (size >= 8 && QEMU_PTR_IS_ALIGNED(ram, 8)) {
        return 8;
    }
    return size >= 4 && QEMU_PTR_IS_ALIGNED(ram, 4) ? 4 : 1;
}

static void load_units(uint8_t *data, uint8_t *ram, size_t size)
{
    size_t unit;

    for (; size; size -= unit, ram += unit, data += unit) {
        unit = unit_size(ram, size);
        if (unit == 8) {
            stq_he_p(data, qatomic_load_acquire((uint64_t *)ram));
        } else if (unit == 4) {
            stl_he_p(data, qatomic_load_acquire((uint32_t *)ram));
        } else {
            *data = qatomic_load_acquire(ram);
        }
    }
}

static void store_units(uint8_t *ram, const uint8_t *data, size_t size)
{
    size_t unit;

    for (; size; size -= unit, ram += unit, data += unit) {
        unit = unit_size(ram, size);
        if (unit == 8) {
            qatomic_store_release((uint64_t *)ram, ldq_he_p(data));
        } else if (unit == 4) {
            qatomic_store_release((uint32_t *)ram, ldl_he_p(data));
        } else {
            qatomic_store_release(ram, *data);
        }
    }
}

/* Exactly one of @to and @from is given. */
static bool copy(NpuDma *dma, hwaddr addr, uint8_t *to, const uint8_t *from,
                 size_t size)
{
    size_t done, len;

    if (addr + size < addr) {
        return false;
    }
    for (done = 0; done < size; done += len) {
        void *ram;

        len = size - done;
        ram = npu_dma_map(dma, addr + done, &len, !to);
        if (!ram) {
            return false;
        }
        if (to) {
            load_units(to + done, ram, len);
        } else {
            store_units(ram, from + done, len);
        }
        npu_dma_unmap(dma, ram, len, !to);
    }
    return true;
}

bool npu_dma_read(NpuDma *dma, hwaddr addr, void *data, size_t size)
{
    return copy(dma, addr, data, NULL, size);
}

bool npu_dma_write(NpuDma *dma, hwaddr addr, const void *data, size_t size)
{
    return copy(dma, addr, NULL, data, size);
}
