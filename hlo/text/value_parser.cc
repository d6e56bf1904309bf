#include "hlo/text/value_parser.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace xla_gpu {
namespace {

// Tells a layout from the body that follows a computation's signature.
bool AcceptLayoutOpening(Scanner& in) {
  const size_t start = in.offset();
  const bool adjacent = in.adjacent();
  if (!in.Accept("{")) return false;
  if (in.AtDigit() || in.At(':') || (adjacent && in.At('}'))) return true;
  in.Rewind(start);
  return false;
}

void ReadLayout(Scanner& in, int64_t rank, Layout& layout) {
  const size_t start = in.offset();
  if (!AcceptLayoutOpening(in)) return;
  while (in.AtDigit()) {
    layout.minor_to_major.push_back(in.Integer());
    in.Accept(",");
  }
  if (in.Accept(":") && !in.At('}')) layout.details = in.Balanced();
  in.Expect("}");
  if (!std::ranges::is_permutation(layout.minor_to_major, AllDims(rank))) {
    in.Fail(start, {"the layout must list each of the ", std::to_string(rank),
                    " dimensions once."});
  }
}

Shape ReadArrayShape(Scanner& in) {
  using enum Layout::Bound;
  const std::string_view name = in.PeekWord();
  const std::optional<ElementType> type = ParseElementType(name);
  if (!type && name != "token") in.FailExpecting("a shape such as f32[2,3]");
  const size_t start = in.offset();
  in.Accept(type ? name : "token");
  in.Expect("[");
  if (!type) {
    in.Expect("]");
    return Shape::Token();
  }
  Dims dims;
  Layout layout;
  while (in.More("]")) {
    layout.bounds.push_back(in.Accept("?")    ? kUnbounded
                            : in.Accept("<=") ? kAtMost
                                              : kStatic);
    dims.push_back(layout.bounds.back() == kUnbounded ? 1 : in.Integer());
  }
  if (dims.size() > Shape::kMaxRank) {
    in.Fail(start, {"an array may have at most ",
                    std::to_string(Shape::kMaxRank), " dimensions."});
  }
  ReadLayout(in, dims.size(), layout);
  if (!in.ok()) return Shape();
  return Shape(*type, std::move(dims)).WithLayout(std::move(layout));
}

Shape ReadShapeAtDepth(Scanner& in, int depth) {
  const size_t start = in.offset();
  Shape shape;
  if (!in.Accept("(")) {
    shape = ReadArrayShape(in);
  } else if (depth == Shape::kMaxTupleDepth) {
    in.Fail(start, {"tuples nest more than ", std::to_string(depth),
                    " deep. Flatten them."});
  } else {
    std::vector<Shape> elements;
    while (in.More(")")) elements.push_back(ReadShapeAtDepth(in, depth + 1));
    shape = Shape::Tuple(std::move(elements));
  }
  if (!shape.IsWithinLimits()) {
    in.Fail(start, {"the shape has a negative size, or takes more than ",
                    std::to_string(Shape::kMaxBytes), " bytes."});
  }
  return in.ok() ? shape : Shape();
}

}  // namespace

Shape ReadShape(Scanner& in) { return ReadShapeAtDepth(in, 0); }

bool AtArrayShape(const Scanner& in) {
  return in.rest().substr(in.PeekWord().size()).starts_with('[');
}

Dims ReadIntegers(Scanner& in, std::string_view open, std::string_view close) {
  Dims integers;
  in.Expect(open);
  while (in.More(close)) integers.push_back(in.Integer());
  return integers;
}

Dims ReadDims(Scanner& in) { return ReadIntegers(in, "{", "}"); }

}  // namespace xla_gpu
