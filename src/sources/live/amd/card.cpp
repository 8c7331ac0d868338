#include "sources/live/amd/card.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>

#include "base/strings.hpp"

namespace gpusol::amd {
namespace {

// The names are libdrm's, which the table of peaks goes by.
constexpr auto instincts = std::to_array<std::pair<unsigned, std::string_view>>({{0x738C, "MI100"},
                                                                                 {0x738E, "MI100"},
                                                                                 {0x7408, "MI250X"},
                                                                                 {0x740C, "MI250X/MI250"},
                                                                                 {0x740F, "MI210"},
                                                                                 {0x74A0, "MI300A"},
                                                                                 {0x74A1, "MI300X"},
                                                                                 {0x74A2, "MI308X"},
                                                                                 {0x74A5, "MI325X"},
                                                                                 {0x74A8, "MI308X HF"},
                                                                                 {0x74A9, "MI300X HF"},
                                                                                 {0x74B5, "MI300X VF"},
                                                                                 {0x75A0, "MI350X"},
                                                                                 {0x75A3, "MI355X"},
                                                                                 {0x75B0, "MI350X VF"},
                                                                                 {0x75B3, "MI355X VF"}});

std::string_view instinct_model(unsigned device_id) {
  const auto* found = std::ranges::find(instincts, device_id, &decltype(instincts)::value_type::first);
  return found != instincts.end() ? found->second : "";
}

}  // namespace

KernelFile Card::file(std::string_view name) const {
  auto text = read_file(folder + std::string{name}, 1U << 20U);
  if (!text && (text.error() == EPERM || text.error() == EBUSY)) return KernelFile{Missing::Stalled};
  return !text && text.error() == EINVAL ? KernelFile{Missing::NotSupported} : KernelFile{std::move(text)};
}

std::string Card::name() const {
  if (is_instinct()) return fmt::format("AMD Instinct {}", instinct_model(device_id));
  if (const KernelFile board = file("product_name"); !trim(board.text()).empty())
    return std::string{trim(board.text())};
  const KernelFile revision = file("revision");
  auto digits = trim(revision.text());
  take_prefix(digits, "0x");
  const KernelFile list{std::string{"/usr/share/libdrm/amdgpu.ids"}};
  const auto number = to_integer(digits, 16);
  const auto listed =
      number ? rest_of_line(list.text(), fmt::format("{:04X},\t{:02X},", device_id, *number)) : std::nullopt;
  return listed ? std::string{trim(*listed)} : fmt::format("AMD GPU {:04X}", device_id);
}

bool Card::is_instinct() const { return !instinct_model(device_id).empty(); }

bool Card::is_mi200() const { return instinct_model(device_id).starts_with("MI2"); }

bool Card::is_asleep() const { return file("power/runtime_status").text().starts_with("suspend"); }

std::vector<Card> find_cards(const std::string& sysfs) {
  std::vector<Card> cards;
  for (const auto& entry : list_directory(sysfs + "/class/drm")) {
    if (!entry.starts_with("card") || !is_digits(entry.substr(4))) continue;
    // The link goes when the driver lets go, and the GPU can come back under another number.
    Card card{.folder = real_path(fmt::format("{}/class/drm/{}/device", sysfs, entry)) + '/'};
    const KernelFile facts = card.file("uevent");
    const auto fact = [&](std::string_view start) {
      return trim(rest_of_line(facts.text(), start).value_or(""));
    };
    card.pci_address = fact("PCI_SLOT_NAME=");
    card.device_id = to_integer<unsigned>(fact("PCI_ID=1002:"), 16).value_or(0);
    if (fact("DRIVER=") == "amdgpu" && !card.pci_address.empty()) cards.push_back(std::move(card));
  }
  std::ranges::sort(cards, {}, &Card::pci_address);
  return cards;
}

}  // namespace gpusol::amd
