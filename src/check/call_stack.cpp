#include "check/call_stack.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "check/lasting.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

struct known_site {
  std::uint64_t key;
  site_id id;
};

lasting<std::vector<site>> sites;
lasting<std::unordered_map<std::uint64_t, site_id>> numbers;
std::array<known_site, 1024> recent;

}  // namespace

void call_stack::grow() {
  const std::ptrdiff_t size = end_ - calls_;
  call* const larger = new call[static_cast<std::size_t>(4 * size)];
  std::copy(calls_, end_, larger);
  if (calls_ != first_) delete[] calls_;
  calls_ = larger;
  top_ = larger + size - 1;
  end_ = larger + 4 * size;
}

backtrace call_stack::trace(std::uintptr_t innermost) const {
  backtrace found{innermost};
  for (const call* each = top_; each != calls_; --each) {
    if (top_ - each == inner_calls) each = std::min<const call*>(each, calls_ + outer_calls);
    found.push_back(each->return_address);
  }
  return found;
}

// If two keys collided, a report would name the wrong line. With 64 bits that can be left to chance.
site_id intern_site(std::uintptr_t return_address, const call_stack& calls, std::uint32_t thread, bool is_submitted) {
  const std::uint64_t key = (calls.full_digest() ^ return_address * 0xd6e8feb86659fd93) +
                            (2 * std::uint64_t{thread} + (is_submitted ? 1 : 0)) * 0xa0761d6478bd642f;
  known_site& cached = recent[key >> 54];
  if (SPDAG_LIKELY(cached.key == key)) return cached.id;
  const auto [entry, is_new] = numbers->try_emplace(key, static_cast<site_id>(sites->size()));
  if (is_new) sites->push_back({calls.trace(return_address), thread, is_submitted});
  cached = {key, entry->second};
  return cached.id;
}

const site& site_of(site_id id) noexcept { return (*sites)[id]; }

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
