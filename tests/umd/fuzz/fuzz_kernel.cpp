// SPDX-License-Identifier: MIT
// Any bytes, read as a file of kernels and as one declaration: the only way to fail is an Error
// that blames them in printable words, and what is accepted keeps the readers' promises.
#include <hw/kernel_core.h>

#include <algorithm>
#include <cstdlib>

#include "tests/umd/fuzz/fuzz_support.hpp"
#include "umd/graph/kernel/elf.hpp"
#include "umd/graph/kernel/file.hpp"
#include "umd/graph/kernel/lines.hpp"
#include "umd/graph/kernel/printable.hpp"

namespace {

using namespace npu::umd;

void require(bool holds) {
    if (!holds) {
        std::abort();
    }
}

bool is_printable(std::string_view text) {
    return printable(text, text.size()) == text;
}

template <typename Action>
void may_fail(ErrorKind kind, Action action) {
    try {
        action();
    } catch (const Error& error) {
        require(error.kind() == kind && is_printable(error.what()));
    }
}

// A digit is its own value, so that inputs often agree. Other bytes are large or negative.
std::int64_t take_number(std::string_view& choices) {
    if (choices.empty()) {
        return 2;
    }
    const std::int64_t value = choices.front() - '0';
    choices.remove_prefix(1);
    return value < 10 ? value : std::int64_t{1} << (value % 63);
}

void call(const KernelDeclaration& kernel, std::string_view choices) {
    require(is_printable(kernel.text));
    Attributes values;
    for (const KernelAttribute& attribute : kernel.attributes) {
        values.set(attribute.name,
                   std::clamp(take_number(choices), attribute.least, attribute.most));
    }
    std::vector<Shape> inputs(kernel.count(KernelOperand::Role::Input));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::int64_t extra = std::clamp<std::int64_t>(take_number(choices) - 2, -1, 8);
        for (auto d = std::ssize(kernel.operands[i].dimensions) + extra; d > 0; --d) {
            inputs[i].push_back(take_number(choices));
        }
    }
    std::optional<KernelShapes> shapes;
    may_fail(ErrorKind::InvalidArgument, [&] { shapes = kernel.bind(inputs, values); });
    if (!shapes) {
        return;
    }
    inputs.insert(inputs.end(), shapes->outputs.begin(), shapes->outputs.end());
    for (std::size_t i = 0; i < kernel.operands.size(); ++i) {
        const Shape seen = KernelDeclaration::shape_of(kernel.operands[i], shapes->extents);
        require(i >= inputs.size() || element_count(seen) == element_count(inputs[i]));
    }
    for (const KernelCut& cut : kernel.cuts) {
        require(shapes->extents.contains(cut.axis));
    }
    if (kernel.budget) {
        may_fail(ErrorKind::InvalidArgument, [&] { kernel.budget->evaluate(shapes->extents); });
    }
}

void read_file(const SharedBytes& bytes) {
    const LineTable lines(bytes.bytes);
    const KernelFile file = KernelFile::read(bytes);
    const npu_kernel_image& layout = file.layout;
    require(layout.library_size <= layout.code_size && layout.code_size <= layout.rom_size &&
            layout.rom_size <= NPU_KERNEL_ROM_SIZE && layout.data > NPU_KERNEL_LOCAL_BASE &&
            layout.data + layout.data_size <= NPU_KERNEL_LOCAL_BASE + NPU_KERNEL_LOCAL_SIZE &&
            file.image.bytes.size() == layout.rom_size + layout.data_size);
    for (const KernelFile::Entry& entry : file.entries) {
        require(entry.address - layout.rom < layout.code_size);
        if (const auto line = lines.find(entry.address)) {
            require(line->line != 0 && is_printable(line->file));
        }
        call(entry.declaration, {});
    }
}

// A line of parameters, a line of shapes, and then the choices of a call.
void read_declaration(std::string_view text) {
    const auto take_line = [&] {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        return line;
    };
    const std::string_view parameters = take_line();
    const std::string_view shapes = take_line();
    call(KernelDeclaration::parse("f", parameters, shapes), text);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const SharedBytes bytes = copy_of(data, size);
    may_fail(ErrorKind::InvalidModel, [&] { read_file(bytes); });
    may_fail(ErrorKind::InvalidModel, [&] { read_declaration(as_text(bytes.bytes)); });
    return 0;
}
