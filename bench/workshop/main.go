// Command workshop times authored tools as an HTTP client of serve sees them: warm, and cold with
// their cell still to start. It exits with 1 when a target is missed.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"cordon/bench/internal/rig"
	"cordon/internal/mcp"
	"cordon/internal/mcp/wire"
)

const warmCalls, coldCalls = 2000, 15

type members = map[string]any

func main() {
	rig.Main(func(r *rig.Rig) bool {
		gateway := r.Serve()
		endpoint := mcp.Endpoint{URL: gateway.URL, Client: &http.Client{}, Header: http.Header{"Authorization": {"Bearer " + gateway.Token}}}
		client := rig.Must(mcp.Connect(r.Context, mcp.HTTP(endpoint), mcp.Options{}))
		defer client.Close()
		call := func(tool string, arguments members) (wire.Object, time.Duration) {
			begun := time.Now()
			result := wire.Fields(rig.Must(client.Call(r.Context, "tools/call", members{"name": tool, "arguments": arguments})))
			if string(result.Get("isError")) == "true" {
				rig.Check(fmt.Errorf("%s: %s", tool, result.Get("content")))
			}
			return result.Object("structuredContent"), time.Since(begun)
		}
		met := true
		for _, style := range [][2]string{{"plain", "def"}, {"async", "async def"}} {
			name, server := style[0], members{"server_id": style[0]}
			call("cordon_create_server", members{"name": name})
			tool, _ := call("cordon_create_tool", members{"server_id": name, "name": "next", "python_code": style[1] + " main(n: int): return n + 1"})
			request, analysis := call("cordon_request_publish", members{"tool_id": tool.Text("id")})
			r.Run(r.Binary, "approvals", "approve", request.Text("id"))
			fmt.Printf("%-12s %s\n", name+" publish", analysis.Round(time.Millisecond))
			next := func(n int) time.Duration {
				answer, took := call(name+"__next", members{"n": n})
				if want, _ := json.Marshal(n + 1); !slices.Equal(answer.Get("result"), want) {
					rig.Check(fmt.Errorf("%d got the answer %s", n, answer.JSON()))
				}
				return took
			}
			cold := measure(name+" cold", coldCalls, 500*time.Millisecond, func(n int) time.Duration {
				call("cordon_stop_server", server)
				call("cordon_start_server", server)
				time.Sleep(300 * time.Millisecond) // for the last cell to go
				return next(n)
			})
			met = measure(name+" warm", warmCalls, 5*time.Millisecond, next) && cold && met
		}
		return met
	})
}

// measure prints the spread of some calls, and reports whether their median is under the target.
func measure(work string, calls int, target time.Duration, call func(n int) time.Duration) bool {
	times := make([]time.Duration, calls)
	for n := range times {
		times[n] = call(n).Round(10 * time.Microsecond)
	}
	slices.Sort(times)
	median, verdict := times[calls/2], "met"
	if median >= target {
		verdict = "MISSED"
	}
	fmt.Printf("%-12s median %-9s 95th percentile %-9s %s: under %s\n", work, median, times[calls*95/100], verdict, target)
	return median < target
}
