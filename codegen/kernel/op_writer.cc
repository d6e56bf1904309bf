#include "codegen/kernel/op_writer.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "codegen/kernel/shared_arrays.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace xla_gpu {
namespace {

namespace arith = mlir::arith;
namespace gpu = mlir::gpu;
namespace scf = mlir::scf;
namespace LLVM = mlir::LLVM;

mlir::Value Unwrap(const Value& x) {
  return mlir::Value::getFromOpaquePointer(x.handle);
}
mlir::Value Unwrap(Pointer pointer) {
  return mlir::Value::getFromOpaquePointer(pointer.handle);
}

LLVM::AtomicBinOp ToLlvm(Atomic update, bool is_signed) {
  using enum LLVM::AtomicBinOp;
  switch (update) {
    case Atomic::kAdd:
      break;
    case Atomic::kMin:
      return is_signed ? min : umin;
    case Atomic::kMax:
      return is_signed ? max : umax;
    case Atomic::kAnd:
      return _and;
    case Atomic::kOr:
      return _or;
    case Atomic::kXor:
      return _xor;
  }
  return add;
}

// What the optimiser may assume of a buffer.
mlir::DictionaryAttr PromisesAbout(bool is_written, mlir::Builder& attributes) {
  mlir::NamedAttrList list;
  list.set(LLVM::LLVMDialect::getNoAliasAttrName(), attributes.getUnitAttr());
  list.set(LLVM::LLVMDialect::getAlignAttrName(),
           attributes.getI64IntegerAttr(OpWriter::kBufferAlignment));
  if (!is_written) {
    list.set(LLVM::LLVMDialect::getReadonlyAttrName(),
             attributes.getUnitAttr());
  }
  return list.getDictionary(attributes.getContext());
}

// Adds a kernel that only returns, and leaves `ops` in front of that.
LLVM::LLVMFuncOp AddEmptyKernel(const KernelModule& module,
                                const KernelSignature& signature,
                                mlir::ImplicitLocOpBuilder& ops) {
  const size_t buffers = signature.buffer_is_written.size();
  std::vector<mlir::Type> parameters(
      buffers, LLVM::LLVMPointerType::get(ops.getContext()));
  parameters.resize(buffers + signature.scalar_count, ops.getI64Type());
  ops.setInsertionPointToEnd(
      mlir::cast<mlir::ModuleOp>(module.operation()).getBody());
  auto function = ops.create<LLVM::LLVMFuncOp>(
      signature.name,
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(ops.getContext()),
                                  parameters));
  function->setAttr(KernelModule::kThreadsAttribute,
                    ops.getI32IntegerAttr(signature.threads));
  std::vector<mlir::DictionaryAttr> promises(parameters.size(),
                                             ops.getDictionaryAttr({}));
  for (size_t i = 0; i < buffers; ++i) {
    promises[i] = PromisesAbout(signature.buffer_is_written[i], ops);
  }
  function.setAllArgAttrs(promises);
  ops.setInsertionPointToStart(function.addEntryBlock(ops));
  ops.setInsertionPoint(ops.create<LLVM::ReturnOp>(mlir::ValueRange{}));
  return function;
}

}  // namespace

// Defined here to spare another file the headers of all these dialects.
KernelModule::KernelModule(Target target)
    : target_(std::move(target)),
      context_(std::make_unique<mlir::MLIRContext>(
          mlir::MLIRContext::Threading::DISABLED)) {
  context_->loadDialect<arith::ArithDialect, gpu::GPUDialect, LLVM::LLVMDialect,
                        mlir::math::MathDialect, scf::SCFDialect>();
  module_ = mlir::ModuleOp::create(mlir::UnknownLoc::get(context_.get()));
}

KernelModule::~KernelModule() { module_->erase(); }

std::string KernelModule::ToString() const {
  std::string text;
  llvm::raw_string_ostream(text) << *module_ << "\n";
  return text;
}

struct OpWriter::State {
  State(OpWriter* writer, const KernelModule& module,
        const KernelSignature& signature)
      : writer(writer),
        ops(module.operation()->getLoc(), module.operation()->getContext()),
        signature(signature),
        warp_size(module.target().warp_size),
        function(AddEmptyKernel(module, signature, ops)),
        shared(function) {}

  mlir::Type TypeOf(ElementType type, int lanes) {
    mlir::Type scalar =
        ops.getIntegerType(type == ElementType::kPred ? 1 : BitWidth(type));
    if (type == ElementType::kF16) scalar = ops.getF16Type();
    if (type == ElementType::kBF16) scalar = ops.getBF16Type();
    if (type == ElementType::kF32) scalar = ops.getF32Type();
    if (type == ElementType::kF64) scalar = ops.getF64Type();
    return lanes == 1 ? scalar : mlir::VectorType::get({lanes}, scalar);
  }

  mlir::Type PointerType() {
    return LLVM::LLVMPointerType::get(ops.getContext());
  }

  Value Wrap(mlir::Value x, ElementType type, int lanes, bool uniform) const {
    return {writer, x.getAsOpaquePointer(), type, lanes, uniform, scope};
  }

  // Constants and allocations go first in the kernel, where everything sees
  // them.
  template <typename Op, typename... Arguments>
  mlir::Value AtEntry(Arguments... arguments) {
    const mlir::OpBuilder::InsertionGuard guard(ops);
    if (last_at_entry == nullptr) {
      ops.setInsertionPointToStart(&function.front());
    } else {
      ops.setInsertionPointAfter(last_at_entry);
    }
    last_at_entry = ops.create<Op>(arguments...);
    return last_at_entry->getResult(0);
  }

  Value Constant(ElementType type, int lanes, uint64_t bits,
                 mlir::TypedAttr scalar) {
    mlir::Value& constant = constants[{type, lanes, bits}];
    if (!constant) {
      mlir::TypedAttr value = scalar;
      if (lanes > 1) {
        value = mlir::DenseElementsAttr::get(
            mlir::cast<mlir::ShapedType>(TypeOf(type, lanes)),
            mlir::Attribute(scalar));
      }
      constant = AtEntry<arith::ConstantOp>(value);
    }
    return {writer, constant.getAsOpaquePointer(), type, lanes, true, 0};
  }

  template <typename Op>
  Value GridCoordinate(int64_t count, bool uniform) {
    const ElementType type = count > std::numeric_limits<int32_t>::max()
                                 ? ElementType::kS64
                                 : ElementType::kS32;
    const mlir::Value id = ops.create<Op>(gpu::Dimension::x);
    return Wrap(ops.create<arith::IndexCastUIOp>(TypeOf(type, 1), id), type, 1,
                uniform);
  }

  mlir::Value Address(Pointer base, const Value& offset, ElementType type) {
    if (offset.empty()) return Unwrap(base);
    return ops.create<LLVM::GEPOp>(PointerType(), TypeOf(type, 1), Unwrap(base),
                                   mlir::ValueRange{Unwrap(offset)},
                                   LLVM::GEPNoWrapFlags::inbounds);
  }

  Value Intrinsic(std::string_view name, ElementType type,
                  mlir::ValueRange arguments, int lanes = 1) {
    auto call = ops.create<LLVM::CallIntrinsicOp>(
        TypeOf(type, lanes), ops.getStringAttr(name), arguments);
    return Wrap(call->getResult(0), type, lanes, false);
  }

  void Command(const char* name, mlir::ValueRange arguments) {
    ops.create<LLVM::CallIntrinsicOp>(ops.getStringAttr(name), arguments);
  }

  const char* ScopeOf(Pointer base) const {
    return writer->IsShared(base) ? KernelModule::kBlockScope
                                  : KernelModule::kDeviceScope;
  }

  // Runs `body` with new operations going to the start of `block`.
  void Inside(mlir::Block* block, bool uniform,
              absl::FunctionRef<void()> body) {
    const mlir::OpBuilder::InsertionGuard guard(ops);
    ops.setInsertionPointToStart(block);
    const int outer_scope =
        std::exchange(scope, static_cast<int>(scope_is_open.size()));
    const bool outer_diverges = std::exchange(diverges, diverges || !uniform);
    scope_is_open.push_back(true);
    body();
    scope_is_open[scope] = false;
    scope = outer_scope;
    diverges = outer_diverges;
  }

  void RequireUniformControlFlow() {
    if (!diverges) return;
    writer->Fail(absl::InternalError(
        "kernel " + signature.name +
        " has a barrier or shuffle that only some threads of a block reach"));
  }

  // LLVM takes it that no call touches a `noalias` argument that it is not
  // given, and on NVIDIA's GPUs a barrier is only a call.
  void ExposeWrittenBuffers() {
    if (std::exchange(are_buffers_exposed, true)) return;
    for (size_t i = 0; i < signature.buffer_is_written.size(); ++i) {
      if (!signature.buffer_is_written[i]) continue;
      function.removeArgAttr(i, LLVM::LLVMDialect::getNoAliasAttrName());
    }
  }

  OpWriter* writer;
  mlir::ImplicitLocOpBuilder ops;
  KernelSignature signature;
  int warp_size;
  LLVM::LLVMFuncOp function;
  mlir::Operation* last_at_entry = nullptr;
  std::map<std::tuple<ElementType, int, uint64_t>, mlir::Value> constants;
  SharedArrays shared;
  std::vector<bool> scope_is_open = {true};
  int scope = 0;
  bool diverges = false;
  bool are_buffers_exposed = false;
};

OpWriter::OpWriter(KernelModule& module, const KernelSignature& signature)
    : state_(std::make_unique<State>(this, module, signature)) {}
OpWriter::~OpWriter() = default;

void OpWriter::SetResidentBlocks(int blocks) {
  state_->function->setAttr(KernelModule::kResidentAttribute,
                            state_->ops.getI32IntegerAttr(blocks));
}

Pointer OpWriter::BufferArgument(int number) {
  return {state_->function.getArgument(number).getAsOpaquePointer()};
}

Value OpWriter::ScalarArgument(int number) {
  const int position = state_->signature.buffer_is_written.size() + number;
  return state_->Wrap(state_->function.getArgument(position), ElementType::kS64,
                      1, true);
}

Value OpWriter::BlockId() {
  return state_->GridCoordinate<gpu::BlockIdOp>(state_->signature.blocks, true);
}
Value OpWriter::ThreadId() {
  return state_->GridCoordinate<gpu::ThreadIdOp>(state_->signature.threads,
                                                 false);
}

Value OpWriter::Int(ElementType type, int64_t number, int lanes) {
  const mlir::Type scalar = state_->TypeOf(type, 1);
  const llvm::APInt bits =
      llvm::APInt(64, number).trunc(scalar.getIntOrFloatBitWidth());
  return state_->Constant(type, lanes, number,
                          state_->ops.getIntegerAttr(scalar, bits));
}

Value OpWriter::Float(ElementType type, double number, int lanes) {
  return state_->Constant(
      type, lanes, std::bit_cast<uint64_t>(number),
      state_->ops.getFloatAttr(state_->TypeOf(type, 1), number));
}

Value OpWriter::Elementwise(std::string_view name, ElementType type,
                            std::initializer_list<Value> operands) {
  const int lanes = std::ranges::max(operands, {}, &Value::lanes).lanes;
  mlir::OperationState operation(state_->ops.getLoc(), name);
  for (const Value& operand : operands) {
    operation.addOperands(Unwrap(Widen(operand, lanes)));
  }
  operation.addTypes(state_->TypeOf(type, lanes));
  return state_->Wrap(static_cast<mlir::OpBuilder&>(state_->ops)
                          .create(operation)
                          ->getResult(0),
                      type, lanes,
                      std::ranges::all_of(operands, &Value::uniform));
}

Value OpWriter::Compare(std::string_view predicate, const Value& a,
                        const Value& b) {
  const int lanes = std::max(a.lanes, b.lanes);
  const mlir::Value left = Unwrap(Widen(a, lanes));
  const mlir::Value right = Unwrap(Widen(b, lanes));
  mlir::Value result;
  if (IsFloat(a.type)) {
    result = state_->ops.create<arith::CmpFOp>(
        *arith::symbolizeCmpFPredicate(predicate), left, right);
  } else {
    result = state_->ops.create<arith::CmpIOp>(
        *arith::symbolizeCmpIPredicate(predicate), left, right);
  }
  return state_->Wrap(result, ElementType::kPred, lanes,
                      a.uniform && b.uniform);
}

Value OpWriter::SaturateToInteger(const Value& x, ElementType type) {
  auto call = state_->ops.create<LLVM::CallIntrinsicOp>(
      state_->TypeOf(type, x.lanes),
      state_->ops.getStringAttr(IsSignedInteger(type) ? "llvm.fptosi.sat"
                                                      : "llvm.fptoui.sat"),
      mlir::ValueRange{Unwrap(x)});
  return state_->Wrap(call->getResult(0), type, x.lanes, x.uniform);
}

Value OpWriter::Pin(const Value& x) {
  return state_->Intrinsic(KernelModule::kPin, x.type, {Unwrap(x)});
}

Value OpWriter::FastExp2(const Value& x) {
  return state_->Intrinsic(KernelModule::kFastExp2, x.type, {Unwrap(x)});
}

Value OpWriter::Regroup(const Value& x, ElementType type) {
  const int lanes = x.lanes * BitWidth(x.type) / BitWidth(type);
  return state_->Wrap(state_->ops.create<LLVM::BitcastOp>(
                          state_->TypeOf(type, lanes), Unwrap(x)),
                      type, lanes, x.uniform);
}

Value OpWriter::Splat(const Value& x, int lanes) {
  mlir::ImplicitLocOpBuilder& ops = state_->ops;
  const mlir::Value poison =
      ops.create<LLVM::PoisonOp>(state_->TypeOf(x.type, lanes));
  const mlir::Value first = ops.create<LLVM::InsertElementOp>(
      poison, Unwrap(x), Unwrap(Int(ElementType::kS32, 0)));
  return state_->Wrap(ops.create<LLVM::ShuffleVectorOp>(
                          first, poison, llvm::SmallVector<int32_t>(lanes, 0)),
                      x.type, lanes, x.uniform);
}

Value OpWriter::Extract(const Value& x, int lane) {
  return state_->Wrap(state_->ops.create<LLVM::ExtractElementOp>(
                          Unwrap(x), Unwrap(Int(ElementType::kS32, lane))),
                      x.type, 1, x.uniform);
}

Value OpWriter::Pack(std::span<const Value> lanes) {
  mlir::Value vector = state_->ops.create<LLVM::PoisonOp>(
      state_->TypeOf(lanes[0].type, lanes.size()));
  for (size_t i = 0; i < lanes.size(); ++i) {
    vector = state_->ops.create<LLVM::InsertElementOp>(
        vector, Unwrap(lanes[i]), Unwrap(Int(ElementType::kS32, i)));
  }
  return state_->Wrap(vector, lanes[0].type, lanes.size(),
                      std::ranges::all_of(lanes, &Value::uniform));
}

Pointer OpWriter::AllocateShared(int64_t bytes) {
  return {state_->shared.Allocate(bytes).getAsOpaquePointer()};
}

void OpWriter::OverlayShared() { state_->shared.StartOverlay(); }

Pointer OpWriter::AllocateDynamicShared(int64_t bytes) {
  return {state_->shared.AllocateDynamic(bytes).getAsOpaquePointer()};
}

Pointer OpWriter::AllocatePrivate(ElementType type, int lanes) {
  const mlir::Value one = Unwrap(Int(ElementType::kS32, 1));
  return {state_
              ->AtEntry<LLVM::AllocaOp>(state_->PointerType(),
                                        state_->TypeOf(type, lanes), one)
              .getAsOpaquePointer()};
}

Pointer OpWriter::Choose(const Value& condition, Pointer on_true,
                         Pointer on_false) {
  const mlir::Value chosen = state_->ops.create<LLVM::SelectOp>(
      Unwrap(condition), Unwrap(on_true), Unwrap(on_false));
  return {chosen.getAsOpaquePointer()};
}

OpWriter::Row OpWriter::Search(const Value& key, std::span<const Row> rows) {
  if (rows.size() == 1) return rows[0];
  const auto cells_of = [](const Row& row) {
    llvm::SmallVector<mlir::Value> cells;
    for (const Pointer pointer : row.pointers) cells.push_back(Unwrap(pointer));
    for (const Value& value : row.values) cells.push_back(Unwrap(value));
    return cells;
  };
  const size_t half = rows.size() / 2;
  const Value is_lower = key < rows[half].start;
  auto branch = state_->ops.create<scf::IfOp>(
      mlir::ValueRange(cells_of(rows[0])).getTypes(), Unwrap(is_lower),
      /*withElseRegion=*/true);
  for (const bool lower : {true, false}) {
    const mlir::OpBuilder::InsertionGuard guard(state_->ops);
    state_->ops.setInsertionPointToStart(lower ? branch.thenBlock()
                                               : branch.elseBlock());
    const Row row = Search(key, lower ? rows.first(half) : rows.subspan(half));
    state_->ops.create<scf::YieldOp>(cells_of(row));
  }
  Row found = rows[0];
  auto result = branch.result_begin();
  for (Pointer& pointer : found.pointers) {
    pointer = {(*result++).getAsOpaquePointer()};
  }
  for (Value& value : found.values) {
    value = state_->Wrap(*result++, value.type, value.lanes, key.uniform);
  }
  return found;
}

Value OpWriter::Load(Pointer base, const Value& offset, ElementType type,
                     int lanes, int alignment) {
  const mlir::Value loaded = state_->ops.create<LLVM::LoadOp>(
      state_->TypeOf(type, lanes), state_->Address(base, offset, type),
      alignment);
  const bool is_private =
      Unwrap(base).getDefiningOp<LLVM::AllocaOp>() != nullptr;
  return state_->Wrap(loaded, type, lanes,
                      !is_private && (offset.empty() || offset.uniform));
}

void OpWriter::Store(Pointer base, const Value& offset, const Value& value,
                     int alignment) {
  state_->ops.create<LLVM::StoreOp>(
      Unwrap(value), state_->Address(base, offset, value.type), alignment);
}

bool OpWriter::IsShared(Pointer base) const {
  return SharedArrays::Holds(Unwrap(base));
}

Value OpWriter::AtomicUpdate(Atomic update, Pointer base, const Value& offset,
                             const Value& operand) {
  const mlir::Value old = state_->ops.create<LLVM::AtomicRMWOp>(
      ToLlvm(update, IsSignedInteger(operand.type)),
      state_->Address(base, offset, operand.type), Unwrap(operand),
      LLVM::AtomicOrdering::monotonic, state_->ScopeOf(base));
  return state_->Wrap(old, operand.type, 1, false);
}

Value OpWriter::AtomicLoad(Pointer base, const Value& offset,
                           ElementType type) {
  auto load = state_->ops.create<LLVM::LoadOp>(
      state_->TypeOf(type, 1), state_->Address(base, offset, type),
      ByteWidth(type));
  load.setOrdering(LLVM::AtomicOrdering::monotonic);
  load.setSyncscope(state_->ScopeOf(base));
  return state_->Wrap(load, type, 1, false);
}

void OpWriter::AtomicStore(Pointer base, const Value& offset,
                           const Value& value) {
  auto store = state_->ops.create<LLVM::StoreOp>(
      Unwrap(value), state_->Address(base, offset, value.type),
      ByteWidth(value.type));
  store.setOrdering(LLVM::AtomicOrdering::monotonic);
  store.setSyncscope(state_->ScopeOf(base));
}

void OpWriter::StartCopy(Pointer to, const Value& to_offset, Pointer from,
                         const Value& from_offset, ElementType type, int bytes,
                         const Value& bytes_read) {
  // A copy that reads nothing may start outside its array.
  const mlir::Value source = state_->ops.create<LLVM::GEPOp>(
      state_->PointerType(), state_->TypeOf(type, 1), Unwrap(from),
      mlir::ValueRange{Unwrap(from_offset)});
  state_->Command(KernelModule::kCopy,
                  {state_->Address(to, to_offset, type), source,
                   Unwrap(Int(ElementType::kS32, bytes)), Unwrap(bytes_read)});
}

void OpWriter::CommitCopies() {
  state_->Command(KernelModule::kCommitCopies, {});
}

void OpWriter::WaitForCopies(int pending) {
  state_->Command(KernelModule::kWaitForCopies,
                  {Unwrap(Int(ElementType::kS32, pending))});
}

void OpWriter::If(const Value& condition, absl::FunctionRef<void()> body) {
  auto branch = state_->ops.create<scf::IfOp>(Unwrap(condition),
                                              /*withElseRegion=*/false);
  state_->Inside(branch.thenBlock(), condition.uniform, body);
}

void OpWriter::For(const Value& count,
                   absl::FunctionRef<void(const Value&)> body) {
  auto loop = state_->ops.create<scf::ForOp>(
      Unwrap(Int(count.type, 0)), Unwrap(count), Unwrap(Int(count.type, 1)));
  state_->Inside(loop.getBody(), count.uniform, [&] {
    body(state_->Wrap(loop.getInductionVar(), count.type, 1, count.uniform));
  });
}

void OpWriter::While(absl::FunctionRef<Value()> condition,
                     absl::FunctionRef<void()> body, bool uniform) {
  mlir::ImplicitLocOpBuilder& ops = state_->ops;
  auto loop = ops.create<scf::WhileOp>(mlir::TypeRange{}, mlir::ValueRange{});
  state_->Inside(&loop.getBefore().emplaceBlock(), uniform, [&] {
    ops.create<scf::ConditionOp>(Unwrap(condition()), mlir::ValueRange{});
  });
  state_->Inside(&loop.getAfter().emplaceBlock(), uniform, [&] {
    body();
    ops.create<scf::YieldOp>();
  });
}

bool OpWriter::IsVisible(const Value& x) const {
  return !x.empty() && state_->scope_is_open[x.scope];
}

void OpWriter::Barrier() {
  if (state_->signature.threads == 1) return;
  state_->RequireUniformControlFlow();
  state_->ExposeWrittenBuffers();
  state_->ops.create<gpu::BarrierOp>();
}

Value OpWriter::Match(const Value& x, int bits, ElementType type) {
  state_->RequireUniformControlFlow();
  return state_->Intrinsic(KernelModule::kMatch, type,
                           {Unwrap(x), Unwrap(Int(ElementType::kS32, bits))});
}

Value OpWriter::Shuffle(const Value& x, const Value& source) {
  state_->RequireUniformControlFlow();
  auto shuffle = state_->ops.create<gpu::ShuffleOp>(
      Unwrap(x), Unwrap(source),
      Unwrap(Int(ElementType::kS32, state_->warp_size)), gpu::ShuffleMode::IDX);
  return state_->Wrap(shuffle.getShuffleResult(), x.type, 1, false);
}

Value OpWriter::Mma(std::string_view intrinsic, const Value& left,
                    const Value& right, const Value& sums) {
  state_->RequireUniformControlFlow();
  return state_->Intrinsic(
      std::string(KernelModule::kMma).append(intrinsic), sums.type,
      {Unwrap(left), Unwrap(right), Unwrap(sums)}, sums.lanes);
}

Value OpWriter::LoadMatrices(Pointer base, const Value& offset,
                             ElementType type, int count, bool transposes) {
  state_->RequireUniformControlFlow();
  return state_->Intrinsic(KernelModule::kLoadMatrices, ElementType::kU32,
                           {state_->Address(base, offset, type),
                            Unwrap(Int(ElementType::kS32, transposes))},
                           count);
}

}  // namespace xla_gpu
