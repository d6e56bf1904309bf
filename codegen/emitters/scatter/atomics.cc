// A scatter of integers, by atomics: their sums and extremes are the same in
// any order.
//
// Atomics on one address queue up, so a block first gathers what collides. A
// thread adds up its consecutive updates to one element, and shared memory then
// holds the whole output if that is small, or else the elements that a sample
// of the block's rows goes to. The more often an element is hit, the surer it
// is to be among those.

#include <algorithm>
#include <cstdint>

#include "base/integer_math.h"
#include "codegen/emitters/scatter/rows.h"

namespace xla_gpu {
namespace {

constexpr int kRowsPerGroup = 4;
// How many groups a thread takes.
constexpr int64_t kFewestRounds = 4;
constexpr int64_t kMostRounds = 16;
constexpr int kHashBits = 10;
constexpr int64_t kHashFactor = 0x9e3779b1;

Atomic AtomicFor(Opcode operation) {
  switch (operation) {
    case Opcode::kMinimum:
      return Atomic::kMin;
    case Opcode::kMaximum:
      return Atomic::kMax;
    case Opcode::kAnd:
      return Atomic::kAnd;
    case Opcode::kOr:
      return Atomic::kOr;
    case Opcode::kXor:
      return Atomic::kXor;
    default:
      return Atomic::kAdd;
  }
}

struct Tiling {
  Tiling(const ScatterRows& rows, const Target& target)
      : across(std::min<int64_t>(rows.columns(), target.warp_size)),
        blocks_across(CeilDiv(rows.columns(), across)) {
    const int64_t groups = CeilDiv(rows.count(), kRowsPerGroup);
    down = std::min<int64_t>(target.threads_per_block / across, groups);
    const int64_t all_rounds = CeilDiv(groups, down);
    rounds = std::min(all_rounds, std::clamp(all_rounds * blocks_across /
                                                 target.blocks_to_fill,
                                             kFewestRounds, kMostRounds));
    tiles = CeilDiv(all_rounds, rounds);
  }

  int across;  // Threads that share a row.
  int64_t blocks_across;
  int down;
  int64_t rounds;
  int64_t tiles;
};

// The work of one block. A position of -1 stands for a dropped update.
class Tile {
 public:
  Tile(FusionKernel& kernel, const ScatterRows& rows, const Tiling& tiling)
      : kernel_(kernel),
        b_(kernel.b),
        rows_(rows),
        tiling_(tiling),
        combine_(rows.scatter()),
        atomic_(AtomicFor(combine_.operation(0))),
        identity_(combine_.Identity(b_, 0)),
        elements_(Product(rows.shape().sizes)),
        slot_(b_.thread() / tiling.across),
        column_(b_.block() % tiling.blocks_across * tiling.across +
                b_.thread() % tiling.across) {}

  void Emit() {
    const int64_t updates = b_.threads() * tiling_.rounds * kRowsPerGroup;
    const int64_t room =
        b_.target().shared_bytes_per_block / ByteWidth(identity_.type);
    if (elements_ <= std::min(updates, room)) return GatherWholeOutput();
    GatherSampledElements();
  }

 private:
  Index GroupOf(const Index& round) const {
    const Index tile = b_.block() / tiling_.blocks_across;
    return (tile * tiling_.rounds + round) * tiling_.down + slot_;
  }

  Value PositionOf(const Value& destination) const {
    const Index position =
        rows_.Position(b_, Min(destination, rows_.nowhere() - 1),
                       Confine(column_, rows_.columns()));
    return Select(Both(b_.InRange(column_, rows_.columns()),
                       destination < rows_.nowhere()),
                  Cast(b_.Compute(position), TypeToCount(elements_)), -1);
  }

  // Gives `apply` the total of each stretch of the thread's updates that go to
  // one element.
  void ForEachTotal(
      absl::FunctionRef<void(const Value& position, const Value& total)>
          apply) {
    Variables pending({b_.Int(TypeToCount(elements_), -1), identity_});
    b_.For(tiling_.rounds, [&](const Index& round) {
      Values held = pending.Get();
      for (const RowSource::Row& row :
           rows_.LoadGroup(kernel_, 0, rows_.count(), GroupOf(round),
                           kRowsPerGroup, Confine(column_, rows_.columns()))) {
        const Value position = PositionOf(row.destination);
        const Value continues = position == held[0];
        b_.If(~continues & (held[0] >= 0), [&] { apply(held[0], held[1]); });
        held = {position, Select(continues, combine_({held[1]}, row.updates),
                                 row.updates)[0]};
      }
      pending.Set(held);
    });
    const Values held = pending.Get();
    b_.If(held[0] >= 0, [&] { apply(held[0], held[1]); });
  }

  void UpdateOutput(const Index& position, const Value& total) {
    b_.If(total != identity_, [&] {
      b_.AtomicUpdate(atomic_, kernel_.outputs[0].array, position, total);
    });
  }

  void GatherWholeOutput() {
    const Array totals = b_.Shared(identity_.type, elements_);
    b_.ForAcrossBlock(elements_, 1,
                      [&](const Index& i) { b_.Store(totals, i, identity_); });
    b_.Barrier();
    ForEachTotal([&](const Value& position, const Value& total) {
      b_.AtomicUpdate(atomic_, totals, b_.AsIndex(position, elements_), total);
    });
    b_.Barrier();
    b_.ForAcrossBlock(elements_, 1, [&](const Index& i) {
      UpdateOutput(i, b_.Load(totals, i));
    });
  }

  Index Hash(const Value& position) const {
    return b_.AsIndex(
        (Cast(position, ElementType::kU32) * kHashFactor) >> (32 - kHashBits),
        1 << kHashBits);
  }

  // Each thread offers to keep the total of one element. Among those whose
  // elements have one hash, the last thread does.
  void GatherSampledElements() {
    const Array keepers = b_.Shared(ElementType::kS32, 1 << kHashBits);
    const Array offers = b_.Shared(TypeToCount(elements_), b_.threads());
    const Array totals = b_.Shared(identity_.type, b_.threads());
    const Index sample = GroupOf(slot_ % tiling_.rounds) * kRowsPerGroup;
    const Value offer =
        PositionOf(rows_.Destination(kernel_, Confine(sample, rows_.count())));
    b_.Store(offers, b_.thread(), offer);
    b_.Store(totals, b_.thread(), identity_);
    b_.ForAcrossBlock(1 << kHashBits, 4, [&](const Index& i) {
      b_.Store(keepers, i, b_.Int(ElementType::kS32, 0));
    });
    b_.Barrier();
    b_.AtomicUpdate(Atomic::kMax, keepers, Hash(offer),
                    b_.Compute(b_.thread()));
    b_.Barrier();
    ForEachTotal([&](const Value& position, const Value& total) {
      const Index keeper =
          b_.AsIndex(b_.Load(keepers, Hash(position)), b_.threads());
      const Value is_kept = b_.Load(offers, keeper) == position;
      b_.If(is_kept, [&] { b_.AtomicUpdate(atomic_, totals, keeper, total); });
      b_.If(~is_kept,
            [&] { UpdateOutput(b_.AsIndex(position, elements_), total); });
    });
    b_.Barrier();
    // The total of an offer that no update matched is still the identity.
    UpdateOutput(b_.AsIndex(offer, elements_), b_.Load(totals, b_.thread()));
  }

  FusionKernel& kernel_;
  KernelBuilder& b_;
  const ScatterRows& rows_;
  const Tiling& tiling_;
  AssociativeCombiner combine_;
  Atomic atomic_;
  Value identity_;
  int64_t elements_;  // Of the output.
  Index slot_;        // The thread's place down the tile.
  Index column_;
};

}  // namespace

void EmitScatterAtomics(FusionEmitter& fusion, const ScatterRows& rows) {
  const Tiling tiling(rows, fusion.target());
  fusion.Launch(fusion.AddKernel(
      tiling.tiles * tiling.blocks_across, tiling.across * tiling.down,
      [&](FusionKernel& kernel) { Tile(kernel, rows, tiling).Emit(); }));
}

}  // namespace xla_gpu
