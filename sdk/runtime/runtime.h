// SPDX-License-Identifier: MIT
// What the runtime's sources share.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A kernel's own function of the same name takes the place of such a one.
#define REPLACEABLE __attribute__((weak))

#define BIT_CAST(type, value) __builtin_bit_cast(type, value)

// Adds to the report's text.
void __npu_print(const char* text, size_t size);
