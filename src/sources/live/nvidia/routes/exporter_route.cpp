#include "sources/live/nvidia/routes/exporter_route.hpp"

#include <unistd.h>

#include <mutex>
#include <thread>

#include "os/net/http_client.hpp"
#include "sources/dcgm/scrape.hpp"
#include "sources/live/nvidia/routes/route.hpp"

namespace gpusol::nvidia {
namespace {

using namespace std::chrono_literals;

constexpr auto timeout = 3s;
constexpr auto pause = 1s;
constexpr std::size_t max_bytes = 16U << 20U;

class ExporterRoute final : public Route {
 public:
  explicit ExporterRoute(Url url) : url_{std::move(url)} {}

  void fetch() {
    auto scrape = http_get(url_, timeout, max_bytes).transform(parse_scrape);
    const std::scoped_lock lock{mutex_};
    scrape_ = std::move(scrape);
    fetched_at_ = steady_now();
  }

  void read(const WantedGpu& gpu, RouteReply& reply) override {
    const std::scoped_lock lock{mutex_};
    const std::string where = "dcgm-exporter at " + url_.text();
    // A name look-up has no time limit.
    if (!scrape_ || steady_now() - fetched_at_ > pause + (2 * timeout)) {
      reply.fail(
          {Missing::ReadFailed, fmt::format("{} cannot be read: {}. Check that it runs, and --dcgm-url",
                                            where, scrape_.error_or("no answer"))});
      return;
    }
    const auto found = scrape_->find(gpu.uuid.view());
    if (found == scrape_->end()) {
      reply.fail(
          {Missing::NotInSource,
           where + " does not list this GPU's UUID. Point --dcgm-url at the exporter of this machine"});
      return;
    }
    reply.readings = found->second.card;
    bool any_counters = has_counters(reply.readings);
    for (const auto& [id, readings] : found->second.slices) {
      if (reply.slice_count < max_slices)
        reply.slices.at(reply.slice_count++) = {.instance_id = id, .readings = readings};
      any_counters = any_counters || has_counters(readings);
    }
    if (!any_counters) {
      reply.fail({Missing::NotInSource,
                  where + " has no profiling fields for this GPU. Add DCGM_FI_PROF_PIPE_TENSOR_ACTIVE, "
                          "_PIPE_FP32_ACTIVE, _SM_ACTIVE and _DRAM_ACTIVE to its counters file, and give it "
                          "CAP_SYS_ADMIN"});
    }
  }

 private:
  Url url_;
  std::mutex mutex_;
  Result<Scrape> scrape_;
  Deadline fetched_at_;
};

// A thread does the fetching, so that a slow exporter holds up no frame.
void serve_scrapes(std::span<const std::string> arguments, Channel parent) {
  ExporterRoute route{parse_url(arguments[0], {}).value_or(Url{})};
  route.fetch();
  std::thread{[&route] {
    for (;;) {
      std::this_thread::sleep_for(pause);
      route.fetch();
    }
  }}.detach();
  serve_route(route, parent);
  ::_exit(0);  // The thread still uses the route.
}

}  // namespace

const WorkerEntry exporter_worker{"--exporter-worker", 1, serve_scrapes};

}  // namespace gpusol::nvidia
