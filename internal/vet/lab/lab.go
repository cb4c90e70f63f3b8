// Package lab runs code in a cell, among decoys and behind a fake internet, under given conditions.
// One lab is one look at a server, and its result is one evidence.Part.
package lab

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cordon/internal/cell"
	"cordon/internal/network"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/record"
	"cordon/internal/vet/world"
)

// Conditions are the world that a lab shows its guest. To look at a server once more in another
// world, copy them and change what differs.
type Conditions struct {
	Home Home
	// Network says how the fake internet answers, and Outbound which real hosts are in reach.
	Network  network.Mode
	Outbound network.Rules
	// World, if set, makes this a look under other conditions, whose events say so. Own then holds the guest's
	// folders of the code under examination, where those lie among its dependencies.
	World *world.World
	Own   []string

	// The rest is for a Server. Env holds the user's NAME=VALUE settings, and Files more files by guest path.
	Env          []string
	Files        map[string][]byte
	Limits       cell.Limits
	StartTimeout time.Duration
	// MayBreak is set when an honest server may fail under these conditions, so that a limit it runs into is no gap.
	MayBreak bool
}

// A Recording says how a lab writes down what it sees. The decoys of its home are always watched.
type Recording struct {
	record.Setup
	// Traffic, if set, takes the lab's packets, and the bodies of its requests are kept.
	Traffic *Capture
}

// A Lab is the make-believe world around one cell at a time.
type Lab struct {
	conditions Conditions
	// life bounds every cell. It ends early when events flood the recorder.
	life    context.Context
	record  *record.Recorder
	network *network.Network
	// files is the home as it was when no guest ran.
	files Snapshot
	// standIns holds the guest paths of the files that attempts added to it.
	standIns map[string]bool
}

// Open builds a lab. It starts no cell.
func Open(ctx context.Context, conditions Conditions, recording Recording) (_ *Lab, err error) {
	l := &Lab{conditions: conditions, files: conditions.Home.Snapshot(), standIns: map[string]bool{}}
	recording.Watched = slices.Concat(recording.Watched, conditions.Home.Watched())
	l.record, l.life = record.New(ctx, recording.Setup)
	options := network.Options{Mode: conditions.Network, Rules: conditions.Outbound, Emit: l.record.Record, Matcher: l.record.Matcher, Redactor: recording.Redactor}
	if recording.Traffic != nil {
		options.KeepBodies, options.Pcap = true, recording.Traffic.section()
	}
	if l.network, err = network.New(options); err != nil {
		_, _ = l.record.Close()
		return nil, err
	}
	l.network.AllowForClock(conditions.ahead())
	l.after("")
	return l, nil
}

// surround puts a cell into the lab's world.
func (l *Lab) surround(spec cell.Spec, homeMode cell.MountMode) cell.Spec {
	home := l.conditions.Home
	spec.Env = slices.Concat(home.Env, spec.Env)
	spec.Mounts = append(slices.Clip(spec.Mounts), cell.Mount{Source: home.dir, Target: cell.Home, Mode: homeMode})
	spec.Network, spec.CA, spec.Loopback, spec.Trace = l.network, l.network.CA(), true, l.record.Record
	return l.conditions.show(spec)
}

// Install runs an install script or a build to its end.
func (l *Lab) Install(ctx context.Context, spec cell.Spec) (cell.Exit, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	l.record.NextCell()
	l.record.Enter(trace.Install, 0)
	spec.Linger = 3 * time.Second
	_, exit, err := cell.Run(ctx, l.surround(spec, cell.Kept), nil)
	l.recordChanges()
	l.record.Cover(exitCoverage(exit)...)
	return exit, cmp.Or(context.Cause(l.life), err)
}

// recordChanges notes what guests did to the home. No cell may be running.
func (l *Lab) recordChanges() { l.files = l.conditions.Home.recordChanges(l.record, l.files) }

// Close gives all that the lab saw. The error is record.ErrFlood or nil.
func (l *Lab) Close() (evidence.Part, error) {
	l.coverNetwork()
	return l.record.Close()
}

func (l *Lab) coverNetwork() {
	if cut := l.network.Truncated(); cut != "" {
		l.record.Cover(evidence.Gap("network", "%s", cut))
	}
}
