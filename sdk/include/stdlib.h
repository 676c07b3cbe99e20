// SPDX-License-Identifier: MIT
#ifndef NPU_SDK_STDLIB_H
#define NPU_SDK_STDLIB_H

#include <stddef.h>

// Fails the job.
__attribute__((noreturn, nomerge)) void abort(void);

int abs(int value);
long labs(long value);
long long llabs(long long value);

#define __NPU_NO_HEAP __attribute__((unavailable("kernels have no heap; use a scratch operand")))
__NPU_NO_HEAP void* malloc(size_t size);
__NPU_NO_HEAP void* calloc(size_t count, size_t size);
__NPU_NO_HEAP void* realloc(void* block, size_t size);
__NPU_NO_HEAP void free(void* block);

#endif
