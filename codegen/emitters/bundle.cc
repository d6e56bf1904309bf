// One kernel for several independent fusions.
//
// Each member has a range of the blocks. The members of one form share code: a
// block searches a table for its member's buffers, first block and size.

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/integer_math.h"
#include "codegen/emitters/fusion_emitter.h"
#include "hlo/module.h"
#include "hlo/patterns/bundles.h"

namespace xla_gpu {
namespace {

// Lets a bundle's blocks be counted in 32 bits, even if it narrows the lanes.
constexpr int64_t kMostBlocksOfMember =
    std::numeric_limits<int32_t>::max() / kMostKernelArguments / 4;

struct Member {
  int64_t count() const {
    return request->fusion->shape().Leaves()[0].element_count();
  }

  const FusionRequest* request = nullptr;
  int first_buffer = 0;
  int buffer_count = 0;
  int64_t first_block = 0;
};

struct Form {
  std::vector<Member> members;
  int lanes = 0;  // Unless it is flat, 0.
  int64_t end_block = 0;
};

// The grid of the fusion's only kernel; none if it needs more than that.
FusionPlan::Kernel GridOf(const FusionRequest& request, const Target& target) {
  FusionEmitter dry_run(request, target,
                        [](int64_t, int, FusionEmitter::BuildKernel) {});
  const absl::StatusOr<FusionPlan> plan = EmitByHero(dry_run);
  if (!plan.ok() || plan->kernels.size() != 1 || plan->launches.size() != 1 ||
      !plan->launches[0].scalars.empty() || !plan->scratch_bytes.empty()) {
    return {};
  }
  return plan->kernels[0];
}

// Also says which of the kernel's buffers are written.
std::vector<Form> SortIntoForms(const FusionRequest& first,
                                const Target& target,
                                KernelSignature& signature) {
  std::vector<Form> forms;
  std::map<std::pair<std::string, std::vector<int>>, size_t> numbers;
  std::vector<bool>& is_written = signature.buffer_is_written;
  const auto add = [&](const FusionRequest& request) {
    const auto [entry, is_new] = numbers.try_emplace(
        {FormOf(*request.fusion, target.vector_bytes), request.overwritten_by},
        forms.size());
    if (is_new) forms.emplace_back();
    const int start = is_written.size();
    is_written.resize(start + std::ranges::count(request.overwritten_by, -1),
                      false);
    is_written.resize(is_written.size() + request.fusion->shape().leaf_count(),
                      true);
    forms[entry->second].members.push_back(
        {&request, start, static_cast<int>(is_written.size()) - start});
  };
  add(first);
  std::ranges::for_each(first.bundled, add);
  return forms;
}

void AssignBlocks(Form& form, const Target& target,
                  KernelSignature& signature) {
  int64_t blocks_each = 0;
  if (IsFlat(*form.members[0].request->fusion)) {
    form.lanes = target.vector_bytes;
    for (const Member& member : form.members) {
      form.lanes =
          std::min(form.lanes, FusionEmitter(*member.request, target, nullptr)
                                   .LanesFor(member.count()));
    }
  } else {
    blocks_each = GridOf(*form.members[0].request, target).blocks;
  }
  for (Member& member : form.members) {
    member.first_block = signature.blocks;
    signature.blocks += form.lanes == 0 ? blocks_each
                                        : CeilDiv(member.count() / form.lanes,
                                                  signature.threads);
  }
  form.end_block = signature.blocks;
}

// The buffers of this block's member, its first block, and for a flat form its
// vectors.
OpWriter::Row FindMember(KernelBuilder& b, const Form& form, const Value& block,
                         ElementType count_type) {
  std::vector<OpWriter::Row> rows;
  for (const Member& member : form.members) {
    OpWriter::Row& row = rows.emplace_back(member.first_block);
    for (int i = 0; i < member.buffer_count; ++i) {
      row.pointers.push_back(
          b.Argument(member.first_buffer + i, ElementType::kU8).start);
    }
    row.values = {b.Int(block.type, member.first_block)};
    if (form.lanes != 0)
      row.values.push_back(b.Int(count_type, member.count() / form.lanes));
  }
  return b.Search(block, rows);
}

// The code is that of the largest member, whose ranges hold for all.
absl::Status EmitForm(KernelBuilder& b, const Form& form, const Value& block) {
  const Member largest = std::ranges::max(form.members, {}, &Member::count);
  const OpWriter::Row found =
      FindMember(b, form, block, TypeToCount(largest.count()));
  const auto enter = [&](int64_t blocks) {
    b.set_block(blocks == 1 ? Index()
                            : b.AsIndex(block - found.values[0], blocks));
  };
  FusionEmitter fusion(
      *largest.request, b.target(),
      [&](int64_t blocks, int, FusionEmitter::BuildKernel build) {
        enter(blocks);
        fusion.BuildOn(b, found.pointers, build);
      });
  if (form.lanes == 0) return EmitByHero(fusion).status();

  const int64_t vectors = largest.count() / form.lanes;
  enter(CeilDiv(vectors, b.threads()));
  const Value vector = b.Compute(b.block() * b.threads() + b.thread());
  b.If(vector < Cast(found.values[1], vector.type), [&] {
    fusion.BuildOn(b, found.pointers, [&](FusionKernel& kernel) {
      kernel.WriteOutputs(kernel.outputs,
                          b.Lanes(b.AsIndex(vector, vectors), form.lanes));
    });
  });
  return absl::OkStatus();
}

}  // namespace

int ThreadsInBundle(const FusionRequest& request, const Target& target) {
  const FusionPlan::Kernel grid = GridOf(request, target);
  if (grid.blocks == 0 || grid.blocks > kMostBlocksOfMember) return 0;
  // Threads that work alone just skip what lies past the end.
  return FindHero(*request.fusion) == nullptr ? target.threads_per_block
                                              : grid.threads;
}

absl::StatusOr<FusionPlan> EmitBundle(const FusionRequest& request,
                                      const std::string& symbol,
                                      KernelModule& module) {
  KernelSignature signature = {
      .name = symbol,
      .blocks = 0,
      .threads = ThreadsInBundle(request, module.target())};
  std::vector<Form> forms = SortIntoForms(request, module.target(), signature);
  for (Form& form : forms) AssignBlocks(form, module.target(), signature);

  KernelBuilder b(module, signature);
  const Value block = b.Compute(b.block());
  for (const Form& form : forms) {
    if (forms.size() > 1) b.StartAlternative();
    b.If(forms.size() == 1 ? Value()
                           : (block >= form.members[0].first_block) &
                                 (block < form.end_block),
         [&] { b.Fail(EmitForm(b, form, block)); });
  }
  if (!b.status().ok()) return CannotCompile(*request.fusion, b.status());
  return FusionPlan{.kernels = {{symbol, signature.blocks, signature.threads}},
                    .launches = {{}}};
}

}  // namespace xla_gpu
