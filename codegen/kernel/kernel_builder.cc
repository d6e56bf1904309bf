#include "codegen/kernel/kernel_builder.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/float_codec.h"
#include "base/integer_math.h"
#include "codegen/kernel/float_formats.h"

namespace xla_gpu {
namespace {

using enum ElementType;

// Bounds the partial sums as well as the result.
ElementType TypeToHold(const Index& index) {
  int64_t magnitude = std::abs(index.constant());
  for (const auto [atom, factor] : index.terms()) {
    magnitude += std::abs(factor) * atom->max;
  }
  return TypeToCount(magnitude);
}

int AlignmentOf(const Array& array, const Index& first) {
  const int bytes = ByteWidth(array.type);
  return first.DivisorOf(OpWriter::kBufferAlignment / bytes) * bytes;
}

// The offset that each lane accesses.
Values LaneOffsets(KernelBuilder& b, const Index& index) {
  const LaneStride split = SplitLanes(index);
  const Value start = split.is_regular
                          ? Cast(b.Compute(split.base), TypeToHold(index))
                          : b.Compute(index);
  Values offsets;
  for (int lane = 0; lane < index.lanes(); ++lane) {
    offsets.push_back(split.is_regular ? start + lane * split.stride
                                       : LaneOf(start, lane));
  }
  return offsets;
}

// The lowest position of lanes that are adjacent, in either order.
struct Run {
  Index first;
  bool descends = false;

  Value InOrder(const Value& x) const {
    if (!descends) return x;
    Values lanes;
    for (int lane = x.lanes - 1; lane >= 0; --lane) {
      lanes.push_back(LaneOf(x, lane));
    }
    return FromLanes(lanes);
  }
};

std::optional<Run> AsRun(const Index& index) {
  const LaneStride split = SplitLanes(index);
  if (index.lanes() == 1 || split.stride == 1) return Run{split.base};
  if (split.stride == -1) {
    return Run{split.base - (index.lanes() - 1), /*descends=*/true};
  }
  return std::nullopt;
}

// Shuffles move 32 bits at a time.
Value ShuffleScalar(const Value& x, const Value& source) {
  const auto word = [&](const Value& bits) {
    return x.writer->Shuffle(Cast(bits, kU32), source);
  };
  if (BitWidth(x.type) < 32) return Cast(word(x), x.type);
  const Value bits = AsUnsigned(x);
  if (BitWidth(x.type) == 32) return Bitcast(word(bits), x.type);
  const Value low = Cast(word(bits), kU64);
  return Bitcast(low | (Cast(word(bits >> 32), kU64) << 32), x.type);
}

Value Updated(Atomic update, const Value& old, const Value& operand) {
  switch (update) {
    case Atomic::kAdd:
      break;
    case Atomic::kMin:
      return Min(old, operand);
    case Atomic::kMax:
      return Max(old, operand);
    case Atomic::kAnd:
      return old & operand;
    case Atomic::kOr:
      return old | operand;
    case Atomic::kXor:
      return old ^ operand;
  }
  return old + operand;
}

}  // namespace

ElementType TypeToCount(int64_t limit) {
  return limit <= std::numeric_limits<int32_t>::max() ? kS32 : kS64;
}

Variables::Variables(const Values& initial, int lanes) {
  for (const Value& value : initial) {
    const Value& wide = initial_.emplace_back(Widen(value, lanes));
    slots_.push_back(wide.writer->AllocatePrivate(wide.type, wide.lanes));
  }
  Set(initial_);
}

Values Variables::Get() const {
  Values values;
  for (size_t i = 0; i < slots_.size(); ++i) {
    values.push_back(initial_[i].writer->Load(slots_[i], {}, initial_[i].type,
                                              initial_[i].lanes, 0));
  }
  return values;
}

void Variables::Set(const Values& values) {
  for (size_t i = 0; i < slots_.size(); ++i) {
    values[i].writer->Store(slots_[i], {}, Widen(values[i], initial_[i].lanes),
                            0);
  }
}

KernelBuilder::KernelBuilder(KernelModule& module,
                             const KernelSignature& signature)
    : target_(module.target()),
      threads_(signature.threads),
      writer_(module, signature) {
  if (signature.blocks > 1) {
    block_ = AsIndex(writer_.BlockId(), signature.blocks);
  }
  if (threads_ > 1) thread_ = AsIndex(writer_.ThreadId(), threads_);
}

Array KernelBuilder::Shared(ElementType type, int64_t count) {
  const int64_t bytes =
      RoundUp(count * ByteWidth(type), OpWriter::kBufferAlignment);
  shared_bytes_ += bytes;
  CheckSharedBytes();
  return {writer_.AllocateShared(bytes), type};
}

void KernelBuilder::StartAlternative() {
  shared_bytes_ = 0;
  writer_.OverlayShared();
}

Array KernelBuilder::DynamicShared(ElementType type, int64_t count) {
  const int64_t bytes =
      RoundUp(count * ByteWidth(type), OpWriter::kBufferAlignment);
  dynamic_shared_bytes_ += bytes;
  CheckSharedBytes();
  return {writer_.AllocateDynamicShared(bytes), type};
}

void KernelBuilder::CheckSharedBytes() {
  const auto check = [&](int64_t bytes, int64_t limit) {
    if (bytes <= limit) return;
    Fail(absl::ResourceExhaustedError(absl::StrCat(
        "its kernel needs more than the ", limit,
        " bytes of shared memory that ", target_.name,
        " gives a block. Split it into operations with fewer operands.")));
  };
  check(shared_bytes_, target_.shared_bytes_per_block);
  if (dynamic_shared_bytes_ == 0) return;
  check(RoundUp(shared_bytes_, OpWriter::kDynamicAlignment) +
            dynamic_shared_bytes_,
        target_.most_shared_bytes_per_block);
}

Array KernelBuilder::Choose(const Value& condition, const Array& on_true,
                            const Array& on_false) {
  Array chosen{writer_.Choose(condition, on_true.start, on_false.start),
               on_true.type};
  if (!on_true.window && !on_false.window) return chosen;
  chosen.window = [this, condition, on_true, on_false](const Index& at) {
    const Index first = on_true.Locate(at);
    const Index second = on_false.Locate(at);
    return AsIndex(Select(condition, Cast(Compute(first), kS64),
                          Cast(Compute(second), kS64)),
                   std::max(first.max(), second.max()) + 1);
  };
  return chosen;
}

Value KernelBuilder::FromBits(ElementType type, uint64_t bits) {
  if (!IsFloat(type)) return Int(type, bits);
  // A NaN's payload would not survive the trip through a double.
  const double number = DecodeFloat(type, bits);
  if (!std::isnan(number)) return writer_.Float(RegisterType(type), number);
  return xla_gpu::FromBits(Int(BitsType(type), bits), type);
}

Index KernelBuilder::Lanes(const Index& vector, int lanes) {
  return vector * lanes +
         atoms_.Intern(
             {.kind = Atom::Kind::kLane, .max = lanes - 1, .lanes = lanes});
}

Index KernelBuilder::AsIndex(const Value& x, int64_t size) {
  return atoms_.Intern(
      {.max = size - 1, .lanes = x.lanes, .value = Cast(x, TypeToCount(size))});
}

Index KernelBuilder::Clamped(const Value& x, int64_t last) {
  const Value wide = Cast(
      x, IntegerType(std::max(BitWidth(x.type), BitWidth(TypeToCount(last))),
                     IsSignedInteger(x.type)));
  return AsIndex(Min(Max(wide, 0), last), last + 1);
}

Value KernelBuilder::Compute(const Atom& atom) {
  if (atom.kind == Atom::Kind::kValue || IsVisible(atom.value)) {
    return atom.value;
  }
  if (atom.kind == Atom::Kind::kLane) {
    Values numbers;
    for (int lane = 0; lane < atom.lanes; ++lane) {
      numbers.push_back(Int(kS32, lane));
    }
    return atom.value = FromLanes(numbers);
  }
  Value x = Compute(atom.operand);
  if (atom.kind == Atom::Kind::kQuotient) x = AsUnsigned(x) / atom.divisor;
  if (atom.kind == Atom::Kind::kRemainder) x = AsUnsigned(x) % atom.divisor;
  if (atom.kind == Atom::Kind::kXor) {
    const ElementType type = TypeToCount(atom.max);
    x = Cast(x, type) ^ Cast(Compute(atom.mask), type);
  }
  if (atom.kind == Atom::Kind::kClamped) {
    if (atom.operand.min() < atom.min) x = Max(x, atom.min);
    if (atom.operand.max() > atom.max) x = Min(x, atom.max);
  }
  return atom.value = Cast(x, TypeToCount(atom.max));
}

Value KernelBuilder::Compute(const Index& index) {
  const ElementType type = TypeToHold(index);
  Value sum;
  // What the lanes share is added up first, once.
  for (const bool per_lane : {false, true}) {
    for (const auto [atom, factor] : index.terms()) {
      if ((atom->lanes > 1) != per_lane) continue;
      Value term = Cast(Compute(*atom), type);
      if (factor != 1) term = term * factor;
      sum = sum.empty() ? term : sum + term;
    }
  }
  if (sum.empty()) return Int(type, index.constant());
  return index.constant() == 0 ? sum : sum + index.constant();
}

Value KernelBuilder::InRange(const Index& index, int64_t size) {
  if (index.min() >= 0 && index.max() < size) return {};
  if (index.max() < 0 || index.min() >= size) return Int(kPred, 0);
  // Aligned lanes are all inside or all outside.
  if (const int lanes = index.lanes(); lanes > 1 && size % lanes == 0) {
    if (const Index vector = index / lanes; vector.lanes() == 1) {
      return InRange(vector, size / lanes);
    }
  }
  const Value x = Compute(index);
  return index.max() < size ? x >= 0 : AsUnsigned(x) < size;
}

Value KernelBuilder::Load(const Array& array, const Index& at) {
  const Index index = array.Locate(at);
  const ElementType type = StorageType(array.type);
  if (const std::optional<Run> run = AsRun(index)) {
    const Value loaded =
        writer_.Load(array.start, Compute(run->first), type, index.lanes(),
                     AlignmentOf(array, run->first));
    return Decode(run->InOrder(loaded), array.type);
  }
  Values lanes;
  for (const Value& offset : LaneOffsets(*this, index)) {
    lanes.push_back(
        writer_.Load(array.start, offset, type, 1, ByteWidth(type)));
  }
  return Decode(FromLanes(lanes), array.type);
}

void KernelBuilder::Store(const Array& array, const Index& at, const Value& x) {
  const Index index = array.Locate(at);
  const Value stored = Widen(Encode(x, array.type), index.lanes());
  if (const std::optional<Run> run = AsRun(index)) {
    writer_.Store(array.start, Compute(run->first), run->InOrder(stored),
                  AlignmentOf(array, run->first));
    return;
  }
  const Values offsets = LaneOffsets(*this, index);
  for (int lane = 0; lane < index.lanes(); ++lane) {
    writer_.Store(array.start, offsets[lane], LaneOf(stored, lane),
                  ByteWidth(array.type));
  }
}

Values KernelBuilder::LoadEach(std::span<const Array> arrays, const Index& at) {
  Values values;
  values.reserve(arrays.size());
  for (const Array& array : arrays) values.push_back(Load(array, at));
  return values;
}

void KernelBuilder::StoreEach(std::span<const Array> arrays, const Index& at,
                              const Values& values) {
  for (size_t i = 0; i < arrays.size(); ++i) Store(arrays[i], at, values[i]);
}

Value KernelBuilder::AtomicUpdate(Atomic update, const Array& array,
                                  const Index& index, const Value& operand) {
  const Value x = Cast(operand, array.type);
  if (threads_ > 1 || !writer_.IsShared(array.start)) {
    return writer_.AtomicUpdate(update, array.start,
                                Compute(array.Locate(index)), x);
  }
  const Value old = Load(array, index);
  Store(array, index, Updated(update, old, x));
  return old;
}

Value KernelBuilder::AtomicLoad(const Array& array, const Index& index) {
  return writer_.AtomicLoad(array.start, Compute(array.Locate(index)),
                            array.type);
}

void KernelBuilder::AtomicStore(const Array& array, const Index& index,
                                const Value& x) {
  writer_.AtomicStore(array.start, Compute(array.Locate(index)),
                      Cast(x, array.type));
}

Value KernelBuilder::Pin(const Value& x) {
  // The host has no count of registers to keep to.
  return target_.multiprocessor.registers == 0 ? x : writer_.Pin(x);
}

Value KernelBuilder::Match(const Value& x, int bits) {
  return writer_.Match(x, bits, target_.warp_size > 32 ? kU64 : kU32);
}

void KernelBuilder::If(const Value& condition, absl::FunctionRef<void()> body) {
  if (condition.empty()) return body();
  writer_.If(condition, body);
}

void KernelBuilder::IfBelow(const Index& index, int64_t size,
                            absl::FunctionRef<void(const Index&)> body) {
  const Value inside = InRange(index, size);
  If(inside,
     [&] { body(inside.empty() ? index : AsIndex(Compute(index), size)); });
}

void KernelBuilder::For(const Index& count,
                        absl::FunctionRef<void(const Index&)> body) {
  if (count.max() <= 0) return;
  if (count == 1) return body(0);
  writer_.For(Compute(count),
              [&](const Value& i) { body(AsIndex(i, count.max())); });
}

void KernelBuilder::Unrolled(int64_t count,
                             absl::FunctionRef<void(const Index&)> body) {
  for (int64_t i = 0; i < count; ++i) body(i);
}

void KernelBuilder::ForAcrossBlock(int64_t count, int lanes,
                                   absl::FunctionRef<void(const Index&)> body) {
  const int64_t vectors = count / lanes;
  For(CeilDiv(vectors, threads_), [&](const Index& round) {
    IfBelow(round * threads_ + thread_, vectors,
            [&](const Index& vector) { body(Lanes(vector, lanes)); });
  });
}

Values KernelBuilder::Shuffle(const Values& values, const Value& source) {
  Values shuffled;
  for (const Value& value : values) {
    Values lanes;
    for (int lane = 0; lane < value.lanes; ++lane) {
      lanes.push_back(ShuffleScalar(LaneOf(value, lane), source));
    }
    shuffled.push_back(FromLanes(lanes));
  }
  return shuffled;
}

}  // namespace xla_gpu
