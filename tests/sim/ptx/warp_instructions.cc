// Instructions through which threads meet. The scheduler does the waiting, and
// calls these handlers once every thread has arrived.

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "tests/sim/ptx/block.h"
#include "tests/sim/ptx/statement.h"

namespace xla_gpu::sim {
namespace {

LaneMask Group(const Warp& warp, int lane) {
  return warp.members[lane] & warp.participants;
}

enum ShuffleMode : uint8_t { kUp, kDown, kButterfly, kIndex };

void Shuffle(const Instruction& in, Warp& warp, LaneMask lanes) {
  const uint64_t *b = warp.Read(in.operands[3]), *c = warp.Read(in.operands[4]);
  LaneMask in_range = 0;
  ForEachLane(lanes, [&](int i) {
    const int amount = b[i] & 31, segment = c[i] >> 8 & 31;
    const int limit = (i & segment) | (c[i] & 31 & ~segment);
    const int sources[] = {i - amount, i + amount, i ^ amount,
                           (i & segment) | (amount & ~segment)};
    int source = sources[in.variant];
    if (in.variant == kUp ? source >= limit : source <= limit) {
      in_range |= LaneBit(i);
    } else {
      source = i;
    }
    if (!HasLane(Group(warp, i), source)) {
      warp.block->Fail(in, warp, i,
                       absl::StrCat("the shuffle reads lane ", source,
                                    ", which takes no part in it"));
    }
    warp.Write(in.operands[0])[i] = warp.offered[source];
  });
  warp.WritePredicate(in.operands[1], lanes, in_range);
}

// The participants that offered `value`.
LaneMask Offering(const Warp& warp, uint64_t value, uint64_t mask) {
  LaneMask lanes = 0;
  ForEachLane(warp.participants, [&](int i) {
    if (((warp.offered[i] ^ value) & mask) == 0) lanes |= LaneBit(i);
  });
  return lanes;
}

void Ballot(const Instruction& in, Warp& warp, LaneMask lanes) {
  const LaneMask ayes = Offering(warp, 1, 1);
  ForEachLane(lanes, [&](int i) {
    warp.Write(in.operands[0])[i] = ayes & warp.members[i];
  });
}

void Vote(const Instruction& in, Warp& warp, LaneMask lanes) {
  const LaneMask ayes = Offering(warp, 1, 1);
  LaneMask holds = 0;
  ForEachLane(lanes, [&](int i) {
    const bool all = (Group(warp, i) & ~ayes) == 0,
               any = (Group(warp, i) & ayes) != 0;
    const bool outcomes[] = {all, any, all || !any};
    if (outcomes[in.variant]) holds |= LaneBit(i);
  });
  warp.WritePredicate(in.operands[0], lanes, holds);
}

// The variant is 0 for `.any` and 1 for `.all`.
void Match(const Instruction& in, Warp& warp, LaneMask lanes) {
  LaneMask unanimous = 0;
  ForEachLane(lanes, [&](int i) {
    const LaneMask same =
        Offering(warp, warp.offered[i], Extender(in.type).mask) &
        warp.members[i];
    if (same == Group(warp, i)) unanimous |= LaneBit(i);
    warp.Write(in.operands[0])[i] =
        in.variant == 0 || HasLane(unanimous, i) ? same : 0;
  });
  warp.WritePredicate(in.operands[1], lanes, unanimous);
}

void Reduce(const Instruction& in, Warp& warp, LaneMask lanes) {
  const Extender extend(in.type);
  while (lanes != 0) {
    const int first = std::countr_zero(lanes);
    const LaneMask group = Group(warp, first);
    int64_t total = extend(warp.offered[first]);
    ForEachLane(group & ~LaneBit(first), [&](int i) {
      const int64_t value = extend(warp.offered[i]);
      const int64_t outcomes[] = {
          total + value, std::min(total, value), std::max(total, value),
          total & value, total | value,          total ^ value};
      total = outcomes[in.variant];
    });
    ForEachLane(group & lanes,
                [&](int i) { warp.Write(in.operands[0])[i] = total; });
    lanes &= ~group;
  }
}

void SyncWarp(const Instruction&, Warp& warp, LaneMask lanes) {
  while (lanes != 0) {
    const LaneMask group = Group(warp, std::countr_zero(lanes));
    warp.block->shared.SyncWarp(warp.index, group, warp.live);
    lanes &= ~group;
  }
}

void ActiveMask(const Instruction& in, Warp& warp, LaneMask lanes) {
  ForEachLane(lanes, [&](int i) { warp.Write(in.operands[0])[i] = lanes; });
}

enum BarrierResult : uint8_t { kCount, kAll, kAny };

void AfterBarrier(const Instruction& in, Warp& warp, LaneMask lanes) {
  const uint32_t votes = warp.block->barrier_votes;
  if (in.variant == kCount) {
    ForEachLane(lanes, [&](int i) { warp.Write(in.operands[0])[i] = votes; });
  } else {
    const bool holds =
        in.variant == kAll ? votes == warp.block->threads : votes > 0;
    warp.WritePredicate(in.operands[0], lanes, holds ? kAllLanes : 0);
  }
}

void DecodeBarrier(Statement& s) {
  Instruction& in = s.instruction();
  in.control = Control::kBarrier;
  in.is_aligned = s.Take("aligned") || s.opcode() == "bar";
  s.Take("cta");
  const bool reduces = s.RequireOneOf({"sync", "red"}) == 1;
  s.Require(s.operands().size() != (reduces ? 4 : 2),
            "barriers for part of a block are not supported");
  if (!reduces) return s.Bind("_____s", AfterBarrier);
  in.variant = s.RequireOneOf({"popc", "and", "or"});
  s.TakeType();
  s.Bind(in.variant == kCount ? "dsp" : "Psp", AfterBarrier);
  in.operands[kMembersOperand] = in.operands[1];
}

}  // namespace

bool DecodeWarpInstruction(Statement& s) {
  const std::string_view opcode = s.opcode();
  Instruction& in = s.instruction();
  if (opcode == "activemask") {
    s.TakeType();
    s.Bind("d", ActiveMask);
    return true;
  }
  if (opcode == "bar" && s.Take("warp")) {
    s.Bind("_____s", SyncWarp);
  } else if (opcode == "bar" || opcode == "barrier") {
    DecodeBarrier(s);
    return true;
  } else if (opcode == "shfl") {
    s.RequireOneOf({"b32"});
    in.variant = s.RequireOneOf({"up", "down", "bfly", "idx"});
    s.Bind("dqssss", Shuffle);
  } else if (opcode == "vote") {
    s.TakeType();
    in.type.kind = Type::Kind::kPredicate;
    in.variant = s.RequireOneOf({"all", "any", "uni", "ballot"});
    s.Bind(in.variant == 3 ? "d_p__s" : "P_p__s",
           in.variant == 3 ? Ballot : Vote);
  } else if (opcode == "match") {
    in.type = s.TakeType();
    in.variant = s.RequireOneOf({"any", "all"});
    s.Bind("dqs__s", Match);
  } else if (opcode == "redux") {
    in.type = s.TakeType();
    s.Require(in.type.is_integer() && in.type.bits == 32, "unsupported type");
    in.variant = s.RequireOneOf({"add", "min", "max", "and", "or", "xor"});
    s.Bind("d_s__s", Reduce);
  } else {
    return false;
  }
  s.RequireOneOf({"sync"});
  in.control = Control::kCollective;
  return true;
}

}  // namespace xla_gpu::sim
