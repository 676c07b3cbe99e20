// SPDX-License-Identifier: MIT
// `npu run --stream`: a sequence, one step at a time, through a model that remembers.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "tools/npu/inputs.hpp"
#include "tools/npu/session.hpp"

namespace npu::cli {

class Stream {
public:
    // `metadata` has an entry for each input.
    Stream(const RunArguments& arguments, Session& session,
           const std::vector<InputMetadata>& metadata);

    std::size_t steps() const { return steps_; }
    bool is_fed_back(std::size_t output) const;

    // The steps must come in order.
    const std::vector<Bytes>& run(std::size_t step);

    // Each output with the steps along a new first axis, or as the last step left it if it is fed
    // back.
    const std::vector<std::pair<Tensor, Bytes>>& results() const { return results_; }

private:
    struct Input {
        std::optional<std::size_t> fed_by;  // an output
        std::optional<DataSet> file;        // with one value for all the steps, or one for each
    };

    void connect(const std::string& feed);
    std::vector<std::string> paths() const;
    void keep(std::size_t step, std::size_t output, const Bytes& values);

    const RunArguments& arguments_;
    Session& session_;
    std::vector<Input> inputs_;
    std::size_t steps_ = 1;
    kit::Shapes shapes_;
    std::vector<Bytes> values_;  // of the inputs
    std::vector<std::pair<Tensor, Bytes>> results_;
};

}  // namespace npu::cli
