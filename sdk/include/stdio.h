// SPDX-License-Identifier: MIT
// What a kernel prints goes to the job's report.
#ifndef NPU_SDK_STDIO_H
#define NPU_SDK_STDIO_H

#include <stddef.h>

#define EOF (-1)

// Has the conversions d i u o x X c s p f F e E g G and %, with all flags, widths, precisions and
// sizes but L. Any other conversion is printed as it is spelt.
__attribute__((format(printf, 1, 2))) int printf(const char* __restrict format, ...);
__attribute__((format(printf, 1, 0))) int vprintf(const char* __restrict format,
                                                  __builtin_va_list arguments);
int puts(const char* text);
int putchar(int character);

#endif
