// parallel_reduce and parallel_deterministic_reduce.
#pragma once

#include <optional>
#include <spdag/tbb/partitioner.hpp>

namespace tbb {
inline namespace spdag_v1 {
namespace impl {

/// Unless `IsDeterministic`, the upper half goes on with the same body if the lower half has finished with it.
template <bool IsDeterministic, class Range, class Body>
void reduce_pieces(Range& range, Body& body, allowance left, task_group_context& context) {
  if (!left.splits(range)) return void(run_task(context, [&] { body(range); }));
  if (context.is_group_execution_cancelled()) return;
  constexpr bool always_splits = IsDeterministic || spdag::detail::is_checked;
  Range upper = left.split_off(range);
  std::optional<Body> own;
  std::atomic<bool> is_lower_done{false};
  if constexpr (always_splits) own.emplace(body, split());
  spdag::fork_join(
      [&] {
        reduce_pieces<IsDeterministic>(range, body, left.lower(), context);
        if constexpr (!always_splits) is_lower_done.store(true, std::memory_order_release);
      },
      [&] {
        const bool is_stolen = !always_splits && !is_lower_done.load(std::memory_order_acquire);
        if (is_stolen && !run_task(context, [&] { own.emplace(body, split()); })) return;
        reduce_pieces<IsDeterministic>(upper, own ? *own : body, left.upper(is_stolen), context);
      });
  // libstdc++'s is_sorted cancels once any body has its answer, so bodies are joined after a cancellation too.
  const auto join = [&] { body.join(*own); };
  if (own && !run_task(context, join)) join();
}

template <bool IsDeterministic, class Range, class Body, class... Options>
void reduce(const Range& range, Body& body, Options&... options) {
  if (range.empty()) return;
  run_algorithm(context_among(options...), [&](task_group_context& context) {
    constexpr bool splits_fully = IsDeterministic && !uses_v<static_partitioner, Options&...>;
    Range whole(range);
    reduce_pieces<IsDeterministic>(
        whole, body, splits_fully ? allowance::first<simple_partitioner>() : allowance::first<Options&...>(), context);
  });
}

/// The functional form, as a body.
template <class Value, class Fold, class Combine>
struct folding_body {
  folding_body(const Value& its_identity, const Fold& its_fold, const Combine& its_combine)
      : identity(its_identity), fold(its_fold), combine(its_combine), value(its_identity) {}
  folding_body(folding_body& other, split /*tag*/) : folding_body(other.identity, other.fold, other.combine) {}

  // The values are moved where the user's functions allow it.
  template <class Range>
  void operator()(Range& range) {
    if constexpr (std::is_invocable_v<const Fold&, Range&, Value>) {
      assign(fold(range, std::move(value)));
    } else {
      assign(fold(range, value));
    }
  }

  void join(folding_body& upper) {
    if constexpr (std::is_invocable_v<const Combine&, Value, Value>) {
      assign(combine(std::move(value), std::move(upper.value)));
    } else {
      assign(combine(std::as_const(value), std::as_const(upper.value)));
    }
  }

  /// The result may be a reference to the value itself.
  void assign(Value next) { value = std::move(next); }

  const Value& identity;
  const Fold& fold;
  const Combine& combine;
  Value value;
};

template <bool IsDeterministic, class Range, class Value, class Fold, class Combine, class... Options>
Value fold(const Range& range, const Value& identity, const Fold& add, const Combine& combine, Options&... options) {
  folding_body<Value, Fold, Combine> body(identity, add, combine);
  impl::reduce<IsDeterministic>(range, body, options...);
  return std::move(body.value);
}

template <class Fold>
using unless_option = std::enable_if_t<!is_partitioner_v<Fold>>;

}  // namespace impl

template <class Range, class Body, class... Options, class = impl::if_options<Options...>>
void parallel_reduce(const Range& range, Body& body, Options&&... options) {
  impl::reduce<false>(range, body, options...);
}

template <class Range, class Value, class Fold, class Combine, class... Options, class = impl::if_options<Options...>,
          class = impl::unless_option<Fold>>
Value parallel_reduce(const Range& range, const Value& identity, const Fold& fold, const Combine& combine,
                      Options&&... options) {
  return impl::fold<false>(range, identity, fold, combine, options...);
}

template <class Range, class Body, class... Options, class = impl::if_options<Options...>>
void parallel_deterministic_reduce(const Range& range, Body& body, Options&&... options) {
  impl::reduce<true>(range, body, options...);
}

template <class Range, class Value, class Fold, class Combine, class... Options, class = impl::if_options<Options...>,
          class = impl::unless_option<Fold>>
Value parallel_deterministic_reduce(const Range& range, const Value& identity, const Fold& fold, const Combine& combine,
                                    Options&&... options) {
  return impl::fold<true>(range, identity, fold, combine, options...);
}

}  // namespace spdag_v1
}  // namespace tbb
