package edge

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"time"
)

// A signer turns values into text that nobody else can make, so that strangers cost no storage.
type signer string

// mac binds text to one purpose, so that no kind of token passes for another.
func (s signer) mac(purpose, text string) string {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose + "\n" + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s signer) seal(purpose string, value any) string {
	plain, _ := json.Marshal(value)
	text := base64.RawURLEncoding.EncodeToString(plain)
	return text + "." + s.mac(purpose, text)
}

func (s signer) open(purpose, sealed string, value any) bool {
	text, mac, _ := strings.Cut(sealed, ".")
	plain, err := base64.RawURLEncoding.DecodeString(text)
	return err == nil && same(mac, s.mac(purpose, text)) && json.Unmarshal(plain, value) == nil
}

func same(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

const maxPending = 4096

// expiring holds a bounded number of values under random names, for a short time.
type expiring[T any] struct {
	mu      sync.Mutex
	entries map[string]entry[T]
}

type entry[T any] struct {
	value T
	until time.Time
}

// put makes room, if it must, by dropping any one entry: a flood then delays logins but cannot stop them.
func (x *expiring[T]) put(value T, now time.Time, life time.Duration) (name string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.entries == nil {
		x.entries = map[string]entry[T]{}
	}
	maps.DeleteFunc(x.entries, func(_ string, e entry[T]) bool { return now.After(e.until) || len(x.entries) >= maxPending })
	name = rand.Text()
	x.entries[name] = entry[T]{value, now.Add(life)}
	return name
}

func (x *expiring[T]) find(name string, now time.Time, remove bool) (T, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	e, ok := x.entries[name]
	if remove {
		delete(x.entries, name)
	}
	return e.value, ok && !now.After(e.until)
}
