#include "codegen/lowering/indirect_arguments.h"

#include <cstdint>
#include <utility>

#include "codegen/kernel/kernel_module.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace xla_gpu {
namespace {

// Where that takes branches, so many arguments are followed at the start, so
// that their loads overlap. More would take too many registers.
constexpr size_t kMostFollowedAtOnce = 12;
constexpr char kUnfollowed[] = "unfollowed";

// Stands for a buffer until its integer has been followed.
llvm::Instruction* Unfollowed(llvm::Value* word, llvm::Type* pointer_type,
                              llvm::Instruction* before) {
  auto* pointer =
      new llvm::IntToPtrInst(word, pointer_type, "", before->getIterator());
  pointer->setMetadata(kUnfollowed, llvm::MDNode::get(word->getContext(), {}));
  return pointer;
}

bool IsUnfollowed(const llvm::Value* value) {
  const auto* pointer = llvm::dyn_cast<llvm::IntToPtrInst>(value);
  return pointer != nullptr && pointer->hasMetadata(kUnfollowed);
}

void MarkInvariant(llvm::LoadInst& load) {
  load.setMetadata(llvm::LLVMContext::MD_invariant_load,
                   llvm::MDNode::get(load.getContext(), {}));
}

void MarkLoadsOfReadOnlyBuffers(llvm::Function& kernel) {
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr || !load->isSimple()) continue;
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(load->getPointerOperand(), objects);
    if (llvm::all_of(objects, [](const llvm::Value* object) {
          const auto* argument = llvm::dyn_cast<llvm::Argument>(object);
          return argument != nullptr && argument->onlyReadsMemory();
        })) {
      MarkInvariant(*load);
    }
  }
}

// As late as its uses allow, to keep few pointers in registers, but in no loop.
// Null if it has no use.
llvm::Instruction* WhereToFollow(llvm::Value& pointer,
                                 const llvm::DominatorTree& dominators,
                                 const llvm::LoopInfo& loops) {
  llvm::Instruction* place = nullptr;
  for (llvm::Use& use : pointer.uses()) {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(user)) {
      user = phi->getIncomingBlock(use)->getTerminator();
    }
    place = place == nullptr
                ? user
                : dominators.findNearestCommonDominator(place, user);
  }
  while (const llvm::Loop* loop = place == nullptr
                                      ? nullptr
                                      : loops.getLoopFor(place->getParent())) {
    place = dominators.getNode(loop->getHeader())
                ->getIDom()
                ->getBlock()
                ->getTerminator();
  }
  return place;
}

// LLVM has no predicated load, and a branch would keep the assembler from
// starting this one early.
llvm::Value* FollowByPredicate(llvm::Value* given, llvm::Instruction* before) {
  llvm::Type* word = given->getType();
  llvm::CallInst* address = llvm::IRBuilder<>(before).CreateCall(
      llvm::InlineAsm::get(
          llvm::FunctionType::get(word, word, /*isVarArg=*/false),
          "{ .reg .pred %marked; setp.lt.s64 %marked, $1, 0; "
          "and.b64 $0, $1, 0x7FFFFFFFFFFFFFFF; "
          "@%marked ld.global.nc.u64 $0, [$0]; }",
          "=l,l", /*hasSideEffects=*/false),
      given);
  address->setDoesNotAccessMemory();
  return address;
}

llvm::Value* FollowByBranch(llvm::Value* given, llvm::Instruction* before) {
  llvm::IRBuilder<> ops(before);
  llvm::BasicBlock* direct = before->getParent();
  ops.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
      ops.CreateIsNeg(given), before, /*Unreachable=*/false));
  llvm::LoadInst* followed = ops.CreateAlignedLoad(
      given->getType(),
      ops.CreateIntToPtr(ops.CreateAnd(given, INT64_MAX),
                         ops.getPtrTy(KernelModule::kGlobalAddressSpace)),
      llvm::Align(sizeof(uint64_t)));
  MarkInvariant(*followed);
  ops.SetInsertPoint(before);
  llvm::PHINode* address = ops.CreatePHI(given->getType(), 2);
  address->addIncoming(given, direct);
  address->addIncoming(followed, followed->getParent());
  return address;
}

bool HasPredicates(const llvm::Function& kernel) {
  return kernel.getCallingConv() == llvm::CallingConv::PTX_Kernel;
}

llvm::Value* Follow(llvm::Value* given, llvm::Type* pointer_type,
                    llvm::Instruction* before) {
  llvm::Value* address = HasPredicates(*before->getFunction())
                             ? FollowByPredicate(given, before)
                             : FollowByBranch(given, before);
  llvm::IRBuilder<> ops(before);
  return ops.CreateAddrSpaceCast(
      ops.CreateIntToPtr(address,
                         ops.getPtrTy(KernelModule::kGlobalAddressSpace)),
      pointer_type);
}

// A choice between buffers, outside any loop, is made on their integers, so
// that only the chosen one is followed.
void ChooseBeforeFollowing(llvm::Function& kernel,
                           const llvm::LoopInfo& loops) {
  for (llvm::BasicBlock* block :
       llvm::ReversePostOrderTraversal<llvm::Function*>(&kernel)) {
    if (loops.getLoopFor(block) != nullptr) continue;
    for (llvm::Instruction& choice : llvm::make_early_inc_range(*block)) {
      const bool is_select = llvm::isa<llvm::SelectInst>(choice);
      if (!is_select && !llvm::isa<llvm::PHINode>(choice)) continue;
      const auto options = llvm::drop_begin(choice.operands(), is_select);
      if (!llvm::all_of(options, IsUnfollowed)) continue;
      for (llvm::Use& option : options) {
        option.set(llvm::cast<llvm::Instruction>(option)->getOperand(0));
      }
      llvm::Type* pointer_type = choice.getType();
      llvm::Instruction* pointer = Unfollowed(
          llvm::PoisonValue::get(choice.getOperand(is_select)->getType()),
          pointer_type, &**choice.getInsertionPointAfterDef());
      choice.replaceAllUsesWith(pointer);
      choice.mutateType(pointer->getOperand(0)->getType());
      pointer->setOperand(0, &choice);
    }
  }
}

void FollowAll(llvm::Function& kernel) {
  const llvm::DominatorTree dominators(kernel);
  const llvm::LoopInfo loops(dominators);
  const bool has_few = kernel.arg_size() <= kMostFollowedAtOnce;
  // Among few, choosing first saves little, and it costs registers.
  if (!has_few) ChooseBeforeFollowing(kernel, loops);
  const bool follows_at_once = has_few && !HasPredicates(kernel);
  llvm::SmallVector<std::pair<llvm::Instruction*, llvm::Instruction*>> places;
  for (llvm::Instruction& pointer : llvm::instructions(kernel)) {
    if (!IsUnfollowed(&pointer)) continue;
    places.emplace_back(
        &pointer,
        follows_at_once ? &pointer : WhereToFollow(pointer, dominators, loops));
  }
  for (const auto& [pointer, place] : places) {
    if (pointer->use_empty()) continue;
    pointer->replaceAllUsesWith(
        Follow(pointer->getOperand(0), pointer->getType(), place));
  }
  for (const auto& [pointer, place] : places) pointer->eraseFromParent();
}

// The buffers become integers, since a marked address is no pointer.
void Rewrite(llvm::Function& old) {
  MarkLoadsOfReadOnlyBuffers(old);
  const llvm::SmallVector<llvm::Type*> words(
      old.arg_size(), llvm::Type::getInt64Ty(old.getContext()));
  llvm::Function* kernel = llvm::Function::Create(
      llvm::FunctionType::get(old.getReturnType(), words, /*isVarArg=*/false),
      old.getLinkage(), "", old.getParent());
  kernel->takeName(&old);
  kernel->setCallingConv(old.getCallingConv());
  kernel->addFnAttrs(
      llvm::AttrBuilder(old.getContext(), old.getAttributes().getFnAttrs()));
  kernel->removeFnAttr(llvm::Attribute::Memory);
  kernel->splice(kernel->begin(), &old);
  llvm::Instruction* start =
      &*kernel->getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  for (auto [argument, given] : llvm::zip(old.args(), kernel->args())) {
    llvm::Value* replacement = &given;
    if (argument.getType()->isPointerTy())
      replacement = Unfollowed(&given, argument.getType(), start);
    argument.replaceAllUsesWith(replacement);
  }
  old.eraseFromParent();
  FollowAll(*kernel);
}

}  // namespace

void FollowIndirectArguments(llvm::Module& module) {
  for (llvm::Function* function :
       llvm::to_vector(llvm::make_pointer_range(module))) {
    if (function->hasKernelCallingConv()) Rewrite(*function);
  }
}

}  // namespace xla_gpu
