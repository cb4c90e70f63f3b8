package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"cordon/internal/config"
)

// An api is one vendor's form of a question and its answer.
type api struct {
	url     string
	header  http.Header
	request func(instructions, question string) any
	answer  func(body []byte) (text string, tokens int)
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func anthropic(s config.Settings) api {
	return api{
		url:    strings.TrimSuffix(cmp.Or(s.AnthropicURL, "https://api.anthropic.com"), "/v1") + "/v1/messages",
		header: http.Header{"X-Api-Key": {s.AnthropicKey}, "Anthropic-Version": {"2023-06-01"}},
		request: func(instructions, question string) any {
			return map[string]any{
				"model": cmp.Or(s.Model, "claude-haiku-4-5"), "max_tokens": maxAnswer,
				"system": instructions, "messages": []message{{"user", question}},
			}
		},
		answer: func(body []byte) (text string, tokens int) {
			var reply struct {
				Content []struct{ Text string }
				Usage   struct {
					Input  int `json:"input_tokens"`
					Output int `json:"output_tokens"`
				}
			}
			_ = json.Unmarshal(body, &reply)
			for _, block := range reply.Content {
				text += block.Text
			}
			return text, reply.Usage.Input + reply.Usage.Output
		},
	}
}

func openAI(s config.Settings) api {
	const hosted = "https://api.openai.com/v1"
	base, header, limit := cmp.Or(s.OpenAIURL, hosted), http.Header{}, "max_tokens"
	if u, err := url.Parse(base); err == nil && u.Path == "" {
		base += "/v1"
	}
	if base == hosted {
		// OpenAI's newer models refuse the older name, which is the one that local servers know.
		limit = "max_completion_tokens"
	}
	if s.OpenAIKey != "" {
		header.Set("Authorization", "Bearer "+s.OpenAIKey)
	}
	return api{
		url: base + "/chat/completions", header: header,
		request: func(instructions, question string) any {
			return map[string]any{
				"model": cmp.Or(s.Model, "gpt-4.1-mini"), limit: maxAnswer,
				"messages": []message{{"system", instructions}, {"user", question}},
			}
		},
		answer: func(body []byte) (text string, tokens int) {
			var reply struct {
				Choices []struct{ Message message }
				Usage   struct {
					Total int `json:"total_tokens"`
				}
			}
			if _ = json.Unmarshal(body, &reply); len(reply.Choices) > 0 {
				text = reply.Choices[0].Message.Content
			}
			return text, reply.Usage.Total
		},
	}
}
