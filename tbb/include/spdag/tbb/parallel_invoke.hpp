// parallel_invoke.
#pragma once

#include <spdag/fork_join.hpp>
#include <spdag/tbb/arena.hpp>
#include <tuple>

namespace tbb {
inline namespace spdag_v1 {
namespace impl {

template <class Callables, std::size_t... Index>
void invoke_all(task_group_context* given, const Callables& all, std::index_sequence<Index...> /*indices*/) {
  static_assert(sizeof...(Index) >= 2, "parallel_invoke needs at least two callables");
  run_algorithm(given, [&](task_group_context& context) {
    spdag::fork_join([&context, &f = std::get<Index>(all)] { run_task(context, f); }...);
  });
}

}  // namespace impl

/// The last argument may be a task_group_context.
template <class... Arguments>
void parallel_invoke(Arguments&&... arguments) {
  constexpr std::size_t count = sizeof...(Arguments);
  const auto all = std::tie(arguments...);
  if constexpr (std::is_same_v<std::tuple_element_t<count - 1, std::tuple<Arguments...>>, task_group_context&>) {
    impl::invoke_all(&std::get<count - 1>(all), all, std::make_index_sequence<count - 1>());
  } else {
    impl::invoke_all(nullptr, all, std::make_index_sequence<count>());
  }
}

}  // namespace spdag_v1
}  // namespace tbb
