// SPDX-License-Identifier: MIT
// The two library functions that the compiler calls on its own, for copying and zeroing structures.

#include "firmware/types.hpp"

namespace {

using npu::fw::u8;
using Word [[gnu::may_alias]] = npu::fw::u32;

size_t bits_of(const void* pointer) {
    return reinterpret_cast<size_t>(pointer);
}

}  // namespace

extern "C" void* memcpy(void* to, const void* from, size_t size) {
    if ((bits_of(to) | bits_of(from) | size) % sizeof(Word) == 0) {
        for (size_t i = 0; i < size / sizeof(Word); ++i) {
            static_cast<Word*>(to)[i] = static_cast<const Word*>(from)[i];
        }
    } else {
        for (size_t i = 0; i < size; ++i) {
            static_cast<u8*>(to)[i] = static_cast<const u8*>(from)[i];
        }
    }
    return to;
}

extern "C" void* memset(void* to, int value, size_t size) {
    const auto byte = static_cast<u8>(value);
    if ((bits_of(to) | size) % sizeof(Word) == 0) {
        for (size_t i = 0; i < size / sizeof(Word); ++i) {
            static_cast<Word*>(to)[i] = byte * 0x01010101U;
        }
    } else {
        for (size_t i = 0; i < size; ++i) {
            static_cast<u8*>(to)[i] = byte;
        }
    }
    return to;
}
