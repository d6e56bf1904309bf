#include "tests/harness.h"

#include <cstdlib>
#include <numeric>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "hlo/data/compare.h"
#include "hlo/data/random_literal.h"
#include "hlo/evaluator/evaluator.h"
#include "xla_gpu/group.h"

namespace xla_gpu {
namespace {

// Floats are in [-3, 3]. Integers, which may be indices, are in [-2, 40].
Literal SmallIntegers(const Shape& shape, std::mt19937_64& random) {
  Literal literal(shape);
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    if (IsFloat(shape.type())) {
      literal.SetDouble(i, static_cast<int>(random() % 7) - 3);
    } else {
      literal.SetBits(i, shape.type() == ElementType::kPred
                             ? random() % 2
                             : random() % 43 - 2);
    }
  }
  return literal;
}

template <typename Draw, typename Run, typename Compare>
absl::Status Matches(std::string_view hlo, Draw draw, Run run,
                     Compare compare) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Module> module,
                   ParseModule(std::string(hlo)));
  std::mt19937_64 random(1);
  std::vector<Literal> arguments;
  for (const Instruction* parameter : module->entry()->parameters()) {
    arguments.push_back(draw(parameter->shape(), random));
  }
  ASSIGN_OR_RETURN(const Literal want, Evaluate(*module, arguments));
  ASSIGN_OR_RETURN(const Literal got, run(*module, arguments));
  const absl::Status status = compare(got, want);
  return status.ok()
             ? status
             : absl::InternalError(absl::StrCat(status.message(), "\n", hlo));
}

}  // namespace

absl::StatusOr<std::vector<Buffer>> UploadArrays(
    const Client& client, std::span<const Literal> values) {
  std::vector<Buffer> buffers;
  for (const Literal& leaf :
       Literal::Tuple({values.begin(), values.end()}).Leaves()) {
    if (!leaf.shape().is_array()) continue;
    ASSIGN_OR_RETURN(Buffer buffer, client.Upload(leaf));
    buffers.push_back(std::move(buffer));
  }
  return buffers;
}

absl::StatusOr<Literal> DownloadArrays(const Shape& shape,
                                       std::span<const Buffer> buffers) {
  std::vector<Literal> leaves;
  auto next = buffers.begin();
  for (const Shape& leaf : shape.Leaves()) {
    ASSIGN_OR_RETURN(leaves.emplace_back(),
                     leaf.is_array() ? (next++)->Download() : Literal(leaf));
  }
  return Literal::FromLeaves(shape, leaves);
}

absl::StatusOr<Literal> RunExecutable(const Client& client,
                                      const Executable& executable,
                                      std::span<const Literal> arguments,
                                      const Shape& result) {
  ASSIGN_OR_RETURN(const std::vector<Buffer> inputs,
                   UploadArrays(client, arguments));
  ASSIGN_OR_RETURN(const std::vector<Buffer> outputs, executable.Run(inputs));
  return DownloadArrays(result, outputs);
}

absl::StatusOr<Client> EndToEndTest::OpenClient(uint64_t seed) {
  const std::string& name = GetParam();
  if (!name.starts_with("warp")) return Client::Open({.device = name});
  return Client::Open({.device = "host",
                       .check = true,
                       .warp_size = name == "warp64" ? 64 : 32,
                       .seed = seed});
}

absl::StatusOr<Literal> EndToEndTest::Run(const Module& module,
                                          std::span<const Literal> arguments,
                                          uint64_t seed, bool donate) {
  ASSIGN_OR_RETURN(const Client client, OpenClient(seed));
  ASSIGN_OR_RETURN(const Executable executable, client.Compile(module));
  ASSIGN_OR_RETURN(const std::vector<Buffer> inputs,
                   UploadArrays(client, arguments));
  ASSIGN_OR_RETURN(
      const std::vector<Buffer> results,
      executable.Run(inputs, {.donate = AllDims(donate ? inputs.size() : 0)}));
  return DownloadArrays(module.entry()->root()->shape(), results);
}

absl::StatusOr<std::vector<Literal>> EndToEndTest::RunOnGroup(
    const Module& module, std::span<const std::vector<Literal>> arguments,
    uint64_t seed) {
  std::vector<Client> clients;
  std::vector<std::vector<Buffer>> inputs;
  for (const std::vector<Literal>& own : arguments) {
    ASSIGN_OR_RETURN(Client client, OpenClient(seed + clients.size()));
    ASSIGN_OR_RETURN(inputs.emplace_back(), UploadArrays(client, own));
    clients.push_back(std::move(client));
  }
  ASSIGN_OR_RETURN(const Group group, Group::Create(std::move(clients)));
  ASSIGN_OR_RETURN(const GroupExecutable executable, group.Compile(module));
  ASSIGN_OR_RETURN(const auto outputs, executable.Run(inputs));
  std::vector<Literal> results;
  for (const std::vector<Buffer>& own : outputs) {
    ASSIGN_OR_RETURN(results.emplace_back(),
                     DownloadArrays(module.entry()->root()->shape(), own));
  }
  return results;
}

absl::Status EndToEndTest::MatchesExactly(std::string_view hlo) {
  return Matches(
      hlo, SmallIntegers,
      [](const Module& module, std::span<const Literal> arguments) {
        return Run(module, arguments);
      },
      CompareExactly);
}

absl::Status EndToEndTest::MatchesExactly(const Module& module,
                                          std::span<const Literal> arguments,
                                          uint64_t seed) {
  ASSIGN_OR_RETURN(const Literal want, Evaluate(module, arguments));
  ASSIGN_OR_RETURN(const Literal got,
                   Run(module, arguments, seed, /*donate=*/seed % 2 == 0));
  return CompareExactly(got, want);
}

std::vector<uint64_t> EndToEndTest::Seeds(int count) {
  uint64_t first =
      count * std::accumulate(GetParam().begin(), GetParam().end(), 0);
  uint64_t end = first + count;
  if (const char* seeds = std::getenv("XLA_GPU_TEST_SEEDS")) {
    const std::pair<std::string, std::string> range =
        absl::StrSplit(seeds, ',');
    first = std::stoull(range.first);
    end = std::stoull(range.second);
  }
  std::vector<uint64_t> seeds(end - first);
  std::iota(seeds.begin(), seeds.end(), first);
  return seeds;
}

absl::Status EndToEndTest::MatchesClosely(std::string_view hlo) {
  return Matches(
      hlo, RandomLiteral,
      [](const Module& module, std::span<const Literal> arguments) {
        return Run(module, arguments);
      },
      [](const Literal& got, const Literal& want) {
        return CompareLiterals(got, want);
      });
}

std::vector<std::string> TestDevices() {
  const char* names = std::getenv("XLA_GPU_TEST_DEVICES");
  return absl::StrSplit(names != nullptr ? names : "host,warp32,warp64", ',');
}

std::string ModuleWithEntry(std::string_view body) {
  constexpr std::pair<std::string_view, std::string_view> kRoots[] = {
      {"add_", "$T[] add(a, b)"},
      {"max_", "$T[] maximum(a, b)"},
      {"last_", "$T[] copy(b)"},
      {"less_", "pred[] compare(a, b), direction=LT"},
      {"at_least_", "pred[] compare(a, b), direction=GE"}};
  std::string text = "HloModule test\n";
  for (const auto& [prefix, root] : kRoots) {
    for (const std::string_view type :
         {"s8", "s32", "s64", "f16", "bf16", "f32", "f64"}) {
      if (body.find(absl::StrCat(prefix, type)) == std::string_view::npos) {
        continue;
      }
      text +=
          absl::StrReplaceAll(absl::StrCat(prefix,
                                           "$T {\n a = $T[] parameter(0)\n b = "
                                           "$T[] parameter(1)\n ROOT r = ",
                                           root, "\n}\n"),
                              {{"$T", type}});
    }
  }
  const size_t dashes = body.find("---");
  if (dashes == std::string_view::npos) {
    return absl::StrCat(text, "ENTRY main {\n", body, "\n}\n");
  }
  return absl::StrCat(text, body.substr(0, dashes), "ENTRY main {\n",
                      body.substr(dashes + 3), "\n}\n");
}

}  // namespace xla_gpu
