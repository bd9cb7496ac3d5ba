#include <spdag/detail/scope_guard.hpp>
#include <thread>

#include "mpi/hash.hpp"
#include "mpi/team_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

constexpr collective_id leave_taking{UINT64_MAX, UINT64_MAX};

team_state::team_state(std::shared_ptr<mpi_session> its_session, MPI_Comm own, std::shared_ptr<team_state> whole)
    : session(std::move(its_session)), comm(own), messages(own), whole_(std::move(whole)) {
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
}

// A rank that unwinds alone would wait here for ever. It leaves MPI running instead, so that the launcher ends the job.
void team_state::take_leave(bool is_unwinding) {
  agreement last(*this, leave_taking, "the destructor of the team");
  if (is_unwinding) {
    last.deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    const mpi_guard guard = lock_mpi();
    depart(outermost_calls_ + 1, {rank, "an exception destroyed its team"});
  }
  last.await([this] { return pending.is_empty() && is_flushed(); });
  last.barrier();
  last.flush();
}

// The progress thread needs nothing of this one, and polling is not possible if MPI has been finalised.
void team_state::abandon_pending_calls(mpi_guard& guard) {
  if (pending.is_empty()) return;
  departure_.emplace(0, fault{rank, "its team was destroyed, and the other ranks did not answer"});
  while (!pending.is_empty()) {
    guard.unlock();
    std::this_thread::yield();
    guard.lock();
  }
}

team_state::~team_state() {
  mpi_guard guard = lock_mpi();
  if (!mpi_session::is_over()) {
    guard.unlock();
    try {
      take_leave(was_unwound_);
      guard.lock();
      windows.free_all();
      MPI_Comm_free(&comm);
    } catch (const std::exception&) {
      if (!guard) guard.lock();
      mpi_session::never_finalise();
    }
  }
  abandon_pending_calls(guard);
  stop_polling();
}

// A team that was split from another uses that one's, so that the thread outlasts short-lived teams.
progress_thread& team_state::server() {
  if (whole_) return whole_->server();
  if (const mpi_guard guard = lock_mpi(); server_) return *server_;
  const std::shared_ptr<progress_thread> joined = progress_thread::join();
  const mpi_guard guard = lock_mpi();
  if (!server_) server_ = joined;
  return *server_;
}

void team_state::check_rank(int other) const {
  if (other >= 0 && other < size) return;
  throw std::out_of_range("spdag: there is no rank " + std::to_string(other) + " in a team of " + std::to_string(size));
}

void team_state::refuse(collective_id call, const char* reason) {
  mpi_guard guard = lock_mpi();
  last_refused = call.outermost;
  for (int other = 0; other < size; ++other) {
    if (other != rank) send(other, {message_kind::refusal, 0, call, 0}, fault{rank, reason}.encode());
  }
  guard.unlock();
  throw usage_error(reason);
}

collective* team_state::innermost() const {
  const mpi_guard guard = lock_mpi();
  return innermost_ != nullptr || !whole_ ? innermost_ : whole_->innermost();
}

void team_state::depart(std::uint64_t first_lost, const fault& reason) {
  if (departure_) return;
  for (int each = 0; each < size; ++each) send(each, {message_kind::departure, 0, {first_lost, 0}, 0}, reason.encode());
}

void team_state::throw_if_departed(std::uint64_t outermost) const {
  if (departure_ && departure_->first <= outermost && outermost != leave_taking.outermost) departure_->second.raise();
}

collective_id team_state::next_id() {
  const mpi_guard guard = lock_mpi();
  if (mpi_session::is_over()) throw usage_error("spdag: this team is being used after MPI_Finalize");
  if (collective* outer = innermost()) return {outermost_calls_, mix(outer->id.path, ++outer->inner_calls[comm])};
  ++outermost_calls_;
  early_.erase(early_.begin(), early_.lower_bound({outermost_calls_, 0}));
  return {outermost_calls_, mix(0, outermost_calls_)};
}

void team_state::open(collective& call) {
  const mpi_guard guard = lock_mpi();
  innermost_ = &call;
  hand_early_messages_to(call);
}

void team_state::hand_early_messages_to(collective& call) {
  const auto [first, last] = early_.equal_range(call.id);
  for (auto each = first; each != last; ++each) call.receive(std::move(each->second));
  early_.erase(first, last);
}

void team_state::close(const collective& call) noexcept {
  const mpi_guard guard = lock_mpi();
  innermost_ = call.outer != nullptr && &call.outer->team == this ? call.outer : nullptr;
}

void team_state::send(int to, const message_header& header, std::string_view payload) {
  if (to != rank) return messages.send(to, header, payload);
  deliver(rank, header, payload);
  wake_pollers();
}

bool team_state::poll() {
  return messages.poll(
      [this](int sender, const message_header& header, std::string_view payload) { deliver(sender, header, payload); });
}

void team_state::deliver(int sender, const message_header& header, std::string_view payload) {
  if (header.kind == message_kind::notify) return void(++notifications[header.to.path]);
  if (header.kind == message_kind::departure) {
    if (!departure_ || header.to.outermost < departure_->first)
      departure_.emplace(header.to.outermost, fault::decode(payload));
    return;
  }
  if (header.kind == message_kind::refusal) last_refused = std::max(last_refused.value_or(0), header.to.outermost);
  if (header.kind == message_kind::tree && sender > rank) unread_steps[sender] = header.to;
  held_message message{sender, header, std::string(payload)};
  if (collective* call = pending.find(header.to)) return call->receive(std::move(message));
  if (header.kind == message_kind::block) {  // Its call has been given up, and its sender still has to be rid of it.
    const auto room = std::make_shared<std::string>(header.type, '\0');
    return messages.receive_block(sender, room->data(), room->size(), room);
  }
  for (collective* each = innermost_; each != nullptr && &each->team == this; each = each->outer) {
    if (each->id.path == header.to.path) return each->receive(std::move(message));
  }
  early_.emplace(header.to, std::move(message));
}

const std::shared_ptr<team_state>& team_access::state_of(const mpi::team& members) {
  if (!members.state_) throw usage_error("spdag: this mpi::team has been moved from");
  return members.state_;
}

const std::shared_ptr<team_state>& team_access::for_collective(const mpi::team& members) {
  if (members.call_of_ != nullptr)
    throw usage_error("spdag: a shipped call runs on one rank, so it cannot make a collective call");
  return state_of(members);
}

void run_with_mpi_lock(action body) {
  check_may_call_mpi();
  const mpi_guard guard = lock_mpi();
  body();
}

}  // namespace detail
namespace mpi {

using detail::team_access;

rank_error::rank_error(int rank, const std::string& cause)
    : std::runtime_error("spdag: rank " + std::to_string(rank) + " failed: " + cause),
      rank_(rank),
      cause_offset_(std::string_view(what()).find("failed: ") + 8) {}

rank_error::~rank_error() = default;

team::team(MPI_Comm members) {
  const std::shared_ptr<detail::mpi_session> session = detail::mpi_session::join();
  const auto setup = detail::rank_setup::find();
  detail::mpi_guard guard = detail::lock_mpi();
  int is_inter = 0;
  if (members != MPI_COMM_NULL) MPI_Comm_test_inter(members, &is_inter);
  if (members == MPI_COMM_NULL || is_inter != 0)
    throw usage_error("spdag: a team needs an intracommunicator that this rank is in");
  detail::meet_before_blocking(members, guard);
  MPI_Comm own = MPI_COMM_NULL;
  detail::check_mpi(MPI_Comm_dup(members, &own), "MPI_Comm_dup");
  detail::scope_guard undo([&] { MPI_Comm_free(&own); });
  detail::check_launch(own, setup);
  state_ = {new detail::team_state(session, own), detail::mpi_session::dispose};
  undo.dismiss();
}

team::team(std::shared_ptr<detail::team_state> state, detail::finish_state* call_of) noexcept
    : state_(std::move(state)), call_of_(call_of) {}

team::team(team&& other) noexcept = default;
team& team::operator=(team&& other) noexcept = default;
team::~team() = default;

int team::rank() const { return team_access::state_of(*this)->rank; }

int team::size() const { return team_access::state_of(*this)->size; }

team team::split(int colour, int key) {
  const auto check_colour = [colour] {
    if (colour < 0) throw std::invalid_argument("the colour of a split must not be negative");
    return std::string();
  };
  // MPI's own call blocks, so the ranks first meet where they can go on serving one another.
  detail::agreement(*this, "split").agree(check_colour, [](std::string_view, std::string_view) {
    return std::string();
  });
  const detail::mpi_guard guard = detail::lock_mpi();
  MPI_Comm part = MPI_COMM_NULL;
  detail::check_mpi(MPI_Comm_split(state_->comm, colour, key, &part), "MPI_Comm_split");
  return {{new detail::team_state(state_->session, part, state_), detail::mpi_session::dispose}, nullptr};
}

}  // namespace mpi
}  // namespace v1
}  // namespace spdag
