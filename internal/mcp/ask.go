package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"cordon/internal/mcp/wire"
)

// serve answers a request from the server without holding up the reader.
func (c *Client) serve(request wire.Message, via *call) {
	id := string(request.ID)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.asking[id] != nil || c.answering.Load() >= maxAsks {
		return
	}
	parent, ask := c.life, c.options.Ask
	if asker := c.askerLocked(cmp.Or(c.waitingForLocked(wire.RelatedTask(request.Params)), via)); asker != nil {
		parent, ask = asker.ctx, asker.request.Ask
	}
	ctx, stop := context.WithCancel(parent)
	c.asking[id] = stop
	c.answering.Add(1)
	go func() {
		defer c.answering.Add(-1)
		defer stop()
		defer context.AfterFunc(c.life, stop)()
		response := respond(ctx, ask, request)
		c.mu.Lock()
		delete(c.asking, id)
		c.mu.Unlock()
		sending, sent := context.WithTimeout(c.life, 30*time.Second)
		defer sent()
		if err := c.send(sending, outgoing{Message: response, revision: c.revision()}); errors.Is(err, context.DeadlineExceeded) {
			c.end(ErrClosed) // it asks, but does not read
		}
	}()
}

// IsAnswering reports whether the server still waits for the answer to a request of its own.
func (c *Client) IsAnswering() bool { return c.answering.Load() > 0 }

func (c *Client) askerLocked(via *call) (asker *call) {
	if via != nil && via.request.Ask != nil {
		return via
	}
	for _, pending := range c.pending {
		if pending.request.Ask != nil && (asker == nil || pending.id > asker.id) {
			asker = pending
		}
	}
	return asker
}

func respond(ctx context.Context, ask AskFunc, request wire.Message) wire.Message {
	response := wire.Message{ID: request.ID}
	if request.Method == "ping" {
		return response
	}
	// The caller knows nothing of the server's tasks.
	taskID := wire.RelatedTask(request.Params)
	if taskID != "" {
		request.Params = wire.RelateToTask(request.Params, "")
	}
	results, err := answer(ctx, ask, []wire.Ask{{Method: request.Method, Params: request.Params}})
	if err == nil {
		if response.Result = results[0]; taskID != "" {
			response.Result = wire.RelateToTask(response.Result, taskID)
		}
	} else if !errors.As(err, &response.Error) {
		response.Error = &wire.Error{Code: wire.CodeInternal, Message: "the client could not answer"}
	}
	return response
}

func (c *Client) stopServing(id json.RawMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stop := c.asking[string(id)]; stop != nil {
		stop()
	}
}

func answer(ctx context.Context, ask AskFunc, asks []wire.Ask) ([]json.RawMessage, error) {
	for _, one := range asks {
		if ask == nil || one.Capability() == "" {
			return nil, &wire.Error{Code: wire.CodeMethodNotFound, Message: "the client does not offer " + one.Method}
		}
	}
	results, err := ask(ctx, asks)
	if err == nil && len(results) != len(asks) {
		return nil, errors.New("an ask was left without an answer")
	}
	return results, err
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
