// SPDX-License-Identifier: MIT
#include <gif_lib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "tools/npu/io/pictures/decoders.hpp"

namespace npu::cli {
namespace {

struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
};

int take(GifFileType* gif, GifByteType* data, int size) {
    auto& rest = *static_cast<std::span<const std::byte>*>(gif->UserData);
    const std::size_t taken = std::min<std::size_t>(size, rest.size());
    std::memcpy(data, rest.data(), taken);
    rest = rest.subspan(taken);
    return static_cast<int>(taken);
}

void require(bool good) {
    if (!good) {
        fail_to_decode("the GIF file is truncated or damaged");
    }
}

// Stops at the first frame's pixels. Returns the index of the colour around that frame.
int find_first_frame(GifFileType* gif) {
    GraphicsControlBlock control{.TransparentColor = NO_TRANSPARENT_COLOR};
    for (;;) {
        GifRecordType record{};
        require(DGifGetRecordType(gif, &record) == GIF_OK && record != TERMINATE_RECORD_TYPE);
        if (record == IMAGE_DESC_RECORD_TYPE) {
            require(DGifGetImageDesc(gif) == GIF_OK);
            return std::max(control.TransparentColor, 0);
        }
        int code = 0;
        GifByteType* block = nullptr;
        require(DGifGetExtension(gif, &code, &block) == GIF_OK);
        if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) {
            DGifExtensionToGCB(block[0], block + 1, &control);
        }
        while (block != nullptr) {
            require(DGifGetExtensionNext(gif, &block) == GIF_OK);
        }
    }
}

// An interlaced frame has every eighth row first, and then those halfway between, three times over.
std::vector<int> stored_order_of_rows(const GifImageDesc& frame) {
    std::vector<int> rows(frame.Height);
    std::ranges::generate(rows, [row = 0]() mutable { return row++; });
    if (frame.Interlace) {
        std::ranges::stable_sort(rows, std::greater(),
                                 [](int row) { return (row | 8) & -(row | 8); });
    }
    return rows;
}

}  // namespace

StoredPicture decode_gif(std::span<const std::byte> file) {
    int error = 0;
    const std::unique_ptr<GifFileType, Close> gif(DGifOpen(&file, take, &error));
    require(gif != nullptr);
    const int surround = find_first_frame(gif.get());
    const GifImageDesc& frame = gif->Image;
    const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
    require(palette != nullptr && frame.Width > 0 && frame.Height > 0);

    Picture picture = blank_picture(std::max(gif->SWidth, frame.Left + frame.Width),
                                    std::max(gif->SHeight, frame.Top + frame.Height));
    std::vector<GifPixelType> indices(picture.width * picture.height, surround);
    for (const int row : stored_order_of_rows(frame)) {
        GifPixelType* line = &indices[(frame.Top + row) * picture.width + frame.Left];
        require(DGifGetLine(gif.get(), line, frame.Width) == GIF_OK);
    }
    for (std::size_t i = 0; i < indices.size(); ++i) {
        if (indices[i] < palette->ColorCount) {
            const GifColorType& colour = palette->Colors[indices[i]];
            std::ranges::copy(
                std::initializer_list<std::uint8_t>{colour.Red, colour.Green, colour.Blue},
                &picture.pixels[3 * i]);
        }
    }
    return {std::move(picture)};
}

}  // namespace npu::cli
