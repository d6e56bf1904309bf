// Prefix scans. Operands meet the combiner in their order, and the grouping is
// fixed by the shape.

#include <algorithm>
#include <vector>

#include "base/integer_math.h"
#include "codegen/elements/combiner.h"
#include "codegen/elements/windows.h"
#include "codegen/emitters/fusion_emitter.h"

namespace xla_gpu {
namespace {

// With this many columns side by side, a thread for each is coalesced.
constexpr int64_t kFewestSerialColumns = 16;

// The operand, seen as [outer, length, inner].
struct ScanShape {
  explicit ScanShape(const Instruction& scan)
      : reversed(MatchScan(scan)->reversed) {
    const Shape& shape = scan.operand(0)->shape();
    const int64_t dimension = MatchScan(scan)->dimension;
    length = shape.dim(dimension);
    inner = RowMajorStrides(shape.dims())[dimension];
    lines = shape.element_count() / length;
  }

  Index Position(const Index& line, const Index& step) const {
    return Linearize(
        Coordinates{line / inner, reversed ? length - 1 - step : step,
                    line % inner},
        Dims{lines / inner, length, inner});
  }

  bool reversed;
  int64_t length;
  int64_t inner;
  int64_t lines;  // Independent scans.
};

class ScanKernel {
 public:
  ScanKernel(FusionKernel& kernel, const Instruction& scan,
             const ScanShape& shape)
      : kernel_(kernel),
        b_(kernel.b),
        scan_(scan),
        shape_(shape),
        combine_(b_, *scan.callee()) {}

  // The thread walks along `line`, whose lanes are scans of their own.
  void EmitSerially(const Index& line) {
    Variables total(Init(), line.lanes());
    b_.For(shape_.length, [&](const Index& step) {
      const Index at = shape_.Position(line, step);
      const Values inputs = Inputs(at);
      total.Set(Extend(total.Get(), inputs));
      Write(total.Get(), at);
    });
  }

  // `width` threads share a line, and take `lanes` elements each per round.
  void EmitTogether(int64_t width, int lanes) {
    const Index line =
        b_.block() * (b_.threads() / width) + b_.thread() / width;
    const int64_t vectors = shape_.length / lanes;
    Variables carry(Init());
    b_.For(CeilDiv(vectors, width), [&](const Index& round) {
      // What spare threads add comes after every real element.
      const Index vector = round * width + b_.thread() % width;
      const Index at =
          shape_.Position(Confine(line, shape_.lines),
                          b_.Lanes(Confine(vector, vectors), lanes));
      const Values inputs = Inputs(at);
      std::vector<Values> running = {LaneOf(inputs, 0)};
      for (int lane = 1; lane < lanes; ++lane) {
        running.push_back(Extend(running.back(), LaneOf(inputs, lane)));
      }

      const Values before = PrefixOfThread(running.back(), width, carry);
      for (Values& partial : running) partial = Extend(before, partial);
      b_.If(Both(b_.InRange(line, shape_.lines), b_.InRange(vector, vectors)),
            [&] { Write(Interleave(running), at); });
    });
  }

 private:
  Values Init() { return kernel_.elements.EmitEach(InitsOf(scan_), 0); }
  Values Inputs(const Index& at) {
    return kernel_.elements.EmitEach(InputsOf(scan_), at);
  }

  Values Extend(const Values& so_far, const Values& next) const {
    return shape_.reversed ? combine_(next, so_far) : combine_(so_far, next);
  }

  void Write(const Values& totals, const Index& at) {
    kernel_.elements.Bind(&scan_, combine_.Finish(totals));
    kernel_.WriteOutputs(kernel_.outputs, at);
  }

  static Values Interleave(const std::vector<Values>& by_lane) {
    Values vectors;
    for (size_t i = 0; i < by_lane[0].size(); ++i) {
      Values lanes;
      for (const Values& values : by_lane) lanes.push_back(values[i]);
      vectors.push_back(FromLanes(lanes));
    }
    return vectors;
  }

  // Returns `carry` extended by the `total`s of the threads before this one on
  // its line, and extends `carry` itself by those of all of them.
  Values PrefixOfThread(Values total, int64_t width, Variables& carry) {
    const int64_t warp = b_.target().warp_size;
    const int64_t segment = std::min(width, warp);
    const Value in_warp = b_.Compute(b_.thread() % warp);
    const Value in_segment = b_.Compute(b_.thread() % segment);
    const auto from_earlier = [&](int64_t distance) {
      return b_.Shuffle(total, (in_warp - distance) & (warp - 1));
    };
    for (int64_t distance = 1; distance < segment; distance *= 2) {
      total = Select(in_segment >= distance,
                     Extend(from_earlier(distance), total), total);
    }

    Values before_warp = carry.Get();
    if (width <= warp) {
      carry.Set(
          Extend(before_warp, b_.Shuffle(total, in_warp | (segment - 1))));
    } else {
      std::vector<Array> totals;
      for (const Value& value : total) {
        totals.push_back(b_.Shared(value.type, b_.threads() / warp));
      }
      b_.If(in_warp == warp - 1,
            [&] { b_.StoreEach(totals, b_.thread() / warp, total); });
      b_.Barrier();
      Values so_far = before_warp;
      for (int64_t other = 0; other < width / warp; ++other) {
        so_far = Extend(
            so_far,
            b_.LoadEach(totals, b_.thread() / width * (width / warp) + other));
        before_warp = Select(b_.Compute(b_.thread() % width / warp) > other,
                             so_far, before_warp);
      }
      carry.Set(so_far);
      b_.Barrier();
    }
    return Select(in_segment > 0, Extend(before_warp, from_earlier(1)),
                  before_warp);
  }

  FusionKernel& kernel_;
  KernelBuilder& b_;
  const Instruction& scan_;
  const ScanShape& shape_;
  Combiner combine_;
};

}  // namespace

void EmitScan(FusionEmitter& fusion, const Instruction& scan) {
  const ScanShape shape(scan);
  const int threads = fusion.target().threads_per_block;
  if (shape.inner >= kFewestSerialColumns || threads == 1) {
    fusion.Launch(fusion.AddLoopKernel(
        shape.lines, fusion.LanesFor(shape.inner),
        [&](FusionKernel& kernel, const Index& line) {
          ScanKernel(kernel, scan, shape).EmitSerially(line);
        }));
    return;
  }
  const int lanes = fusion.LanesFor(shape.length);
  const int64_t width =
      std::min<int64_t>(threads, PowerOfTwoAtLeast(shape.length / lanes));
  fusion.Launch(fusion.AddKernel(
      CeilDiv(shape.lines, threads / width), threads,
      [&](FusionKernel& kernel) {
        ScanKernel(kernel, scan, shape).EmitTogether(width, lanes);
      }));
}

}  // namespace xla_gpu
