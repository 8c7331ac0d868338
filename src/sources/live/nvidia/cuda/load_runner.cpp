#include "sources/live/nvidia/cuda/load_runner.hpp"

#include <thread>

#include "sources/live/nvidia/cuda/cuda_context.hpp"

namespace gpusol::nvidia {
namespace {

using namespace std::chrono_literals;

// Long enough that waiting for a batch costs under 0.2%, and short against a frame.
constexpr auto shortest_batch = 8ms;

struct Order {
  int load = -1;  ///< A place in `known_loads`, or -1 to go on as before.
};

struct Answer {
  FixedText<1024> problem;  ///< With one, the worker exits.
  FixedText<1024> cublas_problem;
  LoadedGpu gpu;
  WorkDone done;
};

// Runs batches until another load is ordered, and returns that order.
Result<Order> keep_running(const CudaContext& bench, const KnownLoad& load, Channel parent) {
  int repeats = 1;
  // The first call of a kind loads its kernel, which says nothing about its speed.
  if (const auto warmed = bench.run(load, repeats); !warmed) return error_of(warmed);
  for (; repeats < 1 << 16; repeats *= 2) {
    const Deadline start = steady_now();
    if (const auto work = bench.run(load, repeats); !work) return error_of(work);
    if (steady_now() - start >= shortest_batch) break;
  }
  Answer answer;
  parent.send(answer);
  for (const Deadline began = steady_now();;) {
    const Deadline start = steady_now();
    const auto batch = bench.run(load, repeats);
    if (!batch) return error_of(batch);
    if (load.pauses) std::this_thread::sleep_for(steady_now() - start);
    answer.done = {answer.done.work + batch->work, steady_now() - began, answer.done.cycles + batch->cycles,
                   answer.done.timed + batch->timed};

    Order order;
    const auto size = parent.receive(order, steady_now());
    if (size == 0U || order.load >= 0) return order;
    if (size) parent.send(answer);
  }
}

Result<> work(std::span<const std::string> arguments, Channel parent) {
  const auto bench = CudaContext::open(arguments[0], arguments[1]);
  if (!bench) return error_of(bench);
  Answer hello{.gpu = {bench->sms(), bench->capability()}};
  hello.cublas_problem.assign(bench->cublas_problem());
  parent.send(hello);

  Result<Order> order;
  std::ignore = parent.receive(*order, Deadline::max());
  while (order && order->load >= 0) order = keep_running(*bench, known_loads.at(order->load), parent);
  return order.transform([](Order) {});
}

void serve(std::span<const std::string> arguments, Channel parent) {
  Answer last;
  last.problem.assign(work(arguments, parent).error_or(""));
  parent.send(last);
}

Result<Answer> answer_of(WorkerProcess& worker) {
  Answer answer;
  const auto size = worker.channel().receive(answer, steady_now() + 60s);
  if (!size) return failure("CUDA gave no answer for a minute. Look at `dmesg`");
  if (size != sizeof answer) return failure("CUDA crashed ({}). Look at `dmesg`", worker.stop());
  if (!answer.problem.view().empty()) return failure("{}", answer.problem.view());
  return answer;
}

}  // namespace

const WorkerEntry load_worker{"--load-worker", 2, serve};

Result<LoadRunner> LoadRunner::start(const std::string& uuid, const std::string& cublas) {
  auto worker = WorkerProcess::start(load_worker, {uuid, cublas});
  if (!worker) return error_of(worker);
  return answer_of(**worker).transform([&](const Answer& hello) {
    LoadRunner runner;
    runner.worker_ = std::move(*worker);
    runner.gpu_ = hello.gpu;
    runner.cublas_problem_ = hello.cublas_problem.view();
    return runner;
  });
}

Result<> LoadRunner::run(const KnownLoad& load) {
  worker_->channel().send(Order{static_cast<int>(&load - known_loads.data())});
  return answer_of(*worker_).transform([](const Answer&) {});
}

Result<WorkDone> LoadRunner::work_done() {
  worker_->channel().send(Order{});
  return answer_of(*worker_).transform([](const Answer& answer) { return answer.done; });
}

}  // namespace gpusol::nvidia
