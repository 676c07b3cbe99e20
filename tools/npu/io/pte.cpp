// SPDX-License-Identifier: MIT
#include "tools/npu/io/pte.hpp"

#include <algorithm>
#include <cstring>

#include "pte_generated.h"
#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

using Span = std::span<const std::byte>;

void need(bool holds) {
    if (!holds) {
        fail("it is damaged, or no ExecuTorch program; export it again");
    }
}

Span part(Span bytes, std::uint64_t offset, std::uint64_t size = std::dynamic_extent) {
    need(offset <= bytes.size() && (size == std::dynamic_extent || size <= bytes.size() - offset));
    return bytes.subspan(offset, size);
}

template <typename Number>
Number number_at(Span bytes, std::size_t offset) {
    Number number{};
    std::memcpy(&number, part(bytes, offset, sizeof number).data(), sizeof number);
    return number;
}

template <typename Table>
const Table& entry(const flatbuffers::Vector<flatbuffers::Offset<Table>>* list, std::size_t index) {
    need(list != nullptr && index < list->size());
    return *list->Get(index);
}

Span data_at(Span file, const pte::Program& program, const pte::Place& place) {
    constexpr std::size_t kSegmentsStartAt = 24;
    if (place.is_segment() != 0) {
        const pte::Segment& segment = entry(program.segments(), place.index());
        const Span segments = part(file, number_at<std::uint64_t>(file, kSegmentsStartAt));
        return part(segments, segment.offset(), segment.size());
    }
    const auto* data = entry(program.inlines(), place.index()).data();
    need(data != nullptr);
    return std::as_bytes(std::span(data->data(), data->size()));
}

// Past the header and the table of sizes that plugins/executorch/delegate.cpp describes.
Span program_in(Span blob) {
    need(as_text(blob).starts_with("NPUD"));
    const auto version = number_at<std::uint32_t>(blob, 4);
    if (version > 2) {
        fail("its data for the NPU has version {}; update npu-stack", version);
    }
    return part(blob, version < 2 ? 8 : 16 + 8 * std::uint64_t{number_at<std::uint32_t>(blob, 8)});
}

}  // namespace

std::vector<Span> programs_in_pte(Span file) {
    flatbuffers::Verifier verifier(
        reinterpret_cast<const std::uint8_t*>(file.data()),
        std::min<std::size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
    need(file.size() >= 8 && pte::VerifyProgramBuffer(verifier));
    const pte::Program& program = *pte::GetProgram(file.data());
    const pte::Method* method = &entry(program.methods(), 0);
    for (const pte::Method* each : *program.methods()) {
        method = flatbuffers::GetString(each->name()) == "forward" ? each : method;
    }
    std::vector<Span> programs;
    for (std::size_t i = 0; method->delegates() != nullptr && i < method->delegates()->size();
         ++i) {
        const pte::Delegate& delegate = entry(method->delegates(), i);
        if (flatbuffers::GetString(delegate.backend()) == "NpuBackend") {
            need(delegate.data() != nullptr);
            programs.push_back(program_in(data_at(file, program, *delegate.data())));
        }
    }
    if (programs.empty()) {
        fail("none of it runs on the NPU; export it with --delegate");
    }
    return programs;
}

}  // namespace npu::cli
