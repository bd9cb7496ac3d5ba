#include "check/symbols.hpp"

#include <backtrace.h>
#include <unwind.h>
#include <boost/core/demangle.hpp>
#include <sstream>
#include <string_view>

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

backtrace_state* debug_information() {
  static backtrace_state* state = nullptr;
  if (state == nullptr) state = backtrace_create_state(nullptr, 0, ignore_error, nullptr);
  return state;
}

std::string symbol_at(std::uintptr_t address) {
  std::string found;
  const auto keep = [](void* result, std::uintptr_t, const char* name, std::uintptr_t, std::uintptr_t) {
    if (name != nullptr) *static_cast<std::string*>(result) = name;
  };
  backtrace_syminfo(debug_information(), address, keep, ignore_error, &found);
  return found;
}

/// A name such as "i" would be taken for that of a type.
std::string readable(const std::string& symbol) {
  return symbol.rfind("_Z", 0) == 0 ? boost::core::demangle(symbol.c_str()) : symbol;
}

source_frame::author author_of(std::string_view file, std::string_view symbol) {
  const auto has = [file](std::string_view part) { return file.find(part) != std::string_view::npos; };
  const std::size_t name = symbol.find_first_not_of("_ZNK");
  const bool is_in_spdag = symbol.rfind("_Z", 0) == 0 && name != symbol.npos && symbol.substr(name, 9) == "5spdag2v1";
  if (has("include/spdag/") || is_in_spdag) return source_frame::author::spdag;
  const bool is_system = file.empty() || symbol == "_FUN" || has("/c++/") || has("../sysdeps/") || has("/csu/") ||
                         has("/nptl/") || has("src/check/strings.cpp");
  return is_system ? source_frame::author::system : source_frame::author::user;
}

}  // namespace

std::vector<source_frame> frames_of(const backtrace& calls) {
  std::vector<source_frame> frames;
  const auto add = [](void* all, std::uintptr_t address, const char* file, int line, const char* function) {
    const std::string symbol = function != nullptr ? function : symbol_at(address);
    std::ostringstream place;
    file != nullptr ? place << file << ':' << line : place << reinterpret_cast<const void*>(address);
    static_cast<std::vector<source_frame>*>(all)->push_back(
        {place.str(), readable(symbol), author_of(file != nullptr ? file : "", symbol)});
    return 0;
  };
  // A return address may lie on the line after its call.
  for (const std::uintptr_t each : calls) backtrace_pcinfo(debug_information(), each - 1, add, ignore_error, &frames);
  return frames;
}

backtrace calls_round(const void* address) {
  struct search {
    std::uintptr_t target, last_pointer = UINTPTR_MAX, last_call = 0;
    backtrace found{};
  } state{reinterpret_cast<std::uintptr_t>(address)};
  const auto visit = [](_Unwind_Context* frame, void* erased) {
    constexpr std::size_t enough = 32;
    search& so_far = *static_cast<search*>(erased);
    const std::uintptr_t pointer = _Unwind_GetCFA(frame), call = _Unwind_GetIP(frame);
    if (so_far.found.empty() && so_far.last_pointer <= so_far.target && so_far.target < pointer)
      so_far.found.push_back(so_far.last_call);
    if (!so_far.found.empty() && call != 0) so_far.found.push_back(call);
    so_far.last_pointer = pointer;
    so_far.last_call = call;
    return so_far.found.size() < enough ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &state);
  return std::move(state.found);
}

std::optional<std::string> variable_at(std::uintptr_t address) {
  const std::string symbol = symbol_at(address);
  return symbol.empty() ? std::nullopt : std::optional(readable(symbol));
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
