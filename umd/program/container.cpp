// SPDX-License-Identifier: MIT
#include "umd/program/container.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "umd/common/error.hpp"
#include "umd/graph/noise.hpp"
#include "umd/graph/shapes.hpp"
#include "umd/program/description.hpp"

namespace npu::umd {
namespace {

// The first byte is not text and the last ones are line ends, so a transfer as text shows.
constexpr std::array<unsigned char, 8> kMagic{0x89, 'N', 'P', 'U', '\r', '\n', 0x1a, '\n'};

enum Section : std::size_t { kDescription, kStream, kConstants, kSections };

// A recipe, which came with version 2, has no stream.
enum class Content : std::uint32_t { Program, Recipe };

// The sections follow, each padded with zeros to the header's size.
struct Header {
    std::array<unsigned char, 8> magic;
    std::uint32_t version;
    Content content;
    std::uint64_t checksum;  // XXH3-64 of all that follows this field
    std::array<std::uint64_t, kSections> sizes;
    std::array<std::uint64_t, 2> padding;
};
static_assert(sizeof(Header) == 64);

std::size_t padded(std::size_t size) {
    return round_up(static_cast<std::int64_t>(size), sizeof(Header));
}

std::uint64_t checksum_of(std::span<const std::byte> image) {
    const auto covered = image.subspan(offsetof(Header, sizes));
    return XXH3_64bits(covered.data(), covered.size());
}

std::vector<std::byte> assemble(std::uint32_t version, Content content,
                                const std::array<std::span<const std::byte>, kSections>& sections) {
    Header header{.magic = kMagic, .version = version, .content = content};
    std::size_t size = sizeof header;
    for (std::size_t i = 0; i < kSections; ++i) {
        header.sizes[i] = sections[i].size();
        size += padded(sections[i].size());
    }
    std::vector<std::byte> image(sizeof header);
    image.reserve(size);
    for (const auto section : sections) {
        image.insert(image.end(), section.begin(), section.end());
        image.resize(padded(image.size()));
    }
    std::memcpy(image.data(), &header, sizeof header);
    header.checksum = checksum_of(image);
    std::memcpy(image.data(), &header, sizeof header);
    return image;
}

}  // namespace

void damaged(std::string_view why) {
    fail(ErrorKind::InvalidModel, "the program is damaged: {}; compile the model again", why);
}

bool is_container(std::span<const std::byte> image) {
    return image.size() >= kMagic.size() &&
           std::memcmp(image.data(), kMagic.data(), kMagic.size()) == 0;
}

std::vector<std::byte> write_container(const Program& program) {
    expect(program.shared.empty(),
           "a program that was compiled with share_weights cannot be saved");
    const bool has_counts =
        std::ranges::any_of(program.tensors, [](const TensorInfo& t) { return t.counted_by >= 0; });
    const bool has_noise = std::ranges::any_of(
        program.tensors, [](const TensorInfo& t) { return noise_of(t).has_value(); });
    return assemble(has_noise                       ? 4
                    : !program.kernel_files.empty() ? 3
                    : has_counts                    ? 2
                                                    : 1,
                    Content::Program,
                    {write_description(program), program.stream.bytes, program.constants.bytes});
}

std::vector<std::byte> write_container(const StoredRecipe& recipe) {
    return assemble(recipe.has_kernels ? 3 : 2, Content::Recipe,
                    {recipe.description.bytes, {}, recipe.constants.bytes});
}

std::variant<Program, StoredRecipe> read_container(const SharedBytes& image) {
    if (!is_container(image.bytes)) {
        fail(ErrorKind::InvalidModel, "this is not a compiled program");
    }
    Header header{};
    if (image.bytes.size() < sizeof header) {
        damaged("it is truncated");
    }
    std::memcpy(&header, image.bytes.data(), sizeof header);
    if (header.version > kContainerVersion) {
        fail(ErrorKind::Unsupported,
             "the program has format version {}, but this library reads up to version {}; upgrade "
             "the library, or compile the model with this one",
             header.version, kContainerVersion);
    }
    const bool is_recipe = header.content == Content::Recipe && header.version >= 2;
    if (header.version == 0 || (header.content != Content::Program && !is_recipe)) {
        damaged("its header is malformed");
    }
    std::array<std::span<const std::byte>, kSections> sections;
    auto rest = image.bytes.subspan(sizeof header);
    for (std::size_t i = 0; i < kSections; ++i) {
        if (header.sizes[i] > rest.size() || padded(header.sizes[i]) > rest.size()) {
            damaged("it is truncated");
        }
        sections[i] = rest.first(header.sizes[i]);
        rest = rest.subspan(padded(header.sizes[i]));
    }
    if (header.checksum != checksum_of(image.bytes)) {
        damaged("its checksum does not match");
    }
    if (!rest.empty() || sections[kStream].empty() != is_recipe ||
        sections[kStream].size() > kMaxStreamBytes) {
        damaged("its sections have impossible sizes");
    }
    if (is_recipe) {
        return StoredRecipe{{image.owner, sections[kDescription]},
                            {image.owner, sections[kConstants]}};
    }
    try {
        Program program = read_description(sections[kDescription]);
        program.stream = {image.owner, sections[kStream]};
        program.constants = {image.owner, sections[kConstants]};
        return program;
    } catch (const Error& error) {
        damaged(error.what());
    }
}

}  // namespace npu::umd
