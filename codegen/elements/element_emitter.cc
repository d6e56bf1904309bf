#include "codegen/elements/element_emitter.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/elements/convolution.h"
#include "codegen/elements/elementwise.h"
#include "codegen/elements/windows.h"
#include "codegen/kernel/float_formats.h"
#include "hlo/module.h"
#include "hlo/patterns/contraction.h"
#include "hlo/patterns/heroes.h"

namespace xla_gpu {
namespace {

// Fusions are smaller than this, but a combiner may be any size.
constexpr int kDeepestRecursion = 1000;

bool HoldsOnlyScalars(const Shape& shape) {
  return std::ranges::all_of(shape.Leaves(), [](const Shape& leaf) {
    return leaf.is_array() && leaf.element_count() == 1;
  });
}

}  // namespace

ElementEmitter::ElementEmitter(KernelBuilder& builder,
                               const Computation& computation, int lanes)
    : b_(builder),
      computation_(computation),
      lanes_(lanes),
      sources_(computation.id_limit()),
      known_(computation.id_limit()) {}

void ElementEmitter::Bind(const Instruction* instruction, Source source) {
  sources_[instruction->id()] = std::move(source);
}

void ElementEmitter::Bind(const Instruction* instruction,
                          const Values& values) {
  Bind(instruction, [values](const Index&) { return values; });
}

Values ElementEmitter::EmitLeaves(const Instruction* instruction,
                                  const Index& at) {
  Values& known = known_[instruction->id()][at];
  if (known.empty() || !std::ranges::all_of(known, [&](const Value& value) {
        return b_.IsVisible(value);
      })) {
    const Source& source = sources_[instruction->id()];
    ++depth_;
    known = source ? source(at) : Compute(*instruction, at);
    --depth_;
  }
  return known;
}

Value ElementEmitter::EmitAt(const Instruction* instruction,
                             const Coordinates& coordinates) {
  return Emit(instruction, Linearize(coordinates, instruction->shape().dims()));
}

Values ElementEmitter::EmitEach(std::span<Instruction* const> instructions,
                                const Index& at) {
  Values values;
  for (const Instruction* instruction : instructions) {
    std::ranges::copy(EmitLeaves(instruction, at), std::back_inserter(values));
  }
  return values;
}

ElementEmitter::Element ElementEmitter::Trace(const Instruction* instruction,
                                              Index at) {
  while (!sources_[instruction->id()] && MovesElements(*instruction)) {
    at = SourceOf(*instruction, at);
    instruction = instruction->operand(0);
  }
  return {instruction, std::move(at)};
}

Variables ElementEmitter::Accumulators(const Values& initial,
                                       const Index& at) const {
  return Variables(initial, std::max(lanes_, at.lanes()));
}

Coordinates ElementEmitter::WindowStart(std::span<Instruction* const> starts,
                                        const Shape& operand,
                                        const Dims& sizes) {
  Coordinates start(sizes.size());
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] < operand.dim(d)) {
      start[d] = ClampedStart(Emit(starts[d], 0), operand.dim(d) - sizes[d]);
    }
  }
  return start;
}

// Equal starts give equal formulas, so that what they lead to is emitted once.
Index ElementEmitter::ClampedStart(const Value& start, int64_t last) {
  Index& known = clamped_starts_[{start.handle, last}];
  if (known.terms().empty() || !b_.IsVisible(known.terms()[0].atom->value)) {
    known = b_.Clamped(start, last);
  }
  return known;
}

Values ElementEmitter::Compute(const Instruction& instruction,
                               const Index& at) {
  const Shape& shape = instruction.shape();
  if (depth_ > kDeepestRecursion) {
    return Unsupported(instruction, "so long a chain of array operations");
  }
  if (MovesElements(instruction)) {
    return {Emit(instruction.operand(0), SourceOf(instruction, at))};
  }
  switch (instruction.opcode()) {
    case Opcode::kConcatenate:
      return {Concatenate(instruction, at)};
    case Opcode::kConditional:
      return Conditional(instruction, at);
    case Opcode::kWhile:
      return Loop(instruction);
    case Opcode::kConstant:
      return {Constant(instruction, at)};
    case Opcode::kConvolution:
      return {ConvolutionAsProduct(instruction).EmitSerially(*this, at)};
    case Opcode::kDynamicUpdateSlice:
      return {UpdateSlice(instruction, at)};
    case Opcode::kPad:
      return {Pad(instruction, at)};
    case Opcode::kReduce:
      return EmitShortReduce(*this, instruction, at);
    case Opcode::kReduceWindow:
      return EmitReduceWindow(*this, instruction, at);
    case Opcode::kSelectAndScatter:
      return {EmitSelectAndScatter(*this, instruction, at)};
    case Opcode::kOptBarrier:
    case Opcode::kTuple:
      return EmitEach(instruction.operands(), at);
    case Opcode::kGetTupleElement: {
      const Instruction* tuple = instruction.operand(0);
      const Values leaves = EmitLeaves(tuple, at);
      const auto first =
          leaves.begin() + tuple->shape().FirstLeafOf(
                               instruction.attrs<TupleIndexAttrs>().index);
      return {first, first + shape.leaf_count()};
    }
    case Opcode::kIota: {
      const Index count = Delinearize(
          at, shape.dims())[instruction.attrs<IotaAttrs>().iota_dimension];
      return {Convert(b_.Compute(count), shape.type(), b_.target())};
    }
    default:
      if (!IsElementwise(instruction.opcode()) &&
          instruction.opcode() != Opcode::kBitcastConvert) {
        return Unsupported(instruction, OpcodeName(instruction.opcode()));
      }
      const Value result = EmitElementwise(
          instruction, EmitEach(instruction.operands(), at), b_.target());
      return result.empty()
                 ? Unsupported(instruction, OpcodeName(instruction.opcode()))
                 : Values{result};
  }
}

Index ElementEmitter::SourceOf(const Instruction& instruction,
                               const Index& at) {
  const Opcode opcode = instruction.opcode();
  if (opcode == Opcode::kCopy || opcode == Opcode::kReshape) return at;
  const Shape& operand = instruction.operand(0)->shape();
  if (operand.element_count() == 1) return 0;
  return Linearize(opcode == Opcode::kGather ? Gather(instruction, at)
                                             : Rearrange(instruction, at),
                   operand.dims());
}

Coordinates ElementEmitter::Rearrange(const Instruction& instruction,
                                      const Index& at) {
  const Instruction* operand = instruction.operand(0);
  const Dims& sizes = instruction.shape().dims();
  Coordinates place = Delinearize(at, sizes);
  if (instruction.opcode() == Opcode::kBroadcast) {
    place = Take(place, instruction.dimensions());
    for (size_t d = 0; d < place.size(); ++d) {
      if (operand->shape().dim(d) == 1) place[d] = 0;
    }
  } else if (instruction.opcode() == Opcode::kTranspose) {
    place = Put(place, instruction.dimensions(), place);
  } else if (instruction.opcode() == Opcode::kReverse) {
    for (const int64_t d : instruction.dimensions()) {
      place[d] = sizes[d] - 1 - place[d];
    }
  } else if (instruction.opcode() == Opcode::kSlice) {
    const std::vector<SliceRange>& ranges =
        instruction.attrs<SliceAttrs>().slice;
    for (size_t d = 0; d < place.size(); ++d) {
      place[d] = place[d] * ranges[d].stride + ranges[d].start;
    }
  } else {
    const Coordinates start =
        WindowStart(instruction.operands().subspan(1), operand->shape(), sizes);
    for (size_t d = 0; d < place.size(); ++d) place[d] = place[d] + start[d];
  }
  return place;
}

// A binary search by branches, so that an element pays for its own part only.
// Lanes that straddle a boundary visit both sides.
Value ElementEmitter::Concatenate(const Instruction& concatenate,
                                  const Index& at) {
  const int64_t dimension = concatenate.dimensions()[0];
  const Coordinates place = Delinearize(at, concatenate.shape().dims());
  const Index& position = place[dimension];
  Dims starts = {0};
  for (const Instruction* part : concatenate.operands()) {
    starts.push_back(starts.back() + part->shape().dim(dimension));
  }

  Variables result =
      Accumulators({b_.FromBits(concatenate.shape().type(), 0)}, at);
  const std::function<void(int64_t, int64_t)> search = [&](int64_t first,
                                                           int64_t end) {
    if (end - first == 1) {
      Coordinates within = place;
      within[dimension] =
          Confine(position - starts[first], starts[end] - starts[first]);
      const Value element = EmitAt(concatenate.operand(first), within);
      const Value is_here = at.lanes() == 1
                                ? Value()
                                : b_.InRange(position - starts[first],
                                             starts[end] - starts[first]);
      result.Set({Select(is_here, element, result.Get()[0])});
      return;
    }
    const int64_t middle = (first + end) / 2;
    if (position.max() < starts[middle]) return search(first, middle);
    if (position.min() >= starts[middle]) return search(middle, end);
    const Value is_lower = b_.InRange(position, starts[middle]);
    b_.If(AnyLane(~is_lower), [&] { search(middle, end); });
    b_.If(AnyLane(is_lower), [&] { search(first, middle); });
  };
  search(0, concatenate.operand_count());
  return result.Get()[0];
}

Value ElementEmitter::Pad(const Instruction& pad, const Index& at) {
  const Instruction* operand = pad.operand(0);
  const std::vector<Padding>& padding = pad.attrs<PadAttrs>().padding;
  const Coordinates padded = Delinearize(at, pad.shape().dims());
  Place place;
  for (size_t d = 0; d < padded.size(); ++d) {
    place.Append(b_, padded[d] - padding[d].low, operand->shape().dim(d),
                 padding[d].interior + 1);
  }
  const Value element = EmitAt(operand, place.coordinates);
  return Select(place.exists, element, Emit(pad.operand(1), 0));
}

Coordinates ElementEmitter::Gather(const Instruction& gather, const Index& at) {
  const auto& attrs = gather.attrs<GatherAttrs>();
  const Shape& operand = gather.operand(0)->shape();
  const Coordinates output = Delinearize(at, gather.shape().dims());
  const Coordinates batch =
      Take(output, OtherDims(output.size(), attrs.offset_dims));
  Coordinates place = Put(Coordinates(operand.rank()),
                          OtherDims(operand.rank(), attrs.collapsed_slice_dims),
                          Take(output, attrs.offset_dims));
  for (size_t i = 0; i < attrs.start_index_map.size(); ++i) {
    const int64_t d = attrs.start_index_map[i];
    const Value start = EmitIndexComponent(*this, gather.operand(1),
                                           attrs.index_vector_dim, batch, i);
    place[d] =
        place[d] + ClampedStart(start, operand.dim(d) - attrs.slice_sizes[d]);
  }
  return place;
}

Value ElementEmitter::UpdateSlice(const Instruction& update, const Index& at) {
  const Dims& sizes = update.operand(1)->shape().dims();
  const Coordinates start =
      WindowStart(update.operands().subspan(2), update.shape(), sizes);
  const Coordinates whole = Delinearize(at, update.shape().dims());
  Place place;
  for (size_t d = 0; d < sizes.size(); ++d) {
    place.Append(b_, whole[d] - start[d], sizes[d], 1);
  }
  const Value element = EmitAt(update.operand(1), place.coordinates);
  return Select(place.exists, element, Emit(update.operand(0), at));
}

// Arrays get here only from within combiners; others are kernel arguments.
Value ElementEmitter::Constant(const Instruction& constant, const Index& at) {
  const Literal& value = constant.attrs<ConstantAttrs>().value;
  const ElementType type = value.shape().type();
  if (value.shape().element_count() == 0) return b_.FromBits(type, 0);
  Value result = b_.FromBits(type, value.GetBits(0));
  for (int64_t i = 1; i < value.shape().element_count(); ++i) {
    result = Select(b_.InRange(at - i, 1), b_.FromBits(type, value.GetBits(i)),
                    result);
  }
  return result;
}

// Control flow gets here only from within combiners. Lanes may disagree, so
// every branch runs, and a loop runs until all lanes are done.
Values ElementEmitter::Conditional(const Instruction& conditional,
                                   const Index& at) {
  const Value selector = Emit(conditional.operand(0), 0);
  const int64_t last = std::ssize(conditional.callees()) - 1;
  const Value chosen = ChosenBranch(selector, last);
  Values result;
  for (int64_t i = 0; i <= last; ++i) {
    const Source argument = [&](const Index& position) {
      return EmitLeaves(conditional.operand(i + 1), position);
    };
    const Values values = EmitCallee(*conditional.callee(i), argument, at,
                                     Both(active_, chosen == i));
    result = i == 0 ? values : Select(chosen == i, values, result);
  }
  return result;
}

Values ElementEmitter::Loop(const Instruction& loop) {
  if (!HoldsOnlyScalars(loop.shape())) {
    return Unsupported(loop, "a loop over arrays");
  }
  Variables state = Accumulators(EmitLeaves(loop.operand(0), 0), 0);
  const Source current = [&](const Index&) { return state.Get(); };
  const auto goes_on = [&] {
    return Both(active_, EmitCallee(*loop.callee(0), current, 0, active_)[0]);
  };
  b_.While([&] { return AnyLane(goes_on()); },
           [&] {
             const Value active = goes_on();
             const Values next =
                 EmitCallee(*loop.callee(1), current, 0, active);
             state.Set(Select(active, next, state.Get()));
           });
  return state.Get();
}

Values ElementEmitter::EmitCallee(const Computation& callee, Source argument,
                                  const Index& at, const Value& active) {
  ElementEmitter inner(b_, callee, lanes_);
  inner.active_ = active;
  inner.Bind(callee.parameter(0), std::move(argument));
  return inner.EmitRoot(at);
}

Values ElementEmitter::EmitRoot(const Index& at) {
  // Going in order keeps the recursion shallow, however long the computation.
  for (const Instruction* instruction : computation_.instructions()) {
    if (instruction->opcode() != Opcode::kParameter &&
        HoldsOnlyScalars(instruction->shape())) {
      EmitLeaves(instruction, 0);
    }
  }
  return EmitLeaves(computation_.root(), at);
}

Values ElementEmitter::Unsupported(const Instruction& instruction,
                                   std::string_view what) {
  b_.Fail(ErrorAt(instruction,
                  absl::StrCat(what,
                               " cannot run within a combiner or comparator. "
                               "Compute it beforehand, on whole arrays."),
                  absl::StatusCode::kUnimplemented));
  Values placeholders;
  for (const Shape& leaf : instruction.shape().Leaves()) {
    placeholders.push_back(b_.FromBits(leaf.type(), 0));
  }
  return placeholders;
}

Value ChosenBranch(const Value& selector, int64_t last) {
  return selector.type == ElementType::kPred
             ? Cast(~selector, ElementType::kU32)
             : Min(Bitcast(selector, ElementType::kU32), last);
}

Value EmitIndexComponent(ElementEmitter& elements, const Instruction* indices,
                         int64_t vector_dim, Coordinates position,
                         int64_t component) {
  if (vector_dim < indices->shape().rank()) {
    position.insert(position.begin() + vector_dim, component);
  }
  return elements.EmitAt(indices, position);
}

}  // namespace xla_gpu
