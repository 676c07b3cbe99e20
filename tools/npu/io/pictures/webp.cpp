// SPDX-License-Identifier: MIT
#include <webp/demux.h>

#include <memory>

#include "tools/npu/io/pictures/decoders.hpp"

namespace npu::cli {

StoredPicture decode_webp(std::span<const std::byte> file) {
    constexpr std::string_view kDamaged = "the WebP file is truncated or damaged";
    const WebPData data{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
    int width = 0;
    int height = 0;
    if (WebPGetInfo(data.bytes, data.size, &width, &height) == 0) {
        fail_to_decode(kDamaged);
    }
    StoredPicture stored{blank_picture(width, height)};

    // It takes a still picture as an animation of one frame, and gives RGBA.
    const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
        WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
    WebPAnimInfo canvas{};
    std::uint8_t* frame = nullptr;
    int time = 0;
    if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &canvas) == 0 ||
        canvas.canvas_width != stored.picture.width ||
        canvas.canvas_height != stored.picture.height ||
        WebPAnimDecoderGetNext(decoder.get(), &frame, &time) == 0) {
        fail_to_decode(kDamaged);
    }
    for (std::size_t i = 0; i < stored.picture.pixels.size(); ++i) {
        stored.picture.pixels[i] = frame[i / 3 * 4 + i % 3];
    }

    WebPChunkIterator exif{};
    if (WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder.get()), "EXIF", 1, &exif) != 0) {
        stored.exif.assign(exif.chunk.bytes, exif.chunk.bytes + exif.chunk.size);
        WebPDemuxReleaseChunkIterator(&exif);
    }
    return stored;
}

}  // namespace npu::cli
