#include "codegen/kernel_compiler.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "codegen/kernel_cache.h"
#include "codegen/lowering/grid_limits.h"
#include "codegen/lowering/ptx_assembler.h"
#include "codegen/module_plan.h"
#include "hlo/module.h"
#include "hlo/patterns/problems.h"
#include "hlo/source_text.h"

namespace xla_gpu {
namespace {

// "_train_py_42" for line 42 of train.py, which is what a profiler then shows.
// The fusion's own origin counts first, and then the latest within it.
std::string OriginSuffix(const Instruction& fusion) {
  constexpr size_t kLongestFileName = 40;
  const SourceText* source = fusion.parent()->parent()->source().get();
  if (source == nullptr) return "";
  std::string suffix;
  const auto consider = [&](const Instruction& x) {
    const Origin* origin = source->OriginOf(x.location());
    if (!suffix.empty() || origin == nullptr || origin->file.empty()) return;
    const size_t name_start = origin->file.find_last_of("/\\") + 1;
    suffix =
        absl::StrCat("_", origin->file.substr(name_start, kLongestFileName),
                     "_", origin->line);
  };
  consider(fusion);
  for (const Instruction* x :
       fusion.callee()->instructions() | std::views::reverse) {
    consider(*x);
  }
  return suffix;
}

// Equal for requests that get the same kernels.
std::string KeyOf(const FusionRequest& request) {
  const std::string body = Fingerprint(*request.fusion->callee());
  std::string key =
      absl::StrCat(absl::StrJoin(request.overwritten_by, ","), ";",
                   ConfigTextOf(*request.fusion), ";", body.size(), ";", body);
  for (const FusionRequest& other : request.bundled) key += KeyOf(other);
  return key;
}

std::string SymbolFor(const Instruction& fusion, int64_t number) {
  std::string name = fusion.name() + OriginSuffix(fusion);
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return absl::StrCat("k", number, "_", name);
}

absl::Status CheckGrids(const Instruction& fusion, const FusionPlan& plan,
                        const Target& target) {
  for (const FusionPlan::Kernel& kernel : plan.kernels) {
    const absl::Status fits =
        CheckThreadsInGrid(target, kernel.blocks, kernel.threads);
    if (fits.ok()) continue;
    return CannotCompile(
        fusion, absl::ResourceExhaustedError(absl::StrCat(
                    fits.message(), ". Split it into smaller operations.")));
  }
  return absl::OkStatus();
}

class KernelCompiler {
 public:
  KernelCompiler(std::span<const FusionRequest> requests, const Target& target)
      : target_(target), effort_(EffortFor(requests, target)) {
    for (const FusionRequest& request : requests) {
      const auto [entry, is_new] =
          numbers_.try_emplace(KeyOf(request), jobs_.size());
      if (is_new) jobs_.push_back({&request, entry->first, entry->second});
      compiled_.distinct_of_request.push_back(entry->second);
    }
    compiled_.distinct.resize(jobs_.size());
  }

  // Strikes off the jobs that the cache has done.
  absl::Status UseCache(const std::string& folder) {
    ASSIGN_OR_RETURN(cache_, KernelCache::Open(folder, target_, effort_));
    std::unordered_map<std::string, int64_t> objects;  // -1 for a missing one.
    std::erase_if(jobs_, [&](const Job& job) {
      std::optional<KernelCache::Entry> entry = cache_->Find(job.key);
      if (!entry) return false;
      const auto [object, is_new] = objects.try_emplace(entry->code_name, -1);
      if (auto code =
              is_new ? cache_->FindCode(entry->code_name) : std::nullopt) {
        object->second = compiled_.code_objects.size();
        compiled_.code_objects.push_back(*std::move(code));
      }
      compiled_.distinct[job.number] = {std::move(entry->plan), object->second};
      return object->second >= 0;
    });
    return absl::OkStatus();
  }

  absl::StatusOr<CompiledFusions> Run(const LoweringDumps& dumps) && {
    std::vector<const FusionRequest*> requests;
    requests.reserve(jobs_.size());
    for (const Job& job : jobs_) requests.push_back(job.request);
    const std::vector<ModulePlan> plans =
        PlanModules(requests, effort_, AvailableCores());
    const int64_t modules = plans.size();
    const int64_t first_object = compiled_.code_objects.size();
    compiled_.code_objects.resize(first_object + modules);
    struct Outcome {
      absl::Status status;
      std::string mlir, llvm, assembly;
    };
    std::vector<Outcome> outcomes(modules);
    // A core that would be idle gets the assembler ready.
    const bool prepares = modules > 0 && modules < AvailableCores() &&
                          target_.instruction_set == InstructionSet::kPtx;
    ParallelFor(modules + prepares, [&](int64_t number) {
      if (number == modules) return WarmUpAssembler();
      Outcome& outcome = outcomes[number];
      outcome.status = CompileModule(
          plans[number], first_object + number,
          {.mlir = dumps.mlir ? &outcome.mlir : nullptr,
           .llvm = dumps.llvm ? &outcome.llvm : nullptr,
           .assembly = dumps.assembly ? &outcome.assembly : nullptr});
    });
    for (const Outcome& outcome : outcomes) {
      if (dumps.mlir) *dumps.mlir += outcome.mlir;
      if (dumps.llvm) *dumps.llvm += outcome.llvm;
      if (dumps.assembly) *dumps.assembly += outcome.assembly;
      RETURN_IF_ERROR(outcome.status);
    }
    return std::move(compiled_);
  }

 private:
  struct Job {
    const FusionRequest* request = nullptr;
    std::string_view key;
    int64_t number = 0;  // Among the distinct fusions.
  };

  absl::Status CompileModule(const ModulePlan& plan, int64_t object,
                             const LoweringDumps& dumps) {
    KernelModule module(target_);
    for (const int64_t member : plan.members) {
      const Job& job = jobs_[member];
      CompiledFusions::Distinct& fusion = compiled_.distinct[job.number];
      fusion.code_object = object;
      ASSIGN_OR_RETURN(
          fusion.plan,
          EmitFusion(*job.request, SymbolFor(*job.request->fusion, job.number),
                     module));
      RETURN_IF_ERROR(CheckGrids(*job.request->fusion, fusion.plan, target_));
    }
    ASSIGN_OR_RETURN(compiled_.code_objects[object],
                     Lower(module, dumps, plan.effort));
    if (!cache_) return absl::OkStatus();
    const std::string name = cache_->AddCode(compiled_.code_objects[object]);
    for (const int64_t member : plan.members) {
      const Job& job = jobs_[member];
      cache_->Add(job.key, {compiled_.distinct[job.number].plan, name});
    }
    return absl::OkStatus();
  }

  const Target& target_;
  const Effort effort_;
  std::unordered_map<std::string, int64_t> numbers_;
  std::vector<Job> jobs_;
  std::optional<KernelCache> cache_;
  CompiledFusions compiled_;
};

}  // namespace

absl::StatusOr<CompiledFusions> CompileFusions(
    std::span<const FusionRequest> requests, const Target& target,
    const LoweringDumps& dumps, const std::string& cache_folder) {
  KernelCompiler compiler(requests, target);
  if (!cache_folder.empty() && !dumps.mlir && !dumps.llvm && !dumps.assembly) {
    RETURN_IF_ERROR(compiler.UseCache(cache_folder));
  }
  return std::move(compiler).Run(dumps);
}

}  // namespace xla_gpu
