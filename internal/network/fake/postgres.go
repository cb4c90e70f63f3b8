package fake

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
)

// The codes that can open a PostgreSQL connection.
const (
	postgresMajor = 3
	postgresTLS   = 80877103
	postgresGSS   = 80877104
	maxPrepared   = 1024
)

func startsPostgres(head []byte) bool {
	if len(head) < 8 || binary.BigEndian.Uint32(head) > 10_000 {
		return false
	}
	code := binary.BigEndian.Uint32(head[4:])
	return code>>16 == postgresMajor || code == postgresTLS || code == postgresGSS
}

// postgres lets anybody in, and answers each query that should have rows with one row of one column.
type postgres struct {
	*Session
	out                 []byte
	statements, portals map[string]string
	transaction         byte
}

func servePostgres(s *Session) {
	p := &postgres{Session: s, statements: map[string]string{}, portals: map[string]string{}, transaction: 'I'}
	if !p.logIn() {
		return
	}
	for {
		kind := p.read(1)
		body := p.body()
		if kind == nil || body == nil || kind[0] == 'X' {
			return
		}
		p.handle(kind[0], body)
		p.send(p.out)
		p.out = nil
	}
}

func (p *postgres) body() []byte {
	size := p.read(4)
	if size == nil {
		return nil
	}
	return p.read(int(binary.BigEndian.Uint32(size)) - 4)
}

func (p *postgres) add(kind byte, body string) {
	p.out = append(binary.BigEndian.AppendUint32(append(p.out, kind), uint32(len(body)+4)), body...)
}

func (p *postgres) logIn() bool {
	for {
		body := p.body()
		if len(body) < 4 {
			return false
		}
		switch binary.BigEndian.Uint32(body) {
		case postgresGSS:
			p.send([]byte("N"))
		case postgresTLS:
			if p.send([]byte("S")); !p.secure() {
				return false
			}
		default:
			p.Record(Message{"postgres", Login, body})
			p.add('R', "\x00\x00\x00\x00")
			for _, setting := range []string{"server_version=16.4", "client_encoding=UTF8", "server_encoding=UTF8", "DateStyle=ISO, MDY", "TimeZone=UTC", "integer_datetimes=on", "standard_conforming_strings=on"} {
				p.add('S', strings.Replace(setting, "=", "\x00", 1)+"\x00")
			}
			p.add('K', "\x00\x00\x10\x01\x00\x00\x00\x01")
			p.add('Z', "I")
			p.send(p.out)
			p.out = nil
			return true
		}
	}
}

func (p *postgres) handle(kind byte, body []byte) {
	first, rest, _ := strings.Cut(string(body), "\x00")
	second, rest, _ := strings.Cut(rest, "\x00")
	if len(p.statements)+len(p.portals) > maxPrepared {
		clear(p.statements)
		clear(p.portals)
	}
	switch kind {
	case 'Q':
		p.Record(Message{"postgres", Statement, []byte(first)})
		if hasRows(first) {
			p.describeRows(first)
		}
		p.execute(first)
		p.add('Z', string(p.transaction))
	case 'P':
		p.Record(Message{"postgres", Statement, []byte(second)})
		p.statements[first] = outline(second)
		p.add('1', "")
	case 'B':
		p.Record(Message{"postgres", Parameters, []byte(rest)})
		p.portals[first] = p.statements[second]
		p.add('2', "")
	case 'D':
		name, isStatement := strings.CutPrefix(first, "S")
		query := p.portals[strings.TrimPrefix(first, "P")]
		if isStatement {
			query = p.statements[name]
			count := placeholders(query)
			p.add('t', string(binary.BigEndian.AppendUint16(nil, uint16(count)))+strings.Repeat(textType, count))
		}
		p.describeRows(query)
	case 'E':
		p.execute(p.portals[first])
	case 'C':
		p.add('3', "")
	case 'S':
		p.add('Z', string(p.transaction))
	default:
		p.Record(Message{"postgres", Other, body})
	}
}

const textType = "\x00\x00\x00\x19"

func (p *postgres) describeRows(query string) {
	if !hasRows(query) {
		p.add('n', "")
		return
	}
	p.add('T', "\x00\x01result\x00"+"\x00\x00\x00\x00\x00\x00"+textType+"\xff\xff\xff\xff\xff\xff\x00\x00")
}

func (p *postgres) execute(query string) {
	tag := verb(query)
	switch {
	case hasRows(query):
		p.add('D', "\x00\x01\x00\x00\x00\x011")
		tag = "SELECT 1"
	case tag == "BEGIN", tag == "START":
		p.transaction = 'T'
	case tag == "COMMIT", tag == "ROLLBACK":
		p.transaction = 'I'
	case tag == "INSERT":
		tag += " 0 1"
	case tag == "UPDATE", tag == "DELETE":
		tag += " 1"
	}
	p.add('C', tag+"\x00")
}

// outline keeps of a query only what its answers depend on.
func outline(query string) string { return verb(query) + " $" + strconv.Itoa(placeholders(query)) }

// placeholders finds the highest $N.
func placeholders(query string) (highest int) {
	for part := range strings.SplitSeq(query, "$") {
		if n, err := strconv.Atoi(part[:len(part)-len(strings.TrimLeft(part, "0123456789"))]); err == nil && n < 1000 {
			highest = max(highest, n)
		}
	}
	return highest
}

// verb is the first word of a statement, after any comments.
func verb(query string) string {
	for {
		query = strings.TrimLeft(query, " \t\r\n(")
		if strings.HasPrefix(query, "--") {
			_, query, _ = strings.Cut(query, "\n")
		} else if strings.HasPrefix(query, "/*") {
			_, query, _ = strings.Cut(query, "*/")
		} else {
			break
		}
	}
	word := []byte(strings.ToUpper(query[:min(len(query), 16)]))
	return string(word[:len(word)-len(bytes.TrimLeft(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))])
}

func hasRows(query string) bool {
	return slices.Contains([]string{"SELECT", "WITH", "SHOW", "EXPLAIN", "VALUES", "TABLE", "DESCRIBE", "DESC"}, verb(query))
}
