// SPDX-License-Identifier: MIT
// The programs of one model for the shapes that it has met. They have one state, and one set of
// buffers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plugins/kit/cache.hpp"
#include "plugins/kit/loaded.hpp"

namespace npu::kit {

// Lets programs have one state.
class SharedState {
public:
    void join(const std::shared_ptr<const Loaded>& program) {
        if (!program->tensors().empty() && program->tensors().back().role == NPU_ROLE_STATE) {
            if (latest_) {
                program->executable().share_state(latest_->executable());
            }
            latest_ = program;
        }
    }

    void reset() const {
        if (latest_) {
            latest_->executable().reset_state();
        }
    }

private:
    std::shared_ptr<const Loaded> latest_;
};

using Shapes = std::vector<std::vector<std::int64_t>>;

// Tells the shapes apart.
inline std::string key_of(const Shapes& shapes) {
    std::string key;
    for (const auto& shape : shapes) {
        key += std::to_string(shape.size()) + ':';
        key.append(reinterpret_cast<const char*>(shape.data()), std::span(shape).size_bytes());
    }
    return key;
}

// For one thread at a time.
class Variants {
public:
    // Programs that share their weights are small.
    static constexpr std::size_t kKept = 32;

    explicit Variants(npu_device* device,
                      std::shared_ptr<SharedState> state = std::make_shared<SharedState>())
        : buffers_(std::make_shared<Buffers>(device)), state_(std::move(state)) {}

    // If there is none for this key, `compile()` gives its program.
    template <typename Compile>
    std::shared_ptr<const Loaded> get(std::string_view key, Compile compile) {
        bool is_new = false;
        auto program = programs_.get(key, [&] {
            is_new = true;
            return Loaded(buffers_, compile());
        });
        if (is_new) {
            state_->join(program);
        }
        return program;
    }

    void clear() { programs_.clear(); }
    const std::shared_ptr<SharedState>& state() const { return state_; }

private:
    std::shared_ptr<Buffers> buffers_;
    std::shared_ptr<SharedState> state_;
    Cache<Loaded> programs_{kKept};
};

// A compiled program, which may cover a range of shapes, on a device.
class Runnable {
public:
    // One without a range is loaded at once, so that any error comes now.
    Runnable(npu_device* device, const Program& program,
             std::shared_ptr<SharedState> state = std::make_shared<SharedState>())
        : variants_(device, std::move(state)) {
        if (program.has_range()) {
            general_.emplace(program.specialize({}));
        } else {
            only_ = variants_.get("", [&]() -> const Program& { return program; });
        }
    }

    // The shapes of the inputs matter only if it has a range.
    std::shared_ptr<const Loaded> for_shapes(const Shapes& shapes) {
        return general_
                   ? variants_.get(key_of(shapes), [&] { return general_->for_shapes(shapes); })
                   : only_;
    }

    const std::shared_ptr<SharedState>& state() const { return variants_.state(); }

private:
    Variants variants_;
    std::optional<Program> general_;
    std::shared_ptr<const Loaded> only_;
};

}  // namespace npu::kit
