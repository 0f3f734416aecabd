; What runs the kernels: a loop over steps, the threads that share a step, and their calls.
;
; A call is a record of words: the kernel's address, the record's size in bytes, and the kernel's
; arguments. A list of calls ends at a null address.
;
; A worker has a mailbox of 128 bytes: its state at 0, its calls at 8, their bases at 16 and a
; semaphore at 64. The states are 0 idle, 1 posted, 2 running and 3 asleep.

%Step = type {i64, ptr, i64, i64, i64}

declare i32 @sched_yield()
declare i32 @sem_post(ptr)
declare i32 @sem_wait(ptr)

define void @run_calls(ptr %first, ptr %bases) nounwind {
entry:
  br label %next
next:
  %call = phi ptr [%first, %entry], [%following, %run]
  %kernel = load ptr, ptr %call
  %ended = icmp eq ptr %kernel, null
  br i1 %ended, label %done, label %run
run:
  %size_at = getelementptr i64, ptr %call, i64 1
  %arguments = getelementptr i64, ptr %call, i64 2
  %size = load i64, ptr %size_at
  %following = getelementptr i8, ptr %call, i64 %size
  call void %kernel(ptr %arguments, ptr %bases)
  br label %next
done:
  ret void
}

; Runs the calls in a mailbox, unless another thread has taken them.
define i1 @take(ptr %mailbox) nounwind {
entry:
  %exchange = cmpxchg ptr %mailbox, i64 1, i64 2 acquire acquire
  %taken = extractvalue {i64, i1} %exchange, 1
  br i1 %taken, label %run, label %done
run:
  %calls_at = getelementptr i8, ptr %mailbox, i64 8
  %bases_at = getelementptr i8, ptr %mailbox, i64 16
  %calls = load ptr, ptr %calls_at
  %bases = load ptr, ptr %bases_at
  call void @run_calls(ptr %calls, ptr %bases)
  store atomic i64 0, ptr %mailbox release, align 8
  br label %done
done:
  ret i1 %taken
}

; Waits a little. Now and then it lets another thread have this core.
define void @spin(i64 %turns) nounwind {
entry:
  %phase = and i64 %turns, 255
  %is_due = icmp eq i64 %phase, 255
  br i1 %is_due, label %yield, label %pause
yield:
  call i32 @sched_yield()
  ret void
pause:
  call void @pause()
  ret void
}

; A worker's life: it stays awake between steps, and sleeps after about a millisecond without one.
define ptr @serve(ptr %mailbox) nounwind {
entry:
  br label %look
look:
  %turns = phi i64 [0, %entry], [0, %work], [%more, %wait], [0, %retire], [0, %sleep]
  %state = load atomic i64, ptr %mailbox monotonic, align 8
  %is_posted = icmp eq i64 %state, 1
  br i1 %is_posted, label %work, label %wait
work:
  call i1 @take(ptr %mailbox)
  br label %look
wait:
  call void @spin(i64 %turns)
  %more = add i64 %turns, 1
  %is_tired = icmp eq i64 %more, 32768
  br i1 %is_tired, label %retire, label %look
retire:
  %exchange = cmpxchg ptr %mailbox, i64 0, i64 3 acq_rel acquire
  %is_asleep = extractvalue {i64, i1} %exchange, 1
  br i1 %is_asleep, label %sleep, label %look
sleep:
  %semaphore = getelementptr i8, ptr %mailbox, i64 64
  %status = call i32 @sem_wait(ptr %semaphore)
  %is_woken = icmp eq i32 %status, 0
  br i1 %is_woken, label %look, label %sleep
}

define void @post(ptr %mailbox, ptr %calls, ptr %bases) nounwind {
entry:
  %calls_at = getelementptr i8, ptr %mailbox, i64 8
  %bases_at = getelementptr i8, ptr %mailbox, i64 16
  store ptr %calls, ptr %calls_at
  store ptr %bases, ptr %bases_at
  %state = atomicrmw xchg ptr %mailbox, i64 1 acq_rel
  %is_asleep = icmp eq i64 %state, 3
  br i1 %is_asleep, label %wake, label %done
wake:
  %semaphore = getelementptr i8, ptr %mailbox, i64 64
  call i32 @sem_post(ptr %semaphore)
  br label %done
done:
  ret void
}

; Does a worker's share if it has not begun, so that a late or missing worker delays nothing.
define void @collect(ptr %mailbox) nounwind {
entry:
  call i1 @take(ptr %mailbox)
  br label %look
look:
  %turns = phi i64 [0, %entry], [%more, %wait]
  %state = load atomic i64, ptr %mailbox acquire, align 8
  %is_running = icmp eq i64 %state, 2
  br i1 %is_running, label %wait, label %done
wait:
  call void @spin(i64 %turns)
  %more = add i64 %turns, 1
  br label %look
done:
  ret void
}

; Runs a null-terminated list of shares, the first on this thread and one for each mailbox.
define void @run_step(ptr %shares, ptr %bases, ptr %mailboxes) nounwind {
entry:
  br label %offer
offer:
  %previous = phi ptr [%shares, %entry], [%share, %post]
  %mailbox = phi ptr [%mailboxes, %entry], [%next_mailbox, %post]
  %share = getelementptr ptr, ptr %previous, i64 1
  %calls = load ptr, ptr %share
  %all_posted = icmp eq ptr %calls, null
  br i1 %all_posted, label %own, label %post
post:
  call void @post(ptr %mailbox, ptr %calls, ptr %bases)
  %next_mailbox = getelementptr i8, ptr %mailbox, i64 128
  br label %offer
own:
  %own_calls = load ptr, ptr %shares
  call void @run_calls(ptr %own_calls, ptr %bases)
  br label %gather
gather:
  %end = phi ptr [%mailbox, %own], [%last, %collect]
  %all_done = icmp eq ptr %end, %mailboxes
  br i1 %all_done, label %done, label %collect
collect:
  %last = getelementptr i8, ptr %end, i64 -128
  call void @collect(ptr %last)
  br label %gather
done:
  ret void
}

; Runs steps from `first` on while `fuel` lasts, and returns the position of the next.
;
; A step is five words: the fuel that it takes, its shares, the base and the offset of a flag, and a
; position. If the flag is set the next step follows, and otherwise the one at that position.
define i64 @run(ptr %steps, i64 %first, i64 %fuel, ptr %bases, ptr %mailboxes) nounwind {
entry:
  br label %next
next:
  %position = phi i64 [%first, %entry], [%following, %run]
  %left = phi i64 [%fuel, %entry], [%rest, %run]
  %step_at = getelementptr %Step, ptr %steps, i64 %position
  %step = load %Step, ptr %step_at
  %cost = extractvalue %Step %step, 0
  %rest = sub i64 %left, %cost
  %is_spent = icmp slt i64 %rest, 0
  br i1 %is_spent, label %done, label %run
run:
  %shares = extractvalue %Step %step, 1
  %base_number = extractvalue %Step %step, 2
  %offset = extractvalue %Step %step, 3
  %target = extractvalue %Step %step, 4
  call void @run_step(ptr %shares, ptr %bases, ptr %mailboxes)
  %base_at = getelementptr ptr, ptr %bases, i64 %base_number
  %base = load ptr, ptr %base_at
  %flag_at = getelementptr i8, ptr %base, i64 %offset
  %flag = load i8, ptr %flag_at
  %is_set = icmp ne i8 %flag, 0
  %successor = add i64 %position, 1
  %following = select i1 %is_set, i64 %successor, i64 %target
  br label %next
done:
  ret i64 %position
}
