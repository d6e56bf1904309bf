#include "thunks/dependencies.h"

#include <algorithm>
#include <bitset>
#include <random>
#include <utility>

#include "gtest/gtest.h"
#include "thunks/basic_thunks.h"
#include "thunks/control_thunks.h"

namespace xla_gpu {
namespace {

using Uses = std::vector<BufferUse>;
using Edges = std::vector<std::vector<int64_t>>;

BufferUse Read(int64_t offset, int64_t size = 1) {
  return {{.offset = offset, .size = size}};
}
BufferUse Write(int64_t offset, int64_t size = 1) {
  return {{.offset = offset, .size = size}, /*writes=*/true};
}

ThunkSequence Kernels(const std::vector<Uses>& uses) {
  ThunkSequence thunks;
  for (const Uses& buffers : uses) {
    thunks.push_back(
        std::make_unique<KernelThunk>("k", KernelLaunch{0, 1, 1, buffers}));
  }
  return thunks;
}

Edges EdgesOf(const std::vector<Uses>& uses) {
  return FindDependencies(Kernels(uses));
}

TEST(DependenciesTest, ReadersFollowTheWriterAndPrecedeTheNextOne) {
  EXPECT_EQ(EdgesOf({{Write(0)}, {Read(0)}, {Read(0)}, {Write(0)}}),
            (Edges{{}, {0}, {0}, {1, 2}}));
}

TEST(DependenciesTest, OnlySharedBytesMakeAnEdge) {
  BufferUse result = Write(0, 8);
  result.slice.kind = BufferSlice::Kind::kResult;
  EXPECT_EQ(EdgesOf({{Write(0, 4)},
                     {Write(4, 4)},
                     {result},
                     {Write(2, 0)},
                     {Read(3, 2)}}),
            (Edges{{}, {}, {}, {}, {0, 1}}));
}

TEST(DependenciesTest, ALoopUsesWhatItsBodyUses) {
  ThunkSequence thunks = Kernels({{Write(8)}, {Write(9)}});
  thunks.push_back(
      std::make_unique<WhileThunk>("loop", Read(0).slice, Kernels({{Write(0)}}),
                                   Kernels({{Read(8), Write(20)}})));
  thunks.push_back(std::move(Kernels({{Read(20)}})[0]));
  EXPECT_EQ(FindDependencies(thunks), (Edges{{}, {}, {0}, {2}}));
}

bool Conflict(const Uses& first, const Uses& second) {
  for (const BufferUse& a : first) {
    for (const BufferUse& b : second) {
      if ((a.writes || b.writes) &&
          a.slice.offset < b.slice.offset + b.slice.size &&
          b.slice.offset < a.slice.offset + a.slice.size) {
        return true;
      }
    }
  }
  return false;
}

TEST(DependenciesTest, RandomGraphsOrderEveryConflictWithNoSpareEdge) {
  constexpr int kThunks = 300;
  std::mt19937 random(1);
  for (int bytes : {10, 100, 1000, 10'000}) {
    std::vector<Uses> uses(kThunks);
    for (Uses& buffers : uses) {
      for (int n = 1 + random() % 3; n > 0; --n) {
        buffers.push_back(Read(
            random() % bytes, 1 + random() % (random() % 40 == 0 ? bytes : 8)));
        buffers.back().writes = random() % 3 == 0;
      }
    }
    const Edges edges = EdgesOf(uses);
    std::vector<std::bitset<kThunks>> ancestors(kThunks);
    for (int i = 0; i < kThunks; ++i) {
      for (int64_t earlier : edges[i]) ancestors[i] |= ancestors[earlier];
      for (int64_t earlier : edges[i]) {
        ASSERT_FALSE(ancestors[i][earlier]) << earlier << " -> " << i;
        ancestors[i].set(earlier);
      }
      for (int j = 0; j < i; ++j) {
        ASSERT_TRUE(ancestors[i][j] || !Conflict(uses[j], uses[i]));
      }
    }
  }
}

TEST(DependenciesTest, AHundredThousandThunksHaveFewEdges) {
  // Taken pair by pair, these would have billions.
  constexpr int kHalf = 50'000;
  std::vector<Uses> uses(2 * kHalf, {Read(0, kHalf)});
  for (int i = 0; i < kHalf; ++i) uses[i] = {Write(i)};
  int64_t total = 0;
  for (const auto& edges : EdgesOf(uses)) total += edges.size();
  EXPECT_LE(total, 2 * kHalf + kMaxConcurrentThunks);
}

}  // namespace
}  // namespace xla_gpu
