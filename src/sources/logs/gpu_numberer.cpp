#include "sources/logs/gpu_numberer.hpp"

#include <algorithm>

#include "store/frame_source.hpp"

namespace gpusol {
namespace {

constexpr std::size_t rows_to_judge = 512;
constexpr std::size_t max_rows_ahead = 16'384;  // Over all nodes.

// Where nothing marks a round, a lost row shows as every GPU taking on its neighbour's values.
std::size_t rows_before_like_round(const std::deque<Row>& ahead, const std::vector<Row>& last_round) {
  const auto unlikeness_from = [&](std::size_t start) {
    double sum = 0;
    for (std::size_t gpu = 0; gpu < last_round.size(); ++gpu)
      sum += unlikeness(last_round[gpu], ahead[start + gpu]);
    return sum;
  };
  if (last_round.empty() || ahead.size() < last_round.size()) return 0;
  const double as_it_is = unlikeness_from(0);
  for (std::size_t cut = 1;
       as_it_is > 1 && cut < last_round.size() && cut + last_round.size() <= ahead.size(); ++cut) {
    if (unlikeness_from(cut) * 8 < as_it_is) return cut;
  }
  return 0;
}

}  // namespace

// The rows to drop until a whole round is in front. One lost row would else shift all later ones to other
// GPUs. A long step inside a round is only a slow call, if the next round opens where it should.
Result<std::size_t> GpuNumberer::rows_before_round(Node& node, const RoundSize& round) {
  const auto& ahead = node.ahead;
  const auto opens_round = [&](std::size_t at) {
    return ahead[at].starts_round || (round.pause && step_between(ahead[at - 1], ahead[at]) > *round.pause);
  };
  const auto in_front = std::min(round.gpus, ahead.size());
  const bool ends_well = ahead.size() == round.gpus || (ahead.size() > round.gpus && opens_round(round.gpus));
  std::size_t cut = 1;
  while (cut < in_front && !(ends_well ? ahead[cut].starts_round : opens_round(cut))) ++cut;
  if (cut < in_front) return cut;
  cut = rows_before_like_round(ahead, node.last_round);
  node.unrest = cut > 0 ? node.unrest + 4 : std::max(0, node.unrest - 1);
  if (node.unrest < 10) return cut;
  return failure(
      "line {}: it has no GPU column, and the number of GPUs changes from {} near here, so the rows' GPUs "
      "are not known. "
      "Cut the file there, and log `index` in future",
      ahead.front().line, round.gpus);
}

Result<> GpuNumberer::judge(Node& node) {
  const auto round = find_round_size(node.ahead, given_);
  if (!round) return error_of(round);
  node.round = *round;
  node.has_headers = std::ranges::count(node.ahead, true, &Row::starts_round) > 3;
  if (!given_ && (round->gpus > 1 || !round->has_times)) {
    issues_->note(
        "no-gpu-column",
        fmt::format("{} has no GPU column. Its rows were taken as {} (--gpus-per-sample).", issues_->source(),
                    round->gpus == 1 ? "one GPU" : fmt::format("{} GPUs in turn", round->gpus)));
  }
  return {};
}

bool GpuNumberer::has_enough(const Node& node) const {
  if (node.ahead.empty()) return false;
  if (!node.round) return at_end_ || node.ahead.size() >= (rows_ahead_ > max_rows_ahead ? 32 : rows_to_judge);
  return at_end_ || node.turn > 0 || node.ahead.size() >= (2 * node.round->gpus) - 1;
}

// False if rows were only dropped.
Result<bool> GpuNumberer::take_row(Node& node, Row& row) {
  if (!node.round) return judge(node).transform([] { return false; });
  const RoundSize round = *node.round;
  if (round.gpus > 1 && node.turn == 0) {
    const auto incomplete = rows_before_round(node, round);
    if (!incomplete) return error_of(incomplete);
    if (const auto cut = *incomplete; cut > 0) {
      issues_->count(LeftOut::IncompleteRound, node.ahead.front().line, cut);
      node.ahead.erase(node.ahead.begin(), node.ahead.begin() + static_cast<std::ptrdiff_t>(cut));
      rows_ahead_ -= cut;
      return false;
    }
  }
  row = std::move(node.ahead.front());
  node.ahead.pop_front();
  --rows_ahead_;
  if (round.gpus > 1 && !round.pause && !node.has_headers) {
    node.last_round.resize(std::max(node.last_round.size(), node.turn + 1));
    if (!row.unreadable) node.last_round[node.turn] = row;
  }
  row.gpu.index = static_cast<int>(node.turn);
  row.starts_round = node.turn == 0;
  node.turn = (node.turn + 1) % round.gpus;
  return !row.unreadable;
}

Result<> GpuNumberer::queue(const Row& row) {
  // A damaged line that has lost its prefix is no node's.
  if (row.unreadable && row.gpu.node.empty() && !nodes_.empty() && !nodes_.contains("")) return {};
  if (nodes_.size() > max_gpus_in_file)
    return failure("line {}: it names over {} nodes, the most that one file may", row.line, max_gpus_in_file);
  current_ = &nodes_[row.gpu.node];
  current_->ahead.push_back(row);
  ++rows_ahead_;
  return {};
}

// At the log's end. False once no node has rows left.
bool GpuNumberer::turn_to_next_node() {
  while (!nodes_.empty() && nodes_.begin()->second.ahead.empty()) nodes_.erase(nodes_.begin());
  current_ = nodes_.empty() ? nullptr : &nodes_.begin()->second;
  return current_ != nullptr;
}

Result<bool> GpuNumberer::next(Row& row) {
  for (;;) {
    if (current_ != nullptr && has_enough(*current_)) {
      if (auto taken = take_row(*current_, row); !taken || *taken) return taken;
    } else if (at_end_) {
      if (!turn_to_next_node()) return false;
    } else {
      auto found = rows_->next(row);
      if (!found) return found;
      if (*found && row.gpu.names_gpu()) return true;
      at_end_ = !*found;
      current_ = nullptr;
      if (at_end_) continue;
      if (const auto queued = queue(row); !queued) return error_of(queued);
    }
  }
}

}  // namespace gpusol
