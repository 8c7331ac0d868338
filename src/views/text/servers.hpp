#pragma once

#include "analysis/ceiling/endpoints.hpp"
#include "views/text/sentences.hpp"

// An inference server in words, for the terminal, the screen and the page alike.
namespace gpusol {

/// What it is, its load and its ceilings. `readings` are the moment's, or means, and `gpus` names its GPUs.
std::vector<Fact> server_facts(const Server& server, const ServerReadings& readings,
                               const ServerCeiling* ceiling, std::string_view gpus);

/// For each server of a frame, or of a whole run.
std::vector<std::vector<Fact>> server_facts(const Frame& frame, std::span<const ServerCeiling> ceilings);
std::vector<std::vector<Fact>> server_facts(const Report& report);

/// Null if it has none.
const ServerCeiling* ceiling_for(const Server& server, std::span<const ServerCeiling> ceilings);

/// With an empty line between the servers.
std::string servers_text(const std::vector<std::vector<Fact>>& servers);

std::string endpoints_text(const Endpoints& endpoints);

}  // namespace gpusol
