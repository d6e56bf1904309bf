#ifndef XLA_GPU_HLO_STABLEHLO_SHARDINGS_H_
#define XLA_GPU_HLO_STABLEHLO_SHARDINGS_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hlo/builder.h"
#include "hlo/sharding/marks.h"
#include "hlo/stablehlo/meshes.h"
#include "hlo/stablehlo/site.h"

// Turns the shardings on operations, arguments and results into HLO's marks. A
// module of one partition gets none.

namespace xla_gpu::stablehlo {

bool IsSharded(const Translator& translator);

// The sharding in `dictionary`, in Shardy's form or the older one; or null.
const Attribute* FindSharding(const Attribute* dictionary);
// `attribute` as it applies to a value of `shape`, where the translator is now.
absl::StatusOr<OpenSharding> ReadSharding(Translator& translator,
                                          const Attribute& attribute,
                                          const Shape& shape);
// The same where the axes `manual` are.
absl::StatusOr<OpenSharding> ReadSharding(Translator& translator,
                                          const Attribute& attribute,
                                          const Shape& shape,
                                          const ManualAxes& manual);

// A custom call of `target` on `x`, with `sharding` and the result `shape`.
Instruction* AddMark(HloBuilder builder, std::string_view target,
                     Instruction* x, const Shape& shape,
                     const OpenSharding& sharding);
inline Instruction* Constrain(HloBuilder builder, Instruction* x,
                              const OpenSharding& sharding) {
  return AddMark(builder, kConstraintTarget, x, x->shape(), sharding);
}

// Gives the operation's sharding to `call`, a custom call, since it also says
// which devices make the call.
absl::Status AnnotateCall(Site& site, Instruction& call);
// Constrains the `results` of any other operation that has a sharding.
absl::Status ConstrainResults(Site& site, Values& results);

}  // namespace xla_gpu::stablehlo

#endif  // XLA_GPU_HLO_STABLEHLO_SHARDINGS_H_
