// parallel_for_each, and the feeder through which its body adds items.
#pragma once

#include <deque>
#include <iterator>
#include <spdag/parallel_for_each.hpp>
#include <spdag/tbb/parallel_for.hpp>

namespace tbb {
inline namespace spdag_v1 {

template <class Item>
class feeder {
 public:
  feeder(const feeder&) = delete;
  feeder& operator=(const feeder&) = delete;

  void add(const Item& item) { add_moved(Item(item)); }
  void add(Item&& item) { add_moved(std::move(item)); }

 protected:
  feeder() noexcept = default;
  ~feeder() = default;

 private:
  virtual void add_moved(Item&& item) = 0;
};

namespace impl {

/// For a body that takes no feeder.
template <class Body>
class plain_visitor {
 public:
  plain_visitor(const Body& body, task_group_context& its_context) noexcept : context(its_context), body_(body) {}

  template <class Item>
  void visit(Item&& item) const {
    if constexpr (std::is_invocable_v<const Body&, Item>) {
      body_(std::forward<Item>(item));
    } else {
      body_(item);
    }
  }
  static void wait() noexcept {}

  task_group_context& context;

 private:
  const Body& body_;
};

/// Items that are added become tasks of a group, so they may come from inside any construct that the body runs.
template <class Item, class Body>
class feeding_visitor final : public feeder<Item> {
 public:
  feeding_visitor(const Body& body, task_group_context& its_context) noexcept : context(its_context), body_(body) {}

  template <class Given>
  void visit(Given&& item) {
    feeder<Item>& more = *this;
    if constexpr (std::is_invocable_v<const Body&, Given, feeder<Item>&>) {
      body_(std::forward<Given>(item), more);
    } else {
      body_(item, more);
    }
  }
  void wait() { added_.wait(); }

  task_group_context& context;

 private:
  void add_moved(Item&& item) override {
    added_.run([this, kept = std::move(item)]() mutable { run_task(context, [&] { visit(std::move(kept)); }); });
  }

  const Body& body_;
  unbounded_group added_;
};

template <class Iterator, class Visitor>
void visit_all(Iterator first, Iterator last, Visitor& visitor) {
  using traits = std::iterator_traits<Iterator>;
  using category = typename traits::iterator_category;
  const auto visit_one = [&](auto&& item) {
    if (!run_task(visitor.context, [&] { visitor.visit(std::forward<decltype(item)>(item)); })) throw stop_loop();
  };
  if constexpr (std::is_base_of_v<std::random_access_iterator_tag, category>) {
    const auto visit_block = [&](const blocked_range<Iterator>& block) {
      for (Iterator each = block.begin(), end = block.end(); each != end; ++each) visitor.visit(*each);
    };
    for_blocks(blocked_range<Iterator>(first, last), visit_block, visitor.context);
  } else if constexpr (std::is_base_of_v<std::forward_iterator_tag, category>) {
    spdag::parallel_for_each(first, last, visit_one);
  } else {
    // A stream can be read only once, so its items are copied, in batches that grow.
    constexpr std::size_t largest_batch = 1024;
    std::deque<typename traits::value_type> batch;
    for (std::size_t size = spdag::worker_count(); first != last; size = std::min(2 * size, largest_batch)) {
      for (batch.clear(); batch.size() < size && first != last; ++first) batch.push_back(*first);
      spdag::parallel_for_each(batch, [&](auto& item) { visit_one(std::move(item)); });
    }
  }
}

}  // namespace impl

template <class Iterator, class Body, class... Context,
          class = typename std::iterator_traits<Iterator>::iterator_category>
void parallel_for_each(Iterator first, Iterator last, const Body& body, Context&... given) {
  static_assert((std::is_same_v<Context, task_group_context> && ...), "only a task_group_context may follow the body");
  using item = typename std::iterator_traits<Iterator>::value_type;
  using reference = typename std::iterator_traits<Iterator>::reference;
  constexpr bool is_plain =
      std::disjunction_v<std::is_invocable<const Body&, reference>, std::is_invocable<const Body&, item&>,
                         std::is_invocable<const Body&, item>>;
  if (first == last) return;
  impl::run_algorithm(impl::context_among(given...), [&](task_group_context& context) {
    std::conditional_t<is_plain, impl::plain_visitor<Body>, impl::feeding_visitor<item, Body>> visitor(body, context);
    impl::until_stopped([&] { impl::visit_all(first, last, visitor); });
    visitor.wait();
  });
}

template <class Container, class Body, class... Context, class = decltype(std::begin(std::declval<Container&>())),
          class = std::enable_if_t<(std::is_same_v<Context, task_group_context> && ...)>>
void parallel_for_each(Container&& all, const Body& body, Context&... given) {
  tbb::parallel_for_each(std::begin(all), std::end(all), body, given...);
}

}  // namespace spdag_v1
}  // namespace tbb
