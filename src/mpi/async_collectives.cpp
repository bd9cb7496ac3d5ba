// The asynchronous collectives. Each is one reduction, which also finds any mismatch or bad argument. A broadcast and
// an all_gather reduce by concatenation. An all_to_all reduces nothing, and then sends its blocks straight to their
// ranks, which by then are known to expect them.
#include <spdag/mpi/collectives.hpp>

#include "mpi/team_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

std::string type_in(std::string_view function_name) {
  const std::size_t equals = function_name.find("= ");
  if (equals == std::string_view::npos) return std::string(function_name);
  return std::string(function_name.substr(equals + 2, function_name.size() - equals - 3));
}

std::string describe(const collective_request& request) {
  const std::string of_type = " of " + type_in(request.type);
  switch (request.kind) {
    case collective_kind::broadcast:
      return "broadcast" + of_type + " from rank " + std::to_string(request.root);
    case collective_kind::all_reduce:
      return "all_reduce" + of_type;
    case collective_kind::all_gather:
      return "all_gather" + of_type;
    case collective_kind::all_to_all:
      return "all_to_all" + of_type;
    case collective_kind::barrier:
      break;
  }
  return "barrier";
}

/// A rank with a bad argument still takes part, so that the others hear of it and later calls match.
collective::contribution contribute(const team_state& team, const collective_request& request,
                                    const collective_work& work) {
  collective::contribution own;
  try {
    team.check_rank(request.root);
    const bool is_exchange = request.kind == collective_kind::all_to_all;
    if (is_exchange && request.parts != static_cast<std::size_t>(team.size)) {
      throw std::invalid_argument("all_to_all needs one value for each of the " + std::to_string(team.size) +
                                  " ranks, and was given " + std::to_string(request.parts));
    }
    mpi::encoder out(own.value);
    request.encode(out);
    for (int rank = 0; is_exchange && rank < team.size; ++rank) {
      if (work.block_for(rank).size() > mpi::max_message_size)
        throw std::length_error("a value of all_to_all is larger than mpi::max_message_size, which is 256 MiB");
    }
  } catch (...) {
    own.error = fault::current(team.rank);
  }
  return own;
}

class async_call final : public pending_call {
 public:
  /// Needs the MPI lock.
  async_call(const mpi::team& members, const collective_request& request, contribution own,
             std::shared_ptr<collective_work> work)
      : pending_call(members, describe(request)), kind_(request.kind), own_(std::move(own)), work_(std::move(work)) {}

 private:
  void run() noexcept override {
    try {
      if (kind_ == collective_kind::barrier) await([this] { return window_table::are_all_complete(last_transfer_); });
      const contribution total = reduce(std::move(own_), [this](std::string_view left, std::string_view right) {
        return work_->combine(left, right);
      });
      if (total.error) total.error->raise();
      if (kind_ == collective_kind::all_to_all) exchange_blocks();
      if (kind_ == collective_kind::barrier) {
        const mpi_guard guard = lock_mpi();
        window_table::synchronise_all();
      }
      work_->succeed(total.value);
    } catch (...) {
      const fault cause = fault::current(team.rank);
      work_->fail(std::make_exception_ptr(mpi::rank_error(cause.rank, cause.cause)));
    }
  }

  // Each rank begins with its next neighbour, so that they do not all send to one rank at once.
  void exchange_blocks() {
    for (int distance = 1; distance < team.size; ++distance) {
      const int rank = (team.rank + distance) % team.size;
      const mpi_guard guard = lock_mpi();
      team.messages.send_block(rank, id, work_->block_for(rank), work_);
    }
    await([this] { return has_heard_from_all() && !team.messages.is_moving_blocks(); });
  }

  bool has_heard_from_all() const noexcept { return blocks_announced_ == team.size - 1; }

  wait_state waiting_state() const noexcept override {
    return has_heard_from_all() && team.messages.is_moving_blocks() ? wait_state::streaming : wait_state::idle;
  }

  void receive(held_message message) override {
    if (message.header.kind != message_kind::block) return collective::receive(std::move(message));
    const std::size_t size = message.header.type;
    team.messages.receive_block(message.sender, work_->make_room(message.sender, size), size, work_);
    ++blocks_announced_;
  }

  const collective_kind kind_;
  const transfer_number last_transfer_ = window::latest;
  contribution own_;
  const std::shared_ptr<collective_work> work_;
  int blocks_announced_ = 0;
};

struct barrier_work final : collective_work {
  future<void> get_future() { return result.get_future(); }
  void succeed(std::string_view /*total*/) override { result.set_value(); }
  void fail(std::exception_ptr error) override { result.set_exception(std::move(error)); }

  promise<void> result;
};

}  // namespace

collective_work::~collective_work() = default;

std::string collective_work::combine(std::string_view left, std::string_view right) {
  std::string both;
  mpi::encoder out(both);
  out.put_bytes(left.data(), left.size());
  out.put_bytes(right.data(), right.size());
  return both;
}

void start_collective(const mpi::team& members, const collective_request& request,
                      std::shared_ptr<collective_work> work) {
  team_state& team = *team_access::for_collective(members);
  progress_thread& server = team.server();
  collective::contribution own = contribute(team, request, *work);
  const mpi_guard guard = lock_mpi();
  auto call = std::make_unique<async_call>(members, request, std::move(own), std::move(work));
  // This thread's own stores to its coarrays are among the writes that a barrier publishes.
  if (request.kind == collective_kind::barrier) window_table::synchronise_all();
  team.pending.add(std::move(call), server);
}

}  // namespace detail

future<void> mpi::barrier(const team& members) {
  const auto nothing = [](encoder& /*out*/) {};
  return detail::start_work(members, {detail::collective_kind::barrier, "", 0, 0, nothing},
                            std::make_shared<detail::barrier_work>());
}

}  // namespace v1
}  // namespace spdag
