#include "agent/parameters.hpp"

#include "analysis/usage/price_list.hpp"
#include "base/strings.hpp"
#include "os/net/url.hpp"
#include "sources/time_bound.hpp"

namespace gpusol {

Result<Span> span_of(const HttpRequest& request, Time now, std::string_view usual_from) {
  LogOptions options;
  options.zone = TimeZone::named("UTC").value_or(TimeZone{});
  const auto time_of = [&](const std::string& name, std::string_view fallback) -> Result<Time> {
    const auto bound = parse_time_bound(request.parameter(name, fallback), options, now);
    const Time* time = bound ? std::get_if<Time>(&*bound) : nullptr;
    if (time != nullptr && *time >= Time{} && *time < now + std::chrono::years{10}) return *time;
    return failure("Give '{}' as 2026-01-05T10:00:00Z, as a Unix time, or as -2h for two hours ago", name);
  };
  const auto from = time_of("from", usual_from);
  const auto to = time_of("to", "now");
  if (!from || !to) return error_of(from ? to : from);
  if (*from >= *to) return failure("'from' must be before 'to'");
  return Span{*from, *to};
}

Scope scope_of(const HttpRequest& request) {
  return {request.parameter("node", ""), request.parameter("gpu", ""), request.parameter("workload", "")};
}

// A GPU's keys stand bare, and the others' after their subject, as in "host.cpu.used_cores".
Result<std::vector<Trends::Figure>> figures_of(const HttpRequest& request) {
  constexpr std::size_t max_figures = 24;
  const std::string list =
      request.parameter("metrics", "busy_pct,sol.compute_pct,sol.memory_pct,memory.used_bytes,power_w");
  std::vector<Trends::Figure> figures;
  for (const auto name : split(list, ',')) {
    std::string_view key = name;
    Subject subject = Subject::Gpu;
    for (const Subject other : subjects) {
      if (key == name && take_prefix(key, fmt::format("{}.", name_of(other)))) subject = other;
    }
    const auto column = find_period_column(subject, key);
    if (!column || figures.size() == max_figures)
      return failure("Give 'metrics' up to {} keys of the frame, such as busy_pct or host.cpu.used_cores",
                     max_figures);
    if (std::ranges::none_of(figures, [&](const Trends::Figure& known) {
          return known.subject == subject && known.column == column;
        }))
      figures.emplace_back(subject, *column);
  }
  return figures;
}

Result<Prices> prices_of(const HttpRequest& request, const Prices& usual) {
  Prices prices = request.parameters.contains("price") ? Prices{} : usual;
  prices.currency.clear();
  if (const std::string text = request.parameter("currency", ""); !text.empty()) {
    const auto currency = parse_currency(text);
    if (!currency) return failure("The currency is not known: {}", currency.error());
    prices.currency = *currency;
  }
  const std::string lists = request.parameter("price", "");
  for (const std::string_view list : split(lists, ';')) {
    const Result<> added = trim(list).empty() ? Result<>{} : add_prices(list, prices);
    if (!added)
      return failure("The price cannot be read: {}. Examples are 2.50 and H100=4,L4=0.80", added.error());
  }
  if (prices.currency.empty()) prices.currency = usual.currency;
  return prices;
}

std::string answer_key_of(const HttpRequest& request) {
  std::string key = request.path;
  for (const char* name :
       {"from", "to", "node", "gpu", "workload", "metrics", "points", "by", "price", "currency", "timezone",
        "max_workloads", "user", "namespace", "gpu_model", "finding"}) {
    if (request.parameters.contains(name))
      key += fmt::format("&{}={}", name, query_value(request.parameter(name, "")));
  }
  return key;
}

}  // namespace gpusol
