// Loads, stores and atomics.

#include <algorithm>
#include <bit>

#include "tests/sim/ptx/block.h"
#include "tests/sim/ptx/resolver.h"
#include "tests/sim/ptx/statement.h"

namespace xla_gpu::sim {
namespace {

Extender ElementExtender(Type type) {
  return Extender(Type{type.kind, static_cast<uint8_t>(8 * type.bytes())});
}

void Load(const Instruction& in, Warp& warp, LaneMask lanes) {
  // Every lane reads the same bytes of a named parameter.
  const bool is_uniform = in.space == Space::kParam &&
                          in.operands[kAddressOperand] >= kFirstConstant;
  const int first = std::countr_zero(lanes);
  Resolver resolver(in, warp, Access::kRead);
  if (!resolver.Resolve(is_uniform ? LaneBit(first) : lanes)) return;
  const Extender extend = ElementExtender(in.type);
  const int size = in.type.bytes();
  for (int k = 0; k < in.count; ++k) {
    uint64_t* result = warp.Write(in.operands[k]);
    ForEachLane(lanes, [&](int i) {
      result[i] = extend(
          LoadBits(resolver.bytes(is_uniform ? first : i) + k * size, size));
    });
  }
}

void Store(const Instruction& in, Warp& warp, LaneMask lanes) {
  Resolver resolver(in, warp, Access::kWrite);
  if (!resolver.Resolve(lanes)) return;
  ++warp.block->memory_changes;
  const int size = in.type.bytes();
  for (int k = 0; k < in.count; ++k) {
    const uint64_t* value = warp.Read(in.operands[k]);
    ForEachLane(lanes, [&](int i) {
      StoreBits(resolver.bytes(i) + k * size, size, value[i]);
    });
  }
}

enum Update : uint8_t {
  kAdd,
  kAnd,
  kOr,
  kXor,
  kMin,
  kMax,
  kIncrement,
  kDecrement,
  kExchange,
  kCompareAndSwap
};

uint64_t Updated(const Instruction& in, uint64_t old, uint64_t b, uint64_t c) {
  const bool is_less = in.type.is_signed()
                           ? static_cast<int64_t>(old) < static_cast<int64_t>(b)
                           : old < b;
  switch (static_cast<Update>(in.variant)) {
    case kAdd:
      return old + b;
    case kAnd:
      return old & b;
    case kOr:
      return old | b;
    case kXor:
      return old ^ b;
    case kMin:
      return is_less ? old : b;
    case kMax:
      return is_less ? b : old;
    case kIncrement:
      return old >= b ? 0 : old + 1;
    case kDecrement:
      return old == 0 || old > b ? b : old - 1;
    case kExchange:
      return b;
    case kCompareAndSwap:
      return old == b ? c : old;
  }
  return old;
}

void Atomic(const Instruction& in, Warp& warp, LaneMask lanes) {
  Resolver resolver(in, warp, Access::kUpdate);
  if (!resolver.Resolve(lanes)) return;
  const Extender extend(in.type);
  // PTX promises no order among the lanes, so the seed picks the first.
  const int first = warp.block->environment.seed % kLanes;
  ForEachLane(std::rotr(lanes, first), [&](int turn) {
    const int i = (turn + first) % kLanes;
    const uint64_t old = extend(LoadBits(resolver.bytes(i), in.type.bytes()));
    const uint64_t value =
        extend(Updated(in, old, extend(warp.Read(in.operands[1])[i]),
                       warp.Read(in.operands[2])[i]));
    StoreBits(resolver.bytes(i), in.type.bytes(), value);
    warp.block->memory_changes += value != old;
    warp.Write(in.operands[0])[i] = old;
  });
}

// Both directions of `cvta` add the offset.
void ConvertAddress(const Instruction& in, Warp& warp, LaneMask lanes) {
  uint64_t* result = warp.Write(in.operands[0]);
  const uint64_t* address = warp.Read(in.operands[1]);
  const int64_t offset = in.offset;
  ForEachLaneFast(lanes, [=](int i) { result[i] = address[i] + offset; });
}

void IsInSpace(const Instruction& in, Warp& warp, LaneMask lanes) {
  LaneMask inside = 0;
  ForEachLane(lanes, [&](int i) {
    const uint64_t window = warp.Read(in.operands[1])[i] >> kWindowShift;
    if (std::max(static_cast<Space>(window), Space::kGlobal) == in.space) {
      inside |= LaneBit(i);
    }
  });
  warp.WritePredicate(in.operands[0], lanes, inside);
}

// Memory is sequentially consistent here, and has no caches.
void DoNothing(const Instruction&, Warp&, LaneMask) {}

uint64_t GenericOffset(Space space) {
  return space >= Space::kShared ? Window(space) : 0;
}

Space TakeSpace(Statement& s) {
  if (s.Take("shared::cta")) return Space::kShared;
  return static_cast<Space>(
      1 + s.TakeOneOf({"global", "const", "shared", "local", "param"}));
}

void TakeScope(Statement& s) { s.TakeOneOf({"cta", "cluster", "gpu", "sys"}); }

// Takes the modifiers that all accesses have, and binds the address.
bool DecodeAccess(Statement& s, size_t address_position, size_t operand_count) {
  Instruction& in = s.instruction();
  in.space = TakeSpace(s);
  in.type = s.TakeType();
  in.is_strong = s.TakeOneOf({"volatile", "relaxed", "acquire", "release",
                              "acq_rel"}) >= 0;
  TakeScope(s);
  if (s.operands().size() != operand_count ||
      s.operands()[address_position].form != Operand::Form::kAddress ||
      in.type.is_predicate()) {
    s.Require(false,
              "expected an address in brackets and the values that go with it");
    return false;
  }
  const Operand& address = s.operands()[address_position];
  const Value& base = address.values[0];
  in.offset = address.offset;
  in.has_short_address = base.is_register && base.type.bits == 32;
  if (base.space != Space::kGeneric) {
    // The parameters of calls are kept in local memory.
    const bool is_call_parameter =
        in.space == Space::kParam && base.space == Space::kLocal;
    s.Require(in.space == Space::kGeneric || in.space == base.space ||
                  is_call_parameter,
              "the variable is in another space");
    in.space = base.space;
  }
  s.BindValue(kAddressOperand, 's', base);
  return true;
}

void DecodeTransfer(Statement& s, bool loads) {
  Instruction& in = s.instruction();
  if (!DecodeAccess(s, loads ? 1 : 0, 2)) return;
  in.polls = loads && in.is_strong && in.space != Space::kShared;
  s.Take("weak");
  if (loads) s.Take("nc");
  s.TakeOneOf({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  s.TakeOneOf({"L1::evict_normal", "L1::evict_first", "L1::evict_last",
               "L1::no_allocate"});
  s.TakeOneOf({"L2::64B", "L2::128B", "L2::256B"});
  in.count = 1 << (1 + s.TakeOneOf({"v2", "v4"}));
  in.handler = loads ? Load : Store;
  const std::vector<Value>& values = s.operands()[loads ? 0 : 1].values;
  s.Require(in.count * in.type.bytes() <= 16, "an access has at most 16 bytes");
  if (values.size() != in.count) {
    return s.Require(false, "the number of values is not that of the type");
  }
  for (int k = 0; k < in.count; ++k) {
    s.BindValue(k, loads ? 'd' : 's', values[k]);
  }
}

void DecodeAtomic(Statement& s) {
  Instruction& in = s.instruction();
  const int results = s.opcode() == "atom" ? 1 : 0;
  in.variant = s.RequireOneOf(
      {"add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"});
  const int sources = in.variant == kCompareAndSwap ? 2 : 1;
  if (!DecodeAccess(s, results, results + 1 + sources)) return;
  s.Require(in.type.is_integer(),
            "only integer atomics are supported, as others have no "
            "reproducible result");
  in.is_strong = true;
  in.handler = Atomic;
  if (results == 1) s.BindValue(0, 'd', s.operands()[0].values[0]);
  for (int k = 1; k <= sources; ++k) {
    s.BindValue(k, 's', s.operands()[results + k].values[0]);
  }
}

}  // namespace

void SetConditional(const Instruction& in, Warp& warp, LaneMask lanes) {
  Block& block = *warp.block;
  ForEachLane(lanes, [&](int i) {
    if (!block.fault.ok()) return;
    if (!block.environment.set_conditional) {
      return block.Fail(in, warp, i, "cudaGraphSetConditional needs a graph");
    }
    const std::byte* local = block.LocalMemory(warp, i);
    const absl::Status status =
        block.environment.set_conditional(LoadBits(local + in.operands[0], 8),
                                          LoadBits(local + in.operands[1], 4));
    if (!status.ok()) block.Fail(in, warp, i, status.message());
  });
}

bool DecodeMemoryInstruction(Statement& statement) {
  const std::string_view opcode = statement.opcode();
  Instruction& in = statement.instruction();
  if (opcode == "ld" || opcode == "ldu" || opcode == "st") {
    DecodeTransfer(statement, opcode != "st");
  } else if (opcode == "atom" || opcode == "red") {
    DecodeAtomic(statement);
  } else if (opcode == "cvta") {
    const uint64_t offset = GenericOffset(TakeSpace(statement));
    in.offset = statement.Take("to") ? -offset : offset;
    statement.RequireOneOf({"u64"});
    statement.Bind("ds", ConvertAddress);
  } else if (opcode == "isspacep") {
    in.space = TakeSpace(statement);
    statement.Require(in.space == Space::kGlobal || in.space >= Space::kShared,
                      "unsupported space");
    statement.Bind("Ps", IsInSpace);
  } else if (opcode == "membar") {
    statement.RequireOneOf({"cta", "gl", "sys"});
    statement.Bind("", DoNothing);
  } else if (opcode == "fence") {
    statement.TakeOneOf({"sc", "acq_rel", "acquire", "release"});
    TakeScope(statement);
    statement.Bind("", DoNothing);
  } else if (opcode == "griddepcontrol") {
    // A kernel starts only when those before it have finished.
    in.waits_for_producer =
        statement.RequireOneOf({"wait", "launch_dependents"}) == 0;
    statement.Bind("", DoNothing);
  } else if (opcode == "nanosleep") {
    statement.TakeType();
    statement.Bind("s", DoNothing);
  } else {
    return false;
  }
  return true;
}

}  // namespace xla_gpu::sim
