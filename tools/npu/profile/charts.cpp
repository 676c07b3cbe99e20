// SPDX-License-Identifier: MIT
#include "tools/npu/profile/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

constexpr int kLaneHeight = 36;
// Spans that are closer than this share of the run are drawn as one.
constexpr double kFinestGap = 1e-4;

std::string mark(const Profile& profile, std::size_t node, std::string_view shapes) {
    const NodeProfile& layer = profile.layers[node];
    return fmt::format(
        "<a href='#n{}'{}><title>{} {} {}\n{} cycles, {:.1f}% MAC use, {} bytes, bound: "
        "{}</title>{}</a>\n",
        node, node % 2 != 0 ? " class='odd'" : "", node, escape_html(layer.kind),
        escape_html(layer.name), layer.figures.cycles, 100 * profile.mac_use(layer.figures),
        traffic_of(layer.figures), bound_name(layer.figures.bound), shapes);
}

std::string bars(const Profile& profile, const NodeProfile& layer, std::size_t lane) {
    const npu_engine engine = kEngines[lane].first;
    std::vector<npu_busy_span> merged;
    for (const npu_busy_span& span : layer.spans) {
        if (span.engine != engine) {
            continue;
        }
        if (merged.empty() || profile.share(span.start - merged.back().finish) > kFinestGap) {
            merged.push_back(span);
        }
        merged.back().finish = span.finish;
    }
    std::string svg;
    for (const npu_busy_span& span : merged) {
        svg += fmt::format("<rect class='{}' x='{:.4f}%' width='{:.4f}%' y='{}' height='{}'/>",
                           bound_name(engine), 100 * profile.share(span.start),
                           100 * profile.share(span.finish - span.start), lane * kLaneHeight + 4,
                           kLaneHeight - 8);
    }
    return svg;
}

// 1, 2 or 5 times a power of ten, for about ten ticks.
double tick_step(double range) {
    const double power = std::pow(10, std::floor(std::log10(range / 5)));
    return power * (range / power > 25 ? 5 : range / power > 10 ? 2 : 1);
}

// From whole powers of ten to pixels.
struct LogAxis {
    LogAxis(double least, double most, double from_pixel, double to_pixel)
        : low(static_cast<int>(std::floor(std::log10(least)))),
          high(static_cast<int>(std::floor(std::log10(most))) + 1),
          from(from_pixel),
          to(to_pixel) {}

    double operator()(double value) const {
        return from + (to - from) * std::clamp((std::log10(value) - low) / (high - low), 0.0, 1.0);
    }

    int low;
    int high;
    double from;
    double to;
};

struct Point {
    std::size_t node;
    double intensity;  // multiply-adds for each byte; infinite with no traffic
    double rate;       // and for each cycle
};

// A layer whose weights were prefetched is charged their time here, or it could pass the roof.
std::vector<Point> points_of(const Profile& profile) {
    std::vector<Point> points;
    for (std::size_t node = 0; node < profile.layers.size(); ++node) {
        const npu_node_profile& figures = profile.layers[node].figures;
        if (const auto macs = static_cast<double>(figures.macs); macs > 0) {
            const auto bytes = static_cast<double>(traffic_of(figures));
            points.push_back(
                {node, bytes > 0 ? macs / bytes : HUGE_VAL,
                 macs / static_cast<double>(std::max(figures.cycles, figures.dma_cycles))});
        }
    }
    return points;
}

std::string grid(const LogAxis& x, const LogAxis& y) {
    std::string svg;
    for (int power = x.low; power <= x.high; ++power) {
        const double value = std::pow(10, power);
        svg += fmt::format(
            "<path class='grid' d='M{0:.1f} {1}V{2}'/><text x='{0:.1f}' y='{3}' "
            "text-anchor='middle'>{4:g}</text>\n",
            x(value), y.from, y.to, y.from + 16, value);
    }
    for (int power = y.low; power <= y.high; ++power) {
        const double value = std::pow(10, power);
        svg += fmt::format(
            "<path class='grid' d='M{1} {0:.1f}H{2}'/><text x='{3}' y='{0:.1f}' dy='4' "
            "text-anchor='end'>{4:g}</text>\n",
            y(value), x.from, x.to, x.from - 6, value);
    }
    return svg + fmt::format(
                     "<text x='{}' y='{}' text-anchor='middle'>MACs for each byte of memory "
                     "traffic</text>"
                     "<text transform='translate(14 {}) rotate(-90)' text-anchor='middle'>MACs a "
                     "cycle</text>\n",
                     (x.from + x.to) / 2, y.from + 36, (y.from + y.to) / 2);
}

}  // namespace

std::string escape_html(std::string_view text) {
    std::string escaped;
    for (const char c : printable(text)) {
        const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
        escaped += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    return escaped;
}

std::string timeline_svg(const Profile& profile) {
    const std::size_t bottom = lanes_of(profile).size() * kLaneHeight;
    std::string svg = fmt::format(
        "<svg id='timeline' role='img' aria-label='Timeline' height='{}'>\n", bottom + 20);
    const double microseconds = 1e6 * profile.seconds(profile.total.cycles);
    const double step = tick_step(microseconds);
    for (int tick = 0; tick * step < 0.96 * microseconds; ++tick) {
        svg += fmt::format(
            "<line class='grid' x1='{0:.3f}%' x2='{0:.3f}%' y2='{1}'/><text x='{0:.3f}%' dx='3' "
            "y='{1}' dy='-5'>{2:g} &#181;s</text>\n",
            100 * tick * step / microseconds, bottom + 20, tick * step);
    }
    for (std::size_t node = 0; node < profile.layers.size(); ++node) {
        std::string shapes;
        for (std::size_t lane = 0; lane < lanes_of(profile).size(); ++lane) {
            shapes += bars(profile, profile.layers[node], lane);
        }
        svg += shapes.empty() ? "" : mark(profile, node, shapes);
    }
    return svg + "</svg>\n";
}

std::string roofline_svg(const Profile& profile) {
    const std::vector<Point> points = points_of(profile);
    const double peak = profile.device.macs_per_cycle;
    const double slope = profile.bytes_per_cycle();
    Point least{0, peak / slope / 20, peak / 20};
    double most_intense = peak / slope * 3;
    for (const Point& point : points) {
        least = {0, std::min(least.intensity, point.intensity), std::min(least.rate, point.rate)};
        most_intense = std::max(most_intense, std::isfinite(point.intensity) ? point.intensity : 0);
    }
    const LogAxis x(least.intensity, most_intense, 64, 830);
    const LogAxis y(least.rate, peak, 370, 12);

    std::string svg =
        "<svg id='roofline' role='img' aria-label='Roofline' viewBox='0 0 900 416'>\n" + grid(x, y);
    const double start = std::max(std::pow(10, x.low), std::pow(10, y.low) / slope);
    svg += fmt::format("<path class='roof' d='M{:.1f} {:.1f}L{:.1f} {:.1f}'/>\n", x(start),
                       y(start * slope), x(peak / slope), y(peak));
    // The array takes a pass for each byte of an operand.
    for (const int bytes : {1, 2, 4}) {
        svg += fmt::format(
            "<path class='roof{0}' d='M{1:.1f} {2:.1f}H{3}'/><text x='{3}' y='{2:.1f}' dx='6' "
            "dy='4'>{4}-bit</text>\n",
            bytes > 1 ? " wide" : "", x(peak / bytes / slope), y(peak / bytes), x.to, 8 * bytes);
    }
    for (const auto& [node, intensity, rate] : points) {
        const npu_node_profile& figures = profile.layers[node].figures;
        svg += mark(profile, node,
                    fmt::format("<circle class='{}' cx='{:.1f}' cy='{:.1f}' r='{:.1f}'/>",
                                bound_name(figures.bound), x(intensity), y(rate),
                                3 + 14 * std::sqrt(profile.share(figures.cycles))));
    }
    return svg + "</svg>\n";
}

}  // namespace npu::cli
