// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/context_model.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>

namespace npu::ort {
namespace {

namespace fs = std::filesystem;

// Empty if it is absent.
std::string attribute(const SourceNode& node, const char* name, OrtOpAttrType type) {
    const OrtOpAttr* found = nullptr;
    succeeded(api().Node_GetAttributeByName(node.handle, name, &found));
    return found != nullptr ? attribute_bytes(found, type) : "";
}

// The model is not trusted to name any file but one in its own folder.
fs::path program_path(const fs::path& model, const std::string& name) {
    if (model.empty()) {
        throw std::runtime_error("the program is in the file '" + name +
                                 "'; load the model by its path, or set ep.context_file_path");
    }
    const fs::path folder = fs::weakly_canonical(fs::absolute(model).parent_path());
    fs::path file = fs::weakly_canonical(folder / name);
    if (std::ranges::mismatch(folder, file).in1 != folder.end()) {
        throw std::runtime_error("the program '" + name + "' is outside the model's folder");
    }
    if (!fs::is_regular_file(file)) {
        throw std::runtime_error("the program " + file.string() + " is missing");
    }
    return file;
}

// Returns the file's name.
std::string save_beside(const fs::path& model, const std::string& node,
                        const std::string& program) {
    const fs::path file = model.parent_path() / (model.stem().string() + "_" + node + ".npu");
    if (!(std::ofstream(file, std::ios::binary) << program << std::flush)) {
        throw std::runtime_error("cannot write " + file.string());
    }
    return file.filename();
}

std::vector<const char*> pointers_to(const Names& names) {
    std::vector<const char*> pointers;
    for (const std::string& name : names) {
        pointers.push_back(name.c_str());
    }
    return pointers;
}

}  // namespace

bool is_own_context(const SourceNode& node) {
    return node.type == "EPContext" && node.op.domain == "com.microsoft" &&
           attribute(node, "source", ORT_OP_ATTR_STRING) == kProviderName;
}

Program read_context(const Session& session, const SourceNode& node,
                     const std::string& model_path) {
    const std::string content = attribute(node, "ep_cache_context", ORT_OP_ATTR_STRING);
    const std::string zero(sizeof(std::int64_t), '\0');
    try {
        if (attribute(node, "embed_mode", ORT_OP_ATTR_INT) != zero) {
            return Program(std::as_bytes(std::span(content)), session.client.device);
        }
        const std::string& model = model_path.empty() ? session.settings.context_path : model_path;
        return Program(program_path(model, content).string(), session.client.device);
    } catch (const std::exception& error) {
        throw std::runtime_error("EPContext node '" + node.op.name + "': " + error.what());
    }
}

Owned<OrtNode> write_context(const Session& session, const Kernel::Compiled& compiled,
                             const OrtNode* fused, const std::string& model_path) {
    const Settings& settings = session.settings;
    const std::string name = get<const char*>(api().Node_GetName, fused);
    const std::string& model = settings.context_path.empty() ? model_path : settings.context_path;
    const std::int64_t embedded = settings.embed_context || model.empty() ? 1 : 0;
    const std::string content =
        embedded != 0 ? compiled.program : save_beside(model, name, compiled.program);
    if (content.size() > std::numeric_limits<int>::max()) {
        throw std::runtime_error("the program is too large to embed; set ep.context_embed_mode=0");
    }

    std::vector<Owned<OrtOpAttr>> owned;
    std::vector<OrtOpAttr*> attributes;
    const auto add = [&](const char* key, const void* data, std::size_t size, OrtOpAttrType type) {
        owned.emplace_back(
            get<OrtOpAttr*>(api().CreateOpAttr, key, data, static_cast<int>(size), type),
            api().ReleaseOpAttr);
        attributes.push_back(owned.back().get());
    };
    const auto add_text = [&](const char* key, std::string_view text) {
        add(key, text.data(), text.size(), ORT_OP_ATTR_STRING);
    };
    add("embed_mode", &embedded, 1, ORT_OP_ATTR_INT);
    add_text("ep_cache_context", content);
    add_text("ep_sdk_version", npu_version());
    add_text("partition_name", name);
    add_text("source", kProviderName);

    const Names outputs = output_names(fused);
    Owned<OrtNode> node(
        get<OrtNode*>(api().GetModelEditorApi()->CreateNode, "EPContext", "com.microsoft",
                      name.c_str(), pointers_to(compiled.inputs).data(), compiled.inputs.size(),
                      pointers_to(outputs).data(), outputs.size(), attributes.data(),
                      attributes.size()),
        api().ReleaseNode);
    // CreateNode clears the entries that it has taken over.
    for (std::size_t i = 0; i < owned.size(); ++i) {
        if (attributes[i] == nullptr) {
            [[maybe_unused]] const OrtOpAttr* taken = owned[i].release();
        }
    }
    return node;
}

}  // namespace npu::ort
