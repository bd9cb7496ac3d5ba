/// @addtogroup topic_pipelines
/// A stream of items that pass through a fixed line of stages, with a bound on how many are in flight.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <spdag/detail/checked.hpp>
#include <spdag/detail/worker_state.hpp>
#include <spdag/errors.hpp>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace spdag {
inline namespace v1 {
namespace detail {

enum class stage_kind : unsigned char { parallel, serial, ordered };

template <stage_kind Kind, class F>
struct pipeline_stage {
  static constexpr stage_kind kind = Kind;
  using callable = std::conditional_t<Kind == stage_kind::parallel, const F, F>;

  F body;
};

/// Holds the value of one item in flight, and is used again for later items.
class pipeline_item {
 public:
  virtual ~pipeline_item() = default;

  /// Takes its value from the source. False at the end of the stream.
  virtual bool produce() = 0;
  /// Passes the value to a stage, and keeps the result in its place.
  virtual void advance(std::size_t stage) = 0;
  virtual void discard() noexcept = 0;
};

using item_maker = function_ref<std::unique_ptr<pipeline_item>()>;

SPDAG_API void run_pipeline(std::size_t max_items, const stage_kind* stages, std::size_t count, item_maker make_item);

template <class T>
inline constexpr bool is_stage_v = false;
template <stage_kind Kind, class F>
inline constexpr bool is_stage_v<pipeline_stage<Kind, F>> = true;

template <class T>
inline constexpr bool is_optional_v = false;
template <class T>
inline constexpr bool is_optional_v<std::optional<T>> = true;

/// Checks each stage against the one before. `type` is `Known` with the input of each stage added to its alternatives.
template <class Known, class Input, class... Stages>
struct stage_inputs {
  static_assert(std::is_void_v<Input>, "the last stage of a pipeline has nowhere to put a result: return void");
  using type = Known;
};

template <class... Known, class Input, class Stage, class... Later>
struct stage_inputs<std::variant<Known...>, Input, Stage, Later...> {
  static_assert(!std::is_void_v<Input>, "only the last stage of a pipeline may return void");
  static_assert(std::is_move_constructible_v<Input>, "the items of a pipeline must be movable");
  static_assert(std::is_invocable_v<decltype(Stage::body)&, Input>,
                "a stage must take the result of the one before, by value, by const reference or by rvalue reference");
  static_assert(std::is_invocable_v<typename Stage::callable&, Input>,
                "a parallel stage runs on several threads at once, so it must be callable as const");
  using output = std::decay_t<std::invoke_result_t<typename Stage::callable&, Input>>;
  using type = typename stage_inputs<std::variant<Known..., Input>, output, Later...>::type;
};

/// Alternative I + 1 of `Value` is the input of stage I. Items that different threads hold share no cache line.
template <class Value, class Source, class... Stages>
class SPDAG_PER_MODE typed_item final : public pipeline_item {
 public:
  typed_item(Source& source, Stages&... stages) noexcept : source_(source), stages_(stages...) {}

  bool produce() override {
    note_reuse(this, sizeof *this);
    auto next = std::invoke(source_);
    if (next.has_value()) value_.template emplace<1>(std::move(*next));
    return next.has_value();
  }

  void advance(std::size_t stage) override { advance_from<0>(stage); }

  void discard() noexcept override { value_.template emplace<0>(); }

 private:
  template <std::size_t I>
  void advance_from([[maybe_unused]] std::size_t stage) {
    typename std::tuple_element_t<I, std::tuple<Stages...>>::callable& body = std::get<I>(stages_).body;
    if constexpr (I + 1 == sizeof...(Stages)) {
      std::invoke(body, std::get<I + 1>(std::move(value_)));
      discard();
    } else if (stage == I) {
      // The result may refer to the input, so it becomes a value before that is destroyed.
      auto result = std::invoke(body, std::get<I + 1>(std::move(value_)));
      value_.template emplace<I + 2>(std::move(result));
    } else {
      advance_from<I + 1>(stage);
    }
  }

  Source& source_;
  std::tuple<Stages&...> stages_;
  alignas(cache_line) alignas(Value) Value value_;
};

}  // namespace detail

/// The stages of a pipeline. Each copies or moves `f`; pass a std::ref to avoid that.
namespace stage {

/// Makes a stage that calls a copy of `f`, as const, on any number of items at once.
template <class F>
[[nodiscard]] detail::pipeline_stage<detail::stage_kind::parallel, std::decay_t<F>> parallel(F&& f) {
  return {std::forward<F>(f)};
}

/// Makes a stage that calls a copy of `f` on one item at a time, in any order.
template <class F>
[[nodiscard]] detail::pipeline_stage<detail::stage_kind::serial, std::decay_t<F>> serial(F&& f) {
  return {std::forward<F>(f)};
}

/// Makes a stage that calls a copy of `f` on one item at a time, in the order of the source.
template <class F>
[[nodiscard]] detail::pipeline_stage<detail::stage_kind::ordered, std::decay_t<F>> ordered(F&& f) {
  return {std::forward<F>(f)};
}

}  // namespace stage

/// Calls `source`, one call at a time, until it returns an empty std::optional, and passes each item through the
/// stages. Each stage takes the result of the one before, and the last returns void. At most `max_items` are in flight,
/// from the call of the source to the end of the last stage; 0 throws std::invalid_argument.
/// After an exception or a cancellation no more calls begin, the items in flight are destroyed, and it throws.
template <class Source, class... Stages>
SPDAG_PER_MODE void pipeline(std::size_t max_items, Source&& source, Stages... stages) {
  static_assert(sizeof...(Stages) > 0, "a pipeline needs at least one stage after its source");
  static_assert((detail::is_stage_v<Stages> && ...),
                "each stage of a pipeline must come from stage::parallel, stage::serial or stage::ordered");
  static_assert(std::is_invocable_v<Source&>, "the source of a pipeline must be a callable with no arguments");
  using produced = std::decay_t<std::invoke_result_t<Source&>>;
  static_assert(detail::is_optional_v<produced>,
                "the source of a pipeline must return a std::optional, which is empty at the end");
  using first = std::remove_cv_t<typename produced::value_type>;
  using value = typename detail::stage_inputs<std::variant<std::monostate>, first, Stages...>::type;
  const auto make_item = [&]() -> std::unique_ptr<detail::pipeline_item> {
    return std::make_unique<detail::typed_item<value, Source, Stages...>>(source, stages...);
  };
  constexpr detail::stage_kind kinds[] = {Stages::kind...};
  SPDAG_CONTAINED(detail::run_pipeline(max_items, kinds, sizeof...(Stages), make_item));
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
