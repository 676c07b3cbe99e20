// SPDX-License-Identifier: MIT
// A Linux program for qemu-riscv32 around the runtime. Its input is an operation's name in 32
// bytes, and then that operation's records. Its output is their results.
#include <math.h>
#include <npu/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "loops.h"

enum { READ = 63, WRITE = 64, EXIT = 93 };

static int system_call(int number, int first, const void* data, size_t size) {
    register int a0 __asm__("a0") = first;
    register const void* a1 __asm__("a1") = data;
    register size_t a2 __asm__("a2") = size;
    register int a7 __asm__("a7") = number;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
    return a0;
}

// Gives how many bytes there were.
static size_t receive(void* data, size_t size) {
    size_t done = 0;
    for (int got = 1; done < size && got > 0; done += got) {
        got = system_call(READ, 0, (char*)data + done, size - done);
    }
    return done;
}

static void send(const void* data, size_t size) {
    system_call(WRITE, 1, data, size);
}

// In place of the services. The mark shows where each piece of text ends.
void __npu_print(const char* text, size_t size) {
    send(text, size);
    send("\1", 1);
}

void __npu_fail(const char* message) {
    send(message, strlen(message));
    system_call(EXIT, 0, NULL, 0);
    __builtin_unreachable();
}

// A record is a and b, and gives one value.
#define MAP(name, from, to, expression)                                  \
    static void run_##name(void) {                                       \
        from in[1000][2];                                                \
        to out[1000];                                                    \
        for (int n; (n = receive(in, sizeof in) / sizeof in[0]) != 0;) { \
            for (int i = 0; i < n; ++i) {                                \
                __attribute__((unused)) const from a = in[i][0];         \
                __attribute__((unused)) const from b = in[i][1];         \
                out[i] = expression;                                     \
            }                                                            \
            send(out, n * sizeof out[0]);                                \
        }                                                                \
    }
#include "operations.inc"
#undef MAP

// A record is a format and its arguments. A string's is its offset in `format`.
static void run_printf(void) {
    struct {
        char format[376];
        uint32_t string;  // the index of such an argument, or -1
        _Alignas(8) uint32_t arguments[8];
    } record;
    while (receive(&record, sizeof record) != 0) {
        if (record.string != UINT32_MAX) {
            record.arguments[record.string] += (uintptr_t)record.format;
        }
        printf("\2%d\2", vprintf(record.format, record.arguments));
    }
}

static void run_greeting(void) {
    printf("%s %d %.1f %lld\n", "mixed", -3, 2.5f, 1ll << 40);
    puts("line");
    putchar('c');
    assert(abs(-2) == 2 && labs(-3) == 3 && llabs(-4) == 4);
    assert(strlen("four") < 4);
}

// A record is a call on one block of bytes, and gives its result and then the block.
static void run_bytes(void) {
    struct {
        uint32_t function, to, from, size;
        char block[6000];
    } call;
    while (receive(&call, sizeof call) != 0) {
        char* to = call.block + call.to;
        const char* from = call.block + call.from;
        int result = 0;
        switch (call.function) {
        case 0: result = (char*)memcpy(to, from, call.size) - call.block; break;
        case 1: result = (char*)memmove(to, from, call.size) - call.block; break;
        case 2: result = (char*)memset(to, call.from, call.size) - call.block; break;
        case 3: result = memcmp(to, from, call.size); break;
        default: result = strlen(to);
        }
        send(&result, sizeof result);
        send(call.block, sizeof call.block);
    }
}

// A record is the operands of loops.c, and gives the output of each loop in turn.
static void run_loops(void) {
    struct loop_operands given;
    while (receive(&given, sizeof given) != 0) {
        for (const loop_function* loop = kLoops; *loop != NULL; ++loop) {
            struct loop_operands operands = given;
            (*loop)(operands.x, operands.y, operands.n);
            send(operands.y, sizeof operands.y);
        }
    }
}

static const struct {
    char name[32];
    void (*run)(void);
} kOperations[] = {
    {"abort", abort},     {"bytes", run_bytes},   {"greeting", run_greeting},
    {"loops", run_loops}, {"printf", run_printf},
#define MAP(name, ...) {#name, run_##name},
#include "operations.inc"
};

void start(void) {
    char name[32];
    receive(name, sizeof name);
    for (size_t i = 0; i < sizeof kOperations / sizeof kOperations[0]; ++i) {
        if (memcmp(name, kOperations[i].name, sizeof name) == 0) {
            kOperations[i].run();
            system_call(EXIT, 0, NULL, 0);
        }
    }
    system_call(EXIT, 1, NULL, 0);
}

// npu cc wants there to be one.
NPU_KERNEL(unused, (const float* x, float* y), "x[1] -> y[1]") {
    *y = *x;
}
