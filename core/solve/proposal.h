#pragma once

#include <optional>
#include <string>

#include "core/base/lists.h"
#include "core/solve/solve.h"

/// Tries a change of settings on a plan, for fixes and speedups alike.
namespace stagecut {

/// A change worth trying.
struct Idea {
  std::string title;
  std::vector<std::pair<std::string, std::string>> options;
  bool cuts_again = false;

  Idea operator+(const Idea& other) const {
    Idea both{title + ", and " + lower(other.title.substr(0, 1)) + other.title.substr(1), options,
              cuts_again || other.cuts_again};
    append(both.options, other.options);
    return both;
  }
};

/// An idea that was solved. The plan's command line gives `solution` once it has gained `options` and lost `replaces`.
struct Proposal {
  std::string title;  ///< "Recompute every layer"
  Strings options;    ///< as command-line arguments
  Strings replaces;   ///< such as "--layers"
  Solution solution;
};

/// Nothing if the model or the other options rule the idea out. An automatic cut is made afresh, as the command line
/// would make it. With `only_if_it_fits`, no time goes into a cut that does not fit.
std::optional<Proposal> try_idea(const Solution& solution, const Idea& idea, bool only_if_it_fits,
                                 const Progress& progress);

/// " in place of --layers", or nothing.
std::string replaced_text(const Proposal& proposal);

}  // namespace stagecut
