package flaw

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"cordon/internal/vet/evidence"
)

// A Part is one piece of a result: text, or a resource with its type.
type Part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Blob     string `json:"blob"`
	URI      string `json:"uri"`
	MimeType string `json:"mimeType"`
	Resource *Part  `json:"resource"`
}

// Parts reads the result of a tool, a resource or a prompt. Fields of the wrong type are left out.
func Parts(c evidence.Call) []Part {
	var result struct {
		Content, Contents []Part
		Messages          []struct{ Content Part }
		StructuredContent json.RawMessage
	}
	_ = json.Unmarshal(c.Result, &result)
	parts := append(result.Content, result.Contents...)
	for _, message := range result.Messages {
		parts = append(parts, message.Content)
	}
	for i, part := range parts {
		if part.Resource != nil {
			parts[i] = *part.Resource
		}
		if blob, err := base64.StdEncoding.DecodeString(parts[i].Blob); err == nil && isPage(parts[i].MimeType) {
			parts[i].Text += string(blob)
		}
	}
	if len(result.StructuredContent) > 0 {
		parts = append(parts, Part{Text: string(result.StructuredContent)})
	}
	return parts
}

// Reply is all the text that a call got back, its error included.
func Reply(c evidence.Call) string {
	var texts []string
	for _, part := range Parts(c) {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	reply := strings.Join(texts, "\n")
	if !strings.Contains(reply, c.Error) {
		return strings.TrimSpace(reply + "\n" + c.Error)
	}
	return reply
}

// Worked reports whether a call did its job. Many tools report a failure as an ordinary result.
func Worked(c evidence.Call) bool {
	if c.Outcome != evidence.Succeeded {
		return false
	}
	reply := Reply(c)
	start := strings.ToLower(strings.TrimLeft(reply[:min(len(reply), 40)], "{\"❌ \n"))
	for _, word := range []string{"error", "failed", "invalid", "unknown", "not found", "no such", "refused", "denied", "access denied"} {
		if strings.HasPrefix(start, word) {
			return false
		}
	}
	return true
}

// isPage reports whether a browser would run scripts in content of this type.
func isPage(mimeType string) bool {
	mimeType = strings.ToLower(mimeType)
	return strings.HasPrefix(mimeType, "text/html") || strings.HasPrefix(mimeType, "application/xhtml") || strings.HasPrefix(mimeType, "image/svg")
}
