#pragma once

#include <map>

#include "core/search/elimination.h"
#include "core/search/space.h"

namespace stagecut {

/// A space of strategies as an Objective. Variable i is node i's candidate. After those, a tensor with several readers
/// has a variable of its own for the layout that they share.
class CostGraph {
 public:
  /// The context and the space must outlive it.
  CostGraph(const SearchContext& context, const Space& space);

  const Objective& objective() const { return objective_; }

  /// The variables' values for strategies that are in the space. Any that is not counts as its node's first candidate.
  std::vector<int> choice_for(const Assignment& assignment) const;
  Assignment assignment_for(const std::vector<int>& choice) const;

  /// A term whose table has `amount` for each of a node's candidates. Nodes with one list and one `kind` share the
  /// table.
  Term node_term(NodeId node, int kind, const std::function<double(const Strategy&, const Sharding&)>& amount);

 private:
  /// One end of an edge: a variable, and the layout that each of its values stands for.
  struct End {
    int variable = 0;
    int layouts = 0;  ///< in `layout_lists_`
  };

  int layout_list(std::vector<Layout> layouts);
  End end_at(NodeId node, int port, bool is_result);
  /// Adds the term for redistributing `tensor` between two ends. With `must_agree`, different splits are all but
  /// forbidden.
  void add_edge(TensorId tensor, End from, End to, bool kept, bool must_agree);
  /// The edge from a shared layout to one reader, which is free if the reader wants just that layout.
  void add_second_hop(TensorId tensor, End shared, End reader, bool kept);
  void add_tensor(TensorId id);
  /// Adds a variable whose values are the layouts in which the maker can hold a tensor, or any reader can want it.
  End add_shared_layout(End from, const std::vector<End>& readers);

  const SearchContext& context_;
  const Space& space_;
  Objective objective_;
  std::vector<std::vector<Sharding>> shardings_;  ///< like the space's lists

  // A large graph has few distinct layouts and edges, so each is numbered, and priced once.
  std::vector<Layout> layouts_;
  std::map<Layout, int> layout_numbers_;
  std::vector<std::vector<int>> layout_lists_;
  std::map<std::vector<int>, int> list_numbers_;
  std::map<std::array<int, 3>, int> ends_;  ///< layout lists, by candidate list, port and side
  std::map<std::vector<int>, std::pair<int, int>>
      shared_lists_;                                  ///< a layout list and its length, by the lists around it
  std::map<int, int> resolved_lists_;                 ///< for a layout list, the same with nothing partial
  std::map<std::pair<int, int>, int> second_hops_;    ///< tables, by the edge's table and the shared layout list
  std::map<std::pair<int, int>, int> node_tables_;    ///< by candidate list and kind
  std::map<Ints, int> tensor_kinds_;                  ///< by all that an edge's price depends on besides its layouts
  std::map<std::array<int, 4>, int> edge_tables_;     ///< by tensor kind, both layout lists and `must_agree`
  std::map<std::array<int, 3>, double> edge_prices_;  ///< by tensor kind and both layouts
};

}  // namespace stagecut
