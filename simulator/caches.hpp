// Which cores hold each cache line, and what it costs to get one.
//
// Invariant: a line has either one writer, which is then its only holder, or any number of readers. Caches have no
// capacity, and a line that nobody is known to hold is free.
#pragma once

#include <array>
#include <memory>

#include "simulator.hpp"

namespace simulator {

class caches {
 public:
  static constexpr unsigned sockets = 5;  ///< One more than 256 cores need, for the timer's thread and for stand-ins.
  static constexpr unsigned cores = sockets * cores_per_socket;

  struct alignas(64) line {
    bool allows(unsigned core, bool is_write) const noexcept {
      return writer == core || (!is_write && (holders[core / cores_per_socket] >> core % cores_per_socket & 1) != 0);
    }

    std::uintptr_t number = 0;
    picoseconds free_at{};
    unsigned writer = cores;
    std::array<std::uint64_t, sockets> holders{};
  };

  /// The table keeps two lines for each hash, so a line is forgotten when two newer ones have the same.
  line& find(const volatile void* address, unsigned core) noexcept {
    const std::uintptr_t number = reinterpret_cast<std::uintptr_t>(address) / 64;
    auto& [newer, older] = (*lines_)[(number + (number >> 14) * 0x9e37) % lines_->size()];
    if (__builtin_expect(newer.number == number, 1)) return newer;
    std::swap(newer, older);
    if (newer.number != number) {
      newer = {number};
      give_to_writer(newer, core);
    }
    return newer;
  }

  /// Gets a line that `core` lacks, from time `start` on. Returns when it arrives. `scale` varies the latency.
  picoseconds fetch(line& wanted, unsigned core, bool is_write, picoseconds start, const cost_model& costs,
                    double scale) noexcept {
    const unsigned own = core / cores_per_socket;
    // A reader is served by the nearest holder, and a writer has to hear from them all.
    const std::uint64_t group = ((std::uint64_t{1} << cores_per_group) - 1)
                                << core % cores_per_socket / cores_per_group * cores_per_group;
    const bool is_in_group = is_write ? (wanted.holders[own] & ~group) == 0 : (wanted.holders[own] & group) != 0;
    bool is_far = !is_write && wanted.holders[own] == 0;
    for (unsigned socket = 0; is_write && socket < sockets; ++socket) {
      is_far = is_far || (socket != own && wanted.holders[socket] != 0);
      for (std::uint64_t bits = wanted.holders[socket]; bits != 0; bits &= bits - 1) {
        const unsigned holder = socket * cores_per_socket + static_cast<unsigned>(__builtin_ctzll(bits));
        if (holder != core) ++lines_lost[holder];
      }
    }
    start = std::max(start, wanted.free_at);
    const picoseconds end = start + std::chrono::duration_cast<picoseconds>((is_far        ? costs.far_transfer
                                                                             : is_in_group ? costs.group_transfer
                                                                                           : costs.socket_transfer) *
                                                                            scale);
    wanted.free_at = is_write ? end : start + costs.between_readers;
    if (is_write) {
      give_to_writer(wanted, core);
    } else {
      wanted.writer = cores;
      wanted.holders[own] |= std::uint64_t{1} << core % cores_per_socket;
    }
    ++transfers;
    return end;
  }

  std::uint64_t transfers = 0;
  std::array<std::uint64_t, cores> lines_lost{};

 private:
  using table = std::array<std::array<line, 2>, std::size_t{1} << 18>;

  static void give_to_writer(line& wanted, unsigned core) noexcept {
    wanted.writer = core;
    wanted.holders = {};
    wanted.holders[core / cores_per_socket] = std::uint64_t{1} << core % cores_per_socket;
  }

  std::unique_ptr<table> lines_ = std::make_unique<table>();
};

}  // namespace simulator
