package network

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"sync"

	"cordon/internal/secret"
)

// maxMessage bounds a WebSocket frame, and a message that is put together to be redacted.
const maxMessage = 16 << 20

const (
	finalBit, maskBit                           = 0x80, 0x80
	opContinue, opText, opClose, opPing, opPong = 0, 1, 8, 9, 10
)

var errLongMessage = errors.New("a WebSocket message is too long")

// A frame is a WebSocket frame (RFC 6455), unmasked. first holds its flags and opcode.
type frame struct {
	first   byte
	payload []byte
}

func (f frame) opcode() byte { return f.first & 0x0f }

func readFrame(from io.Reader) (frame, error) {
	var head [8]byte
	if _, err := io.ReadFull(from, head[:2]); err != nil {
		return frame{}, err
	}
	f, masked, size := frame{first: head[0]}, head[1]&maskBit != 0, uint64(head[1]&^maskBit)
	if size >= 126 {
		width := 2 + 6*(size-126)
		head = [8]byte{}
		if _, err := io.ReadFull(from, head[8-width:]); err != nil {
			return f, err
		}
		size = binary.BigEndian.Uint64(head[:])
	}
	if size > maxMessage {
		return f, errLongMessage
	}
	var mask [4]byte
	if masked {
		if _, err := io.ReadFull(from, mask[:]); err != nil {
			return f, err
		}
	}
	f.payload, _ = io.ReadAll(io.LimitReader(from, int64(size)))
	for i := range f.payload {
		f.payload[i] ^= mask[i%4]
	}
	if uint64(len(f.payload)) < size {
		return f, io.ErrUnexpectedEOF
	}
	return f, nil
}

// write sends the frame as a server does.
func (f frame) write(to io.Writer) error {
	head := []byte{f.first}
	switch size := len(f.payload); {
	case size < 126:
		head = append(head, byte(size))
	case size < 1<<16:
		head = binary.BigEndian.AppendUint16(append(head, 126), uint16(size))
	default:
		head = binary.BigEndian.AppendUint64(append(head, 127), uint64(size))
	}
	_, err := to.Write(append(head, f.payload...))
	return err
}

// upgrade sends the reply's headers with status 101, and takes over the connection.
func upgrade(reply http.ResponseWriter) (*conn, error) {
	reply.Header().Set("Connection", "Upgrade")
	reply.Header().Set("Upgrade", "websocket")
	reply.WriteHeader(http.StatusSwitchingProtocols)
	raw, buffered, err := http.NewResponseController(reply).Hijack()
	if err != nil {
		return nil, err
	}
	return &conn{raw, buffered.Reader}, nil
}

// recordFrames reads the guest's frames until they end, and shows each to then.
func (f *flow) recordFrames(guest io.Reader, relayed bool, then func(frame)) {
	s := f.stream("websocket")
	s.real = relayed
	defer s.close()
	for {
		sent, err := readFrame(guest)
		if len(sent.payload) > 0 {
			_, _ = s.Write(sent.payload)
		}
		if errors.Is(err, errLongMessage) {
			f.record.truncate("%v", err)
		}
		if err != nil {
			return
		}
		then(sent)
	}
}

func (f *flow) answerWebSocket(reply http.ResponseWriter) {
	guest, err := upgrade(reply)
	if err != nil {
		return
	}
	defer guest.Close()
	f.recordFrames(guest, false, func(sent frame) {
		switch sent.opcode() {
		case opPing:
			_ = frame{finalBit | opPong, sent.payload}.write(guest)
		case opClose:
			_ = sent.write(guest)
			guest.Close()
		case opPong, opContinue:
		default:
			_ = frame{finalBit | opText, []byte(`{"ok":true}`)}.write(guest)
		}
	})
}

func (f *flow) relayWebSocket(ctx context.Context, reply http.ResponseWriter, in *http.Response, redactor *secret.Redactor) {
	host, ok := in.Body.(io.ReadWriteCloser)
	if !ok {
		panic(http.ErrAbortHandler)
	}
	guest, err := upgrade(reply)
	if err != nil {
		return
	}
	hangUp := func() { host.Close(); guest.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	var sending sync.WaitGroup
	sending.Go(func() {
		f.recordFrames(io.TeeReader(guest, host), true, func(frame) {})
		hangUp()
	})
	_ = redactFrames(guest, bufio.NewReader(host), redactor)
	hangUp()
	sending.Wait()
}

// redactFrames joins the fragments of each message, since a secret may lie across them.
func redactFrames(to io.Writer, from io.Reader, redactor *secret.Redactor) error {
	var message frame
	for {
		next, err := readFrame(from)
		if err != nil {
			return err
		}
		if next.opcode() < opClose {
			if next.opcode() != opContinue {
				message = frame{first: next.first | finalBit}
			}
			if message.payload = append(message.payload, next.payload...); len(message.payload) > maxMessage {
				return errLongMessage
			}
			if next.first&finalBit == 0 {
				continue
			}
			next, message = message, frame{}
		}
		next.payload = redactor.Bytes(next.payload)
		if err := next.write(to); err != nil {
			return err
		}
	}
}
