// Fits the presets' calibration to the measured runs, and then once more without each source in turn.
// It prints the figures and writes nothing: copy them into resources/hardware.

#include <fmt/core.h>

#include <cmath>
#include <future>
#include <map>

#include "core/accuracy/runs.h"
#include "core/analysis/figures.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

/// A figure that is fitted, with what was expected of it beforehand.
struct Unknown {
  std::string_view key;
  double expected = 0;
  double spread = 0;  ///< of its logarithm
  bool shared = false;
};

constexpr std::array kUnknowns = {Unknown{"matmul_efficiency", 0.72, 0.15},
                                  Unknown{"fp8_efficiency", 0.62, 0.15},
                                  Unknown{"attention_efficiency", 0.5, 0.25},
                                  Unknown{"link_efficiency", 0.7, 0.12},
                                  Unknown{"host_us", 25, 0.6},
                                  Unknown{"routing_us", 800, 0.8},
                                  Unknown{"memory_efficiency", 0.7, 0.12, true},
                                  Unknown{"grouped_efficiency", 0.8, 0.15, true},
                                  Unknown{"network_efficiency", 0.8, 0.1, true},
                                  Unknown{"all_to_all_efficiency", 0.7, 0.2, true},
                                  Unknown{"overlap_cost", 0.25, 0.5, true}};

/// How far runs of one layout lie apart between releases of one trainer is far more with experts.
constexpr double kDenseSpread = 0.04;
constexpr double kExpertSpread = 0.08;
constexpr double kHighestShare = 0.95;

/// Solves a symmetric positive definite system by Gaussian elimination.
Values solve_linear(std::vector<Values> matrix, Values right) {
  const int size = length(right);
  for (int pivot = 0; pivot < size; ++pivot) {
    for (int row = 0; row < size; ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (int column = 0; column < size; ++column) matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  return mapped(indices(size), [&](int row) { return right[row] / matrix[row][row]; });
}

const HardwareField& field_of(const Unknown& unknown) {
  return *std::ranges::find(hardware_fields(), unknown.key, &HardwareField::key);
}

/// Least squares on the logarithms of the steps, by Gauss-Newton. A point holds the logarithm of each figure.
class Fitter {
 public:
  Fitter() : runs_(published_runs()) {
    for (const PublishedRun& run : runs_) {
      solutions_.push_back(solve(run.model, run.request));
      preset_of_.push_back(intern(presets_, run.request.hardware.name));
    }
  }

  const std::vector<PublishedRun>& runs() const { return runs_; }

  Values expected() const {
    return mapped(indices(length(kUnknowns) * length(presets_)),
                  [&](int i) { return std::log(unknown_at(i).expected); });
  }

  Values improved(Values point, const std::string& left_out, double stride) const {
    const Values prior = expected();
    const int size = length(point);
    std::vector<Values> matrix(size, Values(size));
    Values right(size);
    for (int i = 0; i < size; ++i) {
      matrix[i][i] = 1 / std::pow(unknown_at(i).spread, 2);
      right[i] = matrix[i][i] * (prior[i] - point[i]);
    }
    const Values errors = log_errors(point);
    const std::vector<Values> slopes = slopes_at(point, errors);
    for (int run = 0; run < length(runs_); ++run) {
      const double weight = runs_[run].source == left_out ? 0 : weight_of(runs_[run]);
      for (int a = 0; a < length(kUnknowns); ++a) {
        right[place(a, run)] -= weight * slopes[a][run] * errors[run];
        for (int b = 0; b < length(kUnknowns); ++b)
          matrix[place(a, run)][place(b, run)] += weight * slopes[a][run] * slopes[b][run];
      }
    }
    const Values change = solve_linear(matrix, right);
    for (int i = 0; i < size; ++i) {
      point[i] += stride * change[i];
      if (field_of(unknown_at(i)).kind == HardwareField::Kind::Share)
        point[i] = std::min(point[i], std::log(kHighestShare));
    }
    return point;
  }

  Values log_errors(const Values& point) const {
    return mapped(indices(length(runs_)), [&](int run) {
      const Graph& graph = *solutions_[run].graph;
      Plan plan = solutions_[run].plan;
      for (int a = 0; a < length(kUnknowns); ++a) {
        const HardwareField& field = field_of(kUnknowns[a]);
        plan.setup.cluster.kinds.front().*field.member = field.unit * std::exp(point[place(a, run)]);
      }
      FragmentCache cache;
      const Costs costs = price(graph, plan.request, plan.setup, plan.strategies);
      return std::log(measure(graph, plan, costs, cache).step_s / runs_[run].step_s);
    });
  }

  void print(const Values& point) const {
    for (int preset = 0; preset < length(presets_); ++preset) {
      fmt::print("{}:", presets_[preset]);
      for (int a = 0; a < length(kUnknowns); ++a)
        fmt::print(" {}={:.3g}", kUnknowns[a].key, std::exp(point[place(a, index_of(preset_of_, preset))]));
      fmt::print("\n");
    }
  }

 private:
  const Unknown& unknown_at(int index) const { return kUnknowns[index / length(presets_)]; }
  int place(int unknown, int run) const {
    return (unknown * length(presets_)) + (kUnknowns[unknown].shared ? 0 : preset_of_[run]);
  }

  /// The runs of one source share their faults, so many of them count for less each.
  double weight_of(const PublishedRun& run) const {
    const auto is_alike = [&](const PublishedRun& other) {
      return other.source == run.source && other.model_name == run.model_name;
    };
    const auto alike = static_cast<double>(std::ranges::count_if(runs_, is_alike));
    return 1 / (std::pow(run.has_experts() ? kExpertSpread : kDenseSpread, 2) * std::sqrt(alike));
  }

  /// A run has one preset, so one figure can be nudged in all presets at once.
  std::vector<Values> slopes_at(const Values& point, const Values& errors) const {
    constexpr double kNudge = 0.05;
    auto jobs = mapped(indices(length(kUnknowns)), [&](int unknown) {
      return std::async(std::launch::async, [&, unknown] {
        Values nudged = point;
        for (int preset = 0; preset < length(presets_); ++preset)
          nudged[(unknown * length(presets_)) + preset] += kNudge;
        const Values moved = log_errors(nudged);
        return mapped(indices(length(runs_)), [&](int run) { return (moved[run] - errors[run]) / kNudge; });
      });
    });
    std::vector<Values> slopes;
    slopes.reserve(jobs.size());
    for (auto& job : jobs) slopes.push_back(job.get());
    return slopes;
  }

  std::vector<PublishedRun> runs_;
  std::vector<Solution> solutions_;
  Strings presets_;
  std::vector<int> preset_of_;
};

void print_errors(const Fitter& fitter, const Values& fitted, const Values& held_out) {
  std::map<std::string, std::pair<Errors, Errors>> groups;
  for (int i = 0; i < length(fitter.runs()); ++i) {
    const PublishedRun& run = fitter.runs()[i];
    const std::string models = run.has_experts() ? "with experts" : "dense";
    for (const std::string& group : {models + ", " + run.source, models}) {
      groups[group].first.add(std::expm1(fitted[i]));
      groups[group].second.add(std::expm1(held_out[i]));
    }
  }
  for (const auto& [group, errors] : groups) {
    fmt::print("{}: {} runs; fitted {:.1f}% and at worst {:.1f}%; held out {:.1f}% and {:.1f}%\n", group,
               errors.first.runs, 100 * errors.first.mean, 100 * errors.first.worst, 100 * errors.second.mean,
               100 * errors.second.worst);
  }
}

void fit_presets(bool holds_out) {
  const Fitter fitter;
  const auto fit = [&](const std::string& left_out) {
    Values point = fitter.expected();
    // The host's pace makes kinks, across which whole strides would swing.
    for (const double stride : {0.8, 0.8, 0.6, 0.5, 0.5}) point = fitter.improved(point, left_out, stride);
    return point;
  };
  const Values point = fit("");
  fitter.print(point);
  const Values fitted = fitter.log_errors(point);
  Values held_out = fitted;
  Strings sources;
  for (const PublishedRun& run : fitter.runs()) intern(sources, run.source);
  for (const std::string& source : holds_out ? sources : Strings()) {
    const Values errors = fitter.log_errors(fit(source));
    for (int i = 0; i < length(errors); ++i) {
      if (fitter.runs()[i].source == source) held_out[i] = errors[i];
    }
  }
  print_errors(fitter, fitted, held_out);
}

}  // namespace
}  // namespace stagecut

int main(int argc, char** argv) {
  stagecut::fit_presets(argc > 1 && std::string_view(argv[1]) == "--hold-out");
}
