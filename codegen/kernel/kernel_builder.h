#ifndef XLA_GPU_CODEGEN_KERNEL_KERNEL_BUILDER_H_
#define XLA_GPU_CODEGEN_KERNEL_KERNEL_BUILDER_H_

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/op_writer.h"
#include "codegen/kernel/value.h"
#include "target/target.h"

namespace xla_gpu {

// The least that a GPU moves to or from its memory.
inline constexpr int64_t kSectorBytes = 32;

// s32 if that holds `limit`, and else s64.
ElementType TypeToCount(int64_t limit);

// An array in global or shared memory.
struct Array {
  Pointer start;
  ElementType type = ElementType::kPred;
  // Set for a window of a larger array: where each of its positions lies there.
  std::function<Index(const Index&)> window;

  Index Locate(const Index& at) const { return window ? window(at) : at; }
};

// Registers of one thread that change as loops and branches run.
class Variables {
 public:
  // Each takes the type of its initial value, and at least `lanes` lanes.
  explicit Variables(const Values& initial, int lanes = 1);
  Values Get() const;
  void Set(const Values& values);

 private:
  Values initial_;
  std::vector<Pointer> slots_;
};

// Builds one GPU-shaped kernel: a 1-D grid of blocks of threads, each of which
// may work on several lanes at once. Callbacks run at once, while building.
class KernelBuilder {
 public:
  KernelBuilder(KernelModule& module, const KernelSignature& signature);

  const Target& target() const { return target_; }
  int threads() const { return threads_; }
  OpWriter& writer() { return writer_; }  // For primitives, not for emitters.
  const absl::Status& status() const { return writer_.status(); }
  void Fail(const absl::Status& error) { writer_.Fail(error); }
  // Keeps the kernel to the registers that let a multiprocessor hold `blocks`.
  void SetResidentBlocks(int blocks) { writer_.SetResidentBlocks(blocks); }

  Array Argument(int number, ElementType type) {
    return {writer_.BufferArgument(number), type};
  }
  Value ScalarArgument(int number) { return writer_.ScalarArgument(number); }
  Array Shared(ElementType type, int64_t count);
  // Starts one of several parts of which a block runs only one, so that their
  // `Shared` arrays can take the same memory. Only such parts may have any.
  void StartAlternative();
  // Shared memory that the launch must ask for, of which a block can have more.
  // Each array takes a multiple of `OpWriter::kBufferAlignment`.
  Array DynamicShared(ElementType type, int64_t count);
  int64_t dynamic_shared_bytes() const { return dynamic_shared_bytes_; }
  // One of two global arrays of one type, by a `condition` that is uniform.
  Array Choose(const Value& condition, const Array& on_true,
               const Array& on_false);

  OpWriter::Row Search(const Value& key, std::span<const OpWriter::Row> rows) {
    return writer_.Search(key, rows);
  }

  Value Int(ElementType type, int64_t number) {
    return writer_.Int(type, number);
  }
  // The element of `type` that has these bits, in registers.
  Value FromBits(ElementType type, uint64_t bits);
  // `x`, a 32-bit integer, computed here. Optimisers may otherwise put that
  // off, and keep all that it depends on in registers.
  Value Pin(const Value& x);
  bool IsVisible(const Value& x) const { return writer_.IsVisible(x); }

  const Index& block() const { return block_; }
  // Makes what follows see another number for its block, which is uniform.
  void set_block(Index block) { block_ = std::move(block); }
  const Index& thread() const { return thread_; }
  // The positions of the `lanes` adjacent elements that make up `vector`.
  Index Lanes(const Index& vector, int lanes);
  // `x` as an index, given that it is in [0, size).
  Index AsIndex(const Value& x, int64_t size);
  // `x`, an integer of any type, clamped to [0, last].
  Index Clamped(const Value& x, int64_t last);
  // An s32 where the formula provably fits one, and else an s64.
  Value Compute(const Index& index);
  // Whether `index` is in [0, size); empty if it provably is.
  Value InRange(const Index& index, int64_t size);

  // Accesses are as wide as the index's lanes and alignment allow.
  Value Load(const Array& array, const Index& at);
  void Store(const Array& array, const Index& at, const Value& x);
  // The same position of each of `arrays`.
  Values LoadEach(std::span<const Array> arrays, const Index& at);
  void StoreEach(std::span<const Array> arrays, const Index& at,
                 const Values& values);

  // Atomic accesses to one 32- or 64-bit integer, in global or shared memory.
  // Other blocks see them while the kernel runs. They order no other access.
  // An update returns the old value.
  Value AtomicUpdate(Atomic update, const Array& array, const Index& index,
                     const Value& operand);
  Value AtomicLoad(const Array& array, const Index& index);
  void AtomicStore(const Array& array, const Index& index, const Value& x);

  // An empty `condition` is true.
  void If(const Value& condition, absl::FunctionRef<void()> body);
  // Runs `body` if `index`, which has one lane, is in [0, size), and gives it
  // the index with that range.
  void IfBelow(const Index& index, int64_t size,
               absl::FunctionRef<void(const Index&)> body);
  void For(const Index& count, absl::FunctionRef<void(const Index&)> body);
  // Like `For`, but repeats the code, so that its values stay visible.
  void Unrolled(int64_t count, absl::FunctionRef<void(const Index&)> body);
  // `uniform` promises that all threads of a block make the same trips.
  void While(absl::FunctionRef<Value()> condition,
             absl::FunctionRef<void()> body, bool uniform = false) {
    writer_.While(condition, body, uniform);
  }
  // Spreads [0, count) over the threads of the block, `lanes` at a time.
  void ForAcrossBlock(int64_t count, int lanes,
                      absl::FunctionRef<void(const Index&)> body);

  // Every thread of the block must reach these, which is checked. A barrier
  // orders the block's accesses to shared memory and to written buffers.
  void Barrier() { writer_.Barrier(); }
  // Bit i says whether thread i of this warp has the same `x`, an s32 of so
  // many `bits`. A u32, or a u64 for warps of more than 32, which must be
  // whole.
  Value Match(const Value& x, int bits);
  // The `values` of the thread of this warp whose number in it is `source`.
  Values Shuffle(const Values& values, const Value& source);

 private:
  Value Compute(const Atom& atom);
  void CheckSharedBytes();

  const Target& target_;
  int threads_;
  OpWriter writer_;
  AtomPool atoms_;
  int64_t shared_bytes_ = 0;
  int64_t dynamic_shared_bytes_ = 0;
  Index block_;
  Index thread_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_KERNEL_KERNEL_BUILDER_H_
