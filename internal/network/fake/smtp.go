package fake

import (
	"bufio"
	"bytes"
	"strings"
)

// serveSMTP accepts any login and any mail, so that a client goes on to send its message.
func serveSMTP(s *Session) {
	s.send([]byte("220 mail ESMTP\r\n"))
	lines := bufio.NewScanner(s)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		kind, reply := Statement, "250 OK"
		said := bytes.Clone(lines.Bytes())
		switch word, _, _ := strings.Cut(strings.ToUpper(lines.Text()), " "); word {
		case "EHLO":
			reply = "250-mail\r\n250 AUTH PLAIN"
		case "AUTH":
			kind, reply = Login, "235 Accepted"
		case "DATA":
			s.send([]byte("354 Go ahead\r\n"))
			for kind, said = Parameters, nil; len(said) < maxMessage && lines.Scan() && lines.Text() != "."; {
				said = append(append(said, lines.Bytes()...), '\n')
			}
		case "STARTTLS":
			reply = "454 TLS not available"
		case "QUIT":
			reply = "221 Bye"
		}
		s.Record(Message{"smtp", kind, said})
		s.send([]byte(reply + "\r\n"))
	}
}
