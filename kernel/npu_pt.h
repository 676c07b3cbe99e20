/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_PT_H
#define NPU_PT_H

#include <linux/list.h>
#include <linux/types.h>

struct device;
struct sg_table;

/**
 * struct npu_pt - One page table
 * @entries: what the device reads; the driver never reads it back
 * @dma: its bus address
 * @used: valid entries
 * @children: the tables that the entries point to, or NULL in a leaf table
 * @link: in a list of tables that are to be freed
 *
 * The owner of a root table serialises all calls on it.
 */
struct npu_pt {
	u64 *entries;
	dma_addr_t dma;
	unsigned int used;
	struct npu_pt **children;
	struct list_head link;
};

struct npu_pt *npu_pt_create(struct device *dev);
void npu_pt_free(struct device *dev, struct npu_pt *table);
int npu_pt_map(struct device *dev, struct npu_pt *root, u64 address, u64 size,
	       struct sg_table *sgt, u64 offset, u64 permissions, u64 *mapped);
void npu_pt_unmap(struct npu_pt *root, u64 address, u64 size, struct list_head *unlinked);
void npu_pt_free_list(struct device *dev, struct list_head *unlinked);

#endif /* NPU_PT_H */
