#include "runtime/collectives/nccl_calls.h"

#include <algorithm>

#include "base/status_macros.h"

namespace xla_gpu {
namespace {

using Kind = Collective::Kind;

ncclDataType_t DataTypeOf(ElementType type) {
  switch (type) {
    case ElementType::kS8:
      return ncclInt8;
    case ElementType::kS32:
      return ncclInt32;
    case ElementType::kS64:
      return ncclInt64;
    case ElementType::kU8:
      return ncclUint8;
    case ElementType::kU32:
      return ncclUint32;
    case ElementType::kU64:
      return ncclUint64;
    case ElementType::kF16:
      return ncclFloat16;
    case ElementType::kBF16:
      return ncclBfloat16;
    case ElementType::kF32:
      return ncclFloat32;
    default:
      return ncclFloat64;
  }
}

ncclRedOp_t OperatorOf(Collective::Reduction reduction) {
  constexpr ncclRedOp_t kOperators[] = {ncclSum, ncclProd, ncclMin, ncclMax};
  return kOperators[static_cast<int>(reduction)];
}

// The calls for one array. What is only moved goes as bytes.
struct ArrayCalls {
  bool IsAlone() const {
    const std::vector<int64_t> self = {calls.rank};
    return calls.route.sources == self && calls.route.targets == self;
  }
  bool HasWork() const {
    return bytes > 0 && !(IsAlone() && operand == result);
  }

  absl::Status Issue() const {
    if (IsAlone()) return TradePieces();
    if (calls.route.sources.empty()) RETURN_IF_ERROR(WriteZeros());
    switch (calls.collective.kind) {
      case Kind::kAllReduce:
        return Reduce(&NcclApi::AllReduce);
      case Kind::kReduceScatter:
        return Reduce(&NcclApi::ReduceScatter);
      case Kind::kAllGather:
        return api.Call(&NcclApi::AllGather, operand, result, bytes, ncclUint8,
                        calls.comm, stream);
      case Kind::kBroadcast:
        if (calls.route.group == CollectiveRoute::kNoGroup)
          return absl::OkStatus();
        return api.Call(&NcclApi::Broadcast, operand, result, bytes, ncclUint8,
                        /*root=*/0, calls.comm, stream);
      default:
        return TradePieces();
    }
  }

  template <typename Entry>
  absl::Status Reduce(Entry entry) const {
    return api.Call(entry, operand, result, array.count, DataTypeOf(array.type),
                    OperatorOf(calls.collective.reduction), calls.comm, stream);
  }

  absl::Status TradePieces() const {
    const CollectiveRoute& route = calls.route;
    for (size_t i = 0; i < route.targets.size(); ++i) {
      RETURN_IF_ERROR(Send(operand + i * bytes, bytes, route.targets[i]));
    }
    for (size_t i = 0; i < route.sources.size(); ++i) {
      RETURN_IF_ERROR(Receive(result + i * bytes, bytes, route.sources[i]));
    }
    return absl::OkStatus();
  }

  absl::Status WriteZeros() const {
    for (int64_t done = 0; done < bytes; done += NcclCalls::kZeroBytes) {
      const int64_t count = std::min(bytes - done, NcclCalls::kZeroBytes);
      RETURN_IF_ERROR(
          Send(reinterpret_cast<char*>(calls.zeros), count, calls.rank));
      RETURN_IF_ERROR(Receive(result + done, count, calls.rank));
    }
    return absl::OkStatus();
  }

  absl::Status Send(const char* from, int64_t count, int peer) const {
    return api.Call(&NcclApi::Send, from, count, ncclUint8, peer, calls.comm,
                    stream);
  }

  absl::Status Receive(char* to, int64_t count, int peer) const {
    return api.Call(&NcclApi::Recv, to, count, ncclUint8, peer, calls.comm,
                    stream);
  }

  const NcclApi& api;
  const NcclCalls& calls;
  cudaStream_t stream;
  Collective::Array array;
  int64_t bytes;  // Of a piece.
  const char* operand;
  char* result;
};

}  // namespace

std::vector<std::vector<int64_t>> GroupsToSplit(const Collective& collective,
                                                int64_t size) {
  if (collective.kind == Kind::kAllToAll || collective.kind == Kind::kPermute ||
      std::ranges::all_of(collective.arrays,
                          [](const auto& array) { return array.count == 0; })) {
    return {};
  }
  std::vector<std::vector<int64_t>> groups = collective.groups;
  if (collective.kind == Kind::kAllReduce) {
    for (std::vector<int64_t>& group : groups) std::ranges::sort(group);
  }
  std::erase_if(groups, [](const auto& group) { return group.size() == 1; });
  std::ranges::sort(groups);
  if (groups.size() == 1 && groups[0].size() == size &&
      std::ranges::is_sorted(groups[0])) {
    return {};
  }
  return groups;
}

absl::Status NcclCalls::Issue(const NcclApi& api, cudaStream_t stream,
                              std::span<const DeviceAddress> buffers) const {
  const size_t count = collective.arrays.size();
  RETURN_IF_ERROR(api.Call(&NcclApi::GroupStart));
  absl::Status status;
  bool has_work = false;
  for (size_t i = 0; i < count && status.ok(); ++i) {
    const ArrayCalls array = {api,
                              *this,
                              stream,
                              collective.arrays[i],
                              collective.PieceBytes(i),
                              reinterpret_cast<char*>(buffers[i]),
                              reinterpret_cast<char*>(buffers[count + i])};
    if (!array.HasWork()) continue;
    has_work = true;
    status = array.Issue();
  }
  // A graph cannot hold an empty capture.
  if (!has_work) {
    status = ArrayCalls{api,
                        *this,
                        stream,
                        {},
                        /*bytes=*/1,
                        nullptr,
                        reinterpret_cast<char*>(zeros) + kZeroBytes - 1}
                 .WriteZeros();
  }
  status.Update(api.Call(&NcclApi::GroupEnd));
  return status;
}

}  // namespace xla_gpu
