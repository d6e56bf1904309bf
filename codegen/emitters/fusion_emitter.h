#ifndef XLA_GPU_CODEGEN_EMITTERS_FUSION_EMITTER_H_
#define XLA_GPU_CODEGEN_EMITTERS_FUSION_EMITTER_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "codegen/elements/element_emitter.h"
#include "codegen/kernel/kernel_builder.h"
#include "hlo/patterns/heroes.h"

namespace xla_gpu {

// A fusion, and which of its buffers are one.
struct FusionRequest {
  const Instruction* fusion = nullptr;
  // For each operand, the output that overwrites it, or -1.
  std::vector<int> overwritten_by;
  // The other members of its bundle, whose buffers follow its own.
  std::vector<FusionRequest> bundled;
};

// How to run a fusion. Each of its kernels takes the same buffers: the operands
// that are not overwritten, then the outputs, then the scratch arrays.
struct FusionPlan {
  struct Kernel {
    std::string symbol;
    int64_t blocks = 0;
    int threads = 0;
    int64_t dynamic_shared_bytes = 0;  // What its launch must ask for.
  };
  struct Launch {
    int kernel = 0;
    std::vector<int64_t> scalars;
  };
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;
  std::vector<int64_t> scratch_bytes;
};

// Adds the fusion's kernels to `module`, with symbols that start with `symbol`.
absl::StatusOr<FusionPlan> EmitFusion(const FusionRequest& request,
                                      const std::string& symbol,
                                      KernelModule& module);

// `cause`, at the place of `fusion`.
absl::Status CannotCompile(const Instruction& fusion,
                           const absl::Status& cause);

// Requests can be bundled if this is the same for them, and not 0.
int ThreadsInBundle(const FusionRequest& request, const Target& target);
// `EmitFusion` for a request with others bundled.
absl::StatusOr<FusionPlan> EmitBundle(const FusionRequest& request,
                                      const std::string& symbol,
                                      KernelModule& module);

// One kernel of a fusion, while it is being built.
struct FusionKernel {
  struct Output : FusionOutput {
    Array array;
  };

  // Computes all of `chosen` at `at`, and only then stores them, since they may
  // overwrite what they are computed from.
  void WriteOutputs(const std::vector<Output>& chosen, const Index& at);

  KernelBuilder& b;
  ElementEmitter& elements;  // With the fusion's parameters bound.
  std::vector<Array> operands;
  std::vector<Output> outputs;
  std::vector<Array> scratch;
};

// The part of `whole` that `update`, a dynamic-update-slice, overwrites.
Array WindowOf(Array whole, const Instruction& update,
               ElementEmitter& elements);

// What the emitters for all heroes share.
class FusionEmitter {
 public:
  using BuildKernel = absl::FunctionRef<void(FusionKernel&)>;
  using Adopt = std::function<void(int64_t blocks, int threads, BuildKernel)>;

  FusionEmitter(const FusionRequest& request, std::string symbol,
                KernelModule& module);
  // One that hands its kernels to `adopt`, to become parts of another.
  FusionEmitter(const FusionRequest& request, const Target& target,
                Adopt adopt);

  const Instruction& instruction() const { return *request_.fusion; }
  const Computation& body() const { return *request_.fusion->callee(); }
  const Target& target() const { return target_; }

  // The most lanes that divide `extent` and keep accesses to the fusion's large
  // arrays within the target's widest.
  int LanesFor(int64_t extent) const;

  // Returns its place in `FusionKernel::scratch`. Call before adding kernels.
  int AddScratch(ElementType type, int64_t count);

  // Returns the kernel's number for `Launch`.
  int AddKernel(int64_t blocks, int threads, BuildKernel build,
                int scalar_count = 0);
  // A kernel in which a thread takes `lanes` of the positions in [0, count).
  int AddLoopKernel(int64_t count, int lanes,
                    absl::FunctionRef<void(FusionKernel&, const Index&)> build,
                    int scalar_count = 0);
  void Launch(int kernel, std::vector<int64_t> scalars = {});
  // Runs `build` on a kernel that has these as its buffers.
  void BuildOn(KernelBuilder& b, std::span<const Pointer> buffers,
               BuildKernel build) const;

  void Fail(const absl::Status& error) { status_.Update(error); }
  absl::StatusOr<FusionPlan> Finish() &&;

 private:
  const FusionRequest& request_;
  std::string symbol_;
  const Target& target_;
  KernelModule* module_ = nullptr;
  Adopt adopt_;
  std::vector<ElementType> scratch_types_;
  FusionPlan plan_;
  absl::Status status_;
};

// Has the emitter for its hero add the kernels of `fusion`.
absl::StatusOr<FusionPlan> EmitByHero(FusionEmitter& fusion);

// The emitters, one for each `Hero`.
void EmitLoop(FusionEmitter& fusion);
void EmitSmallLoop(FusionEmitter& fusion);
void EmitAttention(FusionEmitter& fusion);
void EmitTranspose(FusionEmitter& fusion, const Instruction& transpose);
void EmitReductions(FusionEmitter& fusion, const Instruction& first_reduce);
void EmitScan(FusionEmitter& fusion, const Instruction& scan);
void EmitProduct(FusionEmitter& fusion);
void EmitScatter(FusionEmitter& fusion, const Instruction& scatter);
void EmitSort(FusionEmitter& fusion, const Instruction& sort);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_FUSION_EMITTER_H_
