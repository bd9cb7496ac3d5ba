// parallel_scan. The body scans the first piece while bodies that are split from it sum up the others. Once the sums
// have been chained, each body scans the piece after its own.
#pragma once

#include <deque>
#include <spdag/parallel_for.hpp>
#include <spdag/tbb/partitioner.hpp>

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
void list_pieces(Range& range, allowance left, std::deque<Range>& pieces) {
  if (!left.splits(range)) return pieces.push_back(range);
  Range upper = left.split_off(range);
  list_pieces(range, left.lower(), pieces);
  list_pieces(upper, left.upper(false), pieces);
}

template <class Range, class Body>
void scan_pieces(const std::deque<Range>& pieces, Body& first, task_group_context& context) {
  const std::size_t last = pieces.size() - 1;
  std::deque<Body> others;
  for (std::size_t i = 1; i < last; ++i) others.emplace_back(first, split());
  const auto body_of = [&](std::size_t piece) -> Body& { return piece == 0 ? first : others[piece - 1]; };
  spdag::parallel_for(std::size_t{0}, std::max<std::size_t>(last, 1), [&](std::size_t i) {
    run_task(context,
             [&] { i == 0 ? void(first(pieces[i], final_scan_tag())) : void(body_of(i)(pieces[i], pre_scan_tag())); });
  });
  for (std::size_t i = 1; i < last; ++i) run_task(context, [&] { body_of(i).reverse_join(body_of(i - 1)); });
  spdag::parallel_for(std::size_t{0}, last,
                      [&](std::size_t i) { run_task(context, [&] { body_of(i)(pieces[i + 1], final_scan_tag()); }); });
  if (last > 1) run_task(context, [&] { first.assign(others.back()); });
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
    std::deque<Range> pieces;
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
