// SPDX-License-Identifier: MIT
// The module itself, its errors, devices and runs.
#include "python/native/support.hpp"

namespace npu::python {
namespace {

struct Session : kit::Loaded {
    Session(Client& owner, const Program& program)
        : Loaded(owner.device.get(), program), client(owner) {}

    Client& client;
};

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        const nb::object raised = make("Error", text(error.what()), int(error.status()));
        PyErr_SetObject(raised.type().ptr(), raised.ptr());
    }
}

nb::object info_of(const Client& client) {
    const npu_device_info info = client.device.info();
    return make("DeviceInfo", text(info.name), text(info.firmware_version),
                info.command_set_version, info.macs_per_cycle, info.sram_bytes, info.clock_hz,
                info.bandwidth_bytes_per_second);
}

nb::object counters_of(const Client& client) {
    const npu_counters c = client.device.counters();
    return make("Counters", c.jobs, c.modelled_cycles, c.macs, c.bytes_read, c.bytes_written,
                c.memory_used, c.memory_reserved);
}

// The view does not keep the session alive.
nb::object memory_of(const Session& session, std::size_t index) {
    static char nothing;
    const std::span<std::byte> memory = session.memory(index);
    char* const start = memory.empty() ? &nothing : reinterpret_cast<char*>(memory.data());
    return nb::steal(PyMemoryView_FromMemory(start, std::ssize(memory), PyBUF_WRITE));
}

// Ctrl-C can stop a long job.
void run(const Session& session) {
    WithoutGil unlocked;
    session.client.queue.run_attending(session, [&] { unlocked.check_signals(); });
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
        .def("reset_state", [](const Session& self) { self.executable().reset_state(); });
}

}  // namespace npu::python

NB_MODULE(_native, module) {
    // Frameworks keep models in caches that outlive the interpreter.
    nanobind::set_leak_warnings(false);
    npu::python::package = nanobind::module_::import_("npu_stack").release();
    nanobind::register_exception_translator(npu::python::raise_in_python);
    npu::python::WithoutGil::prepare_for_exit();
    module.def("version", npu_version);
    module.def("strict", npu::strict);
    npu::python::bind_compiler(module);
    npu::python::bind_kit(module);
    npu::python::bind_runtime(module);
}
