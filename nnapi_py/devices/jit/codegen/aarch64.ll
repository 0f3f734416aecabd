; The part of the runtime that is particular to AArch64.

define void @pause() nounwind {
  call void @llvm.aarch64.hint(i32 1)
  ret void
}
