/*
 * Translation through a guest IOMMU for a thread that may not take the BQL
 *
 * QEMU's IOMMUs need the BQL in order to translate: a fault raises an
 * interrupt, and the first access in pass-through mode changes the memory map.
 * So the device thread hands each miss to whoever holds the BQL, and keeps the
 * answers until the guest invalidates anything. Behind an IOMMU that will not
 * tell us of invalidations, it keeps none.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "qemu/main-loop.h"
#include "npu-dma.h"
#include "npu-iotlb.h"

#define IOTLB_PAGE_SIZE 4096
#define IOTLB_ENTRIES 4096

typedef struct IotlbEntry {
    uint64_t generation;        /* valid while it equals the TLB's */
    hwaddr page;
    MemoryRegion *ram;
    hwaddr offset;
} IotlbEntry;

typedef struct IotlbMiss {
    hwaddr page;
    bool is_write;
    bool answered;
    MemoryRegion *ram;          /* referenced, or NULL */
    hwaddr offset;
} IotlbMiss;

/* Hears of the invalidations in one IOMMU section of the address space. */
typedef struct IotlbWatch {
    NpuIotlb *tlb;
    MemoryRegion *iommu;
    hwaddr start;               /* of the section, in @iommu */
    IOMMUNotifier notifier;
    bool refused;               /* the IOMMU did not take @notifier */
    QLIST_ENTRY(IotlbWatch) next;
} IotlbWatch;

struct NpuIotlb {
    AddressSpace *as;
    MemoryListener listener;
    QLIST_HEAD(, IotlbWatch) watches;
    unsigned refusals;          /* among the watches; both are under the BQL */
    QEMUBH *bh;

    QemuMutex lock;             /* protects all that follows */
    QemuCond changed;
    IotlbMiss *miss;            /* one that nobody has begun to answer */
    uint64_t generation;
    IotlbEntry entries[2][IOTLB_ENTRIES];
};

typedef struct IotlbWait {
    NpuIotlb *tlb;
    void (*wait)(void *);
    void *opaque;
    bool over;
} IotlbWait;

static IotlbEntry *iotlb_entry(NpuIotlb *tlb, hwaddr page, bool is_write)
{
    return &tlb->entries[is_write][page / IOTLB_PAGE_SIZE % IOTLB_ENTRIES];
}

static void iotlb_flush(NpuIotlb *tlb)
{
    QEMU_LOCK_GUARD(&tlb->lock);
    tlb->generation++;
}

static void iotlb_invalidated(IOMMUNotifier *notifier, IOMMUTLBEntry *entry)
{
    iotlb_flush(container_of(notifier, IotlbWatch, notifier)->tlb);
}

/* Entries hold no reference, so none may survive a change of the memory map. */
static void iotlb_commit(MemoryListener *listener)
{
    iotlb_flush(container_of(listener, NpuIotlb, listener));
}

static void iotlb_region_add(MemoryListener *listener,
                             MemoryRegionSection *section)
{
    NpuIotlb *tlb = container_of(listener, NpuIotlb, listener);
    IotlbWatch *watch;

    if (!memory_region_is_iommu(section->mr)) {
        return;
    }

    watch = g_new0(IotlbWatch, 1);
    watch->tlb = tlb;
    watch->iommu = section->mr;
    watch->start = section->offset_within_region;
    /*
     * The guest may invalidate across the end of a section, such as that at
     * x86's interrupt window. QEMU aborts if this overruns a notifier's range.
     */
    iommu_notifier_init(&watch->notifier, iotlb_invalidated,
                        IOMMU_NOTIFIER_UNMAP, 0, HWADDR_MAX, 0);
    /* intel-iommu takes no notifier if it has snoop-control=on. */
    watch->refused = memory_region_register_iommu_notifier(watch->iommu,
                                                           &watch->notifier,
                                                           NULL) < 0;
    tlb->refusals += watch->refused;
    QLIST_INSERT_HEAD(&tlb->watches, watch, next);
}

static void iotlb_region_del(MemoryListener *listener,
                             MemoryRegionSection *section)
{
    NpuIotlb *tlb = container_of(listener, NpuIotlb, listener);
    IotlbWatch *watch;

    QLIST_FOREACH(watch, &tlb->watches, next) {
        if (watch->iommu == section->mr &&
            watch->start == section->offset_within_region) {
            if (watch->refused) {
                tlb->refusals--;
            } else {
                memory_region_unregister_iommu_notifier(watch->iommu,
                                                        &watch->notifier);
            }
            QLIST_REMOVE(watch, next);
            g_free(watch);
            return;
        }
    }
}

/* Called with the BQL and tlb->lock. */
static void iotlb_answer(NpuIotlb *tlb)
{
    IotlbMiss *miss = g_steal_pointer(&tlb->miss);
    hwaddr len = IOTLB_PAGE_SIZE;

    if (!miss) {
        return;
    }

    /* Translating may change the memory map, and so flush. */
    qemu_mutex_unlock(&tlb->lock);
    miss->ram = npu_dma_find_ram(tlb->as, miss->page, &miss->offset, &len,
                                 miss->is_write);
    if (miss->ram && len < IOTLB_PAGE_SIZE) {
        memory_region_unref(g_steal_pointer(&miss->ram));
    }
    qemu_mutex_lock(&tlb->lock);

    if (miss->ram && !tlb->refusals) {
        *iotlb_entry(tlb, miss->page, miss->is_write) = (IotlbEntry) {
            tlb->generation, miss->page, miss->ram, miss->offset
        };
    }
    miss->answered = true;
    qemu_cond_broadcast(&tlb->changed);
}

static void iotlb_bh(void *opaque)
{
    NpuIotlb *tlb = opaque;

    QEMU_LOCK_GUARD(&tlb->lock);
    iotlb_answer(tlb);
}

MemoryRegion *npu_iotlb_translate(NpuIotlb *tlb, hwaddr addr, hwaddr *offset,
                                  hwaddr *len, bool is_write)
{
    hwaddr within = addr % IOTLB_PAGE_SIZE;
    IotlbMiss miss = { .page = addr - within, .is_write = is_write };
    IotlbEntry *entry = iotlb_entry(tlb, miss.page, is_write);

    *len = MIN(*len, IOTLB_PAGE_SIZE - within);

    QEMU_LOCK_GUARD(&tlb->lock);
    if (entry->generation == tlb->generation && entry->page == miss.page) {
        memory_region_ref(entry->ram);
        *offset = entry->offset + within;
        return entry->ram;
    }

    tlb->miss = &miss;
    qemu_bh_schedule(tlb->bh);
    qemu_cond_broadcast(&tlb->changed);
    while (!miss.answered) {
        qemu_cond_wait(&tlb->changed, &tlb->lock);
    }
    *offset = miss.offset + within;
    return miss.ram;
}

static void *iotlb_wait_thread(void *opaque)
{
    IotlbWait *wait = opaque;

    wait->wait(wait->opaque);

    QEMU_LOCK_GUARD(&wait->tlb->lock);
    wait->over = true;
    qemu_cond_broadcast(&wait->tlb->changed);
    return NULL;
}

void npu_iotlb_serve_during(NpuIotlb *tlb, void (*wait)(void *), void *opaque)
{
    IotlbWait state = { .tlb = tlb, .wait = wait, .opaque = opaque };
    QemuThread thread;

    qemu_thread_create(&thread, "npu-wait", iotlb_wait_thread, &state,
                       QEMU_THREAD_JOINABLE);
    WITH_QEMU_LOCK_GUARD(&tlb->lock) {
        while (!state.over) {
            if (tlb->miss) {
                iotlb_answer(tlb);
            } else {
                qemu_cond_wait(&tlb->changed, &tlb->lock);
            }
        }
    }
    qemu_thread_join(&thread);
}

NpuIotlb *npu_iotlb_new(AddressSpace *as)
{
    NpuIotlb *tlb = g_new0(NpuIotlb, 1);

    tlb->as = as;
    tlb->generation = 1;
    tlb->bh = qemu_bh_new(iotlb_bh, tlb);
    qemu_mutex_init(&tlb->lock);
    qemu_cond_init(&tlb->changed);
    tlb->listener = (MemoryListener) {
        .name = "npu-iotlb",
        .region_add = iotlb_region_add,
        .region_del = iotlb_region_del,
        .commit = iotlb_commit,
    };
    memory_listener_register(&tlb->listener, as);
    return tlb;
}

void npu_iotlb_free(NpuIotlb *tlb)
{
    memory_listener_unregister(&tlb->listener);
    qemu_bh_delete(tlb->bh);
    qemu_cond_destroy(&tlb->changed);
    qemu_mutex_destroy(&tlb->lock);
    g_free(tlb);
}
