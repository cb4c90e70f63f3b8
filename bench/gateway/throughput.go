package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"cordon/bench/internal/rig"
	"cordon/internal/mcp"
)

const clientCount = 50

// A crowd is clientCount clients of one gateway, each with its own session and connection.
type crowd struct {
	clients []*mcp.Client
	tool    string
}

func gather(r *rig.Rig, gateway *rig.Process, tool string) crowd {
	c := crowd{tool: tool}
	for range clientCount {
		endpoint := mcp.Endpoint{URL: gateway.URL, Client: &http.Client{Transport: &http.Transport{}}}
		if gateway.Token != "" {
			endpoint.Header = http.Header{"Authorization": {"Bearer " + gateway.Token}}
		}
		c.clients = append(c.clients, rig.Must(mcp.Connect(r.Context, mcp.HTTP(endpoint), mcp.Options{})))
	}
	return c
}

func (c crowd) leave() {
	for _, client := range c.clients {
		client.Close()
	}
}

// work has every client make calls for as long as more allows, and returns the calls a second.
func (c crowd) work(r *rig.Rig, more func(number int) bool) float64 {
	var group errgroup.Group
	var numbers atomic.Int64
	begun := time.Now()
	for _, client := range c.clients {
		group.Go(func() (err error) {
			for err == nil {
				number := int(numbers.Add(1))
				if !more(number) {
					break
				}
				err = echo(r, client, c.tool, number)
			}
			return err
		})
	}
	rig.Check(group.Wait())
	return float64(numbers.Load()-clientCount) / time.Since(begun).Seconds()
}

// measureThroughput takes the median of three rounds for each gateway, after one to warm up.
func measureThroughput(r *rig.Rig, s subject, modules string) {
	rate := func(gateway *rig.Process, tool string) float64 {
		defer gateway.Stop()
		c := gather(r, gateway, tool)
		defer c.leave()
		var rates []float64
		for range 4 {
			end := time.Now().Add(time.Duration(*seconds * float64(time.Second)))
			rates = append(rates, c.work(r, func(int) bool { return time.Now().Before(end) }))
		}
		return median(rates[1:])
	}
	ours := rate(r.Serve(), s.name+"__echo")
	show(s.name+": calls a second through serve", fmt.Sprintf("%.0f", ours), "", true)
	port := rig.FreePort()
	for _, peer := range []struct {
		name string
		argv []string
	}{
		{"mcp-proxy", []string{"node", modules + "/mcp-proxy/dist/bin/mcp-proxy.mjs",
			"--host", "127.0.0.1", "--port", port, "--server", "stream", "--no-eventStore", "--", "node", s.script}},
		{"supergateway", []string{"node", "--import", rig.OnLoopback, modules + "/supergateway/dist/index.js",
			"--port", port, "--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none", "--stdio", "exec node " + s.script}},
	} {
		theirs := rate(r.Listen(port, peer.argv...), "echo")
		show(fmt.Sprintf("%s: serve over %s (%.0f a second)", s.name, peer.name, theirs), fmt.Sprintf("%.1f times", ours/theirs), "at least twice", ours >= 2*theirs)
	}
}
