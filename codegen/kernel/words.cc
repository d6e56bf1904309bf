#include "codegen/kernel/words.h"

#include <algorithm>
#include <cstdint>

#include "codegen/kernel/float_formats.h"

namespace xla_gpu {
namespace {

using enum ElementType;

int BytesAt(const Array& array, const Index& at) {
  return at.lanes() * ByteWidth(array.type);
}

// Whole vectors are accessed as words, so that no back end takes them apart.
Index WordsAt(KernelBuilder& b, const Array& array, const Index& located) {
  const Index vector = located / located.lanes();
  return b.Lanes(vector, BytesAt(array, located) / kWordBytes);
}

// A position that is in `array` even where `is_inside` is false.
Index OrStart(KernelBuilder& b, const Index& at, const Value& is_inside) {
  if (is_inside.empty()) return at;
  return b.AsIndex(Select(is_inside, b.Compute(at), 0),
                   std::max<int64_t>(at.max(), 0) + 1);
}

}  // namespace

Value ToWords(KernelBuilder& b, const Value& x, ElementType type) {
  if (type == kBF16 && x.type == kF32 && b.target().converts_to_bf16) {
    return Bitcast(Cast(x, kBF16), kU32);
  }
  // Encoding rounds an f32 to the other types by itself.
  const bool needs_rounding = type == kBF16 || x.type != RegisterType(type);
  return Bitcast(
      Encode(needs_rounding ? Convert(x, type, b.target()) : x, type), kU32);
}

Array BitsOf(const Array& array) {
  return {array.start, BitsType(array.type), array.window};
}

bool IsWholeVector(const Index& at) {
  const int lanes = at.lanes();
  const LaneStride split = SplitLanes(at);
  return lanes == 1 ||
         (split.stride == 1 && split.base.DivisorOf(lanes) == lanes);
}

Value LoadWords(KernelBuilder& b, const Array& array, const Index& at,
                const Value& is_inside) {
  const Index located = array.Locate(at);
  const int lanes = located.lanes();
  if (lanes == at.lanes() && IsWholeVector(located) && is_inside.lanes == 1) {
    const Index vector = OrStart(b, located / lanes, is_inside);
    const int words = BytesAt(array, at) / kWordBytes;
    return Select(is_inside,
                  b.Load({array.start, kU32}, b.Lanes(vector, words)), 0);
  }
  const Value bits =
      b.Load(BitsOf({array.start, array.type}), OrStart(b, located, is_inside));
  return Bitcast(Select(is_inside, Widen(bits, at.lanes()), 0), kU32);
}

void StoreWords(KernelBuilder& b, const Array& array, const Index& at,
                const Value& words) {
  if (const Index located = array.Locate(at); IsWholeVector(located)) {
    return b.Store({array.start, kU32}, WordsAt(b, array, located), words);
  }
  const Array bits = BitsOf(array);
  b.Store(bits, at, Bitcast(words, bits.type));
}

void StartCopy(KernelBuilder& b, const Array& to, const Index& to_at,
               const Array& from, const Index& from_at,
               const Value& is_inside) {
  const Index destination = to.Locate(to_at);
  const Index source = from.Locate(from_at);
  const int bytes = BytesAt(to, destination);
  if (!b.target().copies_asynchronously || is_inside.lanes > 1 ||
      source.lanes() != destination.lanes() || !IsWholeVector(source) ||
      !IsWholeVector(destination) ||
      (bytes != 4 && bytes != 8 && bytes != 16)) {
    const Value words = LoadWords(b, from, from_at, is_inside);
    return StoreWords(b, to, to_at, words);
  }
  b.writer().StartCopy(to.start, b.Compute(SplitLanes(destination).base),
                       from.start, b.Compute(SplitLanes(source).base),
                       StorageType(to.type), bytes,
                       Select(is_inside, b.Int(kS32, bytes), 0));
}

void CommitCopies(KernelBuilder& b) {
  if (b.target().copies_asynchronously) b.writer().CommitCopies();
}

void WaitForCopies(KernelBuilder& b, int pending) {
  if (b.target().copies_asynchronously) b.writer().WaitForCopies(pending);
}

}  // namespace xla_gpu
