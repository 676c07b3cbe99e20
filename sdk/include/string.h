// SPDX-License-Identifier: MIT
#ifndef NPU_SDK_STRING_H
#define NPU_SDK_STRING_H

#include <stddef.h>

void* memcpy(void* __restrict to, const void* __restrict from, size_t size);
void* memmove(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);
int memcmp(const void* one, const void* other, size_t size);
size_t strlen(const char* text);

#endif
