#include "xla_gpu/compiler/bundled_requests.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "hlo/patterns/bundles.h"

namespace xla_gpu {
namespace {

// The buffers that the members so far use.
class Footprint {
 public:
  explicit Footprint(const RoutineBuffers& buffers) : buffers_(&buffers) {}

  // False, and nothing is added, if `fusion` would race with a member.
  bool TryToAdd(const Instruction& fusion) {
    std::vector<const AssignedBuffer*> reads;
    for (const Instruction* operand : fusion.operands())
      reads.push_back(&buffers_->BufferOf(*operand));
    std::vector<const AssignedBuffer*> writes(fusion.shape().leaf_count());
    for (size_t leaf = 0; leaf < writes.size(); ++leaf)
      writes[leaf] = &buffers_->BufferOf(fusion, leaf);
    if (std::ranges::any_of(
            reads,
            [&](const AssignedBuffer* x) { return written_.contains(x); }) ||
        std::ranges::any_of(writes, [&](const AssignedBuffer* x) {
          return used_.contains(x);
        })) {
      return false;
    }
    written_.insert(writes.begin(), writes.end());
    used_.insert(writes.begin(), writes.end());
    used_.insert(reads.begin(), reads.end());
    return true;
  }

 private:
  const RoutineBuffers* buffers_;
  std::set<const AssignedBuffer*> used_;
  std::set<const AssignedBuffer*> written_;
};

}  // namespace

std::vector<FusionRequest> RequestBundles(RoutineBuffers& buffers,
                                          const Target& target) {
  std::vector<FusionRequest> requests;
  for (const auto& bundle : BundlesOf(buffers.computation())) {
    for (size_t first = 0, end = 1; first < bundle.size(); first = end++) {
      FusionRequest request = {bundle[first],
                               buffers.OverwrittenOperands(*bundle[first])};
      const int threads = ThreadsInBundle(request, target);
      Footprint footprint(buffers);
      footprint.TryToAdd(*bundle[first]);
      for (; threads != 0 && end < bundle.size(); ++end) {
        FusionRequest next = {bundle[end],
                              buffers.OverwrittenOperands(*bundle[end])};
        if (ThreadsInBundle(next, target) != threads ||
            !footprint.TryToAdd(*bundle[end]))
          break;
        request.bundled.push_back(std::move(next));
      }
      if (request.bundled.empty()) continue;
      buffers.RunTogether(std::span(bundle).subspan(first, end - first));
      requests.push_back(std::move(request));
    }
  }
  return requests;
}

}  // namespace xla_gpu
