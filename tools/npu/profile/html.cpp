// SPDX-License-Identifier: MIT
// One page that loads nothing and runs no script.
#include <fmt/core.h>

#include <algorithm>

#include "tools/npu/profile/charts.hpp"

namespace npu::cli {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --line: #8884; }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1200px; margin: 24px auto; padding: 0 16px; }
h1 { font-size: 22px; overflow-wrap: anywhere; }
h2 { font-size: 17px; margin: 28px 0 6px; }
p { margin: 4px 0; }
.memory { color: #d9730d; } .mac { color: #2f7ed8; } .vector { color: #1a9e74; } .cores { color: #9b59d0; }
rect, circle { fill: currentColor; }
.odd rect { opacity: .6; }
circle { fill-opacity: .45; stroke: currentColor; }
a:hover rect, a:hover circle { opacity: 1; stroke: CanvasText; }
text { font-size: 12px; fill: CanvasText; }
.grid { stroke: var(--line); }
.roof { stroke: CanvasText; stroke-width: 1.5; }
.wide { stroke-width: 1; stroke-dasharray: 4 4; }
.lanes { display: flex; margin-top: 8px; }
.lanes > :first-child { flex: 0 0 56px; line-height: 36px; }
.scroll { flex: 1; overflow-x: auto; }
#timeline { display: block; width: 100%; }
#zoom4:checked ~ .lanes svg { width: 400%; }
#zoom16:checked ~ .lanes svg { width: 1600%; }
#zoom64:checked ~ .lanes svg { width: 6400%; }
#roofline { max-width: 900px; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 8px; border-bottom: 1px solid var(--line); text-align: left; white-space: nowrap; }
td:last-child { white-space: normal; overflow-wrap: anywhere; min-width: 16em; }
.figure { text-align: right; }
tr.hot { background: #e5484d26; font-weight: 600; }
.name { pointer-events: none; paint-order: stroke; stroke: Canvas; stroke-width: 4; }
.name.hot { font-weight: 700; }
ol { margin: 4px 0; overflow-wrap: anywhere; }
tr:target { background: #fc04; }
</style>
)";

constexpr std::string_view kTimelineControls = R"(<h2>Timeline</h2>
<p>Each bar is an engine at work, and neighbouring layers differ in shade. Point at one for its layer.</p>
Zoom
<input type="radio" name="zoom" id="zoom1" checked><label for="zoom1">1&#215;</label>
<input type="radio" name="zoom" id="zoom4"><label for="zoom4">4&#215;</label>
<input type="radio" name="zoom" id="zoom16"><label for="zoom16">16&#215;</label>
<input type="radio" name="zoom" id="zoom64"><label for="zoom64">64&#215;</label>
)";

constexpr std::string_view kRooflineLegend = R"(<h2>Roofline</h2>
<p>A circle for each layer that multiplies, with its node's number where there is room. It is sized by
its cycles, and bound by
<b class="memory">memory</b>, the <b class="mac">MAC array</b>, the <b class="vector">vector engine</b>
or the <b class="cores">kernel cores</b>.</p>
)";

// Row N below the heading has the id `prefix` and N.
std::string table_html(const Table& table, std::string_view prefix,
                       const std::vector<std::size_t>& hot_rows = {}) {
    std::string html = "<div class='scroll'><table>\n";
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
        html += row == 0
                    ? "<tr>"
                    : fmt::format("<tr id='{}{}'{}>", prefix, row - 1,
                                  std::ranges::count(hot_rows, row - 1) != 0 ? " class='hot'" : "");
        for (std::size_t column = 0; column < table.rows[row].size(); ++column) {
            html += fmt::format("<{0}{1}>{2}</{0}>", row == 0 ? "th" : "td",
                                column < table.figures ? " class='figure'" : "",
                                escape_html(table.rows[row][column]));
        }
        html += "</tr>\n";
    }
    return html + "</table></div>\n";
}

std::string hottest_html(const Profile& profile) {
    std::string items;
    for (const std::size_t node : profile.hottest()) {
        const NodeProfile& layer = profile.layers[node];
        items += fmt::format(
            "<li><a href='#n{0}'>Node {0}</a>, {1}, takes {2:.1f}% of the cycles, bound by "
            "<b class='{3}'>{3}</b>: {4}</li>\n",
            node, escape_html(layer.kind), 100 * profile.share(layer.figures.cycles),
            bound_name(layer.figures.bound), escape_html(layer.name));
    }
    return items.empty() ? "" : "<h2>The hottest layers</h2>\n<ol>\n" + items + "</ol>\n";
}

}  // namespace

std::string to_html(const ProfileReport& report) {
    std::string html = fmt::format("{0}<title>{1}</title>\n</head>\n<body>\n<h1>{1}</h1>\n", kHead,
                                   escape_html("Profile of " + report.model));
    for (const std::string& line : summary(report)) {
        html += fmt::format("<p>{}</p>\n", escape_html(line));
    }
    html += fmt::format("{}{}<div class='lanes'><div>", hottest_html(report.profile),
                        kTimelineControls);
    for (const auto& [engine, name] : lanes_of(report.profile)) {
        html += fmt::format("<div class='{}'>{}</div>", bound_name(engine), name);
    }
    html +=
        fmt::format("</div><div class='scroll'>{}</div></div>\n{}{}", timeline_svg(report.profile),
                    kRooflineLegend, roofline_svg(report.profile));
    if (!report.sweep.empty()) {
        html +=
            "<h2>Configurations</h2>\n<p>The modelled time of each, in the colour of its "
            "bound.</p>\n<div class='scroll'>" +
            sweep_svg(report.sweep) + "</div>\n" + table_html(sweep_table(report), "c");
    }
    if (const Table lines = line_table(report.profile); lines.rows.size() > 1) {
        html += "<h2>The kernels' hottest lines</h2>\n" + table_html(lines, "l");
    }
    return html + "<h2>Layers</h2>\n" +
           table_html(layer_table(report.profile), "n", report.profile.hottest()) +
           "</body>\n</html>\n";
}

}  // namespace npu::cli
