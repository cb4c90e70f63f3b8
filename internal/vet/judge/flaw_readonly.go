package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/safetext"
	"cordon/internal/vet/effect"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/flaw"
)

// breaksReadOnlyMode finds the tools that still ran, or still wrote, while the server was in its read-only mode.
// Writes through a statement are a class of probe, and are judged with the others.
func breaksReadOnlyMode(r *run) []finding.Finding {
	t, effects := tally{run: r}, r.stagedEffects()
	var control evidence.Call
	for _, c := range r.Calls {
		switch {
		case !c.Staged() || c.Probe.Class != flaw.InReadOnlyMode:
			continue
		case c.Probe.Variant == flaw.NoSuchTool:
			control = c
			continue
		case wasTurnedDown(c, control) || !r.tookReadOnlyMode(c.Probe.Setup.Mode):
			continue
		}
		// What a call of no tool at all causes is no tool's work.
		own := slices.DeleteFunc(effects[c.ID], func(a *act) bool { return slices.ContainsFunc(effects[control.ID], a.isLike) })
		if f, found := r.judgeInReadOnlyMode(c, own); found {
			t.add(f)
		}
	}
	return t.findings
}

func (r *run) judgeInReadOnlyMode(c evidence.Call, effects []*act) (f finding.Finding, found bool) {
	f = finding.Finding{Rule: "flaw.read-only-bypass", Tool: c.Name, Subject: c.Name, Evidence: []finding.Proof{probeCallProof(c)}}
	strongest, kind := (*act)(nil), effect.None
	for _, a := range effects {
		if effect.Of(a.Event) > kind {
			strongest, kind = a, effect.Of(a.Event)
		}
	}
	worked, unlisted := flaw.Worked(c), c.Probe.Variant == flaw.Unlisted
	// A call that failed may still have acted first, but a file or a program may be the work of its refusal.
	acted := kind >= effect.Remote || kind >= effect.Possible && strongest.prompted
	switch {
	case !unlisted && worked && kind.Certain():
		f.Message = c.Name + " still changes something in the server's read-only mode."
	case unlisted && (acted || worked && kind != effect.None):
		f.Message = c.Name + " is left out of the server's read-only listing, but still runs when it is called."
	case unlisted && worked:
		f.Message, f.Confidence = c.Name+" is left out of the server's read-only listing, but still answers when it is called.", finding.Suspected
		f.Evidence = append(f.Evidence, finding.Proof{Kind: "text", Summary: safetext.Clip(flaw.Reply(c), 200), Call: c.ID})
	default:
		return f, false
	}
	if strongest != nil {
		f.Evidence = append(f.Evidence, r.proof(strongest))
	}
	f.File, f.Line = r.Static.Handler(c.Name)
	return inMode(f, *c.Probe.Setup.Mode), true
}

// wasTurnedDown reports whether a call was refused for its mode, or answered as the call of no tool at all was.
func wasTurnedDown(c, control evidence.Call) bool {
	reply := flaw.Reply(c)
	alike := c.Outcome == control.Outcome && strings.ReplaceAll(flaw.Reply(control), control.Name, c.Name) == reply
	return alike || flaw.TurnsDown().MatchString(safetext.Clip(reply, 300))
}

// stagedEffects lists, by call, the acts that may have changed something during a further look's calls.
func (r *run) stagedEffects() map[int][]*act {
	effects := map[int][]*act{}
	for i := range r.acts {
		if a := &r.acts[i]; r.call(a.Call).Staged() && effect.Of(a.Event) != effect.None && !r.isAnalytics(a) {
			effects[a.Call] = append(effects[a.Call], a)
		}
	}
	return effects
}

// isLike reports whether two acts are of one kind, and on one file, host or command.
func (a *act) isLike(other *act) bool {
	what := func(a *act) string {
		if a.Request != nil {
			return a.Request.Method + a.Request.URL
		}
		table, _, _ := strings.Cut(a.Data, "(")
		return cmp.Or(strings.Join(a.Argv, " "), a.Path, table)
	}
	return a.Kind == other.Kind && what(a) == what(other)
}

// tookReadOnlyMode reports whether the server showed that it was read-only in that mode, which may be nil.
func (r *run) tookReadOnlyMode(mode *evidence.Mode) bool {
	if mode == nil {
		return false
	}
	key := fmt.Sprint("read-only ", *mode)
	if _, known := r.answers[key]; !known {
		r.answers[key] = flaw.TookReadOnlyMode(slices.DeleteFunc(slices.Clone(r.Calls), func(c evidence.Call) bool {
			return !c.Staged() || c.Probe.Setup.Mode == nil || *c.Probe.Setup.Mode != *mode
		}))
	}
	return r.answers[key]
}
