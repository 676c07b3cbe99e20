// SPDX-License-Identifier: MIT
// The page's pictures, as SVG. A layer's mark links to the element whose id is "n" and its index.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "tools/npu/profile/report.hpp"

namespace npu::cli {

inline constexpr std::array<std::pair<npu_engine, std::string_view>, 4> kEngines{
    {{NPU_ENGINE_DMA, "DMA"},
     {NPU_ENGINE_MAC, "MAC"},
     {NPU_ENGINE_VECTOR, "Vector"},
     {NPU_ENGINE_CORES, "Cores"}}};

// A timeline has one for the kernel cores only if they are used.
inline auto lanes_of(const Profile& profile) {
    return std::span(kEngines).first(kEngines.size() - (profile.total.core_cycles == 0 ? 1 : 0));
}

// For an element's text or a quoted attribute.
std::string escape_html(std::string_view text);

// It has those lanes, and stretches to any width.
std::string timeline_svg(const Profile& profile);
std::string roofline_svg(const Profile& profile);
// A bar links to the element whose id is "c" and its index.
std::string sweep_svg(const std::vector<SweepPoint>& sweep);

}  // namespace npu::cli
