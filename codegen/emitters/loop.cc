// Kernels whose threads work alone, each on one vector of the result.

#include "codegen/emitters/fusion_emitter.h"

namespace xla_gpu {

void EmitLoop(FusionEmitter& fusion) {
  const int64_t count =
      fusion.body().root()->shape().Leaves()[0].element_count();
  fusion.Launch(fusion.AddLoopKernel(count, fusion.LanesFor(count),
                                     [](FusionKernel& kernel, const Index& at) {
                                       kernel.WriteOutputs(kernel.outputs, at);
                                     }));
}

// The output already holds the operand, so only the update is written.
void EmitUpdateSlice(FusionEmitter& fusion, const Instruction& update) {
  const Shape& window = update.operand(1)->shape();
  const int64_t count = window.element_count();
  fusion.Launch(fusion.AddLoopKernel(
      count, fusion.LanesFor(count),
      [&](FusionKernel& kernel, const Index& at) {
        const Coordinates start = kernel.elements.WindowStart(
            update.operands().subspan(2), update.shape(), window.dims());
        const Dims& sizes = update.shape().dims();
        const Index position = Linearize(start, sizes) +
                               Linearize(Delinearize(at, window.dims()), sizes);
        kernel.b.Store(kernel.outputs[0].array, position,
                       kernel.elements.Emit(update.operand(1), at));
      }));
}

}  // namespace xla_gpu
