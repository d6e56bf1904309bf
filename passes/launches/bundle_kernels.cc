// One sweep in the order of the schedule. A kernel that joins a bundle moves up
// to it, and the bundle moves down as far as that kernel's operands require.

#include "passes/launches/bundle_kernels.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/options.h"
#include "base/range_max.h"
#include "hlo/patterns/bundles.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/heroes.h"
#include "passes/memory/live_bytes.h"
#include "passes/memory/tied_inputs.h"
#include "passes/memory/value_flow.h"

namespace xla_gpu {
namespace {

// Each form adds its code to the kernel.
constexpr size_t kMostForms = 4;
// How many launches back to look for one that has only its size in common.
// Further on, layers that repeat would end up with bundles that do not.
constexpr int64_t kNearby = 4;
// HIP counts a launch's threads in 32 bits. Work this large gains nothing.
constexpr int64_t kMostElements = int64_t{1} << 31;
// With more elements, a launch is too small a part of a kernel's time to remark
// on.
constexpr int64_t kMostElementsToRemark = 1 << 20;
constexpr int64_t kAnyArray = -1;

// A time of the schedule, and an order among what has moved to just after it.
using Position = std::pair<int64_t, int64_t>;
constexpr Position kStart = {-1, 0};
constexpr Position kEnd = {std::numeric_limits<int64_t>::max(), 0};

// Instructions that move together. Most stay alone.
struct Bundle {
  Position position;
  Position deadline = kEnd;  // The first of those that must follow it.
  int64_t members = 0;
  int64_t arguments = 0;
  int64_t elements = 0;
  int64_t read_bytes = 0;  // Of temporaries.
  std::set<int64_t> forms;
};

bool IsView(const Instruction& x) {
  return x.opcode() == Opcode::kGetTupleElement ||
         x.opcode() == Opcode::kReshape;
}

// Of its largest operand or result.
int64_t ElementCount(const Instruction& x) {
  int64_t most = 0;
  const auto consider = [&](const Instruction& value) {
    for (const Shape& leaf : value.shape().Leaves()) {
      most = std::max(most, leaf.element_count());
    }
  };
  consider(x);
  for (const Instruction* operand : x.operands()) consider(*operand);
  return most;
}

class Bundler {
 public:
  Bundler(const Routine& routine, const PassContext& context)
      : computation_(*routine.computation),
        vector_bytes_(context.target.vector_bytes),
        flow_(computation_),
        is_temporary_(FindTemporaries(flow_)),
        live_bytes_(LiveBytes(computation_, flow_)),
        most_bytes_(live_bytes_.Max(0, computation_.instructions().size()) +
                    context.options.concurrency_budget),
        bundle_of_(computation_.id_limit()),
        readers_(flow_.values().size()),
        replaced_inputs_(ReplacedInputs(routine, flow_)) {}

  bool Run() {
    bundles_.push_back({kStart});
    for (const Instruction* x : computation_.instructions()) {
      Place(*x);
      ++time_;
    }
    if (std::ranges::max(bundles_, {}, &Bundle::members).members < 2) {
      return false;
    }
    Reorder();
    return true;
  }

  // One for the whole routine, if more memory would have saved it launches.
  std::optional<Remark> RemarkOnMemory() const {
    if (short_of_memory_.empty()) return std::nullopt;
    const auto& [x, excess] = short_of_memory_.front();
    std::string message = absl::StrCat(
        "%", x->name(),
        " takes another launch: sharing one would raise the peak of memory by ",
        excess,
        " bytes more than 'concurrency_budget' allows. Raise that to save "
        "launches.");
    if (short_of_memory_.size() > 1) {
      absl::StrAppend(&message, " It also holds back ",
                      short_of_memory_.size() - 1, " more in %",
                      computation_.name(), ".");
    }
    return Remark{x->location(), std::move(message)};
  }

 private:
  // What came of offering a kernel to a bundle.
  struct Outcome {
    bool joined = false;
    // Beyond the budget, if only that was in the way.
    int64_t excess_bytes = 0;
  };

  void Place(const Instruction& x) {
    const Opcode opcode = x.opcode();
    if (IsView(x)) bundle_of_[x.id()] = bundle_of_[x.operand(0)->id()];
    if (IsView(x) || opcode == Opcode::kParameter ||
        opcode == Opcode::kConstant) {
      return;
    }
    if (opcode != Opcode::kFusion && opcode != Opcode::kCopy &&
        opcode != Opcode::kTuple) {
      fence_ = time_;
    }

    const std::vector<int64_t> earlier = BundlesBefore(x);
    const int64_t number = CanJoinBundle(x) ? JoinOrStart(x, earlier) : Start();
    bundle_of_[x.id()] = number;
    ++bundles_[number].members;
    for (const int64_t other : earlier) {
      bundles_[other].deadline =
          std::min(bundles_[other].deadline, bundles_[number].position);
    }
    for (const int64_t read : flow_.ReadsOf(x)) {
      readers_[flow_.value(read).origin].push_back(number);
    }
  }

  // Those that make its operands, or read what it overwrites.
  std::vector<int64_t> BundlesBefore(const Instruction& x) {
    std::vector<int64_t> earlier;
    for (const Instruction* operand : x.operands()) {
      earlier.push_back(bundle_of_[operand->id()]);
    }
    std::vector<int64_t> overwritten = replaced_inputs_[x.id()];
    for (const ValueFlow::Update& update : flow_.UpdatesOf(x)) {
      overwritten.push_back(flow_.value(update.old_value).origin);
    }
    for (const int64_t origin : overwritten) {
      const std::vector<int64_t> readers = std::exchange(readers_[origin], {});
      earlier.insert(earlier.end(), readers.begin(), readers.end());
    }
    return earlier;
  }

  int64_t Start() {
    bundles_.push_back({{time_, 0}});
    return std::ssize(bundles_) - 1;
  }

  int64_t JoinOrStart(const Instruction& x,
                      const std::vector<int64_t>& earlier) {
    const int64_t form =
        forms_.try_emplace(FormOf(x, vector_bytes_), forms_.size())
            .first->second;
    const std::vector<Key> keys = KeysOf(x, form);
    const std::optional<int64_t> joined = JoinAny(x, form, keys, earlier);
    const int64_t number = joined ? *joined : Start();
    Bundle& bundle = bundles_[number];
    bundle.forms.insert(form);
    bundle.arguments += ArgumentCount(x);
    bundle.elements += ElementCount(x);
    for (const int64_t read : flow_.ReadsOf(x)) {
      if (is_temporary_[flow_.value(read).origin]) {
        bundle.read_bytes += flow_.value(read).bytes;
      }
    }
    for (const Key& key : keys) open_[key] = number;
    return number;
  }

  // A form; or an array that it reads, its hero and the size of its result,
  // with which blocks are likely to have the same number of threads.
  using Key = std::tuple<int64_t, Hero, int64_t>;

  std::vector<Key> KeysOf(const Instruction& x, int64_t form) const {
    const Instruction* hero = FindHero(x);
    const Hero kind = hero == nullptr ? Hero::kNone : HeroOf(*hero);
    const int64_t count = x.shape().Leaves()[0].element_count();
    std::vector<Key> keys = {{form, kind, -1}};
    for (const int64_t read : flow_.ReadsOf(x)) {
      if (flow_.value(read).bytes <= int64_t{sizeof(double)}) continue;
      keys.emplace_back(read, kind, count);
    }
    keys.emplace_back(kAnyArray, kind, count);
    return keys;
  }

  static int64_t ArgumentCount(const Instruction& x) {
    return x.operand_count() + x.shape().leaf_count();
  }

  // The first of the latest bundles with `keys` that takes `x`.
  std::optional<int64_t> JoinAny(const Instruction& x, int64_t form,
                                 const std::vector<Key>& keys,
                                 const std::vector<int64_t>& earlier) {
    int64_t excess_bytes = 0;
    for (const Key& key : keys) {
      const auto known = open_.find(key);
      if (known == open_.end() ||
          (std::get<0>(key) == kAnyArray &&
           known->second + kNearby < std::ssize(bundles_))) {
        continue;
      }
      const Outcome outcome = TryToJoin(x, form, earlier, known->second);
      if (outcome.joined) return known->second;
      if (excess_bytes == 0) excess_bytes = outcome.excess_bytes;
    }
    if (excess_bytes > 0 && ElementCount(x) <= kMostElementsToRemark) {
      short_of_memory_.emplace_back(&x, excess_bytes);
    }
    return std::nullopt;
  }

  Outcome TryToJoin(const Instruction& x, int64_t form,
                    const std::vector<int64_t>& earlier, int64_t number) {
    Bundle& bundle = bundles_[number];
    if (bundle.position.first <= fence_ ||
        bundle.arguments + ArgumentCount(x) > kMostKernelArguments ||
        bundle.elements + ElementCount(x) > kMostElements ||
        bundle.forms.size() + !bundle.forms.contains(form) > kMostForms ||
        std::ranges::count(earlier, number) != 0) {
      return {};
    }
    Position ready = kStart;
    for (const int64_t other : earlier) {
      ready = std::max(ready, bundles_[other].position);
    }
    const Position position = ready < bundle.position
                                  ? bundle.position
                                  : Position(ready.first, time_);
    if (position >= bundle.deadline) return {};

    // Its results come to life sooner, and the bundle's operands die later.
    int64_t made_bytes = 0;
    for (const int64_t value : flow_.ValuesOf(x)) {
      if (is_temporary_[value]) made_bytes += flow_.value(value).bytes;
    }
    const auto add = [&](int64_t sign) {
      live_bytes_.Add(position.first, time_, sign * made_bytes);
      live_bytes_.Add(bundle.position.first + 1, position.first + 1,
                      sign * bundle.read_bytes);
    };
    add(1);
    const int64_t peak = live_bytes_.Max(bundle.position.first, time_);
    if (peak > most_bytes_) {
      add(-1);
      return {.excess_bytes = peak - most_bytes_};
    }
    bundle.position = position;
    return {.joined = true};
  }

  // A view stays right behind what it is a view of.
  void Reorder() {
    std::vector<Instruction*> order = computation_.instructions();
    std::ranges::stable_sort(order, {}, [&](const Instruction* x) {
      return bundles_[bundle_of_[x->id()]].position;
    });
    int64_t named = -1;
    int64_t last = 0;
    for (Instruction* x : order) {
      const int64_t number = bundle_of_[x->id()];
      if (x->opcode() != Opcode::kFusion || bundles_[number].members < 2) {
        continue;
      }
      named += std::exchange(last, number) != number;
      x->SetAnnotation(kBundleAnnotation, absl::StrCat(named));
    }
    computation_.SetOrder(std::move(order));
  }

  Computation& computation_;
  const int vector_bytes_;
  const ValueFlow flow_;
  const std::vector<bool> is_temporary_;  // By origin.
  RangeMax live_bytes_;                   // By time.
  const int64_t most_bytes_;

  int64_t time_ = 0;
  int64_t fence_ = -1;  // The latest time that nothing may move across.
  // The first holds the parameters and the constants.
  std::vector<Bundle> bundles_;
  std::vector<int64_t> bundle_of_;             // By instruction id.
  std::vector<std::vector<int64_t>> readers_;  // By origin.
  const std::vector<Dims> replaced_inputs_;    // By instruction id.
  std::unordered_map<std::string, int64_t> forms_;
  std::map<Key, int64_t> open_;  // The latest bundle with each key.
  // The small kernels that the budget kept out of a bundle, and by how much.
  std::vector<std::pair<const Instruction*, int64_t>> short_of_memory_;
};

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  if (context.target.threads_per_block == 1) return false;
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    Bundler bundler(routine, context);
    changed |= bundler.Run();
    if (std::optional<Remark> remark = bundler.RemarkOnMemory()) {
      context.remarks.push_back(*std::move(remark));
    }
  }
  return changed;
}

}  // namespace

const Pass kBundleKernelsPass = {"bundle-kernels",
                                 "Give independent kernels one launch", Run};

}  // namespace xla_gpu
