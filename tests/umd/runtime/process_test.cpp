// SPDX-License-Identifier: MIT
// What the library takes from its process: a parent's handles, and switches.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "tests/umd/runtime/support.hpp"

namespace npu::test {
namespace {

TEST(Fork, AChildCanNeitherUseNorHarmItsParentsHandles) {
    const Layer layer(4, 32, 16, 1);
    std::optional device = open_device();
    std::optional<LoadedLayer> loaded(std::in_place, *device, layer);
    std::optional fence = loaded->executable.run(loaded->queue, {loaded->input, loaded->output});
    const pid_t child = ::fork();
    if (child == 0) {
        const std::function<void()> calls[] = {
            [&] { device->check(); },
            [&] { device->counters(); },
            [&] { Buffer(*device, 1); },
            [&] { Queue{*device}; },
            [&] { loaded->input.map(); },
            [&] { loaded->queue.finish(); },
            [&] { loaded->queue.cancel(); },
            [&] {
                loaded->executable.run(loaded->queue, {loaded->input, loaded->output});
            },
            [&] { fence->wait(); },
        };
        const bool refused = std::ranges::all_of(calls, [](const auto& call) -> bool {
            return fails(NPU_ERROR_INVALID_ARGUMENT, {"fork()"}, call);
        });
        fence.reset();
        loaded.reset();
        device.reset();
        ::_exit(refused ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(::waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    fence->wait();
    EXPECT_EQ(loaded->run(layer.input(1)), layer.expected(layer.input(1)));
}

TEST(Switches, StrictModeReadsEachUsualSpellingAndRefusesOthers) {
    const auto strict_with = [](const char* text) {
        ::setenv("NPU_STRICT", text, 1);
        return strict();
    };
    for (const char* text : {"1", "on", "true", "True", "YES"}) {
        EXPECT_TRUE(strict_with(text)) << text;
    }
    for (const char* text : {"", "0", "off", "OFF", "false", "no"}) {
        EXPECT_FALSE(strict_with(text)) << text;
    }
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"NPU_STRICT", "'maybe'"},
                      [&] { strict_with("maybe"); }));
    ::unsetenv("NPU_STRICT");
    EXPECT_FALSE(strict());
}

}  // namespace
}  // namespace npu::test
