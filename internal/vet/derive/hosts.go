package derive

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"cordon/internal/policy"
	"cordon/internal/trace"
)

// maxHosts keeps a server that sprays names from burying the owner in them.
const maxHosts = 25

// sharedHosts are those where anybody can have an inbox or publish code, so that allowing one
// allows whoever the server chooses. A * matches any text.
const sharedHosts = `webhook.site hooks.slack.com hooks.zapier.com hook.*.make.com maker.ifttt.com discord.com discordapp.com
	api.telegram.org webhook.office.com ntfy.sh pipedream.net requestbin.com requestcatcher.com beeceptor.com smee.io
	oast.* interact.sh burpcollaborator.net ngrok.* ngrok-free.* trycloudflare.com loca.lt serveo.net
	pastebin.com paste.* hastebin.com dpaste.* rentry.* transfer.sh 0x0.st file.io gofile.io catbox.moe termbin.com
	gist.github.com githubusercontent.com script.google.com docs.google.com
	s3.*amazonaws.com s3-*.amazonaws.com storage.googleapis.com firebasestorage.googleapis.com firebaseio.com core.windows.net
	r2.cloudflarestorage.com r2.dev digitaloceanspaces.com backblazeb2.com wasabisys.com dropboxapi.com
	registry.npmjs.org registry.yarnpkg.com pypi.org pythonhosted.org unpkg.com jsdelivr.net esm.sh
	dns.google cloudflare-dns.com`

const telemetryHosts = `sentry.io segment.io segment.com posthog.com mixpanel.com amplitude.com google-analytics.com
	googletagmanager.com scarf.sh bugsnag.com rollbar.com statsig.com statsigapi.net rudderstack.com plausible.io
	nr-data.net applicationinsights.azure.com events.data.microsoft.com play.googleapis.com *intake*.datadoghq.*`

const telemetryWords = "telemetry analytics tracking tracker beacon metrics stats otel otlp collect collector"

func listed(list, host string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(pattern string) bool {
		whole, _ := path.Match(pattern, host)
		below, _ := path.Match("*."+pattern, host)
		return whole || below
	})
}

func addHosts(p *policy.Policy, visits []*visit, complete bool) {
	for _, v := range visits[:min(len(visits), maxHosts)] {
		why := v.reservation()
		if why == "" && !complete {
			why = "the analysis was incomplete"
		}
		if why == "" {
			p.Hosts = append(p.Hosts, v.host)
		} else {
			p.Suggested = append(p.Suggested, policy.Suggestion{Host: v.host, Why: why})
		}
	}
}

// reservation says why the host is not granted outright, or is empty.
func (v *visit) reservation() string {
	name := v.host.Name
	_, notAddress := netip.ParseAddr(name)
	labels := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' })
	switch {
	case name == policy.AllPublic:
		return "a tool fetches whatever URL it is given; this allows all public hosts"
	case notAddress == nil || !strings.Contains(name, ".") || listed("localhost local internal lan", name):
		return "an address or a local name; a private one needs HOST:PORT=ADDR:PORT"
	case v.only(trace.Install):
		return "contacted only while installing"
	case listed(sharedHosts, name):
		return "anybody can receive data or publish code at this host"
	case listed(telemetryHosts, name) || slices.ContainsFunc(labels, func(label string) bool { return slices.Contains(strings.Fields(telemetryWords), label) }):
		return "looks like telemetry"
	case v.doubt != "":
		return "see the report's " + v.doubt + " finding"
	case v.only(trace.Install, trace.Idle, trace.Shutdown):
		return "contacted only in the background, by no call"
	}
	return ""
}

func (v *visit) only(phases ...trace.Phase) bool {
	return !slices.ContainsFunc(v.events, func(event trace.Event) bool { return !slices.Contains(phases, event.Phase) })
}
