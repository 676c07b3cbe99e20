// SPDX-License-Identifier: MIT
// The figures as text, which the terminal and the page share.
#include <fmt/core.h>

#include <algorithm>

#include "tools/npu/profile/report.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

std::string percent(double share) {
    return fmt::format("{:.1f}%", 100 * share);
}

std::string kibibytes(std::uint64_t bytes) {
    return fmt::format("{:.1f}", static_cast<double>(bytes) / 1024);
}

std::vector<std::string> layer_row(const Profile& profile, std::string index,
                                   const npu_node_profile& figures, std::string_view kind,
                                   std::string_view name) {
    return {std::move(index),
            std::to_string(figures.cycles),
            percent(profile.share(figures.cycles)),
            std::to_string(figures.macs),
            percent(profile.mac_use(figures)),
            kibibytes(figures.bytes_read),
            kibibytes(figures.bytes_written),
            kibibytes(figures.sram_bytes),
            std::string(bound_name(figures.bound)),
            printable(kind),
            printable(name)};
}

}  // namespace

Table layer_table(const Profile& profile) {
    Table table{8,
                {{"node", "cycles", "share", "MACs", "MAC use", "read KiB", "written KiB",
                  "SRAM KiB", "bound", "operator", "name"}}};
    for (std::size_t i = 0; i < profile.layers.size(); ++i) {
        const NodeProfile& layer = profile.layers[i];
        table.rows.push_back(
            layer_row(profile, std::to_string(i), layer.figures, layer.kind, layer.name));
    }
    table.rows.push_back(layer_row(profile, "all", profile.total, "", ""));
    return table;
}

Table line_table(const Profile& profile) {
    constexpr std::size_t kShown = 10;
    std::vector<std::pair<std::size_t, const LineProfile*>> lines;
    std::uint64_t all = 0;
    for (std::size_t node = 0; node < profile.layers.size(); ++node) {
        for (const LineProfile& line : profile.layers[node].lines) {
            lines.emplace_back(node, &line);
            all += line.cycles;
        }
    }
    std::ranges::stable_sort(lines, std::greater(), [](auto each) { return each.second->cycles; });
    lines.resize(std::min(lines.size(), kShown));

    Table table{3, {{"node", "core cycles", "share", "line"}}};
    for (const auto& [node, line] : lines) {
        table.rows.push_back({std::to_string(node), std::to_string(line->cycles),
                              percent(static_cast<double>(line->cycles) / static_cast<double>(all)),
                              line->file.empty()
                                  ? "unknown"
                                  : fmt::format("{}:{}", printable(line->file), line->line)});
    }
    return table;
}

Table sweep_table(const ProfileReport& report) {
    const double base = report.profile.seconds(report.profile.total.cycles);
    Table table{6,
                {{"cycles", "ms", "speed-up", "MAC use", "traffic KiB", "SRAM KiB", "bound",
                  "configuration"}}};
    for (const auto& [settings, profile, error] : report.sweep) {
        if (!profile) {
            table.rows.emplace_back(table.rows[0].size() - 1, "-")
                .push_back(fmt::format("{}: {}", settings, printable(error)));
            continue;
        }
        const npu_node_profile& total = profile->total;
        const double seconds = profile->seconds(total.cycles);
        table.rows.push_back({std::to_string(total.cycles), fmt::format("{:.3f}", 1e3 * seconds),
                              fmt::format("{:.2f}", base / seconds),
                              percent(profile->mac_use(total)), kibibytes(traffic_of(total)),
                              kibibytes(total.sram_bytes), std::string(bound_name(total.bound)),
                              settings});
    }
    return table;
}

std::string to_text(const Table& table) {
    std::vector<std::size_t> widths(table.rows[0].size());
    for (const auto& row : table.rows) {
        for (std::size_t column = 0; column + 1 < row.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    std::string text;
    for (const auto& row : table.rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - std::min(widths[column], row[column].size()),
                                      ' ');
            text += column < table.figures ? padding + row[column] : row[column] + padding;
            text += "  ";
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

std::vector<std::string> summary(const ProfileReport& report) {
    const Profile& profile = report.profile;
    const npu_node_profile& total = profile.total;
    std::vector<std::string> lines{
        fmt::format("modelled on {}: {}", report.device, describe(profile.device)),
        fmt::format("modelled time: {:.3f} ms, {} cycles; busy: MAC {}, vector {}, DMA {}",
                    1e3 * profile.seconds(total.cycles), total.cycles,
                    percent(profile.share(total.mac_cycles)),
                    percent(profile.share(total.vector_cycles)),
                    percent(profile.share(total.dma_cycles)))};
    if (total.core_cycles != 0) {
        lines.back() += fmt::format(", {} kernel cores {}", profile.device.kernel_cores,
                                    percent(profile.share(total.core_cycles)));
    }
    if (report.host_ms) {
        lines.push_back(fmt::format("host time: {:.3f} ms to emulate a run", *report.host_ms));
    }
    return lines;
}

}  // namespace npu::cli
