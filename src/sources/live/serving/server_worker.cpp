#include "sources/live/serving/server_worker.hpp"

#include <unistd.h>

#include "base/json_reader.hpp"
#include "base/number_format.hpp"
#include "base/strings.hpp"
#include "model/catalogue.hpp"
#include "os/back_off.hpp"
#include "os/net/http_client.hpp"
#include "os/process/process_view.hpp"
#include "sources/engines/server_meter.hpp"
#include "sources/live/serving/server_command_line.hpp"
#include "sources/models/model_files.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_bytes = 16U << 20U;
// The second look comes soon, so that `status` need not wait long for rates.
constexpr Seconds first_period = 600ms;
// llama.cpp looks once a second whether it has been idle for long enough.
constexpr Seconds sleep_margin = 2s;

std::string_view how_to_get_metrics(std::string_view engine) {
  if (engine == "sglang") return "Start it with --enable-metrics";
  if (engine == "llama.cpp") return "Start it with --metrics";
  if (engine == "trtllm") return "Set return_perf_metrics and enable_iter_perf_stats";
  return engine == "vllm" ? "Start it without --disable-log-stats"
                          : "Check that it is an inference server, with its metrics turned on";
}

class Reader {
 public:
  explicit Reader(const ServerAssignment& task)
      : task_{&task},
        url_{parse_url(task.url.view(), {}).value_or(Url{})},
        engine_{task.engine.view()},
        meter_{task.interval} {}

  Result<> enter() {
    if (task_->pid == 0) return {};
    const auto view = [&](int pid) {
      return ProcessView::open(fmt::format("{}/{}", task_->procfs.view(), pid));
    };
    auto owner = view(task_->pid);
    auto launcher = view(task_->launcher);
    if (!owner || !launcher) return failure("its process has ended");
    owner_ = std::move(*owner);
    launcher_ = std::move(*launcher);
    const auto idle_s =
        to_integer(ServerCommandLine{launcher_->describe("cmdline")}.option({"--sleep-idle-seconds"}));
    if (idle_s > 0) sleeps_after_ = Seconds{idle_s.value_or(0)};
    return owner_->join_network().transform_error([](int error) {
      return fmt::format(
          "its container's network cannot be entered: {}. Run gpusol as root, or name its published port "
          "with --server",
          describe_errno(error));
    });
  }

  [[nodiscard]] bool is_gone() const {
    return owner_ && owner_->descriptor(task_->descriptor) != task_->socket.view();
  }

  void look(ServerMessage& message) {
    const auto totals = leave_asleep().and_then([this] { return scrape(); });
    message.problem.assign(totals.error_or(""));
    message.has_settled = !totals || looks_ > 0;
    if (!totals) {
      message.readings = all_missing(server_metrics, reason_);
      needs_description_ = true;
      return;
    }
    ++looks_;
    message.engine.assign(engine_ = totals->engine);
    message.readings = meter_.update(steady_now().time_since_epoch(), *totals);
    needs_description_ = needs_description_ || meter_.was_reset();
    const bool is_idle = totals->running == 0.0 && totals->output_tokens == totals_.output_tokens;
    if (is_idle && sleeps_after_) quiet_until_ = steady_now() + to_duration(*sleeps_after_ + sleep_margin);
    totals_ = *totals;
    add_settings(totals_, message.settings);
  }

  /// Whether it had anything to find out. What it could not is tried again, but ever more seldom.
  bool describe(ServerMessage& message) {
    if (!message.problem.view().empty() ||
        (!needs_description_ && (message.settings.model || !retries_.is_due())))
      return false;
    needs_description_ = false;
    retries_.started();
    retries_.failed();
    const ServerCommandLine launch{launcher_ ? launcher_->describe("cmdline") : ""};
    ServerSettings settings = launch.settings();
    std::string name = ask_for_model(settings);
    if (name.empty()) name = launch.model();
    if (name.empty()) name = totals_.model_name;
    add_settings(totals_, settings);
    if (!settings.weights) settings.weights = weights_by_option(totals_.quantization, "");
    auto model = read_model(name, launch, settings.weights);
    if (model && model->weights == Storage::Bf16 && !settings.weights && !launch.quantization().empty())
      model = failure("it quantizes its weights as it loads them, in a way that is not known");
    if (model && has_unread_settings(launch)) {
      model = failure(
          "its {} file is not read. If that neither quantizes nor splits the model, name the model "
          "with --model",
          engine_ == "vllm" ? "--config" : "YAML");
    }
    if (model) settings.model = *model;
    // The option is then the config's own word, which may stand for less.
    if (model && model->weights != Storage::Bf16) settings.weights.reset();
    message.settings = settings;
    message.model_name.assign(name);
    message.model_problem.assign(model.error_or(""));
    return true;
  }

 private:
  // TensorRT-LLM's metrics give what its file has set, in its newer releases.
  [[nodiscard]] bool has_unread_settings(const ServerCommandLine& launch) const {
    return !launch.option({"--config", "--extra-llm-api-options"}).empty() &&
           (engine_ == "vllm" || (engine_ == "trtllm" && !totals_.tensor_parallel));
  }

  // Many releases of llama.cpp take a request for metrics as work, which wakes them or keeps them awake. One
  // for /props does neither.
  Result<> leave_asleep() {
    if (engine_ != "llama.cpp" || (launcher_ && !sleeps_after_)) return {};
    reason_ = Missing::Asleep;
    if (value_or(get_json("/props")["is_sleeping"], false)) {
      quiet_until_ = {};
      return failure("it is asleep, and is not asked for its metrics, which could wake it");
    }
    if (steady_now() >= quiet_until_) return {};
    return failure("it was idle, and is not asked for its metrics for {}, so that it can fall asleep",
                   duration(sleeps_after_.value_or(Seconds{}) + sleep_margin));
  }

  // Only GET, and only the paths in this file, none of which makes a server do anything.
  HttpResult get(std::string_view path) {
    if (is_gone()) return std::unexpected{HttpError{HttpError::Kind::NoListener, "it has closed its port"}};
    HttpCall call{.url = url_, .timeout = server_timeout, .max_bytes = max_bytes};
    call.url.path += path;
    if (sends_key_) call.token = task_->key.view();
    auto reply = http_call(call);
    // Anyone can give a process an engine's name, and must not get the key for that.
    const bool is_trusted = task_->is_named || (owner_ && owner_->user() == ::geteuid());
    if (!reply || !reply->wants_key() || sends_key_ || !is_trusted || task_->key.view().empty()) return reply;
    sends_key_ = true;
    call.token = task_->key.view();
    return http_call(call);
  }

  Result<ServerTotals> scrape() {
    // TensorRT-LLM's /metrics is a queue in JSON, which reading empties.
    if (engine_ == "nim") is_nim_ = true;
    const std::string_view usual_path = engine_ == "trtllm" ? "/prometheus/metrics" : "/metrics";
    auto reply = get(is_nim_ ? "/v1/metrics" : usual_path);
    if (engine_.empty() && reply && reply->status == 404) {
      if (auto nims = get("/v1/metrics"); nims && nims->status == 200) {
        reply = std::move(nims);
        is_nim_ = true;
      }
    }
    reason_ = Missing::ReadFailed;
    if (!reply) return failure("it does not answer: {}", reply.error().message);
    if (reply->wants_key()) {
      reason_ = Missing::NoPermission;
      return failure("{}", sends_key_ ? "it refuses the key. Check --server-key-file or GPUSOL_SERVER_KEY"
                                      : "it wants a key. Give one with --server-key-file or "
                                        "GPUSOL_SERVER_KEY, and name another user's server with --server");
    }
    if (engine_.empty() && reply->status == 200 && trim(reply->body).starts_with('[')) engine_ = "trtllm";
    if (reply->status == 503) return failure("it is not ready yet (HTTP status 503)");
    if (reply->status != 200)
      return failure("it has no metrics (HTTP status {}). {}", reply->status, how_to_get_metrics(engine_));
    ServerTotals totals = parse_server_scrape(reply->body);
    if (totals.engine.empty())
      return failure("its reply has no metric of a known engine. {}", how_to_get_metrics(engine_));
    return totals;
  }

  Json get_json(std::string_view path) {
    const auto reply = get(path);
    return reply && reply->status == 200 ? json_.parse(reply->body) : Json{};
  }

  std::string ask_for_model(ServerSettings& settings) {
    if (engine_ == "tgi") return std::string{text(get_json("/info")["model_id"])};
    if (engine_ == "llama.cpp") return std::string{text(get_json("/props")["model_path"])};
    if (engine_ != "sglang") {
      const Json first = get_json("/v1/models")["data"].at(0);
      // vLLM's id may be an alias, which its command line sees through.
      return std::string{value_or(first["root"], launcher_ ? "" : text(first["id"]))};
    }
    // This reply holds the server's key. Nothing is taken from it but these.
    Json info = get_json("/server_info");
    if (!info.is_object()) info = get_json("/get_server_info");
    if (!info.is_object()) return {};
    settings.data_parallel = number(info["dp_size"]);
    settings.tensor_parallel = number(info["tp_size"]);
    settings.pipeline_parallel = number(info["pp_size"]);
    settings.max_batch = number(info["max_running_requests"]);
    split_attention(settings, value_or(info["enable_dp_attention"], false), number(info["attn_dp_size"]));
    settings.role = engine_role_named(text(info["disaggregation_mode"]));
    settings.kv_capacity_tokens =
        number(info["max_total_num_tokens"]).times(std::max(1.0, settings.data_parallel.value_or(1)));
    settings.weights = weights_by_option(text(info["quantization"]), text(info["dtype"]));
    settings.kv = storage_named(text(info["kv_cache_dtype"]));
    settings.speculative = !text(info["speculative_algorithm"]).empty();
    return std::string{text(info["model_path"])};
  }

  [[nodiscard]] Result<Model> read_model(const std::string& name, const ServerCommandLine& launch,
                                         std::optional<Storage> weights) const {
    if (engine_ == "llama.cpp") return failure("llama.cpp's metrics do not give the lengths of requests");
    if (is_nim_) {
      return failure(
          "NIM chooses the type of its weights itself, and does not say which. Name the config.json of what "
          "it runs "
          "with --model");
    }
    if (name.empty()) return failure("it does not say which model it runs. Name it with --model");
    if (!launcher_) {
      if (!url_.is_loopback() && name.starts_with('/'))
        return failure("its model, {}, is on another machine. Name a copy of its config.json with --model",
                       name);
      return find_model(name, own_model_place());
    }
    const std::string environment = launcher_->describe("environ");
    const auto variable = [&](const std::string& wanted) {
      for (auto entry : split(environment, '\0')) {
        if (take_until(entry, '=') == wanted) return std::string{entry};
      }
      return std::string{wanted == "HOME" && launcher_->user() == 0 ? "/root" : ""};
    };
    const ModelPlace place{
        [this](const std::string& path) { return launcher_->read(path, largest_config_bytes); }, variable,
        launch.option({"--download-dir"}), launch.option({"--revision"})};
    return find_model(name, place).or_else([&](const std::string&) {
      return find_model(name, place, weights);
    });
  }

  const ServerAssignment* task_;
  Url url_;
  std::string engine_;
  std::optional<ProcessView> owner_, launcher_;
  ServerMeter meter_;
  ServerTotals totals_;
  simdjson::dom::parser json_;
  std::uint64_t looks_ = 0;
  Missing reason_ = Missing::ReadFailed;
  bool sends_key_ = false, needs_description_ = true, is_nim_ = false;
  std::optional<Seconds> sleeps_after_;
  Deadline quiet_until_;
  BackOff retries_;
};

void serve(std::span<const std::string> /*arguments*/, Channel parent) {
  ServerAssignment task;
  if (parent.receive(task, Deadline::max()) != sizeof task) return;
  Reader reader{task};
  ServerMessage message{.engine = task.engine};
  char nothing = 0;
  if (const auto entered = reader.enter(); !entered) {
    message.problem.assign(entered.error());
    message.readings = all_missing(server_metrics, Missing::NoPermission);
    message.has_settled = true;
  }
  const bool can_look = message.problem.view().empty();
  for (Seconds period = first_period; !reader.is_gone(); period = server_period(task.interval)) {
    const Deadline next = steady_now() + to_duration(period);
    if (can_look) reader.look(message);
    parent.send(message);
    if (can_look && reader.describe(message)) parent.send(message);
    if (parent.receive(nothing, std::max(next, steady_now() + 100ms))) return;
  }
}

}  // namespace

const WorkerEntry server_worker{"--server-worker", 0, serve};

}  // namespace gpusol
