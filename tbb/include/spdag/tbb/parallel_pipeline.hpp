// parallel_pipeline. A filter's type does not show its stages, so items pass between them on the heap.
#pragma once

#include <functional>
#include <spdag/pipeline.hpp>
#include <spdag/tbb/partitioner.hpp>
#include <vector>

namespace tbb {
inline namespace spdag_v1 {

enum class filter_mode { parallel, serial_in_order, serial_out_of_order };

class flow_control {
 public:
  void stop() noexcept { is_stopped_ = true; }

 private:
  template <class, class>
  friend class filter;

  bool is_stopped_ = false;
};

namespace impl {

using erased_item = std::unique_ptr<void, void (*)(void*)>;

struct erased_filter {
  spdag::detail::stage_kind kind;
  /// Replaces the item with the next stage's. False if this is the source, and it has ended.
  std::function<bool(erased_item&)> call;
};

using filter_list = std::vector<erased_filter>;

class filtered_item final : public spdag::detail::pipeline_item {
 public:
  filtered_item(const filter_list& filters, task_group_context& context) noexcept
      : filters_(filters), context_(context) {}

  bool produce() override {
    spdag::detail::note_reuse(this, sizeof *this);
    return apply(0);
  }
  void advance(std::size_t stage) override {
    if (stage + 1 == filters_.size() || !apply(stage + 1)) discard();
  }
  void discard() noexcept override { value_.reset(); }

 private:
  bool apply(std::size_t index) {
    bool goes_on = false;
    run_task(context_, [&] { goes_on = filters_[index].call(value_); });
    return goes_on;
  }

  const filter_list& filters_;
  task_group_context& context_;
  erased_item value_{nullptr, nullptr};
};

inline void run_filters(std::size_t max_items, const filter_list& filters, task_group_context* given) {
  if (filters.empty()) throw spdag::usage_error("spdag::tbb: parallel_pipeline was given an empty filter");
  std::vector<spdag::detail::stage_kind> kinds;
  for (auto each = filters.begin() + 1; each != filters.end(); ++each) kinds.push_back(each->kind);
  if (kinds.empty()) kinds.push_back(spdag::detail::stage_kind::parallel);  // spdag needs a stage after the source.
  run_algorithm(given, [&](task_group_context& context) {
    spdag::detail::run_pipeline(max_items, kinds.data(), kinds.size(),
                                [&]() -> std::unique_ptr<spdag::detail::pipeline_item> {
                                  return std::make_unique<filtered_item>(filters, context);
                                });
  });
}

/// The types of a filter's body, for make_filter with no template arguments.
template <class Call>
struct filter_types;
template <class Output, class Input>
struct filter_types<std::function<Output(Input)>> {
  using input = std::conditional_t<std::is_same_v<Input, flow_control&>, void, std::decay_t<Input>>;
  using output = Output;
};
template <class Body>
using types_of = filter_types<decltype(std::function(std::declval<Body>()))>;

}  // namespace impl

template <class Input, class Output>
class filter {
 public:
  filter() noexcept = default;

  template <class Body>
  filter(filter_mode mode, const Body& body)
      : filters_{{kind_of(mode), [body](impl::erased_item& item) { return apply(body, item); }}} {}

  void clear() noexcept { filters_.clear(); }

  template <class Next>
  filter<Input, Next> operator&(const filter<Output, Next>& later) const {
    filter<Input, Next> both;
    both.filters_ = impl::filter_list(filters_);
    both.filters_.insert(both.filters_.end(), later.filters_.begin(), later.filters_.end());
    return both;
  }

  filter& operator&=(const filter<Output, Output>& later) { return *this = *this & later; }

 private:
  template <class, class>
  friend class filter;
  friend void parallel_pipeline(std::size_t max_items, const filter<void, void>& all, task_group_context& context);
  friend void parallel_pipeline(std::size_t max_items, const filter<void, void>& all);

  static spdag::detail::stage_kind kind_of(filter_mode mode) noexcept {
    using kind = spdag::detail::stage_kind;
    return mode == filter_mode::parallel          ? kind::parallel
           : mode == filter_mode::serial_in_order ? kind::ordered
                                                  : kind::serial;
  }

  template <class Body>
  static bool apply(const Body& body, impl::erased_item& item) {
    flow_control control;
    const auto call = [&]() -> Output {
      if constexpr (std::is_void_v<Input>) {
        return static_cast<Output>(body(control));
      } else if constexpr (std::is_invocable_v<const Body&, Input>) {
        return static_cast<Output>(body(std::move(*static_cast<Input*>(item.get()))));
      } else {
        return static_cast<Output>(body(*static_cast<Input*>(item.get())));
      }
    };
    if constexpr (std::is_void_v<Output>) {
      call();
      item.reset();
    } else {
      item = impl::erased_item(new Output(call()), [](void* spent) { delete static_cast<Output*>(spent); });
    }
    return !control.is_stopped_;
  }

  impl::filter_list filters_;
};

template <class Body>
filter(filter_mode, Body) -> filter<typename impl::types_of<Body>::input, typename impl::types_of<Body>::output>;

template <class Input, class Output, class Body>
filter<Input, Output> make_filter(filter_mode mode, const Body& body) {
  return {mode, body};
}

template <class Body>
auto make_filter(filter_mode mode, const Body& body) {
  return filter(mode, body);
}

inline void parallel_pipeline(std::size_t max_items, const filter<void, void>& all, task_group_context& context) {
  impl::run_filters(max_items, all.filters_, &context);
}

inline void parallel_pipeline(std::size_t max_items, const filter<void, void>& all) {
  impl::run_filters(max_items, all.filters_, nullptr);
}

/// Several filters, and then perhaps a context.
template <class A, class B, class C, class... Rest>
void parallel_pipeline(std::size_t max_items, const filter<A, B>& first, const filter<B, C>& second, Rest&&... rest) {
  tbb::parallel_pipeline(max_items, first & second, std::forward<Rest>(rest)...);
}

}  // namespace spdag_v1
}  // namespace tbb
