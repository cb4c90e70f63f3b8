package network

import (
	"encoding/binary"
	"fmt"
	"io"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
)

// A capture writes packets in the classic pcap format. A nil capture writes nothing.
type capture struct {
	record *recorder
	mu     sync.Mutex
	to     io.Writer
	size   int64
}

func newCapture(to io.Writer, record *recorder) (*capture, error) {
	if to == nil {
		return nil, nil
	}
	const magic, version, snapLength, rawIP = 0xa1b2c3d4, 4<<16 | 2, 1 << 16, 101
	if err := binary.Write(to, binary.LittleEndian, [6]uint32{magic, version, 0, 0, snapLength, rawIP}); err != nil {
		return nil, fmt.Errorf("start the packet capture: %w", err)
	}
	return &capture{record: record, to: to}, nil
}

func (c *capture) add(packet []byte) {
	if c == nil {
		return
	}
	kept := c.safePart(packet)
	now := time.Now()
	entry, _ := binary.Append(nil, binary.LittleEndian, [4]uint32{uint32(now.Unix()), uint32(now.Nanosecond() / 1000), uint32(len(kept)), uint32(len(packet))})
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += int64(len(entry) + len(kept)); c.size > c.record.Limits.Pcap {
		c.record.truncate("the packet capture grew past %d bytes", c.record.Limits.Pcap)
	} else if _, err := c.to.Write(append(entry, kept...)); err != nil {
		c.record.truncate("the packet capture could not be written: %v", err)
	}
}

// safePart is the whole packet, unless the guest holds real secrets. It may spread those over any
// number of packets, in any encoding, so then only the headers are kept.
func (c *capture) safePart(packet []byte) []byte {
	if c.record.Redactor.Empty() {
		return packet
	}
	p, ok := parsePacket(packet)
	if !ok {
		return nil
	}
	transport := header.UDPMinimumSize
	if p.transport == header.TCPProtocolNumber && len(p.payload) >= header.TCPMinimumSize {
		transport = int(header.TCP(p.payload).DataOffset())
	}
	return packet[:min(len(packet), p.headerSize+transport)]
}

type ipPacket struct {
	network     tcpip.NetworkProtocolNumber
	transport   tcpip.TransportProtocolNumber
	destination tcpip.Address
	headerSize  int
	payload     []byte
}

func parsePacket(packet []byte) (ipPacket, bool) {
	if v4 := header.IPv4(packet); v4.IsValid(len(packet)) {
		return ipPacket{header.IPv4ProtocolNumber, v4.TransportProtocol(), v4.DestinationAddress(), int(v4.HeaderLength()), v4.Payload()}, true
	}
	if v6 := header.IPv6(packet); v6.IsValid(len(packet)) {
		return ipPacket{header.IPv6ProtocolNumber, tcpip.TransportProtocolNumber(v6.NextHeader()), v6.DestinationAddress(), header.IPv6MinimumSize, v6.Payload()}, true
	}
	return ipPacket{}, false
}
