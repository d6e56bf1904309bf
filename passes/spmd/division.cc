#include "passes/spmd/division.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "hlo/patterns/contraction.h"
#include "hlo/sharding/marks.h"
#include "passes/rewrite.h"

namespace xla_gpu::spmd {
namespace {

using enum Opcode;

// The operands of which partial sums give a partial sum: all of them must be
// such, but for the start of a reduction, which can be made one.
Dims LinearOperands(const Instruction& x, const FactorMap& map) {
  switch (x.opcode()) {
    case kAdd:
    case kConcatenate:
      return AllDims(x.operand_count());
    case kCopy:
    case kReshape:
    case kTranspose:
      return {0};
    case kSlice:
      return map.combiner.value_or(kAdd) == kAdd ? Dims{0} : Dims();
    case kReduce:
      return map.combiner == kAdd ? Dims{0} : Dims();
    default:
      return IsCallOf(kConstraintTarget, x) ? Dims{0} : Dims();
  }
}

// Whether all partitions would otherwise repeat much work to save a little
// traffic. A scatter into a splat is the gradient of a gather.
bool IsHeavy(const Instruction& x) {
  return IsProduct(x) ||
         (x.opcode() == kScatter && SplatValue(*x.operand(0)) != nullptr);
}

class Divider {
 public:
  Divider(const Instruction& x, const Link& link, const ValueGraph& graph,
          const ShareTable& shares, const Mesh& mesh)
      : x_(x),
        link_(link),
        map_(link.map),
        graph_(graph),
        shares_(shares),
        mesh_(mesh),
        result_(x.operand_count()),
        linear_(LinearOperands(x, link.map)),
        carried_(CarriedAxes()) {
    for (size_t i = 0; i < link.values.size(); ++i) {
      FactorAxes axes = Project(map_, i, ValueAt(i).placement, mesh);
      if (std::ranges::count(wishes_, axes) == 0) wishes_.push_back(axes);
      if (i == result_) result_wish_ = std::move(axes);
    }
  }

  Division Choose() const {
    Division best = Arrange(Grant(result_wish_, !IsConstraint()));
    if (IsConstraint()) return best;
    double least = CostOf(best);
    const auto consider = [&](const FactorAxes& first, bool with_others) {
      if (least == 0) return;
      Division other = Arrange(Grant(first, with_others));
      if (const double cost = CostOf(other); cost < least) {
        least = cost;
        best = std::move(other);
      }
    };
    for (const FactorAxes& wish : wishes_) consider(wish, true);
    if (!IsHeavy(x_)) consider(result_wish_, false);
    return best;
  }

 private:
  const Value& ValueAt(int64_t array) const {
    return graph_.values[link_.values[array]];
  }

  bool IsConstraint() const { return IsCallOf(kConstraintTarget, x_); }

  // The axes along which the operands are partial sums that can stay so.
  Axes CarriedAxes() const {
    if (linear_.empty()) return {};
    const Axes& first = shares_.FirstPlacement(link_.values[0]).partial;
    const bool are_alike = std::ranges::all_of(linear_, [&](int64_t i) {
      const Placement& placement = shares_.FirstPlacement(link_.values[i]);
      return placement.partial == first && placement.combiner == kAdd;
    });
    return are_alike ? first : Axes();
  }

  // Gives each factor more of the axes of `wish`, as long as they are free.
  void GrantMore(const FactorAxes& wish, FactorAxes& granted,
                 Axes& used) const {
    for (size_t f = 0; f < wish.size(); ++f) {
      const Factor& factor = map_.factors[f];
      Axes& axes = granted[f];
      if (factor.role == Factor::Role::kWhole || !StartsWith(wish[f], axes)) {
        continue;
      }
      while (axes.size() < wish[f].size()) {
        const Axis axis = wish[f][axes.size()];
        if (mesh_.SizeOf(axes) * mesh_.SizeOf(axis) > factor.max_ranges ||
            !mesh_.AreIndependent(Join(used, {axis}))) {
          break;
        }
        axes.push_back(axis);
        used.push_back(axis);
      }
    }
  }

  // A minor factor can be divided only once the major ones wholly are. Returns
  // whether any lost its axes.
  bool ClearHiddenFactors(FactorAxes& granted) const {
    bool changed = false;
    for (const ArrayFactors& array : map_.arrays) {
      for (const Dims& dimension : array) {
        bool is_hidden = false;
        for (const int64_t f : dimension) {
          if (is_hidden) changed |= !std::exchange(granted[f], {}).empty();
          is_hidden |= mesh_.SizeOf(granted[f]) != map_.factors[f].size;
        }
      }
    }
    return changed;
  }

  FactorAxes Grant(const FactorAxes& first, bool with_others) const {
    FactorAxes granted(map_.factors.size());
    Axes used = carried_;
    GrantMore(first, granted, used);
    if (with_others) {
      GrantMore(result_wish_, granted, used);
      for (const FactorAxes& wish : wishes_) GrantMore(wish, granted, used);
    }
    while (ClearHiddenFactors(granted)) {
    }
    return granted;
  }

  Division Arrange(const FactorAxes& granted) const {
    Division division;
    for (size_t f = 0; f < granted.size(); ++f) {
      if (map_.factors[f].role != Factor::Role::kCombined) continue;
      division.combined = Join(division.combined, granted[f]);
    }
    Axes partial = Join(carried_, map_.combiner ? division.combined : Axes());
    std::ranges::sort(partial);
    for (int64_t i = 0; i < std::ssize(map_.arrays); ++i) {
      Placement& placement = division.arrays.emplace_back();
      for (const Dims& factors : map_.arrays[i]) {
        placement.dims.push_back(
            AxesOfDimension(map_, factors, granted, mesh_));
      }
      placement.combiner = map_.combiner.value_or(kAdd);
      if (i >= result_ || i == map_.start) {
        placement.partial = partial;
      } else if (i < std::ssize(linear_)) {
        placement.partial = carried_;
      }
    }
    return division;
  }

  double CostOf(const Division& division) const {
    double bytes = 0;
    for (int64_t i = 0; i < std::ssize(division.arrays); ++i) {
      const Placement& placement = division.arrays[i];
      bytes += i < result_ ? shares_.CostOf(link_.values[i], placement)
                           : BytesToMove(ValueAt(i).shape, placement,
                                         ValueAt(i).placement, mesh_);
    }
    return bytes;
  }

  const Instruction& x_;
  const Link& link_;
  const FactorMap& map_;
  const ValueGraph& graph_;
  const ShareTable& shares_;
  const Mesh& mesh_;
  // The number of the result's first array.
  int64_t result_;
  // They are the first operands.
  Dims linear_;
  Axes carried_;
  // What the plans for the arrays mean for the factors, each once.
  std::vector<FactorAxes> wishes_;
  FactorAxes result_wish_;
};

}  // namespace

Division Divide(const Instruction& x, const Link& link, const ValueGraph& graph,
                const ShareTable& shares, const Mesh& mesh) {
  return Divider(x, link, graph, shares, mesh).Choose();
}

}  // namespace xla_gpu::spmd
