#include "sources/models/model_files.hpp"

#include <ranges>

#include "base/strings.hpp"
#include "base/suggestion.hpp"
#include "os/fs/input.hpp"
#include "os/machine.hpp"
#include "sources/models/model_config.hpp"

namespace gpusol {
namespace {

std::string cache_of(const ModelPlace& place) {
  for (const auto& [name, rest] : {std::pair{"HF_HUB_CACHE", ""},
                                   {"HUGGINGFACE_HUB_CACHE", ""},
                                   {"HF_HOME", "/hub"},
                                   {"XDG_CACHE_HOME", "/huggingface/hub"}}) {
    if (const std::string value = place.variable(name); !value.empty()) return value + rest;
  }
  return place.variable("HOME") + "/.cache/huggingface/hub";
}

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  return text | std::views::split(old_part) | std::views::join_with(new_part) |
         std::ranges::to<std::string>();
}

std::vector<std::string> config_paths(const std::string& name, const ModelPlace& place) {
  if (name.ends_with(".json")) return {name};
  std::vector<std::string> paths{name + "/config.json"};
  const std::string revision = place.revision.empty() ? "main" : place.revision;
  for (const std::string& cache : {place.download_folder, cache_of(place)}) {
    if (cache.empty()) continue;
    const std::string folder = fmt::format("{}/models--{}", cache, replaced(name, "/", "--"));
    const std::string commit = place.read(fmt::format("{}/refs/{}", folder, revision)).value_or(revision);
    paths.push_back(fmt::format("{}/snapshots/{}/config.json", folder, trim(commit)));
  }
  return paths;
}

// Nothing when there is no such model.
std::optional<Result<Model>> look_for(const std::string& name, const ModelPlace& place,
                                      std::optional<Storage> weights) {
  for (const std::string& path : config_paths(name, place)) {
    const auto config = place.read(path);
    if (!config && (config.error() == ENOENT || config.error() == ENOTDIR)) continue;
    if (!config)
      return failure("cannot read the config.json of {}: {}", name, describe_errno(config.error()));
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    const auto quantization = place.read(folder + "hf_quant_config.json");
    if (!quantization && quantization.error() != ENOENT)
      return failure("cannot read the hf_quant_config.json of {}: {}", name,
                     describe_errno(quantization.error()));
    const auto index = place.read(folder + "model.safetensors.index.json");
    return parse_model_config({*config, quantization.value_or(""), index.value_or("")}, weights)
        .transform_error([&](const std::string& error) { return fmt::format("{}: {}", name, error); });
  }
  return std::nullopt;
}

}  // namespace

ModelPlace own_model_place() {
  return {[](const std::string& path) {
            return open_without_blocking(path)
                .and_then([](const Fd& fd) { return read_regular_file(fd, largest_config_bytes); })
                .transform([](const std::string& bytes) { return Input::decode(bytes).value_or(bytes); });
          },
          variable};
}

Result<Model> find_model(const std::string& name, const ModelPlace& place, std::optional<Storage> weights) {
  return look_for(name, place, weights)
      .value_or(failure("no config.json was found for {}. Name one with --model", name));
}

Result<Model> find_own_model(const std::string& name, std::optional<Storage> weights) {
  ModelPlace place = own_model_place();
  if (is_regular_file(name) && !name.ends_with(".json"))
    return failure("{} is not a config.json. Give the one from the model's Hugging Face repository", name);
  if (auto found = look_for(name, place, weights)) return *std::move(found);
  // A model that was fetched by its commit has no "main".
  const std::string cache = cache_of(place);
  if (const auto commits =
          list_directory(fmt::format("{}/models--{}/snapshots", cache, replaced(name, "/", "--")));
      commits.size() == 1) {
    place.revision = commits.front();
    if (auto found = look_for(name, place, weights)) return *std::move(found);
  }
  std::vector<std::string> names;
  for (std::string_view folder : list_directory(cache)) {
    if (take_prefix(folder, "models--")) names.push_back(replaced(folder, "--", "/"));
  }
  const std::string parent = name.substr(0, name.rfind('/') + 1);
  for (const std::string& entry : list_directory(parent + '.')) {
    if (exists(parent + entry + "/config.json")) names.push_back(parent + entry);
  }
  return failure(
      "{} is not a config.json, a folder with one, or a model in {}.{} gpusol downloads nothing. Get the "
      "file with `hf download REPOSITORY config.json`",
      name, cache, suggestion(name, names));
}

}  // namespace gpusol
