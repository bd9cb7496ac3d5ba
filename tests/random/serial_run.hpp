// What a program means, worked out with no call of spdag.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "random/program.hpp"
#include "random/value.hpp"

namespace random_programs {

struct outcome {
  value result;               ///< Has a meaning only if there are no failures.
  std::uint64_t escaped = 0;  ///< The sum of the digests of the asyncs that an outer finish waits for.
  std::vector<int> failures;  ///< The steps whose exceptions may come out. If there are any, one must.

  bool may_throw(int id) const { return std::find(failures.begin(), failures.end(), id) != failures.end(); }
};

inline outcome run_serially(const step& self) {
  outcome all;
  std::uint64_t digests = 0;
  for (const step& child : self.children) {
    const outcome part = run_serially(child);
    all.result = all.result * part.result;
    all.escaped += part.escaped;
    all.failures.insert(all.failures.end(), part.failures.begin(), part.failures.end());
    digests += part.result.digest();
  }
  const value own = value::of(static_cast<std::uint64_t>(self.id));
  switch (self.what()) {
    case kind::leaf:
    case kind::delay:
      return {own, 0, {}};
    case kind::fail:
      return {own, 0, {self.id}};
    case kind::handler:
      return all.failures.empty() ? all : outcome{own, 0, {}};
    case kind::async:
      return {own, all.escaped + all.result.digest(), all.failures};
    case kind::finish:
      return {all.result * value::of(all.escaped), 0, all.failures};
    case kind::pool:
      return {value::of(digests), all.escaped, all.failures};
    default:
      return all;
  }
}

}  // namespace random_programs
