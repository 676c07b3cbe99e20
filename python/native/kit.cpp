// SPDX-License-Identifier: MIT
// The parts of plugins/kit that torch.compile and the ExecuTorch exporter use.
#include "plugins/kit/buckets.hpp"
#include "plugins/kit/cache.hpp"
#include "plugins/kit/partitioner.hpp"
#include "plugins/kit/report.hpp"
#include "python/native/support.hpp"

namespace npu::python {

void bind_kit(nb::module_& module) {
    module.def("bucket_of", [](std::int64_t extent) { return kit::Buckets().round_up(extent); });

    nb::enum_<kit::Affinity>(module, "Affinity")
        .value("CPU", kit::Affinity::Cpu)
        .value("DEVICE", kit::Affinity::Device)
        .value("OPERAND", kit::Affinity::Operand);
    nb::class_<kit::Node>(module, "Node")
        .def(nb::init<std::vector<std::size_t>, kit::Affinity, bool, bool, bool>());
    module.def("stages_of", [](const std::vector<kit::Node>& all) { return kit::stages_of(all); });

    using Cache = kit::Cache<nb::object>;
    nb::class_<Cache>(module, "Cache")
        .def(nb::init<std::size_t>())
        .def("get", [](Cache& self, const std::string& key,
                       nb::handle make) { return *self.get(key, make); })
        .def("clear", &Cache::clear);

    nb::class_<kit::Fallbacks>(module, "Fallbacks")
        .def(nb::init<>())
        .def("add", [](kit::Fallbacks& self, const std::string& kind,
                       const std::string& reason) { return self.add(kind, reason); })
        .def("lines", [](const kit::Fallbacks& self) { return self.lines(); })
        .def("forbid", [](const kit::Fallbacks& self) { self.forbid(); })
        .def("counts", [](kit::Fallbacks& self, bool clears) {
            nb::dict counts;
            for (const kit::Fallbacks::Entry& entry : self.entries()) {
                counts[text(entry.kind)] = entry.count;
            }
            if (clears) {
                self.clear();
            }
            return counts;
        });
}

}  // namespace npu::python
