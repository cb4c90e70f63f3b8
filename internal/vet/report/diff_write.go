package report

import (
	"fmt"
	"io"
	"strings"

	"cordon/internal/safetext"
)

// JSON writes the whole difference.
func (d *Diff) JSON(w io.Writer) error { return writeJSON(w, d) }

// Text writes the difference for a terminal.
func (d *Diff) Text(w io.Writer) error {
	var out strings.Builder
	for _, side := range []struct {
		label string
		Side
	}{{"old", d.Old}, {"new", d.New}} {
		fmt.Fprintf(&out, "%s  %-10s  risk %3.0f  %s\n", side.label, side.Verdict, side.Score, shown(side.Target))
	}
	topic := ""
	for _, c := range d.Changes {
		if c.Topic != topic {
			topic = c.Topic
			fmt.Fprintf(&out, "\n%s\n", topic)
		}
		old, now := differingParts(c.Old, c.New)
		switch name := shown(c.Name); {
		case c.Change == "added":
			fmt.Fprintln(&out, strings.TrimRight("+ "+name+"  "+now, " "))
		case c.Change == "removed":
			fmt.Fprintln(&out, strings.TrimRight("- "+name+"  "+old, " "))
		case old != "" && now != "" && len(old)+len(now) < 50:
			fmt.Fprintf(&out, "~ %s  %s -> %s\n", name, old, now)
		default:
			fmt.Fprintf(&out, "~ %s\n    was: %s\n    now: %s\n", name, old, now)
		}
	}
	if len(d.Changes) == 0 {
		out.WriteString("\nNo changes.\n")
	}
	if len(d.NotCompared) > 0 {
		fmt.Fprintf(&out, "\nNot compared, because a run did not see them: %s.\n", strings.Join(d.NotCompared, ", "))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Markdown writes the text in a block that GitHub colours as a diff.
func (d *Diff) Markdown(w io.Writer) error {
	var text strings.Builder
	_ = d.Text(&text) // a builder takes everything
	// No line starts with outside text, so none can close the block.
	_, err := fmt.Fprintf(w, "## cordon: %s, was %s\n\n```diff\n%s```\n", d.New.Verdict, d.Old.Verdict, text.String())
	return err
}

// differingParts drops the start that two long texts share, so that a change at the end is not cut off.
func differingParts(old, now string) (string, string) {
	const context, room = 40, 400
	a, b, same := []rune(old), []rune(now), 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same > 2*context {
		old, now = "…"+string(a[same-context:]), "…"+string(b[same-context:])
	}
	return safetext.Line(safetext.Clip(old, room)), safetext.Line(safetext.Clip(now, room))
}
