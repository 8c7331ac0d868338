#include "sources/live/serving/server_worker.hpp"

#include <unistd.h>

#include "base/json_reader.hpp"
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
    const auto totals = scrape();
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
    auto model = read_model(name, launch, settings.weights);
    if (model && model->weights == Storage::Bf16 && !settings.weights && !launch.quantization().empty())
      model = failure("it quantizes its weights as it loads them, in a way that is not known");
    if (model && engine_ == "vllm" && !launch.option({"--config"}).empty()) {
      model = failure(
          "its --config file is not read. If that neither quantizes nor splits the model, name the model "
          "with --model");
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
    const auto reply = get(engine_ == "trtllm" ? "/prometheus/metrics" : "/metrics");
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
    const double groups = std::max(1.0, settings.data_parallel.value_or(1));
    settings.dp_attention = value_or(info["enable_dp_attention"], false);
    const double share = settings.dp_attention ? 1 / groups : 1;
    settings.tensor_parallel = number(info["tp_size"]).times(share);
    settings.pipeline_parallel = number(info["pp_size"]);
    settings.max_batch = number(info["max_running_requests"]).times(share);
    settings.kv_capacity_tokens = number(info["max_total_num_tokens"]).times(groups);
    settings.weights = weights_by_option(text(info["quantization"]), text(info["dtype"]));
    settings.kv = storage_named(text(info["kv_cache_dtype"]));
    settings.speculative = !text(info["speculative_algorithm"]).empty();
    return std::string{text(info["model_path"])};
  }

  [[nodiscard]] Result<Model> read_model(const std::string& name, const ServerCommandLine& launch,
                                         std::optional<Storage> weights) const {
    if (engine_ == "llama.cpp") return failure("llama.cpp's metrics do not give the lengths of requests");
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
  bool sends_key_ = false, needs_description_ = true;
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
