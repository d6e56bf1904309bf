#ifndef XLA_GPU_CODEGEN_EMITTERS_SCATTER_ROWS_H_
#define XLA_GPU_CODEGEN_EMITTERS_SCATTER_ROWS_H_

#include <cstdint>
#include <vector>

#include "codegen/emitters/fusion_emitter.h"
#include "hlo/patterns/scatter_forms.h"

// What the emitters of all `ScatterMethod`s share.

namespace xla_gpu {

// A list of rows of updates, each with a destination. A destination equal to
// `nowhere` says that the row is dropped.
class RowSource {
 public:
  struct Row {
    Value destination;
    Values updates;
  };

  RowSource(int64_t columns, int64_t nowhere)
      : columns_(columns), nowhere_(nowhere) {}
  virtual ~RowSource() = default;

  int64_t columns() const { return columns_; }
  int64_t nowhere() const { return nowhere_; }

  virtual Value Destination(FusionKernel& kernel, const Index& row) const = 0;
  // One value for each operand.
  virtual Values Updates(FusionKernel& kernel, const Index& row,
                         const Index& column) const = 0;

  // Divides the `length` rows from `start` into groups of `size`, and loads one
  // group with wide accesses and no branch. Rows past the end go nowhere.
  std::vector<Row> LoadGroup(FusionKernel& kernel, const Index& start,
                             int64_t length, const Index& group, int size,
                             const Index& column) const;

 private:
  int64_t columns_;
  int64_t nowhere_;
};

// A scatter's own rows. Rows and destinations are numbered through all batches.
class ScatterRows final : public RowSource {
 public:
  explicit ScatterRows(const Instruction& scatter)
      : ScatterRows(scatter, ScatterShape(scatter)) {}

  const Instruction& scatter() const { return scatter_; }
  const ScatterShape& shape() const { return shape_; }
  int64_t count() const { return shape_.batches * shape_.rows; }

  Value Destination(FusionKernel& kernel, const Index& row) const override;
  Values Updates(FusionKernel& kernel, const Index& row,
                 const Index& column) const override;

  // The place in the outputs of a column of a `destination` other than nowhere.
  Index Position(const Index& destination, const Index& column) const;
  Index Position(KernelBuilder& b, const Value& destination,
                 const Index& column) const {
    return Position(b.AsIndex(destination, nowhere()), column);
  }

 private:
  ScatterRows(const Instruction& scatter, ScatterShape shape);

  const Instruction& scatter_;
  ScatterShape shape_;
};

Values LoadOutputs(FusionKernel& kernel, const Index& position);
void StoreOutputs(FusionKernel& kernel, const Index& position,
                  const Values& values);

// What the scatter's own combiner makes of `current` and a column of `row`.
Values CombineRow(FusionKernel& kernel, const ScatterRows& rows, Values current,
                  const Index& row, const Index& column);
// Does that to the outputs, at a `destination` other than nowhere.
void ApplyAt(FusionKernel& kernel, const ScatterRows& rows,
             const Value& destination, const Index& row, const Index& column);
// Does that at the row's destination, if it has one.
void ApplyRow(FusionKernel& kernel, const ScatterRows& rows, const Index& row,
              const Index& column);

// A combiner that has `AssociativeOperations`. Sums and products of narrow
// floats stay in f32 until `Finish`.
class AssociativeCombiner {
 public:
  explicit AssociativeCombiner(const Instruction& scatter);

  Opcode operation(int operand) const { return operations_[operand]; }
  // For each operand, the type that holds its partial results.
  const std::vector<ElementType>& types() const { return types_; }
  // For an operation that has one.
  Value Identity(KernelBuilder& b, int operand) const;

  Values operator()(const Values& left, const Values& right) const;
  Values Finish(const Target& target, Values totals) const;

 private:
  const Instruction& scatter_;
  std::vector<Opcode> operations_;
  std::vector<ElementType> types_;
};

void EmitScatterAtomics(FusionEmitter& fusion, const ScatterRows& rows);
void EmitScatterFill(FusionEmitter& fusion, const ScatterRows& rows);
void EmitScatterRuns(FusionEmitter& fusion, const ScatterRows& rows);
void EmitScatterTables(FusionEmitter& fusion, const ScatterRows& rows);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_SCATTER_ROWS_H_
