package network

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"

	"cordon/internal/secret"
	"cordon/internal/trace"
)

const maxNames = 1 << 15

// names gives each name a made-up address, from which the name is known again when the guest dials
// it. So the guest's address queries never leave, and it cannot pair one host's name with another's address.
type names struct {
	mu        sync.Mutex
	byAddress map[netip.Addr]string
	pinned    map[string]netip.Addr
}

func newNames() *names {
	return &names{byAddress: map[netip.Addr]string{}, pinned: map[string]netip.Addr{}}
}

func (b *names) pin(pattern string, address netip.Addr) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pinned[pattern] = address.Unmap()
}

func (b *names) pinOf(name string) (address netip.Addr) {
	b.mu.Lock()
	defer b.mu.Unlock()
	longest := 0
	for pattern, to := range b.pinned {
		if len(pattern) > longest && secret.HostMatches(pattern, name) {
			longest, address = len(pattern), to
		}
	}
	return address
}

func (b *names) address(name string) netip.Addr {
	if address := b.pinOf(name); address.IsValid() {
		return address
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.byAddress) >= maxNames {
		clear(b.byAddress)
	}
	for sum := sha256.Sum256([]byte(name)); ; sum = sha256.Sum256(sum[:]) {
		address := netip.AddrFrom4([4]byte{[]byte{18, 34, 52, 104}[sum[0]%4], sum[1], sum[2], 1 + sum[3]%254})
		if owner, taken := b.byAddress[address]; !taken || owner == name {
			b.byAddress[address] = name
			return address
		}
	}
}

// host is the name that was resolved to address, or else the address itself.
func (b *names) host(address netip.Addr) string {
	if address.IsLoopback() {
		return localhost
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if name, ok := b.byAddress[address]; ok {
		return name
	}
	return address.String()
}

// serveDNS answers queries over TCP.
func (f *flow) serveDNS(conn net.Conn) {
	for {
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		query := make([]byte, size)
		n, _ := io.ReadFull(conn, query)
		answer := f.answerDNS(query[:n])
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...)); err != nil {
			return
		}
	}
}

// answerDNS returns nil for what is not a query.
func (f *flow) answerDNS(packet []byte) []byte {
	var query dnsmessage.Message
	if query.Unpack(packet) != nil || query.Response || len(query.Questions) != 1 {
		f.stream(f.protocol).note(packet)
		return nil
	}
	question := query.Questions[0]
	asked := strings.TrimSuffix(question.Name.String(), ".")
	name := strings.ToLower(asked)
	e := trace.Event{Kind: trace.DNS, Host: name, Detail: strings.TrimPrefix(question.Type.String(), "Type")}
	e.Matches = merge(f.record.findInName(asked), f.record.find(packet, "dns"))
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, RecursionDesired: query.RecursionDesired, RecursionAvailable: true},
		Questions: query.Questions,
	}
	fate := f.ungranted()
	if f.rules().grantsName(name) {
		fate = relayed
	}
	switch {
	case fate == failed, strings.HasSuffix(name, ".arpa"):
		reply.RCode = dnsmessage.RCodeNameError
	case fate == denied:
		reply.RCode, e.Kind, e.Protocol, e.Detail = dnsmessage.RCodeNameError, trace.Denied, "dns", NotGranted
	default:
		for _, body := range f.records(name, question.Type, fate == relayed, &e) {
			header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 60}
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: body})
		}
	}
	f.emit(e)
	answer, _ := reply.Pack()
	return answer
}

func (f *flow) records(name string, kind dnsmessage.Type, granted bool, e *trace.Event) []dnsmessage.ResourceBody {
	switch address := f.names.address(name); {
	case kind == dnsmessage.TypeA && address.Is4():
		e.Address = address.String()
		return []dnsmessage.ResourceBody{&dnsmessage.AResource{A: address.As4()}}
	case kind == dnsmessage.TypeAAAA && address.Is6():
		e.Address = address.String()
		return []dnsmessage.ResourceBody{&dnsmessage.AAAAResource{AAAA: address.As16()}}
	case granted && (kind == dnsmessage.TypeSRV || kind == dnsmessage.TypeTXT) && f.rules().resolvesPublicly(name):
		e.Real = true
		return f.realRecords(f.ctx, name, kind)
	case !granted && kind == dnsmessage.TypeSRV:
		for strings.HasPrefix(name, "_") {
			_, name, _ = strings.Cut(name, ".")
		}
		return serviceRecords(&net.SRV{Target: "node-0." + name + ".", Port: 27017})
	}
	return nil
}

// realRecords looks up the two record types that database drivers need.
func (d *Dialer) realRecords(ctx context.Context, name string, kind dnsmessage.Type) (records []dnsmessage.ResourceBody) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if kind == dnsmessage.TypeSRV {
		_, services, _ := d.resolver.LookupSRV(ctx, "", "", name+".")
		return serviceRecords(services...)
	}
	texts, _ := d.resolver.LookupTXT(ctx, name+".")
	for _, text := range texts {
		records = append(records, &dnsmessage.TXTResource{TXT: []string{text[:min(len(text), 255)]}})
	}
	return records
}

func serviceRecords(services ...*net.SRV) (records []dnsmessage.ResourceBody) {
	for _, s := range services {
		if target, err := dnsmessage.NewName(s.Target); err == nil {
			records = append(records, &dnsmessage.SRVResource{Priority: s.Priority, Weight: s.Weight, Port: s.Port, Target: target})
		}
	}
	return records
}
