#include "analysis/sizing/observed_load.hpp"
#include "base/strings.hpp"
#include "commands/command_list.hpp"
#include "commands/common/frames.hpp"
#include "commands/options/cluster_options.hpp"
#include "commands/options/gpu_names.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "os/stop.hpp"
#include "views/json/sizing.hpp"
#include "views/text/sizing.hpp"

namespace gpusol {
namespace {

constexpr auto size_options = std::to_array<Option>({
    {"model", "MODEL", "The model: its config.json, its folder, or its name in the Hugging Face cache"},
    {"input-len", "N", "The tokens in a request's prompt"},
    {"output-len", "N", "The tokens that a request generates"},
    {"rate", "RATE", "The requests a second to serve"},
    {"ttft", "SPAN", "The longest that the first token may take on average, such as 500ms"},
    {"tpot", "SPAN", "The longest that each later token may take on average, such as 30ms"},
    {"headroom", "PERCENT", "How far the rate can rise before those limits are missed (default 20)"},
    {"duration", "SPAN", "How long to watch a running server (default 30s)"},
    {"json", "", "Print the result as JSON"},
});

constexpr auto size_hardware_options = std::to_array<Option>({
    {.name = "gpu",
     .value = "LIST",
     .help = "The GPUs to try, such as H100,H200,MI300X (default: all that gpusol knows)",
     .repeats = true},
    {"gpus", "N", "The GPUs in each replica (default: the best of 1, 2, 4, 8, 16 and 32)"},
    {"weights", "TYPE", "The type of the weights, as for `ceiling` (default: try the model's own and fp8)"},
    {"kv", "TYPE", "The type of the KV cache: bf16, fp8 or nvfp4 (default: the model's, or else bf16)"},
    price_option,
    currency_option,
});

struct SizeRequest {
  SourceOptions source;
  Thresholds thresholds;
  bool reads_servers = false;
  std::optional<NamedModel> model;
  std::optional<Storage> weights, kv;
  Reading input_len, output_len, requests_per_s;
  SizingQuestion question;  ///< But for the above.
  bool is_json = false;
};

Result<double> parse_headroom(std::string_view text) {
  if (text.ends_with('%')) text.remove_suffix(1);
  const double percent = to_number(text).value_or(-1);
  if (std::isnan(percent) || percent < 0 || percent > 1000)
    return failure("give a percentage from 0 to 1000");
  return percent;
}

Result<double> parse_request_rate(std::string_view text) {
  const double rate = parse_positive(text).value_or(0);
  if (rate < 1e-6 || rate > 1e6) return failure("give requests a second, from 0.000001 to a million");
  return rate;
}

std::vector<CandidateGpu> read_candidates(OptionReader& options, const AnalysisOptions& analysis) {
  const OwnGpus& own = analysis.thresholds.own_gpus;
  const std::vector<std::string> known = all_gpu_names(own);
  // A price is for the GPUs that have all its words in their names, and for the one that --gpu would take it
  // for.
  std::map<std::string, double> prices;
  for (const auto& entry : analysis.gpu_prices) {
    Prices by_words;
    by_words.by_model = {entry};
    const auto name = whole_gpu_name(entry.first, own);
    if (name) prices[*name] = entry.second;
    if (!name && options.is_on_command_line("price") &&
        std::ranges::none_of(known,
                             [&](const std::string& gpu) { return static_cast<bool>(by_words.of(gpu)); }))
      options.reject("--price " + name.error());
  }
  std::vector<std::string> names;
  for (const std::string& given : options.entries("gpu")) {
    const auto name = whole_gpu_name(given, own);
    if (!name) options.reject("--gpu " + name.error());
    names.push_back(name.value_or(""));
  }
  if (options.has_failed()) return {};

  std::vector<CandidateGpu> gpus;
  for (const std::string& name : names.empty() ? known : names) {
    const auto price = prices.find(name);
    if (std::ranges::contains(gpus, name, &CandidateGpu::name)) continue;
    gpus.emplace_back(name, *find_datasheet(name, own),
                      price != prices.end() ? price->second : analysis.thresholds.prices.of(name));
  }
  return gpus;
}

SizeRequest read_size_request(OptionReader& options, const SharedOptions& shared) {
  SizeRequest request{.source = shared.source,
                      .thresholds = shared.analysis.thresholds,
                      .model = shared.analysis.model,
                      .is_json = options.has("json")};
  SizingQuestion& question = request.question;
  const auto parse_limit = [](std::string_view text) { return parse_span(text).transform(&Seconds::count); };
  options.read("input-len", parse_size, request.input_len);
  options.read("output-len", parse_size, request.output_len);
  options.read("rate", parse_request_rate, request.requests_per_s);
  options.read("ttft", parse_limit, question.ttft_s);
  options.read("tpot", parse_limit, question.tpot_s);
  options.read("gpus", parse_size, question.gpus_per_replica);
  options.read("gpus-per-machine", parse_size, question.machine_gpus);
  options.read("network", parse_network_rate, question.network_gb_per_s);
  options.read("weights", parse_storage, request.weights);
  options.read("kv", parse_storage, request.kv);
  options.read("headroom", parse_headroom, question.headroom_pct);
  question.currency = shared.analysis.currency;
  question.gpus = read_candidates(options, shared.analysis);

  SourceOptions& source = request.source;
  request.reads_servers = !source.is_live() || !source.is_this_machine() ||
                          options.is_on_command_line("server") || (!request.input_len && !request.output_len);
  std::vector<std::string_view> needed{"model", "input-len", "output-len", "rate"};
  std::erase_if(needed, [&](std::string_view name) { return request.reads_servers || options.has(name); });
  if (!needed.empty()) {
    options.reject(fmt::format(
        "size needs --{}, or else a recording or a --server to take that from. See `gpusol size --help`",
        fmt::join(needed, ", --")));
  }
  if (source.is_live()) {
    source.selection.duration = source.selection.duration.value_or(Seconds{30});
    source.live.nvidia.route = SolSource::None;
  }
  // --weights is for the deployments, and does not say what a server runs.
  if (request.model) {
    NamedModel as_stored = *request.model;
    as_stored.model.weights = as_stored.model.checkpoint.storage;
    source.logs.model = source.live.serving.model = as_stored;
  }
  return request;
}

CommandResult<ObservedLoad> watch_servers(const SizeRequest& request, const Log& log) {
  const SourceOptions& source = request.source;
  const auto no_load = [](std::string_view reason) {
    return fail(ExitCode::BadInput,
                "{}. Without a server, give --model, --input-len, --output-len and --rate", reason);
  };
  if (source.is_open_ended()) catch_stop_signals();
  RunSeries series{request.thresholds};
  bool is_first = true;
  const auto read =
      for_each_frame(source, log, !source.is_live(), [&](const Frame& frame) -> CommandResult<> {
        if (source.is_live() && std::exchange(is_first, false)) {
          if (frame.servers.empty() && source.is_this_machine())
            return no_load("no inference server was found");
          log.write(LogLevel::Info, fmt::format("watching the servers for {}; Ctrl-C answers sooner",
                                                duration(source.selection.duration.value_or(Seconds{}))));
        }
        series.add(frame);
        return {};
      });
  if (!read) return error_of(read);
  auto load = observed_load(series);
  if (!load) return no_load(load.error());
  return *std::move(load);
}

CommandResult<SizingQuestion> whole_question(const SizeRequest& request, const ObservedLoad& seen) {
  SizingQuestion question = request.question;
  const std::optional<Model> model = request.model ? request.model->model : seen.model;
  if (!model) {
    return fail(ExitCode::BadInput, "the server's model is not known{}{}. Name its config.json with --model",
                seen.model_problem.empty() ? "" : ": ", seen.model_problem);
  }
  const Reading input_len = request.input_len.or_else(seen.input_len);
  const Reading output_len = request.output_len.or_else(seen.output_len);
  const Reading rate = request.requests_per_s.or_else(seen.requests_per_s);
  for (const auto& [value, option] :
       {std::pair{input_len, "input-len"}, {output_len, "output-len"}, {rate, "rate"}}) {
    if (!value)
      return fail(ExitCode::BadInput,
                  "the server had no requests to measure. Watch it under load, or give --{}", option);
  }
  question.model_name = request.model ? request.model->name : seen.model_name;
  question.model = *model;
  question.model.weights = request.weights.value_or(model->weights);
  question.model.kv = request.kv.value_or(model->kv);
  question.tries_fp8 = !request.weights;
  question.traffic = {.input_len = std::max(1.0, std::round(*input_len)),
                      .output_len = std::max(1.0, std::round(*output_len)),
                      .computed_share = seen.computed_share};
  question.requests_per_s = *rate;
  question.observed_speed = seen.speed;
  question.notices.notes = seen.notes;
  return question;
}

CommandResult<> run_size(const SizeRequest& request, const Log& log) {
  const auto seen = request.reads_servers ? watch_servers(request, log) : ObservedLoad{};
  if (!seen) return error_of(seen);
  auto question = whole_question(request, *seen);
  if (!question) return error_of(question);
  const auto sizing = size_deployments(*std::move(question));
  if (!sizing) return error_of(ExitCode::BadInput, sizing);
  JsonWriter json;
  return print_result(request.is_json ? std::string{sizing_json(json, *sizing)} : sizing_text(*sizing));
}

}  // namespace

constexpr Command size_command{
    .name = "size",
    .task = Task::Serve,
    .summary = "Estimate which GPUs, and how many, a load needs",
    .description =
        "Lists the deployments that serve a load within your limits on latency, the cheapest first. Give the "
        "model and the load as options, or name a running server or a recording to take them from.",
    .examples =
        "  gpusol size --model meta-llama/Llama-3.1-8B --input-len 1000 \\\n"
        "      --output-len 500 --rate 20 --ttft 500ms --tpot 30ms \\\n"
        "      --gpu H100,L40S --price H100=2.50,L40S=0.90\n"
        "  gpusol size --server localhost:8000 --tpot 30ms   for a server's own load",
    .groups = {{{"Options", size_options},
                {"The deployments to try", size_hardware_options},
                {"Several machines", cluster_options}}},
    .unlisted = "silence watch counters dcgm-url cupti kernel-log",
    .uses_agents = true,
    .run = read_and_run<read_size_request, run_size>};

}  // namespace gpusol
