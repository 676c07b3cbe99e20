// SPDX-License-Identifier: MIT
// The one way from a source to a graph, whatever its dialect.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "umd/import/mapping.hpp"

namespace npu::umd {

class Translator {
public:
    Translator(const Source& source, const ImportOptions& options, std::optional<Guess> guess = {});

    Graph translate(const std::vector<std::string>& output_names) &&;

    // check.cpp
    std::vector<Verdict> check();
    bool has_guessed() const { return tensors_.has_guessed(); }

private:
    // Gives the failure, if the translation is to go on past those.
    template <typename Action>
    std::optional<Error> attempt(Action action) {
        const Builder::Mark start = builder_.mark();
        try {
            action();
            return {};
        } catch (const Error& error) {
            if (!goes_on_) {
                throw;
            }
            tensors_.undo(start);
            return error;
        }
    }

    // What the outputs of a body depend on.
    struct Needs {
        std::vector<std::size_t> operators;
        bool has_effect = false;
    };
    Needs needs_of(const Body& body, const SourceIndices& outputs, int depth);
    const Needs& needs_of(BodyIndex index, int depth);

    Value declare(SourceIndex index, TensorRole role);
    void add_inputs();
    void map(const SourceOperator& op);
    Values call(BodyIndex index, const Values& inputs);
    // The name that the operator's nodes have from now on.
    std::string begin(const SourceOperator& op, std::size_t index);
    void refuse(const SourceOperator& op, const std::string& name, const std::string& reason);
    void add_outputs(const SourceIndices& outputs);
    void add_refusal(std::string name, std::vector<TensorId> outputs, const std::string& reason);

    // check.cpp
    bool fits_other_shapes(const SourceOperator& op, const SourceIndices& open);
    bool fits(const SourceOperator& op, const SourceIndices& open,
              const std::vector<Shape>& shapes);

    // waiting.cpp
    struct Search;
    bool fits_some_values(Search& search);
    // What must be known for an operator that has this refusal to run, in words; empty if nothing
    // would do. Otherwise its outputs have stand-ins.
    std::string awaited_by(const SourceOperator& op, const SourceIndices& open,
                           std::string_view refusal);

    const Source& source_;
    const Body& entry_;
    bool goes_on_;
    Graph graph_;
    Builder builder_{graph_};
    Tensors tensors_;
    std::map<std::uint32_t, Needs> needs_;  // of the bodies that operators name
    std::size_t mapped_ = 0;
    int depth_ = 0;
};

}  // namespace npu::umd
