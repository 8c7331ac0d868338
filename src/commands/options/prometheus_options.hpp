#pragma once

#include <array>

#include "commands/options/source_options.hpp"

namespace gpusol {

inline constexpr auto prometheus_options = std::to_array<Option>({
    {"prometheus", "URL", "Read a fleet's GPUs from Prometheus, or from any store with its query API"},
    setting("select", "SELECTOR", "Read only the series with these labels, as in '{cluster=\"a\"}'"),
    setting("prometheus-token-file", "FILE",
            "A bearer token for Prometheus. GPUSOL_PROMETHEUS_TOKEN can hold it instead"),
    setting("prometheus-login-file", "FILE",
            "A login for Prometheus, as USER:PASSWORD. GPUSOL_PROMETHEUS_LOGIN can hold it instead"),
    setting("prometheus-cert", "FILE", "A client certificate, if Prometheus asks for one"),
    setting("prometheus-key", "FILE", "That certificate's key, unless it is in the same file"),
    {.name = "header",
     .value = "NAME:VALUE",
     .help = "Send this header to Prometheus, as in X-Scope-OrgID:team",
     .repeats = true,
     .is_setting = true},
});

/// The last hour, unless the source's selection says otherwise.
void read_prometheus_options(OptionReader& options, SourceOptions& source);

}  // namespace gpusol
