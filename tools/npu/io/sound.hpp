// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

namespace npu::cli {

struct Sound {
    std::size_t rate = 0;  // frames in a second
    std::size_t channels = 0;
    std::vector<float> samples;  // from -1 to 1, with the channels of each frame together
};

// WAV or FLAC.
bool is_sound(std::span<const std::byte> file);
bool is_sound_name(const std::filesystem::path& path);

// Throws if it has more than `max_frames`.
Sound decode_sound(std::span<const std::byte> file, std::size_t max_frames);

}  // namespace npu::cli
