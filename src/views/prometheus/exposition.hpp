#pragma once

#include <map>
#include <string>

#include "model/metric.hpp"

namespace gpusol::prometheus {

/// Labels as they stand between the braces.
class LabelSet {
 public:
  /// Any bytes may come in. An empty value is no label.
  [[nodiscard]] LabelSet with(std::string_view name, std::string_view value) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Builds Prometheus's text format from samples in any order. A name that ends in "_total" is a counter.
class Exposition {
 public:
  /// A missing value is left out, and so is a series that is there already, which would cost the whole
  /// scrape.
  void add(const std::string& name, std::string_view help, const LabelSet& labels, Reading value,
           bool is_counter = false);

  /// A row of the catalogue, in its base unit.
  void add_keyed(std::string_view prefix, std::string_view key, std::string_view help, const LabelSet& labels,
                 Reading value);

  template <class Owner>
  void add_all(std::string_view prefix, const auto& metrics, const Owner& owner, const LabelSet& labels) {
    for (const Metric<Owner>& metric : metrics)
      add_keyed(prefix, metric.key, metric.help, labels, owner.*metric.field);
  }

  [[nodiscard]] std::string text() const;

 private:
  struct Family {
    std::string heading;
    std::map<std::string, double> series;
  };

  std::map<std::string, Family> families_;
};

}  // namespace gpusol::prometheus
