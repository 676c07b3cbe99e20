// SPDX-License-Identifier: MIT
// The fields of protobuf's messages. A malformed one throws a protozero::exception.
#pragma once

#include <protozero/pbf_reader.hpp>

#include "umd/graph/attributes.hpp"

namespace npu::umd::onnx::wire {

using Message = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

// protozero only asserts a field's wire type, so each read goes through here.
inline Message& as(Message& field, Wire wire) {
    if (field.wire_type() != wire) {
        throw protozero::unknown_pbf_wire_type_exception();
    }
    return field;
}

inline std::int64_t integer(Message& field) {
    return as(field, Wire::varint).get_int64();
}

inline std::string text(Message& field) {
    return as(field, Wire::length_delimited).get_string();
}

inline Message nested(Message& field) {
    return as(field, Wire::length_delimited).get_message();
}

// A repeated number may come packed or one to a field.
inline void append(Integers& values, Message& field) {
    if (field.wire_type() != Wire::length_delimited) {
        return values.push_back(integer(field));
    }
    for (const std::int64_t value : field.get_packed_int64()) {
        values.push_back(value);
    }
}

inline void append(std::vector<float>& values, Message& field) {
    if (field.wire_type() != Wire::length_delimited) {
        return values.push_back(as(field, Wire::fixed32).get_float());
    }
    for (const float value : field.get_packed_float()) {
        values.push_back(value);
    }
}

// The field of this number in a message of few fields, or by protobuf's rule the last of them.
template <typename Read>
auto field_of(Message m, protozero::pbf_tag_type number, Read read) {
    decltype(read(m)) value{};
    while (m.next(number)) {
        value = read(m);
    }
    return value;
}

}  // namespace npu::umd::onnx::wire
