#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/notices.hpp"
#include "sources/logs/log_file.hpp"
#include "sources/logs/log_paths.hpp"

namespace gpusol {

/// Any number of logs and recordings, joined by time, with SOL and the other derived figures.
/// docs/logs.md says when two files are taken to be about the same GPU.
class JoinedLogs final : public FrameSource {
 public:
  /// Each path is a file, a folder or a shell pattern.
  static Result<std::unique_ptr<JoinedLogs>> open(const std::vector<std::string>& paths, LogOptions options);

  explicit JoinedLogs(LogOptions options) : options_{std::move(options)} {}

  Result<bool> next(Frame& frame) override;

  /// Complete once `next` has returned false.
  [[nodiscard]] Notices notices() const;

  /// The stored bytes read so far, and their total. That is 0 if any file is a pipe.
  [[nodiscard]] InputState progress() const { return progress_; }

 private:
  struct Machine;
  struct Member {
    std::string path, name;
    std::unique_ptr<LogFile> file;  ///< Null after its end, and before its start if it is one of many.
    Notices notices;                ///< Once it has ended.
    Frame head;
    Frame latest;  ///< Of a server's log: the last one before `head`.
    std::uint64_t position = 0;
    bool is_regular = false, has_rows = false, is_snapshot = false;
    bool finished = false;
    bool started = false;
    std::string columns;         ///< Equal for files that hold the same figures.
    bool has_twin = false;       ///< Neither it nor another file of the same figures names its machine.
    std::string node;            ///< The name that it was given for that reason.
    bool follows_other = false;  ///< Without times, it starts at the end of another file.
    Member* follower = nullptr;
    Machine* machine = nullptr;
    Time::duration shift{};
  };
  /// A machine that twins are about.
  struct Machine {
    const Member* latest;  ///< The file that started last.
    int reading = 0;       ///< Its files that have not ended.
    Time last;
  };
  /// One GPU in the files with the same figures.
  struct Coverage {
    Time until;
    const Member* member;  ///< That had its last sample.
    Seconds step{};
  };
  using Queue = std::set<std::pair<Time, Member*>>;

  Result<> add_member(const LogPath& path, bool may_skip);
  void relate_members();
  void enqueue(Member& member);
  void start(Member& member);
  [[nodiscard]] bool repeats_file(const Member& member, const Member& earlier) const;
  Result<> advance(Member& member);
  Result<> take_head(Member& member, Frame& frame);
  void drop_covered_time(const Member& member, Frame& frame);
  Result<> merge_beside(const Member& first, Frame& frame);
  Result<> add_logged_servers(Frame& frame);
  void add_notes_on_files(Notices& notices) const;

  LogOptions options_;
  bool has_many_ = false;
  bool lacks_times_ = false;
  std::vector<Member> members_;
  std::vector<Member> server_logs_;             ///< Beside logs of GPUs, these only add to those frames.
  Queue queue_;                                 ///< The members that have a head, by its time.
  std::map<std::string, Queue> queue_of_node_;  ///< Those of them that can be merged.
  std::map<std::string, std::deque<Machine>> machines_;                        ///< By columns.
  std::map<std::string, std::unordered_map<std::string, Coverage>> coverage_;  ///< By columns and GPU.
  std::map<std::pair<std::string, int>, std::string> uuids_;                   ///< By node and index.
  InputState progress_;
  Frame other_;

  std::vector<std::pair<std::string, std::string>>
      continuations_;                 ///< A file, and the one that it goes on from.
  std::vector<std::string> skipped_;  ///< The errors of the files that are no logs.
  std::size_t empty_ = 0, named_twice_ = 0;
  std::uint64_t samples_repeated_ = 0;
};

}  // namespace gpusol
