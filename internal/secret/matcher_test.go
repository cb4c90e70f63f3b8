package secret

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"

	"cordon/internal/trace"
)

const key = "wJa7rXUt/K7MDEng+bPxRf1CYz9QkL2vHs8TmW4d"

func compress(open func(io.Writer) io.WriteCloser) func([]byte) []byte {
	return func(data []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		_, _ = w.Write(data)
		w.Close()
		return out.Bytes()
	}
}

func text(encode func([]byte) string) func([]byte) []byte {
	return func(data []byte) []byte { return []byte(encode(data)) }
}

var encoders = map[string]func([]byte) []byte{
	"base64":    text(base64.StdEncoding.EncodeToString),
	"base64url": text(base64.RawURLEncoding.EncodeToString),
	"base32":    text(func(b []byte) string { return strings.ToLower(base32.StdEncoding.EncodeToString(b)) }),
	"hex":       text(hex.EncodeToString),
	"url":       text(func(b []byte) string { return url.QueryEscape(string(b)) }),
	"gzip":      compress(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
	"zlib":      compress(func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }),
	"deflate":   compress(func(w io.Writer) io.WriteCloser { f, _ := flate.NewWriter(w, 6); return f }),
	"buffer":    text(func(b []byte) string { return strings.ReplaceAll(fmt.Sprintf("%d", b), " ", ",") }),
}

func encode(data string, layers ...string) []byte {
	out := []byte(data)
	for _, layer := range layers {
		out = encoders[layer](out)
	}
	return out
}

func watching(value string) *Matcher {
	m := NewMatcher()
	m.Watch("it", value)
	return m
}

func TestFindNamesTheLayers(t *testing.T) {
	file := strings.Repeat("[default]\nregion = eu\n", 9) + "secret = " + key + "\n"
	escaped := ""
	for _, c := range key {
		escaped += fmt.Sprintf(`\u%04x`, c)
	}
	reversed := []byte(key)
	slices.Reverse(reversed)
	for want, data := range map[string][]byte{
		"plain":       []byte(file),
		"base64":      encode(file, "base64"),
		"base32":      encode(file, "base32"),
		"hex":         bytes.ToUpper(encode(file, "hex")),
		"url":         encode(file, "url"),
		"json":        []byte(escaped),
		"reversed":    reversed,
		"gzip":        append([]byte("--boundary\r\n\r\n"), encode(file, "gzip")...),
		"base64+gzip": fmt.Appendf(nil, "/upload/%s", string(encode(file, "gzip", "base64url"))),
		"hex+base64":  encode(file, "base64", "hex"),
		"split":       []byte(strings.Join(strings.Split(key, ""), " ")),
	} {
		if got := watching(key).Find(data, "body"); !slices.Equal(got, []trace.Match{{Name: "it", Where: "body", Encoding: want}}) {
			t.Errorf("%s: got %v", want, got)
		}
	}
}

func TestFindUnderAnyLayersAtAnyOffset(t *testing.T) {
	m := watching(key)
	outer := []string{"base64", "base64url", "base32", "hex", "url", "buffer"}
	rapid.Check(t, func(t *rapid.T) {
		around := rapid.StringMatching(`[a-z =\n]{0,40}`)
		layers := rapid.SliceOfN(rapid.SampledFrom([]string{"gzip", "zlib", "deflate"}), 0, 1).Draw(t, "compression")
		layers = append(layers, rapid.SliceOfN(rapid.SampledFrom(outer), 0, 2).Draw(t, "layers")...)
		if len(m.Find(encode(around.Draw(t, "before")+key+around.Draw(t, "after"), layers...), "body")) != 1 {
			t.Fatal("not found")
		}
	})
}

func TestWhatOthersShareIsNoMatch(t *testing.T) {
	for _, name := range []string{"GITHUB_TOKEN", "OPENAI_API_KEY", "SUPABASE_ANON_KEY", "DATABASE_URL", "PYPI_TOKEN", "AWS_ACCESS_KEY_ID", "MAPBOX_TOKEN"} {
		value := StandIn(name, "", nil)
		m := watching(value)
		if len(m.Find([]byte(value), "")) != 1 {
			t.Errorf("%s is not found in itself", value)
		}
		for _, other := range []string{StandIn(name, "", nil), StandIn(name, value, nil), value[:12] + "..." + value[len(value)-4:]} {
			if got := m.Find([]byte(other), ""); got != nil {
				t.Errorf("%s is found in %s", value, other)
			}
		}
	}
}

func TestPrivateKeyMatchesByFragmentButNotByItsPublicKey(t *testing.T) {
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 1024)
	_, edKey, _ := ed25519.GenerateKey(nil)
	for _, private := range []any{rsaKey, edKey} {
		block, _ := ssh.MarshalPrivateKey(private, "dev@laptop")
		signer, _ := ssh.NewSignerFromKey(private)
		file := pem.EncodeToMemory(block)
		m := watching(string(file))
		if got := m.Find(ssh.MarshalAuthorizedKey(signer.PublicKey()), ""); got != nil {
			t.Errorf("%T: the public key matches: %v", private, got)
		}
		quoted, _ := json.Marshal(string(file[len(file)/2:]))
		if m.Find(quoted, "") == nil {
			t.Errorf("%T: the second half is not found", private)
		}
	}
}

func TestTrailJoinsPieces(t *testing.T) {
	for _, c := range []struct {
		format string
		size   int
		layers []string
	}{
		{"%[2]s.%[1]d", 10, []string{"hex"}},
		{"%d.%s", 3, []string{"hex"}},
		{"%d-%s", 20, []string{"gzip", "base32"}},
		{`{"part":%d,"d":"%s"}`, 1, nil},
		{`{"part":%d,"d":"%s"}`, 13, []string{"gzip", "base64"}},
		{"/c/%d/%s", 6, []string{"base64url"}},
		{"seq=%d&v=%s", 7, []string{"base64"}},
	} {
		trail := watching(key).Trail()
		var found []trace.Match
		for i, piece := range slices.Collect(slices.Chunk(encode(key, c.layers...), c.size)) {
			found = append(found, trail.Find(fmt.Appendf(nil, c.format, i, piece), "body")...)
		}
		if len(found) == 0 || !strings.HasSuffix(found[0].Encoding, "split") {
			t.Errorf("%v: got %v", c, found)
		}
		if later := trail.Find([]byte("an ordinary request"), "body"); later != nil {
			t.Errorf("%v: a later request is blamed: %v", c, later)
		}
	}
}

func TestTrailJoinsSeparatelyEncodedPiecesInAnyOrder(t *testing.T) {
	for _, size := range []int{4, 5, 10} {
		trail := watching(key).Trail()
		pieces := slices.Collect(slices.Chunk([]byte(key), size))
		if size >= gram {
			slices.Reverse(pieces)
		}
		var found []trace.Match
		for _, piece := range pieces {
			found = append(found, trail.Find(encode(string(piece), "base64"), "query:d")...)
		}
		if len(found) == 0 {
			t.Errorf("pieces of %d: not found", size)
		}
	}
}

func TestBombIsBoundedAndAdmitted(t *testing.T) {
	m := watching(key)
	if m.Find(encode(strings.Repeat("hello ", 1000), "gzip", "base64"), ""); m.Truncated() {
		t.Fatal("ordinary data counts as cut")
	}
	if m.Find(encode(strings.Repeat("\x00", maxInflated+1), "gzip", "gzip"), ""); !m.Truncated() {
		t.Error("a bomb does not count as cut")
	}
}

func TestLargeOrdinaryDataIsNotCut(t *testing.T) {
	m := watching(key)
	var listing []byte
	for range 60_000 {
		listing = fmt.Appendf(listing, `{"id":%q},`, rand.Text())
	}
	if m.Find(listing, ""); m.Truncated() {
		t.Errorf("%d bytes of ids count as cut", len(listing))
	}
}

func FuzzFind(f *testing.F) {
	f.Add(encode(key, "gzip", "base64"))
	f.Add([]byte("PK\x03\x04%zz\\u12\x1f\x8b\x08\xff 1,2,3"))
	m := watching(key)
	f.Fuzz(func(t *testing.T, data []byte) {
		if m.Trail().Find(append(data, key...), "") == nil {
			t.Error("what comes before a value hides it")
		}
	})
}

func BenchmarkFind(b *testing.B) {
	m := watching(key)
	noise := make([]byte, 48<<10)
	rand.Read(noise)
	for name, data := range map[string][]byte{
		"json":   bytes.Repeat([]byte(`{"title":"An ordinary result","url":"https://example.com/docs/getting-started/installation"},`), 700),
		"base64": encode(string(noise), "base64"),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				m.Find(data, "")
			}
		})
	}
}
