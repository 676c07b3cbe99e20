// SPDX-License-Identifier: MIT
#include "plugins/litert/model.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <utility>

namespace npu::litert {
namespace {

void say_nothing(TfLiteContext* /*context*/, const char* /*format*/, ...) {}

const void* library_of(const void* address) {
    Dl_info info{};
    return ::dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

// All the subgraphs, open to a delegate's questions. A release before 2.14 shows none.
class Subgraphs : public std::vector<TfLiteContext*> {
public:
    explicit Subgraphs(TfLiteContext& context) : context_(context) {
        // Otherwise these bytes are other members of LiteRT's, which point to no code of its own.
        std::memcpy(&later_, &context + 1, sizeof later_);
        const void* library = library_of(reinterpret_cast<const void*>(context.GetExecutionPlan));
        if (library_of(reinterpret_cast<const void*>(later_.acquire)) != library ||
            library_of(reinterpret_cast<const void*>(later_.release)) != library ||
            library == nullptr) {
            return;
        }
        // Only an error tells that there are no more.
        const auto report = std::exchange(context.ReportError, say_nothing);
        for (TfLiteContext* next = nullptr;
             later_.acquire(&context, int(size()), &next) == kTfLiteOk;) {
            push_back(next);
        }
        context.ReportError = report;
    }
    Subgraphs(const Subgraphs&) = delete;
    Subgraphs& operator=(const Subgraphs&) = delete;
    ~Subgraphs() {
        for (std::size_t i = 0; i < size(); ++i) {
            later_.release(&context_, int(i));
        }
    }

private:
    TfLiteContext& context_;
    // What follows the last member of our headers' TfLiteContext.
    struct {
        TfLiteStatus (*acquire)(TfLiteContext*, int, TfLiteContext**);
        TfLiteStatus (*release)(TfLiteContext*, int);
    } later_{};
};

// The start of tflite::Allocation, which holds the file, and to which each constant points.
struct Allocation {
    struct Methods {
        std::array<void*, 2> destructors;
        const void* (*base)(const Allocation*);
        std::size_t (*bytes)(const Allocation*);
    };
    const Methods* methods;
};

std::span<const TfLiteTensor> tensors_of(const TfLiteContext* context) {
    return {context->tensors, context->tensors_size};
}

// Empty for a model with no constant, or one that was not read from a file's bytes.
std::span<const std::byte> file_of(const Subgraphs& subgraphs) {
    for (const TfLiteContext* context : subgraphs) {
        for (const TfLiteTensor& tensor : tensors_of(context)) {
            if (is_constant(tensor) && tensor.allocation != nullptr) {
                const auto& file = *static_cast<const Allocation*>(tensor.allocation);
                return {static_cast<const std::byte*>(file.methods->base(&file)),
                        file.methods->bytes(&file)};
            }
        }
    }
    return {};
}

class Planner {
public:
    explicit Planner(const Subgraphs& subgraphs)
        : subgraphs_(subgraphs), is_called_(subgraphs.size()) {
        for (TfLiteContext* context : subgraphs) {
            for (const Operator& op : operators_.emplace_back(read_operators(*context))) {
                std::ranges::for_each(called_by(op), [&](std::size_t i) { is_called_[i] = true; });
            }
            has_resources_ |= std::ranges::any_of(tensors_of(context), is_resource);
        }
        is_called_[0] = false;
    }

    Model plan(const kit::KernelFiles& kernels) const {
        Model model{.control = {.file = file_of(subgraphs_), .kernels = kernels},
                    .has_signatures = std::ranges::count(is_called_, false) > 1};
        const bool has_calls = std::ranges::count(is_called_, true) > 0;
        if (has_calls && model.control.file.empty()) {
            model.control.refusal =
                "LiteRT does not show the subgraphs of a model that has no constants";
        } else if ((has_calls || has_resources_) && !absorb(model) && has_resources_) {
            model.control.refusal =
                "other operators run on the CPU, so the model's variables stay there";
            model.absorbed.clear();
        }
        return model;
    }

private:
    std::vector<std::size_t> called_by(const Operator& op) const {
        std::vector<std::size_t> indices;
        for (const auto& [name, body] : op.bodies) {
            if (body > 0 && body <= std::ssize(subgraphs_)) {
                indices.push_back(body - 1);
            }
        }
        return indices;
    }

    // Returns whether the NPU takes all of the model.
    bool absorb(Model& model) const {
        std::vector<std::size_t> pending;
        for (std::size_t i = 0; i < subgraphs_.size(); ++i) {
            is_called_[i] ? void(model.absorbed.insert(subgraphs_[i])) : pending.push_back(i);
        }
        bool is_whole = true;
        while (!pending.empty()) {
            const std::size_t i = pending.back();
            pending.pop_back();
            const Partitioning taken = partition(*subgraphs_[i], operators_[i], model.control);
            is_whole &= std::ranges::none_of(taken.partitions,
                                             [](const Partition& p) { return p.outputs.empty(); });
            for (const Operator& op : operators_[i]) {
                if (taken.placement.at(op.node).location == NPU_LOCATION_UNSUPPORTED) {
                    is_whole = false;
                    std::ranges::copy_if(called_by(op), std::back_inserter(pending),
                                         [&](std::size_t called) {
                                             return model.absorbed.erase(subgraphs_[called]) != 0;
                                         });
                }
            }
        }
        return is_whole;
    }

    const Subgraphs& subgraphs_;
    std::vector<std::vector<Operator>> operators_;
    std::vector<bool> is_called_;
    bool has_resources_ = false;
};

}  // namespace

std::shared_ptr<const Model> Models::of(TfLiteContext& context, const kit::KernelFiles& kernels) {
    const Subgraphs subgraphs(context);
    if (subgraphs.empty()) {
        return std::make_shared<const Model>(
            Model{{.refusal = "LiteRT shows a delegate other subgraphs only from release 2.14 on",
                   .kernels = kernels}});
    }
    std::erase_if(by_first_subgraph_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<const Model> model = by_first_subgraph_[subgraphs[0]].lock();
    if (!model) {
        by_first_subgraph_[subgraphs[0]] = model =
            std::make_shared<const Model>(Planner(subgraphs).plan(kernels));
    }
    return model;
}

}  // namespace npu::litert
