#pragma once

#include <expected>
#include <memory>
#include <string>
#include <string_view>

#include "base/json_writer.hpp"
#include "model/frame.hpp"

// The frame's JSON form, which is also the recording format (docs/formats.md).
namespace gpusol {

inline constexpr int frame_schema = 1;

/// Writes the frame's members into an open object, so that a caller can add its own.
void write_frame_members(JsonWriter& json, const Frame& frame);

/// The same without readings, processes or a job: only what history has readings of.
void write_frame_identity(JsonWriter& json, const Frame& frame);

/// The members that say which workload it is, without its readings.
void write_workload_identity(JsonWriter& json, const Workload& workload);

/// The members that say which server it is and how it is set up, without its readings.
void write_server_identity(JsonWriter& json, const Server& server);

void write_model(JsonWriter& json, const Model& model);

void write_source_status(JsonWriter& json, const SourceStatus& source);

/// Reads frames back. Members that it does not know are ignored, and absent ones are missing.
class FrameParser {
 public:
  enum class Failure : std::uint8_t { NoFrame, NewerSchema, TooLarge };

  /// What a frame may have, in words.
  static std::string limits();

  FrameParser();
  ~FrameParser();
  FrameParser(const FrameParser&) = delete;
  FrameParser& operator=(const FrameParser&) = delete;

  /// Returns the number of impossible values that were made missing.
  std::expected<std::size_t, Failure> parse(std::string_view line, Frame& frame);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpusol
