// SPDX-License-Identifier: MIT
#include "plugins/ggml/backend.hpp"

#include <malloc.h>

#include <exception>
#include <memory>
#include <optional>

#include "plugins/ggml/buffers.hpp"
#include "plugins/ggml/device.hpp"
#include "plugins/ggml/steady.hpp"
#include "plugins/ggml/translate.hpp"
#include "plugins/kit/cache.hpp"

namespace npu::ggml {
namespace {

constexpr std::size_t kProgramsKept = 32;

struct Compiled {
    Executable executable;
    std::vector<Place> places;
};

Compiled compile(const Split& split, const Device& device) {
    Translation translation = translate(split);
    return {Executable(device, Program(translation.graph, device)), std::move(translation.places)};
}

class Backend {
public:
    explicit Backend(ggml_backend_dev_t device);
    ~Backend();

    static Backend& of(ggml_backend_t backend) { return *static_cast<Backend*>(backend->context); }

    ggml_backend_t handle() { return &handle_; }
    void compute(const ggml_cgraph& graph);

private:
    std::shared_ptr<const Compiled> program_for(const Split& split);

    ggml_backend handle_;
    const Accelerator& accelerator_;
    Queue queue_;
    kit::Cache<Compiled> programs_{kProgramsKept};

    // The latest graph, which llama.cpp mostly runs again for the next token.
    std::uint64_t uid_ = 0;
    std::optional<SteadyGraph> steady_;
    std::optional<Split> split_;
    std::shared_ptr<const Compiled> program_;
    std::vector<npu_binding> bindings_;

    npu_counters before_;
    std::uint64_t compiled_ = 0;
};

ggml_status graph_compute(ggml_backend_t backend, ggml_cgraph* graph) {
    try {
        Backend::of(backend).compute(*graph);
        return GGML_STATUS_SUCCESS;
    } catch (const std::exception& error) {
        log(GGML_LOG_LEVEL_ERROR, "cannot run the graph: {}", error.what());
        return GGML_STATUS_FAILED;
    }
}

// A job is waited for at once, since ggml's `synchronize` could not report its failure.
constexpr ggml_backend_i kInterface{
    .get_name = [](ggml_backend_t) { return kDeviceName; },
    .free = [](ggml_backend_t backend) { delete &Backend::of(backend); },
    .graph_compute = graph_compute,
};

ggml_guid guid = {0x6e, 0x70, 0x75, 0x2d, 0x8b, 0x41, 0x4c, 0xd2,
                  0x9a, 0x07, 0x53, 0xe1, 0x1f, 0xc8, 0x36, 0xb5};

Backend::Backend(ggml_backend_dev_t device)
    : handle_{&guid, kInterface, device, this},
      accelerator_(Accelerator::of(device)),
      queue_(accelerator_.device()),
      before_(accelerator_.device().counters()) {}

Backend::~Backend() {
    npu_counters now{sizeof now};
    if (compiled_ != 0 && npu_device_get_counters(accelerator_.device().get(), &now) == NPU_OK) {
        log(GGML_LOG_LEVEL_INFO, "{} ran {} jobs from {} programs: {} MACs, {} modelled cycles",
            accelerator_.description(), now.jobs - before_.jobs, compiled_, now.macs - before_.macs,
            now.modelled_cycles - before_.modelled_cycles);
    }
}

std::shared_ptr<const Compiled> Backend::program_for(const Split& split) {
    return programs_.get(split.signature(), [&] {
        Compiled compiled = compile(split, accelerator_.device());
        // Compiling a prompt's graph leaves tens of MiB free on the heap, as the job needs more.
        malloc_trim(0);
        ++compiled_;
        return compiled;
    });
}

void Backend::compute(const ggml_cgraph& graph) {
    const bool is_new = graph.uid == 0 || graph.uid != uid_;
    uid_ = 0;  // until its program is ready
    if (is_new) {
        steady_.reset();
        if (SteadyGraph::helps(graph)) {
            steady_.emplace(graph, ggml_backend_dev_buffer_type(handle_.device));
        }
        split_.emplace(steady_ ? steady_->graph() : graph);
    }
    if (steady_) {
        steady_->fill_masks();
    }
    if (split_->nodes().empty()) {
        return;
    }
    if (split_->measure_masks() || is_new) {
        program_ = program_for(*split_);
        bindings_.clear();
        for (const Place& place : program_->places) {
            bindings_.push_back(binding_of(*split_->roots()[place.root].tensor));
            bindings_.back().offset += place.offset;
        }
    }
    uid_ = graph.uid;
    program_->executable.run(queue_, bindings_).wait();
}

}  // namespace

ggml_backend_t create_backend(ggml_backend_dev_t device) {
    try {
        return std::make_unique<Backend>(device).release()->handle();
    } catch (const std::exception& error) {
        log(GGML_LOG_LEVEL_ERROR, "cannot create a queue: {}", error.what());
        return nullptr;
    }
}

}  // namespace npu::ggml
