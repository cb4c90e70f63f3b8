package network

import (
	"context"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"
)

// udpIdle is how long a silent UDP flow is remembered.
const udpIdle = 2 * time.Second

func (l *link) acceptUDP(id stack.TransportEndpointID, packet *stack.PacketBuffer) (handled bool) {
	f := l.newFlow(id.LocalAddress, id.LocalPort, "udp")
	if f.port() == dnsPort {
		return f.acceptQuery(id, packet)
	}
	fate := f.ungranted()
	if _, granted := f.rules().grant(f.host, f.port()); granted && fate == denied {
		f.deny(NotHTTP)
		return false
	}
	if !f.begin(fate) || !l.admit() {
		return false
	}
	var queue waiter.Queue
	endpoint, err := udp.NewForwarderRequest(l.stack, id, packet).CreateEndpoint(&queue)
	if err != nil {
		l.leave()
		return false
	}
	go func() {
		defer l.leave()
		conn := gonet.NewUDPConn(&queue, endpoint)
		defer conn.Close()
		defer context.AfterFunc(l.ctx, func() { endpoint.Shutdown(tcpip.ShutdownRead) })()
		s := f.stream("udp")
		defer s.close()
		for space := make([]byte, 1<<16); ; {
			_ = conn.SetReadDeadline(time.Now().Add(udpIdle))
			n, err := conn.Read(space)
			if err != nil {
				return
			}
			_, _ = s.Write(space[:n])
		}
	}()
	return true
}

// acceptQuery answers one DNS datagram, whichever name server it was meant for.
func (f *flow) acceptQuery(id stack.TransportEndpointID, packet *stack.PacketBuffer) (handled bool) {
	route, err := f.stack.FindRoute(nic, id.LocalAddress, id.RemoteAddress, packet.NetworkProtocolNumber, false)
	if err != nil {
		return false
	}
	if !f.admit() {
		route.Release()
		return true
	}
	query := packet.Data().AsRange().ToSlice()
	answer := func() {
		defer f.leave()
		defer route.Release()
		if reply := f.answerDNS(query); reply != nil {
			sendDatagram(route, id, reply)
		}
	}
	// Answering in turn keeps the pieces of a split value in order; only a real look-up may take long.
	if len(f.rules().Hosts) == 0 {
		answer()
	} else {
		go answer()
	}
	return true
}

// sendDatagram replies to id without an endpoint, which would outlive the one query that a resolver sends from each port.
func sendDatagram(route *stack.Route, id stack.TransportEndpointID, data []byte) {
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{
		ReserveHeaderBytes: header.UDPMinimumSize + int(route.MaxHeaderLength()), Payload: buffer.MakeWithData(data),
	})
	defer packet.DecRef()
	size := uint16(header.UDPMinimumSize + len(data))
	head := header.UDP(packet.TransportHeader().Push(header.UDPMinimumSize))
	head.Encode(&header.UDPFields{SrcPort: id.LocalPort, DstPort: id.RemotePort, Length: size})
	head.SetChecksum(^head.CalculateChecksum(checksum.Checksum(data, route.PseudoHeaderChecksum(udp.ProtocolNumber, size))))
	packet.TransportProtocolNumber = udp.ProtocolNumber
	route.WritePacket(stack.NetworkHeaderParams{Protocol: udp.ProtocolNumber, TTL: route.DefaultTTL()}, packet)
}
