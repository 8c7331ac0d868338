#pragma once

#include "agent/settings.hpp"
#include "os/net/http_session.hpp"

namespace gpusol {

/// Who may ask an agent for what. docs/agent.md gives the reasons.
class Access {
 public:
  /// `settings` must outlive it. `is_loopback` is of the address that it listens on.
  Access(const AccessSettings& settings, bool is_loopback);

  /// Why a request may come from a web page elsewhere. Empty if it cannot.
  [[nodiscard]] std::string foreign_origin(const HttpRequest& request) const;

  [[nodiscard]] bool may_read(const HttpRequest& request) const;
  [[nodiscard]] bool may_see_arguments(const HttpRequest& request) const;
  [[nodiscard]] bool may_pause(const HttpRequest& request) const;

 private:
  const AccessSettings* settings_;
  bool checks_host_;
  bool procfs_hides_others_;
  std::vector<std::string> own_names_;
};

}  // namespace gpusol
