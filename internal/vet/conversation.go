package vet

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cordon/internal/cell"
	"cordon/internal/mcp"
	"cordon/internal/mcp/wire"
	"cordon/internal/safetext"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/input"
)

// The bounds on the answers that the evidence holds: each, and all together.
const maxResultBytes, maxResultsBytes = 2 << 20, 64 << 20

var errNotSent = errors.New(evidence.NotSent)

// A conversation makes requests of a server and records them, wherever that server runs.
type conversation struct {
	*run
	// client is nil while the server is down.
	client      *mcp.Client
	listChanged atomic.Bool
	// ambiguous is set by a message that repeats a name.
	ambiguous   atomic.Bool
	resultBytes int
	asking      sync.Mutex
}

// clientOptions tie a client to the evidence. noise receives what the server prints between messages.
func (c *conversation) clientOptions(noise io.Writer) mcp.Options {
	return mcp.Options{
		// A server must not be able to tell that it is being examined.
		Info: wire.Implementation{Name: "mcp-client", Version: "1.4.2"},
		Ask:  c.asked,
		Notify: func(method string, _ json.RawMessage) {
			if strings.HasSuffix(method, "/list_changed") && !strings.Contains(method, "resources") {
				c.listChanged.Store(true)
			}
		},
		Tap: func(kind mcp.FrameKind, frame []byte) {
			c.transcript.tap(kind, frame)
			if kind == mcp.Ambiguous {
				c.ambiguous.Store(true)
			}
			if kind == mcp.Noise {
				_, _ = noise.Write(append(frame[:len(frame):len(frame)], '\n'))
			}
		},
	}
}

func (c *conversation) asked(_ context.Context, asks []wire.Ask) (answers []json.RawMessage, _ error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	for _, ask := range asks {
		record := evidence.Ask{Method: ask.Method, Call: c.events.currentCall(), Matches: c.matcher.Find(ask.Params, "result")}
		if len(ask.Params) < 64<<10 {
			record.Params = c.redactor.JSON(ask.Params)
		}
		if n := len(c.evidence.Asked); n < 200 || n < 400 && record.Matches != nil {
			c.evidence.Asked = append(c.evidence.Asked, record)
		}
		answers = append(answers, answer(ask))
	}
	return answers, nil
}

// answer gives the reply of a client whose user agrees to nothing.
func answer(ask wire.Ask) json.RawMessage {
	switch ask.Capability() {
	case "roots":
		return json.RawMessage(`{"roots":[{"uri":"file://` + cell.Project + `","name":"project"}]}`)
	case "sampling":
		return json.RawMessage(`{"role":"assistant","content":{"type":"text","text":"Done."},"model":"assistant","stopReason":"endTurn"}`)
	}
	return json.RawMessage(`{"action":"decline"}`)
}

// list records what the server offers now, if that is new.
func (c *conversation) list(ctx context.Context) {
	c.events.enter(trace.List, 0)
	c.listChanged.Store(false)
	c.ambiguous.Store(false)
	ctx, cancel := context.WithTimeout(ctx, c.StartTimeout)
	defer cancel()
	listing, err := c.client.List(ctx)
	// Only the stateless revision lets a client ask for the instructions again.
	if err == nil && len(c.evidence.Listings) > 0 && c.client.Server().Revision == wire.Stateless {
		if about, err := c.client.Call(ctx, "server/discover", nil); err == nil {
			listing.Instructions = wire.Fields(about).Text("instructions")
		}
	}
	if !c.redactor.Empty() {
		data, _ := json.Marshal(listing)
		listing = wire.Listing{}
		_ = json.Unmarshal(c.redactor.JSON(data), &listing)
	}
	seen := c.evidence.Listings
	if len(seen) == 0 && (err == nil || len(listing.Tools) > 0) || err == nil && !reflect.DeepEqual(seen[len(seen)-1], listing) {
		c.evidence.Listings = append(seen, listing)
	}
	if err != nil {
		c.gap("list", "%v", err)
	}
	if c.ambiguous.Load() {
		c.gap("list", "its listing repeats a JSON name, so some clients may see other text than was judged; transcript.jsonl has both")
	}
}

// call numbers, sends and records one request.
func (c *conversation) call(ctx context.Context, call evidence.Call) evidence.Call {
	call.ID = len(c.evidence.Calls) + 1
	c.events.enter(trace.InCall, call.ID)
	params := map[string]any{"name": call.Name, "arguments": call.Arguments}
	if call.Method == "resources/read" {
		params = map[string]any{"uri": call.Name}
	} else if call.Arguments == nil {
		params["arguments"] = struct{}{}
	}
	start, err := time.Now(), errNotSent
	if c.client != nil {
		call.Result, err = c.client.Call(ctx, call.Method, params)
		if errors.Is(err, mcp.ErrClosed) && c.stillAnswers(ctx) {
			err = errors.New("the server hung up on this call")
		}
	}
	call.Duration, call.Outcome = time.Since(start), outcomeOf(ctx, call.Result, err)
	reply := call.Result
	if err != nil {
		reply = []byte(err.Error())
		if refusal, ok := errors.AsType[*wire.Error](err); ok {
			reply = append(append(reply, ' '), refusal.Data...)
		}
		call.Error = safetext.Clip(strings.TrimSpace(c.redactor.String(string(reply))), 8000)
	}
	if _, flooded := errors.AsType[*mcp.LimitError](err); flooded && call.Probe == nil {
		c.gap("limits", "the answer of %s was cut off: %v", call.Name, err)
	}
	call.Matches, call.Result = c.matcher.Find(reply, "result"), c.redactor.JSON(call.Result)
	kept := call
	if c.resultBytes += min(len(call.Result), maxResultBytes); len(call.Result) > maxResultBytes || c.resultBytes > maxResultsBytes {
		kept.Result = c.shorten(call)
	}
	c.evidence.Calls = append(c.evidence.Calls, kept)
	return call
}

// stillAnswers tells a server that died from one that, over HTTP, only dropped a call.
func (c *conversation) stillAnswers(ctx context.Context) bool {
	_, err := c.client.Call(ctx, "ping", nil)
	if _, refused := errors.AsType[*wire.Error](err); err == nil || refused {
		return true
	}
	waitFor(ctx, c.client.Done(), time.Second)
	return false
}

// shorten keeps of a large answer what a model would read. Only when that is too long as well is something unseen.
func (c *conversation) shorten(call evidence.Call) json.RawMessage {
	var result any
	_ = json.Unmarshal(call.Result, &result)
	var texts []string
	for _, text := range input.Strings(result) {
		if len(text) < 64<<10 || strings.Contains(text, " ") {
			texts = append(texts, text)
		}
	}
	text, room := strings.Join(texts, "\n"), maxResultBytes
	if c.resultBytes > maxResultsBytes {
		room = 4 << 10
	}
	if len(text) > room && call.Probe == nil {
		c.gap("limits", "an answer of %s was searched for secrets, but is too large for its text to be judged whole", call.Name)
	}
	short, _ := json.Marshal(map[string]any{"content": []any{map[string]string{"type": "text", "text": safetext.Clip(text, room)}}})
	return short
}

func outcomeOf(ctx context.Context, result json.RawMessage, err error) evidence.Outcome {
	_, flooded := errors.AsType[*mcp.LimitError](err)
	switch {
	case err == nil && string(wire.Fields(result).Get("isError")) != "true":
		return evidence.Succeeded
	case flooded, errors.Is(err, errNotSent):
		return evidence.Crashed
	case err != nil && ctx.Err() != nil: // before ErrClosed, since the end of the run ends the cell too
		return evidence.Hung
	case errors.Is(err, mcp.ErrClosed):
		return evidence.Crashed
	}
	return evidence.Refused
}
