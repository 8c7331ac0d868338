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
  numbers_added_ = frames_added_ = entries_taken_ = numbers_taken_ = frames_taken_ = 0;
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
  for (const Gpu& gpu : frame.gpus) add_numbers(gpu);
}

// A log fills the same few fields in each row. That it has no others is checked without a branch for each.
void FrameBatch::add_numbers(const Gpu& gpu) {
  constexpr auto unset = std::bit_cast<std::uint64_t>(Reading{});
  const auto bits = std::bit_cast<ReadingBits>(gpu.readings);
  std::uint64_t unusual = 0;
  for (std::size_t at = 0; at < bits.size(); ++at) unusual |= (bits[at] ^ unset) & ~is_usual_[at];
  if (unusual != 0) learn_fields(gpu.readings);

  std::size_t at = numbers_added_;
  numbers_added_ += usual_fields_.size() + 1;
  if (numbers_.size() < numbers_added_) numbers_.resize(2 * numbers_added_);
  for (const GpuField field : usual_fields_)
    numbers_[at++] = {field, std::bit_cast<std::uint64_t>(gpu.readings.*field)};
  numbers_[at] = {nullptr, std::bit_cast<std::uint64_t>(gpu.interval)};
}

void FrameBatch::learn_fields(const GpuReadings& readings) {
  auto marks = std::bit_cast<GpuReadings>(is_usual_);
  const auto learn = [&](GpuField field) {
    if (readings.*field == Reading{} || std::ranges::contains(usual_fields_, field)) return;
    usual_fields_.push_back(field);
    marks.*field = std::bit_cast<Reading>(~std::uint64_t{0});
  };
  for (const auto& metric : gpu_metrics) learn(metric.field);
  learn(&GpuReadings::throttle);
  is_usual_ = std::bit_cast<ReadingBits>(marks);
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
  for (std::size_t at = numbers_taken_; at < std::min(numbers_taken_ + 96, numbers_added_); at += 4)
    __builtin_prefetch(&numbers_[at]);
  return true;
}

}  // namespace gpusol
