#include "mpi/collective.hpp"

#include <algorithm>
#include <spdag/mpi/codec.hpp>

#include "mpi/team_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// A binary tree that is numbered in preorder, so that a rank and its subtrees, in turn, cover consecutive ranks.
struct tree_place {
  tree_place(int rank, int size) {
    for (int node = 0, end = size;;) {
      const int left = node + 1, right = left + (end - node) / 2;
      if (node == rank) {
        if (left < right) children.push_back(left);
        if (right < end) children.push_back(right);
        return;
      }
      parent = std::exchange(node, rank < right ? left : right);
      if (rank < right) end = right;
    }
  }

  int parent = 0;
  std::vector<int> children;
};

}  // namespace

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

collective::collective(const mpi::team& members, std::string what)
    : collective(*team_access::for_collective(members), team_access::for_collective(members)->next_id(),
                 std::move(what)) {
  if (!may_call_mpi()) team.refuse(id, off_main_thread);
  mpi_session::destroy_orphans();
}

collective::collective(team_state& its_team, collective_id name, std::string what)
    : team(its_team), outer(its_team.innermost()), id(name), description(std::move(what)) {}

bool collective::has_its_turn() const noexcept { return team.pending.is_empty(); }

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

std::string collective::describe_mismatch(int other, std::string_view its_call) const {
  return "the collective calls do not match: rank " + std::to_string(team.rank) + " is in " + description +
         ", and rank " + std::to_string(other) + " is in " + std::string(its_call);
}

// After a desertion or a refusal ranks do leave calls out, and steps of those may arrive long afterwards. So the parent
// only objects. The ranks are out of step if the child is still in that call, and neither has heard of either.
void collective::check_for_omission(int awaited) {
  for (const collective* each = this; each != nullptr; each = each->outer) {
    if (each->is_deserted || each->refusal_) return;
  }
  if (const auto stray = team.unread_steps.find(awaited); stray != team.unread_steps.end()) {
    if (stray->second.outermost > team.last_refused)
      team.send(awaited, {message_kind::objection, 0, stray->second, id.outermost}, description);
    team.unread_steps.erase(stray);
  }
  for (const held_message& each : steps_) {
    if (each.header.kind != message_kind::objection || each.header.type <= team.last_refused) continue;
    team.depart(std::min(id.outermost, each.header.type),
                {team.rank, describe_mismatch(each.sender, each.payload) + ", so one has left a call out"});
  }
}

collective::contribution collective::await_step(int sender) {
  held_message step{};
  poll_until([&] {
    const auto found = std::find_if(steps_.begin(), steps_.end(), [&](const held_message& each) {
      return each.header.kind == message_kind::tree && each.sender == sender && each.header.wave == reductions_;
    });
    if (found == steps_.end()) {
      check_for_omission(sender);
      throw_if_deserted();
      return waiting_state();
    }
    step = std::move(*found);
    steps_.erase(found);
    const auto latest = team.unread_steps.find(sender);
    if (latest != team.unread_steps.end() && latest->second.path == id.path) team.unread_steps.erase(latest);
    return wait_state::over;
  });
  return read_step(std::move(step));
}

// A step is either a fault, or a value and then a description. The header's `type` is the size of that description.
std::uint64_t collective::send_step(int rank, const contribution& value) {
  const std::string payload = value.error ? value.error->encode() : value.value + description;
  const mpi_guard guard = lock_mpi();
  team.send(rank, {message_kind::tree, reductions_, id, value.error ? 0 : description.size()}, payload);
  return team.messages.last_parcel();
}

collective::contribution collective::read_step(held_message step) const {
  if (step.header.type == 0) return {fault::decode(step.payload), {}};
  const std::size_t value_size = step.payload.size() - step.header.type;
  if (const auto its_call = std::string_view(step.payload).substr(value_size); its_call != description)
    return {fault{step.sender, describe_mismatch(step.sender, its_call)}, {}};
  step.payload.resize(value_size);
  return {std::nullopt, std::move(step.payload)};
}

collective::contribution collective::reduce(contribution own, adder add) {
  constexpr std::size_t small_step = 1024;
  await([this] {
    // A rank that knows the call to be lost sends no step, with which another could succeed alone.
    team.throw_if_departed(id.outermost);
    return has_its_turn();
  });
  ++reductions_;
  const tree_place place(team.rank, team.size);
  for (const int child : place.children) {
    const contribution below = await_step(child);
    if (below.error && (!own.error || below.error->rank < own.error->rank)) own.error = below.error;
    try {
      if (!own.error) own.value = add(own.value, below.value);
    } catch (...) {
      own.error = fault::current(team.rank);
    }
  }
  if (team.rank != 0) {
    send_step(place.parent, own);
    own = await_step(place.parent);
  }
  std::map<int, std::uint64_t> parcels;
  for (const int child : place.children) parcels[child] = send_step(child, own);
  if (!own.error && own.value.size() + description.size() <= small_step) return own;
  // The caller may go on to compute or to block, and MPI would then leave a large message half sent. Other messages
  // are not waited for, since their ranks may have left this call and stopped polling.
  for (const int child : place.children) await([&] { return team.messages.has_received(child, parcels[child]); });
  return own;
}

void collective::await(function_ref<bool()> condition) const {
  poll_until([&] {
    if (condition()) return wait_state::over;
    throw_if_deserted();
    return waiting_state();
  });
}

void collective::flush() {
  await([this] { return team.is_flushed(); });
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
