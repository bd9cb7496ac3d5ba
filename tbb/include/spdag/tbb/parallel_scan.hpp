// parallel_scan. The body scans pieces for as long as it finds the last one done, while bodies that are split from it
// sum up the others. Once the sums have been chained, each body scans the piece after its own.
#pragma once

#include <optional>
#include <spdag/parallel_for.hpp>
#include <spdag/tbb/partitioner.hpp>
#include <vector>

namespace tbb {
inline namespace spdag_v1 {

struct pre_scan_tag {
  static constexpr bool is_final_scan() noexcept { return false; }
  constexpr operator bool() const noexcept { return false; }
};

struct final_scan_tag {
  static constexpr bool is_final_scan() noexcept { return true; }
  constexpr operator bool() const noexcept { return true; }
};

namespace impl {

template <class Range>
void list_pieces(Range& range, allowance left, std::vector<Range>& pieces) {
  if (!left.splits(range)) return pieces.push_back(range);
  Range upper = left.split_off(range);
  list_pieces(range, left.lower(), pieces);
  list_pieces(upper, left.upper(false), pieces);
}

template <class Range, class Body>
void scan_pieces(const std::vector<Range>& pieces, Body& first, task_group_context& context) {
  const std::size_t count = pieces.size();
  std::vector<std::optional<Body>> others(count);
  std::atomic<std::size_t> finished{0};
  const auto scan = [&](Body& body, std::size_t i, auto tag) { run_task(context, [&] { body(pieces[i], tag); }); };
  spdag::parallel_for(std::size_t{0}, count, [&](std::size_t i) {
    // The race checker would take the count for an order among the pieces.
    if (i == 0 || (!spdag::detail::is_checked && finished == i)) {
      scan(first, i, final_scan_tag());
      finished = i + 1;
    } else if (i + 1 < count && run_task(context, [&] { others[i].emplace(first, split()); })) {
      scan(*others[i], i, pre_scan_tag());
    }
  });
  const std::size_t rest = finished;
  if (rest == count || context.is_group_execution_cancelled()) return;
  const auto body_before = [&](std::size_t i) -> Body& { return i == rest ? first : *others[i - 1]; };
  for (std::size_t i = rest; i + 1 < count; ++i) run_task(context, [&] { others[i]->reverse_join(body_before(i)); });
  spdag::parallel_for(rest, count, [&](std::size_t i) { scan(body_before(i), i, final_scan_tag()); });
  if (rest + 1 < count) run_task(context, [&] { first.assign(body_before(count - 1)); });
}

/// The functional form, as a body.
template <class Value, class Scan, class Combine>
struct scanning_body {
  scanning_body(const Value& its_identity, const Scan& its_scan, const Combine& its_combine)
      : identity(its_identity), scan(its_scan), combine(its_combine), sum(its_identity) {}
  scanning_body(scanning_body& other, split /*tag*/) : scanning_body(other.identity, other.scan, other.combine) {}

  template <class Range, class Tag>
  void operator()(const Range& range, Tag tag) {
    sum = scan(range, sum, tag);
  }
  void reverse_join(scanning_body& lower) { sum = combine(lower.sum, sum); }
  void assign(scanning_body& whole) { sum = whole.sum; }

  const Value& identity;
  const Scan& scan;
  const Combine& combine;
  Value sum;
};

}  // namespace impl

template <class Range, class Body, class... Options, class = impl::if_options<Options...>>
void parallel_scan(const Range& range, Body& body, Options&&... options) {
  if (range.empty()) return;
  impl::run_algorithm(impl::context_among(options...), [&](task_group_context& context) {
    Range whole(range);
    std::vector<Range> pieces;
    pieces.reserve(8);
    impl::list_pieces(whole, impl::allowance::first<Options...>(4), pieces);
    impl::scan_pieces(pieces, body, context);
  });
}

template <class Range, class Value, class Scan, class Combine, class... Options, class = impl::if_options<Options...>,
          class = std::enable_if_t<!impl::is_partitioner_v<Scan>>>
Value parallel_scan(const Range& range, const Value& identity, const Scan& scan, const Combine& combine,
                    Options&&... options) {
  impl::scanning_body<Value, Scan, Combine> body(identity, scan, combine);
  tbb::parallel_scan(range, body, options...);
  return std::move(body.sum);
}

}  // namespace spdag_v1
}  // namespace tbb
