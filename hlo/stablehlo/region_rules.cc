// The rules for loops, branches, and operations that apply a region to
// elements.

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "hlo/require.h"
#include "hlo/stablehlo/rules.h"

namespace xla_gpu::stablehlo {
namespace {

using enum Opcode;

absl::StatusOr<Computation*> Callee(Site& site, std::string_view name,
                                    int region = 0) {
  return site.translator().ComputationOf(site.operation().regions[region],
                                         name);
}

bool IsPromotable(ElementType from, ElementType to) {
  return IsFloat(from) == IsFloat(to) && IsInteger(from) == IsInteger(to) &&
         IsComplex(from) == IsComplex(to) && BitWidth(from) <= BitWidth(to);
}

// A combiner may take wider types than those of the arrays that it combines.
// `first` is where one array for each of its results starts among `operands`.
void Promote(Site& site, const Computation& combiner, size_t first,
             Values& operands) {
  const size_t count = combiner.parameters().size() / 2;
  for (size_t i = 0; i < count && first + i < operands.size(); ++i) {
    Instruction*& operand = operands[first + i];
    if (!operand->shape().is_array()) continue;
    const ElementType type = combiner.parameter(i)->shape().type();
    if (IsPromotable(operand->shape().type(), type)) {
      operand = site.builder().Convert(operand, type);
    }
  }
}

// For reduce, reduce-window and scatter. The second set of operands is last.
absl::StatusOr<Values> Combine(Site& site, Attributes attributes) {
  ASSIGN_OR_RETURN(Computation * combiner, Callee(site, "combiner"));
  Values operands = site.operands();
  Promote(site, *combiner, 0, operands);
  Promote(site, *combiner, (operands.size() + 1) / 2, operands);
  return site.Finish(site.opcode(), std::move(operands), std::move(attributes),
                     {combiner});
}

absl::StatusOr<Values> Reduce(Site& site) {
  return Combine(site, DimensionsAttrs{site.Integers("dimensions")});
}

absl::StatusOr<Values> ReduceWindow(Site& site) {
  ASSIGN_OR_RETURN(Window window,
                   ReadWindow(site, site.Integers("window_dimensions"),
                              site.Integers("padding", Dims())));
  return Combine(site, WindowAttrs{std::move(window)});
}

absl::StatusOr<Values> Scatter(Site& site) {
  return Combine(
      site,
      ScatterAttrs{
          .update_window_dims = site.Integers("update_window_dims", Dims()),
          .inserted_window_dims = site.Integers("inserted_window_dims", Dims()),
          .scatter_dims_to_operand_dims =
              site.Integers("scatter_dims_to_operand_dims", Dims()),
          .input_batching_dims = site.Integers("input_batching_dims", Dims()),
          .scatter_indices_batching_dims =
              site.Integers("scatter_indices_batching_dims", Dims()),
          .index_vector_dim = site.Integer("index_vector_dim", 0),
          .indices_are_sorted = site.Flag("indices_are_sorted"),
          .unique_indices = site.Flag("unique_indices")});
}

// A comparison of two scalars of `type` that narrows them for `select`.
Computation* OnWiderType(Site& site, Computation* select, ElementType type) {
  if (select->parameters().size() != 2) return select;
  const ElementType narrow = select->parameter(0)->shape().type();
  if (narrow == type) return select;
  Computation* wide = site.translator().module().AddComputation("select");
  HloBuilder builder(*wide, site.location());
  const Values pair = {
      builder.Convert(builder.Parameter(Shape::Scalar(type)), narrow),
      builder.Convert(builder.Parameter(Shape::Scalar(type)), narrow)};
  wide->set_root(
      builder.Add(kCall, select->root()->shape(), pair, {}, {select}));
  return wide;
}

absl::StatusOr<Values> SelectAndScatter(Site& site) {
  const Dims ones(site.operand()->shape().rank(), 1);
  ASSIGN_OR_RETURN(Window window,
                   ReadWindow(site, site.Integers("window_dimensions", ones),
                              site.Integers("padding", Dims())));
  ASSIGN_OR_RETURN(Computation * select, Callee(site, "select", 0));
  ASSIGN_OR_RETURN(Computation * scatter, Callee(site, "scatter", 1));
  Values operands = site.operands();
  for (size_t i = 0; i < operands.size(); ++i) {
    Promote(site, *scatter, i, operands);
  }
  select = OnWiderType(site, select, operands[0]->shape().type());
  return site.Finish(kSelectAndScatter, std::move(operands),
                     WindowAttrs{std::move(window)}, {select, scatter});
}

absl::StatusOr<Values> Sort(Site& site) {
  REQUIRE(!site.operands().empty(), "it needs operands.");
  int64_t dimension = site.Integer("dimension", -1);
  if (dimension < 0) dimension += site.operand()->shape().rank();
  ASSIGN_OR_RETURN(Computation * comparator, Callee(site, "comparator"));
  return site.Finish(SortAttrs{{dimension}, site.Flag("is_stable")},
                     {comparator});
}

absl::StatusOr<Values> Map(Site& site) {
  ASSIGN_OR_RETURN(Computation * function, Callee(site, "mapped"));
  return site.Finish(DimensionsAttrs{site.Integers("dimensions")}, {function});
}

Values Elements(HloBuilder builder, Instruction* tuple) {
  return Unpack(builder, tuple, /*count=*/0);
}

// A region as a computation with one parameter: a tuple of the region's
// arguments and then of the values that it captures. The root is left unset.
struct Body {
  Computation* computation = nullptr;
  Values results;
  Values captured;
};

absl::StatusOr<Body> BodyOf(Site& site, const Region& region,
                            std::string_view name, const Shape& state,
                            std::span<const ValueId> captures) {
  Scope scope = {*site.translator().module().AddComputation(name)};
  Values arguments =
      Elements({scope.computation, site.location()},
               scope.computation.AddParameter(state, "state", site.location()));
  Body body = {
      .computation = &scope.computation,
      .captured = {arguments.end() - std::ssize(captures), arguments.end()}};
  arguments.resize(arguments.size() - captures.size());
  for (size_t i = 0; i < captures.size(); ++i) {
    scope.values[captures[i]] = body.captured[i];
  }
  ASSIGN_OR_RETURN(body.results,
                   site.translator().Inline(region, arguments, scope));
  return body;
}

// What the regions capture is carried, unchanged, after the loop's own state.
absl::StatusOr<Values> While(Site& site) {
  const std::vector<Region>& regions = site.operation().regions;
  const std::vector<ValueId> captures = site.translator().Captures(regions);
  ASSIGN_OR_RETURN(Values state,
                   site.translator().Lookup(captures, site.scope()));
  state.insert(state.begin(), site.operands().begin(), site.operands().end());
  Instruction* start = site.builder().Tuple(std::move(state));

  ASSIGN_OR_RETURN(Body condition, BodyOf(site, regions[0], "while_condition",
                                          start->shape(), captures));
  condition.computation->set_root(Pack(
      {*condition.computation, site.location()}, std::move(condition.results)));
  ASSIGN_OR_RETURN(Body body, BodyOf(site, regions[1], "while_body",
                                     start->shape(), captures));
  std::ranges::copy(body.captured, std::back_inserter(body.results));
  body.computation->set_root(HloBuilder(*body.computation, site.location())
                                 .Tuple(std::move(body.results)));

  ASSIGN_OR_RETURN(Instruction * loop,
                   site.Add(kWhile, start->shape(), {start}, {},
                            {condition.computation, body.computation}));
  Values results(site.operands().size());
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = site.builder().GetTupleElement(loop, i);
  }
  return results;
}

// Each branch gets a tuple of what it captures.
absl::StatusOr<Values> Conditional(Site& site) {
  Values operands = site.operands();
  std::vector<Computation*> branches;
  for (const Region& region : site.operation().regions) {
    const std::vector<ValueId> captures =
        site.translator().Captures({&region, 1});
    ASSIGN_OR_RETURN(Values captured,
                     site.translator().Lookup(captures, site.scope()));
    operands.push_back(site.builder().Tuple(std::move(captured)));
    ASSIGN_OR_RETURN(Body body, BodyOf(site, region, "branch",
                                       operands.back()->shape(), captures));
    body.computation->set_root(
        Pack({*body.computation, site.location()}, std::move(body.results)));
    branches.push_back(body.computation);
  }
  return site.Finish(kConditional, std::move(operands), {},
                     std::move(branches));
}

constexpr int kAny = Rule::kAny;

constexpr Rule kRules[] = {
    {"stablehlo.case", Conditional, 1, kConditional, kAny, kAny},
    {"stablehlo.if", Conditional, 1, kConditional, kAny, 2},
    {"stablehlo.map", Map, kAny, kMap, 1, 1},
    {"stablehlo.reduce", Reduce, kAny, kReduce, kAny, 1},
    {"stablehlo.reduce_window", ReduceWindow, kAny, kReduceWindow, kAny, 1},
    {"stablehlo.scatter", Scatter, kAny, kScatter, kAny, 1},
    {"stablehlo.select_and_scatter", SelectAndScatter, 3, kSelectAndScatter, 1,
     2},
    {"stablehlo.sort", Sort, kAny, kSort, kAny, 1},
    {"stablehlo.while", While, kAny, kWhile, kAny, 2},
};

}  // namespace

std::span<const Rule> RegionRules() { return kRules; }

}  // namespace xla_gpu::stablehlo
