#include "hlo/patterns/small_loop_storage.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/heroes.h"
#include "hlo/patterns/reshapes.h"
#include "hlo/patterns/scatter_forms.h"
#include "hlo/patterns/small_loop.h"

namespace xla_gpu {
namespace {

using Role = LoopStorage::Role;

// The operations that one block does in about the time of a launch.
constexpr double kOperationsPerLaunch = 65536;
// A loop of kernels pays for its condition and for going round, too.
constexpr int kLaunchesPerTrip = 2;
// What the threads of a block could do while some of them apply one row.
constexpr int64_t kOperationsPerSerialRow = 1024;

// Bounds the shared memory that a reduction needs.
constexpr int64_t kMostReducedArrays = 8;

int64_t CountOf(const Instruction& x) {
  return x.shape().Leaves()[0].element_count();
}

bool IsView(const Instruction& x) {
  using enum Opcode;
  const Opcode opcode = x.opcode();
  return opcode == kCopy || opcode == kGetTupleElement ||
         opcode == kOptBarrier || opcode == kTuple;
}

// Whether computing it again costs no more than loading it.
bool IsFree(const Instruction& x) {
  using enum Opcode;
  constexpr Opcode kFree[] = {kBroadcast,    kConstant, kConvert,
                              kDynamicSlice, kIota,     kReshape,
                              kReverse,      kSlice,    kTranspose};
  return std::ranges::count(kFree, x.opcode()) != 0;
}

bool NeedsStep(const Instruction& x) {
  const Hero hero = HeroOf(x);
  return IsControlFlow(x) || x.shape().is_tuple() || hero == Hero::kReduce ||
         x.opcode() == Opcode::kDot || InPlaceOperandCount(x) > 0 ||
         (CountOf(x) == 1 && x.opcode() != Opcode::kConstant &&
          x.opcode() != Opcode::kReshape);
}

// Whether it may read one element of an operand for several of its own.
bool Repeats(const Instruction& x) {
  using enum Opcode;
  const Opcode opcode = x.opcode();
  return opcode == kBroadcast || opcode == kConvolution || opcode == kDot ||
         opcode == kGather || opcode == kReduceWindow;
}

// How many elements of an operand go into each element of `x`.
double TermsOf(const Instruction& x) {
  switch (x.opcode()) {
    case Opcode::kReduce:
      return ReductionShape(x).reduced_count;
    case Opcode::kDot:
      return Product(Pick(x.operand(0)->shape().dims(),
                          x.attrs<DotAttrs>().lhs_contracting_dims));
    case Opcode::kConvolution: {
      const Shape& filter = x.operand(1)->shape();
      return static_cast<double>(filter.element_count()) /
             filter.dim(
                 x.attrs<ConvolutionAttrs>().dim_labels.kernel_output_feature);
    }
    case Opcode::kReduceWindow: {
      double terms = 1;
      for (const WindowDim& dim : x.attrs<WindowAttrs>().window) {
        terms *= dim.size;
      }
      return terms;
    }
    default:
      return 1;
  }
}

absl::Status CheckKind(const Instruction& x) {
  using enum Opcode;
  const std::vector<Shape> leaves = x.shape().Leaves();
  if (leaves.empty() || std::ranges::any_of(leaves, [](const Shape& leaf) {
        return leaf.byte_size() == 0;
      })) {
    return Unsuited(x, "holds a token or an empty array");
  }
  if (x.opcode() == kConstant &&
      (x.shape().is_tuple() || CountOf(x) > kMostConstantElements)) {
    return Unsuited(x, "is a constant too long to write into the code");
  }
  if (x.opcode() == kReduce && x.shape().leaf_count() > kMostReducedArrays) {
    return Unsuited(x, "reduces too many arrays at once");
  }
  if (InPlaceOperandCount(x) > 0 && CountOf(x) == 1) {
    return Unsuited(x, "updates a single element");
  }
  constexpr Opcode kOthers[] = {kConcatenate, kConvolution, kDot,
                                kGather,      kPad,         kParameter,
                                kReduce,      kReduceWindow};
  if (IsView(x) || IsFree(x) || ReadsInStep(x) || IsControlFlow(x) ||
      InPlaceOperandCount(x) > 0 ||
      std::ranges::count(kOthers, x.opcode()) != 0) {
    return absl::OkStatus();
  }
  return Unsuited(x, absl::StrCat("is a ", OpcodeName(x.opcode()),
                                  ", which needs a launch of its own"));
}

// Sweeps from the root back, so that it meets an instruction after its users.
class StorageChooser {
 public:
  explicit StorageChooser(const Computation& routine)
      : routine_(routine), needs_(routine.id_limit()) {
    storage_.roles.resize(routine.id_limit());
  }

  absl::StatusOr<LoopStorage> Run() && {
    const std::vector<Instruction*>& order = routine_.instructions();
    for (int64_t time = 0; time < order.size(); ++time) {
      RETURN_IF_ERROR(CheckKind(*order[time]));
      NoteOverwrites(*order[time], time);
    }
    NeedOf(*routine_.root()).in_place = true;
    for (int64_t time = std::ssize(order) - 1; time >= 0; --time) {
      RETURN_IF_ERROR(Place(*order[time], time));
    }
    if (work_ > kOperationsPerLaunch * (launches_ + kLaunchesPerTrip)) {
      return absl::FailedPreconditionError(absl::StrCat(
          "%", routine_.name(), " takes ", static_cast<int64_t>(work_),
          " operations, which many blocks do sooner than one"));
    }
    return std::move(storage_);
  }

 private:
  // Names the positions at which a step reads an instruction: an operand of the
  // last user on the way that moves elements.
  using Path = std::pair<const Instruction*, int64_t>;

  struct Need {
    bool in_place = false;
    Path path;
    bool is_repeated = false;  // By several paths, or many times by one.
    double evaluations = 0;
    int64_t until = -1;  // The last step that reads it.
    int64_t overwritten_at = std::numeric_limits<int64_t>::max();
  };

  Need& NeedOf(const Instruction& x) { return needs_[x.id()]; }

  int64_t& OverwrittenAt(const Instruction* x) {
    return NeedOf(*BeforeReshapes(x)).overwritten_at;
  }

  void NoteOverwrites(const Instruction& x, int64_t time) {
    const auto note = [&](const Instruction* array) {
      OverwrittenAt(array) = std::min(OverwrittenAt(array), time);
    };
    for (int64_t i = 0; i < x.operand_count(); ++i) {
      if (i >= InPlaceOperandCount(x) && !IsControlFlow(x)) break;
      note(x.operand(i));
      if (x.operand(i)->opcode() == Opcode::kTuple) {
        std::ranges::for_each(x.operand(i)->operands(), note);
      }
    }
  }

  Role RoleOf(const Instruction& x) {
    const Need& need = NeedOf(x);
    if (x.opcode() == Opcode::kParameter) return Role::kStored;
    if (!need.in_place && need.until < 0) return Role::kUnused;
    if (IsView(x) || (x.opcode() == Opcode::kReshape && need.in_place)) {
      return Role::kView;
    }
    if (need.in_place || NeedsStep(x) || (need.is_repeated && !IsFree(x))) {
      return Role::kStored;
    }
    const bool would_read_too_late =
        std::ranges::any_of(x.operands(), [&](const Instruction* operand) {
          return OverwrittenAt(operand) <= need.until;
        });
    return would_read_too_late && x.opcode() != Opcode::kReshape &&
                   !IsLarge(x.shape())
               ? Role::kStored
               : Role::kInline;
  }

  absl::Status Place(const Instruction& x, int64_t time) {
    const Role role = storage_.roles[x.id()] = RoleOf(x);
    if (role == Role::kUnused || x.opcode() == Opcode::kParameter) {
      return absl::OkStatus();
    }
    if (role == Role::kView || IsControlFlow(x)) {
      for (const Instruction* operand : x.operands()) {
        NeedOf(*operand).in_place = true;
      }
      launches_ += IsControlFlow(x);
      return absl::OkStatus();
    }
    Need need = NeedOf(x);
    if (role == Role::kStored) {
      const int64_t count =
          CountOf(InPlaceOperandCount(x) == 0
                      ? x
                      : *x.operand(x.opcode() == Opcode::kScatter
                                       ? x.operand_count() - 1
                                       : 1));
      if (count > kMostSmallElements) {
        return Unsuited(
            x, absl::StrCat("writes more than the ", kMostSmallElements,
                            " elements that suit one block"));
      }
      need = {.path = {&x, -1},
              .evaluations = static_cast<double>(count),
              .until = time};
      NoteStep(x, count);
    }
    need.evaluations *= TermsOf(x);
    if (!IsFree(x) || role == Role::kStored) work_ += need.evaluations;
    for (int64_t i = 0; i < x.operand_count(); ++i) PassOn(need, x, i);
    return absl::OkStatus();
  }

  void NoteStep(const Instruction& x, int64_t count) {
    const int64_t width = HeroOf(x) == Hero::kReduce
                              ? x.operand(0)->shape().element_count()
                              : count;
    storage_.widest = std::max(storage_.widest, width);
    launches_ += width > 1;
    if (x.opcode() == Opcode::kScatter && !HasDisjointRows(x)) {
      const ScatterShape shape(x);
      work_ += shape.batches * shape.rows * kOperationsPerSerialRow;
    }
  }

  void PassOn(const Need& from, const Instruction& user, int64_t i) {
    Need& to = NeedOf(*user.operand(i));
    if (i < InPlaceOperandCount(user)) {
      to.in_place = true;
      return;
    }
    const Path path = ReadsInStep(user) ? from.path : Path(&user, i);
    const bool is_another = to.until >= 0 && to.path != path;
    to.is_repeated |= from.is_repeated || Repeats(user) || is_another;
    to.evaluations = is_another ? to.evaluations + from.evaluations
                                : std::max(to.evaluations, from.evaluations);
    to.path = path;
    to.until = std::max(to.until, from.until);
  }

  const Computation& routine_;
  std::vector<Need> needs_;  // By instruction id.
  LoopStorage storage_;
  double work_ = 0;
  int launches_ = 0;  // Roughly those that the routine would otherwise take.
};

}  // namespace

absl::StatusOr<LoopStorage> ChooseLoopStorage(const Computation& routine) {
  return StorageChooser(routine).Run();
}

bool ReadsInStep(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode();
  return IsElementwise(opcode) || opcode == Opcode::kReshape ||
         opcode == Opcode::kBitcastConvert;
}

absl::Status Unsuited(const Instruction& instruction,
                      std::string_view problem) {
  const Shape& shape = instruction.shape();
  return absl::FailedPreconditionError(absl::StrCat(
      "%", instruction.name(),
      shape.is_array() ? absl::StrCat(" (", shape.ToString(), ") ") : " ",
      problem));
}

}  // namespace xla_gpu
