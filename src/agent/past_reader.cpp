#include "agent/past_reader.hpp"
#include "agent/parameters.hpp"

namespace gpusol {

void PastReader::note_place(const Frame& frame, std::span<const Gpu> gpus, const std::string& node) {
  if (!scope_.has_node(node)) return;
  std::size_t added = 0;
  bool has_any = !scope_.chooses_gpus();
  for (const Gpu& gpu : gpus) {
    if (!scope_.has_gpu(frame, gpu)) continue;
    added += gpus_.insert(gpu.id).second ? 1 : 0;
    has_any = true;
  }
  const bool is_new = has_any && nodes_.insert(node).second;
  // An agent sends all its GPUs.
  if (facts_.kind == SourceKind::Agents) added = is_new ? gpus.size() : 0;
  gpu_count_ += added;
}

OrRefusal<PastReader> PastReader::open(FleetSource& source, Scope scope, const Span& span,
                                       const std::stop_token& stop) {
  PastReader reader{source, std::move(scope), stop};
  const Scope& own = reader.scope_;
  for (const SharedNode& node : source.state().nodes) reader.note_place(node->frame, node->gpus, node->name);
  if (!reader.facts_.is_remote() || own.is_all() || (own.workload.empty() && !reader.nodes_.empty()))
    return reader;

  // A job may have ended, or have had other GPUs. A few long steps show every holder.
  PastQuery query{.span = span, .step = span.length() / 8, .need = PastQuery::Need::Holders};
  if (!own.node.empty()) query.nodes = {own.node};
  const auto read = source.read(query, [&](const Frame& frame) {
    reader.note_place(frame, frame.gpus, frame.node);
    return !stop.stop_requested();
  });
  if (!read) return refuse(503, read.error());
  return reader;
}

std::chrono::seconds PastReader::finest_step(const Span& span) const {
  if (facts_.max_steps == 0) return facts_.finest_step;
  constexpr double min_steps = 24;
  const double steps =
      std::clamp(facts_.max_gpu_steps / static_cast<double>(gpu_count_ + 1), min_steps, facts_.max_steps);
  const Seconds needed = std::max<Seconds>(span.length() / steps, facts_.finest_step);
  for (const int step_s : {1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800}) {
    if (step_s >= needed.count()) return std::chrono::seconds{step_s};
  }
  return std::chrono::ceil<std::chrono::hours>(needed);
}

OrRefusal<Notices> PastReader::read(PastQuery query, const std::function<void(Frame&)>& use) const {
  if (facts_.is_remote() && !scope_.is_all()) {
    if (nodes_.empty()) return Notices{};
    query.nodes = nodes_;
    query.gpus = gpus_;
  }
  auto notices = source_->read(query, [&](Frame& frame) {
    if (scope_.narrow(frame)) use(frame);
    return !stop_.stop_requested();
  });
  if (!notices) return refuse(503, notices.error());
  if (stop_requested() || stop_.stop_requested()) return refuse(503, "The reading was stopped");
  return std::move(*notices);
}

OrRefusal<PastRequest> past_request_of(const Question& question, Scope scope, std::string_view usual_from) {
  const auto span = span_of(question.request, question.source.facts().now, usual_from);
  const auto prices = prices_of(question.request, question.settings.price);
  if (!span || !prices) return refuse(400, span.error_or(prices.error_or("")));
  return PastReader::open(question.source, std::move(scope), *span, question.stop)
      .transform([&](PastReader reader) { return PastRequest{*span, *prices, std::move(reader)}; });
}

std::string partial_words(const Notices& notices) {
  const auto note = std::ranges::find(notices.notes, partial_answer_note, &Note::id);
  return note != notices.notes.end() ? " " + note->message : "";
}

}  // namespace gpusol
