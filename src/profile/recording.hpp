// Work and span, measured as the program runs.
//
// Invariant: each task of a recording runs as a strand, which knows the longest path from the start to where it is. A
// fork copies that position and a join keeps the longer, so only live tasks take memory. While a thread has a strand
// its limit stays raised, so every construct goes out of line, and stops the strand's clock while it is there.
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

 private:
  spin_lock lock_;
  std::optional<position> longest_;
  std::vector<box_id> sources_;
};

/// The end of all the tasks of one construct or submitted job.
class meeting : public gate {
 public:
  meeting(recording& its_whole, position start) noexcept : whole(its_whole), origin(std::move(start)) {}

  /// The calling thread's strand, if it has one in the same recording.
  strand* caller() const noexcept;
  /// Where a task that is forked now begins, still in its parent's box.
  position fork_point() const noexcept;
  /// `parent`, moved to a box of this construct.
  position branch(position parent) const noexcept;
  virtual void arrive(const strand& ended) noexcept;

  recording& whole;
  position origin;

 protected:
  ~meeting() = default;
};

/// A task, from its construction on the thread that runs it to its destruction there.
class strand {
 public:
  static strand* current() noexcept { return observed_thread::current().running_strand(); }

  strand(meeting& end, position start) noexcept;
  strand(const strand&) = delete;
  strand& operator=(const strand&) = delete;
  ~strand();

  /// False if the clock was stopped already.
  bool pause() noexcept;
  void resume() noexcept;

  // These need the clock stopped.
  void move_to(position next) noexcept;
  void begin_stretch(label_id name) noexcept;
  /// Goes on from the longer of its own path and `other`.
  void follow(const position& other) noexcept;
  void follow(gate& others) noexcept;

  recording& whole;
  position at;
  effort done{0, 1};              ///< Not yet credited to its box.
  const void* body_of = nullptr;  ///< For the body of a dag's vertex, its finish vertex.
  bool has_successor = false;     ///< If so, its edge to the end of the construct is implied, and is not drawn.

 private:
  meeting& end_;
  strand* outer_;
  label_id outer_label_;
  std::int64_t since_ = 0;
  bool is_running_ = false;
};

/// Stops a strand's clock, if there is a strand, until the end of the scope.
class off_the_clock {
 public:
  explicit off_the_clock(strand* timed) noexcept : paused_(timed != nullptr && timed->pause() ? timed : nullptr) {}
  off_the_clock(const off_the_clock&) = delete;
  off_the_clock& operator=(const off_the_clock&) = delete;
  ~off_the_clock() {
    if (paused_ != nullptr) paused_->resume();
  }

 private:
  strand* paused_;
};

/// One call of a construct. The caller's strand stands still while it exists, and goes on from its longest path.
class junction final : private off_the_clock, public meeting {
 public:
  explicit junction(strand& its_caller) noexcept;
  ~junction();

  /// Calls `task` as a strand that starts where the construct does.
  template <class Task>
  void run(Task&& task) {
    const strand timed(*this, branch(origin));
    task();
  }

  void arrive(const strand& ended) noexcept override;

 private:
  strand& caller_;
  // Work in the caller's own box is handed up, since in a folded sub-dag all workers would contend for that box.
  std::atomic<std::int64_t> work_{0};
  std::atomic<std::uint64_t> tasks_{0};
};

/// A future's part in a recording, which it may outlive.
struct recorded_future final : meeting {
  explicit recorded_future(strand& maker) : meeting(maker.whole, maker.at), keeps(maker.whole.shared_from_this()) {}
  virtual ~recorded_future() = default;

  std::shared_ptr<recording> keeps;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
