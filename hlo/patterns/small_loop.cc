// Gives each stored value of a routine a place, in one sweep. A value goes
// straight to where its routine must leave it whenever that place is free, so a
// loop's state is mostly updated in place. What is left is copied at the end.

#include "hlo/patterns/small_loop.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/patterns/heroes.h"
#include "hlo/patterns/small_loop_storage.h"
#include "hlo/patterns/small_loop_values.h"

namespace xla_gpu {
namespace {

// Bounds a kernel's code, and so the time that planning takes.
constexpr int64_t kMostInstructions = 900;
constexpr int64_t kNowhere = -1;

// What all routines of one kernel share.
struct Block {
  int64_t AddPlace(LoopPlace place) {
    plan.places.push_back(place);
    return std::ssize(plan.places) - 1;
  }

  int64_t Allocate(ElementType type, int64_t count) {
    Dims& places = idle[{type, count}];
    if (places.empty()) {
      return AddPlace(
          {count == 1 ? LoopPlace::Kind::kRegister : LoopPlace::Kind::kLocal, 0,
           type, count});
    }
    const int64_t place = places.back();
    places.pop_back();
    return place;
  }

  void Release(int64_t place) {
    idle[{plan.places[place].type, plan.places[place].count}].push_back(place);
  }

  SmallLoopPlan plan;
  std::map<std::pair<ElementType, int64_t>, Dims> idle;
  int64_t instructions = 0;
};

// Where a routine finds its inputs and leaves its outputs.
struct Frame {
  Dims inputs;
  Dims outputs;
  std::set<int64_t> writable;  // Of those.
};

absl::StatusOr<LoopRoutine> PlanRoutine(const Computation& computation,
                                        const Frame& frame, Block& block);

class RoutinePlanner {
 public:
  RoutinePlanner(const Computation& computation, const LoopStorage& storage,
                 const Frame& frame, Block& block)
      : computation_(computation),
        storage_(storage),
        frame_(frame),
        block_(block),
        values_(computation, storage, frame.inputs),
        place_of_(values_.count(), kNowhere),
        wanted_(values_.count(), kNowhere),
        routine_{&computation} {
    for (size_t i = 0; i < frame.inputs.size(); ++i) {
      Settle(values_.inputs()[i], frame.inputs[i]);
    }
    FindWantedPlaces();
  }

  absl::StatusOr<LoopRoutine> Run() && {
    for (const Instruction* x : computation_.instructions()) {
      if (IsStep(*x)) {
        RETURN_IF_ERROR(PlanStep(*x));
        ReleaseDeadPlaces();
      }
      if (!values_.Of(*x).empty()) {
        routine_.stored.emplace_back(x, PlacesOf(*x));
      }
      ++now_;
    }
    RETURN_IF_ERROR(CopyOutputs());
    for (const int64_t place : own_) block_.Release(place);
    return std::move(routine_);
  }

 private:
  bool IsStep(const Instruction& x) const {
    return storage_.roles[x.id()] == LoopStorage::Role::kStored &&
           x.opcode() != Opcode::kParameter;
  }

  // Leaf `leaf` of `x` is a new version of this value, if of any.
  int64_t UpdatedValue(const Instruction& x, int64_t leaf) const {
    if (x.opcode() == Opcode::kWhile) return values_.Of(*x.operand(0))[leaf];
    return leaf < InPlaceOperandCount(x) ? values_.Of(*x.operand(leaf))[0]
                                         : kNowhere;
  }

  void FindWantedPlaces() {
    const std::span<const int64_t> outputs = values_.Of(*computation_.root());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const LoopPlace& place = block_.plan.places[frame_.outputs[i]];
      // Global memory is too slow to work in, where there is a choice.
      if (frame_.writable.contains(frame_.outputs[i]) &&
          (place.kind != LoopPlace::Kind::kResult ||
           place.count > kMostSmallElements)) {
        wanted_[outputs[i]] = frame_.outputs[i];
      }
    }
    for (const Instruction* x :
         std::views::reverse(computation_.instructions())) {
      if (!IsStep(*x)) continue;
      for (int64_t leaf = 0; leaf < x->shape().leaf_count(); ++leaf) {
        const int64_t old = UpdatedValue(*x, leaf);
        if (old != kNowhere && wanted_[old] == kNowhere) {
          wanted_[old] = wanted_[values_.Of(*x)[leaf]];
        }
      }
    }
  }

  Dims PlacesOf(const Instruction& x) const {
    Dims places;
    for (const int64_t value : values_.Of(x)) {
      places.push_back(place_of_[value]);
    }
    return places;
  }

  void Settle(int64_t value, int64_t place) {
    place_of_[value] = place;
    occupant_[place] = value;
  }

  int64_t Allocate(ElementType type, int64_t count) {
    return *own_.insert(block_.Allocate(type, count)).first;
  }

  void ReleaseDeadPlaces() {
    std::erase_if(own_, [&](int64_t place) {
      if (values_.LastReadAt(occupant_.at(place)) > now_) return false;
      block_.Release(place);
      return true;
    });
  }

  // Whether this step is the last to need what is in the place of `value`.
  bool MayOverwrite(int64_t value) const {
    const int64_t place = place_of_[value];
    return values_.LastReadAt(value) <= now_ && occupant_.at(place) == value &&
           (own_.contains(place) || frame_.writable.contains(place));
  }

  // Whether `x` can write `value` where it is wanted.
  bool FitsWantedPlace(int64_t value, const Instruction& x) const {
    if (wanted_[value] == kNowhere) return false;
    const auto occupant = occupant_.find(wanted_[value]);
    if (occupant == occupant_.end()) return true;
    const int64_t last_read = values_.LastReadAt(occupant->second);
    if (last_read != now_) return last_read < now_;
    // A branch knows what its outputs' places hold.
    const auto read = values_.ReadsOf(x).find(occupant->second);
    return read != values_.ReadsOf(x).end() &&
           (read->second || x.opcode() == Opcode::kConditional);
  }

  absl::Status Place(int64_t value, const Shape& shape, const Instruction& x) {
    if (FitsWantedPlace(value, x)) {
      Settle(value, wanted_[value]);
    } else if (IsLarge(shape)) {
      return NeedsLargeCopy(x);
    } else {
      Settle(value, Allocate(shape.type(), shape.element_count()));
    }
    return absl::OkStatus();
  }

  static absl::Status NeedsLargeCopy(const Instruction& x) {
    return Unsuited(x, absl::StrCat("needs a copy of an array of more than ",
                                    kMostSmallElements, " elements"));
  }

  absl::Status Copy(int64_t from, int64_t to, const Instruction& x) {
    if (block_.plan.places[from].count > kMostSmallElements) {
      return NeedsLargeCopy(x);
    }
    block_.plan.widest =
        std::max(block_.plan.widest, block_.plan.places[from].count);
    routine_.steps.push_back({LoopStep::Kind::kCopy, &x, {from}, {to}});
    return absl::OkStatus();
  }

  // Gives leaf `leaf` of `x` the place of the value that it updates, or a copy.
  absl::Status PlaceUpdate(const Instruction& x, int64_t leaf,
                           const Shape& shape, bool is_also_read) {
    const int64_t old = UpdatedValue(x, leaf);
    const int64_t value = values_.Of(x)[leaf];
    if (!is_also_read && MayOverwrite(old)) {
      Settle(value, place_of_[old]);
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(Place(value, shape, x));
    return Copy(place_of_[old], place_of_[value], x);
  }

  absl::Status PlanStep(const Instruction& x) {
    if (x.opcode() == Opcode::kWhile) return PlanLoop(x);
    if (x.opcode() == Opcode::kConditional) return PlanBranch(x);
    const LoopValues::Reads& reads = values_.ReadsOf(x);
    const std::vector<Shape> shapes = x.shape().Leaves();
    const bool updates = InPlaceOperandCount(x) > 0;
    for (int64_t leaf = 0; leaf < shapes.size(); ++leaf) {
      RETURN_IF_ERROR(updates
                          ? PlaceUpdate(x, leaf, shapes[leaf],
                                        reads.contains(UpdatedValue(x, leaf)))
                          : Place(values_.Of(x)[leaf], shapes[leaf], x));
    }
    LoopStep& step = routine_.steps.emplace_back(LoopStep{
        updates ? LoopStep::Kind::kUpdate : LoopStep::Kind::kCompute, &x});
    for (const auto [value, in_step] : reads) {
      step.reads.push_back(place_of_[value]);
    }
    step.writes = PlacesOf(x);
    return absl::OkStatus();
  }

  absl::Status PlanLoop(const Instruction& loop) {
    const std::span<const int64_t> state = values_.Of(loop);
    const std::vector<Shape> shapes = loop.shape().Leaves();
    Frame frame;
    for (int64_t leaf = 0; leaf < shapes.size(); ++leaf) {
      const int64_t old = UpdatedValue(loop, leaf);
      if (state[leaf] == old) continue;
      RETURN_IF_ERROR(PlaceUpdate(loop, leaf, shapes[leaf],
                                  std::ranges::count(state, old) != 0));
      frame.writable.insert(place_of_[state[leaf]]);
    }
    frame.inputs = frame.outputs = PlacesOf(loop);
    const int64_t predicate = block_.Allocate(ElementType::kPred, 1);
    LoopStep step{LoopStep::Kind::kLoop, &loop, {predicate}};
    ASSIGN_OR_RETURN(
        step.routines.emplace_back(),
        PlanRoutine(*loop.callee(0), {frame.inputs, {predicate}, {predicate}},
                    block_));
    ASSIGN_OR_RETURN(step.routines.emplace_back(),
                     PlanRoutine(*loop.callee(1), frame, block_));
    block_.Release(predicate);
    routine_.steps.push_back(std::move(step));
    return absl::OkStatus();
  }

  // An operand of `conditional` whose place can take a result of `shape`.
  int64_t FindSpentOperand(const Instruction& conditional,
                           const Shape& shape) const {
    for (const Instruction* operand : conditional.operands().subspan(1)) {
      for (const int64_t value : values_.Of(*operand)) {
        const LoopPlace& place = block_.plan.places[place_of_[value]];
        if (MayOverwrite(value) && place.type == shape.type() &&
            place.count == shape.element_count()) {
          return value;
        }
      }
    }
    return kNowhere;
  }

  absl::Status PlanBranch(const Instruction& conditional) {
    Frame frame;
    for (const auto [value, in_step] : values_.ReadsOf(conditional)) {
      if (MayOverwrite(value)) frame.writable.insert(place_of_[value]);
    }
    const std::vector<Shape> shapes = conditional.shape().Leaves();
    for (size_t leaf = 0; leaf < shapes.size(); ++leaf) {
      const int64_t value = values_.Of(conditional)[leaf];
      const int64_t spent = FindSpentOperand(conditional, shapes[leaf]);
      if (spent != kNowhere && !FitsWantedPlace(value, conditional)) {
        Settle(value, place_of_[spent]);
      } else {
        RETURN_IF_ERROR(Place(value, shapes[leaf], conditional));
      }
      frame.writable.insert(place_of_[value]);
    }
    frame.outputs = PlacesOf(conditional);
    LoopStep step{LoopStep::Kind::kBranch, &conditional,
                  PlacesOf(*conditional.operand(0))};
    for (size_t i = 0; i < conditional.callees().size(); ++i) {
      frame.inputs = PlacesOf(*conditional.operand(i + 1));
      ASSIGN_OR_RETURN(step.routines.emplace_back(),
                       PlanRoutine(*conditional.callee(i), frame, block_));
    }
    routine_.steps.push_back(std::move(step));
    return absl::OkStatus();
  }

  // An output that lies where another must go steps aside first.
  absl::Status CopyOutputs() {
    const Instruction& root = *computation_.root();
    Dims sources = PlacesOf(root);
    std::set<int64_t> overwritten;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] != frame_.outputs[i]) {
        overwritten.insert(frame_.outputs[i]);
      }
    }
    if (!std::ranges::includes(frame_.writable, overwritten)) {
      return Unsuited(root, "rewrites state that it does not change");
    }
    for (int64_t& source : sources) {
      if (!overwritten.contains(source)) continue;
      const LoopPlace place = block_.plan.places[source];
      const int64_t aside = Allocate(place.type, place.count);
      RETURN_IF_ERROR(Copy(std::exchange(source, aside), aside, root));
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] == frame_.outputs[i]) continue;
      RETURN_IF_ERROR(Copy(sources[i], frame_.outputs[i], root));
    }
    return absl::OkStatus();
  }

  const Computation& computation_;
  const LoopStorage& storage_;
  const Frame& frame_;
  Block& block_;
  LoopValues values_;
  Dims place_of_;  // By value.
  Dims wanted_;    // Likewise: the place that would save a copy.
  std::map<int64_t, int64_t> occupant_;  // The latest value of each place.
  std::set<int64_t> own_;                // Places that the routine allocated.
  int64_t now_ = 0;
  LoopRoutine routine_;
};

absl::StatusOr<LoopRoutine> PlanRoutine(const Computation& computation,
                                        const Frame& frame, Block& block) {
  block.instructions += std::ssize(computation.instructions());
  if (block.instructions > kMostInstructions) {
    return absl::FailedPreconditionError(
        absl::StrCat("it has more than the ", kMostInstructions,
                     " instructions of a kernel"));
  }
  ASSIGN_OR_RETURN(const LoopStorage storage, ChooseLoopStorage(computation));
  block.plan.widest = std::max(block.plan.widest, storage.widest);
  return RoutinePlanner(computation, storage, frame, block).Run();
}

}  // namespace

int64_t LargeResultCount(const Computation& fusion_body) {
  return std::ranges::count_if(fusion_body.root()->shape().Leaves(), IsLarge);
}

absl::StatusOr<SmallLoopPlan> PlanSmallLoop(const Computation& fusion_body) {
  Block block;
  Frame frame;
  for (const Shape& result : fusion_body.root()->shape().Leaves()) {
    frame.outputs.push_back(
        block.AddPlace({LoopPlace::Kind::kResult, std::ssize(frame.outputs),
                        result.type(), result.element_count()}));
  }
  frame.writable.insert(frame.outputs.begin(), frame.outputs.end());
  const int64_t in_place = LargeResultCount(fusion_body);
  for (const Instruction* parameter : fusion_body.parameters()) {
    const int64_t number = frame.inputs.size();
    frame.inputs.push_back(
        number < in_place
            ? frame.outputs[number]
            : block.AddPlace({LoopPlace::Kind::kOperand, number,
                              parameter->shape().type(),
                              parameter->shape().element_count()}));
  }
  ASSIGN_OR_RETURN(block.plan.main, PlanRoutine(fusion_body, frame, block));
  return std::move(block.plan);
}

}  // namespace xla_gpu
