#include "passes/attention/trace.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/patterns/dot_side.h"
#include "hlo/patterns/heroes.h"
#include "passes/rewrite.h"
#include "target/attention_tiling.h"

namespace xla_gpu {
namespace {

using enum Opcode;

// These bound the search, and the kernel's code.
constexpr size_t kMostMembers = 128;
constexpr size_t kMostUsers = 16;
constexpr int kMostResultSteps = 8;
// Each may need a flag too, as may the second product.
constexpr int kMostSums = (kMostAttentionTotals - 1) / 2;

using Parts = std::vector<Arrangement>;

bool IsMatrix(Role role) { return role < Role::kRow; }

bool IsZero(const Instruction& x) {
  const Literal* value = SplatValue(x);
  return value != nullptr && value->GetDouble(0) == 0;
}

bool WidensFloat(const Instruction& x) {
  return x.opcode() == kConvert && x.shape().type() == ElementType::kF32 &&
         IsFloat(x.operand(0)->shape().type()) &&
         BitWidth(x.operand(0)->shape().type()) < 32;
}

Parts PickParts(const Parts& parts, const Dims& dims) {
  Parts picked;
  for (const int64_t d : dims) picked.push_back(parts[d]);
  return picked;
}

// One operand of a dot, and the digits of each of its dimensions.
struct Side : DotSide {
  Side(const Instruction& dot, int64_t side)
      : DotSide(dot, side), parts(array->shape().rank()) {}

  // Makes `dims` the whole of `axis`, and returns its length.
  int64_t Assign(const Dims& dims, Axis axis) {
    int64_t stride = 1;
    for (const int64_t d : dims | std::views::reverse) {
      parts[d] = Arrangement(axis, array->shape().dim(d), stride);
      stride *= array->shape().dim(d);
    }
    return stride;
  }

  Arrangement Of(const Dims& dims) const {
    return Arrangement::Join(PickParts(parts, dims));
  }
  AttentionFactor AsFactor() const { return {array, Arrangement::Join(parts)}; }

  Parts parts;
};

Arrangement ResultOf(const Side& left, const Side& right) {
  return Arrangement::Join(
      Parts{left.Of(left.batch), left.Of(left.free), right.Of(right.free)});
}

class Tracer {
 public:
  // One that `is_modest` takes in no more arrays after the second product.
  Tracer(Instruction& product, int64_t key_side, bool is_modest,
         std::span<const int64_t> positions)
      : is_modest_(is_modest), positions_(positions) {
    Start(product, key_side);
    while (!pending_.empty() && trace_.members.size() < kMostMembers) {
      Instruction& x = *pending_.extract(pending_.begin()).mapped();
      if (std::optional<Traced> traced = Follow(x)) Add(x, *std::move(traced));
    }
  }

  std::optional<AttentionTrace> Finish() && {
    if (!has_second_product_) return std::nullopt;
    FindResults();
    if (trace_.obstacle.empty() && !ResultsFollowInputs()) {
      trace_.obstacle = "its statistics are needed before its inputs are ready";
    }
    return std::move(trace_);
  }

 private:
  void Start(Instruction& product, int64_t key_side) {
    Side sides[] = {{product, 0}, {product, 1}};
    for (Side& side : sides) {
      trace_.batch = side.Assign(side.batch, Axis::kBatch);
      trace_.key_width = side.Assign(side.contracting, Axis::kFeature);
    }
    Side& queries = sides[1 - key_side];
    Side& keys = sides[key_side];
    trace_.query_count = queries.Assign(queries.free, Axis::kQuery);
    trace_.key_count = keys.Assign(keys.free, Axis::kKey);
    trace_.queries = queries.AsFactor();
    trace_.keys = keys.AsFactor();
    Add(product, {Role::kScore, ResultOf(sides[0], sides[1])});
  }

  void Add(Instruction& x, Traced traced) {
    if (traced.origin == nullptr) traced.origin = &x;
    const bool is_result = traced.role == Role::kResult;
    trace_.members.push_back(&x);
    trace_.traced.emplace(&x, std::move(traced));
    // A result that is needed twice is best written as it is.
    if (x.users().size() > (is_result ? 1 : kMostUsers) ||
        (is_result && &x == x.parent()->root())) {
      ends_.insert(&x);
      return;
    }
    for (Instruction* user : x.users()) {
      pending_.emplace(std::pair(positions_[user->id()], user->id()), user);
    }
  }

  std::optional<Traced> Follow(const Instruction& x) {
    if (!x.shape().is_array() || x.shape().element_count() == 0 ||
        !IsComputable(x.shape().type()) ||
        x.shape().memory_space() != MemorySpace::kDevice ||
        std::ranges::any_of(x.operands(), [&](const Instruction* operand) {
          return ends_.contains(operand);
        })) {
      return std::nullopt;
    }
    if (OnlyMoves(x) || x.opcode() == kBroadcast) return FollowMove(x);
    if (x.opcode() == kReduce) return FollowReduce(x);
    if (x.opcode() == kDot) return FollowProduct(x);
    return IsElementwise(x.opcode()) ? FollowElementwise(x) : std::nullopt;
  }

  std::optional<Parts> PartsOf(const Instruction* member) const {
    return trace_.Find(member)->arrangement.Split(member->shape().dims());
  }

  std::optional<Traced> FollowMove(const Instruction& x) const {
    Traced traced = *trace_.Find(x.operand(0));
    if (x.opcode() == kReshape) return traced;
    const std::optional<Parts> from = PartsOf(x.operand(0));
    if (!from) return std::nullopt;
    Parts to;
    if (x.opcode() == kTranspose) {
      to = PickParts(*from, x.dimensions());
    } else {
      for (const int64_t size : x.shape().dims()) {
        to.emplace_back(Axis::kRepeat, size);
      }
      for (size_t d = 0; d < from->size(); ++d) {
        if (x.operand(0)->shape().dim(d) > 1)
          to[x.dimensions()[d]] = (*from)[d];
      }
    }
    traced.arrangement = Arrangement::Join(to);
    if (traced.role != Role::kRow && traced.arrangement.Has(Axis::kRepeat)) {
      return std::nullopt;
    }
    return traced;
  }

  std::optional<Traced> FollowReduce(const Instruction& x) {
    const Traced* input = trace_.Find(x.operand(0));
    if (input == nullptr || SplatValue(*x.operand(1)) == nullptr ||
        !IsFloat(x.shape().type())) {
      return std::nullopt;
    }
    const std::optional<Parts> parts = PartsOf(x.operand(0));
    if (!parts) return std::nullopt;
    const Arrangement kept = Arrangement::Join(
        PickParts(*parts, OtherDims(parts->size(), x.dimensions())));
    if (kept.Has(Axis::kKey) ||
        !Arrangement::Join(PickParts(*parts, x.dimensions()))
             .HasOnly(Axis::kKey)) {
      return std::nullopt;
    }
    const std::optional<Opcode> combiner = PlainCombiner(*x.callee());
    if (combiner == kMaximum && input->role == Role::kScore) {
      if (trace_.scores == nullptr) trace_.scores = input->origin;
      if (trace_.scores == input->origin) return Traced{Role::kRow, kept};
    }
    if (combiner == kAdd && input->role == Role::kWeight &&
        ++sums_ <= kMostSums) {
      return Traced{Role::kRow, kept};
    }
    return std::nullopt;
  }

  std::optional<Traced> FollowProduct(const Instruction& x) {
    const int64_t side = trace_.Find(x.operand(0)) != nullptr ? 0 : 1;
    if (trace_.Find(x.operand(side))->role != Role::kWeight)
      return std::nullopt;
    has_second_product_ = true;
    const std::optional<Parts> parts = PartsOf(x.operand(side));
    if (!parts || trace_.second_product != nullptr ||
        trace_.Find(x.operand(1 - side)) != nullptr) {
      return std::nullopt;
    }
    Side sides[] = {{x, 0}, {x, 1}};
    Side& weights = sides[side];
    Side& values = sides[1 - side];
    weights.parts = *parts;
    if (!weights.Of(weights.batch).HasOnly(Axis::kBatch) ||
        !weights.Of(weights.contracting).HasOnly(Axis::kKey) ||
        weights.Of(weights.free).Has(Axis::kKey)) {
      return std::nullopt;
    }
    const Dims from = Join(weights.batch, weights.contracting);
    const Dims to = Join(values.batch, values.contracting);
    for (size_t i = 0; i < from.size(); ++i) {
      values.parts[to[i]] = weights.parts[from[i]];
    }
    trace_.value_width = values.Assign(values.free, Axis::kFeature);
    trace_.values = values.AsFactor();
    trace_.second_product = &x;
    return Traced{Role::kResult, ResultOf(sides[0], sides[1])};
  }

  std::optional<Traced> FollowElementwise(const Instruction& x) {
    // The member among the operands that varies along the most axes.
    const Traced* lead = nullptr;
    for (const Instruction* operand : x.operands()) {
      const Traced* traced = trace_.Find(operand);
      if (traced == nullptr) continue;
      if (operand->shape().dims() != x.shape().dims()) return std::nullopt;
      if (lead == nullptr || lead->role == Role::kRow) lead = traced;
    }
    if (lead == nullptr || !AreAligned(x, *lead)) return std::nullopt;
    const std::optional<Role> role = RoleOf(x, *lead);
    if (!role) return std::nullopt;
    return Traced{*role, lead->arrangement,
                  WidensFloat(x) ? lead->origin : nullptr};
  }

  // Whether all operands of `x` hold the same query, key and feature at each
  // position as `lead` does.
  bool AreAligned(const Instruction& x, const Traced& lead) const {
    const Arrangement rows = lead.arrangement.RepeatedAlong(Axis::kKey)
                                 .RepeatedAlong(Axis::kFeature);
    return std::ranges::all_of(x.operands(), [&](const Instruction* operand) {
      const Traced* traced = trace_.Find(operand);
      if (traced == nullptr) {
        return SplatValue(*operand) != nullptr ||
               !(lead.arrangement.Has(Axis::kRepeat) ||
                 (is_modest_ && has_second_product_));
      }
      return traced->role == Role::kRow
                 ? traced->arrangement == rows
                 : traced->role == lead.role &&
                       traced->arrangement == lead.arrangement;
    });
  }

  std::optional<Role> RoleOf(const Instruction& x, const Traced& lead) {
    if (lead.role == Role::kRow) return Role::kRow;
    if (lead.role == Role::kResult) {
      const bool fits = IsCheap(x) && ++result_steps_ <= kMostResultSteps;
      return fits ? std::optional(Role::kResult) : std::nullopt;
    }
    const int64_t rows = std::ranges::count_if(
        x.operands(),
        [&](const Instruction* operand) { return Is(operand, Role::kRow); });
    if (lead.role == Role::kScore && rows == 0) return Role::kScore;
    // What follows is done in f32, and would not round as these do.
    if (!IsFloat(x.shape().type()) || BitWidth(x.shape().type()) < 16) {
      return std::nullopt;
    }
    if (x.opcode() == kConvert) return lead.role;
    if (lead.role == Role::kWeight) {
      return IsLinear(x) ? std::optional(Role::kWeight) : std::nullopt;
    }
    if (x.opcode() == kSubtract && Is(x.operand(1), Role::kRow) &&
        (lead.role == Role::kShifted || lead.origin == trace_.scores)) {
      return Role::kShifted;
    }
    if (x.opcode() == kExponential) return Role::kWeight;
    return std::nullopt;
  }

  bool Is(const Instruction* x, Role role) const {
    const Traced* traced = trace_.Find(x);
    return traced != nullptr && traced->role == role;
  }

  // Whether scaling the weights among its operands scales `x` alike.
  bool IsLinear(const Instruction& x) const {
    switch (x.opcode()) {
      case kMultiply:
        return Is(x.operand(0), Role::kWeight) !=
               Is(x.operand(1), Role::kWeight);
      case kDivide:
        return !Is(x.operand(1), Role::kWeight);
      case kSelect:
        return trace_.Find(x.operand(0)) == nullptr &&
               (IsZero(*x.operand(1)) || IsZero(*x.operand(2)));
      default:
        return false;
    }
  }

  // A user of `x` that stays where it is; `x` itself if it is the root.
  const Instruction* OutsideUser(const Instruction& x) const {
    for (const Instruction* user : x.users()) {
      if (trace_.Find(user) == nullptr || staying_.contains(user)) return user;
    }
    return &x == x.parent()->root() ? &x : nullptr;
  }

  void FindResults() {
    for (Instruction* x : trace_.members | std::views::reverse) {
      const Instruction* user = OutsideUser(*x);
      if (user == nullptr) continue;
      const Traced& traced = *trace_.Find(x);
      if (IsMatrix(traced.role)) {
        trace_.obstacle = absl::StrCat(
            "all of %", x->name(), " (", x->shape().ToString(), ") is ",
            user == x ? "a result" : absl::StrCat("needed by %", user->name()));
      } else if (traced.arrangement.Has(Axis::kRepeat)) {
        staying_.insert(x);  // A broadcast is cheaper to do again.
      } else {
        trace_.results.push_back(x);
      }
    }
    if (trace_.obstacle.empty() && trace_.results.empty()) {
      trace_.obstacle = "nothing uses it";
    }
    std::ranges::stable_partition(trace_.results, [&](const Instruction* x) {
      return Is(x, Role::kResult);
    });
  }

  // Whether no input can depend on a result, which would make a cycle.
  bool ResultsFollowInputs() const {
    if (trace_.results.size() == 1) return true;
    int64_t last_input = 0;
    for (const Instruction* member : trace_.members) {
      for (const Instruction* operand : member->operands()) {
        if (trace_.Find(operand) == nullptr &&
            SplatValue(*operand) == nullptr) {
          last_input = std::max(last_input, positions_[operand->id()]);
        }
      }
    }
    return std::ranges::all_of(trace_.results, [&](const Instruction* result) {
      return std::ranges::all_of(result->users(), [&](const Instruction* user) {
        return (trace_.Find(user) != nullptr && !staying_.contains(user)) ||
               positions_[user->id()] > last_input;
      });
    });
  }

  bool is_modest_;
  std::span<const int64_t> positions_;
  AttentionTrace trace_;
  std::map<std::pair<int64_t, int64_t>, Instruction*> pending_;  // In order.
  std::unordered_set<const Instruction*> ends_;  // Members not to go past.
  std::unordered_set<const Instruction*> staying_;
  bool has_second_product_ = false;
  int sums_ = 0;
  int result_steps_ = 0;
};

}  // namespace

const Traced* AttentionTrace::Find(const Instruction* x) const {
  const auto found = traced.find(x);
  return found == traced.end() ? nullptr : &found->second;
}

std::optional<AttentionTrace> TraceAttention(
    Instruction& product, std::span<const int64_t> positions) {
  for (const int64_t key_side : {1, 0}) {
    std::optional<AttentionTrace> trace =
        Tracer(product, key_side, /*is_modest=*/false, positions).Finish();
    if (!trace) continue;
    if (trace->obstacle.empty()) return trace;
    // Those arrays may depend on its own results, as where two are merged.
    return Tracer(product, key_side, /*is_modest=*/true, positions).Finish();
  }
  return std::nullopt;
}

bool OnlyMoves(const Instruction& x) {
  return x.opcode() == kReshape || x.opcode() == kTranspose;
}

bool IsCheap(const Instruction& x) {
  constexpr Opcode kCheap[] = {
      kAbs,    kAdd, kAnd,      kClamp, kCompare, kConvert, kMaximum, kMinimum,
      kNegate, kNot, kMultiply, kOr,    kSelect,  kXor,     kSubtract};
  return std::ranges::count(kCheap, x.opcode()) != 0 ||
         (x.opcode() == kDivide && IsFloat(x.shape().type()));
}

}  // namespace xla_gpu
