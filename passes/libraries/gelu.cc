#include "passes/libraries/gelu.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hlo/patterns/reshapes.h"
#include "hlo/patterns/scalars.h"
#include "passes/libraries/uses.h"

namespace xla_gpu {
namespace {

constexpr size_t kMostSteps = 16;

// Coefficients, by the powers of x and of the tanh.
using Polynomial = std::map<std::pair<int, int>, double>;

Polynomial Sum(Polynomial a, const Polynomial& b) {
  for (const auto& [powers, coefficient] : b) a[powers] += coefficient;
  return a;
}

// Empty beyond the degrees that the formula has.
Polynomial Times(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [p, u] : a) {
    for (const auto& [q, v] : b) {
      if (p.first + q.first > 3 || p.second + q.second > 1) return {};
      product[{p.first + q.first, p.second + q.second}] += u * v;
    }
  }
  return product;
}

// Expands the users of x, and theirs, for as long as they are polynomials.
class Expansion {
 public:
  explicit Expansion(Instruction& x)
      : x_(x),
        // Each coefficient is the product of a few constants, all rounded.
        tolerance_(std::max(
            1e-5, std::ldexp(2, -FormatOf(x.shape().type()).mantissa_bits))) {
    known_[&x] = {{{1, 0}, 1}};
  }

  std::optional<Gelu> Find() {
    std::vector<Instruction*> steps = {&x_};
    for (size_t next = 0; next < std::min(steps.size(), kMostSteps); ++next) {
      for (const Consumer& use : ConsumersOf(*steps[next])) {
        if (use.user == nullptr || known_.contains(use.user)) continue;
        Polynomial expanded = Expand(*use.user);
        if (expanded.empty()) continue;
        // Every type holds these, and an error in either would not vanish for
        // a negative x.
        const bool is_done =
            expanded == Polynomial{{{1, 0}, 0.5}, {{1, 1}, 0.5}};
        known_[use.user] = std::move(expanded);
        steps.push_back(use.user);
        if (is_done) return Close(steps);
      }
    }
    return std::nullopt;
  }

 private:
  bool IsNear(const Polynomial& a, const Polynomial& b) const {
    return std::ranges::equal(a, b, [&](const auto& u, const auto& v) {
      return u.first == v.first &&
             std::abs(u.second / v.second - 1) <= tolerance_;
    });
  }

  Polynomial Of(Instruction* operand) const {
    if (const auto value = ConstantBehind(operand)) return {{{0, 0}, *value}};
    const auto found = known_.find(BeforeReshapes(operand));
    return found == known_.end() ? Polynomial{} : found->second;
  }

  Polynomial Expand(const Instruction& step) const {
    if (step.opcode() == Opcode::kTanh) {
      const double slope = std::sqrt(2 / std::numbers::pi);
      const Polynomial argument = {{{1, 0}, slope}, {{3, 0}, slope * 0.044715}};
      if (IsNear(Of(step.operand(0)), argument)) return {{{0, 1}, 1}};
    }
    if (step.opcode() != Opcode::kAdd && step.opcode() != Opcode::kMultiply) {
      return {};
    }
    const Polynomial a = Of(step.operand(0));
    const Polynomial b = Of(step.operand(1));
    if (a.empty() || b.empty()) return {};
    return step.opcode() == Opcode::kAdd ? Sum(a, b) : Times(a, b);
  }

  // `steps` has x first and the result last, each after its operands.
  std::optional<Gelu> Close(const std::vector<Instruction*>& steps) const {
    std::vector<const Instruction*> formula = {steps.back()};
    const auto is_within = [&](const Consumer& use) {
      return std::ranges::count(formula, use.user) != 0;
    };
    for (size_t i = steps.size() - 2; i > 0; --i) {
      const std::vector<Consumer> uses = ConsumersOf(*steps[i]);
      if (std::ranges::none_of(uses, is_within)) continue;
      if (!std::ranges::all_of(uses, is_within)) return std::nullopt;
      formula.push_back(steps[i]);
    }
    return Gelu{steps.back(), !std::ranges::all_of(ConsumersOf(x_), is_within)};
  }

  Instruction& x_;
  const double tolerance_;
  std::unordered_map<const Instruction*, Polynomial> known_;
};

}  // namespace

std::optional<Gelu> MatchGelu(Instruction& x) {
  if (!IsFloat(x.shape().type())) return std::nullopt;
  return Expansion(x).Find();
}

}  // namespace xla_gpu
