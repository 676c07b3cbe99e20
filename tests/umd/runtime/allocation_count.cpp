// SPDX-License-Identifier: MIT
// Replaces operator new for the whole process, the library included.
#include <cstdlib>
#include <new>

namespace npu::test {
namespace {
thread_local std::size_t allocations = 0;
}  // namespace

std::size_t allocation_count() {
    return allocations;
}

}  // namespace npu::test

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    ++npu::test::allocations;
    return std::malloc(size);
}

void* operator new(std::size_t size) {
    if (void* memory = operator new(size, std::nothrow)) {
        return memory;
    }
    throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
    std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept {
    std::free(memory);
}
