#include "sources/logs/frame_batch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "base/strings.hpp"

namespace gpusol {
namespace {

// These two look at all that a FrameAssembler fills.
bool has_only_gpus(const Frame& frame) {
  return frame.workloads.empty() && frame.events.empty() && frame.servers.empty() &&
         std::ranges::all_of(frame.gpus, [](const Gpu& gpu) { return gpu.slices.empty(); });
}

bool differs_only_in_numbers(const Frame& frame, const Frame& model) {
  return frame.clock == model.clock && frame.node == model.node &&
         std::ranges::equal(frame.gpus, model.gpus, [](const Gpu& a, const Gpu& b) {
           return same_text(a.id, b.id) && same_text(a.name, b.name) && a.index == b.index &&
                  same_text(a.pci_address, b.pci_address) && same_text(a.label, b.label) &&
                  a.state == b.state && a.sol_source == b.sol_source &&
                  a.throttle_unlogged == b.throttle_unlogged;
         });
}

}  // namespace

void FrameBatch::clear() {
  entries_.clear();
  numbers_.clear();
  frames_added_ = entries_taken_ = numbers_taken_ = frames_taken_ = 0;
}

void FrameBatch::add_whole(RawFrame& round, Form form) {
  if (frames_added_ == frames_.size()) frames_.emplace_back();
  std::swap(frames_[frames_added_++], round);
  entries_.emplace_back(form);
}

void FrameBatch::add(RawFrame& round, RawFrame& model) {
  const Frame& frame = round.frame;
  // Where nodes take turns, no frame is like the one before.
  if (!has_only_gpus(frame) || (frame.node != model.frame.node && !model.series.empty())) {
    add_whole(round, Form::Whole);
    return;
  }
  if (!differs_only_in_numbers(frame, model.frame)) {
    model = round;
    add_whole(round, Form::Model);
    return;
  }
  entries_.emplace_back(Form::Numbers, frame.time, round.line);
  for (const Gpu& gpu : frame.gpus) {
    std::array<Number, gpu_metrics.size() + 2> numbers;
    Number* end = numbers.data();
    const auto add_reading = [&](GpuField field) {
      if (gpu.readings.*field != Reading{})
        *end++ = {field, std::bit_cast<std::uint64_t>(gpu.readings.*field)};
    };
#pragma GCC unroll 128
    for (const auto& metric : gpu_metrics) add_reading(metric.field);
    add_reading(&GpuReadings::throttle);
    *end++ = {};
    numbers_.insert(numbers_.end(), numbers.data(), end);
  }
}

bool FrameBatch::take(RawFrame& round, RawFrame& model) {
  if (entries_taken_ == entries_.size()) return false;
  const Entry& entry = entries_[entries_taken_++];
  if (entry.form != Form::Numbers) {
    std::swap(round, frames_[frames_taken_++]);
    if (entry.form == Form::Model) model = round;
    return true;
  }
  // Frames go round, so this one has most likely been such a copy before.
  Frame& frame = round.frame;
  if (!has_only_gpus(frame) || !differs_only_in_numbers(frame, model.frame)) frame = model.frame;
  frame.time = entry.time;
  round.line = entry.line;
  round.series = model.series;
  auto number = numbers_.begin() + static_cast<std::ptrdiff_t>(numbers_taken_);
  for (Gpu& gpu : frame.gpus) {
    static constexpr GpuReadings none;
    gpu.readings = none;
    for (; number->field != nullptr; ++number)
      gpu.readings.*number->field = std::bit_cast<Reading>(number->bits);
    ++number;
  }
  numbers_taken_ = number - numbers_.begin();
  // The other core wrote them, so the next frame's are fetched while this one is used.
  for (std::size_t at = numbers_taken_; at < std::min(numbers_taken_ + 96, numbers_.size()); at += 4)
    __builtin_prefetch(&numbers_[at]);
  return true;
}

}  // namespace gpusol
