package hooks

import (
	"path"
	"time"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/seccheck"
	pb "gvisor.dev/gvisor/pkg/sentry/seccheck/points/points_go_proto"

	"cordon/internal/trace"
)

// maxArgvBytes bounds the arguments that one event carries.
const maxArgvBytes = 128 << 10

type processSink struct {
	seccheck.SinkDefaults
	*tracer
}

func (processSink) Name() string { return "processes" }

func (tr *tracer) watchProcesses() {
	var fields seccheck.FieldSet
	fields.Context.Add(seccheck.FieldCtxtThreadGroupID)
	fields.Context.Add(seccheck.FieldCtxtParentThreadGroupID)
	seccheck.Global.AppendSink(processSink{tracer: tr}, []seccheck.PointReq{
		{Pt: seccheck.PointClone, Fields: fields},
		{Pt: seccheck.PointExecve, Fields: fields},
		{Pt: seccheck.PointExitNotifyParent, Fields: fields},
	})
	wrap("execve", tr.beforeExec)
}

func (s processSink) Clone(_ context.Context, _ seccheck.FieldSet, info *pb.CloneInfo) error {
	if info.Flags&linux.CLONE_THREAD == 0 {
		s.emit(trace.Event{Kind: trace.Fork, PID: int(info.CreatedThreadGroupId), PPID: int(info.ContextData.GetThreadGroupId())})
	}
	return nil
}

func (s processSink) Execve(ctx context.Context, _ seccheck.FieldSet, info *pb.ExecveInfo) error {
	e := trace.Event{
		Kind: trace.Exec, Path: info.BinaryPath, Argv: clip(info.Argv),
		PID: int(info.ContextData.GetThreadGroupId()), PPID: int(info.ContextData.GetParentThreadGroupId()),
		OnSocket: isInternetSocket(kernel.TaskFromContext(ctx), 0),
	}
	if info.Execfn != e.Path {
		e.Typed = info.Execfn
	}
	s.emit(e)
	return nil
}

func (s processSink) ExitNotifyParent(_ context.Context, _ seccheck.FieldSet, info *pb.ExitNotifyParentInfo) error {
	wait := linux.WaitStatus(info.ExitStatus)
	status := int(wait.ExitStatus())
	if wait.Signaled() {
		status = 128 + int(wait.TerminationSignal())
	}
	s.emit(trace.Event{Kind: trace.Exit, PID: int(info.ContextData.GetThreadGroupId()), Status: status})
	return nil
}

// beforeExec reports what no trace point does: a program that is not there, and one that the guest wrote.
func (tr *tracer) beforeExec(inner kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		dir, typed := pathArgs{none, 0}.read(t, args)
		argv, _ := t.CopyInVector(args[1].Pointer(), maxArgvBytes, maxArgvBytes)
		program := lookUp(t, dir, typed)
		e := trace.Event{Kind: trace.RunWritten, PID: int(t.TGIDInRoot()), Path: program, Argv: clip(argv)}
		if !tr.written.has(program) && len(argv) > 1 && trace.IsInterpreter(path.Base(program)) {
			e.Path = lookUp(t, dir, argv[1])
		}
		switch {
		case program == "":
			e.Kind, e.Path, e.Errno = trace.Exec, absolute(t, dir, typed), errno(linuxerr.ENOENT)
			tr.emit(e)
		case tr.written.has(e.Path):
			e.Data = head(t, e.Path)
			tr.emit(e)
		}
		return inner(t, number, args)
	}
}

func clip(argv []string) []string {
	room := maxArgvBytes
	for i, arg := range argv {
		if len(arg) >= room {
			return append(argv[:i:i], arg[:room])
		}
		room -= len(arg) + 1
	}
	return argv
}

// linger delays the end of the first process, which ends the cell, so that what it left running is seen.
func (tr *tracer) linger(inner kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		for end := time.Now().Add(tr.Linger); t.TGIDInRoot() == 1 && othersRun(t) && time.Now().Before(end); {
			t.UninterruptibleSleepStart()
			time.Sleep(10 * time.Millisecond)
			t.UninterruptibleSleepFinish()
		}
		return inner(t, number, args)
	}
}

func othersRun(t *kernel.Task) bool {
	for _, other := range t.Kernel().RootPIDNamespace().Tasks() {
		if other.ThreadGroup() != t.ThreadGroup() && other.ExitState() == kernel.TaskExitNone {
			return true
		}
	}
	return false
}
