// SPDX-License-Identifier: MIT
#pragma once

struct loop_operands {
    int n;
    float x[2400];
    float y[2400];
};

typedef void (*loop_function)(const void* x, void* y, int n);

// It ends with NULL.
extern const loop_function kLoops[];
