#include "codegen/kernel/matrix_ops.h"

#include <bit>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "codegen/kernel/float_formats.h"
#include "codegen/kernel/words.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using Place = FragmentLayout::Place;
using Steps = std::vector<Place>;

constexpr int kMatrixRowBytes = 16;
constexpr int kMostMatrices = 4;
constexpr Place kDown = {.row = 1};
constexpr Place kRight = {.column = 1};

Place operator+(Place a, Place b) {
  return {a.row + b.row, a.column + b.column};
}
Place operator*(Place a, int factor) {
  return {a.row * factor, a.column * factor};
}
Place operator-(Place a, Place b) { return a + b * -1; }

Cell Moved(const Cell& cell, Place step, const Index& times = 1) {
  return {cell.row + times * step.row, cell.column + times * step.column};
}

// How many of `steps`, from the first on, double each time.
size_t DoublingRun(std::span<const Place> steps) {
  size_t run = 1;
  while (run < steps.size() && steps[run] == steps[run - 1] * 2) ++run;
  return run;
}

// `cell`, moved by each of `steps` whose bit is set in the thread's number.
Cell MovedByThread(KernelBuilder& b, Cell cell, std::span<const Place> steps) {
  for (size_t bit = 0; bit < steps.size();) {
    const size_t run = DoublingRun(steps.subspan(bit));
    cell = Moved(cell, steps[bit], b.thread() / (1 << bit) % (1 << run));
    bit += run;
  }
  return cell;
}

class FragmentLoader {
 public:
  FragmentLoader(KernelBuilder& b, const FragmentLayout& layout,
                 const Tile& tile, const Cell& corner)
      : b_(b),
        layout_(layout),
        tile_(tile),
        corner_(corner),
        bytes_(ByteWidth(tile.array.type)),
        per_word_(kWordBytes / bytes_),
        words_(layout.elements() / per_word_) {}

  Values Load(int count, Place step) {
    for (const Place along : {kRight, kDown}) {
      if (auto fragments = AsMatrices(along, count, step)) return *fragments;
    }
    Values fragments;
    fragments.reserve(count);
    for (int i = 0; i < count; ++i) fragments.push_back(ByThread(step * i));
    return fragments;
  }

 private:
  // How a warp's load of 8 rows of 16 bytes gives each thread one word.
  struct MatrixLoad {
    Steps row_steps;
    bool transposes = false;
  };

  // The positions of `lanes` cells from `first` on.
  Index Run(const Cell& first, Place along, int lanes) const {
    return tile_.array.Locate(
        tile_.position(Moved(first, along, b_.Lanes(0, lanes))));
  }

  std::optional<MatrixLoad> MatrixLoadAlong(Place along) const {
    if (!b_.target().loads_matrices ||
        !b_.writer().IsShared(tile_.array.start)) {
      return std::nullopt;
    }
    const Steps& threads = layout_.thread_steps;
    // What moves within a word, and then among four threads.
    Steps low(
        layout_.element_steps.begin(),
        layout_.element_steps.begin() + std::countr_zero<unsigned>(per_word_));
    low.insert(low.end(), threads.begin(), threads.begin() + 2);
    const Steps high(threads.begin() + 2, threads.end());
    const auto is_a_row = [&](const Steps& steps) {
      return steps[0] == along && DoublingRun(steps) == steps.size();
    };
    if (is_a_row(low)) return MatrixLoad{high};
    if (bytes_ == 2 && is_a_row(high)) return MatrixLoad{low, true};
    return std::nullopt;
  }

  // The steps between as many of the next `matrices` as one load can take.
  static Steps StepsOfGroup(std::span<const Place> matrices) {
    if (matrices.size() < 2) return {};
    const Place first = matrices[1] - matrices[0];
    if (matrices.size() < kMostMatrices || matrices[3] - matrices[2] != first) {
      return {first};
    }
    return {first, matrices[2] - matrices[0]};
  }

  std::optional<Values> AsMatrices(Place along, int count, Place step) {
    const std::optional<MatrixLoad> load = MatrixLoadAlong(along);
    if (!load) return std::nullopt;
    Steps matrices;
    matrices.reserve(static_cast<size_t>(count) * words_);
    for (int i = 0; i < count * words_; ++i) {
      matrices.push_back(step * (i / words_) +
                         layout_.PlaceOf(0, i % words_ * per_word_));
    }
    std::vector<std::pair<Index, int>> groups;
    for (size_t i = 0; i < matrices.size(); i += groups.back().second) {
      const Steps group = StepsOfGroup(std::span(matrices).subspan(i));
      Steps steps = load->row_steps;
      steps.insert(steps.end(), group.begin(), group.end());
      const int lanes = kMatrixRowBytes / bytes_;
      const Index row = Run(
          MovedByThread(b_, Moved(corner_, matrices[i]), steps), along, lanes);
      if (row.lanes() != lanes || !IsWholeVector(row)) return std::nullopt;
      groups.emplace_back(SplitLanes(row).base, 1 << group.size());
    }
    Values words;
    for (const auto& [row, size] : groups) {
      const Value loaded = b_.writer().LoadMatrices(
          tile_.array.start, b_.Compute(row), StorageType(tile_.array.type),
          size, load->transposes);
      for (int i = 0; i < size; ++i) words.push_back(LaneOf(loaded, i));
    }
    Values fragments;
    for (size_t i = 0; i < words.size(); i += words_) {
      fragments.push_back(FromLanes(std::span(words).subspan(i, words_)));
    }
    return fragments;
  }

  int ElementAt(Place place) const {
    for (int element = 0; element < layout_.elements(); ++element) {
      if (layout_.PlaceOf(0, element) == place) return element;
    }
    return -1;
  }

  // Some of a thread's elements that one access can load.
  struct Vector {
    Index at;
    std::vector<int> elements;
  };

  Vector WidestFrom(const Cell& own, int element) const {
    const Place place = layout_.PlaceOf(0, element);
    const Cell first = Moved(own, place);
    Vector widest = {Run(first, kRight, 1), {element}};
    for (const Place along : {kRight, kDown}) {
      std::vector<int> elements = {element};
      for (int lanes = 2; lanes * bytes_ <= b_.target().vector_bytes; ++lanes) {
        elements.push_back(ElementAt(place + along * (lanes - 1)));
        if (elements.back() < 0) break;
        if (!std::has_single_bit<unsigned>(lanes)) continue;
        const Index at = Run(first, along, lanes);
        if (at.lanes() != lanes || !IsWholeVector(at)) break;
        if (lanes > widest.at.lanes()) widest = {at, elements};
      }
    }
    return widest;
  }

  bool IsWords(const std::vector<int>& elements) const {
    const int count = elements.size();
    for (int i = 0; i < count; ++i) {
      if (elements[i] !=
          elements[i - i % per_word_] / per_word_ * per_word_ + i % per_word_) {
        return false;
      }
    }
    return count % per_word_ == 0;
  }

  Value ByThread(Place offset) {
    const Cell own =
        MovedByThread(b_, Moved(corner_, offset), layout_.thread_steps);
    const Array array = {tile_.array.start, tile_.array.type};
    Values words(words_);
    Values singles(layout_.elements());
    for (int next = 0; next < layout_.elements(); ++next) {
      if (!words[next / per_word_].empty() || !singles[next].empty()) continue;
      const auto [at, elements] = WidestFrom(own, next);
      const bool is_words = IsWords(elements);
      const Value loaded =
          is_words ? LoadWords(b_, array, at) : b_.Load(BitsOf(array), at);
      for (int i = 0; i < loaded.lanes; ++i) {
        (is_words
             ? words[elements[static_cast<size_t>(i) * per_word_] / per_word_]
             : singles[elements[i]]) = LaneOf(loaded, i);
      }
    }
    for (size_t i = 0; i < words.size(); ++i) {
      if (!words[i].empty()) continue;
      words[i] = Bitcast(
          FromLanes(std::span(singles).subspan(i * per_word_, per_word_)),
          kU32);
    }
    return FromLanes(words);
  }

  KernelBuilder& b_;
  const FragmentLayout& layout_;
  const Tile& tile_;
  const Cell& corner_;
  int bytes_;
  int per_word_;
  int words_;  // Of one fragment.
};

}  // namespace

Value Mma(KernelBuilder& b, const MmaIntrinsic& intrinsic, const Value& left,
          const Value& right, const Value& sums) {
  const auto bytes = [](const Value& x) { return x.lanes * ByteWidth(x.type); };
  Value total = Widen(sums, intrinsic.sums.elements());
  if (bytes(left) !=
          intrinsic.left.elements() * ByteWidth(intrinsic.left_type) ||
      bytes(right) !=
          intrinsic.right.elements() * ByteWidth(intrinsic.right_type) ||
      total.lanes != intrinsic.sums.elements() ||
      total.type != intrinsic.sum_type ||
      b.threads() % b.target().warp_size != 0) {
    b.Fail(absl::InternalError("the fragments or the block do not fit " +
                               intrinsic.name));
    return total;
  }
  return b.writer().Mma(intrinsic.name, Bitcast(left, kU32),
                        Bitcast(right, kU32), total);
}

Cell CellOf(KernelBuilder& b, const FragmentLayout& layout, int element) {
  return MovedByThread(b, Moved({}, layout.PlaceOf(0, element)),
                       layout.thread_steps);
}

Values LoadFragments(KernelBuilder& b, const FragmentLayout& layout,
                     const Tile& tile, const Cell& corner, int count,
                     Place step) {
  return FragmentLoader(b, layout, tile, corner).Load(count, step);
}

Value SumsAsFactor(KernelBuilder& b, const FragmentLayout& sums,
                   absl::FunctionRef<Value(Place)> sums_at,
                   const FragmentLayout& factor, ElementType type,
                   Place corner) {
  if (!Feeds(sums, factor)) {
    b.Fail(absl::InternalError("other threads hold the sums for this factor"));
    return b.writer().Int(kU32, 0,
                          factor.elements() * ByteWidth(type) / kWordBytes);
  }
  const Place size = sums.Size();
  Values elements;
  for (int i = 0; i < factor.elements(); ++i) {
    const Place place = corner + factor.PlaceOf(0, i);
    const Place within = {place.row % size.row, place.column % size.column};
    for (int element = 0; element < sums.elements(); ++element) {
      if (sums.PlaceOf(0, element) != within) continue;
      elements.push_back(LaneOf(sums_at(place - within), element));
    }
  }
  return ToWords(b, FromLanes(elements), type);
}

}  // namespace xla_gpu
