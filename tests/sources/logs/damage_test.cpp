// Logs as people really save them, and logs with faults.

#include <zlib.h>

#include "base/compression.hpp"
#include "base/strings.hpp"
#include "sources/logs/read_log.hpp"

namespace gpusol::log_test {
namespace {

std::string gzipped(std::string text) {
  constexpr int gzip_window_bits = 15 + 16;
  z_stream stream{};
  EXPECT_EQ(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, 8, Z_DEFAULT_STRATEGY),
            Z_OK);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string in_utf16(std::string_view ascii) {
  std::string text = "\xff\xfe";
  for (const char letter : ascii) text += {letter, '\0'};
  return text;
}

/// The clean log, with the six cells of each line put into `format`.
std::string with_cells(std::string_view format) {
  const std::string clean = replaced(clean_log(), ", ", ",");
  std::string text;
  for (const auto line : split(trim(clean), '\n')) {
    const auto c = split(line, ',');
    text += fmt::format(fmt::runtime(format), c[0], c[1], c[2], c[3], c[4], c[5]) + '\n';
  }
  return text;
}

/// The clean log, with each time put into `format`: {0} is the time of day, and {1} is Unix milliseconds.
std::string with_dates(std::string_view format) {
  const std::string rows = clean_log().substr(smi_header.size());
  std::string text = smi_header;
  for (const auto row : split(trim(rows), '\n')) {
    const auto unix_ms = 1'769'335'200'000 + std::llround(1000 * to_number(row.substr(17, 6)).value());
    text += fmt::format(fmt::runtime(format), row.substr(11, 12), unix_ms);
    text += fmt::format("{}\n", row.substr(23));
  }
  return text;
}

TEST(SavedLog, InAnotherSpellingGivesTheCleanFrames) {
  const std::string clean = clean_log();
  const std::string expected = read_log(clean).everything();
  const auto check = [&](const char* spelling, const std::string& text) {
    SCOPED_TRACE(spelling);
    EXPECT_NE(text, clean);
    EXPECT_EQ(read_log(text).everything(), expected);
  };
  check("CRLF", replaced(clean, "\n", "\r\n"));
  check("CR", replaced(clean, "\n", "\r"));
  check("no last line end", clean.substr(0, clean.size() - 1));
  check("UTF-8 mark", "\xef\xbb\xbf" + clean);
  check("UTF-16", in_utf16(clean));
  check("gzip", gzipped(clean));
  check("two gzip members", gzipped(clean.substr(0, 777)) + gzipped(clean.substr(777)));
  check("zstd", compress_block(clean));
  check("NUL bytes", replaced(clean, "W]\n", "W]\n" + std::string(70'000, '\0')));
  check("one cell for each line", with_cells(R"("{}, {}, {}, {}, {}, {}")"));
  check("zone's name", replaced(with_dates("2026-01-25 {0} PST"), " 10:", " 02:"));
  check("semicolons", replaced(clean, ", ", ";"));
  check("decimal commas", replaced(replaced(clean, ", ", ";"), ".", ","));
  check("tabs", replaced(clean, ", ", "\t"));
  check("quoted", with_cells(R"("{}","{}","{}","{}","{}","{}")"));
  check("thousands", replaced(replaced(clean, "%, 1", "%,\"1,"), " MiB", " MiB\""));
  check("reversed columns", with_cells("{5},{4},{3},{2},{1},{0}"));
  check("trailing separator", replaced(clean, "\n", ",\n"));
  check("no units", replaced(replaced(replaced(clean, " %", ""), " MiB", ""), " W", ""));
  const std::string rows = clean.substr(smi_header.size());
  check("capitals",
        "TIMESTAMP, INDEX, NAME, UTILIZATION.GPU [%], MEMORY.USED [MIB], POWER.DRAW [W]\n" + rows);
  check("words", "Timestamp,Index,Name,Utilization GPU (%),Memory Used,Power Draw\n" + rows);
  check("title", "Load test, utilization.gpu of run 7\n\n" + clean);
  check("command above",
        "$ nvidia-smi --query-gpu=timestamp,utilization.gpu,memory.used --format=csv\n" + clean);
  check("empty rows", replaced(clean, "W\n", "W\n,,,,,\n  \n"));
  check("line break in a cell", replaced(clean, "NVIDIA A100", "\"NVIDIA\nA100\""));
  check("ISO dates", with_dates("2026-01-25T{0}Z"));
  check("offset", replaced(with_dates("2026-01-25 {0}+01:00"), " 10:", " 11:"));
  check("day first", with_dates("25/01/2026 {0}"));
  check("month first", with_dates("1/25/2026 {0} AM"));
  check("dotted date", with_dates("25.01.2026 {0}"));
  check("month name", with_dates("25 Jan 2026 {0}"));
  check("Unix milliseconds", with_dates("{1}"));
}

void expect_question(const std::string& text, const char* option) {
  const std::string message = refusal_of(text);
  EXPECT_THAT(message, HasSubstr("line 2"));
  EXPECT_THAT(message, HasSubstr(option));
}

TEST(AmbiguousLog, TheOrderOfDayAndMonthIsAskedAbout) {
  const std::string text = with_dates("01/02/2026 {0}");
  expect_question(text, "--date-order");
  EXPECT_EQ(read_log(text, {.date_order = DateOrder::DayFirst}).start(), "2026-02-01T10:00:00.000Z");
  EXPECT_EQ(read_log(text, {.date_order = DateOrder::MonthFirst}).start(), "2026-01-02T10:00:00.000Z");
}

TEST(AmbiguousLog, ALaterDateShowsTheOrderOfDayAndMonth) {
  const auto start_with = [](const char* next_day) {
    return read_log(
               fmt::format("timestamp,utilization.gpu\n04/05/2026 23:59:00,5\n{} 00:00:00,5\n", next_day))
        .start();
  };
  EXPECT_EQ(start_with("04/06/2026"), "2026-04-05T23:59:00.000Z");
  EXPECT_EQ(start_with("05/05/2026"), "2026-05-04T23:59:00.000Z");
}

TEST(AmbiguousLog, AnAbbreviationOfSeveralZonesIsAskedAbout) {
  const std::string text = with_dates("2026-01-25 {0} CST");
  expect_question(text, "--timezone");
  EXPECT_EQ(read_logs({{"log.csv", text}}, {}, "Asia/Shanghai").start(), "2026-01-25T02:00:00.000Z");
}

TEST(AmbiguousLog, TheDecimalMarkIsAskedAbout) {
  const std::string text = "index;power.draw\n0;1,094\n";
  expect_question(text, "--decimal");
  EXPECT_EQ(read_log(text, {.decimal_mark = ','}).gpus.at(0).values(&R::power_w), "1.094");
  EXPECT_EQ(read_log(text, {.decimal_mark = '.'}).gpus.at(0).values(&R::power_w), "1094");
}

TEST(AmbiguousLog, ASpreadsheetsDaysAreAskedAbout) {
  const std::string text = "time,power.draw\n46047.5,1\n";
  expect_question(text, "--map");
  EXPECT_EQ(read_log(text, mapped({"time=time:days"})).start(), "2026-01-25T12:00:00.000Z");
}

TEST(DamagedLog, ABadLineIsLeftOutAndCounted) {
  const auto check = [](const std::string& line, const char* warning) {
    SCOPED_TRACE(line);
    const ReadLog log = read_log(smi_header + smi_rows(0, 2, 50) + line + smi_rows(3, 6, 50));
    EXPECT_EQ(log.left_out(), fmt::format("1 {} from line 4", warning));
    EXPECT_EQ(log.gpus.at(0).rollup(&R::busy_pct).min(), 50.0);
    EXPECT_EQ(log.gpus.at(0).rollup(&R::busy_pct).max(), 50.0);
    EXPECT_EQ(log.duration_s(), 5);
  };
  check(smi_header, "repeated-header");
  check(replaced(smi_row(2, 50), "50 %", "[N/A]"), "not-available");
  check(replaced(smi_row(2, 50), "50 %", "4294967295 %"), "out-of-range");
  check(replaced(smi_row(2, 50), "50 %", "-1 %"), "out-of-range");
  check(replaced(smi_row(2, 50), "50 %", "7 MiB"), "not-a-number");
  check(replaced(smi_row(2, 99), "2026", "yes"), "bad-time");
  check(replaced(smi_row(2, 99), "2026", "2099"), "bad-time");
  check(smi_row(1, 99), "repeated-time");
  check(smi_row(2, 99).substr(0, 40) + '\n', "malformed-row");
  check("Unable to determine the device handle for GPU 0\n", "other-line");
}

TEST(DamagedLog, ACutOffLastLineIsLeftOut) {
  const std::string last = smi_row(2, 99);
  const std::size_t whole = last.size() - 1;
  for (const std::size_t kept : {2UZ, 30UZ, whole - 12, whole - 5, whole - 1}) {
    SCOPED_TRACE(last.substr(0, kept));
    const ReadLog log = read_log(smi_header + smi_rows(0, 2, 50) + last.substr(0, kept));
    EXPECT_EQ(log.busy(), "2 at 50%");
    EXPECT_EQ(log.left_out(), "1 cut-off from line 4");
  }
}

TEST(DamagedLog, CutOffCompressedDataIsReadAsFarAsItGoes) {
  // zstd gives only whole blocks of 128 KiB, so the log must have several.
  const std::string text = smi_header + smi_rows(0, 9000, 50);
  for (const auto& [name, packed] :
       {LogText{"log.gz", gzipped(text)}, LogText{"log.zst", compress_block(text)}}) {
    SCOPED_TRACE(name);
    const ReadLog log = read_logs({{name, packed.substr(0, packed.size() * 3 / 4)}});
    EXPECT_GT(log.frames.size(), 1000U);
    EXPECT_LT(log.frames.size(), 9000U);
    EXPECT_EQ(log.gpus.at(0).rollup(&R::power_w).mean(), 150.5);
    EXPECT_THAT(log.note("cut-off"), HasSubstr(name + " is cut off"));
  }
}

TEST(DamagedLog, CountersStuckAtZeroOnABusyGpuAreLeftOut) {
  const ReadLog log =
      read_log("#Entity GPUTL GRACT TENSO\nGPU 0 100 0.9 0.5\nGPU 0 100 0.0 0.0\nGPU 0 0 0.0 0.0\n");
  EXPECT_EQ(log.gpus.at(0).values(&R::compute_sol_pct), "50 - 0");
  EXPECT_EQ(log.left_out(), "1 stuck-counters from line 3");
}

TEST(DamagedLog, ALoggerThatIsKilledAndRestartedLosesOneLine) {
  const std::string other_header = "timestamp, index, utilization.gpu [%]\n";
  for (std::size_t kept = 1; kept < smi_row(5, 0).size() - 1; kept += 3) {
    const std::string start = smi_header + smi_rows(0, 5, 10) + smi_row(5, 0).substr(0, kept);
    SCOPED_TRACE(start);
    const ReadLog log = read_log(start + smi_header + smi_rows(5, 10, 90));
    EXPECT_EQ(log.busy(), "10 at 50%");
    EXPECT_EQ(log.left_out(), "1 malformed-row from line 7");
    EXPECT_EQ(read_log(start + other_header + stamp(5) + ", 0, 70 %\n").busy(), "6 at 20%");
  }
}

TEST(DamagedLog, ManyLostRowsAreADoubtAndMostAreAnError) {
  const auto with_lost = [](int count) {
    std::string text = smi_header + smi_rows(0, 20, 50);
    for (int row = 0; row < count; ++row) text += stamp(20 + row) + ", 0, 50 %\n";
    return text;
  };
  EXPECT_EQ(read_log(with_lost(1)).note("rows-lost"), "");
  EXPECT_THAT(read_log(with_lost(10)).note("rows-lost"), HasSubstr("10 of the 30 rows"));
  EXPECT_THAT(refusal_of(with_lost(80)), HasSubstr("only 20 of its 100 rows"));
}

TEST(DamagedLog, CountersThatStandStillOnAnIdleGpuAreStale) {
  const auto tensor_with = [](double drift) {
    std::string text = "time,DCGM_FI_DEV_GPU_UTIL,DCGM_FI_PROF_PIPE_TENSOR_ACTIVE\n0,90,0.5\n";
    for (int row = 1; row <= 4; ++row) text += fmt::format("{},0,{}\n", 30 * row, 0.5 + (row * drift));
    return read_log(text).gpus.at(0).values(&R::tensor_pct);
  };
  EXPECT_EQ(tensor_with(0), "50 - - - -");
  EXPECT_EQ(tensor_with(0.1), "50 60 70 80 90");
}

TEST(DamagedLog, PowerFarOverItsLimitIsLeftOut) {
  const ReadLog log = read_log("power.draw [W], power.limit [W]\n95 W, 80 W\n590 W, 80 W\n20 W, 80 W\n");
  EXPECT_EQ(log.gpus.at(0).values(&R::power_w), "95 - 20");
  EXPECT_EQ(log.left_out(), "1 out-of-range from line 3");
}

TEST(DamagedLog, AnEnergyCounterThatDipsDoesNotCountItsPastAgain) {
  const auto totals = [](const char* dip) {
    return read_log(
               fmt::format("time,DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION\n0,5e9\n1,{}\n2,5.0008e9\n3,5.0012e9\n",
                           dip))
        .gpus.at(0)
        .values(&R::energy_total_j);
  };
  EXPECT_EQ(totals("0"), "5000000 - 5000800 5001200");
  EXPECT_EQ(totals("7000"), "5000000 7 7 407");
}

TEST(UnusableFile, IsRefusedByNameWithTheCause) {
  const auto check = [](const char* kind, const std::string& content, const char* cause) {
    SCOPED_TRACE(kind);
    const std::string message = refusal_of(content);
    EXPECT_THAT(message, HasSubstr(cause));
    EXPECT_THAT(message, HasSubstr("log.csv"));
  };
  std::string bytes;
  for (int byte = 0; byte < 9 * 256; ++byte) bytes += static_cast<char>(byte);
  std::string deep;
  for (int level = 0; level < 5000; ++level) deep += R"({"a":)";
  std::string newest_first = smi_header;
  for (int second = 9; second > 0; --second) newest_first += smi_row(second, 1);

  check("empty", "", "is empty");
  check("prose", "Dear all,\nthe cluster is down.\n", "GPU");
  check("other table", "city,people\nOslo,7\n", "--map");
  check("header only", smi_header, "no samples");
  check("binary", bytes, "binary");
  check("workbook", "PK\x03\x04rest", "CSV");
  check("other JSON", R"({"loss": 0.3})", "knows (loss)");
  check("cut JSON", R"({"status": "success", "data": {"res)", "valid JSON");
  check("deep JSON", deep, "cut off");
  check("failed query", R"({"status": "error", "error": "bad label"})", "bad label");
  check("summed query", R"([{"metric": {}, "value": [1, "2"]}])", "plain metric");
  check("other scrape", "# TYPE up gauge\nup 1\n", "dcgm-exporter");
  check("damaged gzip", "\x1f\x8b" + std::string(99, '\0'), "gzip data is damaged");
  check("newest first", newest_first, "oldest first");
}

TEST(UnusableFile, AMissingFileIsRefused) {
  EXPECT_THAT(read_paths({GPUSOL_SOURCE_DIR "/tests/data/absent.csv"}, {}).refusal,
              HasSubstr("no such file"));
}

}  // namespace
}  // namespace gpusol::log_test
