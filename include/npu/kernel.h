// SPDX-License-Identifier: MIT
// Kernels: C functions that run on the NPU's kernel cores. `npu cc` compiles them.
//
//     #include <npu/kernel.h>
//
//     NPU_KERNEL(leaky_relu, (const float* x, float* y, int n, float alpha),
//                "x[n...] -> y[n...]; cut n; alpha = 0.1") {
//         for (int i = 0; i < n; ++i) y[i] = x[i] < 0 ? alpha * x[i] : x[i];
//     }
//
// A pointer parameter points into SRAM, which the cores and the engines share. The stack and all
// variables are in 32 KiB of local memory, which each core has to itself and no engine reaches.
// Variables start afresh at every launch.
//
// float and the integers of up to 32 bits are native, and clang vectorises loops over them.
// _Float16, double and 64-bit division are exact too, but are function calls. So write 0.5f, since
// 0.5 is a double. There are parts of <assert.h>, <math.h>, <stdio.h>, <stdlib.h> and <string.h>.
// printf adds to the job's report, and a failed assert fails the job.
//
// For any other machine a kernel is a plain function, so that it can be tested there. The functions
// from npu_core to npu_wait are then only declared.
#ifndef NPU_KERNEL_H
#define NPU_KERNEL_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "hw/commands.h"
#include "hw/kernel_core.h"

// With no lines of its own, a helper's faults and a debugger's steps belong to its caller's line.
#ifdef __clang__
#define NPU_INLINE static inline __attribute__((always_inline, nodebug))
#else
#define NPU_INLINE static inline
#endif

// 1 when compiling for the kernel cores, and otherwise 0.
#if defined(__riscv) && __riscv_xlen == 32 && !defined(__unix__)
#define NPU_ON_DEVICE 1
#else
#define NPU_ON_DEVICE 0
#endif

// ---- Declaring a kernel ----

// Starts the definition of `void name parameters`. `shapes` is a string literal that says which
// parameters are inputs and outputs, what shapes they have, and how the work may be cut up. The
// parameters' types are read as they are spelt here, so they cannot be macros or typedefs.
#if NPU_ON_DEVICE
#define NPU_KERNEL(name, parameters, shapes)                                      \
    void name parameters;                                                         \
    __attribute__((section(".npu.kernels"), used, nodebug)) static const struct { \
        __typeof__(name)* entry;                                                  \
        char text[(sizeof(#name "\0" #parameters "\0" shapes) + 3) / 4 * 4];      \
    } npu_record_of_##name = {name, #name "\0" #parameters "\0" shapes};          \
    void name parameters
#else
#define NPU_KERNEL(name, parameters, shapes) \
    void name parameters;                    \
    void name parameters
#endif

// An operand that stays in memory, of which the kernel moves the parts that it needs.
typedef struct npu_memory {
    uint32_t region;  // in the job's table
    uint32_t offset;  // of the operand's first byte
} npu_memory;

// The type of such a parameter: NPU_MEMORY(const float) x for an input, NPU_MEMORY(float) y for an
// output.
#define NPU_MEMORY(element) npu_memory

// ---- bfloat16 ----

// The upper half of a float. It has no arithmetic: convert it to float and back.
typedef struct npu_bfloat16 {
    uint16_t bits;
} npu_bfloat16;

// Exact.
NPU_INLINE float npu_bfloat16_to_float(npu_bfloat16 value) {
    const uint32_t bits = (uint32_t)value.bits << 16;
    float result;
    __builtin_memcpy(&result, &bits, sizeof result);
    return result;
}

// Rounds to nearest, ties to even. Every NaN becomes the positive quiet one, as on the engines.
NPU_INLINE npu_bfloat16 npu_float_to_bfloat16(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    const uint32_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    const npu_bfloat16 result = {(uint16_t)((bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : rounded)};
    return result;
}

// ---- The cores' services ----

// Stands for a command that was issued. Waiting for 0 returns at once.
typedef uint32_t npu_ticket;

#if NPU_ON_DEVICE

// Asks for an enum npu_service, and gives a1 above a0. The functions below are easier to use.
NPU_INLINE uint64_t npu_call(uint32_t service, uint32_t first, uint32_t second) {
    register uint32_t a0 __asm__("a0") = first;
    register uint32_t a1 __asm__("a1") = second;
    register uint32_t a7 __asm__("a7") = service;
    __asm__ volatile("ecall" : "+r"(a0), "+r"(a1) : "r"(a7) : "memory");
    return (uint64_t)a1 << 32 | a0;
}

// npu_call(NPU_SERVICE_IDENTITY), in a form that the compiler may move out of a loop.
NPU_INLINE uint64_t npu_identity(void) {
    register uint32_t a0 __asm__("a0");
    register uint32_t a1 __asm__("a1");
    register uint32_t a7 __asm__("a7") = NPU_SERVICE_IDENTITY;
    __asm__("ecall" : "=r"(a0), "=r"(a1) : "r"(a7));
    return (uint64_t)a1 << 32 | a0;
}

// This core's number, from 0 to npu_cores() - 1.
NPU_INLINE int npu_core(void) {
    return (int)npu_identity();
}

// How many cores run this launch, which may be fewer than the device has.
NPU_INLINE int npu_cores(void) {
    return (int)(npu_identity() >> 32);
}

// Waits for this core's commands, and then until every core of the launch has got to a barrier.
// After it, each may read what the others wrote before it. A core that ends instead fails the job.
NPU_INLINE void npu_barrier(void) {
    npu_call(NPU_SERVICE_BARRIER, 0, 0);
}

// The job's modelled cycles so far.
NPU_INLINE uint64_t npu_cycles(void) {
    return npu_call(NPU_SERVICE_CYCLES, 0, 0);
}

// Queues any command of <hw/commands.h> but BRANCH and LAUNCH. The descriptor may be reused at
// once. The command runs beside the kernel, which must not write what it reads, or touch what it
// writes, before waiting for it. A core's commands take effect in order.
NPU_INLINE npu_ticket npu_issue(const void* command) {
    return (npu_ticket)npu_call(NPU_SERVICE_ISSUE, (uintptr_t)command, 0);
}

// Waits for a command, and for all that this core issued before it.
NPU_INLINE void npu_wait(npu_ticket ticket) {
    npu_call(NPU_SERVICE_WAIT, ticket, 0);
}

#else

int npu_core(void);
int npu_cores(void);
void npu_barrier(void);
uint64_t npu_cycles(void);
npu_ticket npu_issue(const void* command);
void npu_wait(npu_ticket ticket);

#endif

// The SRAM address that a descriptor needs, of a pointer into an operand. A command that is given
// that of a variable faults.
NPU_INLINE uint32_t npu_sram(const void* pointer) {
    return (uint32_t)(uintptr_t)pointer - NPU_KERNEL_SRAM_BASE;
}

// ---- Common commands ----
//
// Each issues one command and gives its ticket. If a size or a count is 0, it does nothing and
// gives 0. Pointers are into SRAM. Offsets and strides are in bytes.

// Loads `rows` rows of `bytes` each, which lie `stride` apart from `offset` on. They arrive dense.
NPU_INLINE npu_ticket npu_load_rows(void* to, npu_memory from, uint32_t offset, uint32_t bytes,
                                    uint32_t rows, uint32_t stride) {
    const struct npu_cmd_copy copy = {
        .header = {.opcode = NPU_OP_COPY, .length = sizeof copy},
        .extent = {1, 1, 1, rows},
        .run = bytes,
        .source = {from.region, 0, (uint64_t)from.offset + offset, {0, 0, 0, stride}},
        .destination = {NPU_REGION_SRAM, 0, npu_sram(to), {0, 0, 0, bytes}},
    };
    return bytes != 0 && rows != 0 ? npu_issue(&copy) : 0;
}

// Stores `rows` dense rows of `bytes` each, to lie `stride` apart from `offset` on.
NPU_INLINE npu_ticket npu_store_rows(npu_memory to, uint32_t offset, const void* from,
                                     uint32_t bytes, uint32_t rows, uint32_t stride) {
    const struct npu_cmd_copy copy = {
        .header = {.opcode = NPU_OP_COPY, .length = sizeof copy},
        .extent = {1, 1, 1, rows},
        .run = bytes,
        .source = {NPU_REGION_SRAM, 0, npu_sram(from), {0, 0, 0, bytes}},
        .destination = {to.region, 0, (uint64_t)to.offset + offset, {0, 0, 0, stride}},
    };
    return bytes != 0 && rows != 0 ? npu_issue(&copy) : 0;
}

// Loads `bytes` from `offset` on.
NPU_INLINE npu_ticket npu_load(void* to, npu_memory from, uint32_t offset, uint32_t bytes) {
    return npu_load_rows(to, from, offset, bytes, 1, 0);
}

// Stores `bytes` from `offset` on.
NPU_INLINE npu_ticket npu_store(npu_memory to, uint32_t offset, const void* from, uint32_t bytes) {
    return npu_store_rows(to, offset, from, bytes, 1, 0);
}

// to[i] = table[indices[i]] for each i below `count`, where the table is `table_rows` dense rows of
// `bytes` each. An index outside the table fails the job.
NPU_INLINE npu_ticket npu_gather_rows(void* to, npu_memory table, uint32_t table_rows,
                                      uint32_t bytes, const int32_t* indices, uint32_t count) {
    const struct npu_cmd_indexed gather = {
        .header = {.opcode = NPU_OP_GATHER, .length = sizeof gather},
        .extent = {1, 1, 1, count},
        .run = bytes,
        .rows = table_rows,
        .row_stride = bytes,
        .table = {table.region, 0, table.offset, {0}},
        .data = {NPU_REGION_SRAM, 0, npu_sram(to), {0, 0, 0, bytes}},
        .indices = {NPU_REGION_SRAM, 0, npu_sram(indices), {0, 0, 0, sizeof *indices}},
        .index_type = NPU_TYPE_I32,
    };
    return bytes != 0 && count != 0 ? npu_issue(&gather) : 0;
}

// c[m][n] = a[m][k] x b[k][n] on the MAC engine, or with `accumulate`, c += a x b. All three are
// dense, and c overlaps neither of the others. m * n * k is at most NPU_MAX_MACS.
NPU_INLINE npu_ticket npu_matmul(float* c, const float* a, const float* b, uint32_t m, uint32_t k,
                                 uint32_t n, bool accumulate) {
    const uint32_t infinity = 0x7f800000;
    const uint32_t sign = 0x80000000;
    const struct npu_cmd_matmul product = {
        .header = {.opcode = NPU_OP_MATMUL, .length = sizeof product},
        .batches = 1,
        .m = m,
        .n = n,
        .k = k,
        .input = {.address = npu_sram(a), .row_stride = 4 * k},
        .output = {.address = npu_sram(c), .row_stride = 4 * n},
        .mac = {.weights = {.address = npu_sram(b),
                            .stride = 4 * n,
                            .type = NPU_TYPE_F32,
                            .layout = NPU_WEIGHTS_KN},
                .result = {.min = sign | infinity, .max = infinity, .type = NPU_TYPE_F32},
                .partial = accumulate ? npu_sram(c) : NPU_SRAM_NONE,
                .bias = NPU_SRAM_NONE,
                .scales = NPU_SRAM_NONE,
                .input_type = NPU_TYPE_F32,
                .accumulator_type = NPU_TYPE_F32},
    };
    return m != 0 && n != 0 && k != 0 ? npu_issue(&product) : 0;
}

#endif  // NPU_KERNEL_H
