// SPDX-License-Identifier: MIT
// What the parts of npu_stack._native share. The module passes plain tuples and dicts, and the
// Python code gives them their types.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <npu/npu.hpp>

#include "python/native/without_gil.hpp"

namespace npu::python {

namespace nb = nanobind;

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

// A device has few queues, so its models share one. They take turns at it, because a failure
// would cancel the jobs behind it.
struct Client {
    explicit Client(const std::string& spec) : device(spec), queue(device) {}

    Device device;
    Queue queue;
    std::timed_mutex turn;
};

void bind_compiler(nb::module_& module);
void bind_runtime(nb::module_& module);

}  // namespace npu::python
