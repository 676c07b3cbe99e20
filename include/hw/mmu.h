/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The MMU: 39-bit device addresses, 4 KiB pages, and three levels of tables.
 * Each table is one page of 512 64-bit entries, at a page-aligned bus address.
 *
 *	 38       30 29       21 20       12 11          0
 *	|  level 0  |  level 1  |  level 2  |   offset    |
 *	    (root)                 (leaves)
 *
 * The TLB never holds an invalid entry, so a new mapping needs no invalidation.
 * After a valid entry of any level has been cleared or changed, the device may
 * use the old one until it has answered NPU_MSG_INVALIDATE or has been reset.
 * Write each entry with one 64-bit store, and zero a table before linking it.
 */
#ifndef NPU_HW_MMU_H
#define NPU_HW_MMU_H

#include "types.h"

#define NPU_PAGE_SHIFT		12
#define NPU_PAGE_SIZE		(1ull << NPU_PAGE_SHIFT)
#define NPU_PT_LEVELS		3
#define NPU_PT_LEAF_LEVEL	(NPU_PT_LEVELS - 1)
#define NPU_PT_INDEX_BITS	9
#define NPU_PT_ENTRIES		(1u << NPU_PT_INDEX_BITS)
#define NPU_VA_BITS		39
#define NPU_VA_END		(1ull << NPU_VA_BITS)

/*
 * Jobs reach [NPU_VA_USER_START, NPU_VA_USER_END) and fault elsewhere, whatever
 * the tables say. The 16 GiB above hold the save areas, and are all that the
 * context save and restore unit reaches.
 */
#define NPU_SAVE_AREA_STRIDE	(1ull << 27)
#define NPU_SAVE_AREA_SLOTS	128
#define NPU_VA_USER_START	NPU_PAGE_SIZE
#define NPU_VA_USER_END		(NPU_VA_END - NPU_SAVE_AREA_SLOTS * NPU_SAVE_AREA_STRIDE)

/* The permissions count in leaves only. Bits not named here are ignored. */
#define NPU_PTE_VALID		0x1ull
#define NPU_PTE_READ		0x2ull
#define NPU_PTE_WRITE		0x4ull
#define NPU_PTE_ADDRESS_MASK	0x000ffffffffff000ull

/* The base-2 logarithm of the bytes that one entry of @level covers. */
static inline unsigned int npu_pt_shift(unsigned int level)
{
	return NPU_PAGE_SHIFT + NPU_PT_INDEX_BITS * (NPU_PT_LEAF_LEVEL - level);
}

/* Which entry of its table at @level covers @address. */
static inline unsigned int npu_pt_index(__u64 address, unsigned int level)
{
	return (address >> npu_pt_shift(level)) & (NPU_PT_ENTRIES - 1);
}

/* Where the entry of @level that covers @address ends, or @end if sooner. */
static inline __u64 npu_pt_entry_end(__u64 address, __u64 end, unsigned int level)
{
	__u64 next = (address | ((1ull << npu_pt_shift(level)) - 1)) + 1;

	return next < end ? next : end;
}

/* An entry that points to a table of the next level. */
static inline __u64 npu_pte_table(__u64 bus_address)
{
	return (bus_address & NPU_PTE_ADDRESS_MASK) | NPU_PTE_VALID;
}

/* A leaf. @permissions is NPU_PTE_READ, NPU_PTE_WRITE or both. */
static inline __u64 npu_pte_page(__u64 bus_address, __u64 permissions)
{
	return (bus_address & NPU_PTE_ADDRESS_MASK) | permissions | NPU_PTE_VALID;
}

static inline bool npu_pte_is_valid(__u64 entry)
{
	return (entry & NPU_PTE_VALID) != 0;
}

static inline __u64 npu_pte_address(__u64 entry)
{
	return entry & NPU_PTE_ADDRESS_MASK;
}

/* Whether jobs may reach all of a range. Safe against overflow. */
static inline bool npu_va_is_user_range(__u64 address, __u64 size)
{
	return address >= NPU_VA_USER_START && address <= NPU_VA_USER_END &&
	       size <= NPU_VA_USER_END - address;
}

/* Where a queue's save area is mapped, for reading and writing. */
static inline __u64 npu_save_area_address(unsigned int queue)
{
	return NPU_VA_USER_END + queue * NPU_SAVE_AREA_STRIDE;
}

#define NPU_CORE_CONTEXT_SIZE	0xa000

/*
 * A save area is one page of context, a copy of SRAM, and then the state of each
 * kernel core, which only a job that is within a launch uses.
 */
static inline __u64 npu_save_area_size(__u32 sram_size, __u32 cores)
{
	return NPU_PAGE_SIZE + sram_size + (__u64)cores * NPU_CORE_CONTEXT_SIZE;
}

#endif /* NPU_HW_MMU_H */
