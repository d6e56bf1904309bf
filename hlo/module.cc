#include "hlo/module.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "hlo/name_set.h"
#include "hlo/source_text.h"

namespace xla_gpu {
namespace {

int64_t CountIn(std::string_view text) {
  int32_t count = 0;
  return absl::SimpleAtoi(text, &count) ? std::max(count, 1) : 1;
}

// Lists each computation once, after its callees. Nearly every pass starts with
// such a walk, so it allocates nothing for each computation.
class CalleesFirstWalk {
 public:
  explicit CalleesFirstWalk(size_t count) {
    seen_.reserve(count);
    order_.reserve(count);
  }

  void Visit(Computation* start) {
    stack_.emplace_back(start, false);
    while (!stack_.empty()) {
      const auto [computation, callees_done] = stack_.back();
      stack_.pop_back();
      if (callees_done) {
        order_.push_back(computation);
      } else if (seen_.insert(computation).second) {
        Open(computation);
      }
    }
  }

  bool HasSeen(const Computation* x) const { return seen_.contains(x); }
  std::vector<Computation*> Finish() && { return std::move(order_); }

 private:
  void Open(Computation* computation) {
    stack_.emplace_back(computation, true);
    const size_t first = stack_.size();
    for (const Instruction* instruction : computation->instructions()) {
      for (Computation* callee : instruction->callees()) {
        if (callee != nullptr) stack_.emplace_back(callee, false);
      }
    }
    std::reverse(stack_.begin() + first, stack_.end());
  }

  absl::flat_hash_set<const Computation*> seen_;
  // Each computation, and whether its callees are done.
  std::vector<std::pair<Computation*, bool>> stack_;
  std::vector<Computation*> order_;
};

}  // namespace

Module::Module(std::string name)
    : name_(std::move(name)), names_(std::make_unique<NameSet>()) {}

Module::~Module() = default;

std::vector<Computation*> Module::Computations() const {
  CalleesFirstWalk walk(computations_.size());
  for (const auto& computation : computations_) {
    if (computation.get() != entry_) walk.Visit(computation.get());
  }
  if (entry_ != nullptr) walk.Visit(entry_);
  return std::move(walk).Finish();
}

Computation* Module::AddComputation(std::string_view name) {
  std::string unique =
      names_->Claim(std::string(name.empty() ? "computation" : name));
  return computations_.emplace_back(new Computation(this, std::move(unique)))
      .get();
}

Computation* Module::CloneComputation(const Computation& original) {
  Computation* clone = AddComputation(original.name());
  clone->CopyFrom(original);
  return clone;
}

bool Module::RemoveUnreachableComputations() {
  CalleesFirstWalk walk(computations_.size());
  walk.Visit(entry_);
  return std::erase_if(computations_, [&](const auto& computation) {
           if (walk.HasSeen(computation.get())) return false;
           names_->Release(computation->name());
           return true;
         }) > 0;
}

std::string_view Module::annotation(std::string_view name) const {
  const auto found = std::ranges::find(annotations_, name, &Annotation::name);
  return found == annotations_.end() ? std::string_view() : found->text;
}

int64_t Module::replica_count() const {
  return CountIn(annotation("replica_count"));
}

int64_t Module::partition_count() const {
  return CountIn(annotation("num_partitions"));
}

std::unique_ptr<Module> Module::Clone() const {
  auto module = std::make_unique<Module>(name_);
  std::unordered_map<const Computation*, Computation*> clones;
  for (const auto& computation : computations_) {
    clones[computation.get()] = module->CloneComputation(*computation);
  }
  for (const auto& computation : module->computations_) {
    for (Instruction* instruction : computation->instructions()) {
      for (size_t i = 0; i < instruction->callees().size(); ++i) {
        instruction->set_callee(i, clones[instruction->callee(i)]);
      }
    }
  }
  module->entry_ = clones[entry_];
  module->aliases_ = aliases_;
  module->annotations_ = annotations_;
  module->stack_frames_ = stack_frames_;
  module->source_ = source_;
  return module;
}

std::string Module::Describe(Location location, std::string_view severity,
                             std::string_view message) const {
  if (source_ != nullptr) return source_->Describe(location, severity, message);
  return SourceText(name_, "").Describe({}, severity, message);
}

int64_t LeafNumber(const Shape& shape, const Dims& path) {
  int64_t number = 0;
  const Shape* part = &shape;
  for (int64_t index : path) {
    number += part->FirstLeafOf(index);
    part = &part->elements()[index];
  }
  return number;
}

absl::Status ErrorAt(const Instruction& instruction, std::string_view message,
                     absl::StatusCode code) {
  const Module& module = *instruction.parent()->parent();
  std::string text = module.Describe(instruction.location(), "error", message);
  if (instruction.location().line == 0 || module.source() == nullptr) {
    text += "\n  at %" + instruction.name() + " in %" +
            instruction.parent()->name();
  }
  return absl::Status(code, text);
}

}  // namespace xla_gpu
