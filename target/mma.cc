#include "target/mma.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "target/compute_capability.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using Place = FragmentLayout::Place;
using Steps = std::vector<Place>;
using Table = std::vector<MmaIntrinsic>;

constexpr int kWordBytes = 4;
constexpr int kWideBytes = 16;

// `first`, 2 `first`, ... below `end`.
Steps Rows(int first, int end) {
  Steps steps;
  for (int row = first; row < end; row *= 2) steps.push_back({.row = row});
  return steps;
}

Steps Columns(int first, int end) {
  Steps steps = Rows(first, end);
  for (Place& step : steps) std::swap(step.row, step.column);
  return steps;
}

Steps operator+(Steps a, const Steps& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

struct Factors {
  ElementType left;
  ElementType right = left;
  bool is_tf32 = false;

  std::string Name() const {
    if (is_tf32) return "tf32";
    if (left == right) return std::string(ElementTypeName(left));
    return absl::StrCat(ElementTypeName(left), "_", ElementTypeName(right));
  }
};
constexpr Factors kTf32 = {.left = kF32, .is_tf32 = true};

std::vector<Factors> Mixes(ElementType a, ElementType b) {
  return {{a, a}, {a, b}, {b, a}, {b, b}};
}

MmaIntrinsic Describe(std::string_view family, int m, int n, int k,
                      const Factors& factors) {
  return {
      .name = absl::StrCat(family, "_", m, "x", n, "x", k, "_", factors.Name()),
      .m = m,
      .n = n,
      .k = k,
      .left_type = factors.left,
      .right_type = factors.right,
      .sum_type = IsFloat(factors.left) ? kF32 : kS32,
      .is_tf32 = factors.is_tf32};
}

// Four threads share a row of the left factor, a word each.
MmaIntrinsic MmaSync(int m, int k, const Factors& factors) {
  const int word = kWordBytes / ByteWidth(factors.left);
  MmaIntrinsic mma = Describe("mma", m, 8, k, factors);
  mma.left = {Columns(word, 4 * word) + Rows(1, 8),
              Columns(1, word) + Rows(8, m) + Columns(4 * word, k)};
  mma.right = {Rows(word, 4 * word) + Columns(1, 8),
               Rows(1, word) + Rows(4 * word, k)};
  mma.sums = {Columns(2, 8) + Rows(1, 8), Columns(1, 2) + Rows(8, m)};
  return mma;
}

// Each run of `side` threads has a stretch of k, and rows of sums in fours.
MmaIntrinsic Mfma(int side, int bytes_per_thread, const Factors& factors) {
  const int runs = 64 / side;
  const int stretch = bytes_per_thread / ByteWidth(factors.left);
  MmaIntrinsic mma = Describe("mfma", side, side, runs * stretch, factors);
  mma.left = {Rows(1, side) + Columns(stretch, mma.k), Columns(1, stretch)};
  mma.right = mma.left.Transposed();
  mma.sums = {Columns(1, side) + Rows(4, 4 * runs),
              Rows(1, 4) + Rows(4 * runs, side)};
  return mma;
}

// Renumbers k, the columns of `factor`: threads move along it from
// `thread_step` up, and elements take the steps that remain.
FragmentLayout Interleave(FragmentLayout factor, int parts, int thread_step) {
  const int k = factor.Size().column;
  factor.element_steps = factor.element_steps + Columns(k, k * parts);
  int past_threads = thread_step;
  for (Place& step : factor.thread_steps) {
    if (step.column == 0) continue;
    step.column = std::exchange(past_threads, 2 * past_threads);
  }
  int next = 1;
  for (Place& step : factor.element_steps) {
    if (step.column == 0) continue;
    if (next == thread_step) next = past_threads;
    step.column = std::exchange(next, 2 * next);
  }
  return factor;
}

MmaIntrinsic Virtual(const MmaIntrinsic& real, std::string_view suffix,
                     int parts, int thread_step) {
  MmaIntrinsic mma = real;
  mma.k = real.k * parts;
  mma.name = absl::StrCat(
      Describe(real.name.substr(0, real.name.find('_')), mma.m, mma.n, mma.k,
               {real.left_type, real.right_type, real.is_tf32})
          .name,
      suffix);
  mma.left = Interleave(real.left, parts, thread_step);
  mma.right =
      Interleave(real.right.Transposed(), parts, thread_step).Transposed();
  mma.parts = parts;
  mma.part = real.name;
  return mma;
}

// `adjacent_sums` is how many neighbours a thread has among the sums.
Table VirtualOnes(const Table& real_ones, int adjacent_sums) {
  Table table;
  for (const MmaIntrinsic& real : real_ones) {
    const int wide = kWideBytes / ByteWidth(real.right_type);
    table.push_back(Virtual(real, "_wide", wide / real.right.elements(), wide));
    if (IsFloat(real.sum_type) && !ChainsProducts(real) &&
        !ChainsProducts(table.back())) {
      table.push_back(Virtual(real, "_chained", 1, adjacent_sums));
    }
  }
  return table;
}

Table Joined(Table a, const Table& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Table NvidiaTable(int capability) {
  Table table;
  if (capability >= 80) {
    table = {MmaSync(16, 16, {kF16}), MmaSync(16, 16, {kBF16}),
             MmaSync(16, 8, kTf32), MmaSync(16, 32, {kS8})};
  }
  if (capability >= 89) {
    for (const Factors& factors : Mixes(kF8E4M3FN, kF8E5M2)) {
      table.push_back(MmaSync(16, 32, factors));
      table.back().is_widened = capability >= 90 && capability < 120;
    }
  }
  const Table halves = {MmaSync(16, 8, {kF16}), MmaSync(8, 16, {kS8})};
  return Joined(Joined(table, halves), VirtualOnes(table, 2));
}

Table AmdTable(std::string_view architecture) {
  const bool is_cdna2 = architecture == "gfx90a";
  Table table;
  const auto add = [&](int bytes_per_thread, const Factors& factors) {
    table.push_back(Mfma(16, bytes_per_thread, factors));
    table.push_back(Mfma(32, bytes_per_thread, factors));
  };
  add(8, {kF16});
  add(8, {kBF16});
  add(4, {kF32});
  add(is_cdna2 ? 4 : 8, {kS8});
  if (architecture == "gfx942") {
    add(8, kTf32);
    for (const Factors& mix : Mixes(kF8E4M3FNUZ, kF8E5M2FNUZ)) add(8, mix);
  } else if (!is_cdna2) {
    for (const Factors& mix : Mixes(kF8E4M3FN, kF8E5M2)) add(8, mix);
  }
  return Joined(table, VirtualOnes(table, 4));
}

}  // namespace

Place FragmentLayout::PlaceOf(int thread, int element) const {
  Place place;
  const auto move = [&](const Steps& steps, int number) {
    for (size_t bit = 0; bit < steps.size(); ++bit) {
      if ((number >> bit & 1) == 0) continue;
      place.row += steps[bit].row;
      place.column += steps[bit].column;
    }
  };
  move(thread_steps, thread);
  move(element_steps, element);
  return place;
}

Place FragmentLayout::Size() const {
  const Place last = PlaceOf((1 << thread_steps.size()) - 1, elements() - 1);
  return {last.row + 1, last.column + 1};
}

FragmentLayout FragmentLayout::Transposed() const {
  FragmentLayout transposed = *this;
  for (Steps* steps : {&transposed.thread_steps, &transposed.element_steps}) {
    for (Place& step : *steps) std::swap(step.row, step.column);
  }
  return transposed;
}

bool Feeds(const FragmentLayout& sums, const FragmentLayout& factor) {
  return sums.thread_steps == factor.thread_steps;
}

std::span<const MmaIntrinsic> IntrinsicsOf(const Target& target) {
  // By the first compute capability that has each.
  static const auto& nvidia =
      *new std::map<int, Table, std::greater<>>{{75, NvidiaTable(75)},
                                                {80, NvidiaTable(80)},
                                                {89, NvidiaTable(89)},
                                                {90, NvidiaTable(90)},
                                                {120, NvidiaTable(120)}};
  static const auto& amd = *new std::map<std::string, Table, std::less<>>{
      {"gfx90a", AmdTable("gfx90a")},
      {"gfx942", AmdTable("gfx942")},
      {"gfx950", AmdTable("gfx950")}};
  const std::string_view architecture = target.matrix_architecture;
  if (const auto found = amd.find(architecture); found != amd.end()) {
    return found->second;
  }
  const auto found =
      nvidia.lower_bound(ComputeCapabilityOf(architecture).value_or(0));
  if (found == nvidia.end()) return {};
  return found->second;
}

const MmaIntrinsic* FindIntrinsic(const Target& target, std::string_view name) {
  const std::span<const MmaIntrinsic> table = IntrinsicsOf(target);
  const auto found = std::ranges::find(table, name, &MmaIntrinsic::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace xla_gpu
