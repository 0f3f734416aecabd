; What runs the kernels: a loop over calls, and the threads that share a step.
;
; A call is a record of words: the kernel's address, the record's size in bytes, and the kernel's
; arguments. A list of calls ends at a null address.
;
; A worker has a mailbox of 128 bytes: its state at 0, its calls at 8, their bases at 16 and a
; semaphore at 64. The states are 0 idle, 1 posted, 2 running and 3 asleep.

declare i32 @sched_yield()
declare i32 @sem_post(ptr)
declare i32 @sem_wait(ptr)

define void @run_calls(ptr %first, ptr %bases) {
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
define i1 @take(ptr %mailbox) {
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
define void @spin(i64 %turns) {
entry:
  %phase = and i64 %turns, 255
  %is_due = icmp eq i64 %phase, 255
  br i1 %is_due, label %yield, label %pause
yield:
  call i32 @sched_yield()
  ret void
pause:
  $PAUSE
  ret void
}

; A worker's life: it stays awake between steps, and sleeps after about a millisecond without one.
define ptr @serve(ptr %mailbox) {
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

define void @post(ptr %mailbox, ptr %calls, ptr %bases) {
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
define void @collect(ptr %mailbox) {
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
define ptr @run_step(ptr %shares, ptr %bases, ptr %mailboxes) {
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
  %next_step = getelementptr ptr, ptr %share, i64 1
  ret ptr %next_step
}

; Runs steps up to one that has no share.
define void @run(ptr %steps, ptr %bases, ptr %mailboxes) {
entry:
  br label %next
next:
  %step = phi ptr [%steps, %entry], [%following, %run]
  %first_share = load ptr, ptr %step
  %ended = icmp eq ptr %first_share, null
  br i1 %ended, label %done, label %run
run:
  %following = call ptr @run_step(ptr %step, ptr %bases, ptr %mailboxes)
  br label %next
done:
  ret void
}
