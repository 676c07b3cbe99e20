// SPDX-License-Identifier: MIT
#pragma once

#include "umd/graph/support.hpp"
#include "umd/import/import.hpp"
#include "umd/import/tflite/model.hpp"

namespace npu::umd::tflite {

// Maps the operators that the outputs depend on. As in LiteRT, shapes follow from the inputs'
// shapes, whatever the file says of the other tensors.
Graph translate(Model model, const ImportOptions& options);

struct Verdict {
    std::string kind;
    std::string name;
    Support support;
};

// Maps and checks every operator, and goes on past those that fail.
std::vector<Verdict> check(Model model);

}  // namespace npu::umd::tflite
