// SPDX-License-Identifier: MIT
#include "umd/program/host_step.hpp"

#include <algorithm>

#include "umd/program/detection.hpp"

namespace npu::umd {

// Detection post-processing is the only host operator. After its node's three inputs comes the best
// score of each anchor, which the device has found.
void run_host_step(const HostStep& step, std::span<const std::span<std::byte>> regions) {
    const auto memory = [&](const HostOperand& operand) {
        return regions[operand.region].subspan(operand.offset, operand.info.byte_size());
    };
    const auto read = [&](std::size_t index) {
        return Reals(step.inputs[index].info, memory(step.inputs[index]));
    };
    const Detections found = detect(
        DetectionSettings::from(step.attributes),
        {.encodings = read(0), .scores = read(1), .anchors = read(2), .best_scores = read(3)});
    const auto write = [&](std::size_t index, std::span<const float> values) {
        std::ranges::copy(std::as_bytes(values), memory(step.outputs[index]).begin());
    };
    write(0, found.boxes);
    write(1, found.classes);
    write(2, found.scores);
    write(3, {&found.count, 1});
}

}  // namespace npu::umd
