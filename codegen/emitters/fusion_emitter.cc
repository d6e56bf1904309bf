#include "codegen/emitters/fusion_emitter.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/integer_math.h"
#include "hlo/module.h"
#include "hlo/patterns/bundles.h"

namespace xla_gpu {
namespace {

constexpr int kMostLanes = 16;
// Arrays this many times smaller than the largest do not limit the lanes.
constexpr int64_t kNegligibleRatio = 8;

}  // namespace

Array WindowOf(Array whole, const Instruction& update,
               ElementEmitter& elements) {
  const Dims& sizes = update.shape().dims();
  const Dims& window = update.operand(1)->shape().dims();
  const Index start =
      Linearize(elements.WindowStart(update.operands().subspan(2),
                                     update.shape(), window),
                sizes);
  whole.window = [start, &sizes, &window](const Index& at) {
    return start + Linearize(Delinearize(at, window), sizes);
  };
  return whole;
}

void FusionKernel::WriteOutputs(const std::vector<Output>& chosen,
                                const Index& at) {
  Values values;
  for (const Output& output : chosen) {
    values.push_back(elements.EmitLeaves(output.instruction, at)[output.leaf]);
  }
  for (size_t i = 0; i < chosen.size(); ++i) {
    b.Store(chosen[i].array, at, values[i]);
  }
}

FusionEmitter::FusionEmitter(const FusionRequest& request, std::string symbol,
                             KernelModule& module)
    : request_(request),
      symbol_(std::move(symbol)),
      target_(module.target()),
      module_(&module) {}

FusionEmitter::FusionEmitter(const FusionRequest& request, const Target& target,
                             Adopt adopt)
    : request_(request), target_(target), adopt_(std::move(adopt)) {}

int FusionEmitter::LanesFor(int64_t extent) const {
  std::vector<Shape> arrays = request_.fusion->shape().Leaves();
  for (const Instruction* operand : request_.fusion->operands()) {
    arrays.push_back(operand->shape());
  }
  const int64_t largest =
      std::ranges::max(arrays, {}, &Shape::element_count).element_count();
  int lanes = kMostLanes;
  for (const Shape& array : arrays) {
    if (array.element_count() >= largest / kNegligibleRatio) {
      lanes = std::min(lanes, target().vector_bytes / ByteWidth(array.type()));
    }
  }
  return std::gcd(lanes, extent);
}

int FusionEmitter::AddScratch(ElementType type, int64_t count) {
  scratch_types_.push_back(type);
  plan_.scratch_bytes.push_back(count * ByteWidth(type));
  return scratch_types_.size() - 1;
}

int FusionEmitter::AddKernel(int64_t blocks, int threads, BuildKernel build,
                             int scalar_count) {
  const int number = plan_.kernels.size();
  const int first_output = std::ranges::count(request_.overwritten_by, -1);
  KernelSignature signature{
      .name = number == 0 ? symbol_ : absl::StrCat(symbol_, "_step", number),
      .blocks = blocks,
      .threads = threads,
      .buffer_is_written = std::vector<bool>(first_output, false),
      .scalar_count = scalar_count};
  signature.buffer_is_written.resize(first_output +
                                         request_.fusion->shape().leaf_count() +
                                         scratch_types_.size(),
                                     true);
  plan_.kernels.push_back({signature.name, blocks, threads});
  // Blocks of one thread are the trips of a loop, which may be any number.
  const bool has_grid = target().threads_per_block > 1;
  if ((has_grid && blocks > std::numeric_limits<int32_t>::max()) ||
      signature.buffer_is_written.size() + scalar_count >
          kMostKernelArguments) {
    status_.Update(absl::ResourceExhaustedError(absl::StrCat(
        "its kernel would have ", blocks, " blocks and ",
        signature.buffer_is_written.size(),
        " buffers, but the limits are 2^31 - 1 and ", kMostKernelArguments,
        ". Split it into smaller operations.")));
    return number;
  }

  if (adopt_) {
    adopt_(blocks, threads, build);
    return number;
  }

  KernelBuilder b(*module_, signature);
  std::vector<Pointer> buffers(signature.buffer_is_written.size());
  for (size_t i = 0; i < buffers.size(); ++i)
    buffers[i] = b.Argument(i, ElementType::kU8).start;
  BuildOn(b, buffers, build);
  plan_.kernels[number].dynamic_shared_bytes = b.dynamic_shared_bytes();
  status_.Update(b.status());
  return number;
}

void FusionEmitter::BuildOn(KernelBuilder& b, std::span<const Pointer> buffers,
                            BuildKernel build) const {
  const std::vector<FusionOutput> outputs = OutputsOf(*request_.fusion);
  const std::vector<Shape> output_shapes = request_.fusion->shape().Leaves();
  const int first_output = std::ranges::count(request_.overwritten_by, -1);
  ElementEmitter elements(b, body());
  FusionKernel kernel{b, elements};
  int argument = 0;
  for (size_t i = 0; i < body().parameters().size(); ++i) {
    const int output = request_.overwritten_by[i];
    const Array array = {
        buffers[output < 0 ? argument++ : first_output + output],
        body().parameter(i)->shape().type()};
    kernel.operands.push_back(array);
    elements.Bind(body().parameter(i), [&b, array](const Index& at) {
      return Values{b.Load(array, at)};
    });
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Array array = {buffers[argument++], output_shapes[i].type()};
    const Instruction* update = outputs[i].update;
    kernel.outputs.push_back(
        {outputs[i],
         update == nullptr ? array : WindowOf(array, *update, elements)});
  }
  for (const ElementType type : scratch_types_) {
    kernel.scratch.push_back({buffers[argument++], type});
  }
  build(kernel);
}

int FusionEmitter::AddLoopKernel(
    int64_t count, int lanes,
    absl::FunctionRef<void(FusionKernel&, const Index&)> build,
    int scalar_count) {
  const int64_t vectors = count / lanes;
  const int threads = std::min<int64_t>(target().threads_per_block, vectors);
  return AddKernel(
      CeilDiv(vectors, threads), threads,
      [&](FusionKernel& kernel) {
        KernelBuilder& b = kernel.b;
        b.IfBelow(b.block() * threads + b.thread(), vectors,
                  [&](const Index& vector) {
                    build(kernel, b.Lanes(vector, lanes));
                  });
      },
      scalar_count);
}

void FusionEmitter::Launch(int kernel, std::vector<int64_t> scalars) {
  plan_.launches.push_back({kernel, std::move(scalars)});
}

absl::StatusOr<FusionPlan> FusionEmitter::Finish() && {
  if (status_.ok()) return std::move(plan_);
  return CannotCompile(*request_.fusion, status_);
}

absl::Status CannotCompile(const Instruction& fusion,
                           const absl::Status& cause) {
  // An unimplemented operation has named its own place already.
  if (absl::IsUnimplemented(cause)) return cause;
  return ErrorAt(
      fusion, absl::StrCat("cannot compile this operation: ", cause.message()),
      cause.code());
}

absl::StatusOr<FusionPlan> EmitFusion(const FusionRequest& request,
                                      const std::string& symbol,
                                      KernelModule& module) {
  if (!request.bundled.empty()) return EmitBundle(request, symbol, module);
  FusionEmitter fusion(request, symbol, module);
  return EmitByHero(fusion);
}

absl::StatusOr<FusionPlan> EmitByHero(FusionEmitter& fusion) {
  for (const Instruction* instruction : fusion.body().instructions()) {
    if (instruction->shape().byte_size() == 0) {
      return ErrorAt(*instruction, "an empty array reached a kernel",
                     absl::StatusCode::kInternal);
    }
  }
  const Instruction* hero = FindHero(fusion.instruction());
  switch (hero == nullptr ? Hero::kNone : HeroOf(*hero)) {
    case Hero::kNone:
    case Hero::kUpdateSlice:
      EmitLoop(fusion);
      break;
    case Hero::kTranspose:
      EmitTranspose(fusion, *hero);
      break;
    case Hero::kReduce:
      EmitReductions(fusion, *hero);
      break;
    case Hero::kScan:
      EmitScan(fusion, *hero);
      break;
    case Hero::kProduct:
      EmitProduct(fusion);
      break;
    case Hero::kLoop:
      EmitSmallLoop(fusion);
      break;
    case Hero::kAttention:
      EmitAttention(fusion);
      break;
    case Hero::kScatter:
      EmitScatter(fusion, *hero);
      break;
    case Hero::kSort:
      EmitSort(fusion, *hero);
      break;
  }
  return std::move(fusion).Finish();
}

}  // namespace xla_gpu
