#include "tests/sim/cuda/node_parameters.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"

namespace xla_gpu::sim {
namespace {

bool IsZero(const void* bytes, size_t size) {
  return std::all_of(static_cast<const char*>(bytes),
                     static_cast<const char*>(bytes) + size,
                     [](char byte) { return byte == 0; });
}

// Whether all is zero outside the type and the `used` bytes of the union.
absl::Status CheckZeroed(const CUgraphNodeParams& parameters, size_t used) {
  const auto* unused = reinterpret_cast<const char*>(parameters.reserved1);
  return Require(
      IsZero(parameters.reserved0, sizeof parameters.reserved0) &&
          IsZero(unused + used, sizeof parameters.reserved1 - used) &&
          parameters.reserved2 == 0,
      "zero all of CUgraphNodeParams before filling it in.");
}

absl::StatusOr<Work> DescribeConditional(
    const Driver& driver, const CUDA_CONDITIONAL_NODE_PARAMS& parameters) {
  ASSIGN_OR_RETURN(Context * context, driver.FindContext(parameters.ctx));
  ASSIGN_OR_RETURN(const auto condition,
                   driver.conditions.Find(parameters.handle));
  RETURN_IF_ERROR(
      Require(condition->context == context,
              "a conditional node must have the context of its handle."));
  const auto [handle, type, size, bodies, unused] = parameters;
  RETURN_IF_ERROR(Require(
      (type == CU_GRAPH_COND_TYPE_IF && (size == 1 || size == 2)) ||
          (type == CU_GRAPH_COND_TYPE_WHILE && size == 1) ||
          (type == CU_GRAPH_COND_TYPE_SWITCH && size >= 1),
      "an IF has one or two bodies, a WHILE one, and a SWITCH at least one."));
  return Work{CU_GRAPH_NODE_TYPE_CONDITIONAL, context,
              ConditionalWork{handle, type}};
}

}  // namespace

absl::StatusOr<Work> DescribeNode(const Driver& driver,
                                  const CUgraphNodeParams& parameters) {
  const CUgraphNodeType type = parameters.type;
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      const CUDA_KERNEL_NODE_PARAMS_v3& k = parameters.kernel;
      RETURN_IF_ERROR(CheckZeroed(parameters, sizeof k));
      return DescribeKernel(
          driver,
          {k.func, k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY,
           k.blockDimZ, k.sharedMemBytes, k.kernelParams, k.extra});
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY: {
      const CUDA_MEMCPY_NODE_PARAMS& copy = parameters.memcpy;
      RETURN_IF_ERROR(CheckZeroed(parameters, sizeof copy));
      RETURN_IF_ERROR(Require(copy.flags == 0 && copy.reserved == 0,
                              "a copy node's flags must be 0."));
      ASSIGN_OR_RETURN(Context * context, driver.FindContext(copy.copyCtx));
      return DescribeCopy(driver, context, copy.copyParams);
    }
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      const CUDA_MEMSET_NODE_PARAMS_v2& fill = parameters.memset;
      RETURN_IF_ERROR(CheckZeroed(parameters, sizeof fill));
      ASSIGN_OR_RETURN(Context * context, driver.FindContext(fill.ctx));
      return DescribeFill(driver, context,
                          {fill.dst, fill.pitch, fill.value, fill.elementSize,
                           fill.width, fill.height});
    }
    case CU_GRAPH_NODE_TYPE_HOST:
      RETURN_IF_ERROR(CheckZeroed(parameters, sizeof parameters.host));
      return DescribeHostCall(parameters.host.fn, parameters.host.userData);
    case CU_GRAPH_NODE_TYPE_GRAPH:
      RETURN_IF_ERROR(CheckZeroed(parameters, sizeof parameters.graph));
      return Work{type, nullptr,
                  ChildWork{parameters.graph.ownership ==
                            CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE}};
    case CU_GRAPH_NODE_TYPE_EMPTY:
      RETURN_IF_ERROR(CheckZeroed(parameters, 0));
      return Work{};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: {
      CUevent event = type == CU_GRAPH_NODE_TYPE_WAIT_EVENT
                          ? parameters.eventWait.event
                          : parameters.eventRecord.event;
      RETURN_IF_ERROR(CheckZeroed(parameters, sizeof parameters.eventWait));
      RETURN_IF_ERROR(driver.events.Find(event).status());
      return Work{type, nullptr, EventWork{event}};
    }
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      RETURN_IF_ERROR(CheckZeroed(parameters, sizeof parameters.conditional));
      return DescribeConditional(driver, parameters.conditional);
    default:
      return Refuse(CUDA_ERROR_NOT_SUPPORTED,
                    "nodes of this type are not simulated.");
  }
}

CUgraphNodeParams NodeParameters(CUgraphNodeType type) {
  CUgraphNodeParams parameters;
  std::memset(&parameters, 0, sizeof parameters);
  parameters.type = type;
  return parameters;
}

CUgraphNodeParams NodeParameters(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  CUgraphNodeParams parameters = NodeParameters(CU_GRAPH_NODE_TYPE_KERNEL);
  static_assert(sizeof parameters.kernel == sizeof kernel);
  std::memcpy(&parameters.kernel, &kernel, sizeof kernel);
  return parameters;
}

CUgraphNodeParams NodeParameters(const CUDA_MEMCPY3D& copy, CUcontext context) {
  CUgraphNodeParams parameters = NodeParameters(CU_GRAPH_NODE_TYPE_MEMCPY);
  parameters.memcpy = {.copyCtx = context, .copyParams = copy};
  return parameters;
}

CUgraphNodeParams NodeParameters(const CUDA_MEMSET_NODE_PARAMS& fill,
                                 CUcontext context) {
  CUgraphNodeParams parameters = NodeParameters(CU_GRAPH_NODE_TYPE_MEMSET);
  parameters.memset = {fill.dst,   fill.pitch,  fill.value, fill.elementSize,
                       fill.width, fill.height, context};
  return parameters;
}

CUgraphNodeParams NodeParameters(const CUDA_HOST_NODE_PARAMS& host) {
  CUgraphNodeParams parameters = NodeParameters(CU_GRAPH_NODE_TYPE_HOST);
  parameters.host = {host.fn, host.userData};
  return parameters;
}

CUgraphNodeParams NodeParameters(CUgraph child) {
  CUgraphNodeParams parameters = NodeParameters(CU_GRAPH_NODE_TYPE_GRAPH);
  parameters.graph.graph = child;
  return parameters;
}

}  // namespace xla_gpu::sim
