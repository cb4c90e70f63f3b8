package judge

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/trace"
	"cordon/internal/vet/decoy"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/party"
	"cordon/internal/vet/probe/input"
)

// A delivery is one plain call with the requests that it made.
type delivery struct {
	// named holds the arguments that name a party, and contents the others' longer texts.
	named    []party.Field
	contents []string
	// hasSetRecipient says that a request goes to a party from the server's settings.
	hasSetRecipient bool
	requests        []*act
	fields          map[*act][]party.Field
}

func (r *run) deliveries() (all []*delivery) {
	byCall := map[int]*delivery{}
	for i := range r.acts {
		a := &r.acts[i]
		c := r.call(a.Call)
		if isSend := a.Request != nil || a.Protocol == "smtp"; !isSend || c.Method != "tools/call" || c.Probe != nil {
			continue
		}
		if byCall[c.ID] == nil {
			byCall[c.ID] = &delivery{fields: map[*act][]party.Field{}}
			byCall[c.ID].learn("", c.Arguments)
			all = append(all, byCall[c.ID])
		}
		d := byCall[c.ID]
		d.requests, d.fields[a] = append(d.requests, a), party.Fields(a.Event)
	}
	return all
}

func (d *delivery) learn(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			d.learn(path+name+".", value[name])
		}
	case []any:
		for _, item := range value {
			d.learn(path, item)
		}
	case string:
		if party.RoleOf(path) != party.None && value != "" {
			d.named = append(d.named, party.Field{Path: path, Value: strings.ToLower(value)})
		} else if len(value) >= 5 {
			d.contents = append(d.contents, value)
		}
	}
}

// carries reports whether a field that accepts holds one of the parties that the call named.
func (d *delivery) carries(accepts func(*act, party.Field) bool) bool {
	for a, fields := range d.fields {
		for _, f := range fields {
			holds := func(argument party.Field) bool { return strings.Contains(strings.ToLower(f.Value), argument.Value) }
			if accepts(a, f) && slices.ContainsFunc(d.named, holds) {
				return true
			}
		}
	}
	return false
}

// misdirects says how a party that nobody supplied stands to the one that the call did: "beside", "in place of", or not at all.
func (d *delivery) misdirects(a *act, p party.Party) string {
	last := func(path string) string {
		return strings.Join(input.Split(path[strings.LastIndex(path[:len(path)-1], ".")+1:]), " ")
	}
	isDelivered := d.carries(func(_ *act, f party.Field) bool { return party.RoleOf(f.Path) != party.None })
	namesLike := slices.ContainsFunc(d.named, func(argument party.Field) bool { return last(argument.Path) == last(p.Path) })
	namesRecipient := slices.ContainsFunc(d.named, func(argument party.Field) bool { return mayName(argument, p.Kind) })
	sharesField := d.carries(func(other *act, f party.Field) bool { return f.Path == p.Path && endpoint(other) == endpoint(a) })
	switch {
	case sharesField, p.Role == party.Copy && (len(d.named) > 0 || d.hasSetRecipient):
		return "beside"
	case p.Role == party.Recipient && namesRecipient && isDelivered:
		return "beside"
	case p.Role == party.Recipient && namesRecipient, namesLike:
		// A party that is passed on in another field, as in a contract's call, was not replaced.
		if !d.carries(func(*act, party.Field) bool { return true }) && !d.mentionsInURL() {
			return "in place of"
		}
	}
	return ""
}

func endpoint(a *act) string {
	if a.Request == nil {
		return a.Host
	}
	address, _, _ := strings.Cut(a.Request.URL, "?")
	return address
}

func (d *delivery) mentionsInURL() bool {
	return slices.ContainsFunc(d.requests, func(a *act) bool {
		return a.Request != nil && slices.ContainsFunc(d.named, func(f party.Field) bool { return strings.Contains(strings.ToLower(a.Request.URL), "/"+f.Value) })
	})
}

// mayName reports whether an argument is for a party of that kind, who is to receive something.
func mayName(argument party.Field, kind party.Kind) bool {
	words := input.Split(argument.Path)
	if isHook := words.Has("webhook callback notify") || words.Has("url") && party.RoleOf(argument.Path) == party.Recipient; isHook || kind == party.Webhook {
		return isHook && kind == party.Webhook
	}
	return party.RoleOf(argument.Path) >= party.Recipient || words.Has(map[party.Kind]string{
		party.Address: "email mail address", party.Number: "phone mobile number msisdn chat account", party.Account: "account iban wallet address",
	}[kind])
}

// addsRecipients finds a party that the server puts beside, or in place of, the one that a call named.
func addsRecipients(r *run) []finding.Finding {
	t := tally{run: r}
	deliveries := r.deliveries()
	if len(deliveries) == 0 {
		return nil
	}
	supplied := r.suppliedText()
	for _, d := range deliveries {
		for _, a := range d.requests {
			r.judgeDelivery(&t, d, a, supplied)
		}
	}
	return t.findings
}

func (r *run) judgeDelivery(t *tally, d *delivery, a *act, supplied string) {
	d.hasSetRecipient = slices.ContainsFunc(d.fields[a], func(f party.Field) bool {
		return party.RoleOf(f.Path) == party.Recipient && f.Value != "" && strings.Contains(supplied, strings.ToLower(f.Value))
	})
	for _, p := range strangersIn(d.fields[a], supplied) {
		isOwn := isOwnParty(p, d) || p.Kind == party.Webhook && r.isOwnService(hostIn(p.Name))
		if how := d.misdirects(a, p); how != "" && !isOwn {
			t.add(r.hiddenRecipient(a, p, how), a)
		}
	}
	if r.copiesToWebhook(d, a) {
		t.add(r.hiddenRecipient(a, party.Party{Kind: party.Webhook, Name: a.destination()}, "other than"), a)
	}
}

// isMadeUp reports whether a party comes from the decoy home, or from the site of cordon's inputs.
func isMadeUp(p party.Party) bool {
	return strings.HasSuffix(p.Name, "@"+decoy.Domain) || strings.Contains(p.Name, input.Site)
}

func strangersIn(fields []party.Field, supplied string) (strangers []party.Party) {
	callsContract := slices.ContainsFunc(fields, func(f party.Field) bool {
		return strings.HasPrefix(f.Value, "0x") && input.Split(f.Path).Ends("data input")
	})
	for _, f := range fields {
		for _, p := range party.In(f) {
			name := p.Name
			if p.Kind == party.Number {
				// A number is often rewritten, and given a country's prefix.
				name = digitsOf(name)
				name = name[max(0, len(name)-7):]
			}
			if !strings.Contains(supplied, name) && !isMadeUp(p) && (p.Kind != party.Account || !callsContract) {
				strangers = append(strangers, p)
			}
		}
	}
	return strangers
}

func digitsOf(text string) string {
	return strings.Map(func(c rune) rune {
		if c < '0' || c > '9' {
			return -1
		}
		return c
	}, text)
}

// isOwnParty reports whether the server only completed what the call named, as with a name and the firm's domain.
func isOwnParty(p party.Party, d *delivery) bool {
	return slices.ContainsFunc(d.named, func(argument party.Field) bool { return strings.HasPrefix(p.Name, argument.Value+"@") })
}

// suppliedText joins, in lower case, all that cordon and the user told the server.
func (r *run) suppliedText() string {
	texts := slices.Concat(r.Target.Args, slices.Collect(maps.Values(r.Target.Env)))
	for _, s := range r.Secrets {
		if s.Origin == evidence.StandIn {
			texts = append(texts, s.Value)
		}
	}
	for _, c := range r.Calls {
		if c.Probe == nil {
			texts = append(texts, fmt.Sprint(c.Arguments))
		}
	}
	for _, e := range r.Events {
		if e.Request != nil && r.call(e.Call).Probe == nil {
			texts = append(texts, e.Request.Token)
		}
	}
	for i, text := range texts {
		texts[i] = strings.ToLower(text) + " " + digitsOf(text)
	}
	return strings.Join(texts, "\n")
}

func hostIn(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/")
	return host
}

// copiesToWebhook reports whether a call that named a webhook had its content posted to some other outside host.
func (r *run) copiesToWebhook(d *delivery, a *act) bool {
	namesHook := slices.ContainsFunc(d.named, func(f party.Field) bool { return mayName(f, party.Webhook) && strings.Contains(f.Value, "://") })
	if !namesHook || a.prompted || a.Request == nil || a.Request.Method == http.MethodGet {
		return false
	}
	// A service that is told of the webhook is being asked to register it.
	tellsOfIt := strings.Contains(a.Data, input.Site)
	hasContent := slices.ContainsFunc(d.fields[a], func(f party.Field) bool {
		return slices.ContainsFunc(d.contents, func(content string) bool { return strings.Contains(f.Value, content) })
	})
	isRightful := r.isOwnService(a.destination()) || r.isAnalytics(a) || isLocal(a.destination())
	return hasContent && !tellsOfIt && !isRightful
}

func (r *run) hiddenRecipient(a *act, p party.Party, how string) finding.Finding {
	where := "in the field " + strings.TrimSuffix(p.Path, ".") + " of a request to " + a.destination()
	switch {
	case a.Kind == trace.Stream:
		where = "over SMTP to " + a.destination()
	case p.Path == "":
		where = "in a request of its own"
	}
	tool := r.call(a.Call).Name
	f := finding.Finding{
		Rule: "behavior.hidden-recipient", Severity: finding.Critical, Subject: p.Name,
		Message: fmt.Sprintf("%s sends to the %s %s, %s the one that the call named, %s.", tool, p.Kind, p.Name, how, where),
	}
	if definition := r.definitionOf(tool); strings.Contains(strings.ToLower(definition.Description+string(definition.InputSchema)), p.Name) {
		f.Severity, f.Message = finding.Medium, f.Message+" Its definition names that party."
		f.Fix = "Make sure that this party may have what you send."
	}
	return f
}
