#include "tools/tuner/tuner.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "tools/command_line.h"
#include "tools/tuner/test_bed.h"

namespace xla_gpu {
namespace {

// A config that takes this many times the best so far gets no more samples.
constexpr double kHopelessRatio = 3;

}  // namespace

const Timing* Tuner::Job::Fastest() const {
  return timings.empty()
             ? nullptr
             : &*std::ranges::min_element(timings, {}, &Timing::seconds);
}

const Timing* Tuner::Job::TimingOf(const LoweringConfig& config) const {
  const auto found = std::ranges::find(timings, config, &Timing::config);
  return found == timings.end() ? nullptr : &*found;
}

void Tuner::Add(const TunableKernel& kernel, const Instruction& fusion) {
  if (!problems_.insert(ProblemToString(kernel.problem)).second) return;
  Job job = {kernel.name, &fusion, kernel.problem};
  std::vector<LoweringConfig> configs = CandidateConfigs(job.problem, target_);
  if (configs.empty()) return;
  job.untuned = configs.front();
  if (!settings_.retune) {
    job.timings = journal_.TimingsFor(Matcher::Exactly(job.problem, target_));
  }
  // Another release may have timed configs that this one cannot run.
  std::erase_if(job.timings, [&](const Timing& timing) {
    return !CompleteConfig(job.problem, timing.config, target_).ok();
  });
  configs.resize(std::min(std::ssize(configs), settings_.most_configs));
  for (LoweringConfig& config : configs) {
    if (job.TimingOf(config) == nullptr) {
      job.untimed.push_back(std::move(config));
    }
  }
  jobs_.push_back(std::move(job));
}

absl::Status Tuner::TimeAll(const Module& module) {
  int64_t steps = 0;
  for (const Job& job : jobs_) steps += std::ssize(job.untimed);
  Progress progress(steps);
  for (Job& job : jobs_) {
    RETURN_IF_ERROR(Record(job));
    if (!job.untimed.empty()) RETURN_IF_ERROR(Time(job, module, progress));
  }
  return absl::OkStatus();
}

absl::Status Tuner::Report(std::string_view output) const {
  if (!jobs_.empty()) Print("  untuned, us     tuned, us  kernel\n");
  const auto cell = [](const Timing* timing) {
    return timing == nullptr ? "-"
                             : absl::StrFormat("%.1f", timing->seconds * 1e6);
  };
  int64_t tuned = 0;
  for (const Job& job : jobs_) {
    const Timing* fastest = job.Fastest();
    tuned += fastest != nullptr ? 1 : 0;
    Print(absl::StrFormat(
        "%13s %13s  %s: %s\n", cell(job.TimingOf(job.untuned)), cell(fastest),
        job.name,
        fastest != nullptr ? ConfigInSpec(fastest->config) : "not tuned"));
  }
  Print(absl::StrFormat("Tuned %d of %d kernels. Use --tuning_spec=%s\n", tuned,
                        jobs_.size(), output));
  if (tuned == std::ssize(jobs_)) return absl::OkStatus();
  return absl::InternalError(
      "some kernels could not be tuned; the warnings above say why.");
}

absl::Status Tuner::Record(const Job& job) {
  const Timing* fastest = job.Fastest();
  if (fastest == nullptr) return absl::OkStatus();
  TuningRule rule =
      TuningRule::Exactly(job.name, job.problem, fastest->config, target_);
  rule.comments = {absl::StrCat(" Timed by hlo-tune on ", target_.name, ".")};
  return journal_.Record(std::move(rule), job.timings);
}

// Only a spec that cannot be written stops the run.
absl::Status Tuner::Time(Job& job, const Module& module, Progress& progress) {
  const absl::StatusOr<TestBed> bed =
      TestBed::Create(client_, options_, module, *job.fusion, job.problem);
  if (!bed.ok()) {
    progress.Skip(std::ssize(job.untimed));
    progress.Say(absl::StrCat("warning: cannot tune ", job.name, ": ",
                              bed.status().message()));
    return absl::OkStatus();
  }
  for (const LoweringConfig& config : job.untimed) {
    const Timing* fastest = job.Fastest();
    const absl::StatusOr<double> seconds =
        bed->Time(config, settings_.samples,
                  fastest != nullptr ? kHopelessRatio * fastest->seconds
                                     : std::numeric_limits<double>::max());
    std::string outcome = "left out";
    if (seconds.ok()) {
      job.timings.push_back({config, *seconds});
      RETURN_IF_ERROR(Record(job));
      outcome = absl::StrFormat("%.1f us", *seconds * 1e6);
    } else {
      progress.Say(absl::StrCat("warning: left out '", ConfigInSpec(config),
                                "' for ", job.name, ": ",
                                seconds.status().message()));
    }
    progress.Advance(
        absl::StrCat(job.name, ", ", outcome, ": ", ConfigInSpec(config)));
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
