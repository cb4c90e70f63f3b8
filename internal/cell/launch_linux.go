package cell

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/unet"

	"cordon/internal/cell/hooks"
	"cordon/internal/config"
)

// containerID only has to be unique within its own kernel.
const containerID = "dev"

// A launcher opens the descriptors that join cordon and a cell's two processes. It keeps the first
// error, so that the wiring reads as a list.
type launcher struct {
	// theirs are closed once the processes have them; ours only when the start fails.
	theirs, ours []*os.File
	err          error
}

func (l *launcher) check(err error) bool {
	if l.err == nil {
		l.err = err
	}
	return err == nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func (l *launcher) give(file *os.File) *os.File { l.theirs = append(l.theirs, file); return file }
func (l *launcher) keep(file *os.File) *os.File { l.ours = append(l.ours, file); return file }

func (l *launcher) pipe() (read, write *os.File) {
	read, write, err := os.Pipe()
	l.check(err)
	return read, write
}

func (l *launcher) sockets(kind int) (a, b *os.File) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if !l.check(err) {
		return nil, nil
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
}

// document gives a file in memory that holds value as JSON.
func (l *launcher) document(value any) *os.File {
	data, _ := json.Marshal(value)
	fd, err := unix.MemfdCreate("plan", unix.MFD_CLOEXEC)
	if !l.check(err) {
		return nil
	}
	file := l.give(os.NewFile(uintptr(fd), "plan"))
	_, err = file.WriteAt(data, 0)
	l.check(err)
	return file
}

// controlSocket gives the kernel's listening socket and the one connection that it will ever have:
// the socket's name is gone before the kernel starts.
func (l *launcher) controlSocket() (listener *os.File, client *unet.Socket) {
	dir, remove, err := config.Scratch()
	if !l.check(err) {
		return nil, nil
	}
	defer remove()
	folder, err := os.Open(dir)
	if !l.check(err) {
		return nil, nil
	}
	defer folder.Close()
	// By descriptor, because a socket's path may have only 107 bytes.
	name := fmt.Sprintf("/proc/self/fd/%d/socket", folder.Fd())
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if !l.check(err) {
		return nil, nil
	}
	listener = l.give(os.NewFile(uintptr(fd), "control"))
	if l.check(errors.Join(unix.Bind(fd, &unix.SockaddrUnix{Name: name}), unix.Listen(fd, 1))) {
		client, err = unet.Connect(name, false)
		l.check(err)
	}
	return listener, client
}

// role prepares one process in namespaces of its own. The caller is the guest's user in them, so
// the caller's files are the guest's. The process drops its capabilities once it has its root.
func role(name string, plan *os.File, args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path: roleProgram, Args: append([]string{name}, args...), Dir: "/", Env: libcSettings, ExtraFiles: []*os.File{plan},
		SysProcAttr: &syscall.SysProcAttr{
			Setsid: true, Pdeathsig: unix.SIGKILL,
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: UID, HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: UID, HostID: os.Getegid(), Size: 1}},
			AmbientCaps: []uintptr{
				unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SYS_PTRACE, unix.CAP_SETPCAP,
				unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_FSETID,
			},
		},
	}
}

func runscArgs(command string, served []string) []string {
	return []string{
		"--root=/nonexistent", "--overlay2=none", "--file-access-mounts=exclusive", "--app-huge-pages=false",
		"--control-rpc-stop-timeout=0", fmt.Sprint("--rootless=", withCgo),
		command, fmt.Sprint("--apply-caps=", !withCgo), "--bundle=/", "--gofer-mount-confs=" + strings.Join(served, ","),
	}
}

// pass hands files to the process, each as the value of flag.
func pass(to *exec.Cmd, flag string, files ...*os.File) {
	for _, file := range files {
		to.Args = append(to.Args, "--"+flag+"="+strconv.Itoa(planFD+len(to.ExtraFiles)))
		to.ExtraFiles = append(to.ExtraFiles, file)
	}
}

// ends are cordon's ends of a cell's descriptors.
type ends struct {
	stdin, stdout, stderr, events, broker, clock, booted *os.File
	control                                              *unet.Socket
}

// wire prepares both processes. This is what "runsc create" does, without its state folder and with
// the two starting side by side.
func (l *launcher) wire(spec Spec, plan *layout) (kernel, gofer *exec.Cmd, own ends) {
	options := hooks.Options{Trace: spec.Trace != nil, Linger: spec.Linger}
	if spec.Loopback {
		options.Loopback = HostLoopback
	}
	kernel = role(kernelRole, l.document(kernelPlan{options, plan.shared, spec.Clock}), runscArgs("boot", plan.served)...)
	gofer = role(goferRole, l.document(plan.root), runscArgs("gofer", plan.served)...)
	fromGuest := func(ours **os.File) *os.File {
		read, write := l.pipe()
		*ours = l.keep(read)
		return l.give(write)
	}
	asking, answering := l.sockets(unix.SOCK_SEQPACKET)
	own.broker = l.keep(answering)
	kernel.ExtraFiles = append(kernel.ExtraFiles, fromGuest(&own.events), l.give(asking))
	if spec.Clock != nil {
		ours, theirs := l.sockets(unix.SOCK_STREAM)
		own.clock, kernel.ExtraFiles = l.keep(ours), append(kernel.ExtraFiles, l.give(theirs))
	}
	stdin, toGuest := l.pipe()
	own.stdin = l.keep(toGuest)
	pass(kernel, "stdio-fds", l.give(stdin), fromGuest(&own.stdout), fromGuest(&own.stderr))
	pass(kernel, "start-sync-fd", fromGuest(&own.booted))
	pass(kernel, "spec-fd", l.document(plan.oci))
	pass(gofer, "spec-fd", l.document(plan.oci))
	read, write := l.pipe()
	pass(kernel, "mounts-fd", l.give(read))
	pass(gofer, "mounts-fd", l.give(write))
	for range plan.served {
		a, b := l.sockets(unix.SOCK_STREAM)
		pass(kernel, "io-fds", l.give(a))
		pass(gofer, "io-fds", l.give(b))
	}
	// The file server would ask here for a folder that it cannot open itself. Nobody answers.
	a, b := l.sockets(unix.SOCK_STREAM)
	l.give(a)
	pass(gofer, "rpc-fd", l.give(b))
	listener, control := l.controlSocket()
	own.control = control
	pass(kernel, "controller-fd", listener)

	cores := min(runtime.NumCPU(), max(2, int(math.Ceil(spec.Limits.CPU))))
	// Runtimes size their heaps as a share of the machine, so the guest is told of more than it may use.
	memory := fmt.Sprint(2 * spec.Limits.Memory)
	kernel.Args = append(kernel.Args, "--setup-root", "--attached", "--product-name=ThinkPad",
		fmt.Sprint("--cpu-num=", cores), "--total-memory="+memory, "--total-host-memory="+memory, containerID)
	gofer.Args = append(gofer.Args, containerID)
	return kernel, gofer, own
}
