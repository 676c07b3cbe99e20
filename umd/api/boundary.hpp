// SPDX-License-Identifier: MIT
// What every function of the C ABI does on the way in and on the way out.
#pragma once

#include <npu/npu.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "umd/common/error.hpp"

namespace npu::umd {

// Records the exception that is being handled for npu_last_error(), and returns its status.
npu_status report_exception() noexcept;

// The same for a failure that is too common to be worth an exception.
npu_status report(npu_status status, const char* message) noexcept;

template <typename Body>
npu_status guarded(Body body) noexcept {
    try {
        body();
        return NPU_OK;
    } catch (...) {
        return report_exception();
    }
}

template <typename Pointer>
Pointer required(Pointer pointer, const char* name) {
    if (pointer == nullptr) {
        fail(ErrorKind::InvalidArgument, "the argument '{}' is null", name);
    }
    return pointer;
}

template <typename Element>
std::span<const Element> array_of(const Element* data, std::size_t count, const char* name) {
    return {count > 0 ? required(data, name) : nullptr, count};
}

template <typename Element>
std::vector<Element> vector_of(const Element* data, std::size_t count, const char* name) {
    const auto elements = array_of(data, count, name);
    return {elements.begin(), elements.end()};
}

inline std::span<const std::byte> bytes_of(const void* data, std::size_t size) {
    return array_of(static_cast<const std::byte*>(data), size, "data");
}

// The size that the caller gave its struct. One that has grown passes its first size as `smallest`.
template <typename Struct>
std::size_t declared_size(const Struct* given, const char* name,
                          std::size_t smallest = sizeof(Struct)) {
    const std::size_t size = required(given, name)->struct_size;
    if (size < smallest) {
        fail(ErrorKind::InvalidArgument, "the struct_size of '{}' is {}; set it to its sizeof",
             name, size);
    }
    return size;
}

// Fields of a later release are accepted while they are zero, which is to say unused.
template <typename Struct>
Struct copy_in(const Struct* given, const char* name) {
    const auto bytes = bytes_of(given, declared_size(given, name));
    const std::size_t known = std::min(bytes.size(), sizeof(Struct));
    if (std::ranges::any_of(bytes.subspan(known), [](std::byte b) { return b != std::byte{}; })) {
        fail(ErrorKind::Unsupported, "'{}' uses fields that are newer than this library", name);
    }
    Struct copy{};
    std::memcpy(&copy, given, known);
    return copy;
}

// Fields of a later release read as zero.
template <typename Struct>
void copy_out(Struct value, Struct* result, const char* name,
              std::size_t smallest = sizeof(Struct)) {
    const std::size_t size = declared_size(result, name, smallest);
    value.struct_size = result->struct_size;
    std::memset(static_cast<void*>(result), 0, size);
    std::memcpy(result, &value, std::min(size, sizeof(Struct)));
}

}  // namespace npu::umd
