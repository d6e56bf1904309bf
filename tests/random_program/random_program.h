#ifndef XLA_GPU_TESTS_RANDOM_PROGRAM_RANDOM_PROGRAM_H_
#define XLA_GPU_TESTS_RANDOM_PROGRAM_RANDOM_PROGRAM_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "hlo/literal.h"
#include "hlo/module.h"
#include "tests/random_program/leeway.h"

namespace xla_gpu {

// A valid program of about 5 to 40 operations, with several results, drawn from
// the executable operations, their attributes and the element types.
//
// Its results on `GenerateArguments` do not depend on how sums are grouped, on
// fused multiply-add or on TF32, so `CompareExactly` can judge a compiler:
// floats that reach sums and products are small integers, combiners commute,
// and there are no transcendental functions.
std::unique_ptr<Module> GenerateProgram(uint64_t seed);

struct RandomProgram {
  std::unique_ptr<Module> module;
  std::vector<Leeway> leeways;  // For each array of the result.
};

// The same with every operation that can run, for `devices` replicas. NaN,
// infinities and -0 reach its sums, products and sort keys too.
//
// Most results are still exact. A math function, an FFT and the output of
// batch-norm-training are results of their own, each with a leeway.
RandomProgram GenerateFullProgram(uint64_t seed, int64_t devices = 1);

// `module` must come from one of the above, whose parameters' names say which
// values they may take.
std::vector<Literal> GenerateArguments(const Module& module, uint64_t seed);

// Whether `results` are the evaluator's on `arguments`. Both are by device.
absl::Status CheckResults(const RandomProgram& program,
                          std::span<const std::vector<Literal>> arguments,
                          std::span<const Literal> results);

}  // namespace xla_gpu

#endif  // XLA_GPU_TESTS_RANDOM_PROGRAM_RANDOM_PROGRAM_H_
