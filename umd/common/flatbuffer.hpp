// SPDX-License-Identifier: MIT
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <span>
#include <vector>

namespace npu::umd {

// A verified vector's numbers, or none if it is absent. The verifier checks only that a vector is
// aligned to 4 bytes, so wider numbers cannot be read in place.
template <typename T>
std::vector<T> numbers_of(const flatbuffers::Vector<T>* stored) {
    std::vector<T> values(stored ? stored->size() : 0);
    if (!values.empty()) {
        std::memcpy(values.data(), stored->Data(), values.size() * sizeof(T));
    }
    return values;
}

inline std::span<const std::byte> bytes_of(const flatbuffers::Vector<std::uint8_t>& stored) {
    return std::as_bytes(std::span(stored.data(), stored.size()));
}

inline auto write_bytes(flatbuffers::FlatBufferBuilder& builder, std::span<const std::byte> bytes) {
    return builder.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

// Each object is built by a statement of its own, since the order in which a call's arguments are
// evaluated would make the bytes depend on the C++ compiler.
template <typename Range, typename Write>
auto write_each(flatbuffers::FlatBufferBuilder& builder, const Range& items, const Write& write) {
    std::vector<decltype(write(builder, *items.begin()))> offsets;
    offsets.reserve(items.size());
    for (const auto& item : items) {
        offsets.push_back(write(builder, item));
    }
    return offsets;
}

}  // namespace npu::umd
