#include "sources/logs/frame_batch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <ranges>
#include <utility>

#include "base/strings.hpp"

namespace gpusol {
namespace {

// These two look at all that a FrameAssembler fills.
bool has_only_gpus(const Frame& frame) {
  return frame.workloads.empty() && frame.events.empty() &&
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

void FrameBatch::add_whole(Frame& frame, Form form) {
  if (frames_added_ == frames_.size()) frames_.emplace_back();
  std::swap(frames_[frames_added_++], frame);
  entries_.emplace_back(form);
}

void FrameBatch::add(Frame& frame, Frame& model) {
  // Where nodes take turns, no frame is like the one before.
  if (!has_only_gpus(frame) || (frame.node != model.node && !model.gpus.empty())) {
    add_whole(frame, Form::Whole);
    return;
  }
  if (!differs_only_in_numbers(frame, model)) {
    model = frame;
    add_whole(frame, Form::Model);
    return;
  }
  entries_.emplace_back(Form::Numbers, frame.time, frame.interval);
  for (Gpu& gpu : frame.gpus) take_numbers(gpu);
}

// A log fills the same few fields in each row. Once those are emptied, one comparison shows that it has no
// others.
void FrameBatch::take_numbers(Gpu& gpu) {
  static constexpr GpuReadings none;
  std::array<Number, gpu_metrics.size() + 2> numbers;
  Number* end = numbers.data();
  const auto take = [&](GpuField field) {
    *end++ = {field, std::bit_cast<std::uint64_t>(std::exchange(gpu.readings.*field, Reading{}))};
  };
  std::ranges::for_each(usual_fields_, take);
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): readings are equal only if their bits are.
  if (std::memcmp(&gpu.readings, &none, sizeof none) != 0) {
    const auto take_if_set = [&](GpuField field) {
      if (gpu.readings.*field != Reading{}) take(usual_fields_.emplace_back(field));
    };
    for (const auto& metric : gpu_metrics) take_if_set(metric.field);
    take_if_set(&GpuReadings::throttle);
  }
  *end++ = {nullptr, std::bit_cast<std::uint64_t>(gpu.interval)};
  numbers_.insert(numbers_.end(), numbers.data(), end);
}

bool FrameBatch::take(Frame& frame, Frame& model) {
  if (entries_taken_ == entries_.size()) return false;
  const Entry& entry = entries_[entries_taken_++];
  if (entry.form != Form::Numbers) {
    std::swap(frame, frames_[frames_taken_++]);
    if (entry.form != Form::Model) return true;
    model = frame;
    for (Gpu& gpu : model.gpus) gpu.readings = {};
    return true;
  }
  frame = model;
  frame.time = entry.time;
  frame.interval = entry.interval;
  auto number = numbers_.begin() + static_cast<std::ptrdiff_t>(numbers_taken_);
  for (Gpu& gpu : frame.gpus) {
    for (; number->field != nullptr; ++number)
      gpu.readings.*number->field = std::bit_cast<Reading>(number->bits);
    gpu.interval = std::bit_cast<Seconds>(number++->bits);
  }
  numbers_taken_ = number - numbers_.begin();
  // The other core wrote them, so the next frame's are fetched while this one is used.
  for (std::size_t at = numbers_taken_; at < std::min(numbers_taken_ + 96, numbers_.size()); at += 4)
    __builtin_prefetch(&numbers_[at]);
  return true;
}

}  // namespace gpusol
