// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace npu::cli {

struct Sample {
    std::string name;                // empty if it is the only one; "cat/1" from a sub-folder
    std::vector<std::string> files;  // one for each input; none in a data set
};

// Each input is a file, which serves every sample, or a folder with a file for each. A folder that
// has only sub-folders stands for all the files below it. Files of different folders belong
// together if their names agree but for the extension. Sorted by name.
std::vector<Sample> find_samples(const std::vector<std::string>& inputs);

}  // namespace npu::cli
