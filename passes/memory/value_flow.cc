#include "passes/memory/value_flow.h"

#include <algorithm>
#include <optional>

#include "hlo/collectives.h"
#include "hlo/module.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/heroes.h"
#include "hlo/patterns/small_loop.h"
#include "hlo/patterns/transfers.h"

namespace xla_gpu {
namespace {

bool OnlyPassesOn(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode();
  return opcode == Opcode::kTuple || opcode == Opcode::kGetTupleElement ||
         opcode == Opcode::kReshape || opcode == Opcode::kOptBarrier ||
         opcode == Opcode::kAsyncUpdate || IsAsyncDone(opcode);
}

// The element of its operand's tuple that it passes on, if it picks one.
std::optional<int64_t> ElementTaken(const Instruction& x) {
  if (IsAsyncDone(x.opcode())) return AsyncResultIndex(x.opcode());
  if (x.opcode() != Opcode::kGetTupleElement) return std::nullopt;
  return x.attrs<TupleIndexAttrs>().index;
}

// The element of a start's tuple that is its result, if it has a tuple.
std::optional<int64_t> StartedElement(const Instruction& x) {
  return IsAsyncStart(x.opcode()) ? AsyncResultIndex(x.opcode()) : std::nullopt;
}

int64_t FirstResultLeaf(const Instruction& x) {
  const std::optional<int64_t> index = StartedElement(x);
  return index ? x.shape().FirstLeafOf(*index) : 0;
}

// A communicator runs these two in place.
std::vector<ValueFlow::Update> UpdatesOfCollective(const Instruction& x,
                                                   Opcode kind) {
  std::vector<ValueFlow::Update> updates;
  if (kind != Opcode::kAllReduce && kind != Opcode::kCollectiveBroadcast) {
    return updates;
  }
  const std::vector<Shape> results = SynchronousShape(x).Leaves();
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    if (results[i] == x.operand(i)->shape()) {
      updates.push_back({i, 0, FirstResultLeaf(x) + i});
    }
  }
  return updates;
}

std::vector<ValueFlow::Update> UpdatesOfFusion(const Instruction& fusion) {
  const Computation& body = *fusion.callee();
  std::vector<ValueFlow::Update> updates;
  if (std::ranges::count(body.instructions(), Opcode::kWhile,
                         &Instruction::opcode) != 0) {
    for (int64_t i = LargeResultCount(body) - 1; i >= 0; --i) {
      updates.push_back({i, 0, i});
    }
    return updates;
  }
  const std::vector<FusionOutput> outputs = OutputsOf(fusion);
  for (int64_t i = 0; i < outputs.size(); ++i) {
    const Instruction& writer = outputs[i].update != nullptr
                                    ? *outputs[i].update
                                    : *outputs[i].instruction;
    if (outputs[i].leaf >= InPlaceOperandCount(writer)) continue;
    if (const auto* parameter = std::get_if<ParameterAttrs>(
            &writer.operand(outputs[i].leaf)->attributes())) {
      updates.push_back({parameter->number, 0, i});
    }
  }
  return updates;
}

std::vector<ValueFlow::Update> FindUpdates(const Instruction& instruction) {
  std::vector<ValueFlow::Update> updates;
  if (instruction.opcode() == Opcode::kWhile) {
    const ValueFlow body(*instruction.callee(1));
    for (int64_t leaf = 0; leaf < body.input_count(); ++leaf) {
      if (body.outputs()[leaf] != leaf) updates.push_back({0, leaf, leaf});
    }
  } else if (instruction.opcode() == Opcode::kCustomCall) {
    for (const OperandAlias& alias :
         instruction.attrs<CustomCallAttrs>().output_to_operand_aliasing) {
      updates.push_back({alias.operand,
                         LeafNumber(instruction.operand(alias.operand)->shape(),
                                    alias.operand_index),
                         LeafNumber(instruction.shape(), alias.output_index)});
    }
  } else if (instruction.opcode() == Opcode::kConditional) {
    const Dims leaves = OverwrittenLeaves(instruction);
    for (int64_t result = 0; result < leaves.size(); ++result) {
      if (leaves[result] >= 0) updates.push_back({1, leaves[result], result});
    }
  } else if (instruction.opcode() == Opcode::kFusion) {
    updates = UpdatesOfFusion(instruction);
  } else if (const Instruction* collective = CollectiveOf(instruction);
             collective != nullptr && !IsTextOnlyCollective(*collective)) {
    updates =
        UpdatesOfCollective(instruction, Synchronous(collective->opcode()));
  }
  return updates;
}

// Whether each element of the fusion's operand is read only by the thread that
// writes output `leaf` at its position, before it does so.
bool IsReadInStep(const Instruction& fusion, int64_t operand, int64_t leaf) {
  const Computation& body = *fusion.callee();
  const std::vector<int> stages = ReductionStages(body);
  const std::vector<FusionOutput> outputs = OutputsOf(fusion);
  const int written_in = stages[outputs[leaf].instruction->id()];
  std::vector<bool> depends(body.id_limit());
  depends[body.parameter(operand)->id()] = true;
  for (const Instruction* instruction : body.instructions()) {
    if (std::ranges::none_of(
            instruction->operands(),
            [&](const Instruction* x) { return depends[x->id()]; })) {
      continue;
    }
    if (HeroOf(*instruction) == Hero::kReduce) {
      // An initial value is read by every thread.
      if (fusion.operand(operand)->shape().element_count() == 1 ||
          stages[instruction->id()] - 1 > written_in) {
        return false;
      }
    } else if (instruction->opcode() == Opcode::kDynamicUpdateSlice) {
      // Its update is an output like any other, but every thread reads the
      // rest.
      for (int64_t i = 0; i < instruction->operand_count(); ++i) {
        if (i != 1 && depends[instruction->operand(i)->id()]) return false;
      }
    } else if (IsElementwise(instruction->opcode()) ||
               OnlyPassesOn(*instruction)) {
      depends[instruction->id()] = true;
    } else {
      return false;
    }
  }
  return std::ranges::none_of(outputs, [&](const FusionOutput& output) {
    return depends[output.instruction->id()] &&
           stages[output.instruction->id()] > written_in;
  });
}

}  // namespace

bool IsConstantOfDevice(const Instruction& instruction) {
  return instruction.opcode() == Opcode::kConstant ||
         IsDeviceId(instruction.opcode());
}

ValueFlow::ValueFlow(const Computation& computation)
    : root_(*computation.root()),
      leaves_(computation.id_limit()),
      updates_(computation.id_limit()) {
  for (const Instruction* parameter : computation.parameters()) {
    Trace(*parameter, -1);
  }
  input_count_ = values_.size();
  int64_t time = 0;
  for (const Instruction* instruction : computation.instructions()) {
    if (instruction->opcode() != Opcode::kParameter) Trace(*instruction, time);
    ++time;
  }
  for (const int64_t output : outputs()) values_[output].last_read_at = time;
}

int64_t ValueFlow::AddValue(const Instruction& producer, int64_t leaf,
                            int64_t bytes, int64_t time) {
  const int64_t number = values_.size();
  values_.push_back({&producer, leaf, bytes, time, time, number});
  chain_last_.push_back(number);
  return number;
}

// Its tuple has the operands, and new values for the rest.
void ValueFlow::TraceStart(const Instruction& start, int64_t result_index,
                           int64_t time) {
  std::vector<int64_t>& leaves = leaves_[start.id()];
  const std::span<const Shape> elements = start.shape().elements();
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    if (i == 1 - result_index) {
      const std::vector<int64_t> operands = ReadsOf(start);
      leaves.insert(leaves.end(), operands.begin(), operands.end());
      continue;
    }
    for (const Shape& leaf : elements[i].Leaves()) {
      leaves.push_back(AddValue(start, leaves.size(), leaf.byte_size(), time));
    }
  }
}

void ValueFlow::Trace(const Instruction& instruction, int64_t time) {
  std::vector<int64_t>& leaves = leaves_[instruction.id()];
  if (const std::optional<int64_t> index = ElementTaken(instruction)) {
    const Instruction& tuple = *instruction.operand(0);
    const auto first =
        ValuesOf(tuple).begin() + tuple.shape().FirstLeafOf(*index);
    leaves.assign(first, first + instruction.shape().leaf_count());
    return;
  }
  if (OnlyPassesOn(instruction) || instruction.opcode() == Opcode::kWhile) {
    for (const Instruction* operand : instruction.operands()) {
      leaves.insert(leaves.end(), ValuesOf(*operand).begin(),
                    ValuesOf(*operand).end());
    }
  } else if (const std::optional<int64_t> index = StartedElement(instruction)) {
    TraceStart(instruction, *index, time);
  } else {
    for (const Shape& leaf : instruction.shape().Leaves()) {
      leaves.push_back(
          AddValue(instruction, leaves.size(), leaf.byte_size(), time));
    }
  }
  updates_[instruction.id()] = FindUpdates(instruction);
  for (const int64_t read : ReadsOf(instruction)) {
    values_[read].last_read_at = time;
  }
  for (Update& update : updates_[instruction.id()]) {
    update.old_value =
        ValuesOf(*instruction.operand(update.operand))[update.operand_leaf];
    const Value old = values_[update.old_value];
    int64_t& result = leaves[update.result];
    if (instruction.opcode() == Opcode::kWhile) {
      result = AddValue(instruction, update.result, old.bytes, time);
    }
    values_[result].origin = old.origin;
    chain_last_[old.origin] = result;
  }
}

std::span<const int64_t> ValueFlow::ResultsOf(
    const Instruction& instruction) const {
  return ValuesOf(instruction)
      .subspan(FirstResultLeaf(instruction),
               SynchronousShape(instruction).leaf_count());
}

std::vector<int64_t> ValueFlow::ReadsOf(const Instruction& instruction) const {
  std::vector<int64_t> reads;
  if (OnlyPassesOn(instruction)) return reads;
  // Branches that update in place all take the same operand, and one runs.
  const bool is_shared = instruction.opcode() == Opcode::kConditional &&
                         !UpdatesOf(instruction).empty();
  for (const Instruction* operand : instruction.operands().first(
           is_shared ? 2 : instruction.operand_count())) {
    reads.insert(reads.end(), ValuesOf(*operand).begin(),
                 ValuesOf(*operand).end());
  }
  return reads;
}

bool ValueFlow::CanFollow(int64_t origin, int64_t value) const {
  const Value& next = values_[value];
  if (ChainEnd(origin) != next.made_at) return ChainEnd(origin) < next.made_at;
  const Instruction& producer = *next.producer;
  if (producer.opcode() != Opcode::kFusion ||
      values_[origin].bytes != next.bytes) {
    return false;
  }
  const int64_t count = producer.shape().Leaves()[next.leaf].element_count();
  for (int64_t i = 0; i < producer.operand_count(); ++i) {
    const Instruction& operand = *producer.operand(i);
    if (values_[ValuesOf(operand)[0]].origin != origin) continue;
    if (operand.shape().element_count() != count ||
        !IsReadInStep(producer, i, next.leaf)) {
      return false;
    }
  }
  return true;
}

}  // namespace xla_gpu
