#include "tools/tuner/test_bed.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "hlo/data/compare.h"
#include "hlo/data/random_literal.h"
#include "hlo/evaluator/evaluator.h"
#include "hlo/patterns/problems.h"
#include "runtime/byte_size.h"
#include "runtime/host/system_memory.h"
#include "tools/download.h"

namespace xla_gpu {
namespace {

// Multiply-adds, and elements, that take the evaluator about a second.
constexpr double kMostEvaluatedProducts = 1 << 27;
constexpr int64_t kMostEvaluatedElements = 1 << 24;
constexpr int kTf32MantissaBits = 10;

// A module whose entry is `fusion` alone, without its config.
std::unique_ptr<Module> Isolate(const Instruction& fusion) {
  std::unique_ptr<Module> module = fusion.parent()->parent()->Clone();
  const std::vector<Computation*> all = module->Computations();
  Computation* body =
      *std::ranges::find(all, fusion.callee()->name(), &Computation::name);
  Computation* entry = module->AddComputation("alone");
  std::vector<Instruction*> parameters;
  for (const Instruction* parameter : body->parameters()) {
    parameters.push_back(entry->AddParameter(parameter->shape()));
  }
  Instruction* call = entry->AddClone(fusion, parameters);
  call->set_callee(0, body);
  call->set_shape(body->root()->shape());
  call->set_annotations({});
  entry->set_root(call);
  module->set_entry(entry);
  module->set_aliases({});
  module->set_annotations({});
  module->RemoveUnreachableComputations();
  return module;
}

bool SuitsEvaluator(const Instruction& fusion, const KernelProblem& problem) {
  int64_t elements = 0;
  for (const Instruction* x : fusion.callee()->instructions()) {
    if (x->shape().is_array()) elements += x->shape().element_count();
  }
  return elements <= kMostEvaluatedElements &&
         1.0 * problem.batch * problem.m * problem.n * problem.products *
                 (problem.k + problem.value_width) <=
             kMostEvaluatedProducts;
}

// How far, in the Euclidean norm, configs may move a result of type `result` by
// grouping and rounding otherwise.
double AllowedError(const KernelProblem& problem, ElementType result) {
  const auto two_units = [](int mantissa_bits) {
    return std::ldexp(2, -mantissa_bits);
  };
  const auto of_type = [&](ElementType type) -> double {
    if (!IsFloat(type) || !IsComputable(type)) return 0;
    if (type == ElementType::kF64) return 1e-10;
    return std::max(1e-4, two_units(FormatOf(type).mantissa_bits));
  };
  double allowed = std::max(of_type(result), of_type(problem.result));
  // Attention rounds its weights to the type of its values.
  if (problem.kind == KernelProblem::Kind::kAttention) {
    allowed = std::max(allowed, of_type(problem.right));
  }
  if (problem.allows_tf32 && problem.left == ElementType::kF32) {
    allowed = std::max(allowed, two_units(kTf32MantissaBits));
  }
  return allowed;
}

}  // namespace

Options WithoutLibraries(Options options) {
  options.matmul_library = options.convolution_library = "never";
  return options;
}

TestBed::TestBed(Client client, Options options, const KernelProblem& problem)
    : client_(std::move(client)),
      options_(std::move(options)),
      problem_(problem) {}

absl::StatusOr<TestBed> TestBed::Create(const Client& client,
                                        const Options& options,
                                        const Module& whole,
                                        const Instruction& fusion,
                                        const KernelProblem& problem) {
  TestBed bed(client, options, problem);
  bed.module_ = Isolate(fusion);
  const auto kernels =
      MatchKernels(*bed.module_, client.target(), WithoutLibraries(options));
  const bool runs_alone =
      kernels.ok() &&
      std::ranges::count(*kernels, problem, &TunableKernel::problem) != 0;
  if (!runs_alone) bed.module_ = whole.Clone();
  RETURN_IF_ERROR(bed.Prepare(runs_alone && SuitsEvaluator(fusion, problem)));
  return bed;
}

absl::StatusOr<Executable> TestBed::Compile(
    const LoweringConfig& config) const {
  Options options = options_;
  absl::StrAppend(&options.tuning_rules, "\n",
                  SpecToString({{TuningRule::Exactly(
                      "candidate", problem_, config, client_.target())}}));
  return client_.Compile(*module_, options);
}

absl::StatusOr<std::vector<Literal>> TestBed::ResultsOf(
    const Executable& executable) const {
  ASSIGN_OR_RETURN(const std::vector<Buffer> buffers,
                   executable.Run(arguments_));
  return Download(buffers);
}

absl::Status TestBed::Prepare(bool evaluate) {
  ASSIGN_OR_RETURN(const Executable untuned, Compile({}));
  std::mt19937_64 random(options_.seed);
  std::vector<Literal> inputs;
  for (const Shape& shape : untuned.info().argument_shapes) {
    if (shape.byte_size() > AvailableSystemMemory()) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "its argument ", shape.ToString(), " takes ",
          ReadableBytes(shape.byte_size()),
          ", which is more than the host has free. Use smaller arrays."));
    }
    const Literal input = RandomArgument(shape, random);
    ASSIGN_OR_RETURN(Buffer buffer, client_.Upload(input));
    arguments_.push_back(std::move(buffer));
    if (evaluate) inputs.push_back(input);
  }
  if (evaluate) {
    ASSIGN_OR_RETURN(const Literal result, Evaluate(*module_, inputs));
    expected_ = result.Leaves();
    reference_ = "the evaluator's";
  } else {
    ASSIGN_OR_RETURN(expected_, ResultsOf(untuned));
    reference_ = "that of the compiler's own choice";
  }
  return absl::OkStatus();
}

absl::Status TestBed::Check(const Executable& executable) const {
  ASSIGN_OR_RETURN(const std::vector<Literal> results, ResultsOf(executable));
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] == expected_[i]) continue;
    const double error = RelativeError(results[i], expected_[i]);
    const double allowed = AllowedError(problem_, results[i].shape().type());
    if (error > allowed) {
      return absl::DataLossError(absl::StrFormat(
          "result %d differs from %s by %.1e, but %.1e is allowed.", i,
          reference_, error, allowed));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<double> TestBed::Time(const LoweringConfig& config,
                                     int64_t samples, double hopeless) const {
  ASSIGN_OR_RETURN(const Executable executable, Compile(config));
  if (config.library &&
      !absl::StrContains(executable.OptimizedHlo(),
                         absl::StrCat(kConfigAnnotation, "=\"library"))) {
    return absl::NotFoundError("the library is missing, or declines.");
  }
  // This also warms the kernel up.
  RETURN_IF_ERROR(Check(executable));
  double least = std::numeric_limits<double>::infinity();
  for (int64_t sample = 0; sample < samples; ++sample) {
    std::vector<ThunkTime> times;
    RETURN_IF_ERROR(
        executable.Run(arguments_, {.thunk_times = &times}).status());
    double seconds = 0;
    for (const ThunkTime& time : times) {
      if (time.enclosing < 0) seconds += time.seconds;
    }
    least = std::min(least, seconds);
    if (sample > 0 && least > hopeless) break;
  }
  return least;
}

}  // namespace xla_gpu
