#include "passes/fp8/gather_fp8_scales.h"

#include <optional>
#include <ranges>
#include <vector>

#include "base/status_macros.h"
#include "hlo/patterns/scalars.h"
#include "passes/cleanup/dce.h"
#include "passes/fp8/products.h"

namespace xla_gpu {
namespace {

using enum ElementType;

constexpr int kLongestEpilogue = 16;
constexpr size_t kMostScales = 2;

struct Scaling {
  Instruction* array;
  Scale scale;
};

bool IsEpilogueType(const Shape& shape) {
  return shape.type() == kF32 || shape.type() == kF16 || shape.type() == kBF16;
}

std::optional<Scaling> AsScaling(const Instruction& x) {
  const bool divides = x.opcode() == Opcode::kDivide;
  if (!divides && x.opcode() != Opcode::kMultiply) return std::nullopt;
  if (Instruction* scalar = ScalarBehind(x.operand(1))) {
    return Scaling{x.operand(0), {scalar, divides}};
  }
  Instruction* scalar = divides ? nullptr : ScalarBehind(x.operand(0));
  if (scalar == nullptr) return std::nullopt;
  return Scaling{x.operand(1), {scalar}};
}

// The steps from an FP8 product to a scaling, all listed from the last.
struct Epilogue {
  Instruction* sums = nullptr;
  std::vector<Scale> scales;
  std::vector<const Instruction*> moves;
  bool has_the_form = true;
};

std::optional<Epilogue> EpilogueEndingAt(Instruction& last) {
  if (!AsScaling(last)) return std::nullopt;
  Epilogue epilogue;
  Instruction* x = &last;
  for (int i = 0; i < kLongestEpilogue && IsEpilogueType(x->shape()); ++i) {
    epilogue.has_the_form &= x->shape().type() == kF32;
    if (IsFp8Product(*x)) {
      epilogue.sums = x;
      epilogue.has_the_form &= epilogue.scales.size() <= kMostScales;
      return epilogue;
    }
    if (const std::optional<Scaling> scaling = AsScaling(*x)) {
      epilogue.scales.push_back(scaling->scale);
      epilogue.has_the_form &= !scaling->scale.divides;
      x = scaling->array;
    } else if (x->opcode() == Opcode::kReshape ||
               x->opcode() == Opcode::kTranspose) {
      epilogue.moves.push_back(x);
      x = x->operand(0);
    } else if (x->opcode() == Opcode::kConvert) {
      x = x->operand(0);
    } else {
      break;
    }
    if (x->users().size() > 1) break;
  }
  return std::nullopt;
}

Instruction* Gather(HloBuilder& builder, const Epilogue& epilogue) {
  std::vector<Instruction*> factors;
  for (const Scale& scale : std::views::reverse(epilogue.scales)) {
    Instruction* factor = scale.Factor(builder);
    if (factors.size() < kMostScales) {
      factors.push_back(factor);
    } else {
      factors.back() =
          builder.Binary(Opcode::kMultiply, factors.back(), factor);
    }
  }
  Instruction* x = builder.Convert(epilogue.sums, kF32);
  for (Instruction* factor : factors) x = Scaled(builder, x, factor);
  for (const Instruction* move : std::views::reverse(epilogue.moves)) {
    x = builder.Add(move->opcode(), Shape(kF32, move->shape().dims()), {x},
                    move->attributes());
  }
  return x;
}

// Only the last scaling of each epilogue is rewritten, so users come first.
bool GatherIn(Computation& computation) {
  std::vector<bool> is_done(computation.id_limit());
  const std::vector<Instruction*> all = computation.instructions();
  bool changed = false;
  for (Instruction* x : std::views::reverse(all)) {
    const std::optional<Epilogue> epilogue = EpilogueEndingAt(*x);
    if (!epilogue || is_done[epilogue->sums->id()]) continue;
    is_done[epilogue->sums->id()] = true;
    if (epilogue->has_the_form) continue;
    HloBuilder builder(*x);
    computation.ReplaceUses(
        x, builder.Convert(Gather(builder, *epilogue), x->shape().type()));
    changed = true;
  }
  if (changed) computation.SortTopologically();
  return changed;
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  bool changed = false;
  for (Computation* computation : module.Computations()) {
    changed |= GatherIn(*computation);
  }
  if (!changed) return false;
  // The old epilogues would count as users of the products.
  RETURN_IF_ERROR(kDcePass.run(module, context).status());
  return true;
}

}  // namespace

const Pass kGatherFp8ScalesPass = {
    "gather-fp8-scales",
    "Apply the scales after an FP8 product to its f32 sums", Run};

}  // namespace xla_gpu
