// SPDX-License-Identifier: MIT
#include "umd/import/tflite/reader.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "model_generated.h"
#include "umd/common/error.hpp"
#include "umd/common/flatbuffer.hpp"
#include "umd/import/tflite/options.hpp"

namespace npu::umd::tflite {
namespace {

constexpr std::uint32_t kSchemaVersion = 3;
constexpr std::int32_t kCustomCode = 32;
constexpr std::int8_t kInt4 = 17;

// Tables may share their vectors and strings, so a small file could ask for endless copies.
constexpr std::size_t kMaxCopiedBytesPerFileByte = 8;
constexpr std::size_t kCopiedBytesAllowance = 16 << 20;

struct TypeCode {
    std::string_view name;
    std::optional<DataType> type;
};

const std::array<TypeCode, 19> kTypeCodes{{
    {"float32", DataType::Float32},
    {"float16", DataType::Float16},
    {"int32", DataType::Int32},
    {"uint8", DataType::UInt8},
    {"int64", DataType::Int64},
    {"string", {}},
    {"bool", DataType::Bool},
    {"int16", DataType::Int16},
    {"complex64", {}},
    {"int8", DataType::Int8},
    {"float64", {}},
    {"complex128", {}},
    {"uint64", {}},
    {"resource", {}},
    {"variant", {}},
    {"uint32", DataType::UInt32},
    {"uint16", DataType::UInt16},
    {"int4", DataType::Int8},
    {"bfloat16", DataType::BFloat16},
}};

[[noreturn]] void damaged(std::string_view why) {
    fail(ErrorKind::InvalidModel,
         "the TFLite model is damaged or truncated: {}; fetch or convert it again", why);
}

template <typename T>
std::size_t count(const flatbuffers::Vector<T>* items) {
    return items ? items->size() : 0;
}

SharedBytes unpack_int4(std::span<const std::byte> packed, std::size_t elements) {
    std::vector<std::byte> bytes(elements);
    for (std::size_t i = 0; i < elements; ++i) {
        const int nibble = static_cast<int>(packed[i / 2] >> (i % 2 * 4)) & 0xf;
        bytes[i] = static_cast<std::byte>((nibble ^ 8) - 8);
    }
    return SharedBytes::own(std::move(bytes));
}

class Reader {
public:
    explicit Reader(const SharedBytes& image)
        : image_(image),
          start_(reinterpret_cast<const std::uint8_t*>(image.bytes.data())),
          verifier_(start_,
                    std::min<std::size_t>(image.bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1), 64,
                    10 * kMaxTensors),
          allowance_(kCopiedBytesAllowance + kMaxCopiedBytesPerFileByte * image.bytes.size()) {
        if (!file::VerifyModelBuffer(verifier_)) {
            damaged("its tables point outside the file");
        }
        root_ = file::GetModel(start_);
    }

    Model read() {
        if (root_->version() != kSchemaVersion) {
            fail(ErrorKind::Unsupported, "the model has TFLite schema version {}, not {}",
                 root_->version(), kSchemaVersion);
        }
        if (count(root_->subgraphs()) == 0) {
            damaged("it has no graph");
        }
        const file::SubGraph& graph = *root_->subgraphs()->Get(0);
        if (count(graph.operators()) > kMaxNodes || count(graph.tensors()) > kMaxTensors) {
            fail(ErrorKind::Unsupported,
                 "the model has {} operators and {} tensors; the limits are {} and {}",
                 count(graph.operators()), count(graph.tensors()), kMaxNodes, kMaxTensors);
        }
        for (std::size_t i = 0; i < count(graph.tensors()); ++i) {
            model_.tensors.push_back(read_tensor(*graph.tensors()->Get(i)));
        }
        for (std::size_t i = 0; i < count(graph.operators()); ++i) {
            model_.operators.push_back(read_operator(*graph.operators()->Get(i)));
        }
        model_.inputs = read_indices(graph.inputs(), 0);
        model_.outputs = read_indices(graph.outputs(), 0);
        return std::move(model_);
    }

private:
    void spend(std::size_t bytes) {
        if (bytes > allowance_) {
            damaged("its tables repeat each other far beyond the file's size");
        }
        allowance_ -= bytes;
    }

    template <typename T>
    std::vector<T> numbers(const flatbuffers::Vector<T>* stored) {
        spend(count(stored) * sizeof(T));
        return numbers_of(stored);
    }

    std::string text(const flatbuffers::String* stored) {
        spend(count(stored));
        return stored ? stored->c_str() : "";
    }

    std::vector<std::int32_t> read_indices(const flatbuffers::Vector<std::int32_t>* stored,
                                           std::int32_t lowest) {
        std::vector<std::int32_t> indices = numbers(stored);
        for (const std::int32_t index : indices) {
            if (index < lowest || index >= std::ssize(model_.tensors)) {
                damaged(fmt::format("it refers to tensor {} of {}", index, model_.tensors.size()));
            }
        }
        return indices;
    }

    std::span<const std::byte> read_buffer(std::uint32_t index) const {
        if (index == 0) {
            return {};
        }
        if (index >= count(root_->buffers())) {
            damaged(fmt::format("it refers to buffer {} of {}", index, count(root_->buffers())));
        }
        const file::Buffer& buffer = *root_->buffers()->Get(index);
        if (buffer.offset() <= 1) {
            return buffer.data()
                       ? std::as_bytes(std::span(buffer.data()->data(), buffer.data()->size()))
                       : std::span<const std::byte>{};
        }
        if (buffer.offset() > image_.bytes.size() ||
            buffer.size() > image_.bytes.size() - buffer.offset()) {
            damaged(fmt::format("buffer {} ends after the file does", index));
        }
        return image_.bytes.subspan(buffer.offset(), buffer.size());
    }

    // Only the scales of 8- and 16-bit integers count: a bias takes its own from its layer.
    Quantization read_quantization(const file::Quantization* stored, const Tensor& tensor) {
        if (!stored || is_float(tensor.type) || tensor.type == DataType::Bool ||
            size_of(tensor.type) > 2) {
            return {};
        }
        Quantization q{.scales = numbers(stored->scale())};
        if (!q.present() || (!q.per_channel() && q.scale() == 0)) {
            return {};
        }
        for (const std::int64_t zero_point : numbers(stored->zero_point())) {
            q.zero_points.push_back(static_cast<std::int32_t>(
                std::clamp<std::int64_t>(zero_point, -(1 << 30), 1 << 30)));
        }
        if (q.zero_points.size() <= 1) {
            q.zero_points.assign(q.scales.size(),
                                 q.zero_points.empty() ? 0 : std::int32_t{q.zero_points[0]});
        }
        q.axis = q.per_channel() && tensor.shape.size() > 1 ? stored->quantized_dimension() : 0;
        return q;
    }

    SourceTensor read_tensor(const file::Tensor& stored) {
        SourceTensor source;
        Tensor& tensor = source.tensor;
        tensor.name = text(stored.name());
        const std::vector<std::int32_t> shape = numbers(stored.shape());
        tensor.shape.assign(shape.begin(), shape.end());
        const auto code = static_cast<std::uint8_t>(stored.type());
        if (code >= kTypeCodes.size() || !kTypeCodes[code].type) {
            source.problem = code < kTypeCodes.size()
                                 ? fmt::format("has the type {}", kTypeCodes[code].name)
                                 : fmt::format("has TFLite's type number {}", code);
            return source;
        }
        tensor.type = *kTypeCodes[code].type;
        tensor.quantization = read_quantization(stored.quantization(), tensor);
        const auto data = read_buffer(stored.buffer());
        if (stored.sparsity()) {
            source.problem = "is stored sparse";
        } else if (stored.external_buffer() != 0) {
            source.problem = "has its data in another file";
        } else if (stored.quantization() && stored.quantization()->details_type() != 0) {
            source.problem = "is quantized in blocks or in a custom way";
        } else if (stored.type() == kInt4) {
            const std::int64_t elements = element_count(tensor.shape);
            if (elements <= 0 || (elements + 1) / 2 != std::ssize(data)) {
                source.problem = "has the type int4 but is no whole constant";
                return source;
            }
            spend(elements);
            tensor.role = TensorRole::Constant;
            tensor.data = unpack_int4(data, elements);
        } else if (stored.is_variable()) {
            tensor.role = TensorRole::State;
        } else if (!data.empty()) {
            tensor.role = TensorRole::Constant;
            tensor.data = {image_.owner, data};
        }
        return source;
    }

    SourceOperator read_operator(const file::Operator& stored) {
        if (stored.opcode_index() >= count(root_->operator_codes())) {
            damaged(fmt::format("it refers to operator code {} of {}", stored.opcode_index(),
                                count(root_->operator_codes())));
        }
        const file::OperatorCode& opcode = *root_->operator_codes()->Get(stored.opcode_index());
        const std::int32_t code = std::max<std::int32_t>(opcode.code(), opcode.short_code());
        SourceOperator op{
            .name = code == kCustomCode ? text(opcode.custom_code()) : builtin_name(code),
            .inputs = read_indices(stored.inputs(), kNoTensor),
            .outputs = read_indices(stored.outputs(), 0),
            .intermediates = read_indices(stored.intermediates(), 0)};
        const std::optional<Attributes> options =
            code == kCustomCode
                ? read_custom_options(op.name, numbers(stored.custom_options()))
                : read_builtin_options(
                      stored.options_type(),
                      reinterpret_cast<const flatbuffers::Table*>(stored.options()), verifier_);
        if (!options) {
            damaged(fmt::format("the options of a {} operator are malformed", op.name));
        }
        op.options = *options;
        return op;
    }

    const SharedBytes& image_;
    const std::uint8_t* start_;
    flatbuffers::Verifier verifier_;
    std::size_t allowance_;
    const file::Model* root_ = nullptr;
    Model model_;
};

}  // namespace

bool is_model(std::span<const std::byte> image) {
    return image.size() >= 8 && file::ModelBufferHasIdentifier(image.data());
}

Model read_model(const SharedBytes& image) {
    return Reader(image).read();
}

}  // namespace npu::umd::tflite
