#include "hlo/patterns/transfers.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "hlo/collectives.h"
#include "hlo/patterns/trip_count.h"

namespace xla_gpu {
namespace {

constexpr std::string_view kPlacement = "placement";
constexpr std::string_view kArgumentSpaces = "argument_spaces";
constexpr std::string_view kResultSpaces = "result_spaces";
constexpr std::string_view kByTrip = "laid_out_by_trip";

constexpr std::pair<MemorySpace, std::string_view> kSpaceNames[] = {
    {MemorySpace::kDevice, "device"},
    {MemorySpace::kCollective, "collective"},
    {MemorySpace::kPinnedHost, "pinned_host"}};

std::string_view NameOf(MemorySpace space) {
  return std::ranges::find_if(
             kSpaceNames,
             [&](const auto& entry) { return entry.first == space; })
      ->second;
}

std::optional<MemorySpace> SpaceCalled(std::string_view wanted) {
  for (const auto& [space, name] : kSpaceNames) {
    if (name == wanted) return space;
  }
  return std::nullopt;
}

int64_t CountArrays(const Shape& shape) {
  return std::ranges::count_if(shape.Leaves(), &Shape::is_array);
}

std::vector<MemorySpace> ReadSpaces(const Module& module, std::string_view name,
                                    int64_t count) {
  std::vector<MemorySpace> spaces;
  for (const std::string_view word :
       absl::StrSplit(module.annotation(name), absl::ByAnyChar("{}, "),
                      absl::SkipEmpty())) {
    spaces.push_back(SpaceCalled(word).value_or(MemorySpace::kDevice));
  }
  spaces.resize(count, MemorySpace::kDevice);
  return spaces;
}

Annotation WriteSpaces(std::string_view name,
                       const std::vector<MemorySpace>& spaces) {
  const auto format = [](std::string* out, MemorySpace space) {
    out->append(NameOf(space));
  };
  return {std::string(name),
          absl::StrCat("{", absl::StrJoin(spaces, ",", format), "}")};
}

}  // namespace

std::optional<MemorySpace> PlacementOf(const Instruction& x) {
  const Opcode opcode = Synchronous(x.opcode());
  if (opcode != Opcode::kCopy && opcode != Opcode::kOptBarrier) {
    return std::nullopt;
  }
  return SpaceCalled(x.annotation(kPlacement));
}

void SetPlacement(Instruction& x, MemorySpace space) {
  x.SetAnnotation(kPlacement, std::string(NameOf(space)));
}

std::vector<MemorySpace> ArgumentSpaces(const Module& module) {
  int64_t count = 0;
  for (const Instruction* parameter : module.entry()->parameters()) {
    count += CountArrays(parameter->shape());
  }
  return ReadSpaces(module, kArgumentSpaces, count);
}

std::vector<MemorySpace> ResultSpaces(const Module& module) {
  return ReadSpaces(module, kResultSpaces,
                    CountArrays(module.entry()->root()->shape()));
}

bool NoteEntrySpaces(const std::vector<MemorySpace>& arguments,
                     const std::vector<MemorySpace>& results, Module& module) {
  const auto is_device = [](MemorySpace x) {
    return x == MemorySpace::kDevice;
  };
  if (!module.annotation(kResultSpaces).empty() ||
      (std::ranges::all_of(arguments, is_device) &&
       std::ranges::all_of(results, is_device))) {
    return false;
  }
  std::vector<Annotation> header = module.annotations();
  header.push_back(WriteSpaces(kArgumentSpaces, arguments));
  header.push_back(WriteSpaces(kResultSpaces, results));
  module.set_annotations(std::move(header));
  return true;
}

const Instruction* CollectiveOf(const Instruction& x) {
  if (x.opcode() != Opcode::kAsyncStart) {
    return IsCollective(Synchronous(x.opcode())) ? &x : nullptr;
  }
  const Instruction* root = x.callee()->root();
  return IsCollective(root->opcode()) &&
                 std::ranges::equal(root->operands(), x.callee()->parameters())
             ? root
             : nullptr;
}

CollectiveHolders::CollectiveHolders(const Module& module) {
  for (const Computation* computation : module.Computations()) {
    if (std::ranges::any_of(computation->instructions(),
                            [&](const Instruction* x) { return Has(*x); })) {
      computations_.insert(computation);
    }
  }
}

bool CollectiveHolders::Has(const Instruction& x) const {
  return IsCollective(Synchronous(x.opcode())) ||
         std::ranges::any_of(x.callees(), [&](const Computation* callee) {
           return computations_.contains(callee);
         });
}

bool IsLaidOutByTrip(const Instruction& loop) {
  return loop.opcode() == Opcode::kWhile && !loop.annotation(kByTrip).empty() &&
         TripCount(loop).has_value();
}

void LayOutByTrip(Instruction& loop) { loop.SetAnnotation(kByTrip, "true"); }

}  // namespace xla_gpu
