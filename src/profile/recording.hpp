// The observer that measures work and span as the program runs.
//
// Invariant: each task of a recording runs as a strand, which knows the longest path from the start to where it is. A
// fork copies that position and a join keeps the longer, so only live tasks take memory.
#pragma once

#include <memory>
#include <optional>
#include <spdag/profile.hpp>

#include "platform/spin_lock.hpp"
#include "profile/sketch.hpp"
#include "profile/timeline.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct label_share {
  label_id label;
  std::int64_t time;
};

/// A point in the dag.
struct position {
  /// How the path's length divides among labels. Throws std::bad_alloc.
  std::vector<label_share> shares() const;

  std::int64_t length = 0;
  std::shared_ptr<const std::vector<label_share>> settled;  ///< For all but the last `unsettled` of the length.
  std::int64_t unsettled = 0;
  label_id label = no_label;
  box_id box = 0;
  group_id group = 0;  ///< Where its next box would go, or none.
};

class recording : public std::enable_shared_from_this<recording> {
 public:
  /// `overhead` is what the clock shows for a stretch that does nothing. Throws std::bad_alloc.
  recording(strand_clock its_clock, std::int64_t its_overhead, label_id name)
      : clock(its_clock), overhead(its_overhead), sketch_(name) {}

  void relabel(position& at, label_id name) noexcept;
  /// Moves `at` to a new box, which follows `sources` or else its old one.
  void add_box(position& at, const std::vector<box_id>& sources = {}) noexcept;
  group_id add_group(const position& at) noexcept;
  void credit(box_id box, effort done) noexcept;
  /// Throws std::bad_alloc.
  sketch snapshot();

  const strand_clock clock;
  const std::int64_t overhead;
  std::atomic<bool> ran_out_of_memory{false};

 private:
  spin_lock lock_;
  sketch sketch_;
};

/// Where paths come together.
class gate {
 public:
  void note(const position& at, bool is_drawn = true) noexcept;
  /// The longest path so far, or else `origin`.
  position longest(const position& origin) noexcept;
  /// The same in a new box, with the label and the group of `origin`.
  position pass(recording& whole, const position& origin) noexcept;
  /// Has `other` take note of all the paths that have reached this one.
  void lead_to(gate& other, const position& origin) noexcept;

 private:
  spin_lock lock_;
  std::optional<position> longest_;
  std::vector<box_id> sources_;
};

class strand;

/// A point of a recording. As such it is a future, or one of the points inside a construct.
class meeting : public dag_point, public gate {
 public:
  /// `its_construct` is null for a point that is the end of its own tasks.
  meeting(recording& its_whole, position start, meeting* its_construct = nullptr) noexcept
      : whole(its_whole), origin(std::move(start)), construct_(its_construct != nullptr ? *its_construct : *this) {}

  point_ptr fork(after_fork rest) noexcept override;
  void signal(dag_point* source) noexcept override;
  void join() noexcept override;
  void run_task(const task_route& route, action body) override;
  void note_loss() noexcept override { whole.ran_out_of_memory = true; }

  /// Takes the path and the work of a task of this construct.
  virtual void arrive(const strand& ended) noexcept;

  recording& whole;
  position origin;                   ///< Where it was made.
  std::shared_ptr<recording> keeps;  ///< Set for a future, which may outlive the call of record.

 private:
  /// The calling thread's strand, if it has one in the same recording.
  strand* caller() const noexcept;
  /// Where a new task begins, in a box of its own and under the label `name`.
  virtual position start(label_id name) noexcept;

  meeting& construct_;
};

/// A task, from its construction on the thread that runs it to its destruction there. It begins paused.
class strand final : public observed_task {
 public:
  static strand* current() noexcept {
    observed_task* const running = observed_thread::current().task();
    return running != nullptr && !running->is_of_program() ? static_cast<strand*>(running) : nullptr;
  }

  strand(meeting& its_end, position start) noexcept;
  strand(const strand&) = delete;
  strand& operator=(const strand&) = delete;
  ~strand();

  void run_construct(function_ref<void(dag_point&)> body) override;
  point_ptr make_future() noexcept override;
  bool pause() noexcept override;
  void resume() noexcept override;

  // These need it paused.
  void move_to(position next) noexcept;
  void begin_stretch(label_id name) noexcept;

  meeting& end;
  recording& whole = end.whole;
  position at;
  effort done{0, 1};           ///< Not yet credited to its box.
  bool has_successor = false;  ///< If so, its edge to the end of the construct is implied, and is not drawn.

 private:
  observed_task* outer_;
  label_id outer_label_;
  std::int64_t since_ = 0;
  bool is_running_ = false;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
