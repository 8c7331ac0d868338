// Whatever a file's reader lets through goes on into every analysis and view.

#include <simdjson.h>

#include "analysis/plan/demand_table.hpp"
#include "base/compression.hpp"
#include "commands/plan/earlier_plan.hpp"
#include "fuzz/mutator.hpp"
#include "sources/logs/joined_logs.hpp"
#include "sources/slurm/sacct.hpp"
#include "store/history_file.hpp"
#include "support/fixture_tree.hpp"
#include "views/json/frame.hpp"
#include "views/json/health.hpp"
#include "views/json/plan.hpp"
#include "views/json/report.hpp"
#include "views/json/usage.hpp"
#include "views/prometheus/frame_series.hpp"
#include "views/text/report.hpp"
#include "views/text/status.hpp"
#include "views/text/usage.hpp"

namespace gpusol {
namespace {

void expect_json(std::string_view text) {
  simdjson::dom::parser parser;
  EXPECT_EQ(parser.parse(text.data(), text.size()).error(), simdjson::SUCCESS) << text;
}

void use_frames(std::span<const Frame> frames, const Notices& notices) {
  const Thresholds limits{.steady_s = 1};
  RunSummary summary{limits};
  LiveAnalyzer analyzer{limits};
  UtilizationTotals utilization;
  planning::DemandTable demands{planning::GroupBy::Workload, limits};
  for (const Frame& frame : frames) {
    summary.add(frame);
    analyzer.add(frame);
    utilization.add(frame);
    demands.add(frame);
  }
  demands.finish();
  JsonWriter json;
  const Frame& last = frames.back();
  const Assessment assessment = analyzer.assess(last);
  const Report report = make_report(std::move(summary), notices, {.price = 2.0});
  expect_json(frame_json(json, last, assessment, true));
  expect_json(health_json(json, last, report.summary.series().health().judge(last, limits)));
  expect_json(report_json(json, report));
  UsageCounter counter{{.by = UsageBy::Job, .prices = 2.0, .limits = limits}, {}};
  for (Frame frame : frames) counter.add(frame);
  if (const UsageReport usage = counter.finish({}); !usage.span.empty()) {
    expect_json(usage_json(json, usage));
    EXPECT_THAT(usage_text(usage, to_rfc3339), Not(HasSubstr("\x1b")));
  }
  if (!demands.is_empty())
    expect_json(
        plan_json(make_plan(demands, {.zone_offset = [](Time) { return std::chrono::seconds{}; }}), notices));
  expect_json(report_json(json, report, true));
  prometheus::Exposition series;
  add_frame_series(series, last, utilization, assessment);

  for (const auto& text :
       {report_text(report, to_rfc3339, true), status_text(last, assessment, to_rfc3339), series.text()})
    EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

bool reads_as_log(const std::string& text) {
  const FixtureTree tree{{{"proc", text}}};
  const auto logs = JoinedLogs::open({tree.roots().procfs}, {});
  std::vector<Frame> frames;
  Result<bool> found = logs.transform([](const auto&) { return true; });
  for (Frame frame; found.value_or(false) && (found = (*logs)->next(frame)).value_or(false);)
    frames.push_back(frame);
  if (!found) {
    EXPECT_THAT(found.error(), testing::StartsWith("cannot read"));
    return false;
  }
  EXPECT_GT(frames.size(), 0U);
  if (!frames.empty()) use_frames(frames, (*logs)->notices());
  return true;
}

class FuzzedLog : public testing::TestWithParam<const char*> {};

TEST_P(FuzzedLog, IsReadOrRefused) { fuzz({sample_file(GetParam())}, 60, reads_as_log); }

INSTANTIATE_TEST_SUITE_P(Kinds, FuzzedLog,
                         testing::Values("smi.csv", "sheet.csv", "smi-table.txt", "smi-dmon.txt",
                                         "dcgmi-dmon.txt", "dcgm.prom", "reply.json", "vllm.prom",
                                         "recording.jsonl", "own.csv", "own.jsonl", "labelled.txt",
                                         "monitors.txt", "smi-query.txt", "smi-query.xml", "prefixed.txt",
                                         "long.csv", "afterburner.hml", "lists.csv", "influx.txt",
                                         "typeperf.csv", "long.jsonl", "keyed.json"));

TEST(Fuzzed, HistoryRowsAreReadOrRefused) {
  const FixtureTree tree{{{"sys/unused", ""}}};
  auto file = HistoryFile::open(tree.roots().procfs, true);
  ASSERT_TRUE(file) << file.error().message;
  Frame frame;
  const std::string recording = sample_file("recording.jsonl");
  ASSERT_TRUE(FrameParser{}.parse(recording.substr(0, recording.find('\n')), frame));
  // The checksum would stop all damage to the packed bytes.
  fuzz({expand_block(file->pack(frame), 1U << 20U).value_or("")}, 100, [&](const std::string& row) {
    const bool is_read = file->unpack(compress_block(row), frame);
    if (is_read) use_frames({&frame, 1}, {});
    return is_read;
  });
}

TEST(Fuzzed, EarlierPlansAreReadOrRefused) {
  const std::string plan =
      R"({"type":"plan","schema":1,"to":"2026-01-05T10:00:00.000Z","by":"node","workloads":[{"name":"n","kind":"dev",
    "service":{"queue_pct":3},"resources":{"gpu":{"allocated":8,"target":4,"steps":[7]}}}]})";
  fuzz({plan}, 200, [](const std::string& text) {
    const FixtureTree tree{{{"proc", text}}};
    const auto read = read_earlier_plan(tree.roots().procfs);
    if (read) return read->workloads.size() == 1;
    EXPECT_THAT(read.error(), testing::AnyOf(HasSubstr("plan"), HasSubstr("cannot read")));
    return false;
  });
}

TEST(Fuzzed, SlurmsAccounting) {
  fuzz({sample_file("../slurm/steps.txt"), sample_file("../slurm/all-columns.txt")}, 200,
       [](const std::string& text) {
         const FixtureTree tree{{{"proc", text}}};
         ReadIssues issues{"sacct"};
         const auto jobs = read_sacct_file(tree.roots().procfs, {}, issues);
         SlurmRecords records{jobs.value_or(std::vector<SlurmJob>{})};
         Frame frame{.time = Time{std::chrono::seconds{1'798'598'860}},
                     .interval = Seconds{1},
                     .node = "gpu01",
                     .gpus = {{{"a"}}, {{"b"}}}};
         records.add_holders(frame);
         EXPECT_LE(frame.workloads.size(), 2U);
         return jobs && jobs->size() == 7;
       });
}

}  // namespace
}  // namespace gpusol
