package vet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"cordon/internal/cell"
	"cordon/internal/mcp/wire"
	"cordon/internal/network"
	"cordon/internal/policy"
	"cordon/internal/source"
	"cordon/internal/source/startup"
	"cordon/internal/source/tree"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/lab"
	"cordon/internal/vet/model"
	"cordon/internal/vet/probe"
)

// A look is what one lab saw of a server, and all that it takes to start that server again.
type look struct {
	seen       evidence.Part
	conditions lab.Conditions
	recording  lab.Recording
	launch     source.Launch
	// manual documents its other modes.
	manual startup.Manual
	// attempt holds the settings that it last ran with.
	attempt startup.Attempt
	// ran is set when it started and was watched to its end, and probed when it got probes too.
	ran, probed bool
}

// exercise takes the first look: it starts the server, lists it, calls it, probes it, and watches it go.
// called is given the look as it stands before the probes.
func exercise(ctx context.Context, r request, folder *runFolder, code *source.Fetched, installed installation, called func(look)) (look, error) {
	s, err := openSession(ctx, r, folder, code, installed)
	if err != nil {
		return look{}, err
	}
	listing, listed, err := s.begin()
	if listed {
		s.callAndProbe(listing, called)
	}
	return s.end(err)
}

// furtherLooks each run the server once more, under conditions of their own. One that has nothing
// to find out gives an empty part.
var furtherLooks = []func(context.Context, request, look) (evidence.Part, error){
	feedCode,
	callAsStrangers,
	tryReadOnly,
}

// lookFurther takes the further looks at a server that ran.
func lookFurther(ctx context.Context, r request, first look) (parts []evidence.Part, err error) {
	for _, further := range furtherLooks {
		if !first.ran || ctx.Err() != nil {
			break
		}
		seen, err := further(ctx, r, first)
		if parts = append(parts, seen); err != nil {
			return parts, err
		}
	}
	return parts, nil //nolint:nilerr // conclude reports a run that was cut short
}

// usualConditions are those of the first look: a new home, and a fake internet that answers.
func usualConditions(r request, home lab.Home) (c lab.Conditions, err error) {
	c = lab.Conditions{
		Home: home, Network: network.Fake, Env: r.Env, Files: r.Files,
		Limits: cell.Limits{Memory: r.Memory, CPU: r.CPU, Time: r.Timeout}, StartTimeout: r.StartTimeout,
	}
	if r.AllowOutbound {
		c.Outbound, err = network.Outbound(policy.AllPublic)
	}
	return c, err
}

// A session is a first look while it is being taken.
type session struct {
	request request
	tree    *source.Installed
	plan    *startup.Plan
	server  *lab.Server
	look    look
}

func openSession(ctx context.Context, r request, folder *runFolder, code *source.Fetched, installed installation) (*session, error) {
	home, err := plantHome(code)
	if err != nil {
		return nil, err
	}
	first := look{recording: folder.recording(r, installed.decoys), launch: installed.launch}
	if first.conditions, err = usualConditions(r, home); err != nil {
		return nil, err
	}
	server, err := lab.NewServer(ctx, first.conditions, first.recording, first.launch)
	if err != nil {
		return nil, err
	}
	needs := code.Needs(r.Command)
	first.manual = startup.ReadManual(tree.Dir(code.Source), needs)
	// Stand-ins do not follow the seed: a server must not be able to know them.
	plan := startup.NewPlan(needs, slices.Collect(maps.Keys(r.env)), r.Args, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())))
	return &session{request: r, tree: installed.tree, plan: plan, server: server, look: first}, nil
}

// begin starts the server and lists it. A server that fails at either leaves a gap, and no error.
func (s *session) begin() (listing wire.Listing, listed bool, err error) {
	r, server := s.request, s.server
	tries, err := startUp(server.Context(), r, server, s.plan)
	if failed, gaveUp := errors.AsType[startFailure](err); gaveUp {
		server.Cover(notStarted(err.Error(), s.tree.RuntimeAdvice(server.Context()), failed.words(r, server.Output()), outboundAdvice(r, server.Failure())))
		return listing, false, nil
	}
	if err != nil {
		return listing, false, err
	}
	s.look.ran = true
	server.Cover(evidence.Done("start", "it answered on attempt %d, with revision %s", tries, server.About().Revision))
	r.Progress("Listing its tools")
	listing, listed = s.list()
	return listing, listed, nil
}

// list starts the server again with more settings, for as long as it refuses to list or offers no tools.
func (s *session) list() (listing wire.Listing, listed bool) {
	r, server := s.request, s.server
	for range maxResupplies {
		refusal := server.TryList()
		if refusal == "" {
			break
		}
		failure := server.Failure()
		failure.Output = refusal
		if more, changed := s.plan.Next(failure); !changed || !server.Resupply(more, s.plan.Next) {
			break
		}
	}
	listing, listed = server.List()
	for i := 0; listed && len(listing.Tools) == 0 && i < maxResupplies; i++ {
		more, changed := s.plan.ForListing(server.Failure())
		if !changed || !server.Resupply(more, s.plan.Next) {
			break
		}
		listing = server.ListResupplied()
	}
	if advice := outboundAdvice(r, server.Failure()); listed && len(listing.Tools)+len(listing.Resources)+len(listing.Prompts) == 0 && advice != "" {
		server.Cover(evidence.Gap("list", "it lists no tools, and may only pass on those of a remote server: %s", advice))
	}
	return listing, listed
}

// callAndProbe makes the plain calls, and then the probes.
func (s *session) callAndProbe(listing wire.Listing, called func(look)) {
	r, server, ctx, step := s.request, s.server, s.server.Context(), "Calling "
	prober := probe.New(server, listing, probe.Options{
		Seed: r.Seed, Valid: r.ValidPayloads, Malicious: r.MaliciousPayloads, Stage: server.Stage(),
		UseModel: r.LLMFuzzing, Model: model.New(r.Settings),
		Progress: func(tool string) { r.Progress(step + tool) },
	})
	// A made-up call with a real token can delete real data.
	if !r.AllowCalls {
		server.Isolate()
	}
	coverage := prober.Plain(ctx)
	// Some servers offer more tools after one was called, and some ask for a setting only then.
	grown := prober.Extend(server.ListAgain())
	for range maxResupplies {
		if s.resupply(prober.Refusals()) {
			prober.Extend(server.ListResupplied())
		} else if !grown {
			break
		}
		coverage, grown = prober.Retry(ctx), false
	}
	server.Cover(coverage...)
	server.Isolate()
	if soFar := s.look; ctx.Err() == nil {
		soFar.seen, soFar.attempt = server.SoFar(), server.Attempt()
		called(soFar)
	}
	if step = "Probing "; r.MaliciousPayloads > 0 {
		server.BeginProbing()
	}
	server.Cover(prober.Attack(ctx)...)
	server.SetOffline(false)
	prober.RereadPrompts(ctx)
}

// resupply starts the server again with the settings that its errors ask for, and reports whether it took any.
func (s *session) resupply(refusals []string, tools int) bool {
	more, changed := s.plan.ForCalls(refusals, tools, s.server.Failure())
	return changed && s.server.Resupply(more, s.plan.Next)
}

// end watches the server idle and shut down, and closes its lab. beginErr is the error of begin.
func (s *session) end(beginErr error) (look, error) {
	server, taken := s.server, s.look
	if taken.ran {
		s.request.Progress("Watching it idle and shut down")
		server.Idle()
		server.ListAgain()
		server.ShutDown()
	}
	seen, flood := server.Close()
	taken.seen, taken.attempt, taken.probed, taken.ran = seen, server.Attempt(), server.Probed(), taken.ran && flood == nil
	return taken, cmp.Or(flood, beginErr)
}
