#include "codegen/kernel_cache.h"

#include <cstdint>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/byte_stream.h"
#include "base/files.h"
#include "base/replace_file.h"
#include "codegen/digest.h"
#include "codegen/lowering/host_processor.h"
#include "codegen/lowering/ptxas_program.h"

namespace xla_gpu {

// Not in a nameless namespace, where the streams would not find them.
static auto Members(FusionPlan::Kernel& x) {
  return std::tie(x.symbol, x.blocks, x.threads, x.dynamic_shared_bytes);
}
static auto Members(FusionPlan::Launch& x) {
  return std::tie(x.kernel, x.scalars);
}
static auto Members(KernelCache::Entry& x) {
  return std::tie(x.plan.kernels, x.plan.launches, x.plan.scratch_bytes,
                  x.code_name);
}
static auto Members(KernelResources& x) {
  return std::tie(x.registers, x.spill_bytes, x.shared_bytes);
}

absl::StatusOr<KernelCache> KernelCache::Open(const std::string& folder,
                                              const Target& target,
                                              Effort effort) {
  if (const absl::Status made = CreateFolders(folder); !made.ok()) {
    return absl::Status(
        made.code(),
        absl::StrCat("in the option 'kernel_cache': ", made.message()));
  }
  const bool is_host = target.instruction_set == InstructionSet::kHost;
  return KernelCache(folder,
                     Digest({BuildId(), target.name, target.architecture,
                             absl::StrCat(target.multiprocessors, " ",
                                          static_cast<int>(effort)),
                             is_host ? DescribeHostProcessor() : ""}));
}

std::optional<KernelCache::Entry> KernelCache::Find(
    std::string_view key) const {
  const std::optional<std::string> bytes = Read(NameOf(key));
  if (!bytes) return std::nullopt;
  return ByteReader(*bytes).Next<Entry>();
}

void KernelCache::Add(std::string_view key, const Entry& entry) const {
  ByteWriter out;
  out.Write(entry);
  Write(NameOf(key), out.bytes());
}

std::optional<CodeObject> KernelCache::FindCode(const std::string& name) const {
  const std::optional<std::string> bytes = Read(name);
  if (!bytes) return std::nullopt;
  ByteReader in(*bytes);
  CodeObject code;
  in.Read(code.image, code.portable_image, code.outside_assemblers);
  if (code.outside_assemblers &&
      code.outside_assemblers != DescribePtxasPrograms()) {
    return std::nullopt;
  }
  for (auto count = in.Next<uint64_t>(); count > 0 && in.ok(); --count) {
    in.Read(code.resources[in.Next<std::string>()]);
  }
  return code;
}

std::string KernelCache::AddCode(const CodeObject& code) const {
  ByteWriter out;
  out.Write(code.image, code.portable_image, code.outside_assemblers,
            code.resources.size());
  for (const auto& [symbol, resources] : code.resources)
    out.Write(symbol, resources);
  std::string name = Digest({compiler_, out.bytes()}) + ".code";
  Write(name, out.bytes());
  return name;
}

std::string KernelCache::NameOf(std::string_view key) const {
  return Digest({compiler_, key}) + ".plan";
}

std::optional<std::string> KernelCache::Read(const std::string& name) const {
  const absl::StatusOr<std::string> file =
      ReadFile(absl::StrCat(folder_, "/", name));
  const size_t digest_size = compiler_.size();
  if (!file.ok() || file->size() < digest_size) return std::nullopt;
  std::string contents = file->substr(digest_size);
  if (!file->starts_with(Digest({name, contents}))) return std::nullopt;
  return contents;
}

void KernelCache::Write(const std::string& name,
                        std::string_view contents) const {
  ReplaceFile(absl::StrCat(folder_, "/", name),
              absl::StrCat(Digest({name, contents}), contents))
      .IgnoreError();
}

}  // namespace xla_gpu
