#pragma once

#include <cstddef>
#include <utility>

namespace bench {

/// No runtime: every fork is a call, and every loop a plain one.
struct serial {
  struct scope {};

  template <class F>
  static void enter(const F& f) {
    f(serial{});
  }

  template <class... Fs>
  void invoke(const Fs&... fs) const {
    (fs(*this), ...);
  }

  template <class F, class G>
  auto both(const F& f, const G& g) const {
    return std::pair{f(*this), g(*this)};
  }

  template <class F>
  void each(int count, const F& f) const {
    for (int i = 0; i < count; ++i) f(*this, i);
  }

  template <class F>
  static void finish(const F& f) {
    f(scope{});
  }

  template <class Functor, class Task>
  static auto pool(const Functor& f, const Task& first) {
    return f.serially(first);
  }

  template <class F>
  static void loop(std::size_t count, F f) {
    for (std::size_t i = 0; i < count; ++i) f(i);
  }

  template <class F>
  static void blocks(std::size_t count, const F& f) {
    f(0, count);
  }

  template <class T, class F>
  static T reduce(std::size_t count, F f) {
    T total{};
    for (std::size_t i = 0; i < count; ++i) total += f(i);
    return total;
  }
};

}  // namespace bench
