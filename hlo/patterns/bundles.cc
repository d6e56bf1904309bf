#include "hlo/patterns/bundles.h"

#include <algorithm>
#include <numeric>

#include "hlo/key_encoding.h"
#include "hlo/patterns/heroes.h"
#include "hlo/patterns/problems.h"

namespace xla_gpu {
namespace {

int64_t CountOfOutputs(const Instruction& fusion) {
  return fusion.shape().Leaves()[0].element_count();
}

}  // namespace

bool CanJoinBundle(const Instruction& instruction) {
  if (instruction.opcode() != Opcode::kFusion ||
      !ConfigTextOf(instruction).empty() ||
      std::ranges::count(instruction.callee()->instructions(),
                         Opcode::kCustomCall, &Instruction::opcode) != 0) {
    return false;
  }
  const Instruction* hero = FindHero(instruction);
  if (hero == nullptr) return true;
  const Hero kind = HeroOf(*hero);
  return kind == Hero::kTranspose || kind == Hero::kReduce ||
         kind == Hero::kScatter;
}

bool IsFlat(const Instruction& fusion) {
  const int64_t count = CountOfOutputs(fusion);
  const auto is_flat = [&](const Instruction* x) {
    const Opcode opcode = x->opcode();
    if (opcode == Opcode::kTuple) {
      return std::ranges::all_of(
          x->shape().elements(),
          [&](const Shape& output) { return output.element_count() == count; });
    }
    if (!x->shape().is_array()) return false;
    const int64_t own = x->shape().element_count();
    if (own != count && own != 1) return false;
    if (opcode == Opcode::kBroadcast) {
      return x->operand(0)->shape().element_count() == 1;
    }
    return IsElementwise(opcode) || opcode == Opcode::kParameter ||
           opcode == Opcode::kReshape || opcode == Opcode::kCopy ||
           (opcode == Opcode::kConstant && own == 1);
  };
  return count > 1 &&
         std::ranges::all_of(fusion.callee()->instructions(), is_flat);
}

std::string FormOf(const Instruction& fusion, int vector_bytes) {
  const Computation& body = *fusion.callee();
  if (!IsFlat(fusion)) return "whole " + Fingerprint(body);
  std::string key = "flat ";
  std::vector<int64_t> places(body.id_limit());
  int64_t place = 0;
  int widest = 1;
  for (const Instruction* x : body.instructions()) {
    places[x->id()] = place++;
    AppendKey(OpcodeName(x->opcode()), key);
    AppendKey(x->operand_count(), key);
    for (const Instruction* operand : x->operands())
      AppendKey(places[operand->id()], key);
    if (x->opcode() != Opcode::kBroadcast)
      AppendAttributeKey(x->attributes(), key);
    if (!x->shape().is_array()) continue;
    AppendKey(ElementTypeName(x->shape().type()), key);
    AppendKey(x->shape().element_count() == 1, key);
  }
  AppendKey(places[body.root()->id()], key);
  for (const Shape& output : fusion.shape().Leaves()) {
    widest = std::max(widest, ByteWidth(output.type()));
  }
  // An odd size would cost the others their wide accesses.
  AppendKey(std::gcd(CountOfOutputs(fusion), vector_bytes / widest), key);
  return key;
}

std::vector<std::vector<const Instruction*>> BundlesOf(
    const Computation& computation) {
  std::vector<std::vector<const Instruction*>> bundles;
  std::string_view open;
  for (const Instruction* x : computation.instructions()) {
    const Opcode opcode = x->opcode();
    if (opcode == Opcode::kGetTupleElement || opcode == Opcode::kReshape)
      continue;
    const std::string_view name = x->annotation(kBundleAnnotation);
    if (name.empty() || !CanJoinBundle(*x)) {
      open = {};
      continue;
    }
    if (name != open) bundles.emplace_back();
    bundles.back().push_back(x);
    open = name;
  }
  return bundles;
}

}  // namespace xla_gpu
