#include "commands/common/last_frames.hpp"

#include <map>

#include "sources/source_log.hpp"

namespace gpusol {

CommandResult<> print_last_frames(const SourceOptions& source, const Thresholds& thresholds, const Log& log,
                                  std::string_view separator, const FrameDescriber& describe) {
  std::map<std::string, Frame> last_of_node;
  LiveAnalyzer analyzer{thresholds};
  const auto notices = for_each_frame(source, log, true, [&](const Frame& frame) {
    last_of_node[frame.node] = frame;
    analyzer.add(frame);
    return CommandResult<>{};
  });
  if (!notices) return error_of(notices);
  log_notices(log, *notices);

  std::string text;
  for (const auto& [node, frame] : last_of_node) {
    if (!text.empty()) text += separator;
    text += describe(frame, analyzer);
  }
  return print_result(text);
}

}  // namespace gpusol
