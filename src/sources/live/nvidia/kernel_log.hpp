#pragma once

#include "base/line_buffer.hpp"
#include "model/frame.hpp"
#include "os/fs/file.hpp"

namespace gpusol::nvidia {

/// The Xid errors in the kernel's log, which unlike NVML has those from before gpusol started. It takes
/// /dev/kmsg, or a file that `dmesg` wrote since the last boot.
class KernelLog {
 public:
  explicit KernelLog(std::string path) : path_{std::move(path)}, file_{open_without_blocking(path_)} {}

  /// Adds the new ones to a frame that has its GPUs, and says among its sources whether the log is read. The
  /// first call goes back a day. An error that NVML reports too ends up as one event.
  void add_to(Frame& frame);

 private:
  struct Xid {
    Seconds since_boot;
    std::string pci_address;
    int number;
  };

  /// An Xid that only NVML or only the log has reported so far.
  struct Report {
    std::string number, gpu;
    bool is_from_log;
    int frames_left;
  };

  void read_line(std::string_view line, std::vector<Xid>& found);
  std::vector<Xid> read_new();
  bool was_reported(const Event& event, bool is_from_log);

  std::string path_;
  SystemResult<Fd> file_;
  LineBuffer lines_;
  std::vector<Report> unmatched_;
  bool has_undated_xid_ = false;
};

}  // namespace gpusol::nvidia
