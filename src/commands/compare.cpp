#include "analysis/report/comparison.hpp"
#include "base/strings.hpp"
#include "commands/command_list.hpp"
#include "commands/common/reporting.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "commands/profile/profiles.hpp"
#include "os/fs/file.hpp"
#include "sources/source_log.hpp"
#include "views/json/comparison.hpp"
#include "views/text/comparison.hpp"

namespace gpusol {
namespace {

constexpr auto compare_options = std::to_array<Option>({
    {"json", "", "Print the comparison as JSON"},
    {.name = "samples-per-step",
     .value = "N[,N]",
     .help = "The samples in one step of the whole job. Give two numbers if A and B differ",
     .repeats = true},
    {.name = "tokens-per-step",
     .value = "N[,N]",
     .help = "The tokens in one step of the whole job. Give two numbers if A and B differ",
     .repeats = true},
    {"same-work", "", "Both runs did the same work, so the shorter one is the faster"},
    log_interval_option,
});

// The notes of a run that bear on its figures here.
constexpr auto compared_notes = std::to_array<std::string_view>(
    {"several-runs", "no-progress", "job-partly-recorded", "gpu-shared", "cut-off"});

struct CompareSide {
  std::vector<std::string> files;
  JobOptions job;
};

struct CompareRequest {
  SourceOptions source;
  AnalysisOptions analysis;
  CompareSide a, b;
  bool did_same_work = false, is_json = false;
};

void read_compared_files(OptionReader& options, CompareRequest& request) {
  const auto& files = request.source.files;
  const auto separator = std::ranges::find(files, "vs");
  if (separator != files.end()) {
    request.a.files = {files.begin(), separator};
    request.b.files = {separator + 1, files.end()};
  } else if (files.size() == 2) {
    request.a.files = {files.front()};
    request.b.files = {files.back()};
  }
  if (request.a.files.empty() || request.b.files.empty() || std::ranges::contains(request.b.files, "vs")) {
    options.reject(
        "give two recordings or logs, as in `gpusol compare before.jsonl after.jsonl`, or several with vs "
        "between "
        "the sides, as in `gpusol compare a1.jsonl a2.jsonl vs b1.jsonl b2.jsonl`");
  }
  // A run that counted twice would hide the noise.
  for (auto file = files.begin(); separator != files.end() && files.size() > 3 && file != files.end();
       ++file) {
    if (std::any_of(files.begin(), file,
                    [&](const std::string& other) { return is_same_file(*file, other); }))
      options.reject(fmt::format("{} is named twice. Give each run once", *file));
  }
}

// "16,384" and "4,096" are one number to many people. "64,128" and "100,200" are two, since a batch is scaled
// by a whole factor, though not often as far as in "8,192".
bool looks_like_thousands(std::string_view first, std::string_view last) {
  const int a = to_integer(first).value_or(0);
  const int b = to_integer(last).value_or(0);
  if (first.size() > 3 || last.size() != 3 || a == 0) return false;
  return last.starts_with('0') || std::max(a, b) % std::min(a, b) != 0 || b > 16 * a;
}

void read_work_of_step(OptionReader& options, std::string_view name, Reading& a, Reading& b) {
  const auto entries = options.entries(name);
  if (entries.empty()) return;
  const auto first = parse_positive(entries.front());
  const auto last = parse_positive(entries.back());
  if (entries.size() > 2 || !first || !last) {
    options.reject(fmt::format("--{}: give one number above zero, or one for each side, as in 8,32", name));
  } else if (options.all(name).size() < entries.size() &&
             looks_like_thousands(entries.front(), entries.back())) {
    options.reject(
        fmt::format("--{0} {1},{2} could be one number or two. Write {1}{2}, or --{0} {1} --{0} {2}", name,
                    entries.front(), entries.back()));
  } else {
    a = *first;
    b = *last;
  }
}

CompareRequest read_compare_request(OptionReader& options, const SharedOptions& shared) {
  CompareRequest request{.source = shared.source,
                         .analysis = shared.analysis,
                         .did_same_work = options.has("same-work"),
                         .is_json = options.has("json")};
  read_compared_files(options, request);
  StatedJobSize& a = request.a.job.size;
  StatedJobSize& b = request.b.job.size;
  read_work_of_step(options, "samples-per-step", a.samples_per_step, b.samples_per_step);
  read_work_of_step(options, "tokens-per-step", a.tokens_per_step, b.tokens_per_step);
  return request;
}

CommandResult<std::vector<Report>> read_side(const CompareRequest& request, const CompareSide& side,
                                             const Log& log, std::vector<Note>& notes) {
  std::vector<Report> reports;
  for (const auto& file : side.files) {
    SourceOptions one = request.source;
    one.files = {file};
    auto report = read_report(one, request.analysis, side.job, log);
    if (!report) return error_of(report);
    log_notices(log, {.warnings = report->notices.warnings});
    for (const Note& note : report->notices.notes) {
      if (std::ranges::contains(compared_notes, note.id))
        notes.emplace_back(note.id, fmt::format("{}: {}", file, note.message));
    }
    reports.push_back(std::move(*report));
  }
  return reports;
}

CommandResult<> run_compare(const CompareRequest& request, const Log& log) {
  std::vector<Note> notes;
  const auto a = read_side(request, request.a, log, notes);
  if (!a) return error_of(a);
  const auto b = read_side(request, request.b, log, notes);
  if (!b) return error_of(b);
  Comparison comparison = compare({*a, *b, request.did_same_work});
  notes.append_range(comparison.notes);
  comparison.notes = std::move(notes);
  JsonWriter json;
  return print_result(request.is_json
                          ? std::string{comparison_json(json, comparison, request.a.files, request.b.files)}
                          : comparison_text(comparison, request.a.files, request.b.files));
}

}  // namespace

constexpr Command compare_command{
    .name = "compare",
    .task = Task::SpeedUp,
    .summary = "Say which of two runs is faster, and whether that is noise",
    .description =
        "Compares two recordings, logs or profiles, which it calls A and B. For several runs on each side, "
        "put vs between the sides.",
    .examples =
        "  gpusol compare before.jsonl.zst after.jsonl.zst\n"
        "  gpusol compare --samples-per-step 8,32 before.jsonl.zst after.jsonl.zst\n"
        "  gpusol compare before.jsonl.zst* vs after.jsonl.zst*",
    .operands = Operands::Runs,
    .groups = {{{"Options", compare_options}}},
    .unlisted = "token-in-clear price currency",
    .reads_only_past = true,
    .run = unless_profiles<print_profile_comparison, read_and_run<read_compare_request, run_compare>>};

}  // namespace gpusol
