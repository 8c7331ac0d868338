#pragma once

#include "analysis/profile/profile.hpp"

// A profile's tables, for the terminal, and the sentences that its JSON has too.
namespace gpusol::profiling {

struct ProfileCell {
  std::string text;
  Reading order;  ///< What a figure sorts by.
};

struct ProfileTable {
  struct Row {
    std::vector<ProfileCell> cells;
    std::string detail;  ///< A place in the code, or a kernel's whole name.
  };

  std::string_view title;
  std::vector<std::string_view> headings;
  std::size_t name_columns = 1;  ///< They come first, and the rest are figures.
  std::vector<Row> rows;
};

/// The time of a step, by its parts.
ProfileTable split_table(const Profile& profile);

/// No rows for a single GPU.
ProfileTable ranks_table(const Profile& profile);

ProfileTable operators_table(const GpuProfile& gpu);
ProfileTable shapes_table(const GpuProfile& gpu);
ProfileTable kernels_table(const GpuProfile& gpu);
ProfileTable collectives_table(const GpuProfile& gpu);
ProfileTable copies_table(const GpuProfile& gpu);
ProfileTable cpu_table(const GpuProfile& gpu);

/// "rank0.json.gz: NVIDIA H100 80GB HBM3, 5 steady steps"
std::string coverage_of(const Profile& profile);

/// What the tables of one GPU cover.
std::string tables_preface(const Profile& profile);

/// "input-bound; not sure; a fix saves at most 57 ms a step, or 32%"
std::string circumstances_of(const ProfileFinding& finding);

/// Where to look in a timeline viewer. Empty if the finding has no such time.
std::string viewer_hint(const ProfileFinding& finding, const Profile& profile);

}  // namespace gpusol::profiling
