#include "mpi/collective.hpp"

#include <algorithm>
#include <spdag/mpi/codec.hpp>

#include "mpi/team_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

fault fault::current(int own_rank) {
  constexpr std::size_t longest_cause = 4000;
  try {
    throw;
  } catch (const mpi::rank_error& heard) {
    return {heard.rank(), heard.cause()};
  } catch (const std::exception& own) {
    return {own_rank, std::string(std::string_view(own.what()).substr(0, longest_cause))};
  } catch (...) {
    return {own_rank, "an exception that is not a std::exception"};
  }
}

fault fault::decode(std::string_view bytes) {
  mpi::decoder in(bytes);
  return {in.get<int>(), in.get<std::string>()};
}

std::string fault::encode() const {
  std::string bytes;
  mpi::encoder(bytes).put(std::pair(rank, cause));
  return bytes;
}

collective::collective(const mpi::team& members)
    : collective(*team_access::for_collective(members), team_access::for_collective(members)->next_id()) {
  if (!may_call_mpi()) team.refuse(id, off_main_thread);
  mpi_session::destroy_orphans();
}

collective::collective(team_state& its_team, collective_id name)
    : team(its_team), outer(its_team.innermost()), id(name) {}

void collective::receive(held_message message) {
  if (message.header.kind == message_kind::refusal) return void(refusal_ = fault::decode(message.payload));
  steps_.push_back(std::move(message));
}

void collective::throw_if_failed() const {
  for (const collective* each = this; each != nullptr; each = each->outer) {
    if (each->error) each->error->raise();
  }
}

void collective::throw_if_deserted() const {
  if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("spdag: the other ranks did not answer");
  if (refusal_) refusal_->raise();
  team.throw_if_departed(id.outermost);
  for (const collective* each = outer; each != nullptr; each = each->outer) {
    if (each->refusal_) each->refusal_->raise();
    if (each->is_deserted) each->error->raise();
  }
}

collective::contribution collective::await_step(int sender) {
  contribution step;
  poll_until([&] {
    const auto found = std::find_if(steps_.begin(), steps_.end(), [&](const held_message& each) {
      return each.sender == sender && each.header.wave == reductions_;
    });
    if (found == steps_.end()) {
      throw_if_deserted();
      return waiting_state();
    }
    if (found->header.type != 0) step.error = fault::decode(found->payload);
    if (found->header.type == 0) step.value = std::move(found->payload);
    steps_.erase(found);
    return wait_state::over;
  });
  return step;
}

void collective::send_step(int rank, const contribution& value) {
  const mpi_guard guard = lock_mpi();
  team.send(rank, {message_kind::tree, reductions_, id, value.error ? 1U : 0U},
            value.error ? value.error->encode() : value.value);
}

collective::contribution collective::reduce(contribution own, adder add) {
  constexpr std::size_t small_step = 1024;
  ++reductions_;
  const int first_child = 2 * team.rank + 1, last_child = std::min(first_child + 2, team.size),
            parent = (team.rank - 1) / 2;
  for (int child = first_child; child < last_child; ++child) {
    const contribution below = await_step(child);
    if (below.error && (!own.error || below.error->rank < own.error->rank)) own.error = below.error;
    try {
      if (!own.error) own.value = add(own.value, below.value);
    } catch (...) {
      own.error = fault::current(team.rank);
    }
  }
  if (team.rank != 0) {
    send_step(parent, own);
    own = await_step(parent);
  }
  for (int child = first_child; child < last_child; ++child) send_step(child, own);
  // The caller may go on to compute or to block, and MPI would then leave a large message half sent.
  if (own.error || own.value.size() > small_step) flush();
  return own;
}

void collective::flush() {
  poll_until([this] {
    if (team.is_flushed()) return wait_state::over;
    throw_if_deserted();
    return waiting_state();
  });
}

std::string collective::agree(function_ref<std::string()> make, adder add) {
  contribution own;
  try {
    own.value = make();
  } catch (...) {
    own.error = fault::current(team.rank);
  }
  contribution total = reduce(std::move(own), add);
  if (total.error) total.error->raise();
  return std::move(total.value);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
