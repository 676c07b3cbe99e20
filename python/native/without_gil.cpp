// SPDX-License-Identifier: MIT
#include "python/native/without_gil.hpp"

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <exception>

namespace npu::python {
namespace {

std::atomic<int> threads_at_work;

// The process's exit destroys the libraries' tables, which a daemon thread may still be reading.
void wait_for_threads() {
    while (const int count = threads_at_work) {
        threads_at_work.wait(count);
    }
}

}  // namespace

void WithoutGil::prepare_for_exit() {
    Py_AtExit(wait_for_threads);
    pthread_atfork(nullptr, nullptr, [] { threads_at_work = 0; });
}

void WithoutGil::check_signals() {
    acquire();
    const std::exception_ptr raised =
        PyErr_CheckSignals() != 0 ? std::make_exception_ptr(nanobind::python_error()) : nullptr;
    release();
    if (raised) {
        std::rethrow_exception(raised);
    }
}

void WithoutGil::release() {
    ++threads_at_work;
    state_ = PyEval_SaveThread();
}

void WithoutGil::acquire() {
    --threads_at_work;
    threads_at_work.notify_all();
    try {
        PyEval_RestoreThread(state_);
    } catch (const abi::__forced_unwind&) {
        // Before 3.14, an interpreter that is exiting ends the thread here. Unwinding our frames
        // without the GIL would abort the process, so the thread sleeps until that has gone.
        for (;;) {
            ::pause();
        }
    }
}

}  // namespace npu::python
