// SPDX-License-Identifier: MIT
// These move up to 1 KiB with each instruction. They are in assembly because <riscv_vector.h> takes
// longer to read than the whole runtime does to compile.
#include <hw/kernel_core.h>
#include <string.h>

#include "runtime.h"

#define V8_TO_V15 "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15"
#define V16_TO_V23 "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23"
#define CHANGED "vl", "vtype", "memory", V8_TO_V15

// How many of these bytes one instruction takes.
static size_t piece_of(size_t size) {
    const size_t most = NPU_KERNEL_VLEN;  // eight registers of an eighth as many bytes
    return size < most ? size : most;
}

static void move_piece(char* to, const char* from, size_t size) {
    __asm__ volatile(
        "vsetvli zero, %2, e8, m8, ta, ma\n"
        "vle8.v v8, (%1)\n"
        "vse8.v v8, (%0)" ::"r"(to),
        "r"(from), "r"(size)
        : CHANGED);
}

static void move_upward(char* to, const char* from, size_t size) {
    for (size_t piece; size != 0; to += piece, from += piece, size -= piece) {
        piece = piece_of(size);
        move_piece(to, from, piece);
    }
}

REPLACEABLE void* memcpy(void* restrict to, const void* restrict from, size_t size) {
    move_upward(to, from, size);
    return to;
}

REPLACEABLE void* memmove(void* to, const void* from, size_t size) {
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        move_upward(to, from, size);
        return to;
    }
    while (size != 0) {
        const size_t piece = piece_of(size);
        size -= piece;
        move_piece((char*)to + size, (const char*)from + size, piece);
    }
    return to;
}

REPLACEABLE void* memset(void* to, int byte, size_t size) {
    for (size_t done = 0, piece; done != size; done += piece) {
        piece = piece_of(size - done);
        __asm__ volatile(
            "vsetvli zero, %2, e8, m8, ta, ma\n"
            "vmv.v.x v8, %1\n"
            "vse8.v v8, (%0)" ::"r"((char*)to + done),
            "r"(byte), "r"(piece)
            : CHANGED);
    }
    return to;
}

REPLACEABLE int memcmp(const void* one, const void* other, size_t size) {
    const unsigned char* a = one;
    const unsigned char* b = other;
    for (size_t piece; size != 0; a += piece, b += piece, size -= piece) {
        piece = piece_of(size);
        int unequal;
        __asm__ volatile(
            "vsetvli zero, %3, e8, m8, ta, ma\n"
            "vle8.v v8, (%1)\n"
            "vle8.v v16, (%2)\n"
            "vmsne.vv v0, v8, v16\n"
            "vfirst.m %0, v0"
            : "=r"(unequal)
            : "r"(a), "r"(b), "r"(piece)
            : CHANGED, V16_TO_V23, "v0");
        if (unequal >= 0) {
            return a[unequal] - b[unequal];
        }
    }
    return 0;
}

// Byte by byte, since the checking mode would report a read beyond the text's end.
REPLACEABLE size_t strlen(const char* text) {
    const char* end = text;
    while (*end != '\0') {
        ++end;
    }
    return end - text;
}
