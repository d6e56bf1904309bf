#include "tests/loops/loop_fixture.h"

#include <memory>
#include <random>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "base/status_macros.h"
#include "hlo/data/compare.h"
#include "hlo/evaluator/evaluator.h"

namespace xla_gpu {
namespace {

Literal SmallIntegers(const Shape& shape, std::mt19937_64& random) {
  Literal literal(shape);
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    const int value = static_cast<int>(random() % 7) - 3;
    if (IsFloat(shape.type())) {
      literal.SetDouble(i, value);
    } else {
      literal.SetBits(i,
                      shape.type() == ElementType::kPred ? value > 0 : value);
    }
  }
  return literal;
}

void CollectThunks(const ThunkSequence& thunks, bool is_nested,
                   std::vector<const Thunk*>& found) {
  for (const std::unique_ptr<Thunk>& thunk : thunks) {
    if (is_nested && thunk->nested().empty() && !thunk->does_nothing()) {
      found.push_back(thunk.get());
    }
    for (const Thunk::Nested& nested : thunk->nested()) {
      CollectThunks(nested.thunks, true, found);
    }
  }
}

}  // namespace

absl::Status LoopTest::Matches(const Module& module, std::string_view flags,
                               uint64_t seed) {
  const bool checks = GetParam().starts_with("warp");
  Options options{.device = checks ? "host" : GetParam(),
                  .check = checks,
                  .warp_size = GetParam() == "warp64" ? 64 : 32,
                  .seed = seed};
  RETURN_IF_ERROR(SetOptions(options, flags));
  ASSIGN_OR_RETURN(const Client client, Client::Open(options));
  ASSIGN_OR_RETURN(const Executable executable, client.Compile(module));
  std::mt19937_64 random(seed);
  for (int call = 0; call < 2; ++call) {
    std::vector<Literal> arguments;
    for (const Instruction* parameter : module.entry()->parameters()) {
      arguments.push_back(SmallIntegers(parameter->shape(), random));
    }
    ASSIGN_OR_RETURN(const Literal want, Evaluate(module, arguments));
    ASSIGN_OR_RETURN(const Literal got, RunExecutable(client, executable,
                                                      arguments, want.shape()));
    RETURN_IF_ERROR(CompareExactly(got, want));
  }
  return absl::OkStatus();
}

absl::Status LoopTest::Matches(std::string_view body, std::string_view flags) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Module> module,
                   ParseModule(ModuleWithEntry(body)));
  return Matches(*module, flags, /*seed=*/1);
}

absl::StatusOr<CompiledModule> CompileForGpu(std::string_view body,
                                             std::string_view flags) {
  Options options;
  RETURN_IF_ERROR(SetOptions(options, flags));
  ASSIGN_OR_RETURN(const std::unique_ptr<Module> module,
                   ParseModule(ModuleWithEntry(body)));
  // A GPU's kernels, without the time that assembling them takes.
  return CompileModule(*module, HostCheckingTarget(), {}, options);
}

std::vector<const Thunk*> ThunksInLoops(const Program& program) {
  std::vector<const Thunk*> found;
  CollectThunks(program.thunks, /*is_nested=*/false, found);
  return found;
}

std::string CountedLoop(int64_t trips, const std::vector<std::string>& arrays,
                        std::string_view trip, std::string_view others) {
  std::string state = "(s32[]";
  std::string parameters, reads, initial, next;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const std::pair<std::string, std::string> array =
        absl::StrSplit(arrays[i], ' ');
    const auto& [shape, name] = array;
    absl::StrAppend(&state, ", ", shape);
    absl::StrAppend(&parameters, name, " = ", shape, " parameter(", i, ")\n");
    absl::StrAppend(&reads, name, " = ", shape,
                    " get-tuple-element(state), index=", i + 1, "\n");
    absl::StrAppend(&initial, ", ", name);
    absl::StrAppend(&next, ", ", name,
                    absl::StrContains(trip, absl::StrCat(" ", name, ".next = "))
                        ? ".next"
                        : "");
  }
  return absl::Substitute(R"($0
    condition {
      state = $1) parameter(0)
      i = s32[] get-tuple-element(state), index=0
      end = s32[] constant($2)
      ROOT goes_on = pred[] compare(i, end), direction=LT
    }
    body {
      state = $1) parameter(0)
      i = s32[] get-tuple-element(state), index=0
      zero = s32[] constant(0)
      one = s32[] constant(1)
      $3$4
      i.next = s32[] add(i, one)
      ROOT next = $1) tuple(i.next$5)
    }
    ---
    $6
    zero = s32[] constant(0)
    initial = $1) tuple(zero$7)
    ROOT loop = $1) while(initial), condition=condition, body=body)",
                          others, state, trips, reads, trip, next, parameters,
                          initial);
}

}  // namespace xla_gpu
