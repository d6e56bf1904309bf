#include "codegen/kernel_compiler.h"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/integer_math.h"
#include "base/parallel.h"
#include "base/status_macros.h"

namespace xla_gpu {
namespace {

// Setting up MLIR, LLVM and the assembler for a module costs as much as a few
// kernels, so each module takes several, unless that would leave cores idle.
constexpr int64_t kFusionsPerModule = 16;

std::string SymbolFor(const Instruction& fusion, int64_t number) {
  std::string name = fusion.name();
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return absl::StrCat("k", number, "_", name);
}

}  // namespace

absl::StatusOr<CompiledFusions> CompileFusions(
    std::span<const FusionRequest> requests, const Target& target,
    const LoweringDumps& dumps) {
  CompiledFusions compiled;
  std::vector<const FusionRequest*> distinct;
  std::unordered_map<std::string, int64_t> numbers;
  for (const FusionRequest& request : requests) {
    const auto [entry, is_new] = numbers.try_emplace(
        absl::StrCat(absl::StrJoin(request.overwritten_by, ","), ";",
                     Fingerprint(*request.fusion->callee())),
        distinct.size());
    if (is_new) distinct.push_back(&request);
    compiled.distinct_of_request.push_back(entry->second);
  }

  const int64_t count = distinct.size();
  const int64_t modules = std::min(
      count, RoundUp(CeilDiv(count, kFusionsPerModule), AvailableCores()));
  compiled.distinct.resize(count);
  compiled.code_objects.resize(modules);
  struct Outcome {
    absl::Status status;
    std::string mlir, llvm, assembly;
  };
  std::vector<Outcome> outcomes(modules);
  const auto compile_module = [&](int64_t number) -> absl::Status {
    KernelModule module(target);
    for (int64_t i = number * count / modules;
         i < (number + 1) * count / modules; ++i) {
      compiled.distinct[i].code_object = number;
      ASSIGN_OR_RETURN(
          compiled.distinct[i].plan,
          EmitFusion(*distinct[i], SymbolFor(*distinct[i]->fusion, i), module));
    }
    Outcome& outcome = outcomes[number];
    ASSIGN_OR_RETURN(
        compiled.code_objects[number],
        Lower(module,
              {.mlir = dumps.mlir ? &outcome.mlir : nullptr,
               .llvm = dumps.llvm ? &outcome.llvm : nullptr,
               .assembly = dumps.assembly ? &outcome.assembly : nullptr}));
    return absl::OkStatus();
  };
  ParallelFor(modules, [&](int64_t number) {
    outcomes[number].status = compile_module(number);
  });

  for (const Outcome& outcome : outcomes) {
    if (dumps.mlir) *dumps.mlir += outcome.mlir;
    if (dumps.llvm) *dumps.llvm += outcome.llvm;
    if (dumps.assembly) *dumps.assembly += outcome.assembly;
    RETURN_IF_ERROR(outcome.status);
  }
  return compiled;
}

}  // namespace xla_gpu
