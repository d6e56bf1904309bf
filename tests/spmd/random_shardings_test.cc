// Random programs with random shardings, partitioned and run on all
// devices, against the same programs on one.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <ostream>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/integer_math.h"
#include "base/status_macros.h"
#include "base/test_macros.h"
#include "gtest/gtest.h"
#include "hlo/evaluator/evaluator.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/sharding/marks.h"
#include "hlo/text/printer.h"
#include "passes/rewrite.h"
#include "passes/spmd/test_util.h"
#include "tests/harness.h"
#include "tests/random_program/random_program.h"
#include "xla_gpu/group.h"

namespace xla_gpu {
namespace {

struct Setting {
  std::string name;
  Dims mesh;
  // Whether some shardings have the devices in an order of their own.
  bool mixes_meshes = false;
  uint64_t first_seed = 0;
};

void PrintTo(const Setting& setting, std::ostream* out) {
  *out << setting.name;
}

class Annotator {
 public:
  Annotator(const Setting& setting, uint64_t seed)
      : setting_(setting), random_(seed) {}

  void Annotate(Module& module) {
    module.set_annotations(
        {{"num_partitions", std::to_string(Product(setting_.mesh))}});
    for (const Routine& routine : RoutinesOf(module)) {
      for (Instruction* x : routine.computation->instructions()) {
        const bool is_port =
            routine.computation == module.entry() &&
            (x->opcode() == Opcode::kParameter || x == module.entry()->root());
        if (x->shape().leaf_count() == 0 || OneIn(5) == is_port) continue;
        std::vector<Sharding> leaves;
        for (const Shape& leaf : x->shape().Leaves()) {
          leaves.push_back(Draw(leaf));
        }
        x->SetAnnotation(
            kShardingAnnotation,
            (x->shape().is_tuple() ? Sharding::Tuple(leaves) : leaves[0])
                .ToString());
      }
    }
  }

 private:
  int64_t Below(int64_t limit) { return random_() % limit; }
  bool OneIn(int64_t count) { return Below(count) == 0; }

  Dims Shuffled(int64_t count) {
    Dims order = AllDims(count);
    for (int64_t i = 1; i < count; ++i)
      std::swap(order[i], order[Below(i + 1)]);
    return order;
  }

  Sharding Draw(const Shape& shape) {
    const Dims& mesh = setting_.mesh;
    if (OneIn(12)) return {Sharding::Kind::kUnknown};
    if (OneIn(30)) {
      return {.kind = Sharding::Kind::kMaximal,
              .devices = {Below(Product(mesh))}};
    }
    // Each axis goes to a dimension, mostly one that it divides, or to none.
    Dims tiles(shape.rank(), 1);
    Dims dimension_of(mesh.size(), shape.rank());
    Dims axes = Shuffled(mesh.size());
    for (const int64_t axis : axes) {
      for (const int64_t d : Shuffled(OneIn(6) ? 0 : shape.rank())) {
        if (shape.dim(d) % (tiles[d] * mesh[axis]) != 0 && !OneIn(12)) continue;
        tiles[d] *= mesh[axis];
        dimension_of[axis] = d;
        break;
      }
    }
    std::ranges::stable_sort(axes, {},
                             [&](int64_t axis) { return dimension_of[axis]; });
    const Dims steps = RowMajorStrides(Pick(mesh, axes));
    const Dims strides = Pick(RowMajorStrides(mesh), axes);
    Dims devices(Product(mesh));
    for (int64_t i = 0; i < std::ssize(devices); ++i) {
      for (size_t a = 0; a < axes.size(); ++a) {
        devices[i] += i / steps[a] % mesh[axes[a]] * strides[a];
      }
    }
    if (setting_.mixes_meshes && OneIn(3)) devices = Shuffled(devices.size());
    return Sharding::Tiled(tiles, 1, 1, devices);
  }

  const Setting& setting_;
  std::mt19937_64 random_;
};

// It means nothing in a program over whole arrays.
Instruction* WithoutPartitionId(Instruction& x) {
  if (x.opcode() != Opcode::kPartitionId) return nullptr;
  return HloBuilder(x).Constant(Literal(x.shape()));
}

absl::StatusOr<std::vector<Literal>> RunOnHostDevices(
    const Module& module, std::span<const std::vector<Literal>> arguments) {
  std::vector<Client> clients;
  std::vector<std::vector<Buffer>> inputs;
  for (const std::vector<Literal>& own : arguments) {
    ASSIGN_OR_RETURN(Client client, Client::Open({.device = "host"}));
    ASSIGN_OR_RETURN(inputs.emplace_back(), UploadArrays(client, own));
    clients.push_back(std::move(client));
  }
  ASSIGN_OR_RETURN(const Group group, Group::Create(std::move(clients)));
  ASSIGN_OR_RETURN(const GroupExecutable executable, group.Compile(module));
  ASSIGN_OR_RETURN(const auto outputs, executable.Run(inputs));
  std::vector<Literal> results;
  for (const std::vector<Buffer>& own : outputs) {
    ASSIGN_OR_RETURN(results.emplace_back(),
                     DownloadArrays(module.entry()->root()->shape(), own));
  }
  return results;
}

class RandomShardingsTest : public testing::TestWithParam<Setting> {
 protected:
  // --gtest_random_seed picks other programs.
  static void Check(uint64_t count, RunOnDevices run) {
    const uint64_t first =
        GetParam().first_seed + GTEST_FLAG_GET(random_seed) * count;
    uint64_t communicating = 0;
    for (uint64_t seed = first; seed < first + count; ++seed) {
      const std::unique_ptr<Module> module = GenerateProgram(seed);
      const std::vector<Literal> arguments = GenerateArguments(*module, seed);
      ASSERT_OK_AND_ASSIGN(const Literal expected,
                           Evaluate(*module, arguments));
      RewriteInstructions(*module, WithoutPartitionId);
      Annotator(GetParam(), seed).Annotate(*module);
      SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + PrintHlo(*module));
      ASSERT_OK_AND_ASSIGN(const Partitioned outcome, PartitionCopyOf(*module));
      EXPECT_TRUE(GivesTilesOf(expected, *outcome.module, arguments,
                               /*is_exact=*/true, run));
      communicating += !outcome.Collectives().empty();
    }
    EXPECT_GT(communicating, count / 2);
  }
};

TEST_P(RandomShardingsTest, EvaluateOnAllDevicesAsOnOne) {
  Check(120, EvaluateOnDevices);
}

TEST_P(RandomShardingsTest, CompileAndRunOnAllDevicesAsOnOne) {
  Check(6, RunOnHostDevices);
}

INSTANTIATE_TEST_SUITE_P(
    Meshes, RandomShardingsTest,
    testing::Values(Setting{"Two", {2}, false, 0},
                    Setting{"Four", {4}, false, 100'000},
                    Setting{"TwoByTwo", {2, 2}, false, 200'000},
                    Setting{"ThreeByTwo", {3, 2}, false, 300'000},
                    Setting{"MixedOrders", {2, 2}, true, 400'000}),
    [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace xla_gpu
