package document

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// Each sample has a table "s" with a "command", and no "args". A ~ stands for white space.
var samples = map[string]bool{
	`{~"s":~{~"command":~"a"~}~}`:                             false,
	"// top\n{~\"s\": {/* c */~\"command\": \"a\",~},~} // e": false,
	"# top\n[s]\n  command = 'a' # c\n[s.env]\nA = \"\"\n":    true,
	"s = { x = 1, command = \"\"\"a\"\"\" }":                  true,
	"s.command = 'a'\n":                                       true,
}

func TestEditsAreUndoneByteForByte(t *testing.T) {
	wide := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for sample, isTOML := range samples {
		rapid.Check(t, func(r *rapid.T) {
			text := sample
			for strings.Contains(text, "~") {
				text = strings.Replace(text, "~", rapid.SampledFrom([]string{"", " ", "\n\t", "\n\n  "}).Draw(r, "space"), 1)
			}
			text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(r, "newline"))
			utf16, _ := wide.String(text)
			data := []byte(rapid.SampledFrom([]string{text, "\ufeff" + text, utf16}).Draw(r, "encoding"))
			word := rapid.String().Draw(r, "word")

			d, err := Parse(data, isTOML)
			check := func(err error) {
				if err != nil {
					r.Fatal(err)
				}
			}
			check(err)
			before := d.Raw(d.Root.Get("s", "command"))
			check(d.Replace(d.Root.Get("s", "command"), Quote(word)))
			check(d.Insert(d.Root.Get("s", "command"), "args", d.ListLike(nil, []string{word})))
			if s := d.Root.Get("s"); s.Get("command").Text != word || s.Get("args").Items[0].Text != word {
				r.Fatalf("got %s", d.text)
			}
			check(d.Delete(d.Root.Get("s", "args")))
			check(d.Replace(d.Root.Get("s", "command"), before))
			if got, _ := d.Bytes(); !bytes.Equal(got, data) {
				r.Fatalf("got %q, want %q", got, data)
			}
		})
	}
}

func TestANewListKeepsTheOldOnesComments(t *testing.T) {
	d, _ := Parse([]byte("{\"args\": [\"a\" /* one */, // two\n \"http://b\"]}"), false)
	if err := d.Replace(d.Root.Get("args"), d.ListLike(d.Root.Get("args"), []string{"run"})); err != nil || string(d.text) != "{\"args\": [\"run\"\n  /* one */ // two\n]}" {
		t.Errorf("got %s, %v", d.text, err)
	}
}

func FuzzParse(f *testing.F) {
	for sample, isTOML := range samples {
		f.Add([]byte(strings.ReplaceAll(sample, "~", " ")), isTOML)
	}
	f.Add([]byte(strings.Repeat("[", 100_000)), false)
	f.Fuzz(func(t *testing.T, data []byte, isTOML bool) {
		d, err := Parse(data, isTOML)
		if err != nil {
			return
		}
		for _, name := range d.Root.Names() {
			if v := d.Root.Get(name); d.Line(v) < 1 || v.Kind == String && d.Replace(v, d.Raw(v)) != nil {
				t.Fatalf("%s has the wrong place", name)
			}
		}
	})
}
