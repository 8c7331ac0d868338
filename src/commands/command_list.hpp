#pragma once

#include "commands/command.hpp"

// Every command, in the order of the help. Each is defined in the file of its name.
// clang-format off
#define GPUSOL_COMMANDS \
  top_command, \
  status_command, \
  stream_command, \
  run_command, \
  report_command, \
  profile_command, \
  compare_command, \
  mark_command, \
  attach_command, \
  ceiling_command, \
  size_command, \
  endpoints_command, \
  usage_command, \
  plan_command, \
  serve_command, \
  health_command, \
  pause_command, \
  doctor_command, \
  verify_command
// clang-format on

namespace gpusol {

extern const Command GPUSOL_COMMANDS;

}  // namespace gpusol
