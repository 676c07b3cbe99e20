// SPDX-License-Identifier: MIT
// What the parts of npu_stack._native share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <npu/npu.hpp>

#include "plugins/kit/client.hpp"
#include "python/native/without_gil.hpp"

namespace npu::python {

namespace nb = nanobind;

inline nb::handle package;  // npu_stack

// An object of one of the package's classes or enumerations.
template <typename... Fields>
nb::object make(const char* type, const Fields&... fields) {
    return package.attr(type)(fields...);
}

// Names come from model files, so they need not be UTF-8.
inline nb::object text(std::string_view bytes) {
    return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

// The bytes of any contiguous Python buffer.
class Bytes {
public:
    explicit Bytes(nb::handle object) {
        if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_SIMPLE) != 0) {
            throw nb::python_error();
        }
    }
    Bytes(const Bytes&) = delete;
    Bytes& operator=(const Bytes&) = delete;
    ~Bytes() { PyBuffer_Release(&view_); }

    std::span<const std::byte> span() const {
        return {static_cast<const std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
    }

private:
    Py_buffer view_{};
};

using kit::Client;

void bind_compiler(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_kit(nb::module_& module);
void bind_runtime(nb::module_& module);

}  // namespace npu::python
