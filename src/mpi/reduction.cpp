// execute_tasks across ranks: a finish whose calls are batches of tasks, balanced by lifelines (Saraswat and others,
// PPoPP 2011).
//
// Invariant: an idle rank has one request standing with each of the ranks 1, 2, 4 and so on below it, and sends nothing
// else. A rank remembers a request until it has tasks to give. At the start every request is taken as made.
#include <algorithm>
#include <spdag/finish.hpp>
#include <spdag/mpi/execute_tasks.hpp>
#include <spdag/scheduler.hpp>

#include "mpi/finish_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class reduction_state final : public finish_state, private lifelines {
 public:
  reduction_state(const mpi::team& its_members, const reduction_request& request)
      : finish_state(its_members, "execute_tasks"), request_(request) {
    // Any worker may have to send its tasks to another rank.
    if (is_funneled() && team.size > 1 && worker_count() > 1) team.refuse(id, several_workers);
    for (int distance = 1; distance < team.size; distance *= 2) hungry_.push_back((team.rank + distance) % team.size);
    attention_ = !hungry_.empty();
  }

  /// An empty batch stands for the first task. As a call, it leaves the finish free to poll.
  void start() {
    const mpi_guard guard = lock_mpi();
    if (team.rank == 0) send_counted(0, message_kind::call, 0, {});
  }

 private:
  // The farthest rank comes first and gets the oldest tasks, since it has the most ranks to pass them on to.
  void serve(function_ref<void(std::string&)> encode_batch) override {
    for (mpi_guard guard = lock_mpi();;) {
      throw_if_failed();
      if (hungry_.empty()) return;
      const int rank = hungry_.back();
      hungry_.pop_back();
      guard.unlock();
      std::string batch;
      encode_batch(batch);
      guard.lock();
      batch.empty() ? hungry_.push_back(rank) : send_counted(rank, message_kind::call, 0, batch);
      attention_ = !hungry_.empty() || error;
      if (batch.empty()) return;
    }
  }

  void receive(held_message message) override {
    if (message.header.kind == message_kind::hunger) {
      hungry_.push_back(message.sender);
      attention_ = true;
      return;
    }
    if (message.header.kind == message_kind::call && message.header.type == 0 && message.sender != team.rank)
      answered_.push_back(message.sender);
    finish_state::receive(std::move(message));
  }

  void perform(const held_message& call) override {
    if (call.header.type != 0) return finish_state::perform(call);
    mpi::decoder in(call.payload);
    spdag::finish([&] { call.payload.empty() ? request_.run_first(*this) : request_.run_batch(*this, in); });
  }

  void on_idle() override {
    for (const int rank : std::exchange(answered_, {})) team.send(rank, {message_kind::hunger, 0, id, 0}, {});
  }

  void on_failure() noexcept override { attention_ = true; }

  const reduction_request& request_;
  std::vector<int> hungry_;
  std::vector<int> answered_;
};

}  // namespace

std::string run_mpi_pool(const mpi::team& members, const reduction_request& request) {
  {
    reduction_state state(members, request);
    state.run([&] { state.start(); });
  }
  return agreement(members, "execute_tasks").agree(request.encode_partial, request.add);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
