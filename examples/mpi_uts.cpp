// The unbalanced tree search across ranks. The functor is the one that spdag::execute_tasks would take.
#include <chrono>
#include <cstdio>
#include <map>
#include <spdag/mpi.hpp>
#include <spdag/scheduler.hpp>

#include "support/command_line.hpp"
#include "support/uts_tree.hpp"

namespace {

using example::uts_tree;

int count_nodes(const std::string& name) {
  const std::map<std::string, uts_tree> trees{
      {"T1", uts_tree::t1()}, {"T1L", uts_tree::t1l()}, {"T3", uts_tree::t3()}, {"T3L", uts_tree::t3l()}};
  const auto chosen = trees.find(name);
  if (chosen == trees.end()) throw example::bad_argument("there is no tree " + example::in_quotes(name));
  const uts_tree tree = chosen->second;
  const auto expand = [tree](spdag::task_pool<uts_tree::node>& pool, const uts_tree::node& parent) {
    for (int i = tree.children(parent); i-- > 0;) pool.enq(uts_tree::child(parent, i));
    return 1L;
  };

  const spdag::mpi::team world;
  const auto start = std::chrono::steady_clock::now();
  const long nodes = spdag::mpi::execute_tasks(world, expand, tree.root());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (nodes != tree.published_nodes)
    throw std::runtime_error("counted " + std::to_string(nodes) + " nodes, which is not the published number");
  if (world.rank() != 0) return 0;
  std::printf("%s has %ld nodes, counted in %.3f s by %d ranks of %u workers\n", name.c_str(), nodes, time.count(),
              world.size(), spdag::worker_count());
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::string tree = "T1";
  example::command_line line("mpi_uts",
                             "[T1 | T1L | T3 | T3L]\nCounts the nodes of a tree of the UTS benchmark, on all ranks.");
  line.operand(example::text(tree));
  return line.run(argc, argv, [&] { return count_nodes(tree); });
}
