// SPDX-License-Identifier: MIT
// Graphs and programs.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "python/native/support.hpp"

namespace npu::python {
namespace {

using Ids = std::vector<std::uint32_t>;
using Integers = std::vector<std::int64_t>;
using NamedValues = std::vector<std::pair<std::string, decltype(Attribute::value)>>;

Target target_of(const Client* client) {
    return client != nullptr ? Target(client->device) : Target();
}

// `source` is a path as the file system encodes it, or else a file's content.
template <typename Result, typename... Arguments>
Result load(nb::handle source, bool is_path, const Arguments&... arguments) {
    const Bytes bytes(source);
    const std::span<const std::byte> span = bytes.span();
    const WithoutGil unlocked;
    if (is_path) {
        const std::string path(reinterpret_cast<const char*>(span.data()), span.size());
        return Result(path, arguments...);
    }
    return Result(span, arguments...);
}

template <typename Owner>
nb::list placement_of(const Owner& owner) {
    nb::list nodes;
    for (const Placement& node : owner.placement()) {
        const npu_footprint& f = node.footprint;
        nodes.append(nb::make_tuple(
            int(node.location), text(node.kind), text(node.name), text(node.reason),
            nb::make_tuple(f.sram_bytes, f.streamed_bytes, f.scratch_bytes, f.model_weight_bytes,
                           f.stored_weight_bytes, f.weight_error)));
    }
    return nodes;
}

nb::list tensors_of(const Program& program) {
    nb::list all;
    for (const auto& tensors : {program.inputs(), program.outputs(), program.states()}) {
        for (const Tensor& t : tensors) {
            all.append(nb::make_tuple(text(t.name), int(t.role), int(t.type), t.shape, t.strides,
                                      t.scales, t.zero_points, t.scale_axis, t.size));
        }
    }
    return all;
}

nb::list profile_of(const Program& program, const Client& client) {
    nb::list nodes;
    for (const NodeProfile& node : program.profile(client.device)) {
        nb::list spans;
        for (const npu_busy_span& span : node.spans) {
            spans.append(nb::make_tuple(span.start, span.finish, int(span.engine)));
        }
        const npu_node_profile& f = node.figures;
        nodes.append(nb::make_tuple(
            text(node.kind), text(node.name), int(f.bound),
            nb::make_tuple(f.cycles, f.macs, f.bytes_read, f.bytes_written, f.sram_bytes,
                           f.dma_cycles, f.mac_cycles, f.vector_cycles),
            spans));
    }
    return nodes;
}

std::uint32_t add_tensor(Graph& graph, const std::string& name, std::uint32_t role,
                         std::uint32_t type, const Integers& shape, const Integers& strides,
                         const std::vector<float>& scales,
                         const std::vector<std::int32_t>& zero_points, std::uint32_t axis,
                         nb::handle data) {
    return graph.add_tensor(
        {npu_role(role), npu_dtype(type), shape, scales, zero_points, axis, strides, name},
        Bytes(data).span());
}

void add_node(Graph& graph, const std::string& kind, const Ids& inputs, const Ids& outputs,
              const NamedValues& values, const std::string& name) {
    std::vector<Attribute> attributes;
    attributes.reserve(values.size());
    for (const auto& [key, value] : values) {
        attributes.push_back({key, value});
    }
    graph.add_node(kind, inputs, outputs, attributes, name);
}

nb::list operators() {
    nb::list all;
    const auto add = [](void* list, const npu_operator* entry) {
        static_cast<nb::list*>(list)->append(nb::make_tuple(
            int(entry->location), entry->kind, entry->description, entry->constraints));
    };
    check(npu_list_operators(add, &all));
    return all;
}

}  // namespace

void bind_compiler(nb::module_& module) {
    module.def("operators", operators);

    nb::class_<Graph>(module, "Graph")
        .def(nb::init<>())
        .def_static("load", load<Graph, Options>)
        .def("add_tensor", add_tensor)
        .def("add_node", add_node)
        .def("placement", placement_of<Graph>)
        .def("handle", [](const Graph& self) { return std::uintptr_t(self.get()); });

    nb::class_<Program>(module, "Program")
        .def_static(
            "compile",
            [](const Graph& graph, const Client* client, const Options& options) {
                const WithoutGil unlocked;
                return Program(graph, target_of(client), options);
            },
            nb::arg(), nb::arg().none(), nb::arg())
        .def_static(
            "load",
            [](nb::handle source, bool is_path, const Client* client, const Options& options) {
                return load<Program>(source, is_path, target_of(client), options);
            },
            nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
        .def("save",
             [](const Program& self) {
                 const std::string file = self.save();
                 return nb::bytes(file.data(), file.size());
             })
        .def("disassemble", [](const Program& self) { return text(self.disassemble()); })
        .def("tensors", tensors_of)
        .def("placement", placement_of<Program>)
        .def("profile", profile_of)
        .def("detector",
             [](const Program& self) {
                 const npu_detector d = self.detector();
                 return nb::make_tuple(d.class_count, d.boxes, d.classes, d.scores, d.count);
             })
        .def("handle", [](const Program& self) { return std::uintptr_t(self.get()); });
}

}  // namespace npu::python
