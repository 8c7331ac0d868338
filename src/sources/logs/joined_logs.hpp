#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/notices.hpp"
#include "sources/logs/log_file.hpp"

namespace gpusol {

/// Any number of logs and recordings, joined by time, with SOL and the other derived figures.
/// docs/logs.md says when two files are taken to be about the same GPU.
class JoinedLogs final : public FrameSource {
 public:
  static Result<std::unique_ptr<JoinedLogs>> open(const std::vector<std::string>& paths, LogOptions options);

  explicit JoinedLogs(LogOptions options) : options_{std::move(options)} {}

  Result<bool> next(Frame& frame) override;

  /// Complete once `next` has returned false.
  [[nodiscard]] Notices notices() const;

  /// The stored bytes read so far, and their total. That is 0 if any file is a pipe.
  [[nodiscard]] InputState progress() const;

 private:
  struct Member {
    std::unique_ptr<LogFile> file;
    Frame head;
    Frame latest;  ///< Of a server's log: the last one before `head`.
    bool finished = false;
    bool started = false;
    std::string columns;            ///< Equal for files that hold the same figures.
    bool has_twin = false;          ///< Neither it nor another file of the same figures names its machine.
    std::string node;               ///< The name that it was given for that reason.
    bool continued = false;         ///< A later file took over that name.
    const Member* after = nullptr;  ///< Without times, the file whose end it follows.
    Time last;
    Time::duration shift{};
  };

  void relate_members();
  Member* earliest();
  void start(Member& member);
  Result<> take_head(Member& member, Frame& frame);

  Result<> add_logged_servers(Frame& frame);

  LogOptions options_;
  std::vector<Member> members_;
  std::vector<Member> server_logs_;  ///< Beside logs of GPUs, these only add to those frames.
  std::map<std::pair<std::string, int>, std::string> uuids_;  ///< By node and index.
  std::vector<Note> notes_;
  Frame other_;
};

}  // namespace gpusol
