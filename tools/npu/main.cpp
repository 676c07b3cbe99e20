// SPDX-License-Identifier: MIT
// The command line's grammar. commands/ has the work.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <functional>
#include <npu/npu.hpp>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/compile/settings.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/help.hpp"

namespace npu::cli {
namespace {

class CommandLine {
public:
    CommandLine() {
        app_.formatter_fn([](const CLI::App* command, const std::string&, CLI::AppFormatMode) {
            return help_page(*command);
        });
        app_.option_defaults()->group("Options");
        app_.set_help_flag("-h,--help", "Print this help");
        add_version(app_);
        app_.footer(
            "npu run model.tflite -i picture.jpg -l labels.txt\nnpu profile model.onnx\n"
            "npu run --help");
        app_.require_subcommand(0, 1);
        add_run();
        add_samples();
        add_bench();
        add_profile();
        add_compile();
        add_quantize();
        add_cc();
        add_inspect();
        add_ops();
        add_info();
        add_top();
        add_command("doctor", "Say what keeps an NPU from working, and how to mend it", doctor)
            .footer("npu doctor\nnpu-vm -- npu doctor");
    }

    int execute(int argc, char** argv) {
        if (is_passed_on("cc", {argv, argv + argc})) {
            return cc({argv + 2, argv + argc});
        }
        if (is_passed_on("quantize", {argv, argv + argc})) {
            return quantize({argv + 2, argv + argc});
        }
        try {
            app_.parse(argc, argv);
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ParseError& error) {
            fail<UsageError>("{}", explain(app_, error));
        }
        if (!action_) {
            fmt::print(stderr, "{}", app_.help());
            return kExitUsage;
        }
        return action_();
    }

private:
    CLI::App& add_command(const char* name, const char* help, const std::function<int()>& action) {
        CLI::App& command = *app_.add_subcommand(name, help);
        add_version(command);
        return *command.callback([this, action] { action_ = action; });
    }

    static void add_version(CLI::App& command) {
        command.set_version_flag("--version", npu_version(), "Print the version");
    }

    static CLI::Validator count() { return CLI::Range(1, 100'000'000).description(""); }

    static void add_device(CLI::App& command, std::string& device) {
        command.add_option("--device", device, "auto, sim or a node's path [NPU_DEVICE, or auto]")
            ->type_name("DEVICE");
    }

    static void add_json(CLI::App& command, bool& json) {
        command.add_flag("--json", json, "Print JSON");
    }

    static void add_target(CLI::App& command, std::vector<std::string>& target, const char* help) {
        command.add_option("--target", target, help)
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("KEY=VALUE,...")
            ->excludes("--device");
    }

    static void add_model(CLI::App& command, ModelArguments& model) {
        command.add_option("MODEL", model.path, "A .tflite, .onnx or .npu file")->required();
        add_device(command, model.device);
        // The library never falls back to the CPU. The flag is for scripts that also drive
        // plug-ins.
        command.add_flag("--strict")
            ->description("Has no effect: this command never falls back to the CPU");

        for (const CompilerOption& option : kCompilerOptions) {
            add_compiler_option(command, option, model.options)->group("Compiler");
        }
    }

    static CLI::Option* add_compiler_option(CLI::App& command, const CompilerOption& option,
                                            std::vector<std::string>& options) {
        std::string name(option.key);
        std::ranges::replace(name, '_', '-');
        const auto append = [&options, &option](const std::vector<std::string>& values) {
            for (const std::string& value : values) {
                options.push_back(fmt::format("{}={}", option.key, value));
            }
        };
        if (option.kind == CompilerOption::Kind::Switch) {
            const auto set = [append](std::int64_t last) { append({last > 0 ? "on" : "off"}); };
            return command
                .add_flag_function(fmt::format("--{0},!--no-{0}", name), set, option.help)
                ->take_last();
        }
        return command
            .add_option_function<std::vector<std::string>>("--" + name, append, option.help)
            ->allow_extra_args(false)
            ->type_name(option.value_name);
    }

    void add_inputs(CLI::App& command) {
        command
            .add_option("-i,--input", run_.inputs, "A picture, sound, array or folder, per input")
            ->allow_extra_args(false)
            ->type_name("INPUT");
        command
            .add_option("-l,--labels", run_.labels,
                        "The classes' names: a list, a table, JSON or YAML")
            ->type_name("FILE");
        command.add_option("--mean", run_.pixel_scale.mean, "Subtract this from each pixel")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("M|R,G,B");
        command.add_option("--std", run_.pixel_scale.deviation, "Then divide it by this")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("S|R,G,B");
        command.add_flag("--pixels", run_.pixel_scale.raw_pixels,
                         "Raw and .npy inputs hold 8-bit pixels");
        command.add_option("--samples", run_.samples, "Each input file holds this many samples")
            ->check(count())
            ->type_name("N");
        command.add_option("--truth", run_.truth, "Each sample's class, to measure the accuracy")
            ->type_name("FILE");
        command.add_option("--order", run_.order, "Whether --truth has 2.png or 10.png first")
            ->check(CLI::IsMember({"numeric", "text"}).description(""))
            ->type_name("numeric|text");
    }

    void add_run() {
        auto& command = add_command("run", "Run a model", [this] { return run(run_); });
        command.footer(
            "npu run mobilenet.tflite -i cat.jpg -l labels.txt\n"
            "npu run detector.tflite -i street.jpg --draw boxes.png\n"
            "npu run model.onnx -i pictures/ --truth classes.csv --mean 127.5 --std 127.5");
        add_model(command, run_.model);
        add_inputs(command);
        command.add_option("--top", run_.top, "Show this many classes [5]")
            ->check(count())
            ->type_name("K");
        command.add_option("-o,--output", run_.output, "Write output_N.npy here")->type_name("DIR");
        auto* stream = command.add_flag("--stream", run_.stream,
                                        "Run the inputs' steps in turn, and keep the state");
        command.add_option("--feed", run_.feeds, "Give an output to an input at the next step")
            ->allow_extra_args(false)
            ->type_name("OUTPUT=INPUT")
            ->needs(stream);
        command.add_option("--min-score", run_.min_score, "Leave out detections below this [0.5]")
            ->type_name("S");
        command.add_option("--draw", run_.draw, "Paint boxes or a mask on the input picture")
            ->type_name("PNG|DIR");
        stream->excludes("--samples", "--truth", "--draw");
        add_json(command, run_.json);
    }

    void add_samples() {
        auto& command = add_command("samples", "Write inputs as the arrays that a model gets",
                                    [this] { return samples(run_); });
        command.footer("npu samples model.tflite -i pictures/ --mean 127.5 --std 127.5");
        add_model(command, run_.model);
        add_inputs(command);
        command.get_option("--input")->required();
    }

    void add_bench() {
        auto& command = add_command("bench", "Time a model", [this] { return bench(bench_); });
        command.footer("npu bench model.tflite --runs 500");
        add_model(command, bench_.model);
        command.add_option("--runs", bench_.runs, "Time this many runs, after the first [100]")
            ->check(count())
            ->type_name("N");
        add_json(command, bench_.json);
    }

    void add_profile() {
        auto& command = add_command("profile", "Show where a model's modelled cycles go",
                                    [this] { return profile(profile_); });
        command.footer(
            "npu profile model.tflite --html profile.html\n"
            "npu profile model.tflite --sweep macs=512,2048,sram=256K,2M");
        add_model(command, profile_.model);
        command.get_option("MODEL")->description("A .tflite, .onnx, .npu or .pte file");
        add_target(command, profile_.target, "Model a device with these settings");
        command
            .add_option("--sweep", profile_.sweep, "Compare every combination of these settings")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("macs=A,B,sram=C,D");
        command
            .add_option("-i,--input", profile_.inputs, "Time kernels on this, per input [random]")
            ->allow_extra_args(false)
            ->type_name("INPUT");
        command.add_option("--trace", profile_.trace, "Write the engines' timeline, for Perfetto")
            ->type_name("FILE");
        command.add_option("--html", profile_.html, "Write a page with a timeline and a roofline")
            ->type_name("FILE");
        command.add_option("--runs", profile_.runs, "Take the host's time from this many runs [3]")
            ->check(CLI::Range(0, 1'000'000).description(""))
            ->type_name("N");
        add_json(command, profile_.json);
    }

    void add_compile() {
        auto& command = add_command("compile", "Compile a model to an .npu program",
                                    [this] { return compile(compile_); });
        command.footer(
            "npu compile model.tflite -o model.npu\n"
            "npu compile model.onnx --target sram=256K --compress-weights -o model.c");
        add_model(command, compile_.model);
        command.get_option("MODEL")->description("A model, or a YAML file that names one");
        add_target(command, compile_.target, "Compile for a device with these settings");
        command.get_option("--device")->description("Compile for this device");
        command.add_option("-o,--output", compile_.output, "The program")->type_name("FILE");
        command.add_option("--emit", compile_.emit, "Its form [c for a .c or .cpp file, or npu]")
            ->type_name("npu|c");
        command
            .add_option("--symbol", compile_.symbol, "The name of the array in C [MODEL_program]")
            ->type_name("NAME");
        command.add_option("--report", compile_.reports, "Print these for each node")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("memory,weights");
    }

    // Another program parses the flags of such a command. This parser only gives its help.
    static bool is_passed_on(std::string_view command, const std::vector<std::string_view>& words) {
        constexpr std::string_view kOurs[] = {"-h", "--help", "--version"};
        return words.size() > 1 && words[1] == command &&
               std::ranges::find_first_of(words, kOurs) == words.end();
    }

    void add_quantize() {
        auto& command = add_command("quantize", "Make an int8 model from a float one", {});
        command.footer(
            "npu quantize model.tflite --calibration pictures/ -o int8.tflite\n"
            "npu quantize model.onnx --calibration pictures/ --max-drop 1 -o model.npu");
        command
            .add_option("MODEL", "A float model, and any flags of `python -m npu_stack.quantize`")
            ->required();
        command.add_option("--calibration", "Real inputs, as `npu run -i` takes them")
            ->type_name("DATA");
        command.add_option("-o,--output", "A model of the same format, or an .npu program")
            ->type_name("FILE");
        command.allow_extras();
    }

    void add_cc() {
        auto& command = add_command("cc", "Compile kernels in C for the NPU's kernel cores", {});
        command.footer("npu cc leaky_relu.c\nnpu cc norm.c helpers.c -DWIDTH=64 -O0 -o norm.elf");
        command.add_option("SOURCE", "C files, and any of clang's flags")->required();
        command.add_option("-o,--output", "The file of kernels [the first SOURCE's name, as .elf]")
            ->type_name("FILE");
        command.allow_extras();
    }

    void add_inspect() {
        add_command("inspect", "Show a program's commands, or explain a crash dump",
                    [this] { return inspect(inspected_); })
            .footer("npu inspect model.npu\nnpu inspect /sys/class/devcoredump/devcd1/data")
            ->add_option("FILE", inspected_,
                         "A program, a model, a file of kernels or a devcoredump")
            ->required();
    }

    void add_ops() {
        auto& command = add_command("ops", "List the supported operators",
                                    [this] { return ops(operator_, markdown_); });
        command.footer("npu ops\nnpu ops softmax\nnpu ops conv");
        command.add_option("NAME", operator_, "Only this one, or those that have it in their name");
        command.add_flag("--markdown", markdown_, "Print a Markdown table");
    }

    void add_info() {
        auto& command = add_command("info", "Describe the device", [this] { return info(info_); });
        command.footer("npu info\nnpu info --device sim:sram=256K --json");
        add_device(command, info_.device);
        add_json(command, info_.json);
    }

    void add_top() {
        auto& command = add_command("top", "Show each NPU's load, and the processes that use it",
                                    [this] { return top(top_); });
        command.footer("npu top\nnpu top -n 10 -d 0.5 --json");
        command.add_option("-d,--delay", top_.seconds, "Seconds between reports [1]")
            ->check(CLI::Range(0.01, 3600.0).description(""))
            ->type_name("S");
        command.add_option("-n,--count", top_.count, "Stop after this many reports")
            ->check(count())
            ->type_name("N");
        add_json(command, top_.json);
    }

    CLI::App app_{"Compiles and runs models on the NPU.", "npu"};
    std::function<int()> action_;
    RunArguments run_;
    BenchArguments bench_;
    ProfileArguments profile_;
    CompileArguments compile_;
    InfoArguments info_;
    TopArguments top_;
    std::string inspected_;
    std::string operator_;
    bool markdown_ = false;
};

}  // namespace
}  // namespace npu::cli

int main(int argc, char** argv) {
    using namespace npu::cli;
    // A write past `ulimit -f` then fails like any other, and its partial file is removed.
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        const int status = CommandLine().execute(argc, argv);
        if (std::fflush(stdout) != 0) {
            fail("cannot write to standard output: {}", std::strerror(errno));
        }
        return status;
    } catch (const UsageError& error) {
        print_message(error.what());
        return kExitUsage;
    } catch (const npu::Error& error) {
        // Only a flag or a variable can make this command pass the library a bad argument.
        print_message(error.what());
        return error.status() == NPU_ERROR_INVALID_ARGUMENT ? kExitUsage : kExitFailure;
    } catch (const std::bad_alloc&) {
        print_message("out of memory");
    } catch (const std::exception& error) {
        print_message(error.what());
    }
    return kExitFailure;
}
