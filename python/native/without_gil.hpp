// SPDX-License-Identifier: MIT
#pragma once

#include <Python.h>

namespace npu::python {

// Lets other threads run Python while it lives. Unlike nanobind's, it is safe in a daemon thread
// that the interpreter's exit overtakes.
class WithoutGil {
public:
    // Called once, when the module is loaded.
    static void prepare_for_exit();

    WithoutGil() { release(); }
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
    ~WithoutGil() { acquire(); }

    // Runs the handlers of pending signals, and throws what they raise.
    void check_signals();

private:
    void release();
    void acquire();

    PyThreadState* state_ = nullptr;
};

}  // namespace npu::python
