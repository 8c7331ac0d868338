// Whatever a profile's reader lets through goes on into its analysis and every view.

#include "commands/profile/profiles.hpp"

#include <simdjson.h>

#include "fuzz/mutator.hpp"
#include "os/fs/database.hpp"
#include "support/fixture_tree.hpp"
#include "views/json/profile.hpp"
#include "views/text/profile.hpp"

namespace gpusol {
namespace {

bool reads_as_profile(const std::string& path) {
  const auto profile = read_profile({&path, 1});
  if (!profile) {
    EXPECT_THAT(profile.error(), testing::StartsWith("cannot read"));
    return false;
  }
  for (const auto& gpu : profile->gpus) {
    double idle_ns = 0;
    for (const auto& info : profiling::all_parts) idle_ns += info.is_idle() ? gpu.losses[info.part].ns : 0;
    EXPECT_NEAR(idle_ns, gpu.time.idle.value_or(0), 1e-9 * idle_ns);
    EXPECT_NEAR(gpu.steady.split.total(), gpu.steady.to_ns - gpu.steady.from_ns, 1e-9 * gpu.steady.to_ns);
  }
  const auto comparison = compare_profiles(*profile, *profile);
  JsonWriter json;
  simdjson::dom::parser parser;
  for (const auto& text :
       {std::string{profile_json(json, *profile)}, std::string{profile_json(json, *profile, true)},
        std::string{profile_comparison_json(json, comparison, {&path, 1})}})
    EXPECT_EQ(parser.parse(text).error(), simdjson::SUCCESS) << text;
  for (const auto& text : {profile_text(*profile, 8, true), profile_comparison_text(comparison, {&path, 1})})
    EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  return true;
}

class FuzzedProfile : public testing::TestWithParam<const char*> {};

TEST_P(FuzzedProfile, IsReadOrRefused) {
  fuzz({sample_file(GetParam())}, 40, [](const std::string& text) {
    const FixtureTree tree{{{"proc", text}}};
    return reads_as_profile(tree.roots().procfs);
  });
}

INSTANTIATE_TEST_SUITE_P(Formats, FuzzedProfile,
                         testing::Values("pytorch-trace.json", "rocprof.json", "rocprof.csv",
                                         "nsys-trace.csv", "nsys-summary.csv", "ncu-details.csv",
                                         "ncu-raw.csv"));

// Damage to a database's bytes would test only SQLite, so it is the statements that make one which are
// damaged.
TEST(Fuzzed, NsightDatabasesAreReadOrRefused) {
  fuzz({sample_file("nsys.sql")}, 40, [](const std::string& statements) {
    const FixtureTree tree{{{"proc", ""}}};
    auto database = Database::open(tree.roots().procfs, true);
    if (!database || !database->run("PRAGMA synchronous = OFF")) return false;
    bool made_any = false;
    for (const auto statement : split(statements, '\n'))
      made_any |= database->run(std::string{statement}).has_value();
    return made_any && reads_as_profile(tree.roots().procfs);
  });
}

}  // namespace
}  // namespace gpusol
