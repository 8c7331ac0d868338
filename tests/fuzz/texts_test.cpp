// What servers, jobs, drivers, the kernel and users say. A sanitizer's report is the commonest failure here.

#include "analysis/ceiling/roofline.hpp"
#include "base/utf8.hpp"
#include "fuzz/mutator.hpp"
#include "model/catalogue.hpp"
#include "os/net/http_client.hpp"
#include "sources/dcgm/scrape.hpp"
#include "sources/engines/server_totals.hpp"
#include "sources/live/amd/card_reader.hpp"
#include "sources/live/host/host_meter.hpp"
#include "sources/live/host/ports.hpp"
#include "sources/live/host/secrets.hpp"
#include "sources/live/host/workload_tracker.hpp"
#include "sources/live/nvidia/kernel_log.hpp"
#include "sources/live/serving/server_command_line.hpp"
#include "sources/live/serving/sockets.hpp"
#include "sources/models/model_config.hpp"
#include "sources/profiles/py_spy_stacks.hpp"
#include "sources/progress/progress_parser.hpp"
#include "sources/time_bound.hpp"
#include "support/fixture_tree.hpp"

namespace gpusol {
namespace {

using namespace std::string_literals;

void expect_plausible(const GpuReadings& readings) {
  for (const auto& metric : gpu_metrics) {
    const Reading value = readings.*metric.field;
    EXPECT_TRUE(!value || plausible(value, metric.unit)) << metric.key << " is " << *value;
  }
}

/// Damages each file in turn, with the others whole.
void fuzz_tree(const FixtureTree::Files& files, const std::function<bool(const Roots&)>& read) {
  const FixtureTree tree{files};
  for (const auto& [name, content] : files) {
    if (content.starts_with("-> ")) continue;
    fuzz({content}, 20, [&](const std::string& text) {
      tree.write({{name, text}});
      return read(tree.roots());
    });
    tree.write({{name, content}});
  }
}

TEST(Fuzzed, Scrapes) {
  fuzz({sample_file("dcgm.prom")}, 500, [](const std::string& text) {
    const Scrape scrape = parse_scrape(text);
    for (const auto& [id, gpu] : scrape) expect_plausible(gpu.card);
    return !scrape.empty();
  });
  fuzz({sample_file("vllm.prom")}, 500,
       [](const std::string& text) { return parse_server_scrape(text).engine == "vllm"; });
}

TEST(Fuzzed, ModelConfigs) {
  const std::string common =
      R"("hidden_size":4096,"intermediate_size":14336,"num_hidden_layers":32,"vocab_size":128000,"num_attention_heads":32,"torch_dtype":"bfloat16"})";
  fuzz(
      {R"({"model_type":"mistral","num_key_value_heads":8,"sliding_window":4096,"quantization_config":{"quant_method":"awq","bits":4},)" +
           common,
       R"({"model_type":"deepseek_v3","n_routed_experts":64,"num_experts_per_tok":6,"n_shared_experts":2,"moe_intermediate_size":1408,"first_k_dense_replace":1,)"
       R"("kv_lora_rank":512,"q_lora_rank":1536,"qk_rope_head_dim":64,"qk_nope_head_dim":128,"v_head_dim":128,)" +
           common,
       R"({"model_type":"nemotron_h","hybrid_override_pattern":"ME*-","mamba_num_heads":64,"mamba_head_dim":64,"ssm_state_size":128,"n_groups":8,"conv_kernel":4,)"
       R"("n_routed_experts":8,"num_experts_per_tok":2,"time_step_limit":[0,Infinity],"quantization_config":{"quant_algo":"NVFP4","ignore":["re:.*q_proj$","backbone.layers.0.*"]},)" +
           common},
      500, [](const std::string& text) {
        const auto model = parse_model_config({text});
        if (!model) return false;
        EXPECT_GT(training_cost(model->shape, 1024).mfu_pct(1000, 1000), 0);
        const auto ceiling =
            ceiling_of({.model = *model, .gpu = {1000, 0, 0, 0, 1e5, 1000, 100}}, {100, 100});
        EXPECT_TRUE(!ceiling || std::isfinite(ceiling->typical.output_tokens_per_s));
        return true;
      });
}

TEST(Fuzzed, PythonStacks) {
  const auto event = [](std::string_view kind, std::string_view name, std::string_view file, int time_us) {
    return fmt::format(
        R"({{"args":{{"filename":"{}","line":7}},"name":"{}","ph":"{}","pid":5,"tid":9,"ts":{}}})", file,
        name, kind, time_us);
  };
  fuzz({fmt::format("[{},{},{},{}]", event("B", "thread (5): MainThread", "", 10),
                    event("B", "load", "a.py", 10), event("E", "load", "a.py", 900),
                    event("B", "step", "a.py", 900))},
       300, [](const std::string& text) {
         const auto sampled = profiling::read_py_spy_stacks(text, {});
         return sampled && !sampled->stacks.empty() && sampled->stacks[0].is_main_thread &&
                sampled->stacks[0].times.size() == 1;
       });
}

TEST(Fuzzed, CommandLines) {
  fuzz({"python\0-m\0vllm.entrypoints.openai.api_server\0--model=a/b\0--tensor-parallel-size\0"s +
        "8\0--max-num-seqs=64\0--api-key\0k\0http://u:p@h/\0{\"token\":\"t\"}\0"s},
       1000, [](const std::string& text) {
         const ServerCommandLine launch{text};
         EXPECT_THAT(masked_command(text), Not(HasSubstr("\0"s)));
         return launch.engine() == "vllm" && launch.model() == "a/b" &&
                launch.settings().tensor_parallel == 8.0;
       });
}

TEST(Fuzzed, Progress) {
  const auto lines = [](std::string_view format) {
    std::string text;
    for (int step = 1; step < 5; ++step) text += fmt::format(fmt::runtime(format), step) + '\n';
    return text;
  };
  fuzz({lines("iter {}: loss 3.1, time 250.5ms, mfu 9%"), lines(" 1%|#  | {}/90 [00:30<01:00,  4.00it/s]"),
        lines("\n 1%|#  | {0}/4 [00:0{0}<01:00,  1.00s/it]\x1b[A\nEpoch 0/1 ━╺ {0}/9 0:00:0{0} • 0:00:01 "
              "0.97it/s"),
        lines("[rank3]:2026-01-05 10:00:0{0} step: {0} loss: 4.1 tps: 12,500"),
        lines("step:{0}/99 train_time:{0}00ms step_avg:nanms"),
        lines(" [2026-01-05 10:00:0{0}] iteration {0}/ 50 | elapsed time per iteration (ms): 500.0 | global "
              "batch size: 64 |")},
       100, [](const std::string& text) {
         auto parser = ProgressParser::open("", TimeZone{}).value();
         ProgressSum sum;
         const auto add = [&sum](const StepReport& report, std::optional<Time>) { sum.add(report); };
         for (const auto line : split(text, '\n')) parser.read(line, std::nullopt, add);
         parser.finish(add);
         const auto progress = sum.take();
         if (!progress) return false;
         EXPECT_GE(progress->readings.step_time_s.value_or(0), 0);
         return true;
       });
}

TEST(Fuzzed, WhatUsersType) {
  fuzz({"1h30m", "-2.5d", "2026-01-05 10:00:01.5+02:00", "5 Jan 2026 1:00 PM", "1767607200"}, 300,
       [](const std::string& text) {
         return parse_time_bound(text, {}, Time{std::chrono::years{56}}).has_value();
       });
  fuzz({"https://[::1]:8079/a/b", "node1:9400"}, 500, [](const std::string& text) {
    const auto url = parse_url(text, {"localhost", 80, ""}, true);
    if (!url) return false;
    EXPECT_GT(url->port, 0);
    EXPECT_LT(url->port, 65'536);
    EXPECT_THAT(url->text(), Not(HasSubstr("\n")));
    return true;
  });
  fuzz({"na\xc3\xafve \xe6\x97\xa5\xe6\x9c\xac 1"}, 500, [](const std::string& text) {
    EXPECT_THAT(printable(text), Not(HasSubstr("\x1b")));
    return !shortened(text, 5).empty();
  });
}

TEST(Fuzzed, TheKernelsLog) {
  const auto now_s = std::chrono::floor<std::chrono::seconds>(steady_now().time_since_epoch()).count();
  fuzz({fmt::format(
           "4,9,{0}000000,-;NVRM: Xid (PCI:0000:1a:00): 48, pid=7\n[{0}.0] NVRM: Xid (0000:1a:00): 79, x\n",
           now_s)},
       300, [](const std::string& text) {
         const FixtureTree tree{{{"proc", text}}};
         Frame frame{.time = wall_clock_now(), .gpus = {{.pci_address = "00000000:1A:00.0"}}};
         nvidia::KernelLog{tree.roots().procfs}.add_to(frame);
         for (const Event& event : frame.events) EXPECT_LE(event.time, frame.time);
         return frame.events.size() == 2;
       });
}

TEST(Fuzzed, TheHostsFiles) {
  const std::string job = "sys/fs/cgroup/system.slice/slurmstepd.scope/job_7/";
  const std::string port = "sys/class/infiniband/mlx5_0/ports/1/";
  fuzz_tree({{"proc/stat", "cpu  10 0 5 100 1 0 0 0 0 0\ncpu0 10 0 5 100 1 0 0 0 0 0\n"},
             {"proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: 400 kB\n"},
             {"proc/net/dev", "a\nb\n  eth0: 100 1 0 0 0 0 0 0 200 2 0 0 0 0 0 0\n"},
             {"proc/diskstats", " 8 0 sda 1 0 80 0 1 0 160 0 0 0 0\n"},
             {"proc/pressure/cpu", "some avg10=0.00 avg60=0.00 avg300=0.00 total=1000\n"},
             {"proc/net/tcp",
              "sl\n 0: 0100007F:1F40 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 812 1\n"},
             {"proc/fd/3", "-> socket:[812]"},
             {"proc/100/stat",
              "100 (a b) S 1 100 100 0 -1 0 0 0 0 0 50 10 0 0 20 0 1 0 777 1000 250 0 0 0 0 0 0 0 0 0 0 0 0 "
              "0 0 0 0 0 0 0 0\n"},
             {"proc/100/status", "Uid:\t0\t0\t0\t0\n"},
             {"proc/100/cmdline", "python\0train.py\0"s},
             {"proc/100/cgroup", "0::/system.slice/slurmstepd.scope/job_7/step_0\n"},
             {"proc/101/stat",
              "101 (c) S 1 101 101 0 -1 0 0 0 0 0 50 10 0 0 20 0 1 0 778 1000 250 0 0 0 0 0 0 0 0 0 0 0 0 0 "
              "0 0 0 0 0 0 0\n"},
             {"proc/101/cgroup",
              "4:memory:/kubepods/burstable/pod0a1b2c3d-1111-2222-3333-444444444444/0123456789abcdef\n"},
             {"sys/fs/cgroup/cgroup.controllers", "cpu memory io\n"},
             {job + "cpu.stat", "usage_usec 500\nnr_periods 10\nnr_throttled 2\n"},
             {job + "cpu.max", "200000 100000\n"},
             {job + "cpuset.cpus.effective", "0-3,8\n"},
             {job + "memory.current", "4096\n"},
             {job + "io.stat", "8:0 rbytes=10 wbytes=20\n"},
             {port + "state", "4: ACTIVE\n"},
             {port + "rate", "400 Gb/sec (4X NDR)\n"},
             {port + "counters/port_rcv_data", "77\n"}},
            [](const Roots& roots) {
              HostMeter host{roots};
              WorkloadTracker workloads{roots};
              Frame frame;
              for (int round = 0; round < 2; ++round) {
                frame = {.gpus = {{}},
                         .processes = {{.pid = 100, .gpus = {{}}}, {.pid = 101, .gpus = {{}}}},
                         .host = host.read(Seconds{1})};
                workloads.update(frame, Seconds{1}, host.disks(), true);
              }
              return frame.host.memory_total_bytes && frame.workloads.size() == 2 &&
                     read_ports(roots.sysfs).size() == 1 &&
                     listeners_of(roots.procfs).value_or(std::vector<Listener>{}).size() == 1;
            });
}

TEST(Fuzzed, AmdgpusFiles) {
  const std::string card = "sys/class/drm/card0/device/";
  const std::string node = "sys/class/kfd/kfd/topology/nodes/1/";
  const auto table = [](char version) { return "\xa0\x08\x01"s + version + std::string(2204, '\x01'); };
  for (const char version : {'\x03', '\x05', '\x07'}) {
    fuzz({table(version)}, 300, [](const std::string& text) {
      return amd::read_metrics_table(KernelFile{SystemResult<std::string>{text}}).readings.power_w == 257.0;
    });
  }
  fuzz_tree(
      {{card + "uevent", "DRIVER=amdgpu\nPCI_ID=1002:744C\nPCI_SLOT_NAME=0000:40:00.0\n"},
       {card + "gpu_metrics", table('\x07')},
       {card + "pp_dpm_pcie", "0: 2.5GT/s, x1 78Mhz\n1: 16.0GT/s, x16 619Mhz *\n"},
       {card + "pp_dpm_sclk", "0: 500Mhz\n1: 2660Mhz *\n"},
       {card + "hwmon/hwmon1/power1_average", "36000000\n"},
       {card + "ras/umc_err_count", "ue: 0\nce: 3\n"},
       {card + "ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : R\n"},
       {node + "gpu_id", "7\n"},
       {node + "properties", "domain 0\nlocation_id 16384\n"},
       {"sys/class/kfd/kfd/proc/100/vram_7", "4096\n"},
       {"proc/101/fd/3", "-> /dev/dri/renderD128"},
       {"proc/101/fdinfo/3",
        "drm-pdev:\t0000:40:00.0\ndrm-client-id:\t5\ndrm-memory-vram:\t2048 KiB\ndrm-engine-gfx:\t5 ns\n"}},
      [](const Roots& roots) {
        const auto cards = amd::find_cards(roots.sysfs);
        if (cards.empty()) return false;
        const auto reader = std::make_unique<amd::CardReader>(cards.front(), 0, roots);
        reader->read(1);
        const GpuMessage& message = reader->read(2);
        expect_plausible(message.readings);
        return message.process_count == 2;
      });
}

}  // namespace
}  // namespace gpusol
