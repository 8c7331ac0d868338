#pragma once

#include "analysis/series/run_series.hpp"
#include "model/notices.hpp"

namespace gpusol {

/// What the servers of a run served together, and how fast.
struct ObservedLoad {
  std::string model_name;
  std::optional<Model> model;  ///< In the types that they run it in.
  std::string model_problem;
  Reading input_len, output_len, requests_per_s;
  double computed_share = 1;
  Reading speed;  ///< As a multiple of the typical one.
  std::vector<Note> notes;
};

/// The error says that there was no server, or that they are no replicas of one model.
std::expected<ObservedLoad, std::string> observed_load(const RunSeries& series);

}  // namespace gpusol
