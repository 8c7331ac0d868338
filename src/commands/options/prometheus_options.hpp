#pragma once

#include <array>

#include "commands/options/source_options.hpp"

namespace gpusol {

inline constexpr auto prometheus_options = std::to_array<Option>({
    {"prometheus", "URL", "Read a fleet from Prometheus, or anything with its query API"},
    setting("select", "SELECTOR", R"(Only the series with these labels, as in '{cluster="a"}')"),
    setting("prometheus-token-file", "FILE", "A bearer token. GPUSOL_PROMETHEUS_TOKEN can hold it instead"),
    setting("prometheus-login-file", "FILE", "USER:PASSWORD. GPUSOL_PROMETHEUS_LOGIN can hold it instead"),
    setting("prometheus-cert", "FILE", "A client certificate, for a server that asks for one"),
    setting("prometheus-key", "FILE", "Its key, unless that is in the same file"),
    {.name = "header",
     .value = "NAME:VALUE",
     .help = "Send it this header, such as X-Scope-OrgID. Can be repeated",
     .repeats = true,
     .is_setting = true},
});

/// The last hour, unless the source's selection says otherwise.
void read_prometheus_options(OptionReader& options, SourceOptions& source);

}  // namespace gpusol
