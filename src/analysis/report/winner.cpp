#include "analysis/report/winner.hpp"

#include <fmt/format.h>

#include "model/figures.hpp"

namespace gpusol {
namespace {

// Two runs of one job can differ by this much for reasons that neither shows, such as a cold file cache.
constexpr double close_call_pct = 10;

bool holds_for_all_runs(const ComparedRuns& runs, const auto& holds) {
  return std::ranges::all_of(runs.a, holds) && std::ranges::all_of(runs.b, holds);
}

// A log of the GPUs alone does not say how its job ended.
bool ran_to_its_end(const Report& run) {
  return run.summary.series().jobs().empty() || (run.job && run.job->exit_code == 0);
}

// Whether all runs have the figure within that share of each other, or none has it and it is not `needed`.
bool runs_agree_on(const ComparedRuns& runs, double share, bool needed, const auto& figure_of) {
  const Reading first = figure_of(runs.a.front());
  return holds_for_all_runs(runs, [&](const Report& run) {
    const Reading figure = figure_of(run);
    return figure && first ? std::abs(*figure - *first) <= share * *first : !needed && !figure && !first;
  });
}

// A larger batch or model shows in the memory, and in the time and the arithmetic that the GPUs spent.
bool show_same_job(const ComparedRuns& runs) {
  const auto of_job = [](Reading JobFigures::* field) {
    return [field](const Report& run) { return run.job ? *run.job.*field : Reading{}; };
  };
  const auto spent = [](signal::Gpu signal) {
    return [signal](const Report& run) {
      return run.steady.mean(signal).value_or(0) > 0 ? Reading{run.steady.total(signal)} : Reading{};
    };
  };
  return holds_for_all_runs(runs, [](const Report& run) { return !run.summary.series().jobs().empty(); }) &&
         runs_agree_on(runs, 0, true, of_job(&JobFigures::last_step)) &&
         runs_agree_on(runs, 0.1, true, of_job(&JobFigures::steps)) &&
         runs_agree_on(runs, 0.02, true, [](const Report& run) { return run.peak_memory_bytes; }) &&
         runs_agree_on(runs, 0.1, true, spent(signal::Busy)) &&
         runs_agree_on(runs, 0.1, false, spent(signal::Compute));
}

std::string change_size(const Change& change) { return percent(std::abs(change.change_pct().value_or(0))); }

bool has_risen(const Change& change) { return change.difference().value_or(0) > 0; }

std::string_view more_or_less(const Change& change) { return has_risen(change) ? "more" : "less"; }

void judge_by_throughput(const ComparedRuns& runs, const Change& rate, Comparison& comparison) {
  comparison.basis = rate.rate_unit.starts_with("tokens") ? "tokens" : "samples";
  const std::string fact = fmt::format("B's throughput is {} {} than A's", change_size(rate),
                                       has_risen(rate) ? "higher" : "lower");
  const auto significant = rate.is_significant();
  if (!significant) {
    comparison.verdict = fact + ". A run is too short to tell that from noise.";
  } else if (!*significant) {
    comparison.verdict = fmt::format("B is as fast as A, within noise. A difference of {} would have shown.",
                                     percent(rate.noise.times(100 / *rate.a)));
  } else {
    comparison.winner = has_risen(rate) ? "b" : "a";
    comparison.verdict =
        fmt::format("B is {}. {}, which is more than noise{}.", has_risen(rate) ? "faster" : "slower", fact,
                    runs.has_repeats() ? "" : " within the runs");
  }
}

void judge_by_time(const ComparedRuns& runs, const Change& length, Comparison& comparison) {
  comparison.basis = "time";
  const std::string fact =
      fmt::format("B did the same work in {} {} time than A", change_size(length), more_or_less(length));
  // Start-up varies from run to run, and can hide a gain. Where the steps are the same, their time decides.
  const Change* step = runs.did_same_work ? nullptr : comparison.find("step_time_s");
  if (step != nullptr && step->is_significant().value_or(false)) {
    comparison.winner = has_risen(*step) ? "a" : "b";
    comparison.verdict = fmt::format(
        "B is {}. It took the same steps in {} {} time than A. With start-up, it took {} {} time.",
        has_risen(*step) ? "slower" : "faster", change_size(*step), more_or_less(*step), change_size(length),
        more_or_less(length));
  } else if (length.is_significant().value_or(step == nullptr &&
                                              std::abs(length.change_pct().value_or(0)) >= close_call_pct)) {
    comparison.winner = has_risen(length) ? "a" : "b";
    comparison.verdict = fmt::format("B is {}. {}.", has_risen(length) ? "slower" : "faster", fact);
  } else if (runs.has_repeats()) {
    comparison.verdict = fmt::format("B is as fast as A, within noise. {}.", fact);
  } else {
    comparison.verdict = fmt::format(
        "Neither is clearly faster. {}, which one run on each side cannot tell from noise.", fact);
  }
  if (runs.did_same_work) return;
  comparison.notes.emplace_back("same-job",
                                "The runs count as the same work, since they agree in their steps, their GPU "
                                "memory and the time that their GPUs worked.");
}

void decline_to_judge(const ComparedRuns& runs, Comparison& comparison) {
  comparison.verdict = "Neither can be called faster, since it is not known how much work each run did.";
  if (const Change* pace = comparison.find("steps_per_s")) {
    comparison.verdict +=
        fmt::format(" B takes {} {} steps a second, but a step can hold any amount of work.",
                    change_size(*pace), has_risen(*pace) ? "more" : "fewer");
    comparison.verdict += " Give the batch size of each run, as in --samples-per-step 8,32.";
  } else {
    comparison.verdict +=
        " `gpusol run --progress` records the steps, and gpusol.step() their tokens or samples.";
  }
  const Change* length = comparison.find("duration_s");
  if (length == nullptr || !holds_for_all_runs(runs, ran_to_its_end)) return;
  comparison.verdict += fmt::format(" B took {} {} time in all: if both did the same work, add --same-work.",
                                    change_size(*length), more_or_less(*length));
}

// Of the two SOL figures, the one that is nearer to its peak.
const Change* leading_sol(const Comparison& comparison) {
  const Change* compute = comparison.find("sol.compute_pct");
  const Change* memory = comparison.find("sol.memory_pct");
  if (compute == nullptr || memory == nullptr) return compute != nullptr ? compute : memory;
  return *memory->a + *memory->b > *compute->a + *compute->b ? memory : compute;
}

void note_disagreement(Comparison& comparison) {
  const Change* sol = leading_sol(comparison);
  const auto has_changed = [](const Change* change) {
    return change != nullptr &&
           change->is_significant().value_or(std::abs(change->change_pct().value_or(0)) >= close_call_pct);
  };
  const auto disagrees = [&](const Change* change) {
    return has_changed(sol) && has_changed(change) && has_risen(*change) != has_risen(*sol);
  };
  const auto sol_clause = [&] {
    return fmt::format("{} {} from {} to {}", sol->title, has_risen(*sol) ? "rose" : "fell", percent(sol->a),
                       percent(sol->b));
  };
  if (const Change* rate = comparison.find("throughput"); disagrees(rate)) {
    comparison.notes.emplace_back(
        "throughput-against-sol",
        fmt::format(
            "Throughput and SOL disagree: {}. So B needs {} of the GPU for the same work, as after a change "
            "of precision, recomputation or the model, or its work was counted differently.",
            sol_clause(), more_or_less(*sol)));
  } else if (disagrees(comparison.find("steps_per_s"))) {
    comparison.notes.emplace_back(
        "pace-against-sol",
        fmt::format(
            "Pace and SOL disagree: B takes {} steps a second, while {}. So a step of B does {} work, as "
            "with a {} batch.",
            has_risen(*sol) ? "fewer" : "more", sol_clause(), more_or_less(*sol),
            has_risen(*sol) ? "larger" : "smaller"));
  }
}

void note_limits(const ComparedRuns& runs, Comparison& comparison) {
  if (!holds_for_all_runs(runs, ran_to_its_end)) {
    comparison.notes.emplace_back("run-did-not-finish",
                                  "A run failed or was cut off. Its figures are those of the part that ran, "
                                  "and its length says nothing.");
  }
  const std::string_view time_key = runs.did_same_work ? "duration_s" : "step_time_s";
  const Change* judged = comparison.find(comparison.basis == "time" ? time_key : "throughput");
  if (runs.has_repeats() || comparison.basis.empty() || judged == nullptr ||
      std::abs(judged->change_pct().value_or(0)) >= close_call_pct)
    return;
  comparison.notes.emplace_back(
      "close-call",
      "Two runs of one job can differ by more than the noise within each. To settle a close call, run each "
      "side "
      "three times, and give the files as in `gpusol compare a1 a2 a3 vs b1 b2 b3`.");
}

}  // namespace

void name_winner(const ComparedRuns& runs, Comparison& comparison) {
  const Change* rate = comparison.find("throughput");
  const Change* length = comparison.find("duration_s");
  const bool has_lengths =
      length != nullptr && length->change_pct() && holds_for_all_runs(runs, ran_to_its_end);
  const bool has_rates = rate != nullptr && rate->change_pct();
  if (has_lengths && (runs.did_same_work || (!has_rates && show_same_job(runs)))) {
    judge_by_time(runs, *length, comparison);
  } else if (has_rates) {
    judge_by_throughput(runs, *rate, comparison);
  } else {
    decline_to_judge(runs, comparison);
  }
  note_disagreement(comparison);
  note_limits(runs, comparison);
}

}  // namespace gpusol
