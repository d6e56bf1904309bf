#ifndef XLA_GPU_BENCHMARKS_DRIVER_PROBES_QUESTIONS_H_
#define XLA_GPU_BENCHMARKS_DRIVER_PROBES_QUESTIONS_H_

#include "benchmarks/driver_probes/gpu.h"

// Each prints its answer. main.cc has the questions in words.
namespace xla_gpu {

// conditionals.cc
void NestedWhile(const Gpu& gpu);
void Switch(const Gpu& gpu);
void UpdateInBody(const Gpu& gpu);

// memory.cc
void KernelAfterRemap(const Gpu& gpu);
void CopyAfterRemap(const Gpu& gpu);
void FillAfterRemap(const Gpu& gpu);
void PartialMappings(const Gpu& gpu);
void ZeroSizes(const Gpu& gpu);

// libraries.cc
void CaptureMatrixProducts(const Gpu& gpu);
void CaptureConvolutions(const Gpu& gpu);

// costs.cc
void MappingCosts(const Gpu& gpu);
void PointerTable(const Gpu& gpu);
void CopyOrRemap(const Gpu& gpu);

}  // namespace xla_gpu

#endif  // XLA_GPU_BENCHMARKS_DRIVER_PROBES_QUESTIONS_H_
