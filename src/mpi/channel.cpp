#include "mpi/channel.hpp"

#include <spdag/mpi/codec.hpp>

#include "mpi/main_thread.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::size_t parcel_size = 64 << 10;
// While no more than this is held back, it is worth asking MPI whether the way is free.
constexpr std::size_t few_bytes = 256;
// A poll takes no more than this many, so that a stream of them cannot keep tasks from running.
constexpr int parcels_in_a_poll = 256;
// Parcels have the tag 0.
constexpr int block_tag = 1;

}  // namespace

void channel::send(int rank, const message_header& header, std::string_view payload) {
  const bool can_wait = header.kind == message_kind::call && header.type != 0;
  if (can_wait || header.kind == message_kind::notify) check_may_call_mpi();
  route& way = routes_[rank];
  const std::uint64_t size = payload.size();
  way.waiting.reserve(way.waiting.size() + sizeof header + sizeof size + size);
  way.waiting.append(reinterpret_cast<const char*>(&header), sizeof header)
      .append(reinterpret_cast<const char*>(&size), sizeof size)
      .append(payload);
  if (!may_call_mpi()) return;
  if (can_wait && way.waiting.size() < few_bytes) retire(way);
  if (!can_wait || way.in_flight.empty() || way.waiting.size() >= parcel_size) dispatch(rank, way);
}

void channel::dispatch(int rank, route& way) {
  retire(way);
  parcel& sent = way.in_flight.emplace_back();
  sent.bytes.swap(way.waiting);
  sent.number = ++last_parcel_;
  check_mpi(MPI_Issend(sent.bytes.data(), static_cast<int>(sent.bytes.size()), MPI_BYTE, rank, 0, comm_, &sent.request),
            "MPI_Issend");
}

bool channel::has_received(int rank, std::uint64_t last) const noexcept {
  const auto found = routes_.find(rank);
  return found == routes_.end() || found->second.in_flight.empty() || found->second.in_flight.front().number > last;
}

void channel::send_block(int rank, collective_id to, std::string_view bytes, std::shared_ptr<void> owner) {
  block& sent = blocks_.emplace_back(block{std::move(owner)});
  send(rank, {message_kind::block, 0, to, bytes.size()}, {});
  check_mpi(MPI_Issend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, block_tag, comm_, &sent.request),
            "MPI_Issend");
}

void channel::receive_block(int sender, void* room, std::size_t size, std::shared_ptr<void> owner) {
  block& wanted = blocks_.emplace_back(block{std::move(owner)});
  check_mpi(MPI_Irecv(room, static_cast<int>(size), MPI_BYTE, sender, block_tag, comm_, &wanted.request), "MPI_Irecv");
}

bool channel::is_done(MPI_Request& request) {
  int done = 0;
  check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

bool channel::retire(route& way) {
  const std::size_t before = way.in_flight.size();
  while (!way.in_flight.empty() && is_done(way.in_flight.front().request)) way.in_flight.pop_front();
  return way.in_flight.size() != before;
}

// A probe sees only the start of a large message, and the rest comes when its sender next polls.
void channel::start_receives() {
  for (int taken = 0; taken < parcels_in_a_poll; ++taken) {
    int found = 0, size = 0;
    MPI_Status status;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, 0, comm_, &found, &status), "MPI_Iprobe");
    if (found == 0) return;
    MPI_Get_count(&status, MPI_BYTE, &size);
    parcel& next = arriving_[status.MPI_SOURCE].emplace_back(parcel{std::string(static_cast<std::size_t>(size), '\0')});
    check_mpi(MPI_Irecv(next.bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, 0, comm_, &next.request), "MPI_Irecv");
  }
}

bool channel::poll(receiver deliver) {
  check_may_call_mpi();
  bool has_moved = false;
  start_receives();
  for (auto entry = arriving_.begin(); entry != arriving_.end();) {
    auto& [sender, parcels] = *entry;
    for (; !parcels.empty() && is_done(parcels.front().request); parcels.pop_front(), has_moved = true) {
      for (mpi::decoder in(parcels.front().bytes); in.remaining() != 0;) {
        const auto header = in.get<message_header>();
        deliver(sender, header, in.get_bytes(in.get<std::uint64_t>()));
      }
    }
    entry = parcels.empty() ? arriving_.erase(entry) : std::next(entry);
  }
  for (auto entry = routes_.begin(); entry != routes_.end();) {
    auto& [rank, way] = *entry;
    if (!way.waiting.empty()) dispatch(rank, way);
    has_moved = retire(way) || has_moved;
    entry = way.in_flight.empty() ? routes_.erase(entry) : std::next(entry);
  }
  for (; !blocks_.empty() && is_done(blocks_.front().request); has_moved = true) blocks_.pop_front();
  return has_moved;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
