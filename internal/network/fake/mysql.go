package fake

import (
	"bytes"
	"encoding/binary"
)

const (
	mysqlOK  = "\x00\x00\x00\x02\x00\x00\x00"
	mysqlEOF = "\xfe\x00\x00\x02\x00"
	// mysqlColumn defines a text column called "result".
	mysqlColumn = "\x03def\x00\x00\x00\x06result\x06result\x0c\x2d\x00\x00\x04\x00\x00\xfd\x00\x00\x00\x00\x00"
	// mysqlGreeting offers protocol 4.1, TLS and native passwords.
	mysqlGreeting = "\x0a8.0.39\x00\x09\x00\x00\x00k3Vq9xTz\x00\x0f\xaa\x2d\x02\x00\x0b\x00\x15\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00Lw7cRb2nHs5d\x00mysql_native_password\x00"
	// mysqlTLSRequest is the length of the short login with which a client asks for TLS.
	mysqlTLSRequest = 32
)

// The commands of a MySQL client.
const (
	mysqlQuit, mysqlQuery                                   = 0x01, 0x03
	mysqlPrepare, mysqlExecute, mysqlLongData, mysqlRelease = 0x16, 0x17, 0x18, 0x19
)

type mysql struct {
	*Session
	sequence byte
}

// serveMySQL lets anybody in, and answers each query that should have rows with one row of one column.
func serveMySQL(s *Session) {
	m := &mysql{Session: s}
	m.reply(mysqlGreeting)
	login := m.next()
	if len(login) == mysqlTLSRequest && m.secure() {
		login = m.next()
	}
	if len(login) <= mysqlTLSRequest {
		return
	}
	m.Record(Message{"mysql", Login, login})
	m.reply(mysqlOK)
	for packet := m.next(); len(packet) > 0 && packet[0] != mysqlQuit; packet = m.next() {
		m.handle(packet[0], packet[1:])
	}
}

func (m *mysql) next() []byte {
	head := m.read(4)
	if head == nil {
		return nil
	}
	m.sequence = head[3] + 1
	return m.read(int(binary.LittleEndian.Uint32(head) & 0xffffff))
}

func (m *mysql) reply(packets ...string) {
	var out []byte
	for _, packet := range packets {
		out = append(binary.LittleEndian.AppendUint32(out, uint32(len(packet))|uint32(m.sequence)<<24), packet...)
		m.sequence++
	}
	m.send(out)
}

func (m *mysql) handle(command byte, body []byte) {
	switch command {
	case mysqlQuery:
		if m.Record(Message{"mysql", Statement, body}); hasRows(string(body)) {
			m.reply("\x01", mysqlColumn, mysqlEOF, "\x011", mysqlEOF)
			return
		}
	case mysqlPrepare:
		m.Record(Message{"mysql", Statement, body})
		m.prepared(body)
		return
	case mysqlExecute:
		if m.Record(Message{"mysql", Parameters, body}); len(body) > 0 && body[0] == 1 {
			m.reply("\x01", mysqlColumn, mysqlEOF, "\x00\x00\x011", mysqlEOF)
			return
		}
	case mysqlLongData, mysqlRelease:
		m.Record(Message{"mysql", Other, body})
		return
	}
	m.reply(mysqlOK)
}

// prepared needs no memory: the first byte of the statement's id says whether it has rows.
func (m *mysql) prepared(query []byte) {
	parameters, columns := byte(min(bytes.Count(query, []byte("?")), 250)), byte(0)
	if hasRows(string(query)) {
		columns = 1
	}
	packets := []string{string([]byte{0, columns, parameters, 0, 1, columns, 0, parameters, 0, 0, 0, 0})}
	for _, count := range []byte{parameters, columns} {
		for range count {
			packets = append(packets, mysqlColumn)
		}
		if count > 0 {
			packets = append(packets, mysqlEOF)
		}
	}
	m.reply(packets...)
}
