#include "passes/memory/rematerialize.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/options.h"
#include "base/status_macros.h"
#include "hlo/builder.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/transfers.h"
#include "passes/cleanup/dce.h"
#include "passes/memory/live_bytes.h"
#include "passes/memory/recipe.h"
#include "passes/memory/spaces.h"

namespace xla_gpu {
namespace {

// The peak moves when it falls, so the search starts over, this often at most.
constexpr int kMostRounds = 3;
// Shares of the peak: what a round must save, what is worth a launch, and what
// is worth anything.
constexpr int64_t kShareForRound = 32;
constexpr int64_t kShareForLaunch = 100;
constexpr int64_t kShareForSteps = 4096;
// A source may live longer than it did, if it is this many times smaller.
constexpr int64_t kSmallSource = 16;
// How many times its own size computing a value again may read.
constexpr int64_t kMostReading = 4;
// These bound the code of a kernel, and the copies of a recipe.
constexpr int64_t kMostKernelSteps = 256;
constexpr size_t kMostReaders = 3;

struct Read {
  Instruction* reader = nullptr;
  int64_t time = 0;
};

struct Choice {
  int64_t value = 0;
  Recipe recipe;
  std::vector<Read> late_reads;
  bool needs_launch = false;
  // The steps at which the value no longer lives; `end` is not one.
  int64_t start = 0;
  int64_t end = 0;
};

using CallerCounts = std::unordered_map<const Computation*, int>;

// One round on one routine.
class Rematerializer {
 public:
  Rematerializer(const Routine& routine, const CallerCounts& callers)
      : routine_(*routine.computation),
        callers_(callers),
        flow_(routine_),
        live_(LiveBytes(routine_, flow_)),
        peak_time_(std::ranges::max_element(live_) - live_.begin()),
        peak_(live_[peak_time_]) {
    if (peak_ >= kNegligibleTemporaries) Survey(routine);
  }

  bool Run() {
    if (peak_ < kNegligibleTemporaries) return false;
    const std::vector<bool> is_temporary = FindTemporaries(flow_);
    for (int64_t value = 0; value < std::ssize(facts_); ++value) {
      if (is_temporary[value]) Consider(value);
    }
    if (!KeepWhatPays()) return false;
    Apply();
    return true;
  }

 private:
  struct Facts {
    std::vector<Read> reads;
    bool is_overwritten = false;
    bool is_far = false;  // In the host's memory.
    bool is_source = false;
    bool is_recomputed = false;
  };

  void Survey(const Routine& routine) {
    facts_.resize(flow_.values().size());
    steps_added_.resize(routine_.id_limit());
    int64_t time = 0;
    for (Instruction* x : routine_.instructions()) {
      for (const int64_t value : flow_.ReadsOf(*x)) {
        std::vector<Read>& reads = facts_[value].reads;
        if (reads.empty() || reads.back().reader != x) {
          reads.push_back({x, time});
        }
      }
      for (const ValueFlow::Update& update : flow_.UpdatesOf(*x)) {
        facts_[update.old_value].is_overwritten = true;
      }
      if (PlacementOf(*x) == MemorySpace::kPinnedHost) {
        for (const int64_t value : flow_.ResultsOf(*x)) {
          facts_[value].is_far = true;
        }
      }
      ++time;
    }
    for (size_t i = 0; i < routine.tied_input.size(); ++i) {
      const int64_t input = routine.tied_input[i];
      if (input >= 0 && flow_.outputs()[i] != input) {
        facts_[input].is_overwritten = true;
      }
    }
    const std::vector<MemorySpace> spaces = InputSpaces(routine_);
    for (size_t input = 0; input < spaces.size(); ++input) {
      facts_[input].is_far = spaces[input] == MemorySpace::kPinnedHost;
    }
  }

  // Whether reading `source` at `time` costs next to no memory.
  bool IsAtHand(int64_t source, int64_t time, int64_t bytes_saved) const {
    const ValueFlow::Value& value = flow_.value(source);
    const Facts& facts = facts_[source];
    if (facts.is_recomputed || facts.is_far) return false;
    if (facts.is_overwritten) return value.last_read_at > time;
    return value.last_read_at >= time || source < flow_.input_count() ||
           IsConstantOfDevice(*value.producer) ||
           value.bytes <= bytes_saved / kSmallSource;
  }

  bool CanTakeSteps(const Instruction& reader, const Choice& choice) const {
    const int64_t steps = std::ssize(reader.callee()->instructions()) +
                          steps_added_[reader.id()] +
                          std::ssize(choice.recipe.steps);
    if (callers_.at(reader.callee()) > 1 || steps > kMostKernelSteps) {
      return false;
    }
    for (int64_t i = 0; i < reader.operand_count(); ++i) {
      if (flow_.ValuesOf(*reader.operand(i))[0] == choice.value &&
          !CanComputeOperand(reader, i)) {
        return false;
      }
    }
    return true;
  }

  void Consider(int64_t number) {
    const ValueFlow::Value& value = flow_.value(number);
    Facts& facts = facts_[number];
    if (value.producer->opcode() != Opcode::kFusion || facts.is_source ||
        facts.is_overwritten || facts.is_far || value.made_at >= peak_time_ ||
        value.bytes < peak_ / kShareForSteps) {
      return;
    }
    const auto late =
        std::ranges::lower_bound(facts.reads, peak_time_, {}, &Read::time);
    if (late == facts.reads.end() || late->time == peak_time_ ||
        std::any_of(late, facts.reads.end(), [](const Read& read) {
          return read.reader->opcode() != Opcode::kFusion ||
                 !std::ranges::all_of(read.reader->operands(), &Shape::is_array,
                                      &Instruction::shape);
        })) {
      return;
    }
    std::optional<Recipe> recipe =
        FindRecipe(flow_, number, [&](int64_t source) {
          return IsAtHand(source, facts.reads.back().time, value.bytes);
        });
    if (!recipe || BytesRead(*recipe) > kMostReading * value.bytes) return;
    Choice choice{number, *std::move(recipe), {late, facts.reads.end()}};
    choice.needs_launch =
        choice.late_reads.size() > kMostReaders ||
        !std::ranges::all_of(choice.late_reads, [&](const Read& read) {
          return CanTakeSteps(*read.reader, choice);
        });
    if (choice.needs_launch && value.bytes < peak_ / kShareForLaunch) return;
    choice.start =
        (late == facts.reads.begin() ? value.made_at : late[-1].time) + 1;
    choice.end = choice.needs_launch ? late->time : value.last_read_at + 1;

    facts.is_recomputed = true;
    for (const Recipe::Source& source : choice.recipe.sources) {
      facts_[source.value].is_source = true;
    }
    for (const Read& read : choice.late_reads) {
      if (choice.needs_launch) break;
      steps_added_[read.reader->id()] += choice.recipe.steps.size();
    }
    choices_.push_back(std::move(choice));
  }

  int64_t BytesRead(const Recipe& recipe) const {
    int64_t bytes = 0;
    for (const Recipe::Source& source : recipe.sources) {
      bytes += flow_.value(source.value).bytes;
    }
    return bytes;
  }

  // Drops the launches that the new peak does not need. They are few, since
  // each is for a share of the old one. Returns whether the peak falls enough.
  bool KeepWhatPays() {
    std::vector<int64_t> saved(live_.size() + 1);
    for (const Choice& choice : choices_) {
      saved[choice.start] += flow_.value(choice.value).bytes;
      saved[choice.end] -= flow_.value(choice.value).bytes;
    }
    std::partial_sum(saved.begin(), saved.end(), saved.begin());
    for (size_t time = 0; time < live_.size(); ++time) {
      live_[time] -= saved[time];
    }
    const int64_t new_peak = std::ranges::max(live_);
    std::erase_if(choices_, [&](const Choice& choice) {
      if (!choice.needs_launch) return false;
      const int64_t bytes = flow_.value(choice.value).bytes;
      const std::span<int64_t> gap =
          std::span(live_).subspan(choice.start, choice.end - choice.start);
      if (std::ranges::max(gap) + bytes > new_peak) return false;
      for (int64_t& live : gap) live += bytes;
      return true;
    });
    return peak_ - new_peak >= peak_ / kShareForRound;
  }

  void Apply() {
    // Recipes and operands are read off the fusions before any of those change.
    std::vector<Instruction*> kernels;

    std::vector<std::vector<Instruction*>> stale(choices_.size());
    const std::vector<Instruction*> order = routine_.instructions();
    for (size_t i = 0; i < choices_.size(); ++i) {
      const Choice& choice = choices_[i];
      kernels.push_back(AddKernel(choice.recipe, flow_,
                                  *order[flow_.value(choice.value).made_at]));
      for (const Read& read : choice.late_reads) {
        for (Instruction* operand : read.reader->operands()) {
          if (flow_.ValuesOf(*operand)[0] == choice.value) {
            stale[i].push_back(operand);
          }
        }
      }
    }
    for (size_t i = 0; i < choices_.size(); ++i) {
      for (const Read& read : choices_[i].late_reads) {
        Redirect(*read.reader, stale[i], *kernels[i], choices_[i].needs_launch);
      }
    }
    routine_.SortTopologically();
  }

  static void Redirect(Instruction& reader,
                       const std::vector<Instruction*>& stale,
                       Instruction& kernel, bool needs_launch) {
    for (int64_t i = reader.operand_count() - 1; i >= 0; --i) {
      const Instruction& operand = *reader.operand(i);
      if (std::ranges::count(stale, &operand) == 0) continue;
      if (needs_launch) {
        reader.SetOperand(
            i, HloBuilder(kernel).Reshape(&kernel, operand.shape().dims()));
      } else {
        ComputeOperand(reader, i, kernel);
      }
    }
  }

  Computation& routine_;
  const CallerCounts& callers_;
  const ValueFlow flow_;
  std::vector<int64_t> live_;  // By time.
  const int64_t peak_time_;
  const int64_t peak_;
  std::vector<Facts> facts_;          // By value.
  std::vector<int64_t> steps_added_;  // By instruction id.
  std::vector<Choice> choices_;
};

CallerCounts CountCallers(const std::vector<Routine>& routines) {
  CallerCounts callers;
  for (const Routine& routine : routines) {
    for (const Instruction* x : routine.computation->instructions()) {
      for (const Computation* callee : x->callees()) ++callers[callee];
    }
  }
  return callers;
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  if (!context.options.rematerialize) return false;
  for (int round = 0; round < kMostRounds; ++round) {
    const std::vector<Routine> routines = RoutinesOf(module);
    const CallerCounts callers = CountCallers(routines);
    bool changed = false;
    for (const Routine& routine : routines) {
      changed |= Rematerializer(routine, callers).Run();
    }
    if (!changed) return round > 0;
    RETURN_IF_ERROR(kDcePass.run(module, context).status());
  }
  return true;
}

}  // namespace

const Pass kRematerializePass = {
    "rematerialize", "Compute cheap values again rather than keep them", Run};

}  // namespace xla_gpu
