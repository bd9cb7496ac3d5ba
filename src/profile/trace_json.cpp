// Chrome's trace event format. A track is a row of slices, one for each thing that its thread did. A wait belongs to a
// task and overlaps what the thread does meanwhile, so it is an asynchronous event. So is a job's time in the queue.
#include <map>
#include <string>

#include "profile/timeline.hpp"
#include "text/quote.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Exact, and the same in every locale.
std::string microseconds(std::int64_t nanoseconds) {
  return std::to_string(nanoseconds / 1000) + '.' + std::to_string(1000 + nanoseconds % 1000).substr(1);
}

class trace_writer {
 public:
  trace_writer(std::ostream& out, const trace& source) : out_(out), source_(source) {}

  void write_all() {
    write(out_, R"({"displayTimeUnit":"ns","otherData":{"dropped_events":)" + std::to_string(source_.dropped) +
                    "},\"traceEvents\":[\n");
    write(out_, R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"spdag"}})");
    std::int64_t last = source_.began;
    for (const trace_event& event : source_.events) {
      last = std::max(last, event.time);
      write_event(event);
    }
    if (source_.dropped == 0) last = source_.ended;
    for (const auto& [track, open] : open_) end_slice(open, last);
    if (source_.dropped != 0) {
      put("i", "events capped: " + std::to_string(source_.dropped) + " more were dropped", 0, last, R"("s":"g")");
    }
    write(out_, "\n]}\n");
  }

 private:
  void write_event(const trace_event& event) {
    const std::string id = std::to_string(++ids_);
    if (event.kind == event_kind::activity) {
      if (const auto open = open_.find(event.track); open != open_.end()) end_slice(open->second, event.time);
      open_[event.track] = event;
    } else if (event.kind == event_kind::steal) {
      // Perfetto draws from the end of one slice to the start of another. So an arrow leaves a tiny slice of its own,
      // and reaches the next slice of the thief, which is the stolen task.
      const std::size_t victim = number_of(static_cast<track_id>(event.detail));
      put("X", "steal", victim, event.time, R"("cat":"steal","dur":0.001)");
      put("s", "steal", victim, event.time, R"("cat":"steal","id":)" + id);
      put("f", "steal", number_of(event.track), event.time + 1, R"("cat":"steal","id":)" + id);
    } else {
      const char* name = event.kind == event_kind::join ? "join" : event.kind == event_kind::wait ? "wait" : "queue";
      // With a plain id, Perfetto files a wait apart from the process, under "Global Legacy Events".
      const std::string wait = R"("cat":"wait","id2":{"local":")" + id + "\"}";
      const std::string task = R"(,"args":{"label":)" + json_string(text_of(event.label)) + '}';
      put("b", name, number_of(event.track), std::max(event.detail, source_.began), wait + task);
      put("e", name, number_of(event.track), event.time, wait);
    }
  }

  void end_slice(const trace_event& open, std::int64_t time) {
    if (open.doing == activity::away) return;
    const std::string kind = open.doing == activity::running     ? "run"
                             : open.doing == activity::searching ? "search"
                                                                 : "sleep";
    const bool is_named = open.doing == activity::running && open.label != no_label;
    put("X", is_named ? text_of(open.label) : kind, number_of(open.track), open.time,
        R"("cat":")" + kind + R"(","dur":)" + microseconds(time - open.time));
  }

  /// Tracks are numbered from 1 as they appear.
  std::size_t number_of(track_id track) {
    const auto [entry, is_new] = numbers_.try_emplace(track, numbers_.size() + 1);
    if (is_new)
      put("M", "thread_name", entry->second, source_.began,
          R"("args":{"name":"worker )" + std::to_string(entry->second) + "\"}");
    return entry->second;
  }

  void put(std::string_view phase, std::string_view name, std::size_t track, std::int64_t time,
           const std::string& more) {
    write(out_, ",\n{\"ph\":" + json_string(phase) + ",\"name\":" + json_string(name) + R"(,"pid":1,"tid":)" +
                    std::to_string(track) + ",\"ts\":" + microseconds(time - source_.began) + ',' + more + '}');
  }

  std::ostream& out_;
  const trace& source_;
  std::map<track_id, std::size_t> numbers_;
  std::map<track_id, trace_event> open_;
  std::size_t ids_ = 0;
};

}  // namespace

void trace::write_json(std::ostream& out) const { trace_writer(out, *this).write_all(); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
