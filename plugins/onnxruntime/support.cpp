// SPDX-License-Identifier: MIT
// The whole graph is checked at once, because only the importer can follow shapes through the
// operators that compute them.
#include "plugins/onnxruntime/support.hpp"

#include <algorithm>
#include <npu/npu.hpp>

#include "plugins/onnxruntime/model_writer.hpp"

namespace npu::ort {
namespace {

using Role = ModelWriter::Role;

// The values of a constant larger than this decide nothing, so they are not copied.
constexpr std::size_t kMaxCopiedBytes = 64 << 10;

// Extents to try for free dimensions, since no one choice suits every model.
struct Guess {
    std::int64_t batch;
    std::int64_t other;
};
constexpr Guess kGuesses[] = {{1, 64}, {1, 1}, {1, 224}, {64, 64}};

class Guesser {
public:
    explicit Guesser(Guess guess) : guess_(guess) {}

    std::optional<Shape> shape_of(const SourceValue& value) {
        std::optional<Shape> shape = value.shape;
        for (std::size_t d = 0; shape && d < shape->size(); ++d) {
            if ((*shape)[d] < 0) {
                const std::int64_t extent = d == 0 ? guess_.batch : guess_.other;
                const std::string& name = value.dimension_names[d];
                (*shape)[d] = name.empty() ? extent : named_.emplace(name, extent).first->second;
                has_guessed_ = true;
            }
        }
        return shape;
    }

    bool has_guessed() const { return has_guessed_; }

private:
    Guess guess_;
    std::map<std::string, std::int64_t> named_;
    bool has_guessed_ = false;
};

void declare_values(const SourceGraph& graph, Guesser& guesser, ModelWriter& model) {
    for (const auto& [name, value] : graph.values) {
        if (value.constant == nullptr) {
            const Role role = !value.writer     ? Role::Input
                              : value.is_output ? Role::Output
                                                : Role::Intermediate;
            model.declare(role, name, value.type, guesser.shape_of(value));
        } else if (const TensorView view = view_of(value.constant);
                   view.bytes.size() > kMaxCopiedBytes) {
            model.declare(Role::Input, name, view.type, view.shape);
        } else {
            model.add_initializer(name, view);
        }
    }
}

// Each node is named by its index.
std::vector<std::string> check_model(const ModelWriter& model, std::size_t count) {
    std::vector<std::string> reasons(count);
    for (const Placement& node : Graph(model.bytes(), {"keep_unsupported=on"}).placement()) {
        if (node.location == NPU_LOCATION_UNSUPPORTED && node.name.starts_with('#')) {
            reasons.at(std::stoul(node.name.substr(1))) = node.reason;
        }
    }
    return reasons;
}

}  // namespace

std::vector<std::string> refusals(const SourceGraph& graph) {
    ModelWriter nodes(graph.opset);
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        nodes.add_node(graph.nodes[i], '#' + std::to_string(i));
    }
    // A model needs an output, though here every node is judged whether it leads to one or not.
    nodes.declare(Role::Output, "", ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED, {});

    std::vector<std::string> best;
    for (const Guess guess : kGuesses) {
        Guesser guesser(guess);
        ModelWriter model = nodes;
        declare_values(graph, guesser, model);
        std::vector<std::string> reasons = check_model(model, graph.nodes.size());
        if (best.empty() || std::ranges::count(reasons, "") > std::ranges::count(best, "")) {
            best = std::move(reasons);
        }
        if (!guesser.has_guessed() || std::ranges::count(best, "") == std::ssize(best)) {
            break;
        }
    }
    return best;
}

}  // namespace npu::ort
