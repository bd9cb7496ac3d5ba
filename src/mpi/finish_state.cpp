#include "mpi/finish_state.hpp"

#include <spdag/finish.hpp>
#include <spdag/mpi/ship.hpp>
#include <tuple>

#include "mpi/hash.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Guarded by the MPI lock.
std::map<std::uint64_t, shipped_function>& shipped_types() {
  static auto* const table = new std::map<std::uint64_t, shipped_function>;
  return *table;
}

std::string encoded(std::int64_t value) {
  std::string bytes;
  mpi::encoder(bytes).put(value);
  return bytes;
}

std::int64_t decoded(std::string_view bytes) { return mpi::decoder(bytes).get<std::int64_t>(); }

}  // namespace

/// Counts as completed when it is destroyed. Only a cancellation destroys one that has not run.
class finish_state::started_call {
 public:
  started_call(finish_state& its_owner, held_message message) noexcept
      : owner_(&its_owner), message_(std::move(message)) {}
  started_call(started_call&& other) noexcept
      : owner_(std::exchange(other.owner_, nullptr)), message_(std::move(other.message_)) {}

  ~started_call() {
    if (owner_ == nullptr) return;
    if (!has_run_) give_up(owner_);
    const mpi_guard guard = lock_mpi();
    owner_->count_completed(message_);
    owner_->end_task();
  }

  void operator()() noexcept {
    has_run_ = true;
    try {
      if (const mpi_guard guard = lock_mpi(); owner_->error) return;
      owner_->perform(message_);
    } catch (...) {
      owner_->fail(false);
    }
  }

 private:
  finish_state* owner_;
  held_message message_;
  bool has_run_ = false;
};

// A finish with nothing running on this rank may be about to end, and the caller cannot be one of its tasks.
finish_state& finish_state::for_ship(const mpi::team& members) {
  if (finish_state* own = team_access::finish_of(members)) return *own;
  const team_state& state = *team_access::state_of(members);
  for (collective* each = state.innermost(); each != nullptr && &each->team == &state; each = each->outer) {
    if (auto* open = dynamic_cast<finish_state*>(each); open != nullptr && open->running_ > 0) return *open;
  }
  throw usage_error("spdag: mpi::ship needs an enclosing mpi::finish on the same team");
}

void finish_state::send_counted(int rank, message_kind kind, std::uint64_t type, std::string_view payload) {
  team.send(rank, {kind, waves_, id, type}, payload);
  ++balance_[0];
}

// It does not wait for good, since the receiver may be waiting for this rank in the program's own MPI call.
void finish_state::pace_shipping() {
  constexpr std::size_t burst = 4096;
  if (++shipped_ % burst != 0) return;
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  poll_until([&] {
    const bool has_room = team.is_flushed() && running_ < burst;
    return has_room || std::chrono::steady_clock::now() > until ? wait_state::over : wait_state::idle;
  });
}

void finish_state::receive(held_message message) {
  const message_kind kind = message.header.kind;
  if (kind == message_kind::tree || kind == message_kind::objection) return collective::receive(std::move(message));
  if (kind == message_kind::refusal) collective::receive(message);
  if (kind == message_kind::call && !error && !is_over_) {
    inbox_.push_back(std::move(message));
    ++running_;
    if (inbox_.size() == 1) arrivals_.release();
    return;
  }
  if (kind != message_kind::call) note_error(fault::decode(message.payload));
  is_deserted = is_deserted || kind == message_kind::desertion;
  count_completed(message);
}

void finish_state::note_error(const fault& heard) noexcept {
  if (!error) error = heard;
  for (; !inbox_.empty(); inbox_.pop_front(), --running_) count_completed(inbox_.front());
  for (collective* each = team.innermost(); each != nullptr && each != outer; each = each->outer) each->on_failure();
  wake_pollers();
}

// From a handler. Ranks that have heard of a failure do not repeat it.
void finish_state::fail(bool deserts) noexcept {
  const mpi_guard guard = lock_mpi();
  const bool is_news = !error || (deserts && !is_deserted);
  note_error(fault::current(team.rank));
  is_deserted = is_deserted || deserts;
  for (int rank = 0; is_news && !is_over_ && rank < team.size; ++rank) {
    if (rank != team.rank)
      send_counted(rank, deserts ? message_kind::desertion : message_kind::failure, 0, error->encode());
  }
}

void finish_state::give_up(finish_state* self) noexcept {
  try {
    throw cancelled();
  } catch (...) {
    self->fail(false);
  }
}

void finish_state::end_task() {
  if (--running_ != 0) return;
  on_idle();
  wake_pollers();
}

void finish_state::perform(const held_message& call) {
  mpi_guard guard = lock_mpi();
  const auto known = shipped_types().find(call.header.type);
  if (known == shipped_types().end())
    throw usage_error("spdag: a callable was shipped here from a library that this rank has not loaded");
  const shipped_function function = known->second;
  guard.unlock();
  mpi::team here = team_access::view(members, *this);
  mpi::decoder in(call.payload);
  function(here, in);
}

// Calls arrive at whichever task is polling, under any finish of its own. This task starts them under ours.
void finish_state::dispatch() {
  for (;;) {
    mpi_guard guard = lock_mpi();
    if (is_over_) return;
    if (inbox_.empty()) {
      guard.unlock();
      arrivals_.acquire();
      continue;
    }
    started_call next(*this, std::move(inbox_.front()));
    inbox_.pop_front();
    guard.unlock();
    async(std::move(next));
  }
}

void finish_state::run_body(action body) noexcept {
  try {
    // The other ranks hear before the join, since an async may be waiting for one of them.
    spdag::finish([&] {
      try {
        body();
      } catch (...) {
        fail(true);
        throw;
      }
    });
  } catch (...) {
    fail(true);
  }
  const mpi_guard guard = lock_mpi();
  end_task();
}

void finish_state::converge() {
  const scope_guard stop([this] {
    const mpi_guard guard = lock_mpi();
    is_over_ = true;
    arrivals_.release();
  });
  for (;;) {
    contribution own;
    poll_until([&] {
      throw_if_deserted();
      if (running_ > 0 || pending_inner_calls > 0 || !team.is_flushed()) return waiting_state();
      if (!window_table::are_all_complete()) return wait_state::idle;
      own = {std::nullopt, encoded(balance_[0])};
      balance_[0] += std::exchange(balance_[1], 0);
      ++waves_;
      if (error) own.value += '!';  // Says that there is a failure to agree on.
      return wait_state::over;
    });
    const contribution wave = reduce(own, [](std::string_view a, std::string_view b) {
      return encoded(decoded(a) + decoded(b)) + (std::max(a.size(), b.size()) > sizeof(std::int64_t) ? "!" : "");
    });
    if (wave.error) wave.error->raise();
    const std::string& total = wave.value;
    if (decoded(total) != 0) continue;
    mpi_guard guard = lock_mpi();
    window_table::synchronise_all();
    if (total.size() == sizeof(std::int64_t)) return;
    own.error = error;
    guard.unlock();
    // Each rank knows the first failure that it heard of, and they should all report the same one.
    reduce(own, [](std::string_view, std::string_view) { return std::string(); }).error->raise();
  }
}

// From a handler. The finish is ending without the other ranks, so they may never join the calls that are still
// pending in it. Those give up, as they would after a desertion.
void finish_state::abandon_inner_calls() {
  poll_until([this] {
    if (pending_inner_calls == 0) return wait_state::over;
    if (!error) error = fault::current(team.rank);
    is_deserted = true;
    return wait_state::idle;
  });
}

void finish_state::run(action body) {
  team.open(*this);
  // No message may arrive while the derived parts are being destroyed.
  const scope_guard close([this] { team.close(*this); });
  std::exception_ptr outcome;
  const auto end = [&] {
    try {
      converge();
    } catch (...) {
      outcome = std::current_exception();
      abandon_inner_calls();
    }
  };
  bool has_begun = false;
  try {
    spdag::finish([&] {
      // If the dispatcher throws or never runs, that is a failure, after which no call needs it.
      async([this, unless_ended = std::unique_ptr<finish_state, void (*)(finish_state*)>(this, give_up)]() mutable {
        try {
          dispatch();
        } catch (...) {
          fail(false);
        }
        std::ignore = unless_ended.release();
      });
      has_begun = true;
      run_body(body);
      end();
    });
  } catch (...) {
    if (!has_begun) {
      fail(true);
      run_body([] {});
      end();
    }
  }
  if (outcome) std::rethrow_exception(outcome);
}

std::uint64_t register_shipped(const char* name, shipped_function call) {
  const mpi_guard guard = lock_mpi();
  std::uint64_t id = mix(0, name);
  while (id == 0 || !shipped_types().emplace(id, call).second) id = mix(id, 1);
  return id;
}

void ship_encoded(const mpi::team& members, int rank, std::uint64_t type, std::string_view encoded) {
  team_access::state_of(members)->check_rank(rank);
  mpi_guard guard = lock_mpi();
  finish_state& scope = finish_state::for_ship(members);
  scope.throw_if_failed();
  scope.send_counted(rank, message_kind::call, type, encoded);
  guard.unlock();
  if (team_access::finish_of(members) == nullptr) scope.pace_shipping();
}

void run_mpi_finish(const mpi::team& members, action body) { finish_state(members, "finish").run(body); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
