// Asks the CUDA driver one of the questions that its manuals leave open.

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <span>
#include <string_view>

#include "benchmarks/driver_probes/gpu.h"
#include "benchmarks/driver_probes/questions.h"

namespace xla_gpu {
namespace {

struct Question {
  const char* name;
  const char* text;
  void (*ask)(const Gpu&);
};

constexpr Question kQuestions[] = {
    {"nested-while", "Does a WHILE run inside a WHILE?", NestedWhile},
    {"switch", "Does a SWITCH run one branch, or none if out of range?",
     Switch},
    {"update-in-body", "Can the root exec update a node in a loop's body?",
     UpdateInBody},
    {"kernel-after-remap", "Does a kernel node follow a remap?",
     KernelAfterRemap},
    {"copy-after-remap", "Does a memcpy node follow a remap?", CopyAfterRemap},
    {"fill-after-remap", "Does a memset node follow a remap?", FillAfterRemap},
    {"mapping-costs", "What does mapping cost, and which calls wait?",
     MappingCosts},
    {"partial-mappings", "Can part of a handle be mapped?", PartialMappings},
    {"zero-sizes", "Which empty copies and fills are refused?", ZeroSizes},
    {"capture-cublaslt", "Which nodes does cuBLASLt record?",
     CaptureMatrixProducts},
    {"capture-cudnn", "Which nodes does cuDNN record?", CaptureConvolutions},
    {"pointer-table", "What does a pointer table cost, against updates?",
     PointerTable},
    {"copy-or-remap", "From what size is remapping cheaper than copying?",
     CopyOrRemap},
};

int Main(std::span<char*> words) {
  // What was learnt before a crash should be in the log.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  const std::string_view name = words.size() > 1 ? words[1] : "";
  if (name == "--list") {
    for (const Question& question : kQuestions) std::puts(question.name);
    return 0;
  }
  const bool simulated =
      words.size() == 3 && std::string_view(words[2]) == "--simulated";
  const Question* question =
      std::ranges::find(kQuestions, name, &Question::name);
  if (question == std::end(kQuestions) || words.size() != 2 + simulated) {
    std::fputs("Usage: driver-probe QUESTION [--simulated], or --list\n",
               stderr);
    return 1;
  }
  const Gpu gpu(simulated);
  std::printf("%s (%s)\n", question->text, gpu.name().c_str());
  question->ask(gpu);
  return 0;
}

}  // namespace
}  // namespace xla_gpu

int main(int argc, char** argv) { return xla_gpu::Main({argv, argv + argc}); }
