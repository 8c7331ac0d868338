#include "analysis/timeline.hpp"

namespace gpusol {
namespace {

// Half are in use just after widening, which is still one for each column of a sparkline.
constexpr std::size_t bucket_count = 128;

}  // namespace

void Timeline::Bucket::add(const Bucket& other) {
  rollup.add(other.rollup);
  from = std::min(from, other.from);
  to = std::max(to, other.to);
}

void Timeline::widen() {
  std::vector<Bucket> wider((buckets_.size() + 1) / 2);
  for (std::size_t i = 0; i < buckets_.size(); ++i) wider[i / 2].add(buckets_[i]);
  buckets_ = std::move(wider);
  ++width_log2_;
}

void Timeline::add(Time end, Seconds interval, double value) {
  if (buckets_.empty()) origin_ = end;
  const auto offset = static_cast<std::uint64_t>(std::max(end - origin_, Time::duration::zero()).count());
  while (offset >> width_log2_ >= bucket_count) widen();
  const std::size_t index = offset >> width_log2_;
  if (index >= buckets_.size()) buckets_.resize(index + 1);

  Bucket& bucket = buckets_[index];
  bucket.rollup.add(value, interval);
  bucket.from = std::min(bucket.from, end - std::chrono::duration_cast<Time::duration>(interval));
  bucket.to = std::max(bucket.to, end);
}

std::vector<Reading> Timeline::means(Time from, Time to, std::size_t count) const {
  std::vector<Reading> result;
  const auto edge = [&](std::size_t part) {
    return from + to_duration(Seconds{to - from} * static_cast<double>(part) / static_cast<double>(count));
  };
  for (std::size_t part = 0; part < count; ++part) {
    Rollup rollup;
    for (const auto& bucket : buckets_) {
      if (bucket.rollup.empty()) continue;
      const Seconds overlap = std::min(bucket.to, edge(part + 1)) - std::max(bucket.from, edge(part));
      if (overlap > Seconds::zero()) rollup.add(*bucket.rollup.mean(), overlap);
    }
    result.push_back(rollup.mean());
  }
  return result;
}

}  // namespace gpusol
