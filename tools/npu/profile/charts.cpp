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

double radius_of(const Profile& profile, std::size_t node) {
    return 3 + 14 * std::sqrt(profile.share(profile.layers[node].figures.cycles));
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

// A number beside each point, and its operator too if it is among the hottest. The hotter get their
// places first, and one that would cover another is left out.
std::string point_names(const Profile& profile, std::vector<Point> points, const LogAxis& x,
                        const LogAxis& y) {
    constexpr double kLetter = 7;
    constexpr double kLine = 13;
    struct Box {
        double left;
        double right;
        double middle;
    };
    const std::vector<std::size_t> hottest = profile.hottest();
    std::ranges::stable_sort(points, std::greater(), [&](const Point& point) {
        return profile.layers[point.node].figures.cycles;
    });
    std::vector<Box> taken;
    std::string svg;
    for (const auto& [node, intensity, rate] : points) {
        const bool is_hot = std::ranges::count(hottest, node) != 0;
        const std::string name =
            is_hot ? fmt::format("{} {}", node, profile.layers[node].kind) : std::to_string(node);
        const double width = kLetter * static_cast<double>(name.size());
        const double gap = radius_of(profile, node) + 2;
        const double cx = x(intensity);
        const double cy = y(rate);
        for (const Box& box :
             {Box{cx + gap, cx + gap + width, cy}, Box{cx - gap - width, cx - gap, cy},
              Box{cx - width / 2, cx + width / 2, cy - gap - kLine / 2},
              Box{cx - width / 2, cx + width / 2, cy + gap + kLine / 2}}) {
            const auto meets = [&](const Box& other) {
                return box.left < other.right + 2 && other.left < box.right + 2 &&
                       std::abs(box.middle - other.middle) < kLine;
            };
            if (box.left >= x.from && box.right <= x.to && std::ranges::none_of(taken, meets)) {
                taken.push_back(box);
                svg += fmt::format("<text class='name{}' x='{:.1f}' y='{:.1f}' dy='4'>{}</text>\n",
                                   is_hot ? " hot" : "", box.left, box.middle, escape_html(name));
                break;
            }
        }
    }
    return svg;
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
                                radius_of(profile, node)));
    }
    return svg + point_names(profile, points, x, y) + "</svg>\n";
}

std::string sweep_svg(const std::vector<SweepPoint>& sweep) {
    constexpr int kRow = 22;
    constexpr double kLongestBar = 420;
    const auto seconds = [](const SweepPoint& point) {
        return point.profile ? point.profile->seconds(point.profile->total.cycles) : 0;
    };
    double slowest = 1e-12;
    std::size_t left = 0;
    for (const SweepPoint& point : sweep) {
        slowest = std::max(slowest, seconds(point));
        left = std::max(left, 8 * point.settings.size() + 8);
    }
    std::string svg = fmt::format(
        "<svg id='sweep' role='img' aria-label='Configurations' width='{}' height='{}'>\n",
        static_cast<double>(left) + kLongestBar + 120, kRow * sweep.size());
    for (std::size_t row = 0; row < sweep.size(); ++row) {
        const SweepPoint& point = sweep[row];
        const double length = kLongestBar * seconds(point) / slowest;
        svg += fmt::format(
            "<a href='#c{0}'><text x='{1}' y='{2}' dx='-6' dy='15' text-anchor='end'>{3}</text>"
            "<rect class='{4}' x='{1}' y='{2}' width='{5:.1f}' height='{6}'/>"
            "<text x='{1}' y='{2}' dx='{7:.1f}' dy='15'>{8}</text></a>\n",
            row, left, row * kRow + 1, escape_html(point.settings),
            bound_name(point.profile ? point.profile->total.bound : NPU_ENGINE_NONE), length,
            kRow - 3, length + 6,
            point.profile ? fmt::format("{:.3f} ms", 1e3 * seconds(point)) : "does not fit");
    }
    return svg + "</svg>\n";
}

}  // namespace npu::cli
