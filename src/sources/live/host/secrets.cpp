#include "sources/live/host/secrets.hpp"

#include <unistd.h>

#include <array>
#include <utility>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

constexpr std::string_view mask = "***";

bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.'; }
bool is_quote(char c) { return c == '"' || c == '\''; }

// By the name's end, so that --hf-token is a secret and --max-tokens, --tokenizer and --token-file are not.
bool names_secret(std::string_view name) {
  const std::string lower = lower_case(name);
  const auto last_word = std::string_view{lower}.substr(lower.find_last_of("-_.") + 1);
  const auto ends_with = [&](std::string_view end) { return last_word.ends_with(end); };
  constexpr auto ends = std::to_array<std::string_view>({"token", "secret", "password", "passwd",
                                                         "passphrase", "apikey", "accesskey", "secretkey",
                                                         "credential", "credentials", "authorization"});
  constexpr auto words = std::to_array<std::string_view>({"key", "keys", "pass", "auth", "sig", "signature"});
  return std::ranges::any_of(ends, ends_with) || std::ranges::contains(words, last_word);
}

bool is_known_token(std::string_view word) {
  constexpr auto prefixes =
      std::to_array<std::string_view>({"hf_", "sk-", "ghp_", "github_pat_", "glpat-", "nvapi-", "xoxb-"});
  return word.size() >= 24 && std::ranges::any_of(word, [](char c) { return c >= 'A' && c <= 'Z'; }) &&
         std::ranges::any_of(prefixes, [word](auto prefix) { return word.starts_with(prefix); });
}

// `text` starts at a value.
void mask_value(std::string_view& text, std::string& result) {
  if (!text.empty() && is_quote(text.front())) {
    const char quote = text.front();
    text.remove_prefix(1);
    take_until(text, quote);
  } else {
    if (take_prefix(text, "Bearer ") || take_prefix(text, "Basic ")) take_while(text, is_space);
    take_while(text, [](char c) { return !is_space(c); });
  }
  result += mask;
}

// `text` starts after "://". A password can itself hold '@' or '/', so the last '@' ends it.
void mask_url_password(std::string_view& text, std::string& result) {
  const auto url = text.substr(0, text.find_first_of(" \t\n"));
  const auto at = url.rfind('@');
  if (at == std::string_view::npos) return;
  const auto user = url.substr(0, std::min(at, url.find(':')));
  if (user.contains('/')) return;
  // A lone user name is often a token.
  result.append(user.size() < at ? url.substr(0, user.size() + 1) : "").append(mask);
  text.remove_prefix(at);
}

// One argument, which may be a whole shell command, a URL or JSON.
void mask_inside(std::string_view text, std::string& result) {
  while (!text.empty()) {
    const auto name = take_while(text, is_name_character);
    result += is_known_token(name) ? mask : name;
    if (take_prefix(text, "://")) {
      mask_url_password(text, result += "://");
      continue;
    }
    auto value = text;
    take_while(value, is_quote);
    const bool assigned = take_prefix(value, "=") || take_prefix(value, ":");
    const bool spaced = !take_while(value, is_space).empty();
    const bool is_option = name.starts_with('-') && spaced && !value.starts_with("--");
    if (!value.empty() && ((names_secret(name) && (assigned || is_option)) || (name == "Bearer" && spaced))) {
      result += text.substr(0, text.size() - value.size());
      mask_value(text = value, result);
    } else if (!text.empty()) {
      result += text.front();
      text.remove_prefix(1);
    }
  }
}

// Some programs take a secret that only its place tells: `wandb login KEY` and `curl -u USER:PASSWORD`.
class PlacedSecrets {
 public:
  // The next argument or word, with any such secret masked.
  std::string masked(std::string_view word) {
    const bool names_user = std::exchange(awaits_user_, false);
    if (word == "&&" || word == "||" || word == "|" || word == ";") program_ = Program::Other;
    if (program_ == Program::WandbLogin && !word.empty() && !word.starts_with('-') && !word.contains("://")) {
      if (word.ends_with(';')) program_ = Program::Other;
      return std::string{mask};
    }
    if (program_ == Program::Curl) {
      const bool is_short = word.size() > 1 && word[0] == '-' && word[1] != '-';
      const bool is_long = word.starts_with("--user") || word.starts_with("--proxy-user");
      awaits_user_ = word == "--user" || word == "--proxy-user" || (is_short && to_lower(word.back()) == 'u');
      const bool has_user = names_user || (is_long && !word.starts_with("--user-agent")) ||
                            (is_short && to_lower(word[1]) == 'u');
      if (has_user && word.contains(':')) return std::string{word.substr(0, word.find(':') + 1)}.append(mask);
    }
    if (base_name(word) == "curl") program_ = Program::Curl;
    if (base_name(word) == "wandb") program_ = Program::Wandb;
    if (word == "login" && program_ == Program::Wandb) program_ = Program::WandbLogin;
    return std::string{word};
  }

 private:
  enum class Program : std::uint8_t { Other, Curl, Wandb, WandbLogin };

  Program program_ = Program::Other;
  bool awaits_user_ = false;
};

// An argument that may be a whole shell command. Quotes keep a word together.
std::string with_placed_secrets_masked(std::string_view text) {
  PlacedSecrets secrets;
  std::string result;
  while (!text.empty()) {
    result += take_while(text, is_space);
    char quote = 0;
    std::size_t size = 0;
    for (; size < text.size() && (quote != 0 || !is_space(text[size])); ++size) {
      if (text[size] == quote) {
        quote = 0;
      } else if (quote == 0 && is_quote(text[size])) {
        quote = text[size];
      }
    }
    result += secrets.masked(text.substr(0, size));
    text.remove_prefix(size);
  }
  return result;
}

}  // namespace

void drop_arguments(std::string& command) { command.resize(std::min(command.size(), command.find(' '))); }

void drop_arguments_of_others(Frame& frame) {
  // Only root can have been started by sudo. Anyone else could set that variable to any name.
  static const std::string caller =
      ::geteuid() == 0 && !variable("SUDO_USER").empty() ? variable("SUDO_USER") : user_name(::geteuid());
  for (Process& process : frame.processes) {
    const bool is_of_job = frame.job && process.workload == frame.job->workload;
    if (!is_of_job && process.user != caller) drop_arguments(process.command);
  }
}

std::string masked_command(std::string_view arguments, char separator) {
  PlacedSecrets placed;
  std::string result;
  std::string secret_option;
  bool first_value = false;
  while (!arguments.empty()) {
    const std::string argument = with_placed_secrets_masked(placed.masked(take_until(arguments, '\0')));
    if (!result.empty()) result += separator;
    // vLLM takes several keys after one option.
    const bool further_key = secret_option.contains("api") && !argument.starts_with('-');
    if ((std::exchange(first_value, false) && !argument.starts_with("--")) || further_key) {
      result += mask;
      continue;
    }
    std::string_view rest = argument;
    const auto name = take_while(rest, is_name_character);
    const bool is_secret_option = name.starts_with('-') && names_secret(name);
    first_value = is_secret_option && rest.empty();
    secret_option = first_value ? name : "";
    if (is_secret_option && rest.starts_with('=')) {
      result.append(name).append("=").append(mask);
    } else {
      mask_inside(argument, result);
    }
  }
  return std::string{trim(result)};
}

}  // namespace gpusol
