// SPDX-License-Identifier: MIT
#include "tools/npu/compile/config.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "tools/npu/compile/c_source.hpp"
#include "tools/npu/compile/settings.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/io/documents.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/text.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

using Strings = std::vector<std::string>;

std::string text_of(const YAML::Node& node) {
    if (node.IsNull() || (node.IsScalar() && node.Scalar().empty())) {
        fail("the value is missing");
    }
    if (!node.IsScalar()) {
        fail("give one value, not a list or a mapping");
    }
    if (node.Scalar().find('\0') != std::string::npos) {
        fail("the value has a NUL character");
    }
    if (!is_utf8(node.Scalar())) {
        fail("it is not UTF-8; save the file as UTF-8");
    }
    return node.Scalar();
}

std::string switch_of(const YAML::Node& node) {
    bool on = false;
    if (!YAML::convert<bool>::decode(node, on)) {
        fail("give true or false, not '{}'", text_of(node));
    }
    return on ? "on" : "off";
}

// From [1, 224, 224, 3] or 1x224x224x3.
std::string shape_of(const YAML::Node& node) {
    if (!node.IsSequence()) {
        return text_of(node);
    }
    std::string shape;
    for (const YAML::Node& extent : node) {
        shape += (shape.empty() ? "" : "x") + text_of(extent);
    }
    return shape;
}

// Two mistakes that cannot be seen in an editor.
std::string_view hint_for(std::string_view text) {
    if (text.find("\n\t") != text.npos) {
        return "; indent with spaces, not tabs";
    }
    return text.find("\xc2\xa0") != text.npos ? "; replace the no-break spaces with plain ones"
                                              : "";
}

class Reader {
public:
    explicit Reader(std::filesystem::path path) : path_(std::move(path)) {}

    CompileArguments read() {
        const std::string text = for_yaml_parser(as_text(read_file(path_)));
        try {
            std::vector<YAML::Node> documents = YAML::LoadAll(text);
            std::erase_if(documents, [](const YAML::Node& node) { return node.IsNull(); });
            if (documents.empty()) {
                fail("it is empty; name the model, as in `model: model.tflite`");
            }
            if (documents.size() > 1) {
                where_ = documents[1].Mark();
                fail("a second document starts here; keep one in each file");
            }
            where_ = documents[0].Mark();
            each_entry(documents[0], [&](std::string key, const YAML::Node& value) {
                key_ = key + ": ";
                std::ranges::replace(key, '-', '_');
                if (!keys_.insert(key).second) {
                    fail("it is given twice");
                }
                read_entry(key, value);
                key_.clear();
            });
        } catch (const YAML::Exception& error) {
            fail("{}:{}: this is not valid YAML: {}{}", path_.string(), error.mark.line + 1,
                 printable(error.msg), hint_for(text));
        } catch (const std::runtime_error& error) {
            fail("{}:{}: {}", path_.string(), where_.line + 1, printable(key_ + error.what()));
        }
        if (result_.model.path.empty()) {
            fail("{}: it names no model; add a line such as `model: model.tflite`", path_.string());
        }
        return result_;
    }

private:
    template <typename Visit>
    void each_entry(const YAML::Node& mapping, Visit visit) {
        if (!mapping.IsMap() && !mapping.IsNull()) {
            fail("give lines of the form `key: value`");
        }
        std::set<std::string> seen;
        for (const auto& entry : mapping) {
            where_ = entry.first.Mark();
            if (!seen.insert(text_of(entry.first)).second) {
                fail("{}: it is given twice", entry.first.Scalar());
            }
            visit(entry.first.Scalar(), entry.second);
        }
    }

    // One value stands for a list of one.
    template <typename Visit>
    void each_item(const YAML::Node& list, Visit visit) {
        if (list.IsSequence()) {
            for (const YAML::Node& item : list) {
                where_ = item.Mark();
                visit(text_of(item));
            }
        } else if (!list.IsNull()) {
            visit(text_of(list));
        }
    }

    std::string path_of(const YAML::Node& node) const {
        return path_.parent_path() / text_of(node);
    }

    void add_option(const std::string& key, const std::string& value) {
        check_options({result_.model.options.emplace_back(key + '=' + value)});
    }

    void read_entry(const std::string& key, const YAML::Node& value) {
        if (key == "model") {
            result_.model.path = path_of(value);
        } else if (key == "output") {
            result_.output = path_of(value);
        } else if (key == "emit") {
            check_emit(result_.emit = text_of(value));
        } else if (key == "symbol") {
            check_symbol(result_.symbol = text_of(value));
        } else if (key == "report") {
            each_item(value, [&](const std::string& name) {
                check_report(result_.reports.emplace_back(name));
            });
        } else if (key == "target") {
            each_entry(value, [&](const std::string& setting, const YAML::Node& amount) {
                open_target({result_.target.emplace_back(setting + '=' + text_of(amount))});
            });
        } else {
            read_option(key, value);
        }
    }

    void read_option(const std::string& key, const YAML::Node& value) {
        const auto* option = std::ranges::find(kCompilerOptions, key, &CompilerOption::key);
        if (option == kCompilerOptions.end()) {
            std::string known = "model, output, emit, symbol, report, target";
            for (const CompilerOption& each : kCompilerOptions) {
                known += fmt::format(", {}", each.key);
            }
            fail("unknown key; the keys are {}", known);
        }
        if (key == "input_shape") {
            read_shapes(value);
        } else if (key == "dump_passes") {
            add_option(key, path_of(value));
        } else if (key == "kernels") {
            each_item(value, [&](const std::string& file) {
                add_option(key, path_.parent_path() / file);
            });
        } else if (option->kind == CompilerOption::Kind::List) {
            each_item(value, [&](const std::string& item) { add_option(key, item); });
        } else {
            const bool is_switch = option->kind == CompilerOption::Kind::Switch;
            add_option(key, is_switch ? switch_of(value) : text_of(value));
        }
    }

    void read_shapes(const YAML::Node& value) {
        if (value.IsMap() || value.IsNull()) {
            each_entry(value, [&](const std::string& input, const YAML::Node& shape) {
                add_option("input_shape", input + '=' + shape_of(shape));
            });
        } else {
            add_option("input_shape", shape_of(value));
        }
    }

    std::filesystem::path path_;
    CompileArguments result_;
    std::set<std::string> keys_;
    // What is being read, for messages.
    YAML::Mark where_;
    std::string key_;
};

std::string key_of(const std::string& setting) {
    return setting.substr(0, setting.find('='));
}

// Of two shapes for an input, the library takes the later.
bool overrides(const std::string& flag, const std::string& entry) {
    return key_of(flag) == key_of(entry) && key_of(flag) != "input_shape";
}

void override_settings(Strings& entries, const Strings& flags) {
    for (const std::string& flag : flags) {
        std::erase_if(entries, [&](const std::string& entry) { return overrides(flag, entry); });
    }
    entries.insert(entries.end(), flags.begin(), flags.end());
}

}  // namespace

CompileArguments read_config(const CompileArguments& flags) {
    CompileArguments merged = Reader(flags.model.path).read();
    const auto replace = [](auto& entry, const auto& flag) {
        if (!flag.empty()) {
            entry = flag;
        }
    };
    replace(merged.output, flags.output);
    replace(merged.emit, flags.emit);
    replace(merged.symbol, flags.symbol);
    replace(merged.reports, flags.reports);
    replace(merged.model.device, flags.model.device);

    // The option `sram` outranks any target's, so a flag that sets the target's must remove it.
    const auto is_sram = [](const std::string& setting) { return key_of(setting) == "sram"; };
    if (!flags.model.device.empty() || std::ranges::any_of(flags.target, is_sram)) {
        std::erase_if(merged.model.options, is_sram);
    }
    override_settings(merged.model.options, flags.model.options);
    override_settings(merged.target, flags.target);
    return merged;
}

}  // namespace npu::cli
