// The two protocols by which a signal handler can end a wait.
#include <array>

#include "expect.hpp"
#include "scheduler/arrival_list.hpp"
#include "scheduler/note_lock.hpp"

namespace model {
namespace {

/// Two threads add two nodes each while a third drains the list.
class two_adders : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) {
      for (unsigned round = 0; round < 3; ++round) drain(), pause();
    } else if (index <= nodes_.size()) {
      for (node& each : nodes_[index - 1]) list_.add(each);
    }
  }

  void verify() override {
    drain();
    for (const auto& own : nodes_) require(own[0].place != 0 && own[0].place < own[1].place, "nodes arrive in order");
    require(arrived_ == 4, "each node arrives once");
  }

 private:
  struct node {
    plain<node*> next_arrival;
    unsigned place = 0;
  };

  void drain() {
    list_.drain([this](node& each) { each.place = ++arrived_; });
    if (arrived_ % 4 != 0) reach("drained in part");
  }

  spdag::detail::arrival_list<node> list_;
  std::array<std::array<node, 2>, 2> nodes_;
  unsigned arrived_ = 0;
};

/// One thread puts a watch on each of two flags and then reads them, while two others set one each and tell.
class two_tellers : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) {
      for (watch& each : watches_) {
        lock_.lock();
        each.is_placed = 1;
        unlock();
        if (each.flag.load() != 0) each.has_seen = true;
      }
    } else if (index <= watches_.size()) {
      watch& own = watches_[index - 1];
      own.flag.store(1);
      if (!lock_.lock_or_leave_note()) return reach("left a note");
      tell(own);
      unlock();
    }
  }

  void verify() override {
    for (const watch& each : watches_) require(each.has_seen, "a watcher sees the flag or is told");
  }

 private:
  struct watch {
    spdag::detail::atomic<unsigned> flag{0};
    plain<unsigned> is_placed{0};
    bool has_seen = false;
  };

  static void tell(watch& each) {
    if (each.is_placed != 0 && each.flag.load() != 0) each.has_seen = true;
  }
  void unlock() {
    lock_.unlock([this] {
      for (watch& each : watches_) tell(each);
    });
  }

  spdag::detail::note_lock lock_;
  std::array<watch, 2> watches_;
};

TEST(Arrivals, EachComesOnceAndInOrder) { EXPECT_TRUE(holds<two_adders>(10'000, {"drained in part"})); }
TEST(NoteLock, NoNoteIsLost) { EXPECT_TRUE(holds<two_tellers>(10'000, {"left a note"})); }

TEST(ArrivalsMutant, ARelaxedAddRacesWithTheReader) {
  EXPECT_TRUE(fails_with<two_adders>(verdict::data_race, {"add", operation::update}));
}

TEST(NoteLockMutant, ARelaxedUnlockRacesWithTheNextHolder) {
  EXPECT_TRUE(fails_with<two_tellers>(verdict::data_race, {"unlock", operation::update}));
}

}  // namespace
}  // namespace model
