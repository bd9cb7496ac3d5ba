#include "platform/openmp.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <future>
#include <memory>
#include <new>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "platform/affinity.hpp"
#include "platform/thread.hpp"

// These are null unless a runtime is linked. They find one that is linked statically, which has no file of its own.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] int omp_get_num_procs();
[[gnu::weak, gnu::visibility("default")]] int omp_get_num_places();
[[gnu::weak, gnu::visibility("default")]] int omp_get_place_num_procs(int place);
[[gnu::weak, gnu::visibility("default")]] void omp_get_place_proc_ids(int place, int* cpus);
[[gnu::weak, gnu::visibility("default")]] int kmp_get_num_known_threads();
}

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct openmp_runtime {
  decltype(&omp_get_num_procs) count_allowed;
  decltype(&omp_get_num_places) count_places;
  decltype(&omp_get_place_num_procs) count_cpus;
  decltype(&omp_get_place_proc_ids) list_cpus;
  decltype(&kmp_get_num_known_threads) count_threads;  ///< Only LLVM's runtime, and Intel's, have this.
};

bool is_binding_requested() noexcept {
  constexpr std::array names{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  return std::any_of(names.begin(), names.end(), [](const char* name) { return std::getenv(name) != nullptr; });
}

/// Python's packages bring their own copies, with names such as libgomp-a34b3233.so.1.
bool is_runtime_file(std::string_view path) noexcept {
  constexpr std::array<std::string_view, 3> stems{"libgomp", "libomp", "libiomp"};
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::any_of(stems.begin(), stems.end(), [&](std::string_view stem) { return name.rfind(stem, 0) == 0; });
}

/// The runtimes that are loaded, even those that dlopen has kept out of the global scope.
std::vector<std::string> runtime_files() {
  std::vector<std::string> paths;
  const auto note = [](dl_phdr_info* object, std::size_t /*size*/, void* found) noexcept {
    try {
      if (object->dlpi_name != nullptr && is_runtime_file(object->dlpi_name))
        static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
      return 0;
    } catch (const std::bad_alloc&) {
      return 1;
    }
  };
  if (dl_iterate_phdr(note, &paths) != 0) throw std::bad_alloc();
  return paths;
}

struct library_closer {
  void operator()(void* library) const noexcept { dlclose(library); }
};

openmp_runtime runtime_in(void* library) noexcept {
  openmp_runtime runtime{};
  const auto find = [library](auto*& function, const char* name) {
    function = reinterpret_cast<decltype(+function)>(dlsym(library, name));
    if (function == nullptr) dlerror();  // The host must not take this failure for one of its own.
  };
  find(runtime.count_allowed, "omp_get_num_procs");
  find(runtime.count_places, "omp_get_num_places");
  find(runtime.count_cpus, "omp_get_place_num_procs");
  find(runtime.list_cpus, "omp_get_place_proc_ids");
  find(runtime.count_threads, "kmp_get_num_known_threads");
  return runtime;
}

openmp_places read_places(const openmp_runtime& runtime) {
  openmp_places places;
  std::set<int> all;
  // libgomp lets GOMP_CPU_AFFINITY name CPUs outside the mask that the process began with, and keeps only its size.
  const auto allowed = static_cast<std::size_t>(runtime.count_allowed());
  for (int place = 0, count = runtime.count_places(); place < count && all.size() < allowed; ++place) {
    std::vector<int> cpus(static_cast<std::size_t>(runtime.count_cpus(place)));
    runtime.list_cpus(place, cpus.data());
    all.insert(cpus.begin(), cpus.end());
    if (place == 0) places.first.assign(all.begin(), all.end());
  }
  places.all.assign(all.begin(), all.end());
  return places;
}

/// LLVM's runtime binds any thread that asks about places, so a new one asks. If the runtime has yet to choose its
/// places it takes them from that thread's mask, which is therefore the main thread's.
///
/// The question may need the loader, which the caller holds if it is a plugin's constructor. So the wait has a limit,
/// after which the main thread's mask stands.
openmp_places read_places_on_new_thread(const openmp_runtime& runtime) {
  const auto ask = std::make_shared<std::packaged_task<openmp_places()>>([runtime] { return read_places(runtime); });
  std::future<openmp_places> answer = ask->get_future();
  try {
    system_thread asker;
    asker.bind(main_thread_cpus());
    asker.begin([ask] { (*ask)(); });
  } catch (const std::system_error&) {  // A scheduler goes on with the threads that it can get.
    return {};
  }
  return answer.wait_for(std::chrono::seconds(2)) == std::future_status::ready ? answer.get() : openmp_places();
}

openmp_places places_of(const openmp_runtime& runtime) {
  if (runtime.count_allowed == nullptr || runtime.count_places == nullptr || runtime.count_cpus == nullptr ||
      runtime.list_cpus == nullptr)
    return {};
  if (runtime.count_threads == nullptr) return read_places(runtime);
  // With no thread, LLVM's runtime has not started and has bound nothing. Any other question would start it.
  return runtime.count_threads() > 0 ? read_places_on_new_thread(runtime) : openmp_places();
}

}  // namespace

openmp_places find_openmp_places() {
  if (!is_binding_requested()) return {};
  openmp_places widest = places_of({omp_get_num_procs, omp_get_num_places, omp_get_place_num_procs,
                                    omp_get_place_proc_ids, kmp_get_num_known_threads});
  // A runtime that started after another had bound the main thread has seen only that one place.
  for (const std::string& path : runtime_files()) {
    const std::unique_ptr<void, library_closer> library(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
    if (!library) continue;
    openmp_places places = places_of(runtime_in(library.get()));
    if (places.all.size() > widest.all.size()) widest = std::move(places);
  }
  return widest;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
