#include "hlo/evaluator/collective.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/collectives.h"
#include "hlo/evaluator/scalar.h"
#include "hlo/evaluator/scalar_function.h"

namespace xla_gpu::evaluator {
namespace {

using enum Opcode;

absl::StatusOr<int64_t> RankOf(const Instruction& op, const Device* device) {
  if (device != nullptr) return device->rank();
  const int64_t count = op.parent()->parent()->device_count();
  if (count == 1) return 0;
  return ErrorAt(
      op,
      absl::StrCat("the value of ", OpcodeName(op.opcode()), " %", op.name(),
                   " depends on which of ", count,
                   " devices asks. Evaluate the module on all of them, with "
                   "the instruction outside any combiner or comparator."),
      absl::StatusCode::kFailedPrecondition);
}

// Copies piece `from_piece` of `from` to piece `to_piece` of `to`, where both
// are cut along `dimension` into pieces of `length`.
void CopyPiece(const Literal& from, int64_t from_piece, Literal& to,
               int64_t to_piece, int64_t dimension, int64_t length) {
  if (to.shape().element_count() == 0) return;
  const int64_t stride = RowMajorStrides(to.shape().dims())[dimension];
  const int64_t run = length * stride;
  const int64_t from_row = from.shape().dim(dimension) * stride;
  const int64_t to_row = to.shape().dim(dimension) * stride;
  for (int64_t row = 0; row < to.shape().element_count() / to_row; ++row) {
    for (int64_t i = 0; i < run; ++i) {
      WriteElement(to, row * to_row + to_piece * run + i,
                   ReadElement(from, row * from_row + from_piece * run + i));
    }
  }
}

// Both types are real, unless they are the same.
Literal Converted(const Literal& array, ElementType type) {
  if (array.shape().type() == type) return array;
  Literal result(array.shape().WithType(type));
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    result.SetBits(i,
                   ConvertScalar(array.shape().type(), type, array.GetBits(i)));
  }
  return result;
}

absl::StatusOr<Literal> Combined(const Computation& combiner, Values arrays,
                                 ElementType result_type) {
  const ElementType type = combiner.root()->shape().type();
  ScalarFunction combine(combiner);
  Literal total = Converted(arrays[0], type);
  for (const Literal& array : arrays.subspan(1)) {
    const Literal next = Converted(array, type);
    for (int64_t i = 0; i < total.shape().element_count(); ++i) {
      const Bits pair[] = {ReadElement(total, i), ReadElement(next, i)};
      WriteElement(total, i, combine(pair)[0]);
    }
  }
  RETURN_IF_ERROR(combine.status());
  return Converted(total, result_type);
}

// What `member` gets of `arrays`, which has one operand of each member.
absl::StatusOr<Literal> ShareOf(const Instruction& op, Values arrays,
                                int64_t member, const Shape& shape) {
  const auto& attrs = op.attrs<CollectiveAttrs>();
  const int64_t d = attrs.dimensions.empty() ? 0 : attrs.dimensions[0];
  const int64_t size = arrays.size();
  Literal result(shape);
  switch (const Opcode opcode = Synchronous(op.opcode())) {
    case kAllReduce:
      return Combined(*op.callee(), arrays, shape.type());
    case kReduceScatter: {
      ASSIGN_OR_RETURN(const Literal total,
                       Combined(*op.callee(), arrays, shape.type()));
      CopyPiece(total, member, result, 0, d, shape.dim(d));
      return result;
    }
    case kAllGather:
    case kAllToAll:
      for (int64_t other = 0; other < size; ++other) {
        CopyPiece(arrays[other], opcode == kAllToAll ? member : 0, result,
                  other, d, shape.dim(d) / size);
      }
      return result;
    case kCollectiveBroadcast:
      return arrays[0];
    default:
      for (const Dims& pair : attrs.source_target_pairs.lists) {
        if (pair[1] == member) return arrays[pair[0]];
      }
      return result;
  }
}

absl::StatusOr<Literal> ResultOfMember(const Instruction& op,
                                       const Contributions& all,
                                       int64_t member) {
  const bool trades_operands = op.opcode() == kAllToAll &&
                               op.attrs<CollectiveAttrs>().dimensions.empty();
  std::vector<Literal> results;
  for (const Shape& shape : SynchronousShape(op).Leaves()) {
    const size_t i = results.size();
    if (trades_operands) {
      results.push_back(all[i][member]);
      continue;
    }
    std::vector<Literal> arrays;
    arrays.reserve(all.size());
    for (const std::vector<Literal>& operands : all) {
      arrays.push_back(operands[i]);
    }
    ASSIGN_OR_RETURN(results.emplace_back(),
                     ShareOf(op, arrays, member, shape));
  }
  return Literal::FromLeaves(SynchronousShape(op), results);
}

}  // namespace

absl::StatusOr<Literal> Collective(const Instruction& op, Values operands,
                                   Device* device) {
  ASSIGN_OR_RETURN(const int64_t rank, RankOf(op, device));
  ASSIGN_OR_RETURN(const std::vector<Dims> groups, RankGroups(op));
  for (const Dims& group : groups) {
    const auto found = std::ranges::find(group, rank);
    if (found == group.end()) continue;
    Contributions all = {{operands.begin(), operands.end()}};
    if (group.size() > 1) {
      ASSIGN_OR_RETURN(all, device->Meet(op, group, operands));
    }
    return ResultOfMember(op, all, found - group.begin());
  }
  return Literal(SynchronousShape(op));
}

absl::StatusOr<Literal> DeviceId(const Instruction& op, const Device* device) {
  ASSIGN_OR_RETURN(const int64_t rank, RankOf(op, device));
  const int64_t partitions = op.parent()->parent()->partition_count();
  return Literal::IntScalar(ElementType::kU32, op.opcode() == kReplicaId
                                                   ? rank / partitions
                                                   : rank % partitions);
}

}  // namespace xla_gpu::evaluator
