#include "sources/live/serving/server_command_line.hpp"

#include <ranges>

#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace gpusol {
namespace {

struct Engine {
  std::string_view name;
  std::string_view program;  ///< That is followed by "serve".
  std::string_view word;     ///< That says it alone, at the start of a program's or module's name.
  std::string_view title;
  int port;
};

constexpr auto engines = std::to_array<Engine>({
    {"vllm", "vllm", "vllm.entrypoints", "VLLM::", 8000},
    {"sglang", "sglang", "sglang.launch_server", "sglang::", 30'000},
    {"tgi", "", "text-generation-launcher", "", 3000},
    {"llama.cpp", "", "llama-server", "", 8080},
    {"trtllm", "", "trtllm-serve", "", 8000},
    {"nim", "", "nim_llm_sdk.entrypoints", "", 8000},
    {"nim", "", "vllm_nvext.entrypoints", "", 8000},
});

bool is_option(std::string_view word, std::string_view name) {
  const auto dash = [](char c) { return c == '_' ? '-' : c; };
  return std::ranges::equal(word, name, {}, dash, dash);
}

}  // namespace

ServerCommandLine::ServerCommandLine(std::string_view arguments) {
  // A process that has renamed itself has all its words in the first.
  for (const auto word : split(take_until(arguments, '\0'), ' ')) words_.emplace_back(word);
  while (!arguments.empty()) words_.emplace_back(take_until(arguments, '\0'));
}

std::string_view ServerCommandLine::engine() const {
  for (const Engine& engine : engines) {
    for (std::size_t at = 0; at < words_.size(); ++at) {
      const std::string_view word = base_name(words_[at]);
      const bool serves =
          !word.empty() && word == engine.program && at + 1 < words_.size() && words_[at + 1] == "serve";
      if (serves || word == engine.word || (engine.word.contains('.') && word.starts_with(engine.word)))
        return engine.name;
    }
  }
  return {};
}

std::string_view ServerCommandLine::engine_of_title() const {
  const auto* found = std::ranges::find_if(engines, [&](const Engine& engine) {
    return !engine.title.empty() && !words_.empty() && words_.front().starts_with(engine.title);
  });
  return found != engines.end() ? found->name : std::string_view{};
}

std::string ServerCommandLine::option(std::initializer_list<std::string_view> names) const {
  std::string value;
  for (std::size_t at = 0; at < words_.size(); ++at) {
    std::string_view rest = words_[at];
    const auto word = take_until(rest, '=');
    if (std::ranges::none_of(names, [&](std::string_view name) { return is_option(word, name); })) continue;
    value = words_[at].contains('=') || at + 1 == words_.size() ? rest : words_[at + 1];
  }
  return value;
}

std::string ServerCommandLine::model() const {
  if (auto named = option({"--model", "--model-path", "--model-id"}); !named.empty()) return named;
  if (engine() == "llama.cpp") return option({"-m", "-hf"});
  const auto command = std::ranges::find_last_if(
      words_, [](std::string_view word) { return word == "serve" || base_name(word) == "trtllm-serve"; });
  return command.size() > 1 && !command[1].starts_with('-') ? command[1] : "";
}

std::string ServerCommandLine::quantization() const {
  // TGI's plain bitsandbytes has 8 bits, and the others' has 4.
  if (option({"--quantize"}) == "bitsandbytes") return "w8a16";
  const std::string name = lower_case(option({"--quantization", "--quantize", "-q"}));
  return name == "none" ? "" : name;
}

ServerSettings ServerCommandLine::settings() const {
  const auto count = [this](std::initializer_list<std::string_view> names) {
    const auto value = to_integer(option(names));
    return value >= 1 ? Reading{1.0 * value.value_or(1)} : Reading{};
  };
  ServerSettings settings{
      .weights = weights_by_option(quantization(), option({"--dtype"})),
      .kv = storage_named(option({"--kv-cache-dtype"})),
      .tensor_parallel = count({"--tensor-parallel-size", "-tp", "--tp", "--tp-size", "--num-shard"}),
      .pipeline_parallel = count({"--pipeline-parallel-size", "-pp", "--pp-size"}),
      .data_parallel = count({"--data-parallel-size", "-dp", "--dp", "--dp-size"}),
      .max_batch = count({"--max-num-seqs", "--max-running-requests", "--max-batch-size"}),
      .speculative =
          std::ranges::any_of(words_, [](std::string_view word) { return word.starts_with("--speculat"); })};
  split_attention(settings, std::ranges::contains(words_, "--enable-dp-attention"),
                  count({"--attn-dp-size", "--attention-data-parallel-size"}));
  const std::string role = lower_case(option({"--disaggregation-mode", "--server-role"}));
  settings.role = engine_role_named(role);
  if (role == "context") settings.role = EngineRole::Prefill;
  if (role == "generation") settings.role = EngineRole::Decode;
  return settings;
}

bool ServerCommandLine::is_ollama() const { return !words_.empty() && base_name(words_.front()) == "ollama"; }

void split_attention(ServerSettings& settings, bool by_old_flag, Reading attention_groups) {
  const double replicas = std::max(1.0, settings.data_parallel.value_or(1));
  const bool is_given = attention_groups.value_or(1) > 1;
  settings.dp_attention = is_given || by_old_flag;
  if (!settings.dp_attention) return;
  const double groups = is_given ? *attention_groups : replicas;
  settings.data_parallel = is_given && !by_old_flag ? groups * replicas : groups;
  settings.tensor_parallel = settings.tensor_parallel.times(1 / groups);
  settings.max_batch = settings.max_batch.times(1 / groups);
}

int usual_port(std::string_view engine) {
  const auto* found = std::ranges::find(engines, engine, &Engine::name);
  return found != engines.end() ? found->port : 0;
}

std::optional<Storage> weights_by_option(std::string_view quantization, std::string_view data_type) {
  if (quantization.ends_with("fp8")) return Storage::Fp8;
  if (quantization == "w8a16" || quantization == "eetq") return Storage::W8a16;
  if (quantization.starts_with("bitsandbytes")) return Storage::Int4;
  return data_type == "float32" ? std::optional{Storage::Fp32} : std::nullopt;
}

}  // namespace gpusol
