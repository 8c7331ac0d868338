#include "sources/logs/columns/header_words.hpp"

#include <array>
#include <map>
#include <string>
#include <vector>

#include "base/strings.hpp"

namespace gpusol {
namespace {

struct WordMeaning {
  WordTags tags = 0;
  int weakness = 0;
  std::string_view unit;
  bool takes_number = false;  ///< A number after it is a GPU's.
};

struct WordRow {
  std::string_view words;  ///< Separated by spaces.
  WordMeaning meaning;
};

constexpr auto word_rows = std::to_array<WordRow>({
    {"gpu gpus cuda nvidia card device devices", {.tags = tag::gpu, .takes_number = true}},
    {"graphics board nvml smi nv rocm amd", {tag::gpu}},
    {"gfx gr3d", {tag::gpu | tag::gfx}},
    {"vram fb framebuffer gmem", {tag::gpu | tag::memory}},
    {"mem memory speicher memoria", {tag::memory}},
    {"ram", {tag::memory | tag::maybe_host}},
    {"util utl utils utilization utilisation utilized usage use load busy activity duty residency auslastung "
     "uso",
     {tag::util}},
    {"active", {tag::active}},
    {"used", {tag::used}},
    {"allocated alloc", {tag::used, 3}},
    {"total tot capacity", {tag::total}},
    {"free available avail", {tag::free}},
    {"power pwr wattage leistung potencia", {tag::power}},
    {"limit cap", {tag::limit}},
    {"temp temperature edge temperatur temperatura", {tag::temperature}},
    {"hotspot junction", {tag::temperature, 1}},
    {"clock clocks clk freq frequency", {tag::clock}},
    {"sclk", {tag::gpu | tag::clock}},
    {"mclk", {tag::gpu | tag::memory | tag::clock}},
    {"fan", {tag::fan}},
    {"energy", {tag::energy}},
    {"sm", {tag::gpu | tag::sm}},
    {"occupancy", {tag::occupancy}},
    {"tensor", {tag::gpu | tag::tensor}},
    {"dram", {tag::dram}},
    {"fp16", {tag::fp16}},
    {"fp32", {tag::fp32}},
    {"fp64", {tag::fp64}},
    {"engine", {tag::engine}},
    {"controller ctrl copy", {tag::controller}},
    {"umc", {tag::gpu | tag::memory | tag::controller}},
    {"enc encode encoder", {tag::encoder}},
    {"dec decode decoder", {tag::decoder}},
    {"pcie", {tag::pcie}},
    {"nvlink", {tag::gpu | tag::nvlink}},
    {"rx", {tag::rx}},
    {"tx", {tag::tx}},
    {"throttle", {tag::throttle}},
    {"time timestamp stamp ts t datetime date elapsed epoch unix utc iso runtime wall wallclock monotonic "
     "zeit zeitstempel tiempo tempo",
     {tag::time}},
    {"id idx index", {tag::id}},
    {"name model product", {tag::name}},
    {"max maximum peak", {tag::max}},
    {"cpu disk swap net network battery", {tag::host}},
    {"rss", {tag::host | tag::memory}},
    {"system sys host physical virtual", {tag::maybe_host}},
    {"min minimum std sum delta diff num count proc process processes pid target requested request req "
     "predicted pred estimated expected idle baseline",
     {tag::other}},
    {"core current cur now last value val rate speed draw consumption socket package sensor dedicated "
     "enforced compute pipe gr reasons data stats info metrics cycle per in of degree degrees deg hw overall "
     "fields tags labels",
     {}},
    {"avg average mean", {.weakness = 2}},
    {"instant inst instantaneous chip", {.weakness = 1}},
    {"pct percent percentage perc", {.unit = "%"}},
    {"ratio frac fraction", {.unit = "ratio"}},
    {"b byte bytes", {.unit = "B"}},
    {"kb kib", {.unit = "KiB"}},
    {"mb", {.unit = "MB"}},
    {"megabytes", {.unit = "megabytes"}},
    {"mib", {.unit = "MiB"}},
    {"gb", {.unit = "GB"}},
    {"gib", {.unit = "GiB"}},
    {"w watt watts", {.unit = "W"}},
    {"mw milliwatts", {.unit = "mW"}},
    {"uw", {.unit = "uW"}},
    {"c celsius degc", {.unit = "C"}},
    {"mhz", {.unit = "MHz"}},
    {"ghz", {.unit = "GHz"}},
    {"hz", {.unit = "Hz"}},
    {"j joules", {.unit = "J"}},
    {"mj", {.unit = "mJ"}},
    {"wh", {.unit = "Wh"}},
    {"kwh", {.unit = "kWh"}},
    {"s sec secs second seconds", {.unit = "s"}},
    {"ms millis milliseconds", {.unit = "ms"}},
    {"us", {.unit = "us"}},
    {"ns", {.unit = "ns"}},
    {"mins minute minutes", {.unit = "min"}},
    {"h hour hours", {.unit = "h"}},
    {"days", {.unit = "days"}},
});

// Chinese, Japanese, Korean and Russian. A word stands before those that it starts with.
constexpr auto translations = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"时间戳", "time"},
    {"时间", "time"},
    {"時刻", "time"},
    {"時間", "time"},
    {"시간", "time"},
    {"Время", "time"},
    {"利用率", "util"},
    {"使用率", "util"},
    {"占用率", "util"},
    {"사용률", "util"},
    {"Загрузка", "util"},
    {"使用量", "used"},
    {"使用", "used"},
    {"已用", "used"},
    {"占用", "used"},
    {"사용량", "used"},
    {"可用", "free"},
    {"剩余", "free"},
    {"空闲", "free"},
    {"总量", "total"},
    {"总", "total"},
    {"전체", "total"},
    {"最大", "max"},
    {"峰值", "max"},
    {"当前", "current"},
    {"平均", "mean"},
    {"显存", "vram"},
    {"内存", "memory"},
    {"メモリ", "memory"},
    {"메모리", "memory"},
    {"Память", "memory"},
    {"МБ", "mb"},
    {"温度", "temp"},
    {"온도", "temp"},
    {"Температура", "temp"},
    {"功耗", "power"},
    {"功率", "power"},
    {"消費電力", "power"},
    {"電力", "power"},
    {"전력", "power"},
    {"Мощность", "power"},
    {"系统", "system"},
    {"℃", "c"},
    {"°", ""},
    {"（", "("},
    {"）", ")"},
    {"：", ":"},
    {"，", ","},
});

// Any other foreign word becomes an unknown one, but for a degree sign in brackets, whose bytes go by the
// code page.
std::string in_ascii(std::string_view text) {
  std::string ascii;
  while (!text.empty()) {
    ascii += take_while(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
    if (text.empty()) break;
    const auto* known =
        std::ranges::find_if(translations, [&](const auto& word) { return text.starts_with(word.first); });
    if (known != translations.end()) {
      ascii.append(" ").append(known->second).append(" ");
      text.remove_prefix(known->first.size());
    } else if (ascii.ends_with('[') || ascii.ends_with('(')) {
      take_while(text, [](char c) { return static_cast<unsigned char>(c) >= 0x80; });
    } else {
      ascii += " foreign ";
      text.remove_prefix(1);
    }
  }
  return ascii;
}

const WordMeaning* meaning_of(std::string_view word) {
  static const auto meanings = [] {
    std::map<std::string_view, WordMeaning> all;
    for (const auto& row : word_rows) {
      for (const auto each : split(row.words, ' ')) all.emplace(each, row.meaning);
    }
    return all;
  }();
  const auto found = meanings.find(word);
  return found == meanings.end() ? nullptr : &found->second;
}

// Splits "gpumemusedmb" into known words, the longest first. A single letter can only be the last.
bool split_known_words(std::string_view text, std::vector<std::string_view>& words) {
  constexpr std::size_t longest_word = 13;
  const auto count = words.size();
  while (!text.empty()) {
    auto size = std::min(text.size(), longest_word);
    while (size > 0 && meaning_of(text.substr(0, size)) == nullptr) --size;
    if (size == 0 || (size == 1 && text.size() > 1)) {
      words.resize(count);
      return false;
    }
    words.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return true;
}

std::vector<std::string_view> split_words(std::string_view text) {
  const auto is_alphanumeric = [](char c) { return is_letter(c) || is_digit(c); };
  std::vector<std::string_view> words;
  while (!text.empty()) {
    if (take_while(text, [&](char c) { return !is_alphanumeric(c); }).contains('%'))
      words.emplace_back("pct");
    auto run = take_while(text, is_alphanumeric);
    if (split_known_words(run, words)) continue;
    while (!run.empty()) {
      const auto letters = take_while(run, is_letter);
      if (!split_known_words(letters, words)) words.push_back(letters);
      if (const auto digits = take_while(run, is_digit); !digits.empty()) words.push_back(digits);
    }
  }
  return words;
}

void add_meaning(const WordMeaning& meaning, bool follows_foreign_word, HeaderWords& words) {
  // Such a word can say which part of the memory is meant.
  const bool may_differ = follows_foreign_word && (meaning.tags & tag::memory) != 0;
  if ((meaning.tags & tag::gpu) != 0 && !words.has(tag::gpu) && words.has_unknown && !may_differ) {
    words.has_unknown = false;
    ++words.weakness;
  }
  words.tags |= meaning.tags;
  words.weakness += meaning.weakness;
  if (meaning.unit.empty() || meaning.unit == words.unit) return;
  // A second unit is right only in "bytes_per_s".
  if (!words.unit.empty() && (meaning.unit != "s" || !words.has(tag::rx | tag::tx))) words.has_unknown = true;
  if (words.unit.empty()) words.unit = meaning.unit;
}

}  // namespace

std::string in_english(std::string_view text) {
  const auto is_there = [&](const auto& word) { return word.second.size() > 2 && text.contains(word.first); };
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; }) ||
      std::ranges::none_of(translations, is_there))
    return std::string{text};
  std::string english = in_ascii(text);
  const auto rest = std::ranges::unique(english, [](char a, char b) { return a == ' ' && b == ' '; });
  english.erase(rest.begin(), rest.end());
  return english;
}

HeaderWords words_of(std::string_view header) {
  const std::string text = lower_case(in_ascii(header.substr(0, 200)));
  const auto words = split_words(text);
  HeaderWords result;
  const WordMeaning* before = nullptr;
  for (const auto& word : words) {
    const WordMeaning* meaning = meaning_of(word);
    const auto number = word.size() <= 4 ? to_integer(word) : std::nullopt;
    // A number that ends "gpu_util_1" is a GPU's, but not that of "GPU Fan 1".
    const bool ends_name = &word == &words.back() && result.tags != 0 && !result.has(tag::fan) && !result.gpu;
    // JSON can have an object for each GPU, under its number.
    const bool starts_path =
        word.data() == text.data() && std::string_view{text}.substr(word.size()).starts_with('/');
    if (number && ((before != nullptr && before->takes_number) || ends_name || starts_path)) {
      result.gpu = number;
    } else if (word == "t" && result.has(tag::gpu | tag::memory)) {  // amd-smi has "GPU_T".
      result.tags |= tag::temperature;
    } else if (meaning != nullptr) {
      add_meaning(*meaning, text.contains("foreign"), result);
    } else if (number != 0) {  // amd-smi has "gfx_0_clk".
      result.has_unknown = true;
    }
    before = meaning;
  }
  return result;
}

}  // namespace gpusol
