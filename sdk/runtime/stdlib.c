// SPDX-License-Identifier: MIT
#include <assert.h>
#include <stdlib.h>

#include "runtime.h"

REPLACEABLE void abort(void) {
    __npu_fail("abort() was called");
}

REPLACEABLE int abs(int value) {
    return __builtin_abs(value);
}

REPLACEABLE long labs(long value) {
    return __builtin_labs(value);
}

REPLACEABLE long long llabs(long long value) {
    return __builtin_llabs(value);
}
