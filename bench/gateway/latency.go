package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cordon/bench/internal/rig"
	"cordon/internal/cell"
	"cordon/internal/mcp"
)

// measureLatency times single calls: bare, straight into a cell, and through run. The three take turns, so
// that each meets the same machine.
func measureLatency(r *rig.Rig, s subject) {
	const warmUp, rounds, perRound = 10, 30, 200
	guest := rig.Must(cell.Start(r.Context, cell.Spec{
		Programs: []string{"node"}, Argv: []string{"node", "/srv/app" + strings.TrimPrefix(s.script, s.folder)},
		Mounts: []cell.Mount{{Source: s.folder, Target: "/srv/app", Mode: cell.ReadOnly}},
	}))
	defer guest.Close()
	transports := []mcp.Transport{nil, mcp.Stdio(guest.Stdout, guest.Stdin), nil}
	for i, argv := range map[int][]string{0: {"node", s.script}, 2: {r.Binary, "run", s.name}} {
		process := rig.Process{Cmd: r.Command(argv...)}
		transports[i] = mcp.Stdio(rig.Must(process.StdoutPipe()), rig.Must(process.StdinPipe()))
		rig.Check(process.Start())
		defer process.Stop()
	}
	var clients []*mcp.Client
	for _, transport := range transports {
		client := rig.Must(mcp.Connect(r.Context, transport, mcp.Options{}))
		defer client.Close()
		clients = append(clients, client)
	}
	times := make([][]time.Duration, len(clients))
	for round := range warmUp + rounds {
		for i, client := range clients {
			for number := range perRound {
				begun := time.Now()
				rig.Check(echo(r, client, "echo", round*perRound+number))
				if round >= warmUp {
					times[i] = append(times[i], time.Since(begun))
				}
			}
		}
	}
	bare, inCell, guarded := median(times[0]).Microseconds(), median(times[1]).Microseconds(), median(times[2]).Microseconds()
	show(s.name+": a call bare, in a cell, through run", fmt.Sprintf("%d, %d, %d µs", bare, inCell, guarded), "", true)
	show(s.name+": run over the cell", fmt.Sprintf("%d µs", guarded-inCell), "at most 200 µs", guarded-inCell <= 200)
	show(s.name+": run over the bare server", fmt.Sprintf("%d µs", guarded-bare), "under 1 ms", guarded-bare < 1000)
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
