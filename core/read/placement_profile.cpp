#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/formats.h"

// The workloads of Tarnawski et al., "Efficient Algorithms for Device Placement of DNN Graph Operators". They list the
// backward pass as nodes of its own, which are folded here onto the forward nodes of their colour class.

namespace stagecut {
namespace {

struct ProfiledNode {
  std::string name;
  std::string colour;  ///< empty if it has no class
  double seconds = 0;
  double bytes = 0;
  bool backward = false;
  int host = -1;  ///< the forward node that stands for its class, or for itself
};

struct ProfiledEdge {
  int source = 0;
  int target = 0;
  double seconds = 0;
  double bytes = 0;
};

class PlacementReader {
 public:
  explicit PlacementReader(const Field& root) {
    for (const Field& node : root.at("nodes").items()) read_node(node);
    for (const Field& edge : root.items_of("edges")) {
      edges_.push_back({node_at(edge.at("sourceId")), node_at(edge.at("destId")), edge.amount_or("cost", 0) / 1e3,
                        edge.amount_or("size", 0)});
    }
  }

  Model model() && {
    if (std::ranges::all_of(nodes_, &ProfiledNode::backward)) fail("it has no forward nodes");
    choose_hosts();
    model_.hints.inference = std::ranges::none_of(nodes_, &ProfiledNode::backward);
    made_ = mapped(nodes_, [](const ProfiledNode& node) {
      return ModelNode{.name = node.name,
                       .op = "Profiled",
                       .outputs = {node.name},
                       .notes = {.group = node.colour, .measured = Measured{node.seconds, 0, node.bytes, 0}}};
    });
    const std::vector<double> result_bytes = link_forward_nodes();
    fold_backward_nodes();
    fold_backward_edges();
    for (int i = 0; i < length(nodes_); ++i) {
      if (nodes_[i].backward) continue;
      sort_unique(made_[i].inputs);
      model_.tensors.push_back(
          {.name = nodes_[i].name, .dims = fixed_dims({saturated(result_bytes[i])}), .dtype = DType::UInt8});
      model_.nodes.push_back(std::move(made_[i]));
    }
    return std::move(model_);
  }

 private:
  void read_node(const Field& field) {
    const std::string id = field.at("id").text();
    if (!index_by_id_.emplace(id, length(nodes_)).second) field.at("id").reject("another node has this id");
    std::string name = field.text_or("name", id);
    while (name.empty() || !names_.insert(name).second) name += '#' + id;
    const auto colour = field.find("colorClass");
    nodes_.push_back({name, colour ? "class " + colour->text() : "", field.at("fpgaLatency").amount() / 1e3,
                      field.amount_or("size", 0), field.flag_or("isBackwardNode", false)});
  }

  int node_at(const Field& id) const {
    const auto found = index_by_id_.find(id.text());
    if (found == index_by_id_.end()) id.reject("no node has this id");
    return found->second;
  }

  /// A class goes by its slowest forward node. A backward node without one follows its nearest neighbour.
  void choose_hosts() {
    std::map<std::string, int> slowest;
    for (int i = 0; i < length(nodes_); ++i) {
      if (nodes_[i].backward || nodes_[i].colour.empty()) continue;
      int& best = slowest.try_emplace(nodes_[i].colour, i).first->second;
      if (nodes_[i].seconds > nodes_[best].seconds) best = i;
    }
    std::vector<int> placed;
    for (int i = 0; i < length(nodes_); ++i) {
      ProfiledNode& node = nodes_[i];
      if (!node.backward) node.host = i;
      if (slowest.contains(node.colour)) node.host = slowest[node.colour];
      if (node.host >= 0) placed.push_back(i);
    }
    std::vector<std::vector<int>> neighbours(nodes_.size());
    for (const ProfiledEdge& edge : edges_) {
      neighbours[edge.source].push_back(edge.target);
      neighbours[edge.target].push_back(edge.source);
    }
    for (size_t next = 0; next < placed.size(); ++next) {
      for (const int neighbour : neighbours[placed[next]]) {
        if (nodes_[neighbour].host >= 0) continue;
        nodes_[neighbour].host = nodes_[placed[next]].host;
        placed.push_back(neighbour);
      }
    }
    for (ProfiledNode& node : nodes_) node.host = node.host >= 0 ? node.host : nodes_[placed.front()].host;
  }

  bool is_forward(const ProfiledEdge& edge) const {
    return !nodes_[edge.source].backward && !nodes_[edge.target].backward;
  }
  Measured& measured(int node) { return *made_[node].notes.measured; }

  /// Returns the bytes of each node's result.
  std::vector<double> link_forward_nodes() {
    std::vector<double> bytes(nodes_.size());
    for (const ProfiledEdge& edge : edges_) {
      if (!is_forward(edge)) continue;
      made_[edge.target].inputs.push_back(nodes_[edge.source].name);
      measured(edge.source).transfer_s = std::max(*measured(edge.source).transfer_s, edge.seconds);
      bytes[edge.source] = std::max(bytes[edge.source], edge.bytes);
      senders_.try_emplace({nodes_[edge.source].host, nodes_[edge.target].host}, edge.source);
    }
    return bytes;
  }

  void fold_backward_nodes() {
    for (const ProfiledNode& node : nodes_) {
      if (!node.backward) continue;
      measured(node.host).backward_s += node.seconds;
      *measured(node.host).resident_bytes += node.bytes;
    }
  }

  /// The cost of a backward edge joins that of a forward edge between the same two classes, which any cut severs with
  /// it.
  void fold_backward_edges() {
    std::set<std::pair<int, int>> charged;  // (source, sender)
    Strings left_out;
    for (const ProfiledEdge& edge : edges_) {
      const int from = nodes_[edge.source].host;
      const int to = nodes_[edge.target].host;
      if (is_forward(edge) || from == to) continue;
      auto sender = senders_.find({from, to});
      if (sender == senders_.end()) sender = senders_.find({to, from});
      if (sender == senders_.end()) {
        left_out.push_back(fmt::format("{} > {}", nodes_[edge.source].name, nodes_[edge.target].name));
      } else if (sender->second != edge.source && charged.emplace(edge.source, sender->second).second) {
        *measured(sender->second).transfer_s += edge.seconds;
      }
    }
    if (left_out.empty()) return;
    model_.problems.push_back({Severity::Warning, Code::EdgesLeftOut,
                               fmt::format("The backward pass does not mirror the forward pass. It is folded onto it "
                                           "by colour class, which leaves out the cost of {}: {}.",
                                           counted(length(left_out), "edge"), listed(left_out, 12))});
  }

  std::vector<ProfiledNode> nodes_;
  std::vector<ProfiledEdge> edges_;
  std::map<std::string, int> index_by_id_;
  std::set<std::string> names_;
  std::map<std::pair<int, int>, int>
      senders_;                  ///< for two hosts, a forward node that sends from the one class to the other
  std::vector<ModelNode> made_;  ///< for each of `nodes_`
  Model model_{.format = "placement profile"};
};

}  // namespace

bool is_placement_profile(const Field& root) {
  return root.find("maxFPGAs") || root.find("maxSizePerFPGA");
}

Model read_placement_profile(const Field& root) {
  Model model = PlacementReader(root).model();
  if (const auto devices = root.find("maxFPGAs"))
    model.hints.stages = static_cast<int>(devices->integer(1, limits::kPieces));
  if (const auto bytes = root.find("maxSizePerFPGA")) {
    if (bytes->amount() == 0) bytes->reject("a device needs some memory");
    model.hints.memory_bytes = bytes->amount();
  }
  return model;
}

}  // namespace stagecut
