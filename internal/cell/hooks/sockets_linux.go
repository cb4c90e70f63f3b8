package hooks

import (
	"encoding/binary"
	"net/netip"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/hostarch"
	"gvisor.dev/gvisor/pkg/marshal"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/socket"
	syscalls "gvisor.dev/gvisor/pkg/sentry/syscalls/linux"

	"cordon/internal/trace"
)

func (tr *tracer) watchSockets() {
	wrap("connect", tr.connect)
	wrap("listen", after(tr.listened))
}

// withSocket calls use when fd is an IPv4 or IPv6 socket.
func withSocket(t *kernel.Task, fd int32, use func(s socket.Socket, blocking bool)) {
	file := t.GetFile(fd)
	if file == nil {
		return
	}
	defer file.DecRef(t)
	if s, ok := file.Impl().(socket.Socket); ok {
		if family, _, _ := s.Type(); family == linux.AF_INET || family == linux.AF_INET6 {
			use(s, file.StatusFlags()&linux.SOCK_NONBLOCK == 0)
		}
	}
}

func isInternetSocket(t *kernel.Task, fd int32) (is bool) {
	withSocket(t, fd, func(socket.Socket, bool) { is = true })
	return is
}

// ipBytes gives the part of a sockaddr that holds the IP address, or nil.
func ipBytes(sockaddr []byte) []byte {
	switch {
	case len(sockaddr) >= 8 && hostarch.ByteOrder.Uint16(sockaddr) == linux.AF_INET:
		return sockaddr[4:8]
	case len(sockaddr) >= 24 && hostarch.ByteOrder.Uint16(sockaddr) == linux.AF_INET6:
		return sockaddr[8:24]
	}
	return nil
}

func parseAddress(sockaddr []byte) (netip.AddrPort, bool) {
	ip, ok := netip.AddrFromSlice(ipBytes(sockaddr))
	if !ok {
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(sockaddr[2:])), true
}

func (tr *tracer) listened(t *kernel.Task, args arch.SyscallArguments, _ uintptr, err error) {
	withSocket(t, args[0].Int(), func(s socket.Socket, _ bool) {
		name, _, nameErr := s.GetSockName(t)
		if err != nil || nameErr != nil {
			return
		}
		address, _ := parseAddress(marshal.Marshal(name))
		tr.listening.Store(address.Port(), true)
		if tr.Trace {
			tr.emit(trace.Event{Kind: trace.Listen, PID: int(t.TGIDInRoot()), Address: address.String(), Protocol: "tcp"})
		}
	})
}

func (tr *tracer) connect(inner kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (_ uintptr, _ *kernel.SyscallControl, err error) {
		sockaddr, _ := syscalls.CaptureAddress(t, args[1].Pointer(), args[2].Uint())
		handled := false
		if address, ok := parseAddress(sockaddr); ok {
			withSocket(t, args[0].Int(), func(s socket.Socket, blocking bool) {
				tr.connecting(t, s, address, sockaddr)
				// The copy that was reported is the one that is dialed.
				handled, err = true, linuxerr.ConvertIntr(s.Connect(t, sockaddr, blocking).ToError(), linuxerr.ERESTARTSYS)
			})
		}
		if handled {
			return 0, nil, err
		}
		return inner(t, number, args)
	}
}

// connecting reports the connection, and rewrites sockaddr when it is for the host's loopback.
func (tr *tracer) connecting(t *kernel.Task, s socket.Socket, address netip.AddrPort, sockaddr []byte) {
	protocol := "udp"
	if _, kind, _ := s.Type(); kind == linux.SOCK_STREAM {
		protocol = "tcp"
	}
	if tr.Trace {
		tr.emit(trace.Event{Kind: trace.Connect, PID: int(t.TGIDInRoot()), Address: address.String(), Protocol: protocol})
	}
	_, own := tr.listening.Load(address.Port())
	local := address.Addr().IsLoopback() || address.Addr().IsUnspecified()
	if host, err := netip.ParseAddr(tr.Loopback); err == nil && protocol == "tcp" && local && !own {
		mapped, ip := host.As16(), ipBytes(sockaddr)
		copy(ip, mapped[len(mapped)-len(ip):])
	}
}
