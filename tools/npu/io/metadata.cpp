// SPDX-License-Identifier: MIT
#include "tools/npu/io/metadata.hpp"

#include <fcntl.h>
#include <metadata_generated.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/text.hpp"
#include "tools/npu/io/zip.hpp"

namespace npu::cli {
namespace {

using View = std::span<const std::byte>;

// Only a few pages of a model are needed. Empty for a pipe, which the library has already read.
class MappedFile {
public:
    explicit MappedFile(const std::string& path) {
        std::error_code error;
        const std::size_t size = std::filesystem::file_size(path, error);
        const int file = error ? -1 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
        if (file >= 0) {
            void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
            ::close(file);
            if (start != MAP_FAILED) {
                bytes_ = {static_cast<std::byte*>(start), size};
            }
        }
    }
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile() { ::munmap(bytes_.data(), bytes_.size()); }

    View bytes() const { return bytes_; }

private:
    std::span<std::byte> bytes_;
};

void require(bool good) {
    if (!good) {
        fail("it is damaged");
    }
}

template <typename Root>
const Root& root_of(View bytes, const char* identifier) {
    flatbuffers::Verifier verifier(
        reinterpret_cast<const std::uint8_t*>(bytes.data()),
        std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
    require(verifier.VerifyBuffer<Root>(identifier));
    return *flatbuffers::GetRoot<Root>(bytes.data());
}

// A list that is absent is empty.
template <typename Element>
auto list_of(const flatbuffers::Vector<Element>* elements) {
    std::vector<typename flatbuffers::Vector<Element>::return_type> list;
    for (flatbuffers::uoffset_t i = 0; elements != nullptr && i < elements->size(); ++i) {
        list.push_back(elements->Get(i));
    }
    return list;
}

// A copy, since a flatbuffer must be aligned.
Bytes find_notes(View file) {
    const auto& model = root_of<tflite::Model>(file, "TFL3");
    for (const auto* entry : list_of(model.metadata())) {
        if (flatbuffers::GetString(entry->name()) != "TFLITE_METADATA") {
            continue;
        }
        require(model.buffers() != nullptr && entry->buffer() < model.buffers()->size());
        const tflite::Buffer& buffer = *model.buffers()->Get(entry->buffer());
        View bytes;
        if (buffer.offset() > 1) {
            require(buffer.offset() <= file.size() &&
                    buffer.size() <= file.size() - buffer.offset());
            bytes = file.subspan(buffer.offset(), buffer.size());
        } else if (buffer.data() != nullptr) {
            bytes = std::as_bytes(std::span(buffer.data()->data(), buffer.data()->size()));
        }
        return {bytes.begin(), bytes.end()};
    }
    return {};
}

InputMetadata read_input(const tflite::TensorNotes& notes) {
    InputMetadata input;
    for (const auto* step : list_of(notes.steps())) {
        if (const auto* normalization = step->processing_as_Normalization()) {
            const auto mean = list_of(normalization->mean());
            const auto deviation = list_of(normalization->deviation());
            require(
                !mean.empty() && !deviation.empty() &&
                std::ranges::all_of(mean, [](float value) { return std::isfinite(value); }) &&
                std::ranges::all_of(deviation, [](float value) { return std::isnormal(value); }));
            input.mean.assign(mean.begin(), mean.end());
            input.deviation.assign(deviation.begin(), deviation.end());
        }
    }
    if (const auto* audio =
            notes.content() != nullptr ? notes.content()->properties_as_Audio() : nullptr) {
        input.sample_rate = audio->sample_rate();
        input.sound_channels = audio->channels();
    }
    return input;
}

// Any further files of labels are translations.
std::vector<std::string> read_labels(const tflite::TensorNotes& notes, View file) {
    for (const auto* packed : list_of(notes.files())) {
        if (packed->role() == tflite::Role::AxisLabels ||
            packed->role() == tflite::Role::ValueLabels) {
            const Bytes text = Zip(file).read(flatbuffers::GetString(packed->name()));
            return split_lines(decode_text(as_text(text)));
        }
    }
    return {};
}

}  // namespace

Metadata read_metadata(const std::string& path) {
    const MappedFile file(path);
    Metadata metadata;
    if (file.bytes().size() < 8 || as_text(file.bytes()).substr(4, 4) != "TFL3") {
        return metadata;
    }
    const char* part = "metadata";
    try {
        const Bytes notes = find_notes(file.bytes());
        const auto* graphs =
            notes.empty() ? nullptr : root_of<tflite::ModelNotes>(notes, "M001").graphs();
        if (graphs == nullptr || graphs->size() == 0) {
            return metadata;
        }
        for (const auto* input : list_of(graphs->Get(0)->inputs())) {
            metadata.inputs.push_back(read_input(*input));
        }
        part = "labels";
        for (const auto* output : list_of(graphs->Get(0)->outputs())) {
            metadata.labels.push_back(read_labels(*output, file.bytes()));
        }
    } catch (const std::runtime_error& error) {
        print_message(fmt::format("{}: leaving out the model's {}: {}", path, part, error.what()));
    }
    return metadata;
}

}  // namespace npu::cli
