// A loop of a few iterations, as the nodes of a search make them: a plain loop, with one deque entry for the rest.
//
// Invariant: values are consumed in order by the frame that began the loop. So a thief that takes the rest only
// computes them, into memory of its own, and the grouping of a reduction is the same whoever ran what.
#pragma once

#include <memory>
#include <spdag/detail/loop.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

inline constexpr extent short_length = 32;

/// `Item` gives the value at a position, which may be void.
template <class Item>
class short_loop : branch_task {
 public:
  /// Folds each value into `total` with `add(Total&, value&&)`. `length` is from 1 to short_length.
  template <class Total, class Add>
  SPDAG_INLINE static Total run(const Item item, extent length, Total total, const Add add) {
    short_loop rest(item, length);
    if (SPDAG_UNLIKELY(this_worker().needs_attention())) return rest.run_slowly(std::move(total), add);
    for (extent at = 0;;) {
      const bool is_last = at + 1 == length;
      if (SPDAG_LIKELY(!is_last)) {
        rest.first_ = at + 1;
        worker_state& worker = this_worker();
        worker.push(rest);
        if (SPDAG_UNLIKELY(worker.is_raised())) attend_after_push();
      }
      SPDAG_TRY { add(total, value_at(item, at)); }
      SPDAG_CATCH(...) {
        if (is_last) SPDAG_RETHROW;
        rest.give_up();
      }
      if (++at == length) return total;
      if (SPDAG_UNLIKELY(!this_worker().try_pop(rest)) && !SPDAG_CONTAINED(join_slowly(rest)))
        return rest.add_all(rest.take(), at, std::move(total), add);
    }
  }

 private:
  static constexpr bool has_values = !std::is_void_v<result_t<const Item&, extent>>;
  using value = value_t<result_t<const Item&, extent>>;
  using values = std::unique_ptr<std::optional<value>[]>;

  static void run_stolen(task& erased, bool /*execute*/) {
    auto& self = static_cast<short_loop&>(erased);
    self.stolen_.construct_from([&] { return self.compute(self.first_); });
  }
  static constexpr task_type its_type{task_kind::branch, run_stolen};

  SPDAG_INLINE short_loop(const Item& item, extent length) noexcept
      : branch_task(its_type), item_(item), length_(length) {}

  SPDAG_INLINE static value value_at(const Item& item, extent at) {
    const auto call = [&] { return item(at); };
    return value_of(call);
  }

  SPDAG_COLD values compute(extent first) const {
    values found = has_values ? std::make_unique<std::optional<value>[]>(length_ - first) : nullptr;
    const auto block = [&](extent lo, extent hi) {
      for (extent at = lo; at < hi && !has_failed_; ++at) {
        if constexpr (has_values) {
          found[at].emplace(item_(first + at));
        } else {
          item_(first + at);
        }
      }
    };
    SPDAG_CONTAINED(run_blocks(length_ - first, block));
    return found;
  }

  values take() noexcept {
    const scope_guard cleanup([this] { stolen_.destroy(); });
    return std::move(stolen_.get());
  }

  template <class Total, class Add>
  SPDAG_COLD Total add_all(const values found, extent first, Total total, const Add add) const {
    for (extent at = first; has_values && at < length_; ++at) add(total, std::move(*found[at - first]));
    return total;
  }

  template <class Total, class Add>
  SPDAG_ENTRY Total run_slowly(Total total, const Add add) const {
    return start_construct_slowly([&] { return add_all(compute(0), 0, std::move(total), add); });
  }

  [[noreturn]] SPDAG_COLD void give_up() {
    has_failed_ = true;
    abandon(*this, [this] { stolen_.destroy(); });
  }

  Item item_;
  extent length_;
  extent first_;
  std::atomic<bool> has_failed_{false};
  uninitialized<values> stolen_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
