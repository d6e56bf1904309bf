#ifndef XLA_GPU_CODEGEN_LOWERING_CHOSEN_NANS_H_
#define XLA_GPU_CODEGEN_LOWERING_CHOSEN_NANS_H_

namespace llvm {
class Module;
}  // namespace llvm

namespace xla_gpu {

// LLVM's back ends turn `x < 0 ? NaN : sqrt(x)` into `sqrt(x)`, whose NaN may
// have the other sign. A total order sees that, and JAX's sorts choose a NaN in
// just this way. So where a module takes square roots, this makes each select
// of a constant NaN one of integers.
//
// Run it after the optimiser, which would change them back.
void KeepChosenNans(llvm::Module& module);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_LOWERING_CHOSEN_NANS_H_
