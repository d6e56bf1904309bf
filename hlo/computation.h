#ifndef XLA_GPU_HLO_COMPUTATION_H_
#define XLA_GPU_HLO_COMPUTATION_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hlo/instruction.h"

namespace xla_gpu {

class Module;
class NameSet;

// Everything that makes a new instruction.
struct InstructionSpec {
  Opcode opcode = Opcode::kParameter;
  Shape shape;
  std::vector<Instruction*> operands;
  Attributes attributes;
  std::vector<Computation*> callees;
  // A suffix is added if it is taken. Empty means the opcode's name.
  std::string name;
  Location location;
};

// A function: a graph of instructions with numbered parameters and one root.
//
// Between passes `instructions()` lists operands before their users, and after
// scheduling it is the order of execution. A pass appends what it makes, which
// may break that order until `SortTopologically` restores it.
class Computation {
 public:
  Computation(const Computation&) = delete;
  Computation& operator=(const Computation&) = delete;
  ~Computation();

  const std::string& name() const { return name_; }
  Module* parent() const { return parent_; }

  // Invalidated by adding or removing, so a pass iterates over a copy.
  const std::vector<Instruction*>& instructions() const { return order_; }
  int64_t id_limit() const;
  std::span<Instruction* const> parameters() const { return parameters_; }
  Instruction* parameter(int64_t number) const { return parameters_[number]; }
  Instruction* root() const { return root_; }
  void set_root(Instruction* root) { root_ = root; }

  Instruction* Add(InstructionSpec spec);
  // Adds the next parameter.
  Instruction* AddParameter(Shape shape, std::string name = "",
                            Location location = {});
  // A copy of `original`, which may belong anywhere in the module, on other
  // operands. It keeps the name, location, annotations and callees.
  Instruction* AddClone(const Instruction& original,
                        std::vector<Instruction*> operands);

  // Makes every user of `from` other than `to`, and the root, use `to` instead.
  void ReplaceUses(Instruction* from, Instruction* to);

  // Destroys the instructions that `doomed` picks, which no survivor may use.
  // Linear in the computation's size. Returns whether there were any.
  // Parameters that remain are numbered afresh.
  bool RemoveIf(const std::function<bool(const Instruction&)>& doomed);

  // Restores operands before users, otherwise moving as little as it can: an
  // appended instruction goes just before its first user. False on a cycle.
  bool SortTopologically();
  // `order` lists every instruction once, operands before users.
  void SetOrder(std::vector<Instruction*> order);

 private:
  friend class Module;
  Computation(Module* parent, std::string name);

  // Fills an empty computation.
  void CopyFrom(const Computation& original);

  Module* parent_;
  std::string name_;
  std::unique_ptr<NameSet> names_;
  std::vector<std::unique_ptr<Instruction>> by_id_;
  std::vector<Instruction*> order_;
  std::vector<Instruction*> parameters_;
  Instruction* root_ = nullptr;
};

// Bytes that are equal exactly when two computations do the same thing in the
// same order, callees included. Names, locations and annotations do not count.
std::string Fingerprint(const Computation& computation);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_COMPUTATION_H_
