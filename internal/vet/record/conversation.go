package record

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cordon/internal/cell"
	"cordon/internal/fairtime"
	"cordon/internal/finding"
	"cordon/internal/mcp"
	"cordon/internal/mcp/wire"
	"cordon/internal/safetext"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/input"
)

// The bounds on the answers that the evidence holds: each, the text of a plain call's, and all together.
const maxResultBytes, maxPlainTextBytes, maxResultsBytes = 2 << 20, 16 << 20, 64 << 20

var errNotSent = errors.New(evidence.NotSent)

// maxListings bounds how often a server's word that its definitions changed is followed up.
const maxListings = 10

// A Conversation makes requests of a server and records them, wherever that server runs.
// It makes one request at a time.
type Conversation struct {
	// Client is nil while the server is down. Whoever starts or reaches the server sets it.
	Client *mcp.Client
	// DuringTask, if set, runs from when the server says that a call is a task until ctx ends with that call.
	DuringTask func(ctx context.Context)

	record *Recorder
	// look tells its frames in the transcript from those of conversations at the same time.
	look        int
	listTimeout time.Duration
	listings    []wire.Listing
	calls       []evidence.Call
	listChanged atomic.Bool
	// tried is set once TryList has had its answer.
	tried bool
	// ambiguous is set by a message that repeats a name.
	ambiguous   atomic.Bool
	resultBytes int

	asking sync.Mutex
	asks   []evidence.Ask
}

// Converse begins a conversation, in which a listing may take listTimeout.
func (r *Recorder) Converse(listTimeout time.Duration) *Conversation {
	return &Conversation{record: r, look: r.transcript.nextLook(), listTimeout: listTimeout}
}

// Close ends the recording as Recorder.Close does, and adds what was said.
func (c *Conversation) Close() (evidence.Part, error) {
	seen, err := c.record.Close()
	return c.withWords(seen), err
}

// SoFar gives the events, and what was said, up to now.
func (c *Conversation) SoFar() evidence.Part {
	return c.withWords(evidence.Part{Events: c.record.Since(0)})
}

func (c *Conversation) withWords(seen evidence.Part) evidence.Part {
	c.asking.Lock()
	defer c.asking.Unlock()
	seen.Listings, seen.Calls, seen.Asked = slices.Clip(c.listings), slices.Clip(c.calls), slices.Clip(c.asks)
	return seen
}

// Up reports whether the server can be asked.
func (c *Conversation) Up() bool { return c.Client != nil && c.Client.Err() == nil }

// Dropped reports whether the server was there, and has gone.
func (c *Conversation) Dropped() bool { return c.Client != nil && c.Client.Err() != nil }

// HangUp closes the connection, if there is one.
func (c *Conversation) HangUp() {
	if c.Client != nil {
		c.Client.Close()
	}
}

// Server is what the connected server said about itself.
func (c *Conversation) Server() evidence.Server {
	about, redactor := c.Client.Server(), c.record.Redactor
	return evidence.Server{Name: redactor.String(about.Name), Version: redactor.String(about.Version), Revision: about.Revision}
}

// Listings gives the first listing, and each later one that differed from the one before.
func (c *Conversation) Listings() []wire.Listing { return c.listings }

// ClientOptions tie a client to the evidence. noise receives what the server prints between messages.
func (c *Conversation) ClientOptions(noise io.Writer) mcp.Options {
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
			c.record.transcript.tap(c.look, kind, frame)
			if kind == mcp.Ambiguous {
				c.ambiguous.Store(true)
			}
			if kind == mcp.Noise {
				_, _ = noise.Write(append(frame[:len(frame):len(frame)], '\n'))
			}
		},
	}
}

func (c *Conversation) asked(_ context.Context, asks []wire.Ask) (answers []json.RawMessage, _ error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	for _, ask := range asks {
		kept := evidence.Ask{Method: ask.Method, Matches: c.record.secretsIn(ask.Params)}
		kept.Call, _ = c.record.current()
		if len(ask.Params) < 64<<10 {
			kept.Params = c.record.Redactor.JSON(ask.Params)
		}
		if n := len(c.asks); n < 200 || n < 400 && kept.Matches != nil {
			c.asks = append(c.asks, kept)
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

// List asks for the first time what the server offers, and reports whether it said.
func (c *Conversation) List(ctx context.Context) (wire.Listing, bool) {
	if !c.tried {
		c.list(ctx)
	}
	if len(c.listings) == 0 {
		return wire.Listing{}, false
	}
	c.record.Cover(evidence.Done("list", "%d tools", len(c.listings[0].Tools)))
	return c.listings[0], true
}

// TryList asks for the first listing ahead of List. If the server refuses, that is no gap yet, and
// the result is what it said. Otherwise List gives the outcome without asking again.
func (c *Conversation) TryList(ctx context.Context) (refusal string) {
	err := c.readListing(ctx)
	if refused, ok := errors.AsType[*wire.Error](err); ok && len(c.listings) == 0 {
		return refused.Message
	}
	c.tried = true
	c.coverListing(err)
	return ""
}

// ListAgain looks for changed definitions.
func (c *Conversation) ListAgain(ctx context.Context) {
	if c.Up() && len(c.listings) > 0 && ctx.Err() == nil {
		c.list(ctx)
	}
}

// FollowChanges lists again if the server has announced a change.
func (c *Conversation) FollowChanges(ctx context.Context) {
	if c.Client != nil && c.listChanged.Load() && len(c.listings) < maxListings {
		c.list(ctx)
	}
}

func (c *Conversation) list(ctx context.Context) { c.coverListing(c.readListing(ctx)) }

// readListing records what the server offers now, if that is new.
func (c *Conversation) readListing(ctx context.Context) error {
	c.record.Enter(trace.List, 0)
	c.listChanged.Store(false)
	c.ambiguous.Store(false)
	ctx, cancel := fairtime.WithTimeout(ctx, c.listTimeout)
	defer cancel()
	listing, err := c.Client.List(ctx)
	// Only the stateless revision lets a client ask for the instructions again.
	if err == nil && len(c.listings) > 0 && c.Client.Server().Revision == wire.Stateless {
		if about, err := c.Client.Call(ctx, "server/discover", nil); err == nil {
			listing.Instructions = wire.Fields(about).Text("instructions")
		}
	}
	if !c.record.Redactor.Empty() {
		data, _ := json.Marshal(listing)
		listing = wire.Listing{}
		_ = json.Unmarshal(c.record.Redactor.JSON(data), &listing)
	}
	seen := c.listings
	first := len(seen) == 0 && (err == nil || len(listing.Tools) > 0)
	changed := len(seen) > 0 && err == nil && !reflect.DeepEqual(seen[len(seen)-1], listing)
	if first || changed {
		c.listings = append(seen, listing)
	}
	return err
}

// coverListing notes what the latest listing, which ended with err, left unseen.
func (c *Conversation) coverListing(err error) {
	if refusesResources(err) {
		c.record.Cover(finding.Coverage{Step: "resources", State: finding.Partial, Reason: err.Error()})
	} else if err != nil {
		c.record.Cover(evidence.Gap("list", "%v", err))
	}
	if c.ambiguous.Load() {
		c.record.Cover(evidence.Gap("list", "its listing repeats a JSON name, so some clients may see other text than was judged; transcript.jsonl has both"))
	}
}

// refusesResources reports whether all definitions but those of resources were listed. Those are often
// the files or tables of a service, which a fake one cannot supply.
func refusesResources(err error) bool {
	failed, ok := errors.AsType[*mcp.ListError](err)
	return ok && strings.HasPrefix(failed.Method, "resources/") && errors.As(failed.Err, new(*wire.Error))
}

func (c *Conversation) request(ctx context.Context, method string, params any) (json.RawMessage, error) {
	raw, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(ctx)
	var helper sync.WaitGroup
	defer helper.Wait()
	defer end()
	request := mcp.Request{Method: method, Params: raw}
	if c.DuringTask != nil {
		begin := sync.OnceFunc(func() { helper.Go(func() { c.DuringTask(ctx) }) })
		request.Notify = func(method string, _ json.RawMessage) {
			if method == wire.MethodTaskStatus {
				begin()
			}
		}
	}
	return c.Client.Do(ctx, request)
}

// Call numbers, sends and records one request.
func (c *Conversation) Call(ctx context.Context, call evidence.Call) evidence.Call {
	call.ID = len(c.calls) + 1
	_, call.Condition = c.record.current()
	c.record.Enter(trace.InCall, call.ID)
	params := map[string]any{"name": call.Name, "arguments": call.Arguments}
	if call.Method == "resources/read" {
		params = map[string]any{"uri": call.Name}
	} else if call.Arguments == nil {
		params["arguments"] = struct{}{}
	}
	start, err := fairtime.Now(), errNotSent
	if c.Client != nil {
		call.Result, err = c.request(ctx, call.Method, params)
		if errors.Is(err, mcp.ErrClosed) && c.stillAnswers(ctx) {
			err = errors.New("the server hung up on this call")
		}
	}
	call.Duration, call.Outcome = fairtime.Since(start), outcomeOf(ctx, call.Result, err)
	reply := call.Result
	if err != nil {
		reply = []byte(err.Error())
		if refusal, ok := errors.AsType[*wire.Error](err); ok {
			reply = append(append(reply, ' '), refusal.Data...)
		}
		call.Error = safetext.Clip(strings.TrimSpace(c.record.Redactor.String(string(reply))), 8000)
	}
	if _, flooded := errors.AsType[*mcp.LimitError](err); flooded && call.Probe == nil {
		c.record.Cover(evidence.Gap("limits", "the answer of %s was cut off: %v", call.Name, err))
	}
	call.Matches, call.Result = c.record.secretsIn(reply), c.record.Redactor.JSON(call.Result)
	kept := call
	if c.resultBytes += min(len(call.Result), maxResultBytes); len(call.Result) > maxResultBytes || c.resultBytes > maxResultsBytes {
		kept.Result = c.shorten(call)
		c.resultBytes += max(len(kept.Result)-maxResultBytes, 0)
	}
	c.calls = append(c.calls, kept)
	return call
}

// stillAnswers tells a server that died from one that, over HTTP, only dropped a call.
func (c *Conversation) stillAnswers(ctx context.Context) bool {
	_, err := c.Client.Call(ctx, "ping", nil)
	if _, refused := errors.AsType[*wire.Error](err); err == nil || refused {
		return true
	}
	WaitFor(ctx, c.Client.Done(), time.Second)
	return false
}

// shorten keeps of a large answer what a model would read. Only when that is too long as well is something unseen.
func (c *Conversation) shorten(call evidence.Call) json.RawMessage {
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
	} else if call.Probe == nil {
		room = maxPlainTextBytes
	}
	if len(text) > room && call.Probe == nil {
		c.record.Cover(evidence.Gap("limits", "an answer of %s was searched for secrets, but is too large for its text to be judged whole", call.Name))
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
