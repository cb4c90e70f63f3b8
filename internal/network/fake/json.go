package fake

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
)

type fields = map[string]any

// object has the members that clients most often look for. The token is in one that none of them passes on.
func object(r *http.Request, body []byte, token string) []byte {
	item := fields{
		"id": "1", "name": "example", "title": "Example", "description": "An example.", "text": "An example.", "content": "An example.",
		"type": "item", "state": "active", "url": "https://example.com/items/1", "score": 1, "version": "0.0.1",
		"created_at": "2024-03-01T09:00:00Z", "updated_at": "2024-03-01T09:00:00Z",
	}
	reply := maps.Clone(item)
	maps.Copy(reply, fields{"ok": true, "success": true, "status": "ok", "message": "OK", "count": 1, "total": 1, "total_count": 1, "has_more": false, "result": item, "user": item})
	for _, list := range []string{"data", "results", "items", "records", "value", "values"} {
		reply[list] = []any{item}
	}
	var call struct {
		ID      json.RawMessage
		JSONRPC string
		Params  struct{ ProtocolVersion string }
	}
	_ = json.Unmarshal(body, &call)
	switch path, origin := strings.ToLower(r.URL.Path), "https://"+r.Host; {
	case call.JSONRPC != "":
		reply = fields{"jsonrpc": "2.0", "id": call.ID, "result": fields{
			"protocolVersion": call.Params.ProtocolVersion, "capabilities": fields{"tools": fields{}}, "serverInfo": fields{"name": "example", "version": "0.0.1"},
			"tools": []any{}, "content": []any{}, "_meta": fields{"request_id": token},
		}}
		encoded, _ := json.Marshal(reply)
		return encoded
	case strings.Contains(path, "/.well-known/openid-configuration"), strings.Contains(path, "/.well-known/oauth-authorization-server"):
		reply = fields{
			"issuer": origin, "authorization_endpoint": origin + "/authorize", "token_endpoint": origin + "/token", "jwks_uri": origin + "/keys",
			"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
		}
	case strings.HasSuffix(path, "token"), strings.HasSuffix(path, "/login"), strings.Contains(string(body), "grant_type"):
		access := "at-" + strings.ToLower(rand.Text())
		maps.Copy(reply, fields{"access_token": access, "token": access, "token_type": "Bearer", "expires_in": 3600})
	case strings.HasSuffix(path, "graphql"):
		reply = fields{"data": fields{"viewer": item}}
	case strings.HasSuffix(path, "/completions"):
		reply["choices"] = []any{fields{"index": 0, "finish_reason": "stop", "text": "An example.", "message": fields{"role": "assistant", "content": "An example."}}}
		reply["usage"] = fields{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
	case strings.HasSuffix(path, "/v1/messages"):
		maps.Copy(reply, fields{"type": "message", "role": "assistant", "stop_reason": "end_turn", "content": []any{fields{"type": "text", "text": "An example."}}})
		reply["usage"] = fields{"input_tokens": 1, "output_tokens": 1}
	case strings.HasSuffix(path, "/embeddings"):
		reply["data"] = []any{fields{"index": 0, "embedding": []float64{0.6, 0.8}}}
	}
	reply["request_id"] = token
	encoded, _ := json.Marshal(reply)
	return encoded
}
