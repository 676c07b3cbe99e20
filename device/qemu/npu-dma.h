/*
 * The NPU's bus-master access, which reaches RAM and nothing else
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_MISC_NPU_DMA_H
#define HW_MISC_NPU_DMA_H

#include "npu-iotlb.h"

typedef struct NpuDma {
    AddressSpace *as;
    NpuIotlb *iotlb;            /* NULL unless the machine has an IOMMU */
} NpuDma;

/*
 * The RAM behind @addr, with a reference for the caller, or NULL. *@offset is
 * set to the place in that region, and *@len is cut to what is contiguous.
 * Needs the BQL if @as leads through an IOMMU.
 */
MemoryRegion *npu_dma_find_ram(AddressSpace *as, hwaddr addr, hwaddr *offset,
                               hwaddr *len, bool is_write);

/* For the device thread, with the contracts of struct npu_sim_host. */
void *npu_dma_map(NpuDma *dma, hwaddr addr, size_t *size, bool is_write);
void npu_dma_unmap(NpuDma *dma, void *ram, size_t size, bool is_write);
bool npu_dma_read(NpuDma *dma, hwaddr addr, void *data, size_t size);
bool npu_dma_write(NpuDma *dma, hwaddr addr, const void *data, size_t size);

#endif
