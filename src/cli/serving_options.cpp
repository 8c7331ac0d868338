#include "cli/serving_options.hpp"

#include "base/strings.hpp"
#include "cli/values.hpp"
#include "sources/models/model_files.hpp"

namespace gpusol::cli {
namespace {

// PCIe 5. A ceiling may be too high, but must not be too low.
constexpr double assumed_link_gb_per_s = 64;

Result<> add_gpu(std::string_view list, OwnGpus& gpus) {
  static const auto field_named = one_of<double Datasheet::*>({{"bf16_tflops", &Datasheet::bf16_tflops},
                                                               {"fp8_tflops", &Datasheet::fp8_tflops},
                                                               {"int8_tops", &Datasheet::int8_tops},
                                                               {"fp4_tflops", &Datasheet::fp4_tflops},
                                                               {"memory_gb", &Datasheet::memory_gb},
                                                               {"dram_gb_per_s", &Datasheet::dram_gb_per_s},
                                                               {"link_gb_per_s", &Datasheet::link_gb_per_s}});
  std::string name;
  Datasheet sheet{.link_gb_per_s = assumed_link_gb_per_s};
  for (const std::string& entry : list_in(list)) {
    std::string_view value = entry;
    const auto key = trim(take_until(value, '='));
    if (key == "name") {
      name = trim(value);
      continue;
    }
    const auto field = field_named(key);
    if (!field) return failure("there is no figure '{}'. Give name, and {}", key, field.error());
    const double figure = Reading{to_number(value).value_or(-1)}.value_or(-1);
    if (figure < 0 || figure >= 1e6) return failure("give {} a number from 0 to a million", key);
    sheet.*(*field) = figure;
  }
  if (name.empty() ||
      std::min({sheet.bf16_tflops, sheet.memory_gb, sheet.dram_gb_per_s, sheet.link_gb_per_s}) < 0.01)
    return failure("give at least name, bf16_tflops, memory_gb and dram_gb_per_s");
  gpus[name] = sheet;
  return {};
}

}  // namespace

Result<Storage> parse_storage(std::string_view text) {
  if (const auto storage = storage_named(lower_case(text))) return *storage;
  return failure("choose from {}",
                 fmt::join(storage_types | std::views::transform(&StorageType::name), ", "));
}

Result<> read_server_options(const Arguments& arguments, ServingOptions& options) {
  for (const std::string& list : arguments.all("server")) {
    for (const std::string& text : list_in(list)) {
      auto url = parse_url(text, {"localhost", 8000, ""});
      if (!url || url->path.contains('?'))
        return failure("--server: {}", url.error_or("give an address without a query"));
      // People paste the address that their client or their Prometheus has.
      for (const std::string_view end : {"/", "/metrics", "/prometheus", "/v1"}) {
        if (url->path.ends_with(end)) url->path.resize(url->path.size() - end.size());
      }
      options.named.push_back(std::move(*url));
    }
  }
  bool is_off = false;
  const auto key = read_secret(arguments, "server-key-file", "GPUSOL_SERVER_KEY");
  if (!key) return error_of(key);
  options.key = *key;
  return read_option(arguments, "no-discovery", parse_switch, is_off).transform([&] {
    options.discovers = !is_off;
  });
}

Result<> read_model_options(const Arguments& arguments, Request& request) {
  for (const std::string& lists : arguments.all("peaks")) {
    for (const auto list : split(lists, ';')) {
      if (const auto added = add_gpu(list, request.thresholds.own_gpus); !added)
        return failure("--peaks {}: {}", list, added.error());
    }
  }
  std::optional<Storage> weights;
  if (auto read = read_option(arguments, "weights", parse_storage, weights); !read || !arguments.has("model"))
    return read;
  const std::string name = arguments.value_or("model", "");
  const auto model = find_own_model(name, weights);
  if (!model) return failure("--model {}", model.error());
  request.model = request.logs.model = request.live.serving.model = {name, *model};
  return {};
}

}  // namespace gpusol::cli
