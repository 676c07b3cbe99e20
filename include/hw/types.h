/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the headers of this folder need in order to compile in the kernel, in
 * the freestanding firmware and in host C and C++.
 *
 * The device is little-endian, and so are all the hosts that are supported.
 */
#ifndef NPU_HW_TYPES_H
#define NPU_HW_TYPES_H

#ifdef __KERNEL__
#include <linux/compiler.h>
#include <linux/stddef.h>
#include <linux/types.h>
#include <asm/barrier.h>
#elif defined(__linux__)
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#else
#include <stdbool.h>
#include <stddef.h>
typedef __UINT8_TYPE__ __u8;
typedef __UINT16_TYPE__ __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef __INT8_TYPE__ __s8;
typedef __INT16_TYPE__ __s16;
typedef int __s32;
typedef long long __s64;
#endif

#ifdef __cplusplus
#define NPU_STATIC_ASSERT(condition, message) static_assert(condition, message)
#else
#define NPU_STATIC_ASSERT(condition, message) _Static_assert(condition, message)
#endif

/* Reads a word that the other side of the bus writes, ahead of later reads. */
static inline __u32 npu_load_acquire(const __u32 *word)
{
#ifdef __KERNEL__
	__u32 value = READ_ONCE(*word);

	dma_rmb();
	return value;
#elif defined(__riscv) && !defined(__riscv_atomic)
	/* Without the A extension, clang makes the built-in a library call. */
	__u32 value = *(const volatile __u32 *)word;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return value;
#else
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#endif
}

/* Writes a word that the other side of the bus reads, after earlier accesses. */
static inline void npu_store_release(__u32 *word, __u32 value)
{
#ifdef __KERNEL__
	dma_mb();
	WRITE_ONCE(*word, value);
#elif defined(__riscv) && !defined(__riscv_atomic)
	__atomic_thread_fence(__ATOMIC_RELEASE);
	*(volatile __u32 *)word = value;
#else
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
#endif
}

#endif /* NPU_HW_TYPES_H */
