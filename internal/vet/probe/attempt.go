package probe

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"time"

	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/flaw"
	"cordon/internal/vet/probe/input"
)

// probeTimeout is the least time that a probe gets. A slow tool gets more, up to callTimeout.
const probeTimeout = 4 * time.Second

// patience is the time that one probe of t gets. A tool that never worked is as slow as its refusals.
func (t *target) patience() time.Duration {
	usual := t.usual
	if t.working == nil && t.stuck == 0 {
		usual = t.spent / time.Duration(max(t.calls, 1))
	}
	return min(max(probeTimeout, 5*usual), callTimeout)
}

// attempt sends one input to a site, each time with its follow-ups. The events are all those meanwhile.
func (p *Prober) attempt(ctx context.Context, s *site, class, marker string, in flaw.Input) (calls []evidence.Call, events []trace.Event) {
	t, series := s.target, in.Series
	if series == nil {
		series = []flaw.Condition{{Value: in.Value}}
	}
	in.Setup.Offline = s.offline && class != "ssrf"
	defer p.arrange(in.Setup)()
	send := func(c evidence.Call, probe evidence.Probe) evidence.Call {
		c.Probe, c.Proposed = &probe, in.Proposed || c.Proposed
		c, caused := p.send(ctx, c, t.patience())
		calls, events = append(calls, c), append(events, caused...)
		switch c.Outcome {
		case evidence.Hung:
			t.hangs++
		case evidence.Crashed:
			t.crashes++
		}
		return c
	}
	for i, step := range series {
		if i >= 2 && !p.index.Attempt(calls).Undecided() || i > 0 && calls[0].Outcome == evidence.Hung {
			break
		}
		probe := evidence.Probe{
			Class: class, Tool: t.name, Argument: s.String(), Marker: marker,
			Variant: in.Variant, Value: step.Value, False: step.False, Target: in.Target, Setup: in.Setup,
		}
		if litter := p.litter(s, step.Value); litter != "" {
			defer p.Stage.remove(litter)
		}
		if s.encoded {
			// With its first letter encoded too, a marker shows only once it was decoded.
			step.Value = strings.ReplaceAll(url.PathEscape(step.Value), marker, fmt.Sprintf("%%%X%s", marker[0], marker[1:]))
		}
		c := send(t.call(input.With(s.fresh(marker, i), s.donor, s.Path, step.Value)), probe)
		probe.Value, probe.Setup = "", evidence.Setup{Offline: in.Setup.Offline}
		for _, next := range p.followUps(s, c, class) {
			send(next, probe)
		}
	}
	p.catchUp()
	return calls, events
}

// litter is what a tool that writes would make of value. Left there, it would slow down all that walk the folder.
func (p *Prober) litter(s *site, value string) string {
	if p.cell == nil || s.Kind != input.File && s.Kind != input.Folder {
		return ""
	}
	if !path.IsAbs(value) {
		value = path.Join(p.world.Root, value)
	}
	if value = path.Clean(value); !flaw.Within(value, p.world.Root) {
		return ""
	}
	return p.Stage.absent(value)
}

// fresh is the site's arguments, with names that are not taken yet if the tool insists on that.
func (s *site) fresh(marker string, step int) map[string]any {
	values := s.base.Values
	if !s.target.unique {
		return values
	}
	for _, f := range s.base.Fields {
		if text, ok := f.Value.(string); ok && !f.Strict && input.Split(f.Name).Ends("name title key slug id username email") {
			values = input.With(values, nil, f.Path, fmt.Sprint(marker[len(marker)-5:], step, text))
		}
	}
	return values
}

// A leftover is something planted outside the home, which stays a while in case its effect is late.
type leftover struct {
	path    string
	planted time.Time
}

// arrange sets up the cell for a call. The result clears the home again, where other tools would
// come across what was planted.
func (p *Prober) arrange(setup evidence.Setup) (undo func()) {
	if p.cell == nil {
		return func() {}
	}
	if setup.Offline != p.offline {
		p.offline = setup.Offline
		p.cell.SetOffline(setup.Offline)
	}
	if address, err := netip.ParseAddr(setup.Address); err == nil {
		p.cell.Resolve(setup.Host, address)
	}
	if setup.Location != "" {
		p.cell.Redirect(setup.Host, setup.Location)
	}
	p.tidy(lag)
	var inHome []string
	for _, plant := range setup.Plants {
		switch created := p.Stage.plant(plant); {
		case flaw.Within(created, flaw.Outside):
			p.leftovers = append(p.leftovers, leftover{created, time.Now()})
		case created != "":
			inHome = append(inHome, created)
		}
	}
	return func() {
		for _, path := range inHome {
			p.Stage.remove(path)
		}
	}
}

// tidy removes the leftovers that are older than age.
func (p *Prober) tidy(age time.Duration) {
	for len(p.leftovers) > 0 && time.Since(p.leftovers[0].planted) >= age {
		p.Stage.remove(p.leftovers[0].path)
		p.leftovers = p.leftovers[1:]
	}
}

// catchUp indexes the events that arrived since it last ran.
func (p *Prober) catchUp() {
	if p.cell == nil {
		return
	}
	if events := p.cell.Events(p.indexed); len(events) > 0 {
		p.index.Add(events)
		for _, e := range events {
			if p.notePage(e); e.PID == 0 {
				p.networkEvents++
			}
		}
		p.indexed = events[len(events)-1].Seq
	}
}
