// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The device's page tables. Those below the root exist only while they map something. */

#include <linux/dma-mapping.h>
#include <linux/scatterlist.h>

#include <hw/mmu.h>

#include "npu_compat.h"
#include "npu_pt.h"

void npu_pt_free(struct device *dev, struct npu_pt *table)
{
	if (table->entries)
		dma_free_coherent(dev, NPU_PAGE_SIZE, table->entries, table->dma);
	kfree(table->children);
	kfree(table);
}

static struct npu_pt *npu_pt_alloc(struct device *dev, unsigned int level)
{
	struct npu_pt *table = kzalloc_obj(*table, GFP_KERNEL_ACCOUNT);

	if (!table)
		return NULL;

	if (level < NPU_PT_LEAF_LEVEL) {
		table->children = kzalloc_objs(*table->children, NPU_PT_ENTRIES,
					       GFP_KERNEL_ACCOUNT);
		if (!table->children)
			goto err_free;
	}

	table->entries = dma_alloc_coherent(dev, NPU_PAGE_SIZE, &table->dma, GFP_KERNEL_ACCOUNT);
	if (!table->entries)
		goto err_free;

	return table;

err_free:
	npu_pt_free(dev, table);
	return NULL;
}

/* Returns an empty root table, or NULL. */
struct npu_pt *npu_pt_create(struct device *dev)
{
	return npu_pt_alloc(dev, 0);
}

/*
 * Finds the leaf table for @address below @table, adding those that are missing.
 * A new table is linked only once all below it exist, so a failure leaves none.
 */
static struct npu_pt *npu_pt_get_leaves(struct device *dev, struct npu_pt *table,
					unsigned int level, u64 address)
{
	unsigned int index = npu_pt_index(address, level);
	struct npu_pt *child, *leaves;

	if (level == NPU_PT_LEAF_LEVEL)
		return table;
	if (table->children[index])
		return npu_pt_get_leaves(dev, table->children[index], level + 1, address);

	child = npu_pt_alloc(dev, level + 1);
	if (!child)
		return NULL;

	leaves = npu_pt_get_leaves(dev, child, level + 1, address);
	if (!leaves) {
		npu_pt_free(dev, child);
		return NULL;
	}

	/* A running job may walk into the table as soon as it is linked. */
	dma_wmb();
	WRITE_ONCE(table->entries[index], npu_pte_table(child->dma));
	table->children[index] = child;
	table->used++;
	return leaves;
}

/**
 * npu_pt_map() - Map part of a scatter list at addresses that are not in use
 * @dev: the device, for allocating tables
 * @root: the root table
 * @address: where to map
 * @size: how many bytes
 * @sgt: the DMA-mapped memory
 * @offset: of the first byte in @sgt
 * @permissions: NPU_PTE_READ and NPU_PTE_WRITE
 * @mapped: out, the bytes that were mapped, which the caller unmaps on failure
 *
 * Return: 0, -ENOMEM, or -EINVAL if @sgt is short or is not made of whole pages.
 */
int npu_pt_map(struct device *dev, struct npu_pt *root, u64 address, u64 size,
	       struct sg_table *sgt, u64 offset, u64 permissions, u64 *mapped)
{
	struct npu_pt *leaves = NULL;
	struct scatterlist *sg;
	unsigned int i;

	*mapped = 0;
	for_each_sgtable_dma_sg(sgt, sg, i) {
		if (!IS_ALIGNED(sg_dma_address(sg) | sg_dma_len(sg), NPU_PAGE_SIZE))
			return -EINVAL;

		for (; offset < sg_dma_len(sg); offset += NPU_PAGE_SIZE) {
			unsigned int index = npu_pt_index(address + *mapped, NPU_PT_LEAF_LEVEL);

			if (!leaves || !index)
				leaves = npu_pt_get_leaves(dev, root, 0, address + *mapped);
			if (!leaves)
				return -ENOMEM;

			WRITE_ONCE(leaves->entries[index],
				   npu_pte_page(sg_dma_address(sg) + offset, permissions));
			leaves->used++;
			*mapped += NPU_PAGE_SIZE;
			if (*mapped == size)
				return 0;
		}
		offset -= sg_dma_len(sg);
	}
	return -EINVAL;
}

static void npu_pt_clear(struct npu_pt *table, unsigned int level, u64 address, u64 end,
			 struct list_head *unlinked)
{
	u64 next;

	for (; address < end; address = next) {
		unsigned int index = npu_pt_index(address, level);

		next = npu_pt_entry_end(address, end, level);
		if (table->children) {
			struct npu_pt *child = table->children[index];

			npu_pt_clear(child, level + 1, address, next, unlinked);
			if (child->used)
				continue;

			table->children[index] = NULL;
			list_add(&child->link, unlinked);
		}
		WRITE_ONCE(table->entries[index], 0);
		table->used--;
	}
}

/**
 * npu_pt_unmap() - Clear a range, all of which is mapped
 * @root: the root table
 * @address: its start
 * @size: its size
 * @unlinked: collects the tables that this empties. The device may still walk
 *	them, so pass them to npu_pt_free_list() only after an invalidation.
 */
void npu_pt_unmap(struct npu_pt *root, u64 address, u64 size, struct list_head *unlinked)
{
	npu_pt_clear(root, 0, address, address + size, unlinked);
}

void npu_pt_free_list(struct device *dev, struct list_head *unlinked)
{
	struct npu_pt *table, *next;

	list_for_each_entry_safe(table, next, unlinked, link)
		npu_pt_free(dev, table);
}
