#include "codegen/emitters/products/contraction.h"

#include <algorithm>
#include <utility>

#include "base/integer_math.h"
#include "base/status_macros.h"
#include "codegen/elements/convolution.h"
#include "codegen/kernel/float_formats.h"
#include "hlo/patterns/contraction.h"
#include "hlo/patterns/problems.h"
#include "target/contraction_config.h"
#include "target/contraction_tiles.h"

namespace xla_gpu {
namespace {

// The blocks that run together cover about a square of the result if they go
// down this many tiles before they move right. They then share both factors in
// the cache.
constexpr int64_t kTilesInBand = 16;

void DescribeDots(Contraction& contraction) {
  const Instruction* first = contraction.products[0];
  contraction.left.locate = [first](KernelBuilder&, const Index& batch,
                                    const Index& row, const Index& step) {
    return FactorElement{Linearize(Coordinates{batch, row, step},
                                   first->operand(0)->shape().dims())};
  };
  for (Factor& right : contraction.rights) {
    right.locate = [first](KernelBuilder&, const Index& batch,
                           const Index& column, const Index& step) {
      return FactorElement{Linearize(Coordinates{batch, step, column},
                                     first->operand(1)->shape().dims())};
    };
  }
  contraction.position = [first](const Index& batch, const Index& row,
                                 const Index& column) {
    return Linearize(Coordinates{batch, row, column}, first->shape().dims());
  };
}

void DescribeConvolution(Contraction& contraction) {
  const Instruction& convolution = *contraction.products[0];
  const ConvolutionAsProduct view(convolution);
  contraction.left.locate = [view, &convolution](
                                KernelBuilder& b, const Index& group,
                                const Index& row, const Index& step) {
    const Place place = view.InputPlace(b, group, row, step);
    return FactorElement{
        Linearize(place.coordinates, convolution.operand(0)->shape().dims()),
        place.exists};
  };
  contraction.rights[0].locate = [view](KernelBuilder&, const Index& group,
                                        const Index& column,
                                        const Index& step) {
    return FactorElement{view.FilterPosition(group, step, column)};
  };
  contraction.position = [view](const Index& group, const Index& row,
                                const Index& column) {
    return view.OutputPosition(group, row, column);
  };
  contraction.rows_are_minor =
      convolution.attrs<ConvolutionAttrs>().dim_labels.output_feature !=
      convolution.shape().rank() - 1;
}

// The row and the column of tile `number`, in bands of `height` rows.
Coordinates TileInBands(KernelBuilder& b, const Index& number, int64_t height,
                        const ContractionGrid& grid) {
  const int64_t in_band = height * grid.column_tiles;
  const Index top = number / in_band * height;
  const Index within = number % in_band;
  if (grid.row_tiles % height == 0) {
    return {top + within % height, within / height};
  }
  const Value rows = Min(b.Compute(grid.row_tiles - top), height);
  return {b.AsIndex(b.Compute(top) + b.Compute(within) % rows, grid.row_tiles),
          b.AsIndex(b.Compute(within) / rows, grid.column_tiles)};
}

void RunEpilogue(FusionKernel& kernel, const Contraction& contraction,
                 const Index& at, const Values& sums, ElementType type) {
  const ElementType result = contraction.problem.result;
  for (size_t i = 0; i < sums.size(); ++i) {
    kernel.elements.Bind(
        contraction.products[i],
        Values{type == result ? sums[i]
                              : Convert(sums[i], result, kernel.b.target())});
  }
  kernel.WriteOutputs(kernel.outputs, at);
}

int64_t ResultCount(const Contraction& contraction) {
  return contraction.products[0]->shape().element_count();
}

// Adds up the parts of a split product in their order, and finishes it.
void AddParts(FusionKernel& kernel, const Contraction& contraction,
              const Index& at) {
  Variables totals(Values(kernel.scratch.size(),
                          kernel.b.FromBits(kernel.scratch[0].type, 0)),
                   at.lanes());
  kernel.b.For(contraction.config.split, [&](const Index& part) {
    Values sums = totals.Get();
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = sums[i] + kernel.b.Load(kernel.scratch[i],
                                        part * ResultCount(contraction) + at);
    }
    totals.Set(sums);
  });
  RunEpilogue(kernel, contraction, at, totals.Get(), kernel.scratch[0].type);
}

absl::StatusOr<LoweringConfig> ConfigOf(const FusionEmitter& fusion,
                                        const KernelProblem& problem) {
  ASSIGN_OR_RETURN(LoweringConfig given,
                   ParseConfig(ConfigTextOf(fusion.instruction())));
  return CompleteContractionConfig(problem, std::move(given), fusion.target());
}

}  // namespace

FactorElement Factor::At(KernelBuilder& b, const Index& batch,
                         const Index& outer, const Index& step) const {
  FactorElement element =
      locate(b, batch, Confine(outer, outer_size), Confine(step, depth));
  element.exists = Both(element.exists, b.InRange(step, depth));
  return element;
}

Contraction::Contraction(const Instruction& fusion,
                         const KernelProblem& problem, LoweringConfig config)
    : problem(problem),
      config(std::move(config)),
      products(ProductsOf(fusion)),
      left{products[0]->operand(0), problem.m, problem.k,
           problem.left_k_is_minor} {
  for (const Instruction* product : products) {
    rights.push_back(
        {product->operand(1), problem.n, problem.k, problem.right_k_is_minor});
  }
  if (problem.is_convolution) {
    DescribeConvolution(*this);
  } else {
    DescribeDots(*this);
  }
}

int64_t Contraction::blocks() const {
  const ContractionGrid grid(problem, config);
  return problem.batch * config.split * grid.row_tiles * grid.column_tiles;
}

int Contraction::threads(const Target& target) const {
  return config.subgroups_m * config.subgroups_n * target.warp_size;
}

BlockWork Contraction::WorkOfBlock(KernelBuilder& b) const {
  const ContractionGrid grid(problem, config);
  const Coordinates block = Delinearize(
      b.block(),
      Dims{problem.batch, config.split, grid.row_tiles * grid.column_tiles});
  // A CPU runs a stretch of blocks in order, and keeps the right factor's tile.
  const Coordinates tile =
      TileInBands(b, block[2],
                  b.threads() == 1 || grid.column_tiles == 1
                      ? grid.row_tiles
                      : std::min(kTilesInBand, grid.row_tiles),
                  grid);
  return {.batch = block[0],
          .first_row = tile[0] * config.tile_m,
          .first_column = tile[1] * config.tile_n,
          .part = block[1],
          .first_depth = block[1] * (grid.steps * config.reduction_tile),
          .steps = grid.steps};
}

Coordinates Contraction::PlaceOfWarp(KernelBuilder& b) const {
  const Index warp = b.thread() / b.target().warp_size;
  if (config.basis == LoweringConfig::Basis::kRowMajor) {
    return {warp / config.subgroups_n, warp % config.subgroups_n};
  }
  return {warp % config.subgroups_m, warp / config.subgroups_m};
}

void Contraction::Write(FusionKernel& kernel, const BlockWork& work,
                        const Index& row, const Index& column,
                        const Values& sums, ElementType type) const {
  const Index at = position(work.batch, row, column);
  if (config.split == 1) return RunEpilogue(kernel, *this, at, sums, type);
  for (size_t i = 0; i < sums.size(); ++i) {
    kernel.b.Store(kernel.scratch[i], work.part * ResultCount(*this) + at,
                   Cast(sums[i], kernel.scratch[i].type));
  }
}

void EmitProduct(FusionEmitter& fusion) {
  const KernelProblem problem = ContractionProblemOf(fusion.instruction());
  absl::StatusOr<LoweringConfig> config = ConfigOf(fusion, problem);
  if (!config.ok()) return fusion.Fail(config.status());
  const Contraction contraction(fusion.instruction(), problem,
                                *std::move(config));
  const int split = contraction.config.split;
  const int64_t count = ResultCount(contraction);
  for (int i = 0; split > 1 && i < problem.products; ++i) {
    fusion.AddScratch(SumTypeOf(problem), split * count);
  }

  const MmaIntrinsic* intrinsic =
      FindIntrinsic(fusion.target(), contraction.config.intrinsic);
  fusion.Launch(fusion.AddKernel(
      contraction.blocks(), contraction.threads(fusion.target()),
      [&](FusionKernel& kernel) {
        if (intrinsic == nullptr) {
          MultiplyPlainly(fusion, kernel, contraction);
        } else {
          MultiplyByIntrinsic(fusion, kernel, contraction, *intrinsic);
        }
      }));
  if (split == 1) return;
  const int lanes = std::min(fusion.LanesFor(count),
                             PlainTiles::WidestLanes(problem, fusion.target()));
  fusion.Launch(fusion.AddLoopKernel(
      count, lanes, [&](FusionKernel& kernel, const Index& at) {
        AddParts(kernel, contraction, at);
      }));
}

}  // namespace xla_gpu
