#include "hlo/text/field_parser.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/match.h"
#include "hlo/text/device_lists.h"
#include "hlo/text/literal_parser.h"
#include "hlo/text/value_parser.h"
#include "hlo/text/window_parts.h"

namespace xla_gpu {
namespace {

size_t ReadChoice(Scanner& in, std::span<const std::string_view> words) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (absl::EqualsIgnoreCase(in.PeekWord(), words[i])) {
      in.Word("");
      return i;
    }
  }
  std::string choices = "one of";
  for (std::string_view word : words) choices.append(" ").append(word);
  in.FailExpecting(choices);
  return 0;
}

void ReadSlice(Scanner& in, std::vector<SliceRange>& ranges) {
  in.Expect("{");
  while (in.More("}")) {
    SliceRange& range = ranges.emplace_back();
    in.Expect("[");
    range.start = in.Integer();
    in.Expect(":");
    range.limit = in.Integer();
    if (in.Accept(":")) range.stride = in.Integer();
    in.Expect("]");
  }
}

// An 'x' after a space starts the next instruction's name.
bool AcceptTimes(Scanner& in) { return in.adjacent() && in.Accept("x"); }

void ReadPadding(Scanner& in, std::vector<Padding>& padding) {
  if (!in.AtDigit() && !in.At('-')) return;  // That of a scalar is empty.
  do {
    Padding& edge = padding.emplace_back();
    edge.low = in.Integer();
    in.Expect("_");
    edge.high = in.Integer();
    if (in.adjacent() && in.Accept("_")) edge.interior = in.Integer();
  } while (AcceptTimes(in));
}

void ReadWindow(Scanner& in, Window& window) {
  in.Expect("{");
  while (in.ok() && !in.Accept("}")) {
    const size_t start = in.offset();
    const auto* part =
        std::ranges::find(kWindowParts, in.PeekWord(), &WindowPart::name);
    if (part == std::end(kWindowParts)) {
      return in.FailExpecting(
          "size, stride, pad, lhs_dilate, rhs_dilate, rhs_reversal or '}'");
    }
    in.Expect(part->name);
    in.Expect("=");
    const size_t earlier_rank = window.size();
    size_t d = 0;
    do {
      if (d == window.size()) window.emplace_back();
      WindowDim& dim = window[d++];
      if (part->first == nullptr) {
        dim.rhs_reversal = in.Integer() != 0;
      } else {
        dim.*part->first = in.Integer();
      }
      if (part->second != nullptr) {
        in.Expect("_");
        dim.*part->second = in.Integer();
      }
    } while (AcceptTimes(in));
    if (earlier_rank != 0 && d != earlier_rank) {
      in.Fail(start, {"each part of the window must have ",
                      std::to_string(earlier_rank), " dimensions."});
    }
  }
}

void ReadPrecisions(Scanner& in, std::vector<Precision>& precisions) {
  in.Expect("{");
  while (in.More("}")) {
    precisions.push_back(
        static_cast<Precision>(ReadChoice(in, kPrecisionWords)));
  }
  if (precisions.size() == 1) precisions.push_back(Precision::kDefault);
}

void ReadOperandAliases(Scanner& in, std::vector<OperandAlias>& aliases) {
  in.Expect("{");
  while (in.More("}")) {
    aliases.push_back(ReadStartOfAlias(in));
    in.Expect(")");
  }
}

// `labels` has each of two `letters` and of the first digits, once.
bool DecodeLabels(std::string_view labels, std::string_view letters,
                  int64_t& first, int64_t& second, Dims& spatial) {
  constexpr size_t kMaxLabels = 12;
  if (labels.size() < 2 || labels.size() > kMaxLabels) return false;
  first = labels.find(letters[0]);
  second = labels.find(letters[1]);
  for (size_t i = 0; i + 2 < labels.size(); ++i) {
    spatial.push_back(labels.find(static_cast<char>('0' + i)));
  }
  return first >= 0 && second >= 0 && std::ranges::count(spatial, -1) == 0;
}

void ReadLabels(Scanner& in, ConvolutionLabels& labels) {
  const size_t start = in.offset();
  const std::string_view text = in.Balanced();
  const size_t split = text.find('_');
  const size_t arrow = text.find("->");
  if (split > arrow || arrow == std::string_view::npos ||
      !DecodeLabels(text.substr(0, split), "bf", labels.input_batch,
                    labels.input_feature, labels.input_spatial) ||
      !DecodeLabels(text.substr(split + 1, arrow - split - 1), "io",
                    labels.kernel_input_feature, labels.kernel_output_feature,
                    labels.kernel_spatial) ||
      !DecodeLabels(text.substr(arrow + 2), "bf", labels.output_batch,
                    labels.output_feature, labels.output_spatial)) {
    in.Fail(
        start,
        {"dim_labels must name each dimension once, as in b01f_01io->b01f."});
  }
}

}  // namespace

void ReadField(Scanner& in, const Field& field, Expansion& expansion) {
  std::visit(
      Overloaded{
          [&](int64_t* value) { *value = in.Integer(); },
          [&](Choice choice) {
            const size_t value = ReadChoice(in, choice.words);
            *choice.value = value < choice.value_count ? value : 0;
          },
          [&](std::string* value) { *value = in.String(); },
          [&](Dims* value) { *value = ReadDims(in); },
          [&](Shape* value) { *value = ReadShape(in); },
          [&](DeviceLists* value) {
            const size_t start = in.offset();
            *value = ReadDeviceLists(in);
            expansion.Add(BytesOfLists(value->lists), in, start);
          },
          [&](Config config) {
            *config.text =
                in.At('"') ? in.String() : std::string(in.Balanced());
          },
          [&](double* value) { *value = ReadDouble(in); },
          [&](std::vector<OperandAlias>* value) {
            ReadOperandAliases(in, *value);
          },
          [&](std::vector<SliceRange>* value) { ReadSlice(in, *value); },
          [&](std::vector<Padding>* value) { ReadPadding(in, *value); },
          [&](Window* value) { ReadWindow(in, *value); },
          [&](std::vector<Precision>* value) { ReadPrecisions(in, *value); },
          [&](ConvolutionLabels* value) { ReadLabels(in, *value); }},
      field.member);
}

OperandAlias ReadStartOfAlias(Scanner& in) {
  OperandAlias alias;
  alias.output_index = ReadDims(in);
  in.Expect(":");
  in.Expect("(");
  alias.operand = in.Integer();
  in.Expect(",");
  alias.operand_index = ReadDims(in);
  return alias;
}

}  // namespace xla_gpu
