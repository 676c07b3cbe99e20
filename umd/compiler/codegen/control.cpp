// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/codegen.hpp"

namespace npu::umd {

void generate(Emitter& emitter, const Kernel&, const kernel::Label& label) {
    emitter.place_label(label.number);
}

// A counter stays below 2^32, so its low half is all of it.
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Branch& branch) {
    emitter.need_command_set(3);
    const View& value = kernel.inputs[0];
    npu_cmd_branch command{
        .target = branch.target.number, .value = NPU_SRAM_NONE, .limit = branch.limit};
    if (!value.present()) {
        return emitter.emit_branch(command);
    }
    Tiler tiler(emitter, {{1}});
    const auto from = tiler.read(value.with_axis(0), one_to_one(1), Need::AnyStrides);
    tiler.run([&](const Tile&) {
        command.value = tiler[from].sram_address();
        command.type = value.type == DataType::Bool ? NPU_TYPE_BOOL : NPU_TYPE_U32;
        emitter.emit_branch(command);
    });
}

}  // namespace npu::umd
