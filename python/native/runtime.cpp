// SPDX-License-Identifier: MIT
// The module itself, its errors, devices and runs.
#include "python/native/support.hpp"

namespace npu::python {
namespace {

// A program on a device, with a buffer for each input and then for each output.
struct Session {
    Session(Client& owner, const Program& program)
        : client(owner), executable(owner.device, program) {
        for (const auto& tensors : {program.inputs(), program.outputs()}) {
            for (const Tensor& tensor : tensors) {
                bindings.push_back(buffers.emplace_back(client.device, tensor.size));
            }
        }
    }

    Client& client;
    Executable executable;
    std::vector<Buffer> buffers;
    std::vector<npu_binding> bindings;
};

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        const nb::object type = nb::module_::import_("npu_stack._errors").attr("Error");
        PyErr_SetObject(type.ptr(), type(text(error.what()), int(error.status())).ptr());
    }
}

nb::tuple info_of(const Client& client) {
    const npu_device_info info = client.device.info();
    return nb::make_tuple(text(info.name), text(info.firmware_version), info.command_set_version,
                          info.macs_per_cycle, info.sram_bytes, info.clock_hz,
                          info.bandwidth_bytes_per_second);
}

nb::tuple counters_of(const Client& client) {
    const npu_counters c = client.device.counters();
    return nb::make_tuple(c.jobs, c.modelled_cycles, c.macs, c.bytes_read, c.bytes_written,
                          c.memory_used, c.memory_reserved);
}

// The view does not keep the session alive.
nb::object memory_of(const Session& session, std::size_t index) {
    static char nothing;
    const std::span<char> memory = session.buffers.at(index).map<char>();
    return nb::steal(PyMemoryView_FromMemory(memory.empty() ? &nothing : memory.data(),
                                             std::ssize(memory), PyBUF_WRITE));
}

// Waits in slices, so that Ctrl-C can stop a long job.
void run(const Session& session) {
    constexpr std::chrono::milliseconds kSlice{50};
    Client& client = session.client;
    WithoutGil unlocked;
    std::unique_lock turn(client.turn, std::defer_lock);
    while (!turn.try_lock_for(kSlice)) {
        unlocked.check_signals();
    }
    const Fence done = session.executable.run(client.queue, session.bindings);
    try {
        while (!done.wait_for(kSlice)) {
            unlocked.check_signals();
        }
    } catch (const nb::python_error&) {
        client.queue.cancel();
        // That takes note of the cancellation, so that the queue accepts the next run.
        npu_queue_finish(client.queue.get());
        throw;
    }
}

}  // namespace

void bind_runtime(nb::module_& module) {
    nb::class_<Client>(module, "Device")
        .def(nb::init<const std::string&>())
        .def("check", [](const Client& self) { self.device.check(); })
        .def("info", info_of)
        .def("counters", counters_of)
        .def("handle", [](const Client& self) { return std::uintptr_t(self.device.get()); });

    nb::class_<Session>(module, "Session")
        .def(nb::init<Client&, const Program&>(), nb::keep_alive<1, 2>())
        .def("memory", memory_of)
        .def("run", run)
        .def("reset_state", [](const Session& self) { self.executable.reset_state(); });
}

}  // namespace npu::python

NB_MODULE(_native, module) {
    // Frameworks keep models in caches that outlive the interpreter.
    nanobind::set_leak_warnings(false);
    nanobind::register_exception_translator(npu::python::raise_in_python);
    npu::python::WithoutGil::prepare_for_exit();
    module.def("version", npu_version);
    module.def("strict", npu::strict);
    npu::python::bind_compiler(module);
    npu::python::bind_runtime(module);
}
