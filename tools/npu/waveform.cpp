// SPDX-License-Identifier: MIT
#include "tools/npu/waveform.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/sound.hpp"

namespace npu::cli {
namespace {

struct SoundLayout {
    std::size_t frames;
    std::size_t channels;
    bool planar;
};

// A quantized spectrogram has no room below zero.
bool can_hold_samples(const Tensor& tensor) {
    const TypeTraits& traits = traits_of(tensor.type);
    if (tensor.scales.empty()) {
        return traits.kind == 'f' || traits.kind == 'V' || tensor.type == NPU_DTYPE_INT16;
    }
    Bytes lowest(traits.size);
    set_real(tensor, lowest, 0, -INFINITY);
    return real_at(tensor, lowest, 0) < 0;
}

SoundLayout layout_of(const Tensor& tensor, const InputMetadata& metadata) {
    Shape shape = tensor.shape;
    std::erase(shape, 1);
    const std::size_t count = element_count(shape);
    if (count > 0 && can_hold_samples(tensor)) {
        if (shape.size() == 1) {
            const std::size_t channels = std::max<std::size_t>(metadata.sound_channels, 1);
            return {count / channels, channels, false};
        }
        // [2, N] may be a batch instead, where two recordings are not two channels.
        if (shape.size() == 2 && (shape[1] == 2 || (shape[0] == 2 && tensor.shape[0] == 1))) {
            return {count / 2, 2, shape[1] != 2};
        }
    }
    fail(
        "it is sound, but input {} is not a row of samples; compute its features, and give an .npy "
        "file",
        describe(tensor));
}

}  // namespace

Bytes from_sound(std::span<const std::byte> file, const Tensor& tensor,
                 const InputMetadata& metadata, Length length) {
    const SoundLayout layout = layout_of(tensor, metadata);
    const Sound sound =
        decode_sound(file, length == Length::Any ? kMaxFileBytes / sizeof(float) : layout.frames);
    const std::size_t frames = sound.samples.size() / sound.channels;
    if (metadata.sample_rate != 0 && metadata.sample_rate != sound.rate) {
        fail("it has {} Hz, but the model takes {} Hz; resample it", sound.rate,
             metadata.sample_rate);
    }
    if (layout.channels != 1 && layout.channels != sound.channels) {
        fail("input {} takes {} channels, but it has {}", describe(tensor), layout.channels,
             sound.channels);
    }
    // An input whose range goes far beyond 1 takes the integers of 16-bit sound.
    constexpr double kFullScale = 32768;
    const bool takes_integers = tensor.type == NPU_DTYPE_INT16 &&
                                (tensor.scales.empty() || tensor.scales[0] * kFullScale >= 128);
    const std::string name = printable(tensor.name);
    if (metadata.sample_rate == 0) {
        note_assumption(fmt::format("assuming that input '{}' takes samples from {} at {} Hz", name,
                                    takes_integers ? "-32768 to 32767" : "-1 to 1", sound.rate));
    }
    if (layout.channels != sound.channels) {
        note_assumption(fmt::format("input '{}' gets the mean of the sound's channels", name));
    }
    if (frames % layout.frames != 0) {
        note_assumption(
            fmt::format("input '{}' takes {} samples, so silence follows a shorter sound", name,
                        layout.frames));
    }

    const std::size_t count = element_count(tensor.shape);
    const std::size_t steps = (frames + layout.frames - 1) / layout.frames;
    Bytes values(steps * dense_size(tensor));
    const std::size_t mixed = sound.channels / layout.channels;
    for (std::size_t at = 0; at < steps * count; ++at) {
        const std::size_t i = at % count;
        const std::size_t frame =
            at / count * layout.frames + (layout.planar ? i % layout.frames : i / layout.channels);
        const std::size_t channel = layout.planar ? i / layout.frames : i % layout.channels;
        double sample = 0;
        if (frame < frames) {
            const float* first = &sound.samples[frame * sound.channels + channel];
            sample = std::accumulate(first, first + mixed, 0.0) / static_cast<double>(mixed);
        }
        set_real(tensor, values, at, takes_integers ? sample * kFullScale : sample);
    }
    return values;
}

}  // namespace npu::cli
