#include "analysis/profile/operators.hpp"

#include <fmt/format.h>

namespace gpusol::profiling {
namespace {

constexpr std::size_t max_listed_shapes = 20;

// Over 100, the formula does not fit what ran: the data came from a cache, or the algorithm saves arithmetic.
Reading share_of_peak(Reading seconds_at_peak, double ns) {
  const Reading share = seconds_at_peak.times(100 * 1e9 / ns);
  return share.value_or(0) > 100 ? Missing::OutOfRange : share;
}

Reading seconds_at(Reading amount, Reading peak) { return peak ? amount.times(1 / *peak) : peak; }

}  // namespace

class OperatorCalls::Sum {
 public:
  void add(const Call& call, Reading peak_flops) {
    ++figures_.calls;
    figures_.ns += call.ns;
    figures_.steady_ns += call.steady_ns;
    figures_.flops = figures_.flops + call.form->cost.flops;
    figures_.bytes = figures_.bytes + call.form->cost.bytes;
    compute_s_ = compute_s_ + seconds_at(call.form->cost.flops, peak_flops);
    places_[call.place] += call.ns;
  }

  [[nodiscard]] OperatorFigures result(const Chip& chip, Places& places) const {
    OperatorFigures figures = figures_;
    figures.sol = {share_of_peak(compute_s_, figures.ns),
                   share_of_peak(seconds_at(figures.bytes, chip.peak_bytes_per_s()), figures.ns)};
    figures.peak_flops = seconds_at(figures.flops, compute_s_);
    const PlaceId place = longest_first(places_).front().first;
    if (const PlaceId site = places.without_operator(place); places.operator_at(site) == 0)
      figures.where = places.describe(site);
    return figures;
  }

  [[nodiscard]] double ns() const { return figures_.ns; }

 private:
  OperatorFigures figures_{.flops = 0.0, .bytes = 0.0};
  Reading compute_s_ = 0.0;
  std::unordered_map<PlaceId, double> places_;
};

OperatorCalls::OperatorCalls(const GpuEvents& events, const Chip& chip, Interval steady)
    : events_{&events}, chip_{&chip}, work_calls_(events.work.size(), no_range) {
  std::vector<std::pair<RangeId, std::uint32_t>> kernels;
  for (std::uint32_t at = 0; at < events.work.size(); ++at) {
    if (events.work[at].kind == WorkKind::Kernel && events.origins[at].op != no_range)
      kernels.emplace_back(events.origins[at].op, at);
  }
  std::ranges::stable_sort(kernels);
  for (const auto& [op, at] : kernels) {
    if (calls_.empty() || calls_.back().op != op)
      calls_.push_back({.op = op, .form = &form_of(op), .place = events.origins[at].place});
    Call& call = calls_.back();
    call.ns += events.work[at].time.ns();
    call.steady_ns += events.work[at].time.within(steady).ns();
    call.uses_tensor_cores = call.uses_tensor_cores || events.traits(at).uses_tensor_cores;
    work_calls_[at] = static_cast<std::uint32_t>(calls_.size() - 1);
  }
}

const OperatorCalls::Form& OperatorCalls::form_of(RangeId op) {
  TraceIndex& index = *events_->index;
  const RangeId caller = index.tree.parent(op);
  if (caller != no_range && index.tree[caller].kind == RangeKind::Operator &&
      is_costed_by_caller(index.name_of(op), index.name_of(caller)))
    op = caller;
  const Details& details = index.trace.details[index.tree[op].detail];
  const auto [entry, is_new] =
      forms_.try_emplace({index.tree[op].name, details.dims, details.types, details.strides, details.values});
  if (is_new && details.dims != 0) {
    const auto operands = operands_of(details, index.trace.names);
    entry->second = {operator_cost(index.name_of(op), operands),
                     index.trace.names.intern(shapes_text(operands))};
  }
  return entry->second;
}

const OperatorCalls::Call* OperatorCalls::call_of(std::size_t work) const {
  return work_calls_[work] == no_range ? nullptr : &calls_[work_calls_[work]];
}

// Only the kernel's name tells whether FP32 inputs were multiplied as TF32.
Reading OperatorCalls::peak_of(const Call& call) const {
  const OperatorCost& cost = call.form->cost;
  const bool is_tf32 = cost.is_product && cost.precision == Precision::Fp32 && call.uses_tensor_cores;
  return chip_->peak_flops(is_tf32 ? Precision::Tf32 : cost.precision);
}

Sol OperatorCalls::sol_of(const Call& call) const {
  const OperatorCost& cost = call.form->cost;
  return {seconds_at(cost.flops, peak_of(call)).times(100 * 1e9 / call.ns),
          seconds_at(cost.bytes, chip_->peak_bytes_per_s()).times(100 * 1e9 / call.ns)};
}

RangeId OperatorCalls::gemm_around(RangeId op) const {
  const CallTree& tree = events_->index->tree;
  for (int depth = 0; depth < 8 && op != no_range && tree[op].kind == RangeKind::Operator; ++depth) {
    if (is_gemm(events_->index->name_of(op))) return op;
    op = tree.parent(op);
  }
  return no_range;
}

// A product's kernels include those of the operators inside it, such as the copy of its bias.
void OperatorCalls::write_gemms(GpuProfile& profile) {
  if (!profile.recorded.shapes) return;
  auto& [count, flops, ns] = profile.gemm;
  count = flops = ns = 0.0;
  std::set<RangeId> counted;
  for (const Call& call : calls_) {
    const RangeId gemm = gemm_around(call.op);
    const Reading own = gemm == no_range ? Reading{} : form_of(gemm).cost.flops;
    if (!own) continue;
    ns = ns + call.ns;
    if (!counted.insert(gemm).second) continue;
    count = count + 1.0;
    flops = flops + own;
  }
}

void OperatorCalls::write_to(GpuProfile& profile) {
  TraceIndex& index = *events_->index;
  std::map<NameId, std::pair<Sum, std::map<NameId, Sum>>> sums;
  double with_operator_ns = 0;
  for (const Call& call : calls_) {
    auto& [all, by_shape] = sums[index.tree[call.op].name];
    all.add(call, peak_of(call));
    by_shape[call.form->shapes].add(call, peak_of(call));
    with_operator_ns += call.ns;
  }
  for (const auto& [name, sum] : sums) {
    OperatorRow row{sum.first.result(*chip_, index.places), std::string{index.trace.names[name]}, {}};
    std::unordered_map<NameId, double> times;
    for (const auto& [shapes, own] : sum.second) {
      if (shapes != 0) times[shapes] = own.ns();
    }
    for (const NameId shapes : longest_first(times) | std::views::keys | std::views::take(max_listed_shapes))
      row.by_shape.emplace_back(sum.second.at(shapes).result(*chip_, index.places)).shapes =
          index.trace.names[shapes];
    if (!times.empty()) row.shapes = row.by_shape.front().shapes;
    if (times.size() > 1) row.shapes += fmt::format(", and {} more", times.size() - 1);
    profile.operators.push_back(std::move(row));
  }
  std::ranges::stable_sort(profile.operators, std::greater{}, &OperatorRow::ns);
  profile.without_operator_pct = 100 * (profile.kernel_ns - with_operator_ns) / profile.kernel_ns;
  write_gemms(profile);
}

}  // namespace gpusol::profiling
