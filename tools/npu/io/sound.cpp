// SPDX-License-Identifier: MIT
#include "tools/npu/io/sound.hpp"

#include <dlfcn.h>
#include <sndfile.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

// libsndfile brings seven codecs with it, so only a command that is given sound loads it.
void* find_function(const char* name) {
    static void* const library = ::dlopen("libsndfile.so.1", RTLD_NOW);
    void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr) {
        fail("reading sound needs libsndfile.so.1; install it (libsndfile1 on Debian)");
    }
    return function;
}

#define NPU_SNDFILE(name) reinterpret_cast<decltype(&(name))>(find_function(#name))

struct Stream {
    std::span<const std::byte> file;
    sf_count_t at = 0;

    static Stream& of(void* context) { return *static_cast<Stream*>(context); }
};

constexpr SF_VIRTUAL_IO kStreamFunctions = {
    .get_filelen = [](void* context) -> sf_count_t { return std::ssize(Stream::of(context).file); },
    .seek =
        [](sf_count_t offset, int whence, void* context) {
            auto& [file, at] = Stream::of(context);
            const sf_count_t start = whence == SEEK_SET   ? 0
                                     : whence == SEEK_CUR ? at
                                                          : std::ssize(file);
            return at = start + std::clamp(offset, -start, std::ssize(file) - start);
        },
    .read =
        [](void* data, sf_count_t size, void* context) {
            auto& [file, at] = Stream::of(context);
            size = std::clamp<sf_count_t>(size, 0, std::ssize(file) - at);
            std::memcpy(data, file.data() + at, size);
            at += size;
            return size;
        },
    .tell = [](void* context) { return Stream::of(context).at; },
};

// libsndfile gives what there is of a truncated file, without an error.
bool promises_more_than(SNDFILE* sound, std::size_t bytes) {
    // A program that writes to a pipe cannot know the length, and gives about 2 or 4 GiB.
    constexpr unsigned kUnknownLength = 0x7ff00000;
    SF_CHUNK_INFO data{.id = "data", .id_size = 4};
    const SF_CHUNK_ITERATOR* chunk = NPU_SNDFILE(sf_get_chunk_iterator)(sound, &data);
    return chunk != nullptr && NPU_SNDFILE(sf_get_chunk_size)(chunk, &data) == SF_ERR_NO_ERROR &&
           data.datalen < kUnknownLength && data.datalen > bytes;
}

}  // namespace

bool is_sound(std::span<const std::byte> file) {
    const std::string_view text = as_text(file);
    return text.starts_with("fLaC") || (text.size() >= 12 && text.substr(8, 4) == "WAVE");
}

bool is_sound_name(const std::filesystem::path& path) {
    const std::string extension = lower_case_extension(path);
    return extension == ".wav" || extension == ".flac";
}

Sound decode_sound(std::span<const std::byte> file, std::size_t max_frames) {
    Stream stream{file};
    SF_VIRTUAL_IO functions = kStreamFunctions;
    SF_INFO info{};
    const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> decoder(
        NPU_SNDFILE(sf_open_virtual)(&functions, SFM_READ, &info, &stream), NPU_SNDFILE(sf_close));
    if (!decoder) {
        fail("cannot decode the sound: {}", NPU_SNDFILE(sf_strerror)(nullptr));
    }
    if (std::cmp_greater(info.frames, max_frames)) {
        fail("it has {} samples at {} Hz, but the model takes {}; cut or resample it", info.frames,
             info.samplerate, max_frames);
    }
    // An open file is at its first sample, unless its decoder has read ahead.
    const int encoding = info.format & SF_FORMAT_SUBMASK;
    const std::size_t room = file.size() - (encoding <= SF_FORMAT_ALAW ? stream.at : 0);
    Sound sound{static_cast<std::size_t>(info.samplerate), static_cast<std::size_t>(info.channels)};
    sound.samples.resize(info.frames * sound.channels);
    if (promises_more_than(decoder.get(), room) ||
        NPU_SNDFILE(sf_readf_float)(decoder.get(), sound.samples.data(), info.frames) !=
            info.frames) {
        fail("cannot decode the sound: the file is truncated or damaged");
    }
    if (sound.samples.empty()) {
        fail("the sound has no samples");
    }
    return sound;
}

}  // namespace npu::cli
