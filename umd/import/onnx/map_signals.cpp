// SPDX-License-Identifier: MIT
// Fourier transforms, and the windows and filters around them, which are tables made at import.
#include <bit>
#include <numbers>

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

std::int64_t scalar(const Mapping& m, std::size_t index) {
    expect(m.in(index).rank() == 0, "its input {} is no scalar", index);
    return m.value(index);
}

Value dft(Mapping& m) {
    const bool inverse = m.flag("inverse");
    const bool onesided = m.flag("onesided");
    expect(!onesided || (m.in().rank() > 0 && m.shape().back() == (inverse ? 2 : 1)),
           "one side of a spectrum goes with a real signal, and its input has the shape {}",
           m.shape());
    Attributes attributes{{"axis", m.opset < 20     ? m.integer("axis", 1)
                                   : m.has_input(2) ? scalar(m, 2)
                                                    : -2},
                          {"inverse", inverse ? 1 : 0},
                          {"onesided", onesided ? 1 : 0}};
    if (m.has_input(1)) {
        attributes.set("length", scalar(m, 1));
    }
    return apply("fft", {m.in()}, attributes);
}

// From [batch, samples, parts] to [batch, frames, length, parts]. Frames are put together from
// runs of `step` samples, which move far quicker than single ones.
Value frames_of(const Value& signal, std::int64_t length, std::int64_t step) {
    const Shape& s = signal.shape();
    const std::int64_t frames = (s[1] - length) / step + 1;
    step = std::min(step, s[1]);
    const std::int64_t each = divide_up(length, step);
    const std::int64_t runs = frames + each - 1;
    const Value whole = padded(sliced(signal, 1, 0, std::min(runs * step, s[1])),
                               {0, 0, 0, std::max<std::int64_t>(runs * step - s[1], 0), 0, 0});
    const auto up_to = [&](std::int64_t count) {
        return signal.builder().integers(sequence(count), DataType::Int32);
    };
    const Value picked = gathered(reshaped(whole, {s[0], runs, step * s[2]}), 1,
                                  along(up_to(frames), 0, 2) + up_to(each));
    return sliced(reshaped(picked, {s[0], frames, each * step, s[2]}), 2, 0, length);
}

// Unless the length is a power of two, ONNX Runtime's roundings keep the bins of a frame that is
// not silent from being exactly 0. Vocoders rely on that, as they take a phase from atan(im / re).
Value off_zero(const Value& spectra, const Value& frames) {
    const Value peaks = reduced("reduce_max", apply("abs", {frames}), {2, 3});
    return spectra + peaks * 0x1p-44;
}

// PyTorch's exporter leaves out the last axis of a real signal.
Value stft(Mapping& m) {
    const Shape shape = m.in().rank() == 2 ? concatenated(m.shape(), {1}) : m.shape();
    const bool onesided = m.integer("onesided", 1) != 0;
    expect(shape.size() == 3, "its signal has the shape {} in place of [batch, length, 1 or 2]",
           shape);
    refuse_if(onesided && shape[2] == 2, "one side of a complex signal's spectrum");
    const Value window = m.optional_in(2);
    const std::int64_t length = m.has_input(3) ? scalar(m, 3) : window ? window.count() : shape[1];
    const std::int64_t step = number(m, 1);
    expect(!window || window.shape() == Shape{length}, "its window is no list of {} numbers",
           length);
    expect(step > 0 && length > 0 && length <= shape[1],
           "frames of {} in steps of {} do not fit a signal of {}", length, step, shape[1]);
    Value x = frames_of(reshaped(widened(m.in()), shape), length, step);
    x = window ? x * along(window, 0, 2) : x;
    const Value spectra = apply("fft", {x}, {{"onesided", onesided ? 1 : 0}});
    return cast(
        std::has_single_bit(static_cast<std::uint64_t>(length)) ? spectra : off_zero(spectra, x),
        m.in().type());
}

Value table(const Mapping& m, const std::vector<float>& values) {
    const DataType type = data_type(m.integer("output_datatype", 1));
    refuse_if(!is_float(type), "an output of integers");
    return cast(m.builder.reals(values), type);
}

// a - b cos(angle) + c cos(2 angle), as the angle goes once round.
Value cosine_window(const Mapping& m, double a, double b, double c = 0) {
    const std::int64_t size = number(m, 0);
    expect(size >= 0, "its size is negative");
    const auto period = static_cast<double>(m.integer("periodic", 1) != 0 ? size : size - 1);
    std::vector<float> values;
    for (const std::int64_t i : sequence(size)) {
        const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
        values.push_back(static_cast<float>(a - b * std::cos(angle) + c * std::cos(2 * angle)));
    }
    return table(m, values);
}

Value hamming_window(Mapping& m) {
    return m.opset < 29 ? cosine_window(m, 25.0 / 46, 21.0 / 46)
                        : cosine_window(m, m.real("alpha", 0.54F), m.real("beta", 0.46F));
}

// The bins of a spectrum at which the triangles start, peak and end.
Integers mel_corners(const Mapping& m, std::int64_t bands, std::int64_t length) {
    const auto rate = static_cast<double>(number(m, 2));
    const auto bin_of = [&](double hertz) {
        return std::floor(static_cast<double>(length + 1) * hertz / rate);
    };
    const auto mel_of_input = [&](std::size_t index) {
        expect(m.known(index).count() == 1, "its input {} is not one number", index);
        const double hertz = m.in(index).reals()[0];
        const std::int64_t last = length / 2;
        expect(rate > 0 && hertz >= 0 && bin_of(hertz) <= static_cast<double>(last),
               "a spectrum at a sample rate of {} has no bin for {} Hz", rate, hertz);
        return 2595 * std::log10(1 + hertz / 700);
    };
    const double low = mel_of_input(3);
    const double step = (mel_of_input(4) - low) / static_cast<double>(bands + 2);
    refuse_if(step < 0, "a lower edge above the upper one");
    Integers corners = sequence(bands + 2);
    for (std::int64_t& corner : corners) {
        const double mel = low + step * static_cast<double>(corner);
        const double bin = bin_of(700 * (std::pow(10, mel / 2595) - 1));
        corner = std::clamp<std::int64_t>(static_cast<std::int64_t>(bin), 0, length / 2);
    }
    return corners;
}

Value mel_weight_matrix(Mapping& m) {
    const std::int64_t bands = scalar(m, 0);
    const std::int64_t length = scalar(m, 1);
    expect(bands >= 0 && length >= 0, "its number of bands or its length is negative");
    const Integers corners = mel_corners(m, bands, length);
    const Shape shape{length / 2 + 1, bands};
    std::vector<float> weights;
    for (const std::int64_t i : sequence(element_count(shape))) {
        const std::int64_t band = i % bands;
        const std::int64_t bin = i / bands;
        const std::int64_t peak = corners[band + 1];
        const std::int64_t foot = corners[bin < peak ? band : band + 2];
        const bool is_on_slope = std::abs(bin - peak) < std::abs(foot - peak);
        weights.push_back(is_on_slope
                              ? static_cast<float>(bin - foot) / static_cast<float>(peak - foot)
                              : static_cast<float>(bin == peak));
    }
    return reshaped(table(m, weights), shape);
}

}  // namespace

Mappers signal_mappers() {
    constexpr std::string_view kWindow = "output_datatype periodic";
    return {
        {"BlackmanWindow", [](Mapping& m) { return cosine_window(m, 0.42, 0.5, 0.08); }, kWindow},
        {"DFT", dft, "axis inverse onesided"},
        {"HammingWindow", hamming_window, "alpha beta output_datatype periodic"},
        {"HannWindow", [](Mapping& m) { return cosine_window(m, 0.5, 0.5); }, kWindow},
        {"MelWeightMatrix", mel_weight_matrix, "output_datatype"},
        {"STFT", stft, "onesided"},
    };
}

}  // namespace npu::umd::onnx
