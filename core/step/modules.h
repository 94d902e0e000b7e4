#pragma once

#include "core/step/forms.h"

/// The modules that selective recomputation repeats.
namespace stagecut {

/// How a node runs again for the backward pass.
enum class Repeat : uint8_t {
  Never,
  WithItsModule,  ///< the whole module runs again when the backward pass reaches it
  WhenRead,       ///< its result is dropped, and is made again for the first backward step that reads it
};

/// Megatron's names for them: "core_attn", "layernorm" and so on.
Strings module_names();

/// Those of a model that free most memory for least time.
Strings cheap_modules(const TransformerSpec& spec);

/// `modules` are such names, or else patterns for scopes. Throws an Error if a pattern matches nothing, or if the model
/// has no module of a name other than "core_attn".
Table<NodeId, Repeat> find_repeats(const Graph& graph, const Forms& forms, const Table<TensorId, bool>& routed,
                                   const Strings& modules);

}  // namespace stagecut
