// SPDX-License-Identifier: MIT
// What a program that covers several shapes or signatures is made from. Commands hold their
// extents, so each shape needs its own, and compiling those is quick once the weights are on the
// device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "umd/import/source.hpp"

namespace npu::umd {

struct Recipe {
    // Copies whatever the source borrows or has yet to read.
    static Recipe of(Source source, std::vector<std::string> options);

    std::shared_ptr<const Source> source;
    std::vector<std::string> options;  // KEY=VALUE
};

// Gives a description, and appends the constants that it refers to, each of them once.
std::vector<std::byte> write_recipe(const Recipe& recipe, std::vector<std::byte>& constants);
// Throws unless the importer can safely use the result, which keeps pointing into `constants`.
Recipe read_recipe(std::span<const std::byte> description, const SharedBytes& constants);

}  // namespace npu::umd
