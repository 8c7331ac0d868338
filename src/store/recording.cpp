#include "store/recording.hpp"

#include <sys/stat.h>

#include <array>

#include "base/strings.hpp"

namespace gpusol {
namespace {

struct Existing {
  std::string start;
  bool ends_with_line = true;
  bool cut_off = false;
};

Result<Existing> read_through(const std::string& path, std::size_t start_size) {
  auto input = Input::open(path);
  if (!input) return error_of(input);
  Existing existing;
  std::array<char, 64U << 10U> chunk;
  for (;;) {
    const auto size = input->read(chunk);
    if (!size) return error_of(size);
    if (*size == 0) break;
    existing.start.append(chunk.data(), std::min(*size, start_size - existing.start.size()));
    existing.ends_with_line = chunk.at(*size - 1) == '\n';
  }
  existing.cut_off = input->state().cut_off;
  return existing;
}

}  // namespace

bool starts_recording(std::string_view text) {
  // Another program may have written the frames again with other spacing or order.
  const auto line = take_until(text = trim(text), '\n');
  return line.starts_with('{') && line.contains(R"("frame")") && line.contains(R"("type")");
}

Result<Appendable> open_to_append(const std::string& path, std::string_view first_bytes) {
  if (path.ends_with(".gz"))
    return failure("cannot write to {}: gpusol compresses with zstd. End the name in .zst", path);
  auto output = Output::append_to(path);
  if (!output) return error_of(output);
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return Appendable{.output = std::move(*output), .is_new = true};
  }

  const auto existing = read_through(path, first_bytes.size());
  if (!existing) return failure("cannot add to {}: {}", path, existing.error());
  const bool stored_plain = read_file(path, first_bytes.size()) == existing->start;
  const bool is_new = existing->start.empty();
  if (!is_new && (existing->start != first_bytes || stored_plain == path.ends_with(".zst"))) {
    return failure("cannot add to {}: it holds something else, and is left as it is. Choose another name",
                   path);
  }
  if (existing->cut_off) {
    return failure(
        "cannot add to {}: its compressed data is cut off. It can still be read. Choose another name", path);
  }
  if (!existing->ends_with_line) {
    if (const auto written = output->write("\n"); !written) return error_of(written);
  }
  return Appendable{.output = std::move(*output), .is_new = is_new};
}

Result<bool> RecordingReader::next(Frame& frame) {
  while (const auto line = lines_->next()) {
    if (trim(line->text).empty()) continue;
    const auto impossible = parser_.parse(line->text, frame);
    if (impossible) {
      if (*impossible > 0) issues_->count(LeftOut::OutOfRange, line->number, *impossible);
      keep_time_rising(frame, line->number);
      if (frame.job) runs_[frame.node].number(*frame.job);
      for (const Gpu& gpu : frame.gpus) {
        gpus_.insert(std::hash<std::string>{}(gpu.id));
        for (const Slice& slice : gpu.slices) gpus_.insert(std::hash<std::string>{}(slice.id));
      }
      if (std::max(gpus_.size(), clocks_.size()) <= max_gpus_in_file) return true;
      return failure("line {}: it names over {} GPUs or nodes, the most that one file may. Split it",
                     line->number, max_gpus_in_file);
    }
    if (impossible.error() == FrameParser::Failure::TooLarge)
      return failure("line {} holds more than one reading may have, which is {}. Check what wrote it",
                     line->number, FrameParser::limits());
    if (impossible.error() == FrameParser::Failure::NewerSchema) {
      return failure(
          "line {} was recorded by a newer gpusol, in a format that this one does not know. Upgrade gpusol",
          line->number);
    }
    issues_->count(line->ended ? LeftOut::MalformedRow : LeftOut::CutOff, line->number);
  }
  return false;
}

void RecordingReader::keep_time_rising(Frame& frame, std::uint64_t line) {
  NodeClock& clock = clocks_[frame.node];
  if (frame.time + clock.shift < clock.last) {
    issues_->count(LeftOut::ClockJump, line);
    clock.shift = clock.last + to_duration(frame.interval) - frame.time;
  }
  frame.time += clock.shift;
  for (auto& event : frame.events) event.time += clock.shift;
  clock.last = frame.time;
}

}  // namespace gpusol
