#pragma once

#include <csignal>
#include <initializer_list>

namespace gpusol {

template <class Signals = std::initializer_list<int>>
sigset_t set_of(const Signals& signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  return set;
}

}  // namespace gpusol
