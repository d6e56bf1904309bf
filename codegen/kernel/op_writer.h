#ifndef XLA_GPU_CODEGEN_KERNEL_OP_WRITER_H_
#define XLA_GPU_CODEGEN_KERNEL_OP_WRITER_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "codegen/kernel/kernel_module.h"
#include "codegen/kernel/value.h"

namespace xla_gpu {

// The start of some memory: global, shared, or one thread's own.
struct Pointer {
  void* handle = nullptr;  // An mlir::Value.
};

// What an atomic update does to an integer.
enum class Atomic { kAdd, kMin, kMax, kAnd, kOr, kXor };

struct KernelSignature {
  std::string name;
  int64_t blocks = 1;
  int threads = 1;
  // For each buffer, whether it is written. No written one overlaps another.
  std::vector<bool> buffer_is_written;
  int scalar_count = 0;  // Of s64, after the buffers.
};

// Appends MLIR operations to one kernel. Emitters use it through `Value` and
// `KernelBuilder`, and so never see MLIR.
class OpWriter {
 public:
  // Every buffer's start is a multiple of this.
  static constexpr int kBufferAlignment = 32;
  // That of a launch's shared memory: one row of the banks.
  static constexpr int kDynamicAlignment = 128;

  OpWriter(KernelModule& module, const KernelSignature& signature);
  ~OpWriter();

  // The first error that `Fail` was given.
  const absl::Status& status() const { return status_; }
  void Fail(const absl::Status& error) { status_.Update(error); }

  void SetResidentBlocks(int blocks);

  Pointer BufferArgument(int number);
  Value ScalarArgument(int number);
  Value BlockId();
  Value ThreadId();

  Value Int(ElementType type, int64_t number, int lanes = 1);
  Value Float(ElementType type, double number, int lanes = 1);
  // Applies the operation `name`, first repeating scalars beside vectors.
  Value Elementwise(std::string_view name, ElementType type,
                    std::initializer_list<Value> operands);
  // `predicate` as the arith dialect spells it.
  Value Compare(std::string_view predicate, const Value& a, const Value& b);
  Value SaturateToInteger(const Value& x, ElementType type);
  Value Pin(const Value& x);
  Value FastExp2(const Value& x);
  // The bits of `x`, as lanes of a type of another width.
  Value Regroup(const Value& x, ElementType type);
  Value Splat(const Value& x, int lanes);
  Value Extract(const Value& x, int lane);
  Value Pack(std::span<const Value> lanes);

  Pointer AllocateShared(int64_t bytes);
  // Makes the shared arrays that follow start over in one piece of memory.
  void OverlayShared();
  // The next `bytes` of what the launch provides.
  Pointer AllocateDynamicShared(int64_t bytes);
  Pointer AllocatePrivate(ElementType type, int lanes);
  Pointer Choose(const Value& condition, Pointer on_true, Pointer on_false);
  // Of `rows`, which ascend and have one layout, the last that starts at or
  // below `key`. It takes a branch for each halving.
  struct Row {
    int64_t start = 0;
    std::vector<Pointer> pointers;
    Values values;
  };
  Row Search(const Value& key, std::span<const Row> rows);
  // `offset` counts elements of the type accessed, and may be empty for 0.
  Value Load(Pointer base, const Value& offset, ElementType type, int lanes,
             int alignment);
  void Store(Pointer base, const Value& offset, const Value& value,
             int alignment);
  bool IsShared(Pointer base) const;
  // These three are relaxed, and take scalar integers.
  Value AtomicUpdate(Atomic update, Pointer base, const Value& offset,
                     const Value& operand);
  Value AtomicLoad(Pointer base, const Value& offset, ElementType type);
  void AtomicStore(Pointer base, const Value& offset, const Value& value);

  // Starts to copy `bytes` of `type` from global to shared memory. Those after
  // the first `bytes_read` become zeros.
  void StartCopy(Pointer to, const Value& to_offset, Pointer from,
                 const Value& from_offset, ElementType type, int bytes,
                 const Value& bytes_read);
  void CommitCopies();
  void WaitForCopies(int pending);

  void If(const Value& condition, absl::FunctionRef<void()> body);
  void For(const Value& count, absl::FunctionRef<void(const Value&)> body);
  void While(absl::FunctionRef<Value()> condition,
             absl::FunctionRef<void()> body, bool uniform);
  // Whether `x` was made outside every `If`, `For` and `While` that has ended.
  bool IsVisible(const Value& x) const;

  // These fail under control flow that is not uniform across the block.
  void Barrier();
  Value Match(const Value& x, int bits, ElementType type);
  // The `x` of thread `source` of the same warp. `x` is a 32-bit integer.
  Value Shuffle(const Value& x, const Value& source);
  Value Mma(std::string_view intrinsic, const Value& left, const Value& right,
            const Value& sums);
  // A word from each of `count` matrices of 8 rows of 16 bytes. Thread 8i + r
  // gives the `offset` of row r of matrix i.
  Value LoadMatrices(Pointer base, const Value& offset, ElementType type,
                     int count, bool transposes);

 private:
  struct State;
  std::unique_ptr<State> state_;
  absl::Status status_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_KERNEL_OP_WRITER_H_
