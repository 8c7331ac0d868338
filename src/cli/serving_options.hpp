#pragma once

#include <array>

#include "cli/command.hpp"

namespace gpusol::cli {

inline constexpr auto server_options = std::to_array<Option>({
    {.name = "server",
     .value = "URL",
     .help = "Also read this inference server. Can be repeated",
     .repeats = true,
     .is_setting = true},
    setting("no-discovery", "", "Do not look for servers among the GPUs' processes"),
    setting("server-key-file", "FILE",
            "The key for servers that want one. GPUSOL_SERVER_KEY can hold it instead"),
});

inline constexpr auto model_options = std::to_array<Option>({
    {"model", "MODEL", "A config.json, its folder, or a name in the Hugging Face cache"},
    {.name = "peaks",
     .value = "LIST",
     .help = "Describe a GPU: name=NAME,bf16_tflops=N,memory_gb=N,dram_gb_per_s=N. Can be repeated",
     .repeats = true,
     .is_setting = true},
});

Result<> read_server_options(const Arguments& arguments, ServingOptions& options);
Result<> read_model_options(const Arguments& arguments, Request& request);

Result<Storage> parse_storage(std::string_view text);

}  // namespace gpusol::cli
