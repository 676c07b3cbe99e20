// SPDX-License-Identifier: MIT
#include "tests/support/device/fixture.hpp"

namespace npu::test {
namespace {

// What a boot and one faulting job log.
std::string trace_with(const std::string& config) {
    Machine machine(config);
    Driver driver(machine);
    Client client(machine);
    driver.boot();
    driver.call(client.job(5, Stream().nop().load(0x7000, 0, 4)));
    std::string text;
    for (const std::string& line : machine.log()) {
        text += line + '\n';
    }
    return text;
}

TEST(Trace, NothingIsLoggedUnlessAskedFor) {
    EXPECT_EQ(trace_with(""), "");
}

TEST(Trace, MailboxShowsRequestsAndReplies) {
    const std::string text = trace_with("trace=mailbox");
    EXPECT_TRUE(contains(text, "mailbox: request hello queue=0 id=1 protocol=1.0"));
    EXPECT_TRUE(contains(text, "mailbox: request submit queue=5 id=2"));
    EXPECT_TRUE(contains(text, "mailbox: reply submit queue=5 id=2 status=fault"));
    EXPECT_TRUE(contains(text, "address=0x7000 offset=8 tag=2\n"));
    EXPECT_FALSE(contains(text, "firmware:"));
}

TEST(Trace, FirmwareAndCommandsCanBeCombined) {
    const std::string text = trace_with("trace=firmware+commands,sram=256K");
    EXPECT_TRUE(contains(text, ", protocol 1.0, 256 KiB of SRAM\n"));
    EXPECT_TRUE(contains(text, "firmware: queue 5 job 2: fault 1, address 0x7000"));
    EXPECT_TRUE(contains(text, "command: 0x0008 tag 2"));
    EXPECT_FALSE(contains(text, "mailbox:"));
}

}  // namespace
}  // namespace npu::test
