// SPDX-License-Identifier: MIT
// The only part of the runtime that needs the device. Its tests replace this.
#include <npu/kernel.h>
#include <string.h>

#include "runtime.h"

REPLACEABLE void __npu_print(const char* text, size_t size) {
    npu_call(NPU_SERVICE_PRINT, (uintptr_t)text, size);
}

REPLACEABLE void __npu_fail(const char* message) {
    npu_call(NPU_SERVICE_FAIL, (uintptr_t)message, strlen(message));
    __builtin_unreachable();
}
