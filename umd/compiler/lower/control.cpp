// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/control.hpp"

#include <algorithm>
#include <utility>

namespace npu::umd {

void ControlLowering::lower(Lowering& l) {
    const std::string& kind = l.node.kind;
    if (kind == "loop") {
        const Lowering::Loop loop = l.start_loop();
        l.set_out(loop.index);
        open_.push_back({l.new_label(), loop});
        if (l.attributes().has("count")) {
            open_.back().count = l.attributes().integer("count");
        }
    } else if (kind == "if") {
        open_.push_back({l.new_label()});
        l.control(kernel::Branch{open_.back().after}, l.reshaped(l.in(), {}));
    } else if (kind == "while") {
        const auto innermost = std::find_if(open_.rbegin(), open_.rend(),
                                            [](const Block& block) { return block.loop; });
        l.control(kernel::Branch{innermost->after}, l.reshaped(l.in(), {}));
    } else if (kind == "else") {
        const kernel::Label otherwise = std::exchange(open_.back().after, l.new_label());
        l.control(kernel::Branch{open_.back().after});
        l.control(otherwise);
    } else {
        const Block& block = open_.back();
        if (block.loop) {
            l.end_loop(*block.loop, block.count);
        }
        l.control(block.after);
        open_.pop_back();
    }
}

}  // namespace npu::umd
