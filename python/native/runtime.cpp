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

using LocalSession = ProcessLocal<Session>;

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        const nb::object type = nb::module_::import_("npu_stack._errors").attr("Error");
        PyErr_SetObject(type.ptr(), type(text(error.what()), int(error.status())).ptr());
    }
}

nb::tuple info_of(const LocalClient& client) {
    const npu_device_info info = client.get().device.info();
    return nb::make_tuple(text(info.name), text(info.firmware_version), info.command_set_version,
                          info.macs_per_cycle, info.sram_bytes, info.clock_hz,
                          info.bandwidth_bytes_per_second);
}

nb::tuple counters_of(const LocalClient& client) {
    const npu_counters c = client.get().device.counters();
    return nb::make_tuple(c.jobs, c.modelled_cycles, c.macs, c.bytes_read, c.bytes_written,
                          c.memory_used, c.memory_reserved);
}

// The view does not keep the session alive.
nb::object memory_of(const LocalSession& session, std::size_t index) {
    static char nothing;
    const std::span<char> memory = session.get().buffers.at(index).map<char>();
    return nb::steal(PyMemoryView_FromMemory(memory.empty() ? &nothing : memory.data(),
                                             std::ssize(memory), PyBUF_WRITE));
}

void run(const LocalSession& local) {
    const Session& session = local.get();
    const nb::gil_scoped_release unlocked;
    const std::lock_guard turn(session.client.turn);
    session.executable.run(session.client.queue, session.bindings).wait();
}

}  // namespace

void bind_runtime(nb::module_& module) {
    nb::class_<LocalClient>(module, "Device")
        .def("__init__",
             [](LocalClient* self, const std::string& spec) {
                 new (self) LocalClient(std::make_unique<Client>(spec));
             })
        .def("info", info_of)
        .def("counters", counters_of)
        .def("handle",
             [](const LocalClient& self) { return std::uintptr_t(self.get().device.get()); });

    nb::class_<LocalSession>(module, "Session")
        .def(
            "__init__",
            [](LocalSession* self, const LocalClient& client, const Program& program) {
                new (self) LocalSession(std::make_unique<Session>(client.get(), program));
            },
            nb::keep_alive<1, 2>())
        .def("memory", memory_of)
        .def("require_own", [](const LocalSession& self) { self.get(); })
        .def("run", run)
        .def("reset_state", [](const LocalSession& self) { self.get().executable.reset_state(); });
}

}  // namespace npu::python

NB_MODULE(_native, module) {
    // Frameworks keep models in caches that outlive the interpreter.
    nanobind::set_leak_warnings(false);
    nanobind::register_exception_translator(npu::python::raise_in_python);
    module.def("version", npu_version);
    npu::python::bind_compiler(module);
    npu::python::bind_runtime(module);
}
