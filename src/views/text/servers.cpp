#include "views/text/servers.hpp"

#include <ranges>

#include "analysis/ceiling/limits.hpp"
#include "views/text/clauses.hpp"

namespace gpusol {
namespace {

std::string levels_of(const Ceiling& ceiling) {
  return fmt::format("{} tokens/s is attainable and {} is typical",
                     rounded(ceiling.attainable.output_tokens_per_s),
                     rounded(ceiling.typical.output_tokens_per_s));
}

void add_ceiling(std::vector<Fact>& facts, const ServerCeiling& ceiling) {
  if (!ceiling.problem.empty()) facts.emplace_back("Ceiling", "none: " + ceiling.problem);
  if (ceiling.attainable_prompt_tokens_per_s) {
    facts.emplace_back(
        "", fmt::format("{} prompt tokens/s attainable, at MFU {} now",
                        rounded(ceiling.attainable_prompt_tokens_per_s), percent(ceiling.mfu_pct)));
  }
  if (const auto& now = ceiling.at_concurrency) {
    Clauses line;
    line.add(fmt::format("with {} running, {}", rounded(now->attainable.batch), levels_of(*now)));
    if (ceiling.attained_pct())
      line.add(
          fmt::format("and the server reaches {} of the attainable rate", percent(ceiling.attained_pct())));
    if (ceiling.mfu_pct)
      line.add(fmt::format("using {} of peak arithmetic (MFU) and {} of peak bandwidth (MBU)",
                           percent(ceiling.mfu_pct), percent(ceiling.mbu_pct)));
    line.move_to(facts, "Ceiling");
  }
  if (const auto& full = ceiling.at_full_batch) {
    facts.emplace_back(ceiling.at_concurrency ? "" : "Ceiling",
                       fmt::format("with a full batch of {}, {}, for requests of {} tokens in and {} out",
                                   rounded(full->attainable.batch), levels_of(*full),
                                   rounded(ceiling.input_len), rounded(ceiling.output_len)));
  }
  if (!ceiling.cost_per_million_tokens) return;
  Prices prices;
  prices.currency = ceiling.currency;
  facts.emplace_back("Cost",
                     prices.money(ceiling.cost_per_million_tokens) + " for a million generated tokens");
}

void add_tails(std::vector<Fact>& facts, const ServerReadings& r) {
  Clauses line;
  const auto add = [&](Reading p95, Reading p99, std::string_view what) {
    if (p95) {
      line.add(fmt::format("p95 {} and p99 {} {}", with_unit(p95, Unit::Duration),
                           with_unit(p99, Unit::Duration), what));
    }
  };
  add(r.time_to_first_token_p95_s, r.time_to_first_token_p99_s, "to the first token");
  add(r.time_per_token_p95_s, r.time_per_token_p99_s, "a token");
  line.move_to(facts, "Tail");
  if (facts.back().title == "Tail") facts.back().text += ", within a minute";
}

}  // namespace

std::vector<Fact> server_facts(const Server& server, const ServerReadings& r, const ServerCeiling* ceiling,
                               std::string_view gpus) {
  std::vector<Fact> facts;
  Clauses line;
  line.add(fmt::format("{}{}{}", server.engine, server.engine.empty() ? "" : " at ", server.id));
  if (!server.model_name.empty()) line.add(server.model_name);
  if (!gpus.empty()) line.add(fmt::format("{}on {}", server.gpus_assumed ? "taken to be " : "", gpus));
  line.move_to(facts, "Server");
  if (!server.problem.empty()) {
    facts.emplace_back("Problem", server.problem);
    return facts;
  }
  line.add(r.output_tokens_per_s, Unit::PerSecond, "{} tokens/s out");
  line.add(r.prompt_tokens_per_s, Unit::PerSecond, "{} in");
  line.add(r.running_requests, Unit::Count, "{} running");
  line.add(r.waiting_requests, Unit::Count, "{} waiting");
  if (r.kv_cache_pct) line.add("KV cache " + percent(r.kv_cache_pct));
  if (r.preemptions_per_s.value_or(0) > 0)
    line.add(r.preemptions_per_s, Unit::PerSecond, "{} preempted a second");
  line.add(r.time_to_first_token_s, Unit::Duration, "{} to the first token");
  line.add(r.time_per_token_s, Unit::Duration, "{} a token");
  line.move_to(facts, "Load");
  add_tails(facts, r);
  if (ceiling != nullptr) add_ceiling(facts, *ceiling);
  if (const auto& model = server.settings.model) {
    for (const Note& note : notes_on(*model)) {
      if (note.id != "towers" && note.id != "sizes-agree") facts.emplace_back("Model", note.message);
    }
  }
  return facts;
}

const ServerCeiling* ceiling_for(const Server& server, std::span<const ServerCeiling> ceilings) {
  const auto found = std::ranges::find(ceilings, server.id, &ServerCeiling::server);
  return found != ceilings.end() ? &*found : nullptr;
}

std::vector<std::vector<Fact>> server_facts(const Frame& frame, std::span<const ServerCeiling> ceilings) {
  std::vector<std::vector<Fact>> all;
  for (const Server& server : frame.servers) {
    const auto labels =
        server.gpus | std::views::transform([&](const std::string& id) { return label_of(frame, id); });
    all.push_back(server_facts(server, server.readings, ceiling_for(server, ceilings),
                               labels.empty() ? "" : fmt::format("GPU {}", fmt::join(labels, ", "))));
  }
  return all;
}

std::vector<std::vector<Fact>> server_facts(const Report& report) {
  std::vector<std::vector<Fact>> all;
  const RunSeries& series = report.summary.series();
  for (const auto [server, ceiling] : std::views::zip(series.servers(false), report.ceilings))
    all.push_back(server_facts(server->server, report.summary.server(*server).means(), &ceiling,
                               name_gpus(series, server->server.gpus)));
  return all;
}

std::string servers_text(const std::vector<std::vector<Fact>>& servers) {
  std::string text;
  for (const auto& facts : servers) text += (text.empty() ? "" : "\n") + facts_text(facts);
  return text;
}

std::string endpoints_text(const Endpoints& endpoints) {
  const Frame& frame = endpoints.frame;
  std::string text = frame.servers.empty() ? "No inference server was found.\n"
                                           : servers_text(server_facts(frame, endpoints.ceilings));
  std::map<std::string_view, std::vector<int>> by_reason;
  for (const auto& [process, reason] : endpoints.others()) by_reason[reason].push_back(process->pid);
  for (const auto& [reason, pids] : by_reason)
    text += '\n' + wrapped("Other    ", fmt::format("PID {}: {}.", fmt::join(pids, ", "), reason));
  if (!frame.processes.empty()) return text;
  text += wrapped("",
                  "The search starts from the processes on the GPUs, and there are none. --server names a "
                  "server elsewhere.");
  for (const auto& source : frame.sources) {
    if (source.is_fault() && source.name.starts_with("nvml")) text += wrapped("! ", source.detail + '.');
  }
  return text;
}

}  // namespace gpusol
