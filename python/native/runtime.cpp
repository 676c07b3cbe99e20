// SPDX-License-Identifier: MIT
// The module itself, its errors, devices and runs.
#include "plugins/kit/variants.hpp"
#include "python/native/support.hpp"

namespace npu::python {
namespace {

// A program, and its form for the shapes that were chosen last.
struct Session {
    Session(Client& owner, const Program& program, const Session* other)
        : client(owner),
          runnable(
              owner.device.get(), program,
              other != nullptr ? other->runnable.state() : std::make_shared<kit::SharedState>()) {}

    Client& client;
    kit::Runnable runnable;
    std::shared_ptr<const kit::Loaded> current;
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
                info.bandwidth_bytes_per_second, info.kernel_cores);
}

nb::object counters_of(const Client& client) {
    const npu_counters c = client.device.counters();
    return make("Counters", c.jobs, c.modelled_cycles, c.macs, c.bytes_read, c.bytes_written,
                c.memory_used, c.memory_reserved);
}

// The view does not keep the memory alive.
nb::object view_of(std::span<std::byte> memory) {
    static char nothing;
    char* const start = memory.empty() ? &nothing : reinterpret_cast<char*>(memory.data());
    return nb::steal(PyMemoryView_FromMemory(start, std::ssize(memory), PyBUF_WRITE));
}

void choose(Session& session, const kit::Shapes& shapes) {
    const WithoutGil unlocked;
    session.current = session.runnable.for_shapes(shapes);
}

// Ctrl-C can stop a long job.
void run(const Session& session) {
    WithoutGil unlocked;
    session.client.queue.run_attending(*session.current, [&] { unlocked.check_signals(); });
}

}  // namespace

void bind_runtime(nb::module_& module) {
    nb::class_<Client>(module, "Device")
        .def(nb::init<const std::string&>())
        .def("check", [](const Client& self) { self.device.check(); })
        .def("info", info_of)
        .def("counters", counters_of)
        .def("share", [](const Client& self) { return self.device.share(); })
        .def("handle", [](const Client& self) { return std::uintptr_t(self.device.get()); });

    nb::class_<Buffer>(module, "Buffer")
        .def("__init__",
             [](Buffer* self, const Client& client, std::uint64_t size) {
                 new (self) Buffer(client.device, size, NPU_BUFFER_FINDABLE);
             })
        .def("address", [](const Buffer& self) { return std::uintptr_t(self.map().data()); });
    nb::class_<Session>(module, "Session")
        .def(nb::init<Client&, const Program&, const Session*>(), nb::keep_alive<1, 2>(), nb::arg(),
             nb::arg(), nb::arg().none())
        .def("choose", choose)
        .def("memory", [](const Session& self,
                          std::size_t index) { return view_of(self.current->memory(index)); })
        .def("shape", [](const Session& self,
                         std::size_t index) { return self.current->result(index).shape; })
        .def("run", run)
        .def("reset_state", [](const Session& self) { self.runnable.state()->reset(); });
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
    npu::python::bind_kernels(module);
    npu::python::bind_kit(module);
    npu::python::bind_runtime(module);
}
