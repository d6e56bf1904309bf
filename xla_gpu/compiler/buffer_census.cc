#include "xla_gpu/compiler/buffer_census.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/source_text.h"

namespace xla_gpu {
namespace {

constexpr int64_t kTemporariesDescribed = 5;

// Unlike `Leaves`, it does not take time in proportion to the tuple.
Shape LeafOf(const Shape& shape, int64_t leaf) {
  if (!shape.is_tuple()) return shape;
  const auto later = std::views::iota(int64_t{1}, std::ssize(shape.elements()));
  const int64_t index =
      std::ranges::partition_point(
          later, [&](int64_t i) { return shape.FirstLeafOf(i) <= leaf; }) -
      later.begin();
  return LeafOf(shape.elements()[index], leaf - shape.FirstLeafOf(index));
}

// The line of the user's own program if that is known, and else the module's.
std::string SourceOf(const Instruction& instruction) {
  const SourceText* source = instruction.parent()->parent()->source().get();
  if (source == nullptr) return "";
  const Location location = instruction.location();
  if (const Origin* origin = source->OriginOf(location);
      origin != nullptr && !origin->file.empty()) {
    return absl::StrCat(origin->file, ":", origin->line);
  }
  return location.line > 0
             ? absl::StrCat(source->file_name(), ":", location.line)
             : "";
}

Holder DescribeValue(const Instruction& producer, int64_t leaf, int64_t bytes) {
  Holder holder = {.bytes = bytes,
                   .maker = "%" + producer.name(),
                   .source = SourceOf(producer)};
  if (leaf < 0) {
    holder.maker.insert(0, "the workspace of ");
    return holder;
  }
  holder.shape = LeafOf(producer.shape(), leaf).ToString();
  if (producer.shape().is_tuple()) {
    absl::StrAppend(&holder.maker, "{", leaf, "}");
  }
  return holder;
}

Holder Describe(const AssignedBuffer& buffer) {
  Holder holder =
      DescribeValue(*buffer.first_producer, buffer.leaf, buffer.bytes);
  if (buffer.kind == AssignedBuffer::Kind::kInput)
    holder.maker += ", an argument";
  if (buffer.kind == AssignedBuffer::Kind::kOutput)
    holder.maker += ", a result";
  if (buffer.kind == AssignedBuffer::Kind::kConstant)
    holder.maker += ", a constant";
  return holder;
}

}  // namespace

BufferCensus::BufferCensus(const Module& module, const ModuleBuffers& buffers)
    : module_(module), buffers_(buffers) {
  AddRoutine(*module.entry());
  FindPeak();
}

void BufferCensus::AddRoutine(const Computation& routine) {
  std::vector<int64_t> first_steps;
  first_steps.reserve(routine.instructions().size() + 1);
  for (const Instruction* instruction : routine.instructions()) {
    first_steps.push_back(steps_++);
    if (!IsControlFlow(*instruction)) continue;
    for (const Computation* callee : instruction->callees()) {
      AddRoutine(*callee);
    }
  }
  first_steps.push_back(steps_);

  const bool is_new = seen_.insert(&routine).second;
  for (const AssignedBuffer& buffer : buffers_.at(&routine).all()) {
    // The workspace of a loop or a branch holds the temporaries of its callees.
    if (buffer.bytes == 0 || buffer.space == MemorySpace::kPinnedHost ||
        (buffer.leaf < 0 && IsControlFlow(*buffer.first_producer))) {
      continue;
    }
    if (buffer.kind == AssignedBuffer::Kind::kTemporary) {
      spans_.push_back(
          {&buffer, first_steps[buffer.start], first_steps[buffer.end + 1]});
    } else if (&routine == module_.entry() ||
               (is_new && buffer.kind == AssignedBuffer::Kind::kConstant)) {
      lasting_.push_back(&buffer);
    }
  }
}

void BufferCensus::FindPeak() {
  std::vector<int64_t> changes(steps_ + 1);
  for (const Span& span : spans_) {
    changes[span.start] += span.buffer->bytes;
    changes[span.end] -= span.buffer->bytes;
  }
  int64_t bytes = 0;
  for (int64_t step = 0; step < steps_; ++step) {
    bytes += changes[step];
    if (bytes <= peak_temporary_bytes_) continue;
    peak_temporary_bytes_ = bytes;
    peak_step_ = step;
  }
}

MemoryProfile BufferCensus::Profile() const {
  MemoryProfile profile = {.name = module_.name(),
                           .clock = MemoryProfile::Clock::kSteps,
                           .moment = peak_step_};
  int64_t lasting_bytes = 0;
  for (const AssignedBuffer* buffer : lasting_) {
    profile.entries.push_back({Describe(*buffer), 0, steps_});
    lasting_bytes += buffer->bytes;
  }
  for (const Span& span : spans_) {
    profile.entries.push_back({Describe(*span.buffer), span.start, span.end});
  }
  profile.live_bytes = profile.peak_bytes =
      lasting_bytes + peak_temporary_bytes_;
  const BytesBySpace& held = buffers_.at(module_.entry()).temporary_bytes();
  profile.held_bytes = lasting_bytes + held[MemorySpace::kDevice] +
                       held[MemorySpace::kCollective];
  return profile;
}

std::vector<Holder> BufferCensus::DescribeResults() const {
  const ValueFlow& flow = buffers_.at(module_.entry()).flow();
  std::vector<Holder> holders;
  int64_t leaf = 0;
  for (const Shape& shape : module_.entry()->root()->shape().Leaves()) {
    const ValueFlow::Value& value = flow.value(flow.outputs()[leaf++]);
    if (!shape.is_array()) continue;
    Holder holder = DescribeValue(*value.producer, value.leaf, value.bytes);
    holder.shape = shape.ToString();
    absl::StrAppend(&holder.maker, ", result ", holders.size(), " of ",
                    module_.name());
    holders.push_back(std::move(holder));
  }
  return holders;
}

std::vector<Holder> BufferCensus::DescribeLargestTemporaries() const {
  std::vector<const AssignedBuffer*> live;
  for (const Span& span : spans_) {
    if (span.start <= peak_step_ && peak_step_ < span.end) {
      live.push_back(span.buffer);
    }
  }
  std::ranges::stable_sort(live, std::greater(), &AssignedBuffer::bytes);
  std::vector<Holder> holders;
  for (const AssignedBuffer* buffer :
       live | std::views::take(kTemporariesDescribed)) {
    holders.push_back(Describe(*buffer));
  }
  return holders;
}

}  // namespace xla_gpu
