#include "sources/prometheus/chunk_fetcher.hpp"

#include <ranges>

namespace gpusol::prometheus {
namespace {

// One reply is parsed while the engine works on the next.
constexpr std::size_t max_open_requests = 2;

// A query that is not needed and has never been answered is then given up.
constexpr int max_optional_failures = 2;

std::string_view mark_in(const Query& query) {
  for (const std::string_view mark : {namespaces_mark, jobs_mark, instances_mark}) {
    if (query.text.contains(mark)) return mark;
  }
  return {};
}

std::vector<std::string> texts_of(const Query& query, const QueryChunk& chunk) {
  const std::string_view mark = mark_in(query);
  if (mark.empty()) return {query.text};
  std::vector<std::string> texts;
  for (const std::string& pattern : chunk.patterns_for(mark)) {
    std::string& text = texts.emplace_back(query.text);
    for (std::size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
      text.replace(at, mark.size(), pattern);
  }
  return texts;
}

}  // namespace

Result<std::string> ChunkFetcher::prepare() {
  const auto names = label_values(*options_, "__name__");
  if (!names) return error_of(names);
  fleet_.label = options_->label;
  for (Query& query : queries_for(*options_, names->values)) {
    if (query.table == Table::DcgmGpus) {
      const auto selector = fmt::format(R"({}{{exported_pod!="",{}}})", query.metric, options_->matchers);
      fleet_.exporter_namespaces.insert_range(
          label_values(*options_, "namespace", selector).value_or(LabelValues{}).values);
    }
    queries_.push_back({std::move(query)});
  }
  std::ranges::stable_partition(queries_,
                                [](const QueryState& state) { return mark_in(state.query).empty(); });
  return names->warning;
}

std::size_t ChunkFetcher::gpus_listed() const {
  std::size_t most = 0;
  for (const QueryState& state : queries_) {
    const Query& query = state.query;
    if (query.table != Table::OwnGpus && query.table != Table::DcgmGpus) continue;
    // A collector on the way may have changed the letter case of the metric, of its labels, or of both.
    for (const char* label : {"UUID", "uuid"}) {
      const auto listed =
          label_values(*options_, label, fmt::format("{}{{{}}}", query.metric, options_->matchers));
      if (!listed || listed->values.empty()) continue;
      most = std::max(most, listed->values.size());
      break;
    }
  }
  return most;
}

ChunkFetcher::Reply ChunkFetcher::ask_in_parts(QueryState& state, const std::string& text,
                                               const Steps& steps) const {
  Answer whole;
  std::map<Labels, std::vector<float>> joined;
  for (std::size_t done = 0; done < steps.count;) {
    const Steps part{steps.at(done), steps.length, std::min(state.max_steps, steps.count - done)};
    log_query_(text, part);
    Reply reply = query_range(*options_, text, part);
    if (!reply && reply.error().is_too_large && part.count > 1) {
      state.max_steps = (part.count + 1) / 2;
      continue;
    }
    if (!reply) state.max_steps = SIZE_MAX;
    if (!reply || part.count == steps.count) return reply;
    if (!reply->warning.empty()) whole.warning = reply->warning;
    for (Answer::Series& series : reply->series) {
      auto& values = joined.try_emplace(std::move(series.labels), steps.count, NAN).first->second;
      std::ranges::copy(series.values, values.begin() + static_cast<std::ptrdiff_t>(done));
    }
    done += part.count;
  }
  for (auto& [labels, values] : joined) whole.series.emplace_back(labels, std::move(values));
  return whole;
}

ChunkFetcher::Reply ChunkFetcher::ask(QueryState& state, const std::vector<std::string>& texts,
                                      const Steps& steps) const {
  if (!state.query.is_needed && !state.was_answered && state.failures_in_a_row >= max_optional_failures &&
      !options_->follows)
    return std::unexpected{QueryError{state.last_error}};
  Answer whole;
  for (const std::string& text : texts) {
    Reply reply = ask_in_parts(state, text, steps);
    if (!reply) return reply;
    if (!reply->warning.empty()) whole.warning = reply->warning;
    std::ranges::move(reply->series, std::back_inserter(whole.series));
  }
  return whole;
}

void ChunkFetcher::take(QueryState& state, Reply reply, FetchedChunk& fetched) {
  const Query& query = state.query;
  state.failures_in_a_row = reply ? 0 : state.failures_in_a_row + 1;
  if (reply) {
    if (!reply->warning.empty()) fetched.warning = reply->warning;
    state.was_answered = state.was_answered || !reply->series.empty();
    fetched.chunk->add(query, std::move(*reply));
  } else if (query.is_needed) {
    fetched.error = reply.error().message;
    fetched.is_refused = reply.error().is_refusal;
  } else {
    state.has_failed = true;
    fetched.unread[query.metric] = state.last_error = reply.error().message;
  }
  // A figure that is missing throughout is not judged. One with holes may have lost its peak, and a server
  // whose queue is not seen would pass for having none.
  const bool is_of_server = query.table == Table::Servers || query.table == Table::Engines;
  if (state.has_failed && (is_of_server || state.was_answered))
    fetched.warning = fmt::format("{} could not be read ({})", query.metric, state.last_error);
}

ChunkFetcher::Request ChunkFetcher::start(QueryState& state, std::vector<std::string> texts,
                                          const Steps& steps) const {
  return {&state,
          std::async(std::launch::async, &ChunkFetcher::ask, this, std::ref(state), std::move(texts), steps)};
}

FetchedChunk ChunkFetcher::fetch(const Steps& steps, const std::optional<Steps>& next_steps) {
  FetchedChunk fetched{std::make_unique<QueryChunk>(steps, fleet_)};
  const auto take_all_but = [&](std::size_t left_open) {
    for (; open_.size() > left_open; open_.pop_front())
      take(*open_.front().state, open_.front().reply.get(), fetched);
  };
  for (bool has_marks = false; QueryState& state : queries_ | std::views::drop(open_.size())) {
    // What a mark stands for is known once all the queries without one are answered.
    const bool has_mark = !mark_in(state.query).empty();
    take_all_but(has_mark != std::exchange(has_marks, has_mark) ? 0 : max_open_requests - 1);
    if (!fetched.error.empty()) break;
    open_.push_back(start(state, texts_of(state.query, *fetched.chunk), steps));
  }
  take_all_but(max_open_requests - 1);
  // The engine would otherwise rest while this chunk's last reply is parsed.
  const bool asks_ahead = next_steps && fetched.error.empty() && queries_.size() >= max_open_requests &&
                          mark_in(queries_.front().query).empty();
  if (asks_ahead) open_.push_back(start(queries_.front(), {queries_.front().query.text}, *next_steps));
  take_all_but(asks_ahead ? 1 : 0);
  if (fetched.error.empty()) fetched.chunk->join();
  return fetched;
}

}  // namespace gpusol::prometheus
