#include "hlo/computation.h"

#include <unordered_map>
#include <utility>

#include "hlo/key_encoding.h"
#include "hlo/name_set.h"

namespace xla_gpu {
namespace {

// Writes each distinct computation once, callees first, and refers to it by
// number. So the key stays linear in size however often callees are shared.
class Fingerprinter {
 public:
  int64_t Number(const Computation& computation) {
    if (auto known = numbers_.find(&computation); known != numbers_.end()) {
      return known->second;
    }
    const auto [body, is_new] =
        bodies_.try_emplace(Body(computation), bodies_.size());
    if (is_new) AppendKey(body->first, key_);
    return numbers_[&computation] = body->second;
  }

  std::string Finish() && { return std::move(key_); }

 private:
  std::string Body(const Computation& computation) {
    std::string body;
    Dims positions(computation.id_limit());
    int64_t next = 0;
    for (const Instruction* instruction : computation.instructions()) {
      positions[instruction->id()] = next++;
    }
    AppendKey(positions[computation.root()->id()], body);
    for (const Instruction* instruction : computation.instructions()) {
      AppendKey(static_cast<int>(instruction->opcode()), body);
      AppendKey(instruction->shape(), body);
      AppendAttributeKey(instruction->attributes(), body);
      AppendKey(instruction->operand_count(), body);
      for (const Instruction* operand : instruction->operands()) {
        AppendKey(positions[operand->id()], body);
      }
      AppendKey(instruction->callees().size(), body);
      for (const Computation* callee : instruction->callees()) {
        AppendKey(Number(*callee), body);
      }
    }
    return body;
  }

  std::unordered_map<const Computation*, int64_t> numbers_;
  std::unordered_map<std::string, int64_t> bodies_;
  std::string key_;
};

}  // namespace

Computation::Computation(Module* parent, std::string name)
    : parent_(parent),
      name_(std::move(name)),
      names_(std::make_unique<NameSet>()) {}

Computation::~Computation() = default;

int64_t Computation::id_limit() const { return by_id_.size(); }

Instruction* Computation::Add(InstructionSpec spec) {
  Instruction* added = by_id_.emplace_back(new Instruction).get();
  added->id_ = id_limit() - 1;
  if (spec.name.empty()) spec.name = OpcodeName(spec.opcode);
  added->name_ = names_->Claim(std::move(spec.name));
  added->opcode_ = spec.opcode;
  added->shape_ = std::move(spec.shape);
  added->location_ = spec.location;
  added->parent_ = this;
  added->callees_.assign(spec.callees.begin(), spec.callees.end());
  added->attributes_ = std::move(spec.attributes);
  added->SetOperands(spec.operands);
  order_.push_back(added);
  if (const auto* parameter =
          std::get_if<ParameterAttrs>(&added->attributes_)) {
    if (parameter->number >= std::ssize(parameters_)) {
      parameters_.resize(parameter->number + 1);
    }
    parameters_[parameter->number] = added;
  }
  return added;
}

Instruction* Computation::AddParameter(Shape shape, std::string name,
                                       Location location) {
  return Add({.opcode = Opcode::kParameter,
              .shape = std::move(shape),
              .attributes = ParameterAttrs{std::ssize(parameters_)},
              .name = std::move(name),
              .location = location});
}

Instruction* Computation::AddClone(const Instruction& original,
                                   std::vector<Instruction*> operands) {
  Instruction* clone =
      Add({original.opcode_,
           original.shape_,
           std::move(operands),
           original.attributes_,
           {original.callees_.begin(), original.callees_.end()},
           original.name_,
           original.location_});
  clone->annotations_ = original.annotations_;
  return clone;
}

void Computation::CopyFrom(const Computation& original) {
  // Operands are set afterwards, since `original` need not be sorted.
  std::vector<Instruction*> clones(original.id_limit());
  for (const Instruction* instruction : original.order_) {
    clones[instruction->id_] = AddClone(*instruction, {});
  }
  std::vector<Instruction*> operands;
  for (const Instruction* instruction : original.order_) {
    operands.clear();
    for (const Instruction* operand : instruction->operands_) {
      operands.push_back(clones[operand->id_]);
    }
    clones[instruction->id_]->SetOperands(operands);
  }
  if (original.root_ != nullptr) root_ = clones[original.root_->id_];
}

void Computation::ReplaceUses(Instruction* from, Instruction* to) {
  if (from == to) return;
  // Backwards, so that removing a use moves only one that was already seen.
  for (int64_t j = std::ssize(from->users_) - 1; j >= 0; --j) {
    if (from->users_[j] != to) {
      from->users_[j]->SetOperand(from->operand_positions_[j], to);
    }
  }
  if (root_ == from) root_ = to;
}

bool Computation::RemoveIf(
    const std::function<bool(const Instruction&)>& doomed) {
  std::vector<Instruction*> kept;
  std::vector<Instruction*> removed;
  for (Instruction* instruction : order_) {
    (doomed(*instruction) ? removed : kept).push_back(instruction);
  }
  if (removed.empty()) return false;
  order_ = std::move(kept);
  for (Instruction* instruction : removed) instruction->SetOperands({});
  bool removed_parameter = false;
  for (Instruction* instruction : removed) {
    if (const auto* parameter =
            std::get_if<ParameterAttrs>(&instruction->attributes_);
        parameter != nullptr && parameters_[parameter->number] == instruction) {
      parameters_[parameter->number] = nullptr;
      removed_parameter = true;
    }
    if (root_ == instruction) root_ = nullptr;
    names_->Release(instruction->name_);
    by_id_[instruction->id_].reset();
  }
  if (removed_parameter) {
    std::erase(parameters_, nullptr);
    for (int64_t i = 0; i < std::ssize(parameters_); ++i) {
      parameters_[i]->attributes_ = ParameterAttrs{i};
    }
  }
  return true;
}

bool Computation::SortTopologically() {
  enum class State : uint8_t { kNew, kOpen, kPlaced };
  std::vector<State> states(id_limit());
  std::vector<Instruction*> sorted;
  sorted.reserve(order_.size());
  // Each open instruction, with the number of its operands already visited.
  std::vector<std::pair<Instruction*, int64_t>> stack;
  const auto open = [&](Instruction* instruction) {
    if (states[instruction->id_] != State::kNew) return;
    states[instruction->id_] = State::kOpen;
    stack.emplace_back(instruction, 0);
  };
  for (Instruction* start : order_) {
    open(start);
    while (!stack.empty()) {
      auto& [instruction, visited] = stack.back();
      if (visited == instruction->operand_count()) {
        states[instruction->id_] = State::kPlaced;
        sorted.push_back(instruction);
        stack.pop_back();
        continue;
      }
      Instruction* operand = instruction->operands_[visited++];
      // An operand from elsewhere is for the verifier to report.
      if (operand->parent_ != this) continue;
      if (states[operand->id_] == State::kOpen) return false;
      open(operand);
    }
  }
  order_ = std::move(sorted);
  return true;
}

void Computation::SetOrder(std::vector<Instruction*> order) {
  order_ = std::move(order);
}

std::string Fingerprint(const Computation& computation) {
  Fingerprinter fingerprinter;
  fingerprinter.Number(computation);
  return std::move(fingerprinter).Finish();
}

}  // namespace xla_gpu
