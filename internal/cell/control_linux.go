package cell

import (
	"context"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/sentry/control"
	"gvisor.dev/gvisor/runsc/boot"
	runscconfig "gvisor.dev/gvisor/runsc/config"
)

// startGuest gives the booted kernel its network and its watchdog, and then its first process.
func (c *Cell) startGuest(spec Spec, quota *quota) error {
	if err := c.connect(spec.Network); err != nil {
		return err
	}
	var usage control.MemoryUsageFile
	if err := c.control.Call(boot.UsageUsageFD, &control.MemoryUsageFileOpts{Version: 1}, &usage); err != nil {
		return err
	}
	if len(usage.Files) != 2 {
		closeAll(usage.Files)
		return fmt.Errorf("gVisor gave %d files for its memory use", len(usage.Files))
	}
	_ = usage.Files[0].Close()
	dog := &watchdog{cell: c, limits: spec.Limits, memory: usage.Files[1], quota: quota, pid: c.kernel.Process.Pid}
	c.pumps.Go(dog.run)
	id := containerID
	return c.control.Call(boot.ContMgrRootContainerStart, &id, nil)
}

// connect gives the guest a loopback interface, and a link whose far end is network. The kernel's
// own network namespace is empty, so there is no other way out.
func (c *Cell) connect(network Network) error {
	links := &boot.CreateLinksAndRoutesArgs{LoopbackLinks: []boot.LoopbackLink{boot.DefaultLoopbackLink}}
	if network != nil {
		fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
		if err != nil {
			return err
		}
		for _, fd := range fds {
			_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, 4<<20)
		}
		near, far := os.NewFile(uintptr(fds[0]), "link"), os.NewFile(uintptr(fds[1]), "link")
		defer near.Close()
		link, err := network.Attach(far)
		if err != nil {
			_ = far.Close()
			return err
		}
		c.link = link
		links.Files = []*os.File{near}
		links.FDBasedLinks = []boot.FDBasedLink{{
			Name: "eth0", MTU: MTU, NumChannels: 1, ProcessorsPerChannel: 1, RXChecksumOffload: true, QDisc: runscconfig.QDiscNone,
			Addresses: []boot.IPWithPrefix{{Address: net.ParseIP(Address).To4(), PrefixLen: 24}},
		}}
		links.Defaultv4Gateway = boot.DefaultRoute{Name: "eth0", Route: boot.Route{
			Destination: net.IPNet{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, Gateway: net.ParseIP(Gateway).To4(),
		}}
	}
	return c.control.Call(boot.ContMgrSetNetworkArgs, links, nil)
}

// Dial connects to a TCP port on the guest's loopback interface.
func (c *Cell) Dial(ctx context.Context, port int) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var l launcher
	ours, theirs := l.sockets(unix.SOCK_STREAM)
	if l.err != nil {
		return nil, l.err
	}
	defer closeAll([]*os.File{ours, theirs})
	forward := &boot.PortForwardOpts{ContainerID: containerID, Port: uint16(port)}
	forward.Files = []*os.File{theirs}
	if err := c.control.Call(boot.ContMgrPortForward, forward, nil); err != nil {
		return nil, fmt.Errorf("port %d in the cell: %w", port, err)
	}
	return net.FileConn(ours)
}

// Terminate sends SIGTERM to the guest's first process, as a client does when it quits.
func (c *Cell) Terminate() {
	_ = c.control.Call(boot.ContMgrSignal, &boot.SignalArgs{CID: containerID, Signo: int32(unix.SIGTERM), PID: 1, Mode: boot.DeliverToProcess}, nil)
}
