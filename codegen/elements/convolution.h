#ifndef XLA_GPU_CODEGEN_ELEMENTS_CONVOLUTION_H_
#define XLA_GPU_CODEGEN_ELEMENTS_CONVOLUTION_H_

#include <cstdint>

#include "codegen/elements/element_emitter.h"
#include "codegen/elements/windows.h"
#include "hlo/patterns/contraction.h"

namespace xla_gpu {

// A convolution as one matrix product for each feature group. Rows run over the
// batch and the output's positions, columns over a group's output features, and
// the depth over the window and a group's input features.
class ConvolutionAsProduct {
 public:
  explicit ConvolutionAsProduct(const Instruction& convolution);

  Place InputPlace(KernelBuilder& b, const Index& group, const Index& row,
                   const Index& step) const;
  Index FilterPosition(const Index& group, const Index& step,
                       const Index& column) const;
  Index OutputPosition(const Index& group, const Index& row,
                       const Index& column) const;
  // Computes one element with no tiles.
  Value EmitSerially(ElementEmitter& elements, const Index& at) const;

 private:
  // These leave the output's features open.
  Coordinates InOutput(const Index& row) const;
  Coordinates InFilter(const Index& step) const;

  const Instruction& convolution_;
  const ConvolutionAttrs& attrs_;
  ConvolutionAxes axes_;
  Dims row_sizes_;
  Dims depth_sizes_;
  int64_t columns_;
};

// The type in which a dot or convolution adds up its products.
ElementType SumType(const Instruction& product);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_ELEMENTS_CONVOLUTION_H_
