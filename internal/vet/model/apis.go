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
	answer  func(body []byte) answer
}

// An answer is the model's text, the API's own word for why it ended, and the tokens of the exchange.
type answer struct {
	text, stop string
	tokens     int
}

// content is a string, or a list of blocks of which some hold text.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var blocks []struct{ Text string }
	if json.Unmarshal(data, &blocks) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	for _, block := range blocks {
		*c += content(block.Text)
	}
	return nil
}

// complaint finds the message of an error, which compatible servers put in one of three places.
func complaint(body []byte) string {
	var nested struct{ Error struct{ Message string } }
	var flat struct{ Error, Message string }
	_, _ = json.Unmarshal(body, &nested), json.Unmarshal(body, &flat)
	return cmp.Or(nested.Error.Message, flat.Error, flat.Message)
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
		answer: func(body []byte) answer {
			var reply struct {
				Content content
				Stop    string `json:"stop_reason"`
				Usage   struct {
					Input  int `json:"input_tokens"`
					Output int `json:"output_tokens"`
				}
			}
			_ = json.Unmarshal(body, &reply)
			return answer{string(reply.Content), reply.Stop, reply.Usage.Input + reply.Usage.Output}
		},
	}
}

func openAI(s config.Settings) api {
	base, header, limit := cmp.Or(s.OpenAIURL, "https://api.openai.com/v1"), http.Header{}, "max_tokens"
	u, err := url.Parse(base)
	if err == nil && u.Path == "" {
		base += "/v1"
	}
	if err == nil && (strings.HasSuffix(u.Hostname(), ".openai.com") || strings.HasSuffix(u.Hostname(), ".openai.azure.com")) {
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
		answer: func(body []byte) answer {
			var reply struct {
				Choices []struct {
					Message struct {
						Content content
						Refusal string
					}
					Stop string `json:"finish_reason"`
				}
				Usage struct {
					Total int `json:"total_tokens"`
				}
			}
			if _ = json.Unmarshal(body, &reply); len(reply.Choices) == 0 {
				return answer{}
			}
			choice := reply.Choices[0]
			if choice.Message.Refusal != "" {
				choice.Stop = "refusal"
			}
			return answer{string(choice.Message.Content), choice.Stop, reply.Usage.Total}
		},
	}
}
