#include "sources/dcgm/scrape.hpp"

#include "base/strings.hpp"
#include "sources/dcgm/fields.hpp"
#include "sources/dcgm/labels.hpp"

namespace gpusol {

Scrape parse_scrape(std::string_view text) {
  Scrape scrape;
  while (!text.empty()) {
    const auto line = take_until(text, '\n');
    const auto sample = is_dcgm_name(line) ? parse_exposition_line(line) : std::nullopt;
    if (!sample) continue;
    const DcgmOrigin origin = dcgm_origin(sample->labels);
    if (origin.uuid.empty()) continue;
    ScrapedGpu& gpu = scrape[std::string{origin.uuid}];
    const DcgmField* field = find_dcgm_field(sample->name);
    if (field == nullptr || !field->name.starts_with("PROF_")) continue;

    const auto raw = to_number(sample->value);
    const GpuMetric& metric = gpu_metrics.at(gpu_metric_index(field->field));
    Reading value = raw ? plausible(*raw * field->scale, metric.unit) : Missing::OutOfRange;
    if (raw && is_dcgm_blank(*raw)) value = Missing::NotSupported;
    (origin.instance_id ? gpu.slices[*origin.instance_id] : gpu.card).*field->field = value;
  }
  return scrape;
}

}  // namespace gpusol
