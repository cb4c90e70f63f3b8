package evidence

import "time"

// Reach says from where a running server can be reached.
type Reach string

// The reaches of a running server.
const (
	Loopback Reach = "loopback"
	Private  Reach = "private"
	Public   Reach = "public"
)

// Remote is what a running server showed of its transport and its authentication.
type Remote struct {
	// URL is its address, with any key redacted. KeyInURL is set if there was one.
	URL      string `json:"url"`
	KeyInURL bool   `json:"key_in_url,omitempty"`
	Reach    Reach  `json:"reach"`
	// Headers holds the user's headers, with credentials redacted.
	Headers map[string]string `json:"headers,omitempty"`
	// Plaintext is set if it answered over HTTP without TLS.
	Plaintext bool `json:"plaintext,omitempty"`
	TLS       *TLS `json:"tls,omitempty"`
	// OAuth is set if it offers an OAuth login. LoginWeakness says what is unsafe about that.
	OAuth         bool   `json:"oauth,omitempty"`
	LoginWeakness string `json:"login_weakness,omitempty"`
	// These say to whom it listed its tools: a client with no credentials, one with a made-up token, a foreign web page.
	Anonymous bool `json:"anonymous,omitempty"`
	AnyToken  bool `json:"any_token,omitempty"`
	AnyOrigin bool `json:"any_origin,omitempty"`
}

// TLS describes a server's encryption, or why it was refused.
type TLS struct {
	Version string    `json:"version,omitempty"`
	Issuer  string    `json:"issuer,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Problem string    `json:"problem,omitempty"`
}

// Hidden stands for a credential in a Remote's URL and Headers.
const Hidden = "[redacted]"
