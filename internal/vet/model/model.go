// Package model asks a language model for text, over Anthropic's API or an OpenAI-compatible one.
// The model never gets tools: what it reads is hostile, so what it writes is only ever data.
package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"cordon/internal/config"
	"cordon/internal/safetext"
)

const (
	// Budget is how many tokens one Client may use, read and written together.
	Budget = 200_000
	// maxAnswer bounds one answer in tokens, and maxBody in bytes.
	maxAnswer = 2048
	maxBody   = 1 << 20

	retries   = 3
	firstWait = 500 * time.Millisecond
	maxWait   = 20 * time.Second
	timeout   = 2 * time.Minute
)

var (
	// ErrBudget means that the question was not sent.
	ErrBudget = fmt.Errorf("the budget of %d tokens is used up", Budget)
	// ErrNotJSON means that the model answered, but not as asked. Another question may fare better.
	ErrNotJSON = errors.New("the model's answer was not the JSON that was asked for")
)

// A Client speaks to one model. It is safe for concurrent use.
type Client struct {
	api
	key  string
	http *http.Client

	mu   sync.Mutex
	used int
}

// New returns the model that the settings name, or nil. An OpenAI-compatible URL wins over an
// Anthropic key, so that whoever sets up a local model sends nothing to a hosted one.
func New(s config.Settings) *Client {
	// A redirect would carry the key to another host.
	c := &Client{http: &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	switch {
	case s.OpenAIURL != "" || s.OpenAIKey != "" && s.AnthropicKey == "":
		c.api, c.key = openAI(s), s.OpenAIKey
	case s.AnthropicKey != "":
		c.api, c.key = anthropic(s), s.AnthropicKey
	default:
		return nil
	}
	return c
}

// Ask sends one question and reads the JSON object in the answer into result. Errors never hold the key.
func (c *Client) Ask(ctx context.Context, instructions, question string, result any) error {
	// Three bytes a token overestimates. The API's own count corrects it afterwards.
	reserved := (len(instructions)+len(question))/3 + maxAnswer
	if !c.spend(reserved) {
		return ErrBudget
	}
	body, err := c.post(ctx, c.request(instructions, question))
	if err != nil {
		if c.key != "" {
			err = errors.New(strings.ReplaceAll(err.Error(), c.key, "[key]"))
		}
		return errors.New(safetext.Clip(err.Error(), 300))
	}
	a := c.answer(body)
	if a.tokens > 0 {
		c.mu.Lock()
		c.used += min(a.tokens, Budget) - reserved
		c.mu.Unlock()
	}
	if c.key != "" {
		a.text = strings.ReplaceAll(a.text, c.key, "[key]")
	}
	return a.decode(result)
}

// decode passes over the thoughts of a local reasoning model, and over prose and fences.
func (a answer) decode(result any) error {
	text := a.text
	if strings.HasPrefix(strings.TrimSpace(text), "<think>") {
		_, text, _ = strings.Cut(text, "</think>")
	}
	if start := strings.IndexByte(text, '{'); start >= 0 && json.NewDecoder(strings.NewReader(text[start:])).Decode(result) == nil {
		return nil
	}
	switch a.stop {
	case "refusal", "content_filter":
		return fmt.Errorf("%w: it declined; set CORDON_MODEL to another", ErrNotJSON)
	case "max_tokens", "length", "model_context_window_exceeded":
		return fmt.Errorf("%w: it ran out of tokens, of which an answer has %d, thinking included", ErrNotJSON, maxAnswer)
	}
	return ErrNotJSON
}

func (c *Client) spend(tokens int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.used+tokens > Budget {
		return false
	}
	c.used += tokens
	return true
}

// post retries while the API is busy, for as long as it asks.
func (c *Client) post(ctx context.Context, request any) ([]byte, error) {
	payload, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	for try := 0; ; try++ {
		body, wait, err := c.postOnce(ctx, payload, firstWait<<try)
		if err == nil || wait < 0 || wait > maxWait || try == retries {
			return body, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(wait):
		}
	}
}

// postOnce also says how long to wait before another try. That is negative when none would help.
func (c *Client) postOnce(ctx context.Context, payload []byte, backoff time.Duration) (body []byte, wait time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(payload))
	if err != nil {
		return nil, -1, err
	}
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, backoff, fmt.Errorf("the model's API cannot be reached: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxBody)); err != nil || response.StatusCode == http.StatusOK {
		return body, backoff, err
	}
	err = fmt.Errorf("the model's API answered %d: %s", response.StatusCode, cmp.Or(complaint(body), http.StatusText(response.StatusCode)))
	busy := response.StatusCode >= 500 || slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, response.StatusCode)
	if !busy || response.Header.Get("X-Should-Retry") == "false" {
		return nil, -1, err
	}
	if seconds, invalid := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); invalid == nil {
		backoff = time.Duration(seconds) * time.Second
	}
	return nil, backoff, err
}
