#pragma once

#include <initializer_list>

#include "model/serving.hpp"

namespace gpusol {

/// What a process's command line says about an inference server. It can hold a key, so no part of it is
/// kept but the values that are asked for.
class ServerCommandLine {
 public:
  /// Arguments that end in NUL, as in /proc.
  explicit ServerCommandLine(std::string_view arguments);

  /// The engine that this command starts, or nothing.
  [[nodiscard]] std::string_view engine() const;

  /// The engine whose worker has renamed itself so, or nothing.
  [[nodiscard]] std::string_view engine_of_title() const;

  /// The value of the last of these options. Dashes and underscores count alike.
  [[nodiscard]] std::string option(std::initializer_list<std::string_view> names) const;

  [[nodiscard]] bool is_ollama() const;

  [[nodiscard]] std::string model() const;
  [[nodiscard]] std::string quantization() const;
  [[nodiscard]] ServerSettings settings() const;

 private:
  std::vector<std::string> words_;
};

/// With data-parallel attention, SGLang counts all its GPUs as tensor parallel, and its limit on requests
/// over all. This makes them those of one group. The older --enable-dp-attention takes the groups from
/// --dp-size.
void split_attention(ServerSettings& settings, bool by_old_flag, Reading attention_groups);

/// 0 for an engine without one.
int usual_port(std::string_view engine);

/// What a server's option for quantization does to a model's weights. Most only repeat what its config says.
std::optional<Storage> weights_by_option(std::string_view quantization, std::string_view data_type);

}  // namespace gpusol
