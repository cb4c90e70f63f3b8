package vet

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"cordon/internal/mcp"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

// A page is small and quick, or else it is no page but a stream.
const maxPageBytes, pageTimeout = 64 << 10, time.Second

// getPage fetches a page that the server serves, and records it as a resource. Whatever host the
// URL names, the request goes to the guest's own port.
func (s *session) getPage(ctx context.Context, call evidence.Call) evidence.Call {
	call.ID, call.Outcome = len(s.evidence.Calls)+1, evidence.Succeeded
	s.events.enter(trace.InCall, call.ID)
	start := time.Now()
	page, err := s.fetch(ctx, call.Name)
	if call.Duration = time.Since(start); err != nil {
		call.Outcome, call.Error = evidence.Refused, s.redactor.String(err.Error())
	} else {
		result, _ := json.Marshal(map[string]any{"contents": []any{page}})
		call.Result = s.redactor.JSON(result)
	}
	s.evidence.Calls = append(s.evidence.Calls, call)
	return call
}

func (s *session) fetch(ctx context.Context, url string) (map[string]string, error) {
	if s.client == nil {
		return nil, mcp.ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	guest := s.cell
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		port, _ := strconv.Atoi(request.URL.Port())
		return guest.Dial(ctx, port)
	}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes))
	return map[string]string{"uri": url, "mimeType": response.Header.Get("Content-Type"), "text": string(body)}, err
}
