#include "tests/sim/ptx/warp_scheduler.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/sim/ptx/block.h"

namespace xla_gpu::sim {
namespace {

// Backward branches that a warp takes before the others get a turn.
constexpr int kTurnLength = 1024;

void OpenJoin(ScheduledWarp& warp, Path& path, uint32_t pc) {
  if (pc == kNowhere ||
      (path.join != kNoJoin && warp.joins[path.join].pc == pc)) {
    return;
  }
  auto unused = std::ranges::find(warp.joins, 0, &Join::pending);
  if (unused == warp.joins.end()) unused = warp.joins.emplace(unused);
  *unused = {pc, path.join, path.lanes};
  path.join = unused - warp.joins.begin();
}

void Release(ScheduledWarp& warp, Join& join) {
  if (join.arrived != 0) {
    warp.paths.push_back(
        {join.pc, std::exchange(join.arrived, 0), join.parent});
  }
}

void Exit(ScheduledWarp& warp, const Path& path) {
  warp.live &= ~path.lanes;
  for (int index = path.join; index != kNoJoin;
       index = warp.joins[index].parent) {
    Join& join = warp.joins[index];
    join.pending &= ~path.lanes;
    if (join.pending == 0) Release(warp, join);
  }
}

void Offer(const Instruction& in, Warp& warp, LaneMask lanes) {
  const uint64_t* values = warp.Read(in.operands[kOfferedOperand]);
  const uint64_t* members = warp.Read(in.operands[kMembersOperand]);
  const LaneMask votes = warp.ReadPredicate(in, kOfferedOperand);
  const bool is_vote = in.type.is_predicate();
  ForEachLane(lanes, [&](int i) {
    warp.offered[i] = is_vote ? HasLane(votes, i) : values[i];
    warp.members[i] = members[i];
  });
}

// Lanes that have exited are not waited for.
LaneMask Awaited(const Warp& warp, LaneMask lanes) {
  LaneMask awaited = 0;
  ForEachLane(lanes, [&](int i) { awaited |= warp.members[i]; });
  return awaited & warp.live;
}

class Turn {
 public:
  Turn(Block& block, bool has_neighbours)
      : block_(block),
        code_(block.program.code.data()),
        has_neighbours_(has_neighbours) {}

  bool Take(ScheduledWarp& warp) {
    while (block_.fault.ok()) {
      const auto ready =
          std::ranges::find(warp.paths, Path::State::kReady, &Path::state);
      if (ready != warp.paths.end()) {
        if (turn_left_ <= 0) return false;
        const Path path = *ready;
        warp.paths.erase(ready);
        Run(warp, path);
      } else if (!FinishAnyCollective(warp) && !AbandonJoin(warp)) {
        const auto stuck = std::ranges::find(
            warp.paths, Path::State::kAtCollective, &Path::state);
        if (stuck == warp.paths.end()) break;
        FailAt(warp, *stuck,
               absl::StrCat("deadlock: the member mask 0x",
                            absl::Hex(Awaited(warp, stuck->lanes)),
                            " is not met, as only lanes 0x",
                            absl::Hex(stuck->lanes), " arrive"));
      }
    }
    return true;
  }

 private:
  // Runs `path` until it waits, parts or ends. It is not among the warp's
  // paths.
  void Run(ScheduledWarp& warp, Path path) {
    const uint32_t join_pc =
        path.join == kNoJoin ? kNowhere : warp.joins[path.join].pc;
    while (path.pc != join_pc) {
      const Instruction& in = code_[path.pc];
      ++block_.counters.instructions;
      LaneMask lanes = path.lanes;
      if (in.guard != kSink) {
        const LaneMask guard = *warp.Read(in.guard);
        lanes &= in.is_guard_negated ? ~guard : guard;
      }
      if (lanes == 0) {
        ++path.pc;
      } else if (in.control == Control::kNone) {
        in.handler(in, warp, lanes);
        if (!block_.fault.ok()) return;
        if (has_neighbours_ && in.polls) turn_left_ = std::min(turn_left_, 1);
        ++path.pc;
      } else if (!Steer(warp, path, lanes)) {
        return;
      }
    }
    Join& join = warp.joins[path.join];
    join.arrived |= path.lanes;
    join.pending &= ~path.lanes;
    if (join.pending == 0) Release(warp, join);
  }

  // Executes a control instruction. Returns whether `path` goes on at once.
  bool Steer(ScheduledWarp& warp, Path& path, LaneMask lanes) {
    const Instruction& in = code_[path.pc];
    if (in.control == Control::kBranch && lanes == path.lanes) {
      if (in.target <= path.pc) --turn_left_;
      path.pc = in.target;
      if (turn_left_ <= 0) warp.paths.push_back(path);
      return turn_left_ > 0;
    }
    if (in.control == Control::kCollective) {
      Offer(in, warp, lanes);
      if ((Awaited(warp, lanes) & ~lanes) == 0) {
        if (SetParticipants(in, warp, lanes)) in.handler(in, warp, lanes);
        ++path.pc;
        return block_.fault.ok();
      }
    }
    const bool is_branch =
        in.control == Control::kBranch || in.control == Control::kIndexedBranch;
    if (is_branch || lanes != path.lanes) {
      OpenJoin(warp, path, is_branch ? in.join : path.pc + 1);
    }
    if (lanes != path.lanes) {
      warp.paths.push_back({path.pc + 1, path.lanes & ~lanes, path.join});
    }
    path.lanes = lanes;
    switch (in.control) {
      case Control::kBranch:
        if (in.target <= path.pc) --turn_left_;
        warp.paths.push_back({in.target, lanes, path.join});
        break;
      case Control::kIndexedBranch:
        --turn_left_;
        Scatter(warp, path);
        break;
      case Control::kExit:
        Exit(warp, path);
        break;
      case Control::kBarrier:
        warp.paths.push_back(
            {path.pc, lanes, path.join, Path::State::kAtBarrier});
        break;
      case Control::kCollective:
        warp.paths.push_back(
            {path.pc, lanes, path.join, Path::State::kAtCollective});
        FinishCollective(warp, warp.paths.back());
        break;
      default:
        FailAt(warp, path, "the kernel executes a trap");
    }
    return false;
  }

  void Scatter(ScheduledWarp& warp, Path path) {
    const Instruction& in = code_[path.pc];
    const std::vector<uint32_t>& table = block_.program.jump_tables[in.target];
    const uint64_t* indices = warp.Read(in.operands[0]);
    while (path.lanes != 0) {
      const uint32_t index = indices[std::countr_zero(path.lanes)];
      if (index >= table.size()) {
        return FailAt(warp, path, "the index lies outside the jump table");
      }
      LaneMask same = 0;
      ForEachLane(path.lanes, [&](int i) {
        if (static_cast<uint32_t>(indices[i]) == index) same |= LaneBit(i);
      });
      warp.paths.push_back({table[index], same, path.join});
      path.lanes &= ~same;
    }
  }

  bool SetParticipants(const Instruction& in, Warp& warp, LaneMask lanes) {
    warp.participants = lanes;
    while (lanes != 0) {
      const int first = std::countr_zero(lanes);
      const LaneMask members = warp.members[first];
      bool agrees = HasLane(members, first);
      ForEachLane(members & warp.participants,
                  [&](int i) { agrees &= warp.members[i] == members; });
      if (!agrees) {
        block_.Fail(in, warp, first,
                    absl::StrCat("the member mask 0x", absl::Hex(members),
                                 " leaves out this thread, or names one that "
                                 "gives another mask"));
        return false;
      }
      lanes &= ~members;
    }
    return true;
  }

  // Lets `waiting` go on if the lanes that it waits for are at instructions of
  // the same kind, which need not be the same instruction.
  bool FinishCollective(ScheduledWarp& warp, const Path& waiting) {
    const Instruction& in = code_[waiting.pc];
    LaneMask arrived = waiting.lanes;
    while (const LaneMask missing = Awaited(warp, arrived) & ~arrived) {
      const auto partner =
          std::ranges::find_if(warp.paths, [&](const Path& path) {
            return path.state == Path::State::kAtCollective &&
                   (path.lanes & missing) != 0 &&
                   code_[path.pc].handler == in.handler &&
                   code_[path.pc].variant == in.variant;
          });
      if (partner == warp.paths.end()) return false;
      arrived |= partner->lanes;
    }
    if (!SetParticipants(in, warp, arrived)) return true;
    for (Path& path : warp.paths) {
      if ((path.lanes & arrived) != 0) Resume(warp, path);
    }
    return true;
  }

  bool FinishAnyCollective(ScheduledWarp& warp) {
    return std::ranges::any_of(warp.paths, [&](const Path& path) {
      return path.state == Path::State::kAtCollective &&
             FinishCollective(warp, path);
    });
  }

  Block& block_;
  const Instruction* code_;
  bool has_neighbours_;
  int turn_left_ = kTurnLength;
};

}  // namespace

bool RunTurn(ScheduledWarp& warp, bool has_neighbours) {
  return Turn(*warp.block, has_neighbours).Take(warp);
}

void Resume(Warp& warp, Path& path) {
  const Instruction& in = warp.block->program.code[path.pc++];
  in.handler(in, warp, path.lanes);
  path.state = Path::State::kReady;
}

bool AbandonJoin(ScheduledWarp& warp) {
  const auto join = std::ranges::find_if(warp.joins, &Join::arrived);
  if (join == warp.joins.end()) return false;
  Release(warp, *join);
  return true;
}

void FailAt(const Warp& warp, const Path& path, std::string_view complaint) {
  Block& block = *warp.block;
  block.Fail(block.program.code[path.pc], warp, std::countr_zero(path.lanes),
             complaint);
}

}  // namespace xla_gpu::sim
