// A scatter whose rows are sorted, with an associative combiner.
//
// A block takes a tile of a fixed number of rows, and adds up each run of equal
// destinations within it. If the first run began in an earlier tile, its total
// is left in scratch as the tile's carry. The others begin here, and no other
// block touches their destinations. The carries are sorted rows again, far
// fewer, and the next launch treats them in the same way.
//
// A run of any length thus costs what as many single rows do, and the grouping
// of its sum follows from the indices alone.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/integer_math.h"
#include "codegen/emitters/scatter/rows.h"
#include "codegen/kernel/float_formats.h"
#include "codegen/kernel/words.h"

namespace xla_gpu {
namespace {

constexpr int kMostRowsPerThread = 8;
// The 32-bit registers that a thread spends on the rows that it has loaded.
constexpr int kRowRegisters = 64;
// What a block reads of each row at a time. More would leave its tile fewer
// rows, and so more carries.
constexpr int64_t kRowBytesPerBlock = 256;

// How the threads of a launch are laid over its rows.
struct Tiling {
  int64_t rows = 0;
  int lanes = 1;
  int64_t vectors = 1;  // In a row.
  int across = 1;       // Threads that share a row.
  int down = 1;         // Threads that share a column,
  int depth = 1;        // each with this many adjacent rows.

  int64_t tiles() const { return CeilDiv(rows, int64_t{down} * depth); }
  int64_t blocks_across() const { return CeilDiv(vectors, across); }
};

// A row for each tile, which goes nowhere if the tile begins with a new run.
class Carries final : public RowSource {
 public:
  Carries(FusionEmitter& fusion, const RowSource& from, int64_t tiles,
          const std::vector<ElementType>& types)
      : RowSource(from.columns(), from.nowhere()),
        destinations_(fusion.AddScratch(TypeToCount(nowhere()), tiles)) {
    for (const ElementType type : types) {
      totals_.push_back(fusion.AddScratch(type, tiles * columns()));
    }
  }

  Value Destination(FusionKernel& kernel, const Index& row) const override {
    return kernel.b.Load(kernel.scratch[destinations_], row);
  }

  Values Updates(FusionKernel& kernel, const Index& row,
                 const Index& column) const override {
    Values values;
    for (const int array : totals_) {
      values.push_back(
          kernel.b.Load(kernel.scratch[array], row * columns() + column));
    }
    return values;
  }

  void StoreDestination(FusionKernel& kernel, const Index& tile,
                        const Value& destination) const {
    kernel.b.Store(kernel.scratch[destinations_], tile, destination);
  }

  void StoreTotals(FusionKernel& kernel, const Index& tile, const Index& column,
                   const Values& totals) const {
    for (size_t i = 0; i < totals.size(); ++i) {
      kernel.b.Store(kernel.scratch[totals_[i]], tile * columns() + column,
                     totals[i]);
    }
  }

 private:
  int destinations_;
  std::vector<int> totals_;
};

// The work of one block.
class Tile {
 public:
  Tile(FusionKernel& kernel, const ScatterRows& scatter,
       const AssociativeCombiner& combine, const RowSource& source,
       const Tiling& tiling)
      : kernel_(kernel),
        b_(kernel.b),
        scatter_(scatter),
        combine_(combine),
        source_(source),
        tiling_(tiling),
        tile_(b_.block() / tiling.blocks_across()),
        slot_(b_.thread() / tiling.across),
        vector_(b_.block() % tiling.blocks_across() * tiling.across +
                b_.thread() % tiling.across),
        column_(b_.Lanes(Confine(vector_, tiling.vectors), tiling.lanes)),
        has_column_(b_.InRange(vector_, tiling.vectors)),
        rows_(source.LoadGroup(kernel, 0, tiling.rows,
                               tile_ * tiling.down + slot_, tiling.depth,
                               column_)),
        firsts_(b_.Shared(TypeToCount(source.nowhere()), tiling.down)),
        lasts_(b_.Shared(firsts_.type, tiling.down)) {
    for (const ElementType type : combine.types()) {
      totals_.push_back(b_.Shared(type, b_.threads() * tiling.lanes));
    }
  }

  // Applies the total of each run that begins in this tile, and leaves the
  // carry in `carries` unless there is one tile. What a run's destination
  // starts from is `known`, unless that is empty.
  void Emit(const Carries* carries, const Values& known) {
    const Value before = DestinationBefore();
    const Value first = ShareDestinations();
    Values ends_first_run;
    Values applies;
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Value& destination = rows_[i].destination;
      const Value ends = Both(has_column_, EndsRun(i));
      ends_first_run.push_back(ends & (destination == first));
      applies.push_back(ends & (destination < scatter_.nowhere()) &
                        ~(ends_first_run[i] & (first == before)));
    }
    // These loads are in flight together with those of the updates.
    const std::vector<Values> old =
        known.empty() ? LoadOldBits(applies) : std::vector<Values>();
    AddUpRuns();
    for (size_t i = 0; i < rows_.size(); ++i) {
      b_.If(applies[i], [&] {
        const Values total =
            combine_(known.empty() ? Decoded(old[i]) : known, rows_[i].updates);
        StoreOutputs(kernel_, PositionOf(i),
                     combine_.Finish(b_.target(), total));
      });
    }
    if (carries == nullptr) return;
    StoreCarry(*carries, Select(first == before, first, scatter_.nowhere()),
               ends_first_run);
  }

 private:
  Index PositionOf(size_t i) const {
    return scatter_.Position(b_, rows_[i].destination, column_);
  }

  // That of the last row of the tile before.
  Value DestinationBefore() const {
    const Index row = tile_ * tiling_.down * tiling_.depth - 1;
    return Select(b_.InRange(row, tiling_.rows),
                  source_.Destination(kernel_, Confine(row, tiling_.rows)),
                  scatter_.nowhere());
  }

  // Returns the tile's first.
  Value ShareDestinations() {
    b_.If(b_.InRange(b_.thread() % tiling_.across, 1), [&] {
      b_.Store(firsts_, slot_, rows_.front().destination);
      b_.Store(lasts_, slot_, rows_.back().destination);
    });
    b_.Barrier();
    return b_.Load(firsts_, 0);
  }

  // For each row that `applies`, the bits that the outputs hold at its
  // destination. To decode them here would be to wait for each in turn.
  std::vector<Values> LoadOldBits(const Values& applies) {
    std::vector<Values> old(rows_.size());
    for (const FusionKernel::Output& output : kernel_.outputs) {
      const Array bits = BitsOf(output.array);
      for (size_t i = 0; i < rows_.size(); ++i) {
        Variables loaded({b_.Int(bits.type, 0)}, tiling_.lanes);
        b_.If(applies[i], [&] { loaded.Set({b_.Load(bits, PositionOf(i))}); });
        old[i].push_back(loaded.Get()[0]);
      }
    }
    return old;
  }

  Values Decoded(Values bits) const {
    for (size_t i = 0; i < bits.size(); ++i) {
      bits[i] = FromBits(bits[i], kernel_.outputs[i].array.type);
    }
    return bits;
  }

  // Makes each row's updates the total of its run in this tile, up to that row.
  void AddUpRuns() {
    Values last_total = rows_[0].updates;
    for (size_t i = 1; i < rows_.size(); ++i) {
      last_total = Extended(i, last_total);
    }
    ScanAcrossThreads(last_total);
    rows_[0].updates =
        AfterEarlierThread(1, rows_[0].destination, rows_[0].updates);
    for (size_t i = 1; i < rows_.size(); ++i) {
      rows_[i].updates = Extended(i, rows_[i - 1].updates);
    }
  }

  // Row `i`, added to the total `before` it if they are of one run.
  Values Extended(size_t i, const Values& before) const {
    return Select(rows_[i].destination == rows_[i - 1].destination,
                  combine_(before, rows_[i].updates), rows_[i].updates);
  }

  Value EndsRun(size_t i) const {
    const Value& destination = rows_[i].destination;
    if (i + 1 < rows_.size()) return destination != rows_[i + 1].destination;
    return (b_.Compute(slot_) == tiling_.down - 1) |
           (destination != b_.Load(firsts_, Confine(slot_ + 1, tiling_.down)));
  }

  void Publish(const Values& total) {
    b_.StoreEach(totals_, b_.Lanes(b_.thread(), tiling_.lanes), total);
    b_.Barrier();
  }

  // `total`, added to what the thread `distance` above has published, if that
  // one's last row goes to `destination` too.
  Values AfterEarlierThread(const Index& distance, const Value& destination,
                            const Values& total) {
    const Index slot = Confine(slot_ - distance, tiling_.down);
    const Index at = b_.Lanes(
        slot * tiling_.across + b_.thread() % tiling_.across, tiling_.lanes);
    const Values earlier = b_.LoadEach(totals_, at);
    return Select(Both(b_.InRange(slot_ - distance, tiling_.down),
                       b_.Load(lasts_, slot) == destination),
                  combine_(earlier, total), total);
  }

  // Publishes for each thread the total of its last run, from the run's start
  // or the tile's.
  void ScanAcrossThreads(const Values& own) {
    Variables total(own, tiling_.lanes);
    const int steps = std::bit_width(static_cast<unsigned>(tiling_.down - 1));
    b_.For(steps, [&](const Index& step) {
      Publish(total.Get());
      const Index distance = b_.AsIndex(
          b_.Int(ElementType::kS32, 1) << b_.Compute(step), tiling_.down);
      total.Set(
          AfterEarlierThread(distance, rows_.back().destination, total.Get()));
      b_.Barrier();
    });
    Publish(total.Get());
  }

  void StoreCarry(const Carries& carries, const Value& destination,
                  const Values& is_carry) {
    Value has_carry = is_carry[0];
    Values total = rows_[0].updates;
    for (size_t i = 1; i < rows_.size(); ++i) {
      has_carry = has_carry | is_carry[i];
      total = Select(is_carry[i], rows_[i].updates, total);
    }
    b_.If(has_carry,
          [&] { carries.StoreTotals(kernel_, tile_, column_, total); });
    b_.If(b_.InRange(slot_ + vector_, 1),
          [&] { carries.StoreDestination(kernel_, tile_, destination); });
  }

  FusionKernel& kernel_;
  KernelBuilder& b_;
  const ScatterRows& scatter_;
  const AssociativeCombiner& combine_;
  const RowSource& source_;
  const Tiling& tiling_;
  Index tile_;
  Index slot_;  // The thread's place down the tile.
  Index vector_;
  Index column_;
  Value has_column_;
  std::vector<RowSource::Row> rows_;
  // Shared: each slot's first and last destination, and each thread's total.
  Array firsts_;
  Array lasts_;
  std::vector<Array> totals_;
};

// The first launch reads the updates, in long stretches. The later ones read
// little, and go narrow if the carries then fit one tile.
std::vector<Tiling> PlanLaunches(const FusionEmitter& fusion,
                                 const ScatterRows& rows,
                                 const std::vector<ElementType>& types) {
  int registers = 0;
  for (const ElementType type : types) registers += CeilDiv(ByteWidth(type), 4);
  const int threads = fusion.target().threads_per_block;
  Tiling tiling{.rows = rows.count()};
  tiling.lanes = std::min<int64_t>(
      fusion.LanesFor(rows.columns()),
      PowerOfTwoAtMost(kRowRegisters / kMostRowsPerThread / registers));
  tiling.vectors = rows.columns() / tiling.lanes;
  const int64_t vector_bytes =
      int64_t{tiling.lanes} *
      ByteWidth(rows.scatter().operand(0)->shape().type());
  const int64_t widest =
      std::min({tiling.vectors, int64_t{fusion.target().warp_size},
                CeilDiv(kRowBytesPerBlock, vector_bytes)});
  const int64_t narrowest =
      std::min(widest, CeilDiv(kSectorBytes, vector_bytes));

  std::vector<Tiling> launches;
  do {
    tiling.depth = std::min<int64_t>(
        kMostRowsPerThread,
        PowerOfTwoAtMost(kRowRegisters / (registers * tiling.lanes)));
    const int64_t slots = CeilDiv(tiling.rows, tiling.depth);
    tiling.across =
        launches.empty()
            ? widest
            : std::clamp(PowerOfTwoAtMost(threads / slots), narrowest, widest);
    tiling.down = std::min<int64_t>(threads / tiling.across, slots);
    launches.push_back(tiling);
    tiling.rows = tiling.tiles();
  } while (tiling.rows > 1);
  return launches;
}

}  // namespace

void EmitScatterRuns(FusionEmitter& fusion, const ScatterRows& rows) {
  const AssociativeCombiner combine(rows.scatter());
  const std::vector<Tiling> launches =
      PlanLaunches(fusion, rows, combine.types());
  std::vector<Carries> carries;
  carries.reserve(launches.size());
  for (size_t i = 0; i + 1 < launches.size(); ++i) {
    carries.emplace_back(fusion, rows, launches[i].tiles(), combine.types());
  }

  const std::span<Instruction* const> targets = TargetsOf(rows.scatter());
  const bool fills = targets[0]->opcode() != Opcode::kParameter;
  if (fills) EmitScatterFill(fusion, rows);
  for (size_t i = 0; i < launches.size(); ++i) {
    const Tiling& tiling = launches[i];
    const RowSource& source =
        i == 0 ? static_cast<const RowSource&>(rows) : carries[i - 1];
    fusion.Launch(fusion.AddKernel(
        tiling.tiles() * tiling.blocks_across(), tiling.across * tiling.down,
        [&](FusionKernel& kernel) {
          Tile(kernel, rows, combine, source, tiling)
              .Emit(i < carries.size() ? &carries[i] : nullptr,
                    fills && i == 0 ? kernel.elements.EmitEach(targets, 0)
                                    : Values());
        }));
  }
}

}  // namespace xla_gpu
