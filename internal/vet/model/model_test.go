package model_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"cordon/internal/config"
	"cordon/internal/vet/model"
	"cordon/internal/vet/model/modeltest"
)

func anthropic(url, key string) *model.Client {
	return model.New(config.Settings{AnthropicKey: key, AnthropicURL: url})
}

func TestBothAPIsAnswerAfterBeingBusy(t *testing.T) {
	for name, connect := range map[string]func(url string) *model.Client{
		"anthropic": func(url string) *model.Client { return anthropic(url, modeltest.Key) },
		"local":     func(url string) *model.Client { return model.New(config.Settings{OpenAIURL: url}) },
		"keyed": func(url string) *model.Client {
			return model.New(config.Settings{OpenAIURL: url + "/v1", OpenAIKey: modeltest.Key})
		},
	} {
		server := modeltest.Start(t, "Here it is:\n```json\n{\"word\": \"yes\"}\n```", http.StatusTooManyRequests, modeltest.Overloaded)
		var answer struct{ Word string }
		if err := connect(server.URL).Ask(t.Context(), "Answer.", "Well?", &answer); err != nil || answer.Word != "yes" || len(server.Questions()) != 3 {
			t.Errorf("%s: got %q, %v after %d requests", name, answer.Word, err, len(server.Questions()))
		}
	}
}

func TestNoSettingsGiveNoModel(t *testing.T) {
	if model.New(config.Settings{LLMFuzzing: true}) != nil {
		t.Error("got a client")
	}
}

func TestFailuresAreNamedWithoutTheKey(t *testing.T) {
	const busy = modeltest.Overloaded
	for want, client := range map[string]*model.Client{
		"401: Incorrect key: [key]": anthropic(modeltest.Start(t, "{}").URL, "wrong-key"),
		"529: Overloaded":           anthropic(modeltest.Start(t, "{}", busy, busy, busy, busy).URL, modeltest.Key),
		"not the JSON":              anthropic(modeltest.Start(t, "I would rather not.").URL, modeltest.Key),
	} {
		if err := client.Ask(t.Context(), "", "Well?", &struct{}{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	other := modeltest.Start(t, "{}")
	first := httptest.NewServer(http.RedirectHandler(other.URL+"/v1/messages", http.StatusTemporaryRedirect))
	defer first.Close()
	if err := anthropic(first.URL, modeltest.Key).Ask(t.Context(), "", "Well?", &struct{}{}); err == nil || len(other.Questions()) > 0 {
		t.Errorf("got %v, and the other host got %d requests", err, len(other.Questions()))
	}
}

func TestBudgetStopsQuestions(t *testing.T) {
	server := modeltest.Start(t, "{}")
	client, question := anthropic(server.URL, modeltest.Key), strings.Repeat("word", model.Budget/4)
	var err error
	for range 10 {
		err = client.Ask(t.Context(), "", question, &struct{}{})
	}
	if sent := len(server.Questions()); !errors.Is(err, model.ErrBudget) || sent != 3 {
		t.Errorf("got %v after %d questions of a quarter of the budget", err, sent)
	}
}

func TestEachFormOfAnswerIsRead(t *testing.T) {
	for body, want := range map[string]string{
		`{"choices":[{"message":{"content":"<think>Say {it}.</think>{\"word\":\"yes\"}"}}]}`:  "yes",
		`{"choices":[{"message":{"content":[{"type":"text","text":"{\"word\":\"yes\"}"}]}}]}`: "yes",
		`{"choices":[{"message":{"content":null,"refusal":"No."},"finish_reason":"stop"}]}`:   "declined",
		`{"choices":[{"message":{"content":"{\"word\":"},"finish_reason":"length"}]}`:         "ran out of tokens",
		`{"content":[],"stop_reason":"refusal"}`:                                              "declined",
		`{"content":[{"type":"thinking","thinking":"{"}],"stop_reason":"max_tokens"}`:         "ran out of tokens",
		`{"error":"no model is loaded"}`:                                                      "429: no model is loaded",
		`{"object":"error","message":"no such model"}`:                                        "429: no such model",
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1); strings.HasPrefix(want, "429") {
				w.Header().Set("X-Should-Retry", "false")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, body)
		}))
		client := model.New(config.Settings{OpenAIURL: server.URL})
		if strings.Contains(body, "stop_reason") {
			client = anthropic(server.URL, modeltest.Key)
		}
		var answer struct{ Word string }
		err := client.Ask(t.Context(), "", "Well?", &answer)
		if got := fmt.Sprint(answer.Word, err); !strings.Contains(got, want) || requests.Load() != 1 {
			t.Errorf("%s: got %q after %d requests, want %q", body, got, requests.Load(), want)
		}
		server.Close()
	}
}
