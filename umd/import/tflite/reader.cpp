// SPDX-License-Identifier: MIT
#include "umd/import/tflite/reader.hpp"

#include <npu/tflite_options.h>

#include <algorithm>

#include "model_generated.h"
#include "umd/common/error.hpp"
#include "umd/common/flatbuffer.hpp"
#include "umd/import/tflite/complex.hpp"

namespace npu::umd::tflite {
namespace {

constexpr std::uint32_t kSchemaVersion = 3;
constexpr std::int32_t kCustomCode = 32;
constexpr int kFirstLaterTable = 256;
constexpr const char* kOtherQuantization =
    "has blocks of several axes, zero points for its blocks, or a custom quantization";

// Tables may share their vectors and strings, so a small file could ask for endless copies.
constexpr std::size_t kMaxCopiedBytesPerFileByte = 8;
constexpr std::size_t kCopiedBytesAllowance = 16 << 20;

enum class Stored { BYTE, MODE = BYTE, INT, LONG, FLOAT, INTS, LONGS, AXES = LONGS, BODY, TEXT };

struct Field {
    flatbuffers::voffset_t slot;
    const char* name;
    Stored stored;
    std::int32_t fallback = 0;
};

#define OPERATOR(code, table, type, ...) {table, {__VA_ARGS__}},
#define FIELD(slot, name, encoding, fallback, member) {slot, #name, Stored::encoding, fallback},
#define LIST_FIELD(slot, name, encoding, member, count) {slot, #name, Stored::encoding},
#define LATER(slot, name, type, version) {slot, #name, Stored::BYTE},

// By the table's number, as <npu/tflite_options.h> gives it.
std::span<const Field> fields_of(int table) {
    static const std::map<int, std::vector<Field>> fields{
        NPU_TFLITE_OPTIONS(OPERATOR, FIELD, LIST_FIELD, LATER)};
    return fields.contains(table) ? fields.at(table) : std::span<const Field>();
}

[[noreturn]] void damaged(std::string_view why) {
    fail(ErrorKind::InvalidModel,
         "the TFLite model is damaged or truncated: {}; fetch or convert it again", why);
}

template <typename T>
std::size_t count(const flatbuffers::Vector<T>* items) {
    return items ? items->size() : 0;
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

    Source read() {
        if (root_->version() != kSchemaVersion) {
            fail(ErrorKind::Unsupported, "the model has TFLite schema version {}, not {}",
                 root_->version(), kSchemaVersion);
        }
        if (count(root_->subgraphs()) == 0) {
            damaged("it has no graph");
        }
        model_.bodies.clear();
        for (const file::SubGraph* graph : *root_->subgraphs()) {
            model_.bodies.push_back(read_body(*graph));
        }
        for (std::size_t i = 0; i < count(root_->signatures()); ++i) {
            const file::Signature& signature = *root_->signatures()->Get(i);
            if (signature.subgraph() >= model_.bodies.size()) {
                damaged(fmt::format("it refers to subgraph {} of {}", signature.subgraph(),
                                    model_.bodies.size()));
            }
            model_.bodies[signature.subgraph()].signature = text(signature.key());
        }
        return std::move(model_);
    }

private:
    Body read_body(const file::SubGraph& graph) {
        first_tensor_ = static_cast<SourceIndex>(model_.tensors.size());
        operators_ += count(graph.operators());
        const std::size_t tensors = first_tensor_ + count(graph.tensors());
        if (operators_ > kMaxNodes || tensors > kMaxTensors) {
            fail(ErrorKind::Unsupported,
                 "the model has {} operators and {} tensors; the limits are {} and {}", operators_,
                 tensors, kMaxNodes, kMaxTensors);
        }
        for (std::size_t i = 0; i < count(graph.tensors()); ++i) {
            model_.tensors.push_back(read_tensor(*graph.tensors()->Get(i)));
        }
        Body body{{}, read_indices(graph.inputs(), 0), read_indices(graph.outputs(), 0)};
        for (std::size_t i = 0; i < count(graph.operators()); ++i) {
            body.operators.push_back(read_operator(*graph.operators()->Get(i)));
            note_blocks(graph, body.operators.back());
        }
        // An input is fed, whatever data the file has for it.
        for (const SourceIndex index : body.inputs) {
            model_.tensors[index].role = TensorRole::Intermediate;
        }
        return body;
    }

    // Null unless the rows of a matrix are cut into blocks, each with a scale and no zero point.
    static const file::Blockwise* blocks_of(const file::Tensor& tensor) {
        const auto* blocks =
            tensor.quantization() ? tensor.quantization()->details_as_Blockwise() : nullptr;
        const bool is_plain = blocks && blocks->block_size() > 0 && blocks->zero_points() < 0 &&
                              count(blocks->block_shape()) == 0;
        return is_plain ? blocks : nullptr;
    }

    void note_blocks(const file::SubGraph& graph, SourceOperator& op) const {
        for (std::size_t i = 0; i < op.inputs.size(); ++i) {
            const file::Blockwise* blocks =
                op.inputs[i] != kNoTensor
                    ? blocks_of(*graph.tensors()->Get(op.inputs[i] - first_tensor_))
                    : nullptr;
            if (blocks == nullptr) {
                continue;
            }
            if (static_cast<std::uint32_t>(blocks->scales()) >= count(graph.tensors())) {
                damaged(fmt::format("it refers to tensor {} of {}", blocks->scales(),
                                    count(graph.tensors())));
            }
            op.attributes["blocks"] = Integers{static_cast<std::int64_t>(i), blocks->block_size()};
            op.intermediates.push_back(first_tensor_ + blocks->scales());
        }
    }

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
        const std::string whole = flatbuffers::GetString(stored);
        return whole.substr(0, whole.find('\0'));
    }

    std::vector<std::int32_t> read_indices(const flatbuffers::Vector<std::int32_t>* stored,
                                           std::int32_t lowest) {
        std::vector<std::int32_t> indices = numbers(stored);
        const std::int64_t tensors = std::ssize(model_.tensors) - first_tensor_;
        for (std::int32_t& index : indices) {
            if (index < lowest || index >= tensors) {
                damaged(fmt::format("it refers to tensor {} of {}", index, tensors));
            }
            index += index != kNoTensor ? first_tensor_ : 0;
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

    Quantization read_quantization(const file::Quantization& stored) {
        Quantization q{.scales = numbers(stored.scale()), .axis = stored.quantized_dimension()};
        const std::vector<std::int64_t> wide = numbers(stored.zero_point());
        q.zero_points.resize(wide.size());
        std::ranges::transform(wide, q.zero_points.begin(), [](std::int64_t value) {
            return static_cast<std::int32_t>(std::clamp<std::int64_t>(value, -(1 << 30), 1 << 30));
        });
        return q;
    }

    std::vector<std::int32_t> read_sparsity(const file::Sparsity& stored) {
        std::vector<std::int32_t> format;
        const auto add = [&](const auto& list) {
            format.push_back(static_cast<std::int32_t>(list.size()));
            format.insert(format.end(), list.begin(), list.end());
        };
        const auto add_either = [&](const file::Int32s* wide, const file::UInt16s* middle,
                                    const file::UInt8s* narrow) {
            middle   ? add(numbers(middle->values()))
            : narrow ? add(numbers(narrow->values()))
                     : add(numbers(wide ? wide->values() : nullptr));
        };
        add(numbers(stored.traversal_order()));
        add(numbers(stored.block_map()));
        spend(count(stored.dimensions()) * sizeof(file::Dimension*));
        for (std::size_t i = 0; i < count(stored.dimensions()); ++i) {
            const file::Dimension& d = *stored.dimensions()->Get(i);
            if (d.is_sparse() == 0) {
                format.insert(format.end(), {1, d.dense_size(), 0});
            } else {
                add_either(d.segments_as_Int32s(), d.segments_as_UInt16s(), d.segments_as_UInt8s());
                add_either(d.indices_as_Int32s(), d.indices_as_UInt16s(), d.indices_as_UInt8s());
            }
        }
        return format;
    }

    SourceTensor read_tensor(const file::Tensor& stored) {
        const std::vector<std::int32_t> shape = numbers(stored.shape());
        const auto data = read_buffer(stored.buffer());
        SourceTensor tensor{.name = text(stored.name()),
                            .role = stored.is_variable() ? TensorRole::State
                                    : data.empty()       ? TensorRole::Intermediate
                                                         : TensorRole::Constant,
                            .type = static_cast<std::uint8_t>(stored.type()),
                            .shape = Shape(shape.begin(), shape.end()),
                            .data = {image_.owner, data}};
        spell_out_complex(tensor);
        spend(is_packed(tensor.type) ? 4 * data.size() : 0);
        if (stored.sparsity()) {
            tensor.sparsity = read_sparsity(*stored.sparsity());
        }
        if (stored.external_buffer() != 0) {
            tensor.problem = "has its data in another file";
        } else if (const file::Quantization* q = stored.quantization(); q && !blocks_of(stored)) {
            tensor.quantization = read_quantization(*q);
            tensor.problem = q->details_type() != file::Details::NONE ? kOtherQuantization : "";
        }
        return tensor;
    }

    // The schema that we compile does not have the tables of options, so nothing has verified them.
    template <typename Number, typename Value>
    SourceAttribute read_number(const std::uint8_t* address, const Field& field) {
        auto value = static_cast<Number>(field.fallback);
        if (address) {
            if (!verifier_.VerifyFromPointer(address, sizeof value)) {
                return {};
            }
            std::memcpy(&value, address, sizeof value);
        }
        return Value{value};
    }

    template <typename Number>
    SourceAttribute read_list(const flatbuffers::Table& table, flatbuffers::voffset_t at) {
        const auto* stored = table.GetPointer<const flatbuffers::Vector<Number>*>(at);
        // Such a list has a few entries for each dimension at most.
        if (!verifier_.VerifyVector(stored) || count(stored) > 4 * kMaxRank) {
            return {};
        }
        const std::vector<Number> values = numbers(stored);
        return Integers(values.begin(), values.end());
    }

    // Gives no value if it is malformed.
    SourceAttribute read_option(const flatbuffers::Table& table, const Field& field) {
        const flatbuffers::voffset_t at = flatbuffers::FieldIndexToOffset(field.slot);
        switch (const std::uint8_t* address = table.GetAddressOf(at); field.stored) {
        case Stored::BYTE: return read_number<std::uint8_t, std::int64_t>(address, field);
        case Stored::INT: return read_number<std::int32_t, std::int64_t>(address, field);
        case Stored::LONG: return read_number<std::int64_t, std::int64_t>(address, field);
        case Stored::FLOAT: return read_number<float, double>(address, field);
        case Stored::BODY: return read_number<std::uint32_t, BodyIndex>(address, field);
        case Stored::INTS:
        case Stored::LONGS:
        case Stored::TEXT: break;
        }
        if (!table.VerifyOffset(verifier_, at)) {
            return {};
        }
        if (field.stored == Stored::TEXT) {
            const auto* name = table.GetPointer<const flatbuffers::String*>(at);
            return verifier_.VerifyString(name) ? SourceAttribute(text(name)) : SourceAttribute();
        }
        return field.stored == Stored::INTS ? read_list<std::int32_t>(table, at)
                                            : read_list<std::int64_t>(table, at);
    }

    SourceOperator read_operator(const file::Operator& stored) {
        if (stored.opcode_index() >= count(root_->operator_codes())) {
            damaged(fmt::format("it refers to operator code {} of {}", stored.opcode_index(),
                                count(root_->operator_codes())));
        }
        const file::OperatorCode& opcode = *root_->operator_codes()->Get(stored.opcode_index());
        const std::int32_t code = std::max<std::int32_t>(opcode.code(), opcode.short_code());
        SourceOperator op{
            .kind = code == kCustomCode ? text(opcode.custom_code()) : builtin_name(code),
            .inputs = read_indices(stored.inputs(), kNoTensor),
            .outputs = read_indices(stored.outputs(), 0),
            .intermediates = read_indices(stored.intermediates(), 0),
            .custom_options = numbers(stored.custom_options())};
        const bool is_later = stored.later_options() != nullptr;
        const auto* table = reinterpret_cast<const flatbuffers::Table*>(
            is_later ? stored.later_options() : stored.options());
        const int type =
            is_later ? kFirstLaterTable + stored.later_options_type() : stored.options_type();
        for (const Field& field : fields_of(table ? type : 0)) {
            const SourceAttribute& value = op.attributes[field.name] = read_option(*table, field);
            if (std::holds_alternative<std::monostate>(value)) {
                damaged(fmt::format("the options of a {} operator are malformed", op.kind));
            }
        }
        return op;
    }

    const SharedBytes& image_;
    const std::uint8_t* start_;
    flatbuffers::Verifier verifier_;
    std::size_t allowance_;
    const file::Model* root_ = nullptr;
    SourceIndex first_tensor_ = 0;  // of the subgraph that is being read
    std::size_t operators_ = 0;
    Source model_{&dialect()};
};

}  // namespace

bool is_model(std::span<const std::byte> image) {
    return image.size() >= 8 && file::ModelBufferHasIdentifier(image.data());
}

Source read_model(const SharedBytes& image) {
    return Reader(image).read();
}

}  // namespace npu::umd::tflite
