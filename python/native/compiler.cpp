// SPDX-License-Identifier: MIT
// Graphs and programs.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include <list>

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

template <typename T>
nb::tuple tuple_of(const T& items) {
    return nb::tuple(nb::cast(items));
}

template <typename Owner>
nb::list placement_of(const Owner& owner) {
    nb::list nodes;
    for (const Placement& node : owner.placement()) {
        const npu_footprint& f = node.footprint;
        nodes.append(make("Placement", make("Location", int(node.location)), text(node.kind),
                          text(node.name), text(node.reason),
                          make("Footprint", f.sram_bytes, f.streamed_bytes, f.scratch_bytes,
                               f.model_weight_bytes, f.stored_weight_bytes, f.weight_error)));
    }
    return nodes;
}

nb::object described(const Tensor& t) {
    const nb::object strides = t.strides.empty() ? nb::none() : nb::object(tuple_of(t.strides));
    const nb::object quantization = t.scales.empty() ? nb::none()
                                                     : make("Quantization", tuple_of(t.scales),
                                                            tuple_of(t.zero_points), t.scale_axis);
    return make(
        "Tensor", text(t.name), make("Role", int(t.role)), make("DType", int(t.type)),
        tuple_of(t.shape), strides, quantization, t.size,
        t.least_shape.empty() ? nb::none() : nb::object(tuple_of(t.least_shape)),
        t.counted_by < 0 ? nb::none() : nb::object(nb::make_tuple(t.counted_axis, t.counted_by)));
}

template <auto kRole>
nb::tuple tensors_of(const Program& program) {
    nb::list tensors;
    for (const Tensor& tensor : (program.*kRole)()) {
        tensors.append(described(tensor));
    }
    return nb::tuple(tensors);
}

// `inputs` is empty, or has the bytes of each of the program's. Its kernels run meanwhile.
std::vector<NodeProfile> time_run(const Program& program, const Client& client,
                                  const nb::list& inputs) {
    std::list<Bytes> held;
    std::vector<const void*> starts;
    for (const nb::handle input : inputs) {
        starts.push_back(held.emplace_back(input).span().data());
    }
    const WithoutGil unlocked;
    return program.profile(client.device, starts);
}

nb::list profile_of(const Program& program, const Client& client, const nb::list& inputs) {
    nb::list nodes;
    for (const NodeProfile& node : time_run(program, client, inputs)) {
        nb::list lines;
        for (const LineProfile& line : node.lines) {
            lines.append(make("LineProfile", text(line.file), line.line, line.cycles));
        }
        nb::list spans;
        for (const npu_busy_span& span : node.spans) {
            spans.append(
                make("BusySpan", span.start, span.finish, make("Engine", int(span.engine))));
        }
        const npu_node_profile& f = node.figures;
        nodes.append(make("NodeProfile", text(node.kind), text(node.name),
                          make("Engine", int(f.bound)), f.cycles, f.macs, f.bytes_read,
                          f.bytes_written, f.sram_bytes, f.dma_cycles, f.mac_cycles,
                          f.vector_cycles, nb::tuple(spans), f.core_cycles, nb::tuple(lines)));
    }
    return nodes;
}

void describe(Tensor* tensor, std::uint32_t role, std::uint32_t type, const Integers& shape,
              const std::vector<float>& scales, const std::vector<std::int32_t>& zero_points,
              std::uint32_t axis, const Integers& strides, const std::string& name) {
    new (tensor)
        Tensor{npu_role(role), npu_dtype(type), shape, scales, zero_points, axis, strides, name};
}

std::vector<Attribute> attributes_of(const NamedValues& values) {
    std::vector<Attribute> attributes;
    attributes.reserve(values.size());
    for (const auto& [key, value] : values) {
        attributes.push_back({key, value});
    }
    return attributes;
}

void add_node(Graph& graph, const std::string& kind, const Ids& inputs, const Ids& outputs,
              const NamedValues& values, const std::string& name) {
    graph.add_node(kind, inputs, outputs, attributes_of(values), name);
}

Ids apply(Graph& graph, const std::string& kind, const Ids& inputs, const NamedValues& values,
          const std::optional<Tensor>& like, const std::string& name) {
    return graph.apply(kind, inputs, attributes_of(values), like, name);
}

void add_output(Graph& graph, std::uint32_t id, const std::string& name, const Integers& strides) {
    graph.add_output(id, name, strides);
}

nb::list operators() {
    nb::list all;
    const auto add = [](void* list, const npu_operator* entry) {
        static_cast<nb::list*>(list)->append(
            make("Operator", make("Location", int(entry->location)), entry->kind,
                 entry->description, nb::tuple(text(entry->constraints).attr("splitlines")())));
    };
    check(npu_list_operators(add, &all));
    return all;
}

}  // namespace

void bind_compiler(nb::module_& module) {
    module.def("operators", operators);

    nb::class_<Tensor>(module, "Description").def("__init__", describe);

    nb::class_<Graph>(module, "Graph")
        .def(nb::init<>())
        .def_static("load", load<Graph, Options>)
        .def("add_tensor",
             [](Graph& self, const Tensor& tensor, nb::handle data) {
                 return self.add_tensor(tensor, Bytes(data).span());
             })
        .def("add_kernels", &Graph::add_kernels)
        .def("add_node", add_node)
        .def("apply", apply, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
        .def("add_output", add_output)
        .def("tensor",
             [](const Graph& self, std::uint32_t id) { return described(self.tensor(id)); })
        .def("may_fail", &Graph::may_fail)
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
        .def("specialize",
             [](const Program& self, const Options& options) {
                 const WithoutGil unlocked;
                 return self.specialize(options);
             })
        .def("signatures",
             [](const Program& self) {
                 nb::list names;
                 for (const std::string& name : self.signatures()) {
                     names.append(text(name));
                 }
                 return nb::tuple(names);
             })
        .def("save",
             [](const Program& self) {
                 const std::string file = self.save();
                 return nb::bytes(file.data(), file.size());
             })
        .def("disassemble", [](const Program& self) { return text(self.disassemble()); })
        .def("inputs", tensors_of<&Program::inputs>)
        .def("outputs", tensors_of<&Program::outputs>)
        .def("states", tensors_of<&Program::states>)
        .def("placement", placement_of<Program>)
        .def("profile", profile_of)
        .def("detector",
             [](const Program& self) {
                 const npu_detector d = self.detector();
                 return make("Detector", d.class_count, d.boxes, d.classes, d.scores, d.count);
             })
        .def("handle", [](const Program& self) { return std::uintptr_t(self.get()); });
}

}  // namespace npu::python
