#include "passes/libraries/quantization.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <vector>

#include "base/float_codec.h"
#include "hlo/builder.h"
#include "hlo/patterns/heroes.h"
#include "passes/libraries/uses.h"
#include "target/libraries/support.h"

namespace xla_gpu {
namespace {

constexpr ElementType kF32 = ElementType::kF32;
constexpr size_t kFarthestSearch = 256;

bool Is(const std::optional<Consumer>& use, Opcode opcode) {
  return use && use->user != nullptr && use->user->opcode() == opcode;
}

std::optional<Consumer> PastWidening(const std::optional<Consumer>& use) {
  return Is(use, Opcode::kConvert) && use->user->shape().type() == kF32
             ? SoleConsumerOf(*use->user)
             : use;
}

// Narrows [low, high] by what `use` does, if that is to limit its operand.
bool Limits(const Consumer& use, double& low, double& high) {
  const auto take = [](Instruction* bound, double& into) {
    const std::optional<double> value = ConstantBehind(bound);
    if (!value || !std::isfinite(*value) || !std::isinf(into)) return false;
    into = *value;
    return true;
  };
  switch (use.user->opcode()) {
    case Opcode::kClamp:
      return use.operand == 1 && take(use.user->operand(0), low) &&
             take(use.user->operand(2), high);
    case Opcode::kMaximum:
      return take(use.other(), low);
    case Opcode::kMinimum:
      return take(use.other(), high);
    default:
      return false;
  }
}

std::optional<Quantization> MatchSaturation(const Consumer& first) {
  Quantization found;
  std::optional<Consumer> use = PastWidening(first);
  if (!use || use->user == nullptr) return std::nullopt;
  const bool divides = Is(use, Opcode::kDivide) && use->operand == 0;
  if (divides || Is(use, Opcode::kMultiply)) {
    Instruction* scalar = ScalarBehind(use->other());
    if (scalar == nullptr) return std::nullopt;
    found.scale = Scale{scalar, divides};
    use = PastWidening(SoleConsumerOf(*use->user));
  }
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  while (use && use->user->opcode() != Opcode::kConvert) {
    if (!Limits(*use, low, high)) return std::nullopt;
    use = SoleConsumerOf(*use->user);
  }
  if (!use || !IsLibraryFp8(use->user->shape().type())) return std::nullopt;
  found.result = use->user;
  const double largest = LargestFinite(found.result->shape().type());
  if (low != -largest || high != largest) return std::nullopt;
  return found;
}

// A long reduction has been cut into stages, and perhaps padded for them.
bool KeepsLargestMagnitude(const Consumer& use) {
  const Instruction& user = *use.user;
  const bool fits =
      user.opcode() == Opcode::kReduce
          ? PlainCombiner(*user.callee()) == Opcode::kMaximum
          : user.opcode() == Opcode::kPad &&
                std::ranges::all_of(
                    user.attrs<PadAttrs>().padding, [](const Padding& padding) {
                      return padding.low >= 0 && padding.high >= 0;
                    });
  return fits && use.operand == 0 &&
         ConstantBehind(user.operand(1)).value_or(1) <= 0;
}

Instruction* MatchAmax(const Consumer& first) {
  std::optional<Consumer> use = PastWidening(first);
  if (!use || !Is(use, Opcode::kAbs)) return nullptr;
  while ((use = PastWidening(SoleConsumerOf(*use->user)))) {
    if (!KeepsLargestMagnitude(*use)) return nullptr;
    if (use->user->shape().element_count() == 1) return use->user;
  }
  return nullptr;
}

// True too if that takes too long to find out.
bool MayReach(const Instruction& from, const Instruction* to) {
  std::unordered_set<const Instruction*> seen = {&from};
  for (std::vector pending = {&from}; !pending.empty();) {
    const Instruction* next = pending.back();
    pending.pop_back();
    if (next == to) return true;
    for (const Instruction* user : next->users()) {
      if (seen.size() > kFarthestSearch) return true;
      if (seen.insert(user).second) pending.push_back(user);
    }
  }
  return false;
}

}  // namespace

bool Quantization::HasPlainScalars() const {
  return (!scale ||
          (!scale->divides && scale->scalar->shape().type() == kF32)) &&
         (amax == nullptr || amax->shape().type() == kF32);
}

std::optional<Quantization> MatchQuantization(Instruction& x) {
  std::vector<Consumer> uses = ConsumersOf(x);
  if (uses.size() == 1 && Is(uses[0], Opcode::kConvert) &&
      uses[0].user->shape().type() == kF32) {
    uses = ConsumersOf(*uses[0].user);
  }
  std::optional<Quantization> found;
  Instruction* amax = nullptr;
  for (const Consumer& use : uses) {
    if (amax == nullptr) {
      amax = MatchAmax(use);
      if (amax != nullptr) continue;
    }
    if (found) return std::nullopt;
    found = MatchSaturation(use);
    if (!found) return std::nullopt;
  }
  if (!found || (amax != nullptr && found->scale &&
                 MayReach(*amax, found->scale->scalar))) {
    return std::nullopt;
  }
  found->amax = amax;
  return found;
}

void MakeScalarsPlain(Instruction& x, const Quantization& quantization) {
  HloBuilder builder(*quantization.result);
  const Dims& dims = x.shape().dims();
  const auto number = [&](double value, const Dims& sizes) {
    return builder.Splat(Literal::FloatScalar(kF32, value), sizes);
  };
  const auto replace = [&](Instruction* old, Instruction* value) {
    x.parent()->ReplaceUses(
        old, builder.Reshape(builder.Convert(value, old->shape().type()),
                             old->shape().dims()));
  };
  Instruction* wide = builder.Convert(&x, kF32);
  if (quantization.amax != nullptr) {
    replace(quantization.amax,
            builder.Reduce({builder.Unary(Opcode::kAbs, wide)}, {number(0, {})},
                           AllDims(dims.size()),
                           builder.BinaryComputation(Opcode::kMaximum, kF32)));
  }
  if (quantization.scale) {
    wide = Scaled(builder, wide, quantization.scale->Factor(builder));
  }
  const double largest = LargestFinite(quantization.result->shape().type());
  replace(quantization.result,
          builder.Add(Opcode::kClamp, wide->shape(),
                      {number(-largest, dims), wide, number(largest, dims)}));
}

}  // namespace xla_gpu
