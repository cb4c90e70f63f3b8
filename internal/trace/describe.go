package trace

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// Describe says in one line what happened. The line is still hostile text.
func (e *Event) Describe() string {
	who, where := "it", cmp.Or(e.Host, e.Address)
	if e.Program != "" {
		who = path.Base(e.Program)
	}
	switch e.Kind {
	case Exec:
		return verb(e, "ran ", "tried to run ") + strings.Join(e.Argv, " ")
	case Open:
		if e.Write {
			return who + verb(e, " opened ", " tried to open ") + e.Path + " for writing"
		}
		return who + verb(e, " opened ", " tried to open ") + e.Path
	case RunWritten:
		return who + " ran " + e.Path + ", which was written in this run"
	case Rename:
		return fmt.Sprintf("%s moved %s to %s", who, e.From, e.Path)
	case Link, Symlink:
		return fmt.Sprintf("%s made %s a link to %s", who, e.Path, cmp.Or(e.From, e.Typed))
	case Remove:
		return who + " deleted " + e.Path
	case Mkdir:
		return who + " made the folder " + e.Path
	case Chmod:
		return fmt.Sprintf("%s set the mode of %s to %s", who, e.Path, e.Detail)
	case Change:
		return strings.TrimSuffix(fmt.Sprintf("%s was %s: %s", e.Path, e.Detail, strings.TrimSpace(e.Data)), ": ")
	case Connect:
		return who + " connected to " + e.Address
	case Listen:
		return who + " listened on " + e.Address
	case DNS:
		return "looked up " + e.Host
	case HTTP:
		if e.Request != nil {
			return strings.TrimSpace(e.Request.Method + " " + e.Request.URL + " " + e.Data)
		}
	case Stream:
		return fmt.Sprintf("sent %d bytes to %s: %s", e.Sent, where, e.Data)
	case Connection:
		return "connected to " + where
	case Denied:
		return "was refused " + where
	}
	return string(e.Kind)
}

func verb(e *Event, done, attempted string) string {
	if e.Errno != 0 {
		return attempted
	}
	return done
}
