// SPDX-License-Identifier: MIT
// Loops of the kinds that kernels have. clang treats each in another way if it knows the count.
#include "loops.h"

#include <math.h>
#include <npu/kernel.h>

#define EACH for (int i = 0; i < n; ++i)

#define LOOPS(X)                                                                             \
    X(relu, float, float, EACH y[i] = x[i] < 0 ? 0.1f * x[i] : x[i])                         \
    X(softmax, float, float, float sum = 0; EACH sum += y[i] = expf(x[i]); EACH y[i] /= sum) \
    X(                                                                                       \
        rotate, float, float, EACH {                                                         \
            y[2 * i] = x[2 * i] - x[2 * i + 1];                                              \
            y[2 * i + 1] = x[2 * i] + x[2 * i + 1];                                          \
        })                                                                                   \
    X(grey, uint8_t, float, EACH y[i] = x[3 * i] * 0.5f + x[3 * i + 1] + x[3 * i + 2])       \
    X(brighten, uint8_t, uint8_t, EACH y[i] = x[i] > 200 ? 255 : x[i] + 55)                  \
    X(quantize, float, int8_t, EACH y[i] = lrintf(fminf(fmaxf(x[i] * 80, -128), 127)))       \
    X(reverse, float, float, EACH y[i] = x[n - 1 - i])                                       \
    X(difference, float, float, EACH y[i] = x[i + 1] - x[i])                                 \
    X(dot, int8_t, int, int sum = 0; EACH sum += x[i] * x[i + 7]; y[0] = sum)                \
    X(divide, int8_t, int, EACH if (x[i] != 0) y[i] = 1000 / x[i])                           \
    X(feed_back, float, float, EACH y[i + 20] = y[i] + x[i])

#define DEFINE_ONE(name, from, to, count, ...)                       \
    static void name##_##count(const void* in, void* out, int any) { \
        const from* x = in;                                          \
        to* y = out;                                                 \
        const int n = count;                                         \
        __VA_ARGS__;                                                 \
    }
#define DEFINE(name, from, to, ...)              \
    DEFINE_ONE(name, from, to, any, __VA_ARGS__) \
    DEFINE_ONE(name, from, to, 16, __VA_ARGS__)  \
    DEFINE_ONE(name, from, to, 100, __VA_ARGS__)
LOOPS(DEFINE)

#define LIST(name, ...) name##_any, name##_16, name##_100,
const loop_function kLoops[] = {LOOPS(LIST) NULL};
