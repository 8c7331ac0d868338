#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "model/rollup.hpp"

namespace gpusol {

/// A yes or no as a signal, whose mean is then a share of time.
inline Reading flag(bool raised) { return raised ? 100.0 : 0.0; }

struct Span {
  Time from = Time::max();
  Time to = Time::min();

  [[nodiscard]] bool empty() const { return from > to; }
  [[nodiscard]] Seconds length() const { return empty() ? Seconds{} : to - from; }

  void add(const Span& other) {
    from = std::min(from, other.from);
    to = std::max(to, other.to);
  }

  [[nodiscard]] Span within(const Span& other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
};

/// Some of `Size` signals over one interval. Only those with a value are listed, so the few columns
/// of a log cost no more than they must.
template <std::size_t Size>
class Sample {
 public:
  struct Entry {
    std::size_t signal;
    double value;
  };

  Sample(Time end, Seconds interval)
      : span{end - std::chrono::duration_cast<Time::duration>(interval), end}, weight{interval} {}

  /// Each signal at most once.
  void set(std::size_t signal, Reading reading) {
    if (reading) entries_[count_++] = {signal, *reading};
  }

  [[nodiscard]] std::span<const Entry> entries() const { return {entries_.data(), count_}; }

  Span span;
  Seconds weight;

 private:
  std::array<Entry, Size> entries_;
  std::size_t count_ = 0;
};

/// The first `Size` signals over any number of samples, which need not be next to each other.
template <std::size_t Size>
struct SignalStats {
  Span span;
  Seconds covered{};
  std::uint64_t samples = 0;
  std::array<Rollup, Size> signals;

  template <std::size_t Listed>
  void add(const Sample<Listed>& sample) {
    span.add(sample.span);
    covered += sample.weight;
    ++samples;
    for (const auto& [signal, value] : sample.entries()) {
      if (signal < Size) signals[signal].add(value, sample.weight);
    }
  }

  void add(const SignalStats& other) {
    span.add(other.span);
    covered += other.covered;
    samples += other.samples;
    for (std::size_t signal = 0; signal < Size; ++signal) signals[signal].add(other.signals[signal]);
  }

  [[nodiscard]] bool empty() const { return samples == 0; }
  [[nodiscard]] Seconds sample_length() const {
    return empty() ? Seconds{} : covered / static_cast<double>(samples);
  }
  [[nodiscard]] Reading mean(std::size_t signal) const { return signals.at(signal).mean(); }

  /// The signal's integral over time.
  [[nodiscard]] double total(std::size_t signal) const {
    return mean(signal).value_or(0) * signals.at(signal).covered().count();
  }
};

}  // namespace gpusol
