// SPDX-License-Identifier: MIT
// C++20 classes over npu.h, which documents what each call does. A failure throws npu::Error.
#pragma once

#include <npu/npu.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace npu {

class Error : public std::runtime_error {
public:
    Error(npu_status status, const char* message) : std::runtime_error(message), status_(status) {}
    npu_status status() const { return status_; }

private:
    npu_status status_;
};

inline void check(npu_status status) {
    if (status != NPU_OK) {
        throw Error(status, npu_last_error());
    }
}

// A view of a contiguous range that also takes a list in braces. For arguments only.
template <typename T>
struct List : std::span<const T> {
    using std::span<const T>::span;
    List() = default;
    List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

// "KEY=VALUE" strings.
using Options = std::vector<std::string>;

namespace detail {

template <typename T, void (*release)(T*)>
class Handle {
public:
    Handle() = default;
    // Takes over a handle of the C interface.
    explicit Handle(T* handle) : handle_(handle) {}
    T* get() const { return handle_.get(); }

private:
    struct Release {
        void operator()(T* handle) const { release(handle); }
    };
    std::unique_ptr<T, Release> handle_;
};

// Calls a function whose last argument receives its result.
template <typename Result, typename Function, typename... Arguments>
Result result_of(Function function, Arguments... arguments) {
    Result result{};
    if constexpr (requires { result.struct_size; }) {
        result.struct_size = sizeof(result);
    }
    check(function(arguments..., &result));
    return result;
}

inline void append_text(void* text, const void* data, std::size_t size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
}

inline std::vector<const char*> c_options(const Options& options) {
    std::vector<const char*> list;
    for (const std::string& option : options) {
        list.push_back(option.c_str());
    }
    list.push_back(nullptr);
    return list;
}

inline npu_job job(List<npu_binding> bindings, List<npu_fence*> waits) {
    return {sizeof(npu_job), static_cast<std::uint32_t>(bindings.size()), bindings.data(),
            waits.data(), waits.size()};
}

}  // namespace detail

inline void check_options(const Options& options) {
    check(npu_check_options(detail::c_options(options).data()));
}

inline bool parse_switch(const std::string& name, const std::string& text) {
    return detail::result_of<int>(npu_parse_switch, name.c_str(), text.c_str()) != 0;
}

inline bool strict() {
    return detail::result_of<int>(npu_get_strict) != 0;
}

struct DeviceEntry {
    npu_device_state state;
    std::string bus_id, sysfs_path, node, problem, fix;
};

inline std::vector<DeviceEntry> list_devices() {
    std::vector<DeviceEntry> entries;
    const auto add = [](void* list, const npu_device_entry* e) {
        static_cast<std::vector<DeviceEntry>*>(list)->push_back(
            {e->state, e->bus_id, e->sysfs_path, e->node, e->problem, e->fix});
    };
    check(npu_list_devices(add, &entries));
    return entries;
}

inline std::string describe_crash_dump(std::span<const std::byte> dump) {
    std::string text;
    check(npu_describe_crash_dump(dump.data(), dump.size(), detail::append_text, &text));
    return text;
}

class Device : public detail::Handle<npu_device, npu_device_release> {
public:
    explicit Device(const std::string& spec = "")
        : Handle(detail::result_of<npu_device*>(npu_device_open, spec.c_str())) {}

    npu_device_info info() const {
        return detail::result_of<npu_device_info>(npu_device_get_info, get());
    }
    npu_counters counters() const {
        return detail::result_of<npu_counters>(npu_device_get_counters, get());
    }
    void check() const { npu::check(npu_device_check(get())); }
    std::string share() const { return detail::result_of<const char*>(npu_device_share, get()); }
};

class Buffer : public detail::Handle<npu_buffer, npu_buffer_release> {
public:
    using Handle::Handle;
    Buffer(const Device& device, std::uint64_t size, std::uint32_t flags = 0)
        : Handle(detail::result_of<npu_buffer*>(npu_buffer_create, device.get(), size, flags)) {}

    static Buffer from_dma_buf(const Device& device, int fd, std::uint32_t flags = 0) {
        return Buffer(detail::result_of<npu_buffer*>(npu_buffer_import, device.get(), fd, flags));
    }
    // The caller closes the descriptor.
    int export_dma_buf() const { return detail::result_of<int>(npu_buffer_export, get()); }

    std::uint64_t size() const { return npu_buffer_size(get()); }

    template <typename T = std::byte>
    std::span<T> map() const {
        return {static_cast<T*>(detail::result_of<void*>(npu_buffer_map, get())),
                size() / sizeof(T)};
    }

    npu_binding at(std::uint64_t offset) const { return {get(), offset}; }
    operator npu_binding() const { return at(0); }
};

class Fence : public detail::Handle<npu_fence, npu_fence_release> {
public:
    using Handle::Handle;

    static Fence from_sync_file(const Device& device, int fd) {
        return Fence(detail::result_of<npu_fence*>(npu_fence_import, device.get(), fd));
    }
    static Fence from_syncobj(const Device& device, int fd, std::uint64_t point) {
        return Fence(
            detail::result_of<npu_fence*>(npu_fence_import_from_syncobj, device.get(), fd, point));
    }
    // The caller closes the descriptor.
    int export_fd() const { return detail::result_of<int>(npu_fence_export, get()); }
    void export_to_syncobj(int fd, std::uint64_t point) const {
        check(npu_fence_export_to_syncobj(get(), fd, point));
    }

    void wait() const { check(npu_fence_wait(get(), NPU_WAIT_FOREVER)); }

    // Returns false if the time runs out first.
    bool wait_for(std::chrono::nanoseconds timeout) const {
        const npu_status status = npu_fence_wait(get(), std::max<std::int64_t>(timeout.count(), 0));
        if (status != NPU_ERROR_TIMEOUT) {
            check(status);
        }
        return status == NPU_OK;
    }

    operator npu_fence*() const { return get(); }
};

class Queue : public detail::Handle<npu_queue, npu_queue_release> {
public:
    using Handle::Handle;
    explicit Queue(const Device& device, npu_priority priority = NPU_PRIORITY_NORMAL)
        : Handle(detail::result_of<npu_queue*>(npu_queue_create, device.get(), priority)) {}

    // Starts the commands that fill `commands`.
    Fence submit(const Buffer& commands, std::uint32_t sram_bytes, List<npu_binding> regions,
                 List<npu_fence*> waits = {}) const {
        const npu_stream stream{sizeof(npu_stream), sram_bytes, commands, commands.size()};
        const npu_job job = detail::job(regions, waits);
        return Fence(detail::result_of<npu_fence*>(npu_queue_submit, get(), &stream, &job));
    }

    void finish() const { check(npu_queue_finish(get())); }
    void cancel() const { check(npu_queue_cancel(get())); }
};

struct Tensor {
    npu_role role = NPU_ROLE_INTERMEDIATE;
    npu_dtype type = NPU_DTYPE_FLOAT32;
    std::vector<std::int64_t> shape = {};
    std::vector<float> scales = {};
    std::vector<std::int32_t> zero_points = {};  // as many as the scales, or none
    std::uint32_t scale_axis = 0;
    std::vector<std::int64_t> strides = {};  // as many as the dimensions, or none
    std::string name = {};
    // Set by a Program: the bytes that a binding needs, and then what npu_extents has.
    std::uint64_t size = 0;
    std::vector<std::int64_t> least_shape = {};
    std::int32_t counted_by = -1;
    std::uint32_t counted_axis = 0;

    // An output as it is after a run that left this count.
    Tensor counted(std::int64_t count) const {
        const std::int64_t bound = shape.at(counted_axis);
        if (count < 0 || count > bound) {
            throw Error(NPU_ERROR_INVALID_MODEL, "an output's count is beyond its bound");
        }
        Tensor result = *this;
        result.shape[counted_axis] = count;
        result.size = bound > 0 ? size / bound * count : 0;
        return result;
    }

    static Tensor of(const npu_tensor& t) {
        return {t.role,
                t.type,
                {t.shape, t.shape + t.rank},
                {t.scales, t.scales + t.scale_count},
                {t.zero_points, t.zero_points + t.scale_count},
                t.scale_axis,
                {t.strides, t.strides + (t.strides != nullptr ? t.rank : 0)},
                t.name,
                t.size};
    }

    npu_tensor view(std::span<const std::byte> constant = {}) const {
        if ((!strides.empty() && strides.size() != shape.size()) ||
            (!zero_points.empty() && zero_points.size() != scales.size())) {
            throw Error(NPU_ERROR_INVALID_ARGUMENT,
                        "a tensor needs a stride for each dimension and a zero point for each "
                        "scale, or none");
        }
        return {sizeof(npu_tensor),
                role,
                name.c_str(),
                type,
                std::uint32_t(shape.size()),
                shape.data(),
                strides.empty() ? nullptr : strides.data(),
                std::uint32_t(scales.size()),
                scale_axis,
                scales.data(),
                zero_points.empty() ? nullptr : zero_points.data(),
                constant.data(),
                constant.size()};
    }
};

struct Attribute {
    std::string name;
    std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>> value;

    npu_attribute view() const {
        if (const auto* text = std::get_if<std::string>(&value)) {
            return {name.c_str(), NPU_ATTRIBUTE_STRING, std::uint32_t(text->size()), text->data()};
        }
        if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value)) {
            return {name.c_str(), NPU_ATTRIBUTE_INTS, std::uint32_t(list->size()), list->data()};
        }
        if (const auto* real = std::get_if<double>(&value)) {
            return {name.c_str(), NPU_ATTRIBUTE_FLOAT, 1, real};
        }
        return {name.c_str(), NPU_ATTRIBUTE_INT, 1, std::get_if<std::int64_t>(&value)};
    }
};

namespace detail {

// An npu_node, which points into the arguments.
class Node {
public:
    Node(const std::string& kind, List<std::uint32_t> inputs, List<std::uint32_t> outputs,
         List<Attribute> attributes, const std::string& name) {
        for (const Attribute& attribute : attributes) {
            views_.push_back(attribute.view());
        }
        node_ = {sizeof(npu_node),
                 std::uint32_t(views_.size()),
                 kind.c_str(),
                 name.c_str(),
                 views_.data(),
                 inputs.data(),
                 outputs.data(),
                 std::uint32_t(inputs.size()),
                 std::uint32_t(outputs.size())};
    }
    operator const npu_node*() const { return &node_; }

private:
    std::vector<npu_attribute> views_;
    npu_node node_{};
};

}  // namespace detail

struct Placement {
    npu_location location;
    std::string kind, name, reason;
    npu_footprint footprint;

    static void append(void* list, std::uint32_t /*node*/, const npu_placement* p) {
        static_cast<std::vector<Placement>*>(list)->push_back(
            {p->location, p->kind, p->name, p->reason, p->footprint});
    }
};

struct LineProfile {
    std::string file;
    std::uint32_t line;
    std::uint64_t cycles;
};

struct NodeProfile {
    std::string kind, name;
    npu_node_profile figures;  // with null pointers
    std::vector<npu_busy_span> spans;
    std::vector<LineProfile> lines = {};

    static void append(void* list, std::uint32_t /*node*/, const npu_node_profile* p) {
        NodeProfile node{p->kind, p->name, *p, {p->spans, p->spans + p->span_count}};
        node.figures.kind = node.figures.name = nullptr;
        node.figures.spans = nullptr;
        node.figures.lines = nullptr;
        for (const npu_line_profile& line : std::span(p->lines, p->line_count)) {
            node.lines.push_back({line.file, line.line, line.cycles});
        }
        static_cast<std::vector<NodeProfile>*>(list)->push_back(std::move(node));
    }
};

class Kernels : public detail::Handle<npu_kernels, npu_kernels_release> {
public:
    explicit Kernels(const std::string& path)
        : Handle(detail::result_of<npu_kernels*>(npu_kernels_load_file, path.c_str())) {}
    explicit Kernels(std::span<const std::byte> elf)
        : Handle(detail::result_of<npu_kernels*>(npu_kernels_load, elf.data(), elf.size())) {}

    // These point into the handle.
    std::vector<npu_kernel_info> list() const {
        std::vector<npu_kernel_info> all(npu_kernels_count(get()));
        for (std::uint32_t i = 0; i < all.size(); ++i) {
            all[i] = detail::result_of<npu_kernel_info>(npu_kernels_get, get(), i);
        }
        return all;
    }
};

class Graph : public detail::Handle<npu_graph, npu_graph_release> {
public:
    Graph() : Handle(detail::result_of<npu_graph*>(npu_graph_create)) {}
    explicit Graph(const std::string& path, const Options& options = {})
        : Handle(detail::result_of<npu_graph*>(npu_graph_load_file, path.c_str(),
                                               detail::c_options(options).data())) {}
    explicit Graph(std::span<const std::byte> model, const Options& options = {})
        : Handle(detail::result_of<npu_graph*>(npu_graph_load, model.data(), model.size(),
                                               detail::c_options(options).data())) {}

    void add_kernels(const Kernels& kernels) { check(npu_graph_add_kernels(get(), kernels.get())); }

    std::uint32_t add_tensor(const Tensor& t, std::span<const std::byte> constant = {}) {
        const npu_tensor tensor = t.view(constant);
        return detail::result_of<std::uint32_t>(npu_graph_add_tensor, get(), &tensor);
    }

    void add_node(const std::string& kind, List<std::uint32_t> inputs, List<std::uint32_t> outputs,
                  List<Attribute> attributes = {}, const std::string& name = "") {
        check(npu_graph_add_node(get(), detail::Node(kind, inputs, outputs, attributes, name)));
    }

    // Gives the node's outputs. Of `like`, only the type and the quantization count.
    std::vector<std::uint32_t> apply(const std::string& kind, List<std::uint32_t> inputs,
                                     List<Attribute> attributes = {},
                                     const std::optional<Tensor>& like = {},
                                     const std::string& name = "") {
        const npu_tensor view = like ? like->view() : npu_tensor{};
        const detail::Node node(kind, inputs, {}, attributes, name);
        const auto results = detail::result_of<npu_results>(
            npu_graph_apply, get(), static_cast<const npu_node*>(node), like ? &view : nullptr);
        return {results.ids, results.ids + results.count};
    }

    void add_output(std::uint32_t id, const std::string& name = "",
                    List<std::int64_t> strides = {}) {
        if (!strides.empty() && strides.size() != tensor(id).shape.size()) {
            throw Error(NPU_ERROR_INVALID_ARGUMENT, "a tensor needs a stride for each dimension");
        }
        check(npu_graph_add_output(get(), id, name.c_str(),
                                   strides.empty() ? nullptr : strides.data()));
    }

    Tensor tensor(std::uint32_t id) const {
        return Tensor::of(detail::result_of<npu_tensor>(npu_graph_get_tensor, get(), id));
    }

    bool may_fail() const { return detail::result_of<int>(npu_graph_may_fail, get()) != 0; }

    std::vector<Placement> placement() const {
        std::vector<Placement> nodes;
        check(npu_graph_check(get(), Placement::append, &nodes));
        return nodes;
    }
};

// The device to compile for: this one, or by default one of the standard configuration.
struct Target {
    Target() = default;
    Target(const Device& target) : device(target.get()) {}
    const npu_device* device = nullptr;
};

class Program : public detail::Handle<npu_program, npu_program_release> {
public:
    explicit Program(npu_program* handle) : Handle(handle) {}
    explicit Program(const Graph& graph, Target target = {}, const Options& options = {})
        : Handle(detail::result_of<npu_program*>(npu_program_compile, graph.get(), target.device,
                                                 detail::c_options(options).data())) {}
    explicit Program(const std::string& path, Target target = {}, const Options& options = {})
        : Handle(detail::result_of<npu_program*>(npu_program_load_file, path.c_str(), target.device,
                                                 detail::c_options(options).data())) {}
    explicit Program(std::span<const std::byte> file, Target target = {},
                     const Options& options = {})
        : Handle(detail::result_of<npu_program*>(npu_program_load, file.data(), file.size(),
                                                 target.device,
                                                 detail::c_options(options).data())) {}

    Program specialize(const Options& options) const {
        return Program(detail::result_of<npu_program*>(npu_program_specialize, get(),
                                                       detail::c_options(options).data()));
    }
    // The same for a shape of each input.
    Program for_shapes(const std::vector<std::vector<std::int64_t>>& shapes) const {
        Options options;
        for (const auto& shape : shapes) {
            std::string& option =
                options.emplace_back("input_shape=" + std::to_string(options.size()) + "=");
            for (const std::int64_t& extent : shape) {
                option += (&extent == shape.data() ? "" : "x") + std::to_string(extent);
            }
        }
        return specialize(options);
    }
    bool has_range() const {
        return std::ranges::any_of(inputs(),
                                   [](const Tensor& t) { return !t.least_shape.empty(); });
    }
    std::vector<std::string> signatures() const {
        std::vector<std::string> names;
        while (const char* name = npu_program_signature(get(), std::uint32_t(names.size()))) {
            names.emplace_back(name);
        }
        return names;
    }

    // The bytes of an .npu file.
    std::string save() const { return written_by(npu_program_save); }
    std::string disassemble() const { return written_by(npu_program_disassemble); }

    std::vector<Tensor> inputs() const { return tensors(NPU_ROLE_INPUT); }
    std::vector<Tensor> outputs() const { return tensors(NPU_ROLE_OUTPUT); }
    std::vector<Tensor> states() const { return tensors(NPU_ROLE_STATE); }

    std::vector<Placement> placement() const {
        std::vector<Placement> nodes;
        check(npu_program_get_placement(get(), Placement::append, &nodes));
        return nodes;
    }

    std::vector<NodeProfile> profile(const Device& device, List<const void*> inputs = {}) const {
        std::vector<NodeProfile> nodes;
        check(npu_program_profile_on(get(), device.get(), inputs.data(), inputs.size(),
                                     NodeProfile::append, &nodes));
        return nodes;
    }

    npu_detector detector() const {
        return detail::result_of<npu_detector>(npu_program_get_detector, get());
    }

private:
    std::string written_by(npu_status (*write)(const npu_program*, npu_write_fn, void*)) const {
        std::string text;
        check(write(get(), detail::append_text, &text));
        return text;
    }

    std::vector<Tensor> tensors(npu_role role) const {
        std::vector<Tensor> list;
        for (std::uint32_t i = 0; i < npu_program_tensor_count(get()); ++i) {
            const auto t = detail::result_of<npu_tensor>(npu_program_get_tensor, get(), i);
            if (t.role == role) {
                const auto extents =
                    detail::result_of<npu_extents>(npu_program_get_extents, get(), i);
                Tensor& tensor = list.emplace_back(Tensor::of(t));
                tensor.least_shape.assign(extents.least_shape,
                                          extents.least_shape + (extents.least_shape ? t.rank : 0));
                tensor.counted_by = extents.counted_by;
                tensor.counted_axis = extents.counted_axis;
            }
        }
        return list;
    }
};

class Executable : public detail::Handle<npu_executable, npu_executable_release> {
public:
    using Handle::Handle;
    Executable(const Device& device, const Program& program)
        : Handle(detail::result_of<npu_executable*>(npu_executable_create, device.get(),
                                                    program.get())) {}

    Fence run(const Queue& queue, List<npu_binding> bindings, List<npu_fence*> waits = {}) const {
        const npu_job job = detail::job(bindings, waits);
        return Fence(detail::result_of<npu_fence*>(npu_executable_run, get(), queue.get(), &job));
    }

    void reset_state() const { check(npu_executable_reset_state(get())); }
    void share_state(const Executable& other) const {
        check(npu_executable_share_state(get(), other.get()));
    }
};

}  // namespace npu
