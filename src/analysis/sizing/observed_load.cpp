#include "analysis/sizing/observed_load.hpp"

#include "analysis/ceiling/server_ceiling.hpp"
#include "base/result.hpp"
#include "model/figures.hpp"

namespace gpusol {
namespace {

/// A mean in which each server counts by its requests.
struct MeanOverRequests {
  double sum = 0, requests = 0;

  void add(Reading value, double rate) {
    if (!value) return;
    sum += *value * rate;
    requests += rate;
  }
  [[nodiscard]] Reading mean() const { return requests > 0 ? sum / requests : Reading{}; }
};

// The typical time of a step, over the time that the server took for one.
Reading speed_of(const ServerCeiling& ceiling) {
  if (!ceiling.at_concurrency || ceiling.concurrency.value_or(0) <= 0 ||
      ceiling.output_tokens_per_s.value_or(0) <= 0)
    return {};
  return ceiling.output_tokens_per_s.times(ceiling.at_concurrency->typical.step_s / *ceiling.concurrency);
}

Result<std::vector<const ServerSeries*>> replicas_in(const RunSeries& series) {
  std::vector<const ServerSeries*> servers;
  std::set<std::string> models;
  std::string problem = "no inference server was found";
  for (const ServerSeries* server : series.servers(false)) {
    if (server->whole.all.empty()) {
      problem = fmt::format("the server {} was not read: {}", server->server.id, server->server.problem);
    } else if (server->server.settings.role != EngineRole::Prefill) {
      servers.push_back(server);
      models.insert(server->server.model_name);
    }
  }
  if (servers.empty()) return failure("{}", problem);
  if (models.size() > 1) {
    return failure("the servers run different models ({}). Choose one model's GPUs with --devices",
                   fmt::join(models, ", "));
  }
  return servers;
}

}  // namespace

std::expected<ObservedLoad, std::string> observed_load(const RunSeries& series) {
  const auto servers = replicas_in(series);
  if (!servers) return error_of(servers);
  ObservedLoad load;
  MeanOverRequests input_len;
  MeanOverRequests output_len;
  MeanOverRequests computed_share;
  MeanOverRequests speed;
  std::string unscaled = "it generated no tokens";
  bool had_queue = false;
  for (const ServerSeries* server : *servers) {
    const ServerSettings& settings = server->server.settings;
    const ServerCeiling ceiling = ceiling_of(*server, server->whole, series.limits());
    load.model_name = server->server.model_name;
    load.model_problem = server->server.model_problem;
    if (settings.model) {
      Model& model = load.model.emplace(*settings.model);
      model.weights = settings.weights.value_or(model.weights);
      model.kv = settings.kv.value_or(model.kv);
    }
    // Tokens come more evenly than requests end. A server that is gone for part of the time counts for that
    // part.
    const double share =
        std::min(1.0, server->whole.all.covered /
                          std::max(Seconds{series.span().to - series.span().from}, Seconds{1e-3}));
    const double rate = server->whole.all.mean(signal::OutputRate)
                            .times((servers->size() > 1 ? share : 1) / ceiling.output_len.value_or(0))
                            .value_or(0);
    if (rate > 0) load.requests_per_s = load.requests_per_s.value_or(0) + rate;
    const double weight = std::max(rate, 1e-9);
    input_len.add(ceiling.input_len, weight);
    output_len.add(ceiling.output_len, weight);
    // What a decode-only engine is spared, the deployment has to compute.
    computed_share.add(settings.role == EngineRole::Decode ? 1 : ceiling.computed_share, weight);
    speed.add(speed_of(ceiling), weight);
    if (!ceiling.problem.empty()) unscaled = ceiling.problem;
    had_queue =
        had_queue || server->whole.all.mean(signal::Queue).value_or(0) >= series.limits().queue_share_pct;
  }
  load.input_len = input_len.mean();
  load.output_len = output_len.mean();
  load.computed_share = computed_share.mean().value_or(1);
  load.speed = speed.mean();
  load.notes.emplace_back(
      load.speed ? "scaled" : "not-scaled",
      load.speed
          ? fmt::format("The server ran at {} of the typical speed, and every estimate is scaled by that.",
                        percent(load.speed.times(100)))
          : fmt::format("The estimates are not scaled to the server, since {}.", unscaled));
  if (had_queue) {
    load.notes.emplace_back(
        "had-queue",
        "Requests waited at the server, so its clients may want more than the rate that it served. "
        "Give the rate that you expect with --rate.");
  }
  return load;
}

}  // namespace gpusol
