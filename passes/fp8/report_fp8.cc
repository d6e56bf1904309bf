#include "passes/fp8/report_fp8.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/problems.h"
#include "passes/fp8/products.h"
#include "target/lowering_config.h"
#include "target/mma.h"

namespace xla_gpu {
namespace {

absl::StatusOr<bool> ReportVectors(Module& module, PassContext& context) {
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      if (!IsFp8Product(*x) || !IsMatrixVector(*x, context.target)) continue;
      RETURN_IF_ERROR(ReportWidening(
          *x,
          "one of them is a vector or a few, so it runs as a reduction, at the "
          "speed of memory. To use matrix units, batch more vectors on a GPU "
          "whose units take these types",
          context));
    }
  }
  return false;
}

std::string WhyNoInstruction(ElementType left, ElementType right,
                             const Target& target) {
  const bool takes_fnuz = HasIntrinsicFor(ElementType::kF8E5M2FNUZ, target);
  if (takes_fnuz &&
      (left == ElementType::kF8E5M2 || right == ElementType::kF8E5M2)) {
    return absl::StrCat(
        target.name,
        " multiplies only the FNUZ types, which have no infinity, and an "
        "f8e5m2 factor might hold one. Clamp it as it is quantised, or use "
        "f8e5m2fnuz");
  }
  return absl::StrCat(target.name, " has no instruction for ",
                      ElementTypeName(left), " times ", ElementTypeName(right),
                      takes_fnuz ? ". Use f8e4m3fnuz and f8e5m2fnuz"
                      : HasIntrinsicFor(ElementType::kF8E4M3FN, target)
                          ? ". Use f8e4m3fn and f8e5m2"
                          : ". Use a newer GPU, or a wider type");
}

// Empty if nothing widens the factors.
std::string WhyWidened(const Instruction& product, const LoweringConfig& config,
                       const Target& target) {
  if (config.library && target.library_takes_fp8) return "";
  const ElementType left = product.operand(0)->shape().type();
  const ElementType right = product.operand(1)->shape().type();
  const auto fits = [&](const MmaIntrinsic& mma) {
    return mma.left_type == left && mma.right_type == right;
  };
  const auto intrinsics = IntrinsicsOf(target);
  const auto fitting = std::ranges::find_if(intrinsics, fits);
  if (fitting == intrinsics.end()) return WhyNoInstruction(left, right, target);
  if (fitting->is_widened) {
    return absl::StrCat(
        "on ", target.name,
        " only the library multiplies FP8 as it is, and the assembler makes a "
        "generated kernel work in f16. The library takes a plain dot that has "
        "a factor of f8e4m3fn, unless matmul_library or a tuning rule says no");
  }
  const MmaIntrinsic* chosen = FindIntrinsic(target, config.intrinsic);
  if (chosen != nullptr && fits(*chosen)) return "";
  if (config.intrinsic.empty()) {
    return "it is a step of a kernel that does not use the matrix units. Make "
           "the product larger";
  }
  return absl::StrCat("its config has intrinsic=", config.intrinsic,
                      ". Choose ", fitting->name, " in a tuning spec");
}

absl::Status ReportFusion(const Instruction& fusion, PassContext& context) {
  for (const Instruction* x : fusion.callee()->instructions()) {
    if (!IsFp8Product(*x)) continue;
    const absl::StatusOr<LoweringConfig> config =
        ParseConfig(ConfigTextOf(fusion));
    if (!config.ok()) return ErrorAt(fusion, config.status().message());
    const std::string reason = WhyWidened(*x, *config, context.target);
    if (!reason.empty()) RETURN_IF_ERROR(ReportWidening(*x, reason, context));
  }
  return absl::OkStatus();
}

// For the loops within `fusion`, and the loops and branches within those.
absl::Status ReportLoops(const Instruction& fusion, PassContext& context) {
  for (std::vector<const Computation*> pending = {fusion.callee()};
       !pending.empty();) {
    const Computation* computation = pending.back();
    pending.pop_back();
    for (const Instruction* x : computation->instructions()) {
      if (IsControlFlow(*x)) {
        pending.insert(pending.end(), x->callees().begin(), x->callees().end());
      }
      if (computation == fusion.callee() || !IsFp8Product(*x)) continue;
      RETURN_IF_ERROR(ReportWidening(
          *x,
          "it is in a loop that is small enough to be one kernel, which does "
          "not use the matrix units. Set fuse_small_loops=false to use them",
          context));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> ReportFusions(Module& module, PassContext& context) {
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->opcode() != Opcode::kFusion) continue;
      RETURN_IF_ERROR(ReportFusion(*x, context));
      RETURN_IF_ERROR(ReportLoops(*x, context));
    }
  }
  return false;
}

}  // namespace

const Pass kReportFp8VectorsPass = {"report-fp8-vectors",
                                    "Say which FP8 dots will be reductions",
                                    ReportVectors};
const Pass kReportFp8Pass = {
    "report-fp8", "Say which kernels widen their FP8 factors", ReportFusions};

}  // namespace xla_gpu
