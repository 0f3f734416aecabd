; The part of the runtime that is particular to x86-64.

define void @pause() nounwind {
  call void @llvm.x86.sse2.pause()
  ret void
}

; Writes the four words that CPUID gives.
define void @cpuid(i32 %leaf, i32 %subleaf, ptr %words) nounwind {
  %result = call {i32, i32, i32, i32} asm "cpuid", "={ax},={bx},={cx},={dx},0,2"(i32 %leaf, i32 %subleaf)
  store {i32, i32, i32, i32} %result, ptr %words
  ret void
}

; The kinds of register that the operating system saves.
define i32 @saved_registers() nounwind {
  %result = call {i32, i32} asm "xgetbv", "={ax},={dx},{cx}"(i32 0)
  %low = extractvalue {i32, i32} %result, 0
  ret i32 %low
}
