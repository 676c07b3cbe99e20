// SPDX-License-Identifier: MIT
// What a program that covers several shapes or signatures is made from. Commands hold their
// extents, so each shape needs its own, and compiling those is quick once the weights are on the
// device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "umd/import/source.hpp"
#include "umd/program/container.hpp"

namespace npu::umd {

struct Recipe {
    // Copies whatever the source borrows or has yet to read.
    static Recipe of(Source source, std::vector<std::string> options);

    std::shared_ptr<const Source> source;
    std::vector<std::string> options;  // KEY=VALUE
};

// Each constant is stored once.
StoredRecipe write_recipe(const Recipe& recipe);
// Throws InvalidModel unless the importer can safely use the result, which keeps pointing into the
// stored constants.
Recipe read_recipe(const StoredRecipe& stored);

}  // namespace npu::umd
