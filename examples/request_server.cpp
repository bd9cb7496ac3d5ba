// A server and its client in one process. Requests come down a channel, and each is an urgent job with a time-out. They
// share the workers with batch work that would otherwise fill them all.
#include <algorithm>
#include <cstdio>
#include <spdag/spdag.hpp>
#include <thread>

#include "support/command_line.hpp"

namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

struct request {
  int number;
  steady::time_point sent;
};

void compute_for(steady::duration time) {
  for (const auto end = steady::now() + time; steady::now() < end;) {
  }
}

/// Returns the latency in milliseconds.
double answer(const request& asked) {
  if (asked.number % 100 == 99) spdag::sleep_for(1h);  // It waits for a backend that has stopped answering.
  if (asked.number % 10 == 0) spdag::blocking([] { std::this_thread::sleep_for(100us); });  // It reads a file.
  compute_for(50us);
  return std::chrono::duration<double, std::milli>(steady::now() - asked.sent).count();
}

std::vector<spdag::future<double>> serve(spdag::channel<request>& incoming) {
  std::vector<spdag::future<double>> replies;
  while (const std::optional<request> next = incoming.pop()) {
    replies.push_back(spdag::submit(answer, *next));  // It has the priority of this job.
    replies.back().cancel_after(500ms);
  }
  return replies;
}

int send_requests(int count) {
  spdag::task_group batch;  // Its destructor cancels the loops.
  for (int job = 0; job < 4; ++job)
    batch.run([] { spdag::parallel_for(0L, 1L << 40, [](long /*item*/) { compute_for(20us); }); });

  const auto incoming = std::make_shared<spdag::channel<request>>(64);
  auto server = spdag::submit(spdag::priority::high, [incoming] { return serve(*incoming); });
  auto due = steady::now();
  for (int number = 0; number < count; ++number) {
    spdag::sleep_until(due += 1ms);
    incoming->push(request{number, steady::now()});
  }
  incoming->close();

  std::vector<double> latencies;
  int timed_out = 0;
  for (spdag::future<double>& reply : server.get()) {
    try {
      latencies.push_back(reply.get());
    } catch (const spdag::cancelled&) {
      ++timed_out;
    }
  }
  std::printf("%zu answered, %d timed out\n", latencies.size(), timed_out);
  if (latencies.empty()) return 1;
  std::sort(latencies.begin(), latencies.end());
  for (const std::size_t percent : {50U, 90U, 99U, 100U})
    std::printf("%3zu%% within %.3f ms\n", percent, latencies[(latencies.size() * percent + 99) / 100 - 1]);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  int count = 2000;
  example::command_line line(
      "request_server", "[REQUESTS]\nServes 1,000 requests a second behind batch work, and prints their latencies.");
  line.operand(example::number("REQUESTS", count, 1, 1'000'000));
  return line.run(argc, argv, [&] { return send_requests(count); });
}
