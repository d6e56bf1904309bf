#ifndef XLA_GPU_TOOLS_TUNER_TUNER_H_
#define XLA_GPU_TOOLS_TUNER_TUNER_H_

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "absl/status/status.h"
#include "tools/tuner/journal.h"
#include "tools/tuner/progress.h"
#include "xla_gpu/tuning.h"

namespace xla_gpu {

// Times the configs of kernels on a device, and keeps a journal of the fastest.
class Tuner {
 public:
  struct Settings {
    int64_t samples = 10;
    int64_t most_configs = std::numeric_limits<int64_t>::max();
    bool retune = false;  // Whether to time again what the journal has.
  };

  // All but `settings` must outlive it.
  Tuner(const Settings& settings, const Options& options, const Client& client,
        Journal& journal)
      : settings_(settings),
        options_(options),
        client_(client),
        target_(client.target()),
        journal_(journal) {}

  // Passes over a kernel whose problem an earlier one has.
  void Add(const TunableKernel& kernel, const Instruction& fusion);
  // `module` is the one whose optimised form has the fusions.
  absl::Status TimeAll(const Module& module);
  // Prints a row for each kernel, and fails if one could not be tuned.
  absl::Status Report(std::string_view output) const;

 private:
  // The kernels that have one problem, which no rule can tell apart.
  struct Job {
    const Timing* Fastest() const;
    const Timing* TimingOf(const LoweringConfig& config) const;

    std::string name;  // Of the first of them, which stands for all.
    const Instruction* fusion;
    KernelProblem problem;
    LoweringConfig untuned;
    std::vector<LoweringConfig> untimed;
    std::vector<Timing> timings;
  };

  absl::Status Record(const Job& job);
  absl::Status Time(Job& job, const Module& module, Progress& progress);

  Settings settings_;
  const Options& options_;
  const Client& client_;
  const Target& target_;
  Journal& journal_;
  std::unordered_set<std::string> problems_;
  std::vector<Job> jobs_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_TOOLS_TUNER_TUNER_H_
