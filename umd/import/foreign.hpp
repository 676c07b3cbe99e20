// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <span>

namespace npu::umd {

// Throws InvalidModel, with what the file is, for those that often stand in a model's place: a Git
// LFS pointer, an archive, a web page, or the checkpoint of a framework.
void refuse_foreign(std::span<const std::byte> image);

}  // namespace npu::umd
