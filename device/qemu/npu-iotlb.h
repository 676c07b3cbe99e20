/*
 * Translation through a guest IOMMU for a thread that may not take the BQL
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_MISC_NPU_IOTLB_H
#define HW_MISC_NPU_IOTLB_H

#include "exec/memory.h"

typedef struct NpuIotlb NpuIotlb;

/* These three need the BQL. */
NpuIotlb *npu_iotlb_new(AddressSpace *as);
void npu_iotlb_free(NpuIotlb *tlb);

/*
 * Run @wait, which blocks on the device thread, while answering that thread's
 * misses. Calling @wait directly would deadlock.
 */
void npu_iotlb_serve_during(NpuIotlb *tlb, void (*wait)(void *), void *opaque);

/*
 * The RAM behind @addr, with a reference for the caller, or NULL. *@offset is
 * set to the place in that region, and *@len is cut to the end of the page.
 * Only one thread may call this.
 */
MemoryRegion *npu_iotlb_translate(NpuIotlb *tlb, hwaddr addr, hwaddr *offset,
                                  hwaddr *len, bool is_write);

#endif
