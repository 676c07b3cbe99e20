// SPDX-License-Identifier: MIT
// The ways from a graph, a model or a file to a program.
#include <algorithm>

#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"
#include "umd/api/model_handles.hpp"
#include "umd/common/log.hpp"
#include "umd/graph/kernel/library.hpp"
#include "umd/program/cache.hpp"
#include "umd/program/container.hpp"
#include "umd/recipe/recipe.hpp"

namespace npu::umd {
namespace {

Target target_of(const npu_device* device) {
    if (device == nullptr) {
        return {};
    }
    const DeviceInfo& info = device->device->info();
    return {info.sram_bytes, info.macs_per_cycle, info.clock_hz, info.bandwidth};
}

Target with_options(Target target, const Options& options) {
    target.sram_bytes = options.sram_bytes.value_or(target.sram_bytes);
    return target;
}

Program compile_for(Graph graph, const Target& device, const Options& options) {
    const Target target = with_options(device, options);
    debug("compiling {} nodes for {} bytes of SRAM", graph.nodes.size(), target.sram_bytes);
    Program program = compile(std::move(graph), target, options.compile);
    program.loop_limit = options.import.loop_limit.value_or(kDefaultLoopLimit);
    debug("compiled: {} bytes of commands, {} of constants, {} of scratch",
          program.stream.bytes.size(), program.constants.bytes.size(), program.scratch_bytes);
    return program;
}

Options options_of(const Recipe& recipe) {
    std::vector<const char*> list;
    list.reserve(recipe.options.size() + 1);
    for (const std::string& option : recipe.options) {
        list.push_back(option.c_str());
    }
    list.push_back(nullptr);
    return parse_options(list.data());
}

npu_program follow(const Recipe& recipe, const Target& target, Options options) {
    const Source& source = *recipe.source;
    options.compile.share_weights = true;
    npu_program result{compile_for(translate(source, options.import), target, options), recipe,
                       target};
    if (const std::vector<std::string> all = signatures_of(source); all.size() > 1) {
        result.signatures = {entry_of(source, options.import.signature).signature};
        std::ranges::remove_copy(all, std::back_inserter(result.signatures),
                                 std::string(result.signatures[0]));
    }
    return result;
}

// What the cache must know of the options: the content of a file of kernels, and not its name.
std::vector<std::string> with_kernels(const Options& options) {
    std::vector<std::string> all = options.given;
    for (const auto& library : options.import.kernels) {
        const Digest digest = library->file().elf.digest();
        all.push_back(fmt::format("kernels={:016x}{:016x}", digest[0], digest[1]));
    }
    return all;
}

Recipe recipe_of(Source source, const Options& options) {
    for (const auto& library : options.import.kernels) {
        add_library(source.kernels, library);
    }
    return Recipe::of(std::move(source), options.given);
}

bool has_range(const ImportOptions& options) {
    return std::ranges::any_of(options.input_shapes, [](const auto& named) {
        return named.second.least != named.second.most;
    });
}

// The program itself is for the greatest shapes.
void check_least_shapes(const Source& source, ImportOptions options) {
    for (auto& [name, range] : options.input_shapes) {
        range.most = range.least;
    }
    try {
        translate(source, options);
    } catch (const Error& error) {
        fail(error.kind(), "at the least extents of its ranges: {}", error.what());
    }
}

void check_within(const Program& general, const std::string& key, const ShapeRange& wanted) {
    const auto inputs = with_role(general.tensors, TensorRole::Input);
    std::vector<std::string_view> names(inputs.size());
    std::ranges::transform(inputs, names.begin(),
                           [](const TensorInfo& t) { return std::string_view(t.name); });
    const TensorInfo& input = inputs[find_input(names, key)];
    const ShapeRange covered{input.least_shape.empty() ? input.shape : input.least_shape,
                             input.shape};
    expect(wanted.most.size() == input.shape.size(),
           "the input '{}' has the shape {}, so it cannot become {}", input.name,
           to_string(covered), to_string(wanted));
    for (std::size_t d = 0; d < input.shape.size(); ++d) {
        const std::int64_t extent =
            wanted.least[d] < covered.least[d] ? wanted.least[d] : wanted.most[d];
        expect(extent >= covered.least[d] && extent <= covered.most[d],
               "the input '{}' cannot have the extent {} along axis {}: the program covers {}",
               input.name, extent, d, to_string(covered));
    }
}

bool is_shape(std::string_view option) {
    return option.starts_with("input_shape=");
}

// What counts the inputs or names the outputs was meant for the other one.
npu_program with_signature(const npu_program& general, const std::string& signature) {
    Recipe recipe = general.recipe.value();
    std::erase_if(recipe.options, [](std::string_view option) {
        const std::size_t end = option.find_first_not_of("0123456789", option.find('=') + 1);
        const bool is_named = std::ranges::count(option, '=') > 1 && option[end] != '=';
        return is_shape(option) ? !is_named : option.starts_with("output_tensor=");
    });
    recipe.options.push_back("signature=" + signature);
    return follow(recipe, general.target, options_of(recipe));
}

}  // namespace

npu_program compile_graph(Graph graph, const npu_device* device, const Options& options) {
    for (const auto& library : options.import.kernels) {
        add_library(graph.kernels, library);
    }
    return {compile_for(std::move(graph), target_of(device), options)};
}

npu_program compile_model(const std::function<SharedBytes()>& identity, const SourceReader& read,
                          const npu_device* device, const Options& options) {
    // The key covers one file, so a model that reads others is never stored.
    bool is_one_file = true;
    ImportOptions reading = options.import;
    if (reading.read_beside) {
        reading.read_beside = [&](const std::string& name) {
            is_one_file = false;
            return options.import.read_beside(name);
        };
    }
    const Target target = with_options(target_of(device), options);
    // Only a real compilation dumps its passes. One that shares its weights has no need to be kept.
    const bool is_cached =
        !options.compile.dump && !options.compile.share_weights && !has_range(reading);
    const auto cache = is_cached ? ProgramCache::from_environment() : std::nullopt;
    CacheKey key;
    if (cache) {
        static_assert(std::has_unique_object_representations_v<Target>);
        key = cache->key(identity().bytes, with_kernels(options),
                         std::as_bytes(std::span(&target, 1)));
        if (auto program = cache->find(key)) {
            return {std::move(*program)};
        }
    }

    const std::shared_ptr<const Source> source = read(reading);
    if (has_range(reading) || signatures_of(*source).size() > 1) {
        npu_program general = follow(recipe_of(*source, options), target, options);
        if (has_range(reading)) {
            check_least_shapes(*general.recipe->source, reading);
        }
        return general;
    }
    Program program = compile_for(translate(*source, reading), target, options);
    if (cache && is_one_file) {
        cache->store(key, program);
    }
    return {std::move(program)};
}

npu_program load_program(const SharedBytes& image, const npu_device* device,
                         const Options& options) {
    if (!is_container(image.bytes)) {
        const auto read = [&](const ImportOptions& how) {
            return std::make_shared<const Source>(read_model(image, how));
        };
        return compile_model([&] { return image; }, read, device, options);
    }
    std::variant<Program, StoredRecipe> content = read_container(image);
    npu_program result;
    if (const auto* stored = std::get_if<StoredRecipe>(&content)) {
        const Recipe recipe = read_recipe(*stored);
        result = follow(recipe, target_of(device), options_of(recipe));
    } else {
        result.program = std::move(std::get<Program>(content));
    }
    if (!options.given.empty()) {
        result = specialize(result, options);
    }
    if (device != nullptr) {
        const DeviceInfo& info = device->device->info();
        check_runs_on(result.program, info.command_set, static_cast<std::uint32_t>(info.features),
                      info.sram_bytes);
    }
    return result;
}

npu_program specialize(const npu_program& general, const Options& options) {
    const auto can_change = [](std::string_view option) {
        return is_shape(option) || option.starts_with("signature=");
    };
    expect(general.recipe && std::ranges::all_of(options.given, can_change),
           "the program is already compiled, so {} cannot apply; give them with its model",
           general.recipe ? "options other than input_shape and signature" : "options");
    std::optional<npu_program> other;
    if (const std::string& wanted = options.import.signature;
        !wanted.empty() && (general.signatures.empty() || wanted != general.signatures[0])) {
        other = with_signature(general, wanted);
    }
    const npu_program& base = other ? *other : general;
    if (options.import.input_shapes.empty()) {
        return base;
    }
    for (const auto& [key, range] : options.import.input_shapes) {
        check_within(base.program, key, range);
    }
    Recipe recipe = base.recipe.value();
    std::ranges::copy_if(options.given, std::back_inserter(recipe.options), is_shape);
    return follow(recipe, base.target, options_of(recipe));
}

}  // namespace npu::umd
