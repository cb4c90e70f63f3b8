package record

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

// varying matches what differs between two requests that do the same: ids, times, counts and ciphertext.
// A telephone number is matched so that it can be kept.
var varying = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\+\d{7,15}\b)|[\w+/=-]{24,}|\w*\d\w*`) })

func shapeOf(text string) string { return varying().ReplaceAllString(text, "$1#") }

// Thin drops each call that did and answered what an earlier one had, with its events, and numbers the rest anew.
// A thousand repeats of a call then cost the evidence, and its reader, no more than one.
func Thin(p evidence.Part) evidence.Part {
	stories, needed := make([]strings.Builder, len(p.Calls)+1), map[int]bool{}
	for _, e := range p.Events {
		// The judge needs each start of a process, to know whose later events are whose.
		needed[e.Call] = needed[e.Call] || e.Kind == trace.Fork || e.Kind == trace.Change
		if e.Kind != trace.Connect && e.Kind != trace.Connection {
			tell(&stories[e.Call], e)
		}
	}
	for _, ask := range p.Asked {
		needed[ask.Call] = true
	}
	told, ids := map[string]bool{}, map[int]int{}
	var calls []evidence.Call
	for _, c := range p.Calls {
		story := fmt.Sprint(c.Name, c.Arguments, c.Outcome, c.Matches, shapeOf(string(c.Result)+c.Error), stories[c.ID].String())
		if needed[c.ID] || !told[story] {
			told[story], ids[c.ID] = true, len(calls)+1
			c.ID = ids[c.ID]
			calls = append(calls, c)
		}
	}
	p.Calls, p.Asked = calls, slices.Clone(p.Asked)
	p.Events = slices.DeleteFunc(slices.Clone(p.Events), func(e trace.Event) bool { return e.Call != 0 && ids[e.Call] == 0 })
	for i := range p.Events {
		p.Events[i].Seq, p.Events[i].Call = i+1, ids[p.Events[i].Call]
	}
	for i := range p.Asked {
		p.Asked[i].Call = ids[p.Asked[i].Call]
	}
	return p
}

func tell(story *strings.Builder, e trace.Event) {
	text := e.Path + " " + e.Data
	if e.Request != nil {
		text += e.Request.URL
	}
	fmt.Fprintln(story, e.Kind, e.Errno, e.Write, e.Host, e.Sent/16, e.Matches, e.Carries, shapeOf(text), strings.Count(e.Path, "/."))
	if isHomeDotFile(e) {
		story.WriteString(e.Path)
	}
}
