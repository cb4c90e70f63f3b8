package network

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"

	"cordon/internal/cell"
)

// A wire is a TCP/IP stack whose one interface is a packet socket.
type wire struct {
	stack     *stack.Stack
	endpoint  *endpoint
	socket    *net.UnixConn
	receiving sync.WaitGroup
}

// endpoint writes straight to the socket, so that a full socket slows the sender and loses nothing.
type endpoint struct {
	*channel.Endpoint
	send func([]byte)
}

func (e *endpoint) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	for _, packet := range packets.AsSlice() {
		view := packet.ToView()
		e.send(view.AsSlice())
		view.Release()
	}
	return packets.Len(), nil
}

func newWire(file *os.File) (*wire, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, fmt.Errorf("%s is not a Unix socket", file.Name())
	}
	w := &wire{socket: socket, endpoint: &endpoint{Endpoint: channel.New(0, cell.MTU, "")}}
	w.endpoint.LinkEPCapabilities = stack.CapabilityRXChecksumOffload
	w.stack = stack.New(stack.Options{
		NetworkProtocols: []stack.NetworkProtocolFactory{
			ipv4.NewProtocolWithOptions(ipv4.Options{AllowExternalLoopbackTraffic: true}),
			ipv6.NewProtocolWithOptions(ipv6.Options{AllowExternalLoopbackTraffic: true}),
		},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	sack, linger := tcpip.TCPSACKEnabled(true), tcpip.TCPTimeWaitTimeoutOption(time.Second)
	for _, option := range []tcpip.SettableTransportProtocolOption{
		&sack, &linger,
		&tcpip.TCPSendBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: socketBuffer, Max: socketBuffer},
		&tcpip.TCPReceiveBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: socketBuffer, Max: socketBuffer},
	} {
		w.stack.SetTransportProtocolOption(tcp.ProtocolNumber, option)
	}
	if err := w.stack.CreateNIC(nic, w.endpoint); err != nil {
		w.stop()
		return nil, fmt.Errorf("create an interface: %s", err)
	}
	w.stack.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: nic}, {Destination: header.IPv6EmptySubnet, NIC: nic}})
	return w, nil
}

// start shows every packet to tap. Those that are neither TCP nor UDP go to stray and no further.
func (w *wire) start(tap func([]byte), stray func(ipPacket)) {
	w.endpoint.send = func(packet []byte) {
		tap(packet)
		// A peer that has stopped reading loses packets, as on any link.
		_ = w.socket.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = w.socket.Write(packet)
	}
	w.receiving.Go(func() {
		space := make([]byte, 1<<16)
		for {
			n, err := w.socket.Read(space)
			// A peer that left packets unread resets the socket; what it had sent is still there.
			if errors.Is(err, syscall.ECONNRESET) {
				continue
			} else if err != nil {
				return
			}
			p, ok := parsePacket(space[:n])
			if !ok {
				continue
			}
			if tap(space[:n]); p.transport != tcp.ProtocolNumber && p.transport != udp.ProtocolNumber {
				stray(p)
				continue
			}
			packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(space[:n])})
			w.endpoint.InjectInbound(p.network, packet)
			packet.DecRef()
		}
	})
}

// drain delivers the packets that are queued, and accepts and sends no more.
func (w *wire) drain() {
	_ = w.socket.CloseWrite()
	_ = w.socket.CloseRead()
	w.receiving.Wait()
}

// catchUp waits until TCP has handled the packets that were delivered, which a busy machine delays.
func (w *wire) catchUp() {
	w.stack.Pause()
	w.stack.Resume()
}

func (w *wire) stop() {
	w.socket.Close()
	w.receiving.Wait()
	w.stack.Destroy()
}
