// Each parallel overload of the standard library, against its serial one. It needs no test framework, so that any
// compiler can build it.
#include <tbb/version.h>

#include <algorithm>
#include <cstdio>
#include <execution>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#ifndef _PSTL_PAR_BACKEND_TBB
#error "the standard library has not chosen its TBB back end"
#endif

namespace {

/// Two inputs of one size, and then room for two outputs.
using memory = std::vector<int>;
using outcome = std::pair<long, long>;

int failures = 0;

bool odd(int n) { return n % 2 != 0; }
bool rare(int n) { return n == 999; }
bool same(int a, int b) { return a / 2 == b / 2; }
bool less(int a, int b) { return a < b; }
bool by_tens(int a, int b) { return a / 10 < b / 10; }
int tens(int n) { return n / 10; }
int three() { return 3; }
void bump(int& n) { ++n; }
constexpr std::plus<int> plus;

outcome as_outcome(const int* /*base*/, long value) { return {value, 0}; }
outcome as_outcome(const int* base, const int* place) { return {place - base, 0}; }
outcome as_outcome(const int* base, std::pair<int*, int*> places) {
  return {places.first - base, places.second - base};
}

template <class Call>
outcome outcome_of(int* base, const Call& call) {
  if constexpr (std::is_void_v<decltype(call())>) {
    return call(), outcome();
  } else {
    return as_outcome(base, call());
  }
}

using algorithm = outcome (*)(int* a, long n);

void compare(const char* text, bool needs_order, algorithm serial, algorithm parallel) {
  for (const long n : {3, 1000, 30'011}) {
    memory expected(static_cast<std::size_t>(4 * n));
    std::generate_n(expected.begin(), 2 * n, [random = std::minstd_rand(1)]() mutable { return random() % 1000; });
    if (n == 1000) std::copy_n(expected.begin(), n - 1, expected.begin() + n);
    for (long at = 0; needs_order && at <= n; at += n) std::sort(expected.begin() + at, expected.begin() + at + n);
    memory found = expected;
    if (serial(expected.data(), n) == parallel(found.data(), n) && found == expected) continue;
    std::printf("%s differs for %ld elements\n", text, n);
    ++failures;
  }
}

/// Clears what an algorithm has left unspecified.
int* clear_after(int* kept, int* end) { return std::fill(kept, end, 0), kept; }

/// Orders each side of a point, within which an algorithm may leave any order.
int* sort_round(int* first, int* point, int* end) { return std::sort(first, point), std::sort(point, end), point; }

// `p` is the policy, or nothing.
#define COMPARE(needs_order, ...)                                                    \
  {                                                                                  \
    static constexpr auto call = [](int* a, long n, const auto&... p) {              \
      [[maybe_unused]] int *m = a + n / 3, *e = a + n, *b = e, *f = b + n, *out = f; \
      return outcome_of(a, [&] { return __VA_ARGS__; });                             \
    };                                                                               \
    compare(                                                                         \
        #__VA_ARGS__, needs_order, [](int* a, long n) { return call(a, n); },        \
        [](int* a, long n) { return call(a, n, std::execution::par); });             \
  }
#define AGREE(...) COMPARE(false, __VA_ARGS__)
#define AGREE_IF_SORTED(...) COMPARE(true, __VA_ARGS__)

template <class... Policy>
long count_lives(long n, const Policy&... p) {
  static std::atomic<long> events;
  struct counted {
    counted() { events += 1; }
    ~counted() { events += 1000; }
  };
  events = 0;
  std::allocator<counted> heap;
  counted* const first = heap.allocate(static_cast<std::size_t>(n));
  std::uninitialized_default_construct(p..., first, first + n);
  std::destroy(p..., first, first + n);
  std::uninitialized_default_construct_n(p..., first, n);
  std::destroy_n(p..., first, n);
  heap.deallocate(first, static_cast<std::size_t>(n));
  return events;
}

}  // namespace

int main() {
  AGREE(std::all_of(p..., a, e, odd));
  AGREE(std::any_of(p..., a, e, rare));
  AGREE(std::none_of(p..., a, e, rare));
  AGREE(std::count(p..., a, e, 7));
  AGREE(std::count_if(p..., a, e, odd));
  AGREE(std::find(p..., a, e, 7));
  AGREE(std::find_if(p..., a, e, rare));
  AGREE(std::find_if_not(p..., a, e, odd));
  AGREE(std::find_end(p..., a, e, b, b + 1));
  AGREE(std::find_end(p..., a, e, b, b + 1, same));
  AGREE(std::find_first_of(p..., a, e, b, b + 2));
  AGREE(std::find_first_of(p..., a, e, b, b + 2, same));
  AGREE(std::adjacent_find(p..., a, e));
  AGREE(std::adjacent_find(p..., a, e, same));
  AGREE(std::mismatch(p..., a, e, b));
  AGREE(std::mismatch(p..., a, e, b, same));
  AGREE(std::mismatch(p..., a, e, b, f));
  AGREE(std::mismatch(p..., a, e, b, f, same));
  AGREE(std::equal(p..., a, e, b));
  AGREE(std::equal(p..., a, e, b, same));
  AGREE(std::equal(p..., a, e, b, f));
  AGREE(std::equal(p..., a, e, b, f, same));
  AGREE(std::search(p..., a, e, b, b + 1));
  AGREE(std::search(p..., a, e, b, b + 1, same));
  AGREE(std::search_n(p..., a, e, 2, 7));
  AGREE(std::search_n(p..., a, e, 2, 7, same));
  AGREE(std::for_each(p..., a, e, bump), 0);
  AGREE(std::for_each_n(p..., a, n, bump));
  AGREE(std::copy(p..., a, e, out));
  AGREE(std::copy_n(p..., a, n, out));
  AGREE(std::copy_if(p..., a, e, out, odd));
  AGREE(std::move(p..., a, e, out));
  AGREE(std::swap_ranges(p..., a, e, b));
  AGREE(std::transform(p..., a, e, out, odd));
  AGREE(std::transform(p..., a, e, b, out, plus));
  AGREE(std::replace(p..., a, e, 7, 0));
  AGREE(std::replace_if(p..., a, e, odd, 0));
  AGREE(std::replace_copy(p..., a, e, out, 7, 0));
  AGREE(std::replace_copy_if(p..., a, e, out, odd, 0));
  AGREE(std::fill(p..., a, e, 3));
  AGREE(std::fill_n(p..., a, n, 3));
  AGREE(std::generate(p..., a, e, three));
  AGREE(std::generate_n(p..., a, n, three));
  AGREE(std::remove_copy(p..., a, e, out, 7));
  AGREE(std::remove_copy_if(p..., a, e, out, odd));
  AGREE(std::unique_copy(p..., a, e, out));
  AGREE(std::unique_copy(p..., a, e, out, same));
  AGREE(std::reverse(p..., a, e));
  AGREE(std::reverse_copy(p..., a, e, out));
  AGREE(std::rotate(p..., a, m, e));
  AGREE(std::rotate_copy(p..., a, m, e, out));
  AGREE(std::is_partitioned(p..., a, e, odd));
  AGREE(std::stable_partition(p..., a, e, odd));
  AGREE(std::partition_copy(p..., a, e, out, out + n, odd));
  AGREE(std::is_sorted(p..., a, e));
  AGREE(std::is_sorted(p..., a, e, less));
  AGREE(std::is_sorted_until(p..., a, e));
  AGREE(std::is_sorted_until(p..., a, e, less));
  AGREE(std::sort(p..., a, e));
  AGREE(std::sort(p..., a, e, less));
  AGREE(std::stable_sort(p..., a, e));
  AGREE(std::stable_sort(p..., a, e, by_tens));
  AGREE(std::partial_sort_copy(p..., a, e, out, out + n / 3));
  AGREE(std::partial_sort_copy(p..., a, e, out, out + n / 3, less));
  AGREE(std::is_heap(p..., a, e));
  AGREE(std::is_heap(p..., a, e, less));
  AGREE(std::is_heap_until(p..., a, e));
  AGREE(std::is_heap_until(p..., a, e, less));
  AGREE(std::min_element(p..., a, e));
  AGREE(std::min_element(p..., a, e, by_tens));
  AGREE(std::max_element(p..., a, e));
  AGREE(std::max_element(p..., a, e, by_tens));
  AGREE(std::minmax_element(p..., a, e));
  AGREE(std::minmax_element(p..., a, e, by_tens));
  AGREE(std::lexicographical_compare(p..., a, e, b, f));
  AGREE(std::lexicographical_compare(p..., a, e, b, f, less));
  AGREE(std::reduce(p..., a, e));
  AGREE(std::reduce(p..., a, e, 5));
  AGREE(std::reduce(p..., a, e, 5, plus));
  AGREE(std::transform_reduce(p..., a, a + n / 9, b, 0));
  AGREE(std::transform_reduce(p..., a, e, b, 0, plus, plus));
  AGREE(std::transform_reduce(p..., a, e, 0, plus, tens));
  AGREE(std::inclusive_scan(p..., a, e, out));
  AGREE(std::inclusive_scan(p..., a, e, out, plus));
  AGREE(std::inclusive_scan(p..., a, e, out, plus, 5));
  AGREE(std::exclusive_scan(p..., a, e, out, 5));
  AGREE(std::exclusive_scan(p..., a, e, out, 5, plus));
  AGREE(std::transform_inclusive_scan(p..., a, e, out, plus, tens));
  AGREE(std::transform_inclusive_scan(p..., a, e, out, plus, tens, 5));
  AGREE(std::transform_exclusive_scan(p..., a, e, out, 5, plus, tens));
  AGREE(std::adjacent_difference(p..., a, e, out));
  AGREE(std::adjacent_difference(p..., a, e, out, plus));
  AGREE(std::uninitialized_copy(p..., a, e, out));
  AGREE(std::uninitialized_copy_n(p..., a, n, out));
  AGREE(std::uninitialized_move(p..., a, e, out));
  AGREE(std::uninitialized_fill(p..., a, e, 3));
  AGREE(std::uninitialized_fill_n(p..., a, n, 3));
  AGREE(std::uninitialized_value_construct(p..., a, e));
  AGREE(std::uninitialized_value_construct_n(p..., a, n));
  AGREE(std::uninitialized_move_n(p..., a, n, out), 0);
  AGREE_IF_SORTED(std::includes(p..., a, e, b, f));
  AGREE_IF_SORTED(std::includes(p..., a, e, b, f, less));
  AGREE_IF_SORTED(std::merge(p..., a, e, b, f, out));
  AGREE_IF_SORTED(std::merge(p..., a, e, b, f, out, less));
  AGREE_IF_SORTED(std::set_union(p..., a, e, b, f, out));
  AGREE_IF_SORTED(std::set_union(p..., a, e, b, f, out, less));
  AGREE_IF_SORTED(std::set_intersection(p..., a, e, b, f, out));
  AGREE_IF_SORTED(std::set_intersection(p..., a, e, b, f, out, less));
  AGREE_IF_SORTED(std::set_difference(p..., a, e, b, f, out));
  AGREE_IF_SORTED(std::set_difference(p..., a, e, b, f, out, less));
  AGREE_IF_SORTED(std::set_symmetric_difference(p..., a, e, b, f, out));
  AGREE_IF_SORTED(std::set_symmetric_difference(p..., a, e, b, f, out, less));
  AGREE(clear_after(std::remove(p..., a, e, 7), e));
  AGREE(clear_after(std::remove_if(p..., a, e, odd), e));
  AGREE(clear_after(std::unique(p..., a, e), e));
  AGREE(clear_after(std::unique(p..., a, e, same), e));
  AGREE(sort_round(a, std::partition(p..., a, e, odd), e));
  AGREE(std::nth_element(p..., a, m, e), sort_round(a, m, e));
  AGREE(std::nth_element(p..., a, m, e, less), sort_round(a, m, e));
  AGREE(std::partial_sort(p..., a, m, e), clear_after(m, e));
  AGREE(std::partial_sort(p..., a, m, e, less), clear_after(m, e));
  AGREE_IF_SORTED(std::inplace_merge(p..., a, b, f));
  AGREE_IF_SORTED(std::inplace_merge(p..., a, b, f, by_tens));
  AGREE(count_lives(n, p...));
  return failures == 0 ? 0 : 1;
}
