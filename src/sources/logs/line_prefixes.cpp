#include "sources/logs/line_prefixes.hpp"

#include <array>
#include <vector>

#include "base/regex.hpp"
#include "base/strings.hpp"
#include "sources/logs/columns/header_words.hpp"

namespace gpusol {
namespace {

// The groups are `node`, `rank`, `time`, and `line` for a wrapping that has an end too.
constexpr auto prefix_patterns = std::to_array<std::string_view>({
    // A spreadsheet that took the whole line for one cell.
    R"re(^"(?<line>[^"]*[,;\t][^"]*)"[,;]*\s*$)re",
    // `ts`, Python's logging, docker and kubectl with --timestamps, the kubelet's files, and the journal.
    R"(^\[?(?<time>(?>[A-Z][a-z]{2} [A-Z][a-z]{2} +\d+ [\d:]{8}(?: [AP]M)?(?: [A-Z]{3,4})? \d{4})"
    R"(|(?:[A-Z][a-z]{2} +\d+ |\d\d?[ -][A-Z][a-z]{2}[ -]\d{4} |\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T_])?\d\d?:\d\d:\d\d(?:\.\d+|,\d{3}(?=[ \]]))?)"
    R"((?: [AP]M)?(?:Z| ?[+-]\d\d:?\d\d| UTC| [A-Z]{2,3}T\b)?|1\d{9}(?:\.\d+)?))\]?)"
    R"((?: std(?:out|err) [FP]| (?<node>[\w.-]+) [\w./@-]+\[\d+\]:|[ :|-]+\[?(?:INFO|DEBUG|WARNING)\]?)?)"
    R"((?::| [|-](?= ))?\s(?=\s*[^\s,;]))",
    R"(^\[pod/(?<node>[^/\]]+)/[^\]]*\] )",                              // kubectl logs --prefix
    R"(^(?<node>[A-Za-z][\w.-]*) +\| (?=[|+[]|[^|]*$))",                 // docker compose
    R"(^ *(?<rank>\d{1,5}):(?: |$))",                                    // srun --label
    R"(^\[\d+,(?<rank>\d+)\]<std(?:out|err)>: ?)",                       // Open MPI's mpirun --tag-output
    R"(^\[(?:rank|default)?(?<rank>\d+)\](?:: ?| )(?![^|]+\|[^|]+C,))",  // MPICH and torchrun, but not
                                                                         // gpustat's index
    R"(^(?<node>[A-Za-z][\w.-]*):(?: |$))",                              // pdsh and clush
});
constexpr unsigned kinds_without_node = 0b11;

std::vector<Regex>& prefix_regexes() {
  thread_local std::vector<Regex> compiled = [] {
    std::vector<Regex> all;
    all.reserve(prefix_patterns.size());
    for (const auto pattern : prefix_patterns) all.push_back(Regex::compile(pattern).value());
    return all;
  }();
  return compiled;
}

// "Timestamp: …", "GPU0: …" and "power: 90 W" start like a line from pdsh.
bool could_name_machine(std::string_view name) {
  if (std::ranges::any_of(name, is_digit)) return !name.starts_with("GPU") || !is_digits(name.substr(3));
  const HeaderWords words = words_of(name);
  return name == lower_case(name) && (words.has_unknown || words.tags == 0);
}

// Removes each of `kinds` at most once, and returns those that it found. They can stand in any order.
unsigned remove_prefixes(std::string_view& line, unsigned kinds, bool checks_names, PrefixFacts& facts) {
  auto& regexes = prefix_regexes();
  unsigned found = 0;
  for (std::size_t kind = 0; kind < regexes.size() && found != kinds;) {
    Regex& regex = regexes[kind];
    const unsigned bit = 1U << kind++;
    if ((kinds & ~found & bit) == 0 || line.empty() || !regex.search(line)) continue;
    const auto node = regex.group("node");
    if (checks_names && !node.empty() && !could_name_machine(node)) continue;
    if (!node.empty()) facts.node = node;
    if (const auto rank = regex.group("rank"); !rank.empty() && facts.node.empty())
      facts.node.assign("rank").append(rank);
    if (const auto time = regex.group("time"); !time.empty()) facts.time = time;
    const auto inner = regex.group("line");
    line = inner.empty() ? line.substr(regex.group(0).size()) : inner;
    found |= bit;
    kind = 0;
  }
  return found;
}

}  // namespace

LinePrefixes LinePrefixes::of(std::string_view line) {
  LinePrefixes prefixes;
  PrefixFacts unused;
  prefixes.kinds_ = remove_prefixes(line, ~0U, true, unused);
  return prefixes;
}

LinePrefixes LinePrefixes::naming_nodes() const {
  LinePrefixes prefixes;
  prefixes.kinds_ = kinds_ & ~kinds_without_node;
  return prefixes;
}

std::string_view LinePrefixes::strip(std::string_view line, PrefixFacts& facts) const {
  facts.node.clear();
  facts.time = {};
  if (!empty()) remove_prefixes(line, kinds_, false, facts);
  return line;
}

}  // namespace gpusol
